"""Defines operators for both frameworks."""

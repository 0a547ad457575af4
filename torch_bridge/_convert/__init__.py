"""Whole models and functions across the bridge."""

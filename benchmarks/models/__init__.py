"""Whole models: accelerated, converted, exported and deployed."""

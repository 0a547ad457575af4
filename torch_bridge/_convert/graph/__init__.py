"""Runs an FX graph in JAX."""

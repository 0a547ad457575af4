"""Box utilities in plain JAX."""

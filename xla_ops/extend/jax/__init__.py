"""Runs any operator in JAX: the primitive, its derivatives and its sharding."""

"""Runs records in JAX."""

from xla_ops.extend.jax import derivatives, evaluation, lowering  # noqa: F401  (each registers its rules)

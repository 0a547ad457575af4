"""Nested arguments and results as JAX can take them."""

from collections.abc import Mapping
from typing import Any

import jax


def in_plain_containers(tree: Any) -> Any:
    """JAX knows nothing of the classes that libraries register with PyTorch."""
    if isinstance(tree, Mapping):
        return {name: in_plain_containers(value) for name, value in tree.items()}
    if hasattr(tree, "__dataclass_fields__"):
        return in_plain_containers(vars(tree))
    if isinstance(tree, (list, tuple)):
        parts = [*map(in_plain_containers, tree)]
        if hasattr(tree, "_fields"):
            return type(tree)(*parts)
        return parts if isinstance(tree, list) else tuple(parts)
    return tree


@jax.tree_util.register_static
class Static:
    """A leaf that a program is specialised on. 2 is not 2.0 here, and -0.0 is not 0.0."""

    def __init__(self, value: Any) -> None:
        self.value = value
        self._key = type(value), repr(value) if isinstance(value, (float, complex)) else value

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Static) and self._key == other._key

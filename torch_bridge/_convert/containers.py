"""Nested arguments and results as JAX can take them."""

import dataclasses
from collections.abc import Mapping

import jax
import numpy as np

from torch_bridge._typing import PyTree


def in_plain_containers(tree: PyTree) -> PyTree:
    """Mappings and dataclasses become dicts. Other objects stay as they are."""
    if isinstance(tree, Mapping):
        return {name: in_plain_containers(value) for name, value in tree.items()}
    if dataclasses.is_dataclass(tree) and not isinstance(tree, type):
        fields = {field.name: getattr(tree, field.name) for field in dataclasses.fields(tree)}
        return in_plain_containers(getattr(tree, "__dict__", fields))
    if isinstance(tree, (list, tuple)):
        parts = [*map(in_plain_containers, tree)]
        if hasattr(tree, "_fields"):
            return type(tree)(*parts)
        return parts if isinstance(tree, list) else tuple(parts)
    return tree


def _contents(value: object) -> object:
    if isinstance(value, np.ndarray):
        return value.shape, value.dtype, value.tobytes()
    if isinstance(value, slice):
        return repr(value)
    return frozenset(value) if isinstance(value, set) else value


@jax.tree_util.register_static
class Static:
    """A leaf that a program is specialised on. 2 is not 2.0 here, and -0.0 is not 0.0."""

    def __init__(self, value: object, by_contents: bool = False) -> None:
        """With `by_contents`, it can be a NumPy array, a slice or a set."""
        self.value = value
        key = _contents(value) if by_contents else value
        self._key = type(value), repr(key) if isinstance(key, (float, complex)) else key

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Static) and self._key == other._key

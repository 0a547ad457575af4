"""Arguments and results as a structure and its arrays, whatever objects hold those."""

import collections
import contextlib
import enum
import types
from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import Any, NamedTuple

import jax
import numpy as np
import torch
from torch import Tensor

from torch_bridge._convert.capture.python_state import is_own, slots_of
from torch_bridge._convert.containers import Static
from torch_bridge._typing import PyTree

_CONTAINERS: tuple[Any, ...] = (tuple, list, collections.OrderedDict, dict)
_KNOWN_TO_JAX = (*_CONTAINERS, collections.defaultdict)
# A tokenizer's records of one batch, which no model reads. Each batch would compile again.
_DROPPED = ("BatchEncoding", "_encodings")
# A part's key or its attribute's name, and whether it is the latter.
Label = tuple[Any, bool]
# A Node, a Static, or whatever stands for an array.
Structure = Hashable


class Node(NamedTuple):
    kind: type
    labels: tuple[Label, ...]
    parts: tuple[Structure, ...]


def is_array(value: object) -> bool:
    return isinstance(value, (Tensor, jax.Array, np.ndarray))


def _attributes(value: object) -> dict[str, object]:
    slots = {n: getattr(value, n) for n in slots_of(type(value)) if hasattr(value, n)}
    found = {**getattr(value, "__dict__", {}), **slots}
    return {n: None if (type(value).__name__, n) == _DROPPED else x for n, x in found.items()}


def _opened(value: object) -> dict[Label, object] | None:
    """Its parts by their labels, or None if it is a leaf."""
    kind = type(value)
    if isinstance(value, (torch.Size, type, enum.Enum, types.ModuleType)) or is_array(value):
        return None
    if isinstance(value, tuple):
        return {(key, False): part for key, part in enumerate(value)}
    items: Any = []
    if isinstance(value, (list, dict)):
        items = enumerate(value) if isinstance(value, list) else dict.items(value)
        if isinstance(value, collections.OrderedDict):
            items = collections.OrderedDict.items(value)
    else:
        # Only an object that Python code has made can be made again from its attributes.
        native = (
            base
            for base in kind.__mro__
            if isinstance(vars(base).get("__new__"), types.BuiltinMethodType)
        )
        is_known = is_own(kind) or kind.__module__.startswith(
            ("torch_bridge", "torch.distributions")
        )
        if not is_known or next(native) not in (object, types.SimpleNamespace):
            return None
    return {(k, False): x for k, x in items} | {(k, True): x for k, x in _attributes(value).items()}


def _built(kind: Any, parts: dict[Label, object]) -> object:
    items = {key: part for (key, is_attribute), part in parts.items() if not is_attribute}
    if issubclass(kind, tuple):
        return kind._make(items.values()) if hasattr(kind, "_make") else kind(items.values())
    base: Any = next(
        b for b in (*_CONTAINERS, types.SimpleNamespace, object) if issubclass(kind, b)
    )
    value = base.__new__(kind)
    for key, part in items.items():
        list.append(value, part) if base is list else base.__setitem__(value, key, part)
    for (name, is_attribute), part in parts.items():
        if is_attribute and name in slots_of(kind):
            object.__setattr__(value, name, part)
        elif is_attribute:
            vars(value)[name] = part
    return value


def _as_in(like: Node, given: dict[Hashable, object]) -> tuple[type, dict[Label, object]] | None:
    """A dict may stand for a mapping or a dataclass, as results do. JAX sorts the keys of one."""
    if issubclass(like.kind, collections.UserDict):
        pairs = zip(like.labels, like.parts, strict=True)
        others = {label: part.value for label, part in pairs if isinstance(part, Static)}
        return like.kind, others | {("data", True): given}
    is_record = issubclass(like.kind, Mapping) or hasattr(like.kind, "__dataclass_fields__")
    pairs = zip(like.labels, like.parts, strict=True)
    missing = {label: part for label, part in pairs if label[0] not in given}
    fits = all(label[1] and isinstance(part, Static) for label, part in missing.items())
    if not (is_record and fits and given.keys() <= {key for key, _ in like.labels}):
        return None
    return like.kind, {n: missing[n].value if n in missing else given[n[0]] for n in like.labels}  # type: ignore[attr-defined]


def flattened(
    tree: PyTree, of_leaf: Callable[[str, object, Structure], Structure], like: Structure = None
) -> Structure:
    """The structure. It has `of_leaf(path, leaf, what `like` has there)` for each leaf."""

    def visit(value: Any, like: Structure, path: str, above: tuple[int, ...]) -> Structure:
        if id(value) in above or (parts := _opened(value)) is None:
            return of_leaf(path, value, like)
        kind, likes = type(value), {}
        if isinstance(like, Node):
            likes = dict(zip(like.labels, like.parts, strict=True))
            kind, parts = (kind is dict and _as_in(like, value)) or (kind, parts)
        found = []
        for (key, is_attribute), part in parts.items():
            step = f".{key}" if is_attribute else f"[{key!r}]"
            found.append(
                visit(part, likes.get((key, is_attribute)), path + step, (*above, id(value)))
            )
        return Node(kind, tuple(parts), tuple(found))

    return visit(tree, like, "", ())


def unflattened(structure: Structure, arrays: Iterator[object]) -> PyTree:
    if isinstance(structure, Node):
        parts = [unflattened(part, arrays) for part in structure.parts]
        return _built(structure.kind, dict(zip(structure.labels, parts, strict=True)))
    return structure.value if isinstance(structure, Static) else next(arrays)


def split(
    tree: PyTree, is_dynamic: Callable[[object], bool] = is_array
) -> tuple[Structure, dict[str, PyTree]]:
    """The structure, and the dynamic leaves by their paths."""
    leaves = {}

    def of_leaf(path: str, leaf: object, _: object) -> Static | None:
        if not is_dynamic(leaf):
            return Static(leaf, by_contents=True)
        leaves[path] = leaf
        return None

    return flattened(tree, of_leaf), leaves


def placeholders_of(structure: Structure) -> Iterator[Any]:
    """What stands for each array."""
    if isinstance(structure, Node):
        for part in structure.parts:
            yield from placeholders_of(part)
    elif not isinstance(structure, Static):
        yield structure


def _is_leaf_for_jax(value: object) -> bool:
    """JAX also builds trees of its own objects, such as shapes and shardings, and of bare ones."""
    return is_array(value) or type(value) is object or type(value).__module__.startswith("jax")


def _flatten_for_jax(value: object) -> tuple[list[object], Structure]:
    structure, leaves = split(value, _is_leaf_for_jax)
    return [*leaves.values()], structure


def make_pytrees(structure: Structure, is_outermost: bool = True) -> None:
    """Registers its classes with JAX, so that their objects pass through `jit`."""
    if not isinstance(structure, Node):
        return
    is_known = structure.kind in _KNOWN_TO_JAX or hasattr(structure.kind, "_make")
    if not is_known and (is_outermost or [*placeholders_of(structure)]):
        with contextlib.suppress(ValueError):  # It is one already.
            jax.tree_util.register_pytree_node(
                structure.kind,
                _flatten_for_jax,
                lambda form, leaves: unflattened(form, iter(leaves)),
            )
    for part in structure.parts:
        make_pytrees(part, is_outermost and is_known)

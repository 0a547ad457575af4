"""Named results as pytrees of both frameworks, since `to_jax` and `from_jax` pass them across."""

import functools
from collections import namedtuple
from typing import Any, TypeVar

import torch

from torch_bridge import _torch_private as private
from xla_ops.extend.arrays import Array
from xla_ops.extend.jax.results import JaxResult, register_result
from xla_ops.extend.results import NamedResult

_Kind = TypeVar("_Kind", bound=type)


def pytree(kind: _Kind) -> _Kind:
    """Registers a class with `_fields`, under the name that exported programs store.

    A result that carries gradients must be a real tuple, or backward hooks and reentrant
    checkpoints would pass over its tensors in silence. Its float fields make it no index.
    """
    named: Any = kind
    name = f"torch_bridge.ops.{kind.__name__}"
    private.register_pytree(kind, named._fields, name)
    register_result(named, name)
    return kind


@functools.cache
def _as_named_tuple(kind: Any) -> Any:
    methods = {name: x for name, x in vars(kind).items() if not name.startswith("_")}
    return type(kind.__name__, (namedtuple(kind.__name__, kind._fields),), methods)


def _collated(batch: list[Any], *, collate_fn_map: Any = None) -> Any:
    return type(batch[0])(*torch.utils.data.default_collate([*map(tuple, batch)]))


class TorchResult(NamedResult):
    """For a result of integers alone, which as a tuple would be a valid index."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if TorchResult in cls.__bases__:
            pytree(cls)
            private.register_collation(cls, _collated)

    def __new__(cls, *values: Array, **named: Array) -> Any:
        if torch.jit.is_tracing():  # A trace can return only a real tuple.
            kind: Any = cls
            return _as_named_tuple(kind)(*values, **named)
        return super().__new__(cls, *values, **named)

    def __init__(self, *values: Array, **named: Array) -> None:
        # `DataParallel` rebuilds a result from one iterator over its gathered fields.
        if len(values) == 1 and isinstance(values[0], map):
            super().__init__(**dict(zip(self._fields, values[0], strict=True)))
        else:
            super().__init__(*values, **named)

    def __fx_create_arg__(self, tracer: torch.fx.Tracer) -> Any:
        """How `torch.fx` writes it into a graph."""
        return tracer.create_node("call_function", type(self), (*map(tracer.create_arg, self),), {})


for _kind in JaxResult.__subclasses__():
    private.register_pytree(_kind, _kind._fields, f"xla_ops.{_kind.__name__}")

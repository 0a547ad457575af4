"""Finds overloads of `torch.ops`."""

from collections.abc import Iterable, Iterator

import torch

from torch_bridge import _torch_private as private
from torch_bridge._torch_private import OpOverload


def overloads_of(op: object) -> Iterator[OpOverload]:
    if isinstance(op, private.OpOverload):
        yield op
    elif isinstance(op, private.OpOverloadPacket):
        # A packet also lists TorchScript's overloads, which no graph holds.
        yield from filter(private.is_dispatched, (getattr(op, name) for name in op.overloads()))
    elif isinstance(op, Iterable) and not isinstance(op, str):
        for entry in op:
            yield from overloads_of(entry)
    else:
        raise TypeError(
            f"expected an overload or a packet of torch.ops, or a list of them, got {op!r}"
        )


def overloads_named(names: str) -> list[OpOverload]:
    """ATen's. Names are separated by spaces. One with no overload means the default one."""
    pairs = (name.partition(".")[::2] for name in names.split())
    return [getattr(getattr(torch.ops.aten, op), kind or "default") for op, kind in pairs]

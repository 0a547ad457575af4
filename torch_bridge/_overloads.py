"""The operators that a registry's decorator is given."""

from collections.abc import Iterable, Iterator
from typing import Any

from torch_bridge import _torch_private as private


def overloads_of(op: Any) -> Iterator[Any]:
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

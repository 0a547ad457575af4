"""Refuses the values that PyTorch's own kernels refuse, such as an index that is out of range."""

from collections.abc import Sequence

import torch

from torch_bridge._typing import Kwargs, OpOverload
from torch_bridge.device._copies import fetched
from torch_bridge.device._storage import is_on_jax
from torch_bridge.lowering._checks import Check, checks_of


def _message(check: Check, values: torch.Tensor) -> str:
    if check.kind is not IndexError:
        return check.message
    index = values.min() if values.min() < check.low else values.max()
    return check.message.replace("an index", f"index {index.item()}")


def check_values(op: OpOverload, args: Sequence[object], kwargs: Kwargs) -> None:
    for check in checks_of(op, args, kwargs):
        values = torch.as_tensor(check.values, device=getattr(check.values, "device", "cpu"))
        values = fetched(values) if is_on_jax(values) else values
        if not check.holds(values):
            raise check.kind(f"{op.overloadpacket.__name__}: {_message(check, values)}")

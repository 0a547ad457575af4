"""torchvision's operators, and ours that stand for them."""

import functools
from typing import Any

import torch

from torch_bridge import _torch_private as private
from torch_bridge._core.launch import allocate
from torch_bridge._core.registry import registry


def namesake_of(op: Any) -> Any:
    """Ours for one of torchvision's or `accelerate()`'s. Any other stands for itself."""
    if getattr(op, "namespace", "") not in ("torchvision", "xla_ops_accelerate"):
        return op
    packet = getattr(torch.ops.xla_ops, op.overloadpacket.__name__, None)
    return op if packet is None else getattr(packet, "as_torchvision", packet.default)


def stock_operators() -> list[private.OpOverload]:
    """Those that the imported torchvision has, if any. It adds a fake kernel where none is."""
    names = sorted({op.overloadpacket.__name__ for op in registry if op.namespace == "xla_ops"})
    stock = torch.ops.torchvision
    ops = [getattr(stock, name).default for name in names if hasattr(stock, name)]
    for op in filter(private.lacks_meta_kernel, ops):
        compute = registry[namesake_of(op)].compute
        torch.library.register_fake(op, functools.partial(compute, allocate))
    return ops

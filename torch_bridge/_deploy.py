"""Gives a stock model our kernels while it is exported."""

import contextlib
import functools
from collections.abc import Container, Iterator
from typing import Any

import torch
from torch import Tensor

from torch_bridge import _torch_private as private
from torch_bridge._accelerate import accelerate
from torch_bridge._accelerate.for_torchvision import exportable_rcnn
from torch_bridge._accelerate.suppression import as_torchvision_compares
from torch_bridge._core.as_node import ForLibtorch, compute_in_graph, kernels_asked_for, rewrite
from torch_bridge._core.launch import allocate
from torch_bridge._core.registry import registry
from torch_bridge._core.stock import namesake_of, stock_operators


def _is_nms(op: private.OpOverload) -> bool:
    return op.name() == "torchvision::nms"


@functools.cache
def _rewrite_stock(op: private.OpOverload) -> None:
    def compute(way: ForLibtorch, *args: Any) -> Tensor | tuple[Tensor, ...]:
        if _is_nms(op):
            args = *args[:2], as_torchvision_compares(args[2], args[0])
        found = compute_in_graph(registry[namesake_of(op)], way, *args)
        # Stock's are contiguous, and the rest of the program may rely on that.
        if isinstance(found, Tensor):
            return found.contiguous()
        return tuple(x.contiguous() for x in found)

    rewrite(op, compute, only_if_asked=True)


@contextlib.contextmanager
def with_kernels(way: ForLibtorch, kept: Container[object] = ()) -> Iterator[None]:
    """Within it, an export writes the generic node for our operators and for `accelerate()`'s."""
    with (
        accelerate(),
        exportable_rcnn(),
        kernels_asked_for(way, kept),
        contextlib.ExitStack() as stack,
    ):
        for op in (*stock_operators(), torch.ops.xla_ops_accelerate.grid_sample.default):
            _rewrite_stock(op)
            if _is_nms(op):  # Its own promises two boxes, and a package would fail on fewer.
                fake = functools.partial(registry[namesake_of(op)].compute, allocate)
                stack.enter_context(private.with_fake_kernel(op, fake))
        yield

"""Refuses an index that is out of range, which XLA would silently clamp, drop or read as NaN."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from torch_bridge.device._copies import fetched
from torch_bridge.device._storage import is_on_jax

aten = torch.ops.aten
# Each index, the size of its axis, and whether it may count from the end.
Uses = Iterator[tuple[Tensor, int, bool]]


def _along_one_axis(x: Tensor, dim: int, index: Tensor, *_: Any) -> Uses:
    yield index, x.size(dim) if x.dim() else 1, False


def _along_each_axis(x: Tensor, indices: Sequence[Tensor | None], *_: Any) -> Uses:
    given = [(i, size) for i, size in zip(indices, x.shape, strict=False) if i is not None]
    if all(index.numel() and index.dtype not in (torch.bool, torch.uint8) for index, _ in given):
        yield from ((index, size, True) for index, size in given)


def _of_rows(weight: Tensor, indices: Tensor, *_: Any) -> Uses:
    yield indices, len(weight), False


_USES: dict[Any, Callable[..., Uses]] = {
    **dict.fromkeys((aten.index_select, aten.gather, aten.scatter), _along_one_axis),
    **dict.fromkeys((aten.scatter_add, aten.scatter_reduce), _along_one_axis),
    **dict.fromkeys((aten.index, aten.index_put), _along_each_axis),
    **dict.fromkeys((aten.embedding, aten._embedding_bag_forward_only), _of_rows),
}


def check_indices(op: Any, args: Sequence[Any]) -> None:
    if (uses := _USES.get(op.overloadpacket)) is None:
        return
    for index, size, wraps in uses(*args):
        if index.numel():
            low, high = map(int, (fetched(index) if is_on_jax(index) else index).aminmax())
            if high >= size or low < (-size if wraps else 0):
                raise IndexError(
                    f"{op.overloadpacket.__name__}: index {high if high >= size else low} is out of"
                    f" bounds for an axis of size {size}"
                )

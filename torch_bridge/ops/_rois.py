"""Boxes and sizes as users pass them to the RoI functions."""

import operator
from collections.abc import Sequence

import torch
from torch import Tensor

from torch_bridge._core.namespace import compute_dtype
from xla_ops.extend.checks import Size2d, bad_argument, bad_shape, pair

Boxes = Tensor | Sequence[Tensor]


def as_size(n: int) -> int:
    return n if isinstance(n, torch.SymInt) else operator.index(n)


def size_pair(op: str, name: str, size: Size2d) -> tuple[int, int]:
    if type(size) is int:
        return size, size
    return pair(op, name, size, as_size)


def as_rois(op: str, boxes: Boxes, features: Tensor, columns: int = 4) -> Tensor:
    """`[K, 5]` rois from themselves, a list with one `[L, 4]` tensor an image, or `[N, K, 4]`."""
    if isinstance(boxes, Tensor):
        if boxes.dim() != 3:
            return boxes
        if boxes.shape[0] != features.shape[0] or boxes.shape[2] != columns:
            wanted = f"[K, {columns + 1}] or [{features.shape[0]}, K, {columns}]"
            raise bad_shape(op, "boxes", wanted, boxes.shape)
        corners = boxes.to(compute_dtype(features, boxes))
        images = torch.arange(boxes.shape[0], dtype=corners.dtype, device=boxes.device)
        return torch.cat([images[:, None, None].expand_as(boxes[..., :1]), corners], 2).flatten(
            0, 1
        )
    if not isinstance(boxes, (list, tuple)) or not all(isinstance(b, Tensor) for b in boxes):
        raise bad_argument(op, "boxes", "be a tensor or a list of tensors", type(boxes).__name__)
    dtype = compute_dtype(features, *boxes)
    rois = [features.new_empty((0, columns + 1), dtype=dtype)]
    for image, part in enumerate(boxes):
        if part.dim() != 2 or part.shape[1] != columns:
            raise bad_shape(op, "each entry of a list of boxes", f"[L, {columns}]", part.shape)
        rois.append(torch.nn.functional.pad(part.to(dtype), (1, 0), value=image))
    return torch.cat(rois)


def grouped_like(boxes: Boxes, pooled: Tensor) -> Tensor:
    """Gives the results of `[N, K, 4]` boxes their two leading axes."""
    if isinstance(boxes, Tensor) and boxes.dim() == 3:
        return pooled.unflatten(0, boxes.shape[:2])
    return pooled

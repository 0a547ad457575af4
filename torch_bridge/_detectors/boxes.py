"""Arithmetic on batches of boxes, `[..., 4]` as (x1, y1, x2, y2)."""

import math
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from torch_bridge._core.namespace import TORCH, compute_dtype
from xla_ops.extend.builtin import upright_iou

if TYPE_CHECKING:
    from torchvision.models.detection._utils import BoxCoder
    from torchvision.models.detection.anchor_utils import AnchorGenerator

_EPSILON = 1e-7


def take(rows: Tensor, indices: Tensor) -> Tensor:
    """From `[N, K, ...]`, each image's rows at its `[N, M]` indices."""
    rest = rows.shape[2:]
    return rows.gather(1, indices.view(*indices.shape, *[1] * len(rest)).expand(-1, -1, *rest))


def sides(boxes: Tensor) -> Tensor:
    return boxes[..., 2:] - boxes[..., :2]


def centres(boxes: Tensor) -> Tensor:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def _area(sides: Tensor) -> Tensor:
    return sides[..., 0] * sides[..., 1]


def areas(boxes: Tensor) -> Tensor:
    return _area(sides(boxes))


def is_large(boxes: Tensor, side: float) -> Tensor:
    return (sides(boxes) >= side).all(-1)


def ious(first: Tensor, second: Tensor) -> Tensor:
    """`[N, G, A]`, for `[N, G, 4]` and `[N, A, 4]` or `[A, 4]`."""
    real = compute_dtype(first, second)
    pair = first.to(real)[..., None, :], second.to(real)[..., None, :, :]
    return upright_iou(TORCH, *(boxes.unbind(-1) for boxes in pair))


def decoded(coder: "BoxCoder", codes: Tensor, boxes: Tensor) -> Tensor:
    """`[N, K, 4 * classes]` codes, for `[N, K, 4]` or `[K, 4]` boxes."""
    rows = boxes.expand(*codes.shape[:2], 4).flatten(0, 1)
    return coder.decode_single(codes.flatten(0, 1), rows).view(codes.shape)


def encoded(coder: "BoxCoder", wanted: Tensor, boxes: Tensor, is_used: Tensor) -> Tensor:
    """The `[N, K, 4]` codes that take `boxes` to `wanted`, and 0 where they are not used."""
    codes = coder.encode_single(wanted.flatten(0, 1), boxes.expand_as(wanted).flatten(0, 1))
    return torch.where(is_used[..., None], codes.view(wanted.shape), 0)


def overlap_losses(kind: str, found: Tensor, wanted: Tensor, is_used: Tensor) -> Tensor:
    """The "giou", "diou" or "ciou" loss of each pair, and 0 where it is not used."""
    real = compute_dtype(found, wanted)
    wanted = wanted.to(real)
    found = torch.where(is_used[..., None], found.to(real), wanted)
    low, high = found.minimum(wanted), found.maximum(wanted)
    shared, hull = low[..., 2:] - high[..., :2], high[..., 2:] - low[..., :2]
    overlap = torch.where((shared > 0).all(-1), _area(shared), 0)
    union = areas(found) + areas(wanted) - overlap
    loss = missed = 1 - overlap / (union + _EPSILON)
    if kind == "giou":
        loss = loss + (_area(hull) - union) / (_area(hull) + _EPSILON)
    else:
        apart = (centres(found) - centres(wanted)).square().sum(-1)
        loss = loss + apart / (hull.square().sum(-1) + _EPSILON)
    if kind == "ciou":
        first, second = ((s[..., 0] / s[..., 1]).atan() for s in map(sides, (found, wanted)))
        turned = (2 / math.pi * (first - second)).square()
        loss = loss + turned * (turned / (missed + turned + _EPSILON)).detach()
    return torch.where(is_used, loss, 0)


def anchors_by_level(
    generator: "AnchorGenerator", maps: list[Tensor], canvas: Tensor
) -> list[Tensor]:
    """`[H W A, 4]` for each map, as an `AnchorGenerator` lays them out."""
    if len(maps) != len(generator.cell_anchors):
        raise ValueError(
            f"the backbone gives {len(maps)} maps, and the anchor generator has sizes for"
            f" {len(generator.cell_anchors)}"
        )
    levels = []
    for level, shapes in zip(maps, generator.cell_anchors, strict=True):
        y, x = (
            torch.arange(cells, device=level.device) * (side // cells)
            for cells, side in zip(level.shape[2:], canvas.shape[2:], strict=True)
        )
        y, x = torch.meshgrid(y, x, indexing="ij")
        levels.append((torch.stack([x, y, x, y], -1)[:, :, None] + shapes.to(level)).flatten(0, 2))
    return levels

"""Areas and overlaps of upright boxes, in plain JAX. Half and integer types give float32."""

from typing import Any

import jax
import jax.numpy as jnp

from xla_ops._boxes.formats import UPRIGHT_FORMATS, as_boxes, box_convert, check_format, ratio
from xla_ops._core.checks import bad_argument, bad_shape
from xla_ops._jax.arrays import ArrayInput, compute_dtype


def in_compute_type(op: str, **named: ArrayInput) -> list[jax.Array]:
    """The boxes in one float type, and with as many axes each."""
    arrays = [as_boxes(op, name, boxes) for name, boxes in named.items()]
    rank = max(array.ndim for array in arrays)
    return [jax.lax.broadcast_to_rank(a.astype(compute_dtype(*arrays)), rank) for a in arrays]


def _area(low: jax.Array, high: jax.Array, *, clipped: bool = False) -> jax.Array:
    sides = jnp.where(high <= low, 0, high - low) if clipped else high - low
    return sides[..., 0] * sides[..., 1]


def _areas(a: jax.Array, b: jax.Array, clip_hull: bool = True) -> tuple[jax.Array, ...]:
    """Of the intersection, the union, and the smallest box around both."""
    (a_low, a_high), (b_low, b_high) = jnp.split(a, 2, -1), jnp.split(b, 2, -1)
    overlap = _area(jnp.maximum(a_low, b_low), jnp.minimum(a_high, b_high), clipped=True)
    hull = _area(jnp.minimum(a_low, b_low), jnp.maximum(a_high, b_high), clipped=clip_hull)
    return overlap, _area(a_low, a_high) + _area(b_low, b_high) - overlap, hull


def _pairs(op: str, boxes1: ArrayInput, boxes2: ArrayInput) -> tuple[jax.Array, jax.Array]:
    for name, boxes in (("boxes1", boxes1), ("boxes2", boxes2)):
        if as_boxes(op, name, boxes).ndim < 2:
            raise bad_shape(op, name, "[..., K, 4]", [4])
    first, second = in_compute_type(op, boxes1=boxes1, boxes2=boxes2)
    return first[..., :, None, :], second[..., None, :, :]


def box_area(boxes: ArrayInput, fmt: str = "xyxy") -> jax.Array:
    """`[...]` areas of `[..., 4]` boxes in "xyxy", "xywh" or "cxcywh". Integers stay integers."""
    check_format("box_area", "fmt", fmt, UPRIGHT_FORMATS)
    boxes = as_boxes("box_area", "boxes", boxes)
    if boxes.dtype.itemsize < 4:
        boxes = boxes.astype("int32" if jnp.issubdtype(boxes.dtype, jnp.integer) else "float32")
    return _area(*jnp.split(boxes, 2, -1)) if fmt == "xyxy" else boxes[..., 2] * boxes[..., 3]


def box_iou(boxes1: ArrayInput, boxes2: ArrayInput, fmt: str = "xyxy") -> jax.Array:
    """`[..., N, M]` intersection over union of `[..., N, 4]` and `[..., M, 4]` boxes.

    `fmt` is "xyxy", "xywh" or "cxcywh". Two empty boxes give NaN.
    """
    check_format("box_iou", "fmt", fmt, UPRIGHT_FORMATS)
    first, second = (box_convert(b, fmt, "xyxy") for b in _pairs("box_iou", boxes1, boxes2))
    overlap, union, _ = _areas(first, second)
    return ratio(overlap, union)


def generalized_box_iou(boxes1: ArrayInput, boxes2: ArrayInput) -> jax.Array:
    """As `box_iou`, less the share of the box around each pair that neither of them covers."""
    overlap, union, hull = _areas(*_pairs("generalized_box_iou", boxes1, boxes2))
    return ratio(overlap, union) - ratio(hull - union, hull)


def generalized_box_iou_loss(
    boxes1: ArrayInput, boxes2: ArrayInput, reduction: str = "none", eps: float = 1e-7
) -> jax.Array:
    """One less the generalized IoU of matching `[..., 4]` boxes.

    `reduction` is "none", "mean" or "sum". The mean of no boxes is 0.
    """
    op = "generalized_box_iou_loss"
    if reduction not in ("none", "mean", "sum"):
        raise bad_argument(op, "reduction", 'be "none", "mean" or "sum"', repr(reduction))
    first, second = in_compute_type(op, boxes1=boxes1, boxes2=boxes2)
    overlap, union, hull = _areas(first, second, clip_hull=False)
    loss = 1 - (ratio(overlap, union + eps) - ratio(hull - union, hull + eps))
    if reduction == "none":
        return loss
    return loss.sum() if reduction == "sum" or loss.size == 0 else loss.mean()


def clip_boxes_to_image(boxes: ArrayInput, size: Any) -> jax.Array:
    """Clamps `[..., 4]` "xyxy" boxes to an image of `size`, `(height, width)`. It may be traced."""
    boxes = as_boxes("clip_boxes_to_image", "boxes", boxes)
    size = jnp.asarray(size)
    if size.shape != (2,):
        raise bad_shape("clip_boxes_to_image", "size", "[2]", size.shape)
    if jnp.issubdtype(boxes.dtype, jnp.integer) and boxes.dtype.itemsize < 4:
        size = jnp.minimum(size, jnp.iinfo(boxes.dtype).max)
    limits = jax.lax.broadcast_to_rank(jnp.tile(size[::-1], 2).astype(boxes.dtype), boxes.ndim)
    # As in PyTorch, a coordinate on the border gets no gradient. `clip` would give it half.
    return jnp.where(boxes <= 0, 0, jnp.where(boxes >= limits, limits, boxes))

"""Areas and overlaps of upright boxes, in plain JAX. Half and integer types give float32."""

from __future__ import annotations

import jax
import jax.numpy as jnp

from xla_ops._ops.boxes.formats import (
    UPRIGHT_FORMATS,
    as_boxes,
    box_convert,
    check_format,
    guarded,
    ratio,
)
from xla_ops.extend.checks import bad_shape
from xla_ops.extend.jax.arrays import ArrayInput, as_array, compute_dtype, in_given_precision
from xla_ops.extend.jax.eager import jitted


def in_compute_type(op: str, **named: ArrayInput) -> list[jax.Array]:
    """The boxes in one float type, and with as many axes each."""
    arrays = [as_boxes(op, name, boxes) for name, boxes in named.items()]
    rank = max(array.ndim for array in arrays)
    return [jax.lax.broadcast_to_rank(a.astype(compute_dtype(*arrays)), rank) for a in arrays]


def _area(low: jax.Array, high: jax.Array, *, clipped: bool = False) -> jax.Array:
    sides = jnp.where(high <= low, 0, high - low) if clipped else high - low
    return sides[..., 0] * sides[..., 1]


def pair_areas(a: jax.Array, b: jax.Array, clip_hull: bool = True) -> tuple[jax.Array, ...]:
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


@jitted
@in_given_precision
def box_area(boxes: ArrayInput, fmt: str = "xyxy") -> jax.Array:
    """The area of each box.

    Args:
        boxes: `[..., 4]`.
        fmt: `"xyxy"`, `"xywh"` or `"cxcywh"`.

    Returns:
        `[...]`. Integers stay integers, and small types are widened to 32 bits.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> xla_ops.box_area(jnp.array([1, 1, 4, 3])).item()
        6
    """
    check_format("box_area", "fmt", fmt, UPRIGHT_FORMATS)
    boxes = as_boxes("box_area", "boxes", boxes)
    if boxes.dtype.itemsize < 4:
        boxes = boxes.astype("int32" if jnp.issubdtype(boxes.dtype, jnp.integer) else "float32")
    return _area(*jnp.split(boxes, 2, -1)) if fmt == "xyxy" else boxes[..., 2] * boxes[..., 3]


@jitted
@in_given_precision
def box_iou(boxes1: ArrayInput, boxes2: ArrayInput, fmt: str = "xyxy") -> jax.Array:
    """The intersection over union of each pair of boxes.

    Args:
        boxes1: `[..., N, 4]`.
        boxes2: `[..., M, 4]`. The leading axes are broadcast.
        fmt: `"xyxy"`, `"xywh"` or `"cxcywh"`.

    Returns:
        `[..., N, M]` in float32, or float64 if an argument is. Two empty boxes give NaN.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> a, b = jnp.array([[0.0, 0, 2, 2]]), jnp.array([[1.0, 1, 3, 3]])
        >>> round(xla_ops.box_iou(a, b).item(), 3)
        0.143
    """
    check_format("box_iou", "fmt", fmt, UPRIGHT_FORMATS)
    first, second = (box_convert(b, fmt, "xyxy") for b in _pairs("box_iou", boxes1, boxes2))
    overlap, union, _ = pair_areas(first, second)
    return ratio(overlap, union)


@jitted
@in_given_precision
def generalized_box_iou(boxes1: ArrayInput, boxes2: ArrayInput) -> jax.Array:
    """The IoU of each pair, less the share of the box around both that neither covers.

    Args:
        boxes1: `[..., N, 4]` as `(x1, y1, x2, y2)`.
        boxes2: `[..., M, 4]`. The leading axes are broadcast.

    Returns:
        `[..., N, M]` in float32, or float64 if an argument is.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> a, b = jnp.array([[0.0, 0, 2, 2]]), jnp.array([[1.0, 1, 3, 3]])
        >>> round(xla_ops.generalized_box_iou(a, b).item(), 3)
        -0.079
    """
    overlap, union, hull = pair_areas(*_pairs("generalized_box_iou", boxes1, boxes2))
    return ratio(overlap, union) - ratio(hull - union, hull)


def centre_penalty(a: jax.Array, b: jax.Array, eps: float, clip_hull: bool = True) -> jax.Array:
    """The square of the centres' distance over the diagonal of the box around both."""
    hull = jnp.maximum(a[..., 2:], b[..., 2:]) - jnp.minimum(a[..., :2], b[..., :2])
    diagonal = jnp.square(jnp.maximum(hull, 0) if clip_hull else hull).sum(-1)
    apart = (a[..., :2] + a[..., 2:]) / 2 - (b[..., :2] + b[..., 2:]) / 2
    return ratio(jnp.square(apart).sum(-1), diagonal + eps)


def aspect_penalty(a: jax.Array, b: jax.Array, iou: jax.Array, eps: float) -> jax.Array:
    """`alpha v`, for `v = (2 / pi)^2 (atan(w1 / h1) - atan(w2 / h2))^2`. `alpha` is fixed."""

    def slant(boxes: jax.Array) -> jax.Array:
        width, height = boxes[..., 2] - boxes[..., 0], boxes[..., 3] - boxes[..., 1]
        return guarded(lambda w, h: jnp.arctan(w / h), height == 0, width, height)

    turn = 2 / jnp.pi * (slant(a) - slant(b))

    def penalty(turn: jax.Array, iou: jax.Array) -> jax.Array:
        return turn**2 * jax.lax.stop_gradient(turn**2 / (1 - iou + turn**2 + eps))

    return guarded(penalty, jnp.isnan(turn + iou), turn, iou)


@jitted
@in_given_precision
def distance_box_iou(boxes1: ArrayInput, boxes2: ArrayInput, eps: float = 1e-7) -> jax.Array:
    """The IoU of each pair, less the square of the centres' distance over the diagonal around both.

    Args:
        boxes1: `[..., N, 4]` as `(x1, y1, x2, y2)`.
        boxes2: `[..., M, 4]`. The leading axes are broadcast.
        eps: Keeps the denominators above 0.

    Returns:
        `[..., N, M]` in float32, or float64 if an argument is.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> a, b = jnp.array([[0.0, 0, 2, 2]]), jnp.array([[1.0, 1, 3, 3]])
        >>> round(xla_ops.distance_box_iou(a, b).item(), 3)
        0.032
    """
    first, second = _pairs("distance_box_iou", boxes1, boxes2)
    return ratio(*pair_areas(first, second)[:2]) - centre_penalty(first, second, eps)


@jitted
@in_given_precision
def complete_box_iou(boxes1: ArrayInput, boxes2: ArrayInput, eps: float = 1e-7) -> jax.Array:
    """`distance_box_iou`, less a term for the difference of each pair's aspect ratios.

    Args:
        boxes1: `[..., N, 4]` as `(x1, y1, x2, y2)`.
        boxes2: `[..., M, 4]`. The leading axes are broadcast.
        eps: Keeps the denominators above 0.

    Returns:
        `[..., N, M]` in float32, or float64 if an argument is.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> a, b = jnp.array([[0.0, 0, 2, 2]]), jnp.array([[1.0, 1, 3, 3]])
        >>> round(xla_ops.complete_box_iou(a, b).item(), 3)
        0.032
    """
    first, second = _pairs("complete_box_iou", boxes1, boxes2)
    iou = ratio(*pair_areas(first, second)[:2])
    return iou - centre_penalty(first, second, eps) - aspect_penalty(first, second, iou, eps)


@jitted
def clip_boxes_to_image(boxes: ArrayInput, size: ArrayInput) -> jax.Array:
    """Clamps boxes to an image.

    Args:
        boxes: `[..., 4]` as `(x1, y1, x2, y2)`.
        size: `(height, width)`. It may be traced.

    Returns:
        `[..., 4]`.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> xla_ops.clip_boxes_to_image(jnp.array([-1.0, 1, 9, 9]), (4, 6)).tolist()
        [0.0, 1.0, 6.0, 4.0]
    """
    boxes = as_boxes("clip_boxes_to_image", "boxes", boxes)
    size = as_array(size)
    if size.shape != (2,):
        raise bad_shape("clip_boxes_to_image", "size", "[2]", size.shape)
    if jnp.issubdtype(boxes.dtype, jnp.integer) and boxes.dtype.itemsize < 4:
        size = jnp.minimum(size, jnp.iinfo(boxes.dtype).max)
    limits = jax.lax.broadcast_to_rank(jnp.tile(size[::-1], 2).astype(boxes.dtype), boxes.ndim)
    # As in PyTorch, a coordinate on the border gets no gradient. `clip` would give it half.
    return jnp.where(boxes <= 0, 0, jnp.where(boxes >= limits, limits, boxes))

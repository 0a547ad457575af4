"""Boxes as the corrections to anchors that a detector predicts."""

from __future__ import annotations

import math
from collections.abc import Sequence

import jax
import jax.numpy as jnp

from xla_ops._ops.boxes.formats import as_boxes, box_convert, guarded, ratio
from xla_ops._ops.boxes.overlaps import in_compute_type
from xla_ops.extend.checks import bad_shape
from xla_ops.extend.jax.arrays import ArrayInput, as_array, in_given_precision
from xla_ops.extend.jax.eager import jitted

_LARGEST_LOG_GROWTH = math.log(1000 / 16)


def _centre_and_size(boxes: jax.Array) -> list[jax.Array]:
    return jnp.split(box_convert(boxes, "xyxy", "cxcywh"), 2, -1)


def _weights_for(op: str, weights: ArrayInput, codes: jax.Array) -> jax.Array:
    weights = jnp.asarray(weights, codes.dtype)
    if weights.shape != (4,):
        raise bad_shape(op, "weights", "[4]", weights.shape)
    return jax.lax.broadcast_to_rank(weights, codes.ndim)


@jitted
@in_given_precision
def encode_boxes(
    reference_boxes: ArrayInput,
    proposals: ArrayInput,
    weights: Sequence[float] = (1.0, 1.0, 1.0, 1.0),
) -> jax.Array:
    """The regression targets that take proposals to true boxes, as torchvision's `BoxCoder` has.

    Args:
        reference_boxes: `[..., 4]` true boxes, as `(x1, y1, x2, y2)`.
        proposals: `[..., 4]`, one for each.
        weights: What `dx`, `dy`, `dw` and `dh` are multiplied by.

    Returns:
        `[..., 4]` codes `(dx, dy, dw, dh)`. `dx` is the centre's shift over the proposal's width,
        and `dw` the logarithm of the ratio of widths.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> a, b = jnp.array([[0.0, 0, 2, 2]]), jnp.array([[1.0, 1, 3, 3]])
        >>> xla_ops.encode_boxes(b, a).tolist()
        [[0.5, 0.5, 0.0, 0.0]]
    """
    boxes = in_compute_type("encode_boxes", reference_boxes=reference_boxes, proposals=proposals)
    (centre, size), (from_centre, from_size) = map(_centre_and_size, boxes)
    growth = ratio(size, from_size)
    growth = guarded(jnp.log, ~(growth > 0), growth)
    codes = jnp.concatenate([ratio(centre - from_centre, from_size), growth], -1)
    return codes * _weights_for("encode_boxes", weights, codes)


@jitted
def decode_boxes(
    rel_codes: ArrayInput,
    boxes: ArrayInput,
    weights: Sequence[float] = (1.0, 1.0, 1.0, 1.0),
    bbox_xform_clip: float = _LARGEST_LOG_GROWTH,
) -> jax.Array:
    """Applies predicted codes to boxes: the inverse of `encode_boxes`.

    Args:
        rel_codes: `[..., 4]`, or `[..., 4 * classes]` for a code a class.
        boxes: `[..., 4]` as `(x1, y1, x2, y2)`.
        weights: Those that `encode_boxes` was given.
        bbox_xform_clip: Caps `dw` and `dh`, so that their exponential is finite.

    Returns:
        Boxes in the shape of `rel_codes`.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> xla_ops.decode_boxes(jnp.array([0.5, 0, 0, 0]), jnp.array([0.0, 0, 2, 2])).tolist()
        [1.0, 0.0, 3.0, 2.0]
    """
    codes = as_array(rel_codes)
    if codes.ndim == 0 or codes.shape[-1] % 4 != 0:
        raise bad_shape("decode_boxes", "rel_codes", "[..., 4 * classes]", codes.shape)
    columns = codes.shape[-1]
    anchors = as_boxes("decode_boxes", "boxes", boxes)[..., None, :]
    codes = codes.reshape(*codes.shape[:-1], columns // 4, 4)
    codes, anchors = in_compute_type("decode_boxes", rel_codes=codes, boxes=anchors)
    shift, growth = jnp.split(codes / _weights_for("decode_boxes", weights, codes), 2, -1)
    centre, size = _centre_and_size(anchors)
    moved = [centre + shift * size, size * jnp.exp(jnp.minimum(growth, bbox_xform_clip))]
    decoded = box_convert(jnp.concatenate(moved, -1), "cxcywh", "xyxy")
    return decoded.reshape(*decoded.shape[:-2], columns)

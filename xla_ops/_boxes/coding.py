"""Boxes as the corrections to anchors that a detector predicts."""

import math
from collections.abc import Sequence

import jax
import jax.numpy as jnp

from xla_ops._boxes.formats import as_boxes, box_convert, guarded, ratio
from xla_ops._boxes.overlaps import in_compute_type
from xla_ops._core.checks import bad_shape
from xla_ops._jax.arrays import ArrayInput

_LARGEST_LOG_GROWTH = math.log(1000 / 16)


def _centre_and_size(boxes: jax.Array) -> list[jax.Array]:
    return jnp.split(box_convert(boxes, "xyxy", "cxcywh"), 2, -1)


def _weights_for(op: str, weights: ArrayInput, codes: jax.Array) -> jax.Array:
    weights = jnp.asarray(weights, codes.dtype)
    if weights.shape != (4,):
        raise bad_shape(op, "weights", "[4]", weights.shape)
    return jax.lax.broadcast_to_rank(weights, codes.ndim)


def encode_boxes(
    reference_boxes: ArrayInput,
    proposals: ArrayInput,
    weights: Sequence[float] = (1.0, 1.0, 1.0, 1.0),
) -> jax.Array:
    """The `[..., 4]` codes `(dx, dy, dw, dh)` that take `proposals` to `reference_boxes`.

    Both are `[..., 4]` in "xyxy". `dx` is the centre's shift over the proposal's width, and `dw`
    the logarithm of the ratio of widths. Each is multiplied by its entry of `weights`.
    """
    boxes = in_compute_type("encode_boxes", reference_boxes=reference_boxes, proposals=proposals)
    (centre, size), (from_centre, from_size) = map(_centre_and_size, boxes)
    growth = ratio(size, from_size)
    growth = guarded(jnp.log, ~(growth > 0), growth)
    codes = jnp.concatenate([ratio(centre - from_centre, from_size), growth], -1)
    return codes * _weights_for("encode_boxes", weights, codes)


def decode_boxes(
    rel_codes: ArrayInput,
    boxes: ArrayInput,
    weights: Sequence[float] = (1.0, 1.0, 1.0, 1.0),
    bbox_xform_clip: float = _LARGEST_LOG_GROWTH,
) -> jax.Array:
    """Applies codes to `[..., 4]` boxes: the inverse of `encode_boxes`.

    `rel_codes` is `[..., 4]`, or `[..., 4 * classes]` for a code a class, and the result has the
    same form. `dw` and `dh` are capped at `bbox_xform_clip`, so that their exponential is finite.
    """
    codes = jnp.asarray(rel_codes)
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

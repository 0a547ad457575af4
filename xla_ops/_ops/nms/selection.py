"""What every kind of NMS shares."""

from collections.abc import Sequence
from dataclasses import dataclass

import jax
import jax.numpy as jnp

from xla_ops.extend.arrays import INDEX, Array, Dim, Namespace, Spec
from xla_ops.extend.checks import bad_argument, bad_shape, check_length, check_shape
from xla_ops.extend.jax.arrays import compute_dtype
from xla_ops.extend.operator import Operand, Role, Settings

KEPT = Operand("indices", "... M", Role.INTEGERS), Operand("count", "...", Role.INTEGERS)


@dataclass(unsafe_hash=True)
class Suppression(Settings):
    # None where it is an operand.
    iou_threshold: float | None
    score_threshold: float | None = None
    max_output_size: Dim | None = None


def as_threshold(value: float | jax.Array) -> float | jax.Array:
    return value if isinstance(value, jax.core.Tracer) else float(value)


def thresholds_operand(
    op: str, boxes: Array, scores: Array, batch: Sequence[Dim], **thresholds: Array
) -> jax.Array | None:
    """A row of them for each image, if any is an array. Otherwise they are settings."""
    if not any(isinstance(x, jax.Array) for x in thresholds.values()):
        return None
    for name, threshold in thresholds.items():
        if jnp.ndim(threshold) != 0:
            raise bad_argument(op, name, "be one number", f"shape {list(jnp.shape(threshold))}")
    row = jnp.stack([jnp.asarray(x, compute_dtype(boxes, scores)) for x in thresholds.values()])
    return jnp.broadcast_to(row, (*batch, len(thresholds)))


def kept_shapes(
    op: str,
    columns: int,
    limit: Dim | None,
    boxes: Spec,
    scores: Spec,
    idxs: Spec | None = None,
    valid: Spec | None = None,
) -> list[Spec]:
    shape = tuple(scores.shape)  # PyTorch's own tuple is slow to slice.
    if not (shape and boxes.shape == (*shape, columns)):
        if len(boxes.shape) < 2 or boxes.shape[-1] != columns:
            raise bad_shape(op, "boxes", f"[K, {columns}]", boxes.shape)
        check_shape(op, "scores", scores, boxes.shape[:-1])
    if idxs:
        check_shape(op, "idxs", idxs, shape)
    if valid:
        check_shape(op, "valid", valid, shape)
    length = shape[-1] if limit is None else limit
    if limit is not None:
        check_length(op, "max_output_size", limit)
    return [Spec((*shape[:-1], length), INDEX), Spec(shape[:-1], INDEX)]


def upright_iou(xp: Namespace, a: Sequence[Array], b: Sequence[Array]) -> Array:
    """Each is (x1, y1, x2, y2), and they are broadcast."""
    sides = (xp.minimum(a[i + 2], b[i + 2]) - xp.maximum(a[i], b[i]) for i in (0, 1))
    overlap = xp.product(*(xp.clip(side, 0) for side in sides))
    first, second = (xp.product(c[2] - c[0], c[3] - c[1]) for c in (a, b))
    return overlap / (first + second - overlap)

"""Non-maximum suppression: its kernel's description, and the JAX functions."""

import dataclasses
import functools
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from xla_ops import _cuda
from xla_ops._arrays import ArrayInput, as_box_rows, as_flags, as_floats
from xla_ops._checks import (
    FLOAT_TYPES,
    bad_argument,
    bad_shape,
    check_float,
    check_shape,
    checked_implementation,
    exceeds_limit,
)
from xla_ops._derivatives import call
from xla_ops._kernel import Dim, Kernel, Params, Spec
from xla_ops._portable.nms import suppress
from xla_ops._rules import RULES, Rules


def selection_specs(op: str, columns: int, operands: Sequence[Spec], params: Params) -> list[Spec]:
    boxes, scores, *optional = operands
    shape = tuple(scores.shape)  # PyTorch's own tuple is slow to slice.
    is_float = boxes.dtype in FLOAT_TYPES and scores.dtype in FLOAT_TYPES
    if not (is_float and shape and boxes.shape == (*shape, columns)):
        check_float(op, "boxes", boxes)
        check_float(op, "scores", scores)
        if len(boxes.shape) < 2 or boxes.shape[-1] != columns:
            raise bad_shape(op, "boxes", f"[K, {columns}]", boxes.shape)
        check_shape(op, "scores", scores, boxes.shape[:-1])
    for array in optional:
        check_shape(op, "valid" if array.dtype == "bool" else "idxs", array, scores.shape)
    length = params["max_output_size"]
    if length is None:
        length = shape[-1]
    elif length < 0 or exceeds_limit(length):
        raise bad_argument(op, "max_output_size", "be at least 0 and below 2^31", length)
    batch, dtype = shape[:-1], params["index_dtype"]
    return [Spec((*batch, length), dtype), Spec(batch, dtype)]


def _workspace_bytes(operands: Sequence[Spec], params: Params) -> Dim:
    """The sort, the kept boxes, and a bit for each pair in a chunk of 1024."""
    count = operands[0].shape[-2]
    return 96 * count + 128 * _cuda.least(count, 1024)


# (boxes, scores[, integer classes][, boolean valid]) -> (indices, count)
NMS = Kernel(
    target="xla_ops_nms_v1",
    attributes=("iou_threshold", "score_threshold"),
    results=functools.partial(selection_specs, "nms", 4),
    core_rank=2,
    workspace=_workspace_bytes,
)
NMS_ROTATED = dataclasses.replace(
    NMS,
    target="xla_ops_nms_rotated_v1",
    results=functools.partial(selection_specs, "nms_rotated", 5),
)
RULES[NMS] = RULES[NMS_ROTATED] = Rules(suppress)
# The operator's name, and the numbers in a box.
KINDS = {NMS: ("nms", 4), NMS_ROTATED: ("nms_rotated", 5)}


class NmsResult(NamedTuple):
    """Kept boxes by falling score: `indices` `[..., M]`, padded with -1, and `count` `[...]`."""

    indices: jax.Array
    count: jax.Array  # type: ignore[assignment]

    @property
    def mask(self) -> jax.Array:
        """`[..., M]` flags: which entries of `indices` are boxes rather than padding."""
        return self.indices >= 0

    def take(self, array: ArrayInput, fill: Any = 0) -> jax.Array:
        """Gathers `[..., K, *rest]` into `[..., M, *rest]`, with `fill` for the padding."""
        array, axis = jnp.asarray(array), self.indices.ndim - 1
        if array.ndim <= axis or array.shape[:axis] != self.indices.shape[:axis]:
            wanted = f"[{', '.join([*map(str, self.indices.shape[:axis]), 'K', '...'])}]"
            raise bad_shape("take", "array", wanted, array.shape)
        fill = jnp.asarray(fill, array.dtype)
        if array.shape[axis] == 0:
            return jnp.broadcast_to(fill, self.indices.shape + array.shape[axis + 1 :])
        indices = jnp.expand_dims(self.indices, tuple(range(axis + 1, array.ndim)))
        return jnp.where(indices >= 0, jnp.take_along_axis(array, indices, axis), fill)


def nms(
    boxes: ArrayInput,
    scores: ArrayInput,
    iou_threshold: float,
    *,
    max_output_size: int | None = None,
    score_threshold: float | None = None,
    valid: ArrayInput | None = None,
    implementation: str | None = None,
) -> NmsResult:
    """Visits boxes by falling score, and drops each whose IoU with a kept one is too high.

    Args:
        boxes: `[..., K, 4]` as `(x1, y1, x2, y2)`. Leading axes are separate images.
        scores: `[..., K]`. Among equal scores the lower index comes first.
        iou_threshold: An IoU above this drops a box.
        max_output_size: The length of the result, at which the search stops. `K` by default.
        score_threshold: Only boxes with a score above this take part.
        valid: `[..., K]` flags. Only the boxes marked take part.
        implementation: `"ffi"` for the kernel, or `"xla"` for the portable form in plain JAX.
            `None` takes the kernel on each platform that has one.

    Returns:
        `(indices, count)` in int32. Gather with its `take`: `array[indices]` would read the last
        row for the padding.
    """
    return _suppress(
        NMS,
        boxes,
        scores,
        [],
        iou_threshold,
        max_output_size,
        score_threshold,
        valid,
        implementation,
    )


def batched_nms(
    boxes: ArrayInput,
    scores: ArrayInput,
    idxs: ArrayInput,
    iou_threshold: float,
    *,
    max_output_size: int | None = None,
    score_threshold: float | None = None,
    valid: ArrayInput | None = None,
    implementation: str | None = None,
) -> NmsResult:
    """As `nms`, but a box drops only boxes of its own class. `idxs` is `[..., K]` class ids."""
    classes = [_as_classes(idxs)]
    return _suppress(
        NMS,
        boxes,
        scores,
        classes,
        iou_threshold,
        max_output_size,
        score_threshold,
        valid,
        implementation,
    )


def nms_rotated(
    boxes: ArrayInput,
    scores: ArrayInput,
    iou_threshold: float,
    idxs: ArrayInput | None = None,
    *,
    max_output_size: int | None = None,
    score_threshold: float | None = None,
    valid: ArrayInput | None = None,
    implementation: str | None = None,
) -> NmsResult:
    """`nms` of `[..., K, 5]` boxes `(cx, cy, w, h, degrees)`, or `batched_nms` with `idxs`."""
    classes = [] if idxs is None else [_as_classes(idxs)]
    limits = max_output_size, score_threshold, valid
    return _suppress(NMS_ROTATED, boxes, scores, classes, iou_threshold, *limits, implementation)


def _as_classes(idxs: Any) -> jax.Array:
    """Integers that are equal where the ids are."""
    if not any(isinstance(leaf, jax.Array) for leaf in jax.tree.leaves(idxs)):
        idxs = np.asarray(idxs)
        if idxs.dtype.itemsize == 8:  # JAX may cut these to 32 bits, which would merge classes.
            idxs = np.unique(idxs, return_inverse=True)[1].reshape(idxs.shape)
    classes = jnp.asarray(idxs)
    if jnp.issubdtype(classes.dtype, jnp.floating):
        without_negative_zero = jnp.where(classes == 0, 0, classes)
        return without_negative_zero.view(f"int{8 * classes.dtype.itemsize}")
    return classes.astype(jnp.uint8) if classes.dtype == jnp.bool_ else classes


def _suppress(
    kernel: Kernel,
    boxes: ArrayInput,
    scores: ArrayInput,
    classes: list[jax.Array],
    iou_threshold: float,
    max_output_size: int | None,
    score_threshold: float | None,
    valid: ArrayInput | None,
    implementation: str | None,
) -> NmsResult:
    op, columns = KINDS[kernel]
    operands = [as_box_rows(boxes, columns), as_floats(scores), *classes]
    if valid is not None:
        operands.append(as_flags(op, valid))
    indices, count = call(
        kernel,
        *jax.lax.stop_gradient(operands),
        iou_threshold=float(iou_threshold),
        score_threshold=None if score_threshold is None else float(score_threshold),
        max_output_size=None if max_output_size is None else operator.index(max_output_size),
        index_dtype="int32",
        implementation=checked_implementation(op, implementation),
    )
    return NmsResult(indices, count)

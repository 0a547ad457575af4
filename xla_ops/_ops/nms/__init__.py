"""Non-maximum suppression of upright, rotated and volumetric boxes, and of masks."""

from __future__ import annotations

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np

from xla_ops._ops.mask_iou import check_masks, packed_bytes
from xla_ops._ops.nms.reference import suppress
from xla_ops._ops.nms.selection import (
    KEPT,
    Suppression,
    as_threshold,
    kept_shapes,
    thresholds_operand,
)
from xla_ops.extend.arrays import Array, Dim, Namespace, Spec
from xla_ops.extend.checks import Implementation, bad_shape, integer
from xla_ops.extend.cuda import Cuda
from xla_ops.extend.jax.arrays import (
    ArrayInput,
    as_array,
    as_box_rows,
    as_flags,
    in_given_precision,
)
from xla_ops.extend.jax.eager import jitted_when_repeated
from xla_ops.extend.jax.launch import InJax
from xla_ops.extend.jax.results import JaxResult
from xla_ops.extend.operator import Bound, Operand, Operator, Role


def _workspace_bytes(cuda: Cuda, _: Suppression, boxes: Spec, *others: Spec) -> Dim:
    """The sort, the kept boxes, and a bit for each pair in a chunk of 1024."""
    count = boxes.shape[-2]
    return 96 * count + 128 * cuda.least(count, 1024)


def _bind(
    xp: Namespace,
    boxes: Array,
    scores: Array,
    iou_threshold: float,
    idxs: Array | None = None,
    max_output_size: Dim | None = None,
    score_threshold: float | None = None,
    valid: Array | None = None,
) -> Bound:
    row = thresholds_operand("nms", boxes, scores, scores.shape[:-1], iou_threshold=iou_threshold)
    settings = Suppression(iou_threshold if row is None else None, score_threshold, max_output_size)
    return settings, boxes, scores, idxs, valid, row


def _define(name: str, columns: int, *other_names: str) -> Operator:
    return Operator(
        name,
        (
            Operand("boxes", f"... K {columns}", Role.FIXED),
            Operand("scores", "... K", Role.FIXED),
            Operand("idxs", "... K", Role.LABELS),
            Operand("valid", "... K", Role.FLAGS),
            Operand("thresholds", "... 1", Role.FIXED),
        ),
        KEPT,
        lambda settings, *specs: kept_shapes(name, columns, settings.max_output_size, *specs[:4]),
        suppress,
        _bind,
        ("iou_threshold", "score_threshold"),
        _workspace_bytes,
        has_varying_length=True,
        public_names=(name, *other_names),
    )


NMS, NMS_ROTATED = _define("nms", 4, "batched_nms"), _define("nms_rotated", 5)
NMS_VOLUMETRIC = _define("nms_volumetric", 6)


def _as_rows(masks: Spec) -> Spec:
    """Each as a box of one column."""
    return Spec((*masks.shape[:-2], 1), masks.dtype)


def _mask_shapes(settings: Suppression, masks: Spec, *others: Spec) -> list[Spec]:
    check_masks("mask_nms", "masks", masks)
    return kept_shapes("mask_nms", 1, settings.max_output_size, _as_rows(masks), *others[:3])


def _mask_workspace_bytes(cuda: Cuda, settings: Suppression, masks: Spec, *others: Spec) -> Dim:
    """Also their bits, and a byte for each pair."""
    pairs = masks.shape[-3] * masks.shape[-3]
    return _workspace_bytes(cuda, settings, _as_rows(masks)) + packed_bytes(masks) + pairs


def _bind_masks(
    xp: Namespace,
    masks: Array,
    scores: Array,
    iou_threshold: float,
    idxs: Array | None = None,
    max_output_size: Dim | None = None,
    score_threshold: float | None = None,
    valid: Array | None = None,
) -> Bound:
    return _bind(xp, masks, scores, iou_threshold, idxs, max_output_size, score_threshold, valid)


MASK_NMS = replace(
    NMS,
    name="mask_nms",
    operands=(Operand("masks", "... K H W", Role.FLAGS), *NMS.operands[1:]),
    shapes=_mask_shapes,
    bind=_bind_masks,
    workspace=_mask_workspace_bytes,
    public_names=(),
)


class NmsResult(JaxResult):
    """The boxes that NMS keeps, by falling score.

    Attributes:
        indices: `[..., M]`, padded with -1.
        count: `[...]`, how many entries are not padding.

    Examples:
        >>> boxes = jnp.array([[0.0, 0, 10, 10], [1, 1, 10, 10], [20, 20, 30, 30]])
        >>> kept = xla_ops.nms(boxes, jnp.array([0.8, 0.9, 0.7]), 0.5)
        >>> kept.mask.tolist(), kept.take(boxes)[:, 0].tolist()
        ([True, True, False], [1.0, 20.0, 0.0])
    """

    indices: jax.Array
    count: jax.Array

    @property
    def mask(self) -> jax.Array:
        """`[..., M]` flags: which entries of `indices` are boxes rather than padding."""
        return self.indices >= 0

    def take(self, array: ArrayInput, fill: jax.typing.ArrayLike = 0) -> jax.Array:
        """Gathers `[..., K, *rest]` into `[..., M, *rest]`, with `fill` for the padding."""
        array, axis = as_array(array), self.indices.ndim - 1
        if array.ndim <= axis or array.shape[:axis] != self.indices.shape[:axis]:
            wanted = f"[{', '.join([*map(str, self.indices.shape[:axis]), 'K', '...'])}]"
            raise bad_shape("take", "array", wanted, array.shape)
        fill = jnp.asarray(fill, array.dtype)
        if array.shape[axis] == 0:
            return jnp.broadcast_to(fill, self.indices.shape + array.shape[axis + 1 :])
        indices = jnp.expand_dims(self.indices, tuple(range(axis + 1, array.ndim)))
        return jnp.where(indices >= 0, jnp.take_along_axis(array, indices, axis), fill)


@jitted_when_repeated
@in_given_precision
def nms(
    boxes: ArrayInput,
    scores: ArrayInput,
    iou_threshold: float | jax.Array,
    *,
    max_output_size: int | None = None,
    score_threshold: float | jax.Array | None = None,
    valid: ArrayInput | None = None,
    implementation: Implementation = None,
) -> NmsResult:
    """Visits boxes by falling score, and drops each whose IoU with a kept one is too high.

    Args:
        boxes: `[..., K, 4]` as `(x1, y1, x2, y2)`. Leading axes are separate images.
        scores: `[..., K]`. Among equal scores the lower index comes first.
        iou_threshold: An IoU above this drops a box. It may be traced.
        max_output_size: The length of the result, at which the search stops. `K` by default.
        score_threshold: Only boxes with a score above this take part. It may be traced.
        valid: `[..., K]` flags. Only the boxes marked take part.
        implementation: `"ffi"` for our compiled kernel, `"xla"` for plain JAX, or None for the
            kernel wherever there is one.

    Returns:
        `(indices, count)` in int32, padded with -1. Gather with its `take`.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> boxes = jnp.array([[0.0, 0, 10, 10], [1, 1, 10, 10], [20, 20, 30, 30]])
        >>> scores = jnp.array([0.8, 0.9, 0.7])
        >>> xla_ops.nms(boxes, scores, 0.5).indices.tolist()
        [1, 2, -1]
    """
    limits = iou_threshold, max_output_size, score_threshold
    return _suppress(NMS, implementation, boxes, scores, None, valid, *limits)


@jitted_when_repeated
@in_given_precision
def batched_nms(
    boxes: ArrayInput,
    scores: ArrayInput,
    idxs: ArrayInput,
    iou_threshold: float | jax.Array,
    *,
    max_output_size: int | None = None,
    score_threshold: float | jax.Array | None = None,
    valid: ArrayInput | None = None,
    implementation: Implementation = None,
) -> NmsResult:
    """NMS within each class.

    Args:
        boxes: `[..., K, 4]` as `(x1, y1, x2, y2)`. Leading axes are separate images.
        scores: `[..., K]`. Among equal scores the lower index comes first.
        idxs: `[..., K]` class ids. A box drops only boxes of its own class.
        iou_threshold: An IoU above this drops a box. It may be traced.
        max_output_size: The length of the result, at which the search stops. `K` by default.
        score_threshold: Only boxes with a score above this take part. It may be traced.
        valid: `[..., K]` flags. Only the boxes marked take part.
        implementation: `"ffi"` for our compiled kernel, `"xla"` for plain JAX, or None for the
            kernel wherever there is one.

    Returns:
        `(indices, count)` in int32, padded with -1. Gather with its `take`.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> boxes = jnp.array([[0.0, 0, 10, 10], [1, 1, 10, 10], [20, 20, 30, 30]])
        >>> scores = jnp.array([0.8, 0.9, 0.7])
        >>> xla_ops.batched_nms(boxes, scores, jnp.array([0, 1, 0]), 0.5).indices.tolist()
        [1, 0, 2]
    """
    limits = iou_threshold, max_output_size, score_threshold
    return _suppress(NMS, implementation, boxes, scores, _as_classes(idxs), valid, *limits)


@jitted_when_repeated
@in_given_precision
def nms_rotated(
    boxes: ArrayInput,
    scores: ArrayInput,
    iou_threshold: float | jax.Array,
    idxs: ArrayInput | None = None,
    *,
    max_output_size: int | None = None,
    score_threshold: float | jax.Array | None = None,
    valid: ArrayInput | None = None,
    implementation: Implementation = None,
) -> NmsResult:
    """NMS of rotated boxes, with a result of fixed shape.

    Args:
        boxes: `[..., K, 5]` as `(cx, cy, w, h, degrees)`, anticlockwise on the screen.
        scores: `[..., K]`. Among equal scores the lower index comes first.
        iou_threshold: An IoU above this drops a box. It may be traced.
        idxs: `[..., K]` class ids. A box drops only boxes of its own class.
        max_output_size: The length of the result, at which the search stops. `K` by default.
        score_threshold: Only boxes with a score above this take part. It may be traced.
        valid: `[..., K]` flags. Only the boxes marked take part.
        implementation: `"ffi"` for our compiled kernel, `"xla"` for plain JAX, or None for the
            kernel wherever there is one.

    Returns:
        `(indices, count)` in int32, padded with -1. Gather with its `take`.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> boxes = jnp.array([[5.0, 5, 8, 2, 0], [5, 5, 2, 8, 90], [5, 5, 8, 2, 90]])
        >>> scores = jnp.array([0.8, 0.9, 0.7])
        >>> xla_ops.nms_rotated(boxes, scores, 0.5).indices.tolist()
        [1, 2, -1]
    """
    limits = iou_threshold, max_output_size, score_threshold
    classes = None if idxs is None else _as_classes(idxs)
    return _suppress(NMS_ROTATED, implementation, boxes, scores, classes, valid, *limits)


@jitted_when_repeated
@in_given_precision
def nms_volumetric(
    boxes: ArrayInput,
    scores: ArrayInput,
    iou_threshold: float | jax.Array,
    idxs: ArrayInput | None = None,
    *,
    max_output_size: int | None = None,
    score_threshold: float | jax.Array | None = None,
    valid: ArrayInput | None = None,
    implementation: Implementation = None,
) -> NmsResult:
    """NMS of boxes in three dimensions, with a result of fixed shape.

    Args:
        boxes: `[..., K, 6]` as `(x1, y1, z1, x2, y2, z2)`.
        scores: `[..., K]`. Among equal scores the lower index comes first.
        iou_threshold: An IoU above this drops a box. It may be traced.
        idxs: `[..., K]` class ids. A box drops only boxes of its own class.
        max_output_size: The length of the result, at which the search stops. `K` by default.
        score_threshold: Only boxes with a score above this take part. It may be traced.
        valid: `[..., K]` flags. Only the boxes marked take part.
        implementation: `"ffi"` for our compiled kernel, `"xla"` for plain JAX, or None for the
            kernel wherever there is one.

    Returns:
        `(indices, count)` in int32, padded with -1. Gather with its `take`.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> boxes = jnp.array([[0.0, 0, 0, 4, 4, 4], [0, 0, 0, 4, 4, 5], [0, 0, 4, 4, 4, 8]])
        >>> scores = jnp.array([0.8, 0.9, 0.7])
        >>> xla_ops.nms_volumetric(boxes, scores, 0.5).indices.tolist()
        [1, 2, -1]
    """
    limits = iou_threshold, max_output_size, score_threshold
    classes = None if idxs is None else _as_classes(idxs)
    return _suppress(NMS_VOLUMETRIC, implementation, boxes, scores, classes, valid, *limits)


@jitted_when_repeated
@in_given_precision
def mask_nms(
    masks: ArrayInput,
    scores: ArrayInput,
    iou_threshold: float | jax.Array,
    idxs: ArrayInput | None = None,
    *,
    max_output_size: int | None = None,
    score_threshold: float | jax.Array | None = None,
    valid: ArrayInput | None = None,
    implementation: Implementation = None,
) -> NmsResult:
    """NMS of masks by their `mask_iou`, with a result of fixed shape.

    Args:
        masks: `[..., K, H, W]`, boolean.
        scores: `[..., K]`. Among equal scores the lower index comes first.
        iou_threshold: An IoU above this drops a mask. It may be traced.
        idxs: `[..., K]` class ids. A mask drops only masks of its own class.
        max_output_size: The length of the result, at which the search stops. `K` by default.
        score_threshold: Only masks with a score above this take part. It may be traced.
        valid: `[..., K]` flags. Only the masks marked take part.
        implementation: `"ffi"` for our compiled kernel, `"xla"` for plain JAX, or None for the
            kernel wherever there is one.

    Returns:
        `(indices, count)` in int32, padded with -1. Gather with its `take`.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> masks = jnp.array([[[True, False]], [[True, False]], [[False, True]]])
        >>> scores = jnp.array([0.8, 0.9, 0.7])
        >>> xla_ops.mask_nms(masks, scores, 0.5).indices.tolist()
        [1, 2, -1]
    """
    limits = iou_threshold, max_output_size, score_threshold
    classes = None if idxs is None else _as_classes(idxs)
    return _suppress(MASK_NMS, implementation, masks, scores, classes, valid, *limits)


def _as_classes(idxs: ArrayInput) -> jax.Array:
    if not any(isinstance(leaf, jax.Array) for leaf in jax.tree.leaves(idxs)):
        idxs = np.asarray(idxs)
        if idxs.dtype.itemsize == 8:  # JAX may cut these to 32 bits, which would merge classes.
            idxs = np.unique(idxs, return_inverse=True)[1].reshape(idxs.shape)
    return jnp.asarray(idxs)


def _suppress(
    kind: Operator,
    implementation: Implementation,
    boxes: ArrayInput,
    scores: ArrayInput,
    classes: jax.Array | None,
    valid: ArrayInput | None,
    iou_threshold: float | jax.Array,
    limit: int | None,
    floor: float | jax.Array | None,
) -> NmsResult:
    scores, columns = as_array(scores), kind.operands[0].own_axes[-1]
    boxes = as_array(boxes) if kind is MASK_NMS else as_box_rows(boxes, int(columns))
    flags = None if valid is None else as_flags(kind.name, valid)
    floor = None if floor is None else as_threshold(floor)
    if (row := thresholds_operand(kind.name, boxes, scores, (), score_threshold=floor)) is not None:
        if flags is not None and flags.shape != scores.shape:
            raise bad_shape(kind.name, "valid", str(list(scores.shape)), flags.shape)
        is_above = scores.astype(row.dtype) > row[0]
        flags, floor = is_above if flags is None else flags & is_above, None
    limit = None if limit is None else integer(kind.name, "max_output_size", limit)
    args = boxes, scores, as_threshold(iou_threshold), classes, limit, floor, flags
    return NmsResult(*InJax(kind.name, implementation).call(kind, *args))

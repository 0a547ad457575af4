"""From each box's score for each class to padded detections."""

from __future__ import annotations

import functools
import math

import jax
import jax.numpy as jnp

from xla_ops._ops.multiclass_nms.reference import OP, Choosing, choose, with_class_axes
from xla_ops._ops.nms import NmsResult
from xla_ops._ops.nms.reference import suppress
from xla_ops._ops.nms.selection import thresholds_operand
from xla_ops.extend.arrays import INDEX, Array, Dim, Namespace, Spec
from xla_ops.extend.checks import (
    Implementation,
    bad_argument,
    bad_shape,
    check_length,
    exceeds_limit,
    integer,
)
from xla_ops.extend.cuda import Cuda
from xla_ops.extend.jax.arrays import (
    ArrayInput,
    as_array,
    as_box_rows,
    as_flags,
    compute_dtype,
    in_given_precision,
)
from xla_ops.extend.jax.eager import jitted_when_repeated
from xla_ops.extend.jax.launch import InJax
from xla_ops.extend.jax.results import JaxResult
from xla_ops.extend.operator import Bound, Operand, Operator, Role


def _shapes(
    choosing: Choosing, boxes: Spec, scores: Spec, valid: Spec | None, _: Spec | None
) -> list[Spec]:
    if len(scores.shape) < 2:
        raise bad_shape(OP, "scores", "[..., N, C]", scores.shape)
    *batch, count, classes = scores.shape
    if choosing.class_count is not None:
        count, classes = classes if choosing.classes_first else count, choosing.class_count
    for name, array, last in (("boxes", boxes, (4,)), ("valid", valid, ())):
        if array and tuple(array.shape) not in [(*batch, count, n, *last) for n in (1, classes)]:
            raise bad_shape(OP, name, str([*batch, count, classes, *last]), array.shape)
    if exceeds_limit(count * classes):
        raise bad_argument(OP, "an image", "have fewer than 2^31 scores", count * classes)
    check_length(OP, "max_output_size", choosing.max_output_size)
    check_length(OP, "max_candidates", choosing.max_candidates or 0)
    kept = Spec((*batch, choosing.max_output_size), INDEX)
    return [kept, kept, Spec(tuple(batch), INDEX)]


def _workspace_bytes(cuda: Cuda, _: Choosing, boxes: Spec, *others: Spec) -> Dim:
    """A rank for each box, and with few images the lists of the blocks that share one."""
    return 16 * boxes.shape[-3] + cuda.least(34 * 8192, 2**21 // (math.prod(boxes.shape[:-3]) + 1))


def _bind(
    xp: Namespace,
    boxes: Array,
    scores: Array,
    valid: Array | None,
    iou_threshold: float,
    score_threshold: float,
    max_output_size: Dim,
    max_candidates: int | None,
    multi_label: bool,
    class_agnostic: bool,
) -> Bound:
    given = {"iou_threshold": iou_threshold, "score_threshold": score_threshold}
    row = thresholds_operand(OP, boxes, scores, scores.shape[:-2], **given)
    iou, floor = given.values() if row is None else (None, None)
    choosing = Choosing(iou, floor, max_output_size, max_candidates, multi_label, class_agnostic)
    return choosing, boxes, scores, valid, row


MULTICLASS_NMS = Operator(
    OP,
    (
        Operand("boxes", "... N C 4", Role.FIXED),
        Operand("scores", "... N C", Role.FIXED),
        Operand("valid", "... N C", Role.FLAGS),
        Operand("thresholds", "... 2", Role.FIXED),
    ),
    (
        Operand("indices", "... M", Role.INTEGERS),
        Operand("labels", "... M", Role.INTEGERS),
        Operand("count", "...", Role.INTEGERS),
    ),
    _shapes,
    functools.partial(choose, suppress),
    _bind,
    tuple(name for name in Choosing.__match_args__ if name != "max_output_size"),
    _workspace_bytes,
)


class Detections(JaxResult):
    """The result of `multiclass_nms`, best first.

    Attributes:
        boxes: `[..., M, 4]`, padded with 0.
        scores: `[..., M]`, padded with 0.
        labels: `[..., M]` classes, padded with -1.
        indices: `[..., M]`, each one's row among the given boxes, padded with -1.
        count: `[...]`, how many entries are not padding.

    Examples:
        >>> boxes, scores = jnp.array([[0.0, 0, 4, 4]]), jnp.array([[0.0, 0.5]])
        >>> found = xla_ops.multiclass_nms(boxes, scores, 0.5)
        >>> found.labels[: found.count].tolist()
        [1]
    """

    boxes: jax.Array
    scores: jax.Array
    labels: jax.Array
    indices: jax.Array
    count: jax.Array


@jitted_when_repeated
@in_given_precision
def multiclass_nms(
    boxes: ArrayInput,
    scores: ArrayInput,
    iou_threshold: float | jax.Array,
    *,
    score_threshold: float | jax.Array = 0.0,
    max_output_size: int = 100,
    max_candidates: int | None = None,
    multi_label: bool = True,
    class_agnostic: bool = False,
    valid: ArrayInput | None = None,
    implementation: Implementation = None,
) -> Detections:
    """A detector's last step: `batched_nms` of each box and class whose score is high enough.

    Args:
        boxes: `[..., N, 4]` as `(x1, y1, x2, y2)`, or `[..., N, C, 4]` with a box for each class.
        scores: `[..., N, C]`. Among equal scores the lower box comes first, then the lower class.
        iou_threshold: An IoU above this drops a candidate. It may be traced.
        score_threshold: Only scores above this are candidates. It may be traced.
        max_output_size: The length of the result.
        max_candidates: Only this many of the best candidates take part.
        multi_label: If false, a box is a candidate for its best class alone.
        class_agnostic: Whether a candidate drops those of other classes too.
        valid: `[..., N]` or `[..., N, C]` flags. Only those marked take part.
        implementation: `"ffi"` for our compiled kernel, `"xla"` for plain JAX, or None for the
            kernel wherever there is one.

    Returns:
        `(boxes, scores, labels, indices, count)`, where `indices` numbers the boxes. The boxes and
        scores pass gradients back.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> boxes = jnp.array([[0.0, 0, 10, 10], [1, 1, 10, 10], [20, 20, 30, 30]])
        >>> scores = jnp.array([[0.8, 0.6], [0.9, 0.0], [0.0, 0.7]])
        >>> found = xla_ops.multiclass_nms(boxes, scores, 0.5, max_output_size=4)
        >>> found.indices.tolist(), found.labels.tolist()
        ([1, 2, 0, -1], [0, 1, 1, -1])
    """
    scores, flags = as_array(scores), None if valid is None else as_flags(OP, valid)
    boxes, flags = with_class_axes(as_box_rows(boxes, 4), scores, flags)
    *batch, rows, classes = scores.shape
    # As arrays, so that a new value needs no new program.
    real = compute_dtype(boxes, scores)
    thresholds = jnp.asarray(iou_threshold, real), jnp.asarray(score_threshold, real)
    most = None if max_candidates is None else integer(OP, "max_candidates", max_candidates)
    limit = integer(OP, "max_output_size", max_output_size)
    options = limit, most, bool(multi_label), bool(class_agnostic)
    args = boxes, scores, flags, *thresholds, *options
    indices, labels, count = InJax(OP, implementation).call(MULTICLASS_NMS, *args)

    def taken(array: jax.Array, width: Dim, *rest: int) -> jax.Array:
        places = indices if width == 1 else indices * jnp.asarray(width, indices.dtype) + labels
        return NmsResult(jnp.maximum(places, -1), count).take(
            array.reshape(*batch, rows * width, *rest)
        )

    return Detections(
        taken(boxes, boxes.shape[-2], 4), taken(scores, classes), labels, indices, count
    )

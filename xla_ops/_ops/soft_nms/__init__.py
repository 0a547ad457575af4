"""Soft non-maximum suppression."""

from __future__ import annotations

import math

import jax

from xla_ops._ops.nms import NmsResult
from xla_ops._ops.nms.selection import KEPT, as_threshold, kept_shapes, thresholds_operand
from xla_ops._ops.soft_nms.derivative import lowered_scores
from xla_ops._ops.soft_nms.reference import OP, Decay, suppress_softly
from xla_ops.extend.arrays import Array, Arrays, Dim, Namespace, Spec
from xla_ops.extend.checks import (
    Implementation,
    bad_argument,
    check_choice,
    compute_type_of,
    in_compute_type,
    integer,
)
from xla_ops.extend.jax.arrays import ArrayInput, as_array, as_box_rows, in_given_precision
from xla_ops.extend.jax.eager import jitted_when_repeated
from xla_ops.extend.jax.launch import InJax
from xla_ops.extend.jax.results import JaxResult
from xla_ops.extend.launch import Launch
from xla_ops.extend.operator import Bound, Operand, Operator, Role, Rules


def _shapes(decay: Decay, boxes: Spec, scores: Spec, _: Spec | None) -> list[Spec]:
    indices, count = kept_shapes(OP, 4, decay.max_output_size, boxes, scores)
    return [indices, count, Spec(indices.shape, compute_type_of(boxes, scores))]


def _bind(
    xp: Namespace,
    boxes: Array,
    scores: Array,
    iou_threshold: float,
    sigma: float,
    min_score: float,
    method: str,
    max_output_size: Dim | None,
    keep_best: bool = True,
) -> Bound:
    check_choice(OP, "method", method, ("linear", "gaussian"))
    if method == "gaussian" and isinstance(sigma, jax.Array):  # It cannot be refused.
        sigma = xp.where(sigma > 0, sigma, math.nan)
    elif method == "gaussian" and not sigma > 0:
        raise bad_argument(OP, "sigma", "be above 0", sigma)
    numbers = {"iou_threshold": iou_threshold, "sigma": sigma, "min_score": min_score}
    row = thresholds_operand(OP, boxes, scores, scores.shape[:-1], **numbers)
    first, second, third = numbers.values() if row is None else [None] * 3
    return Decay(first, second, third, method, max_output_size, keep_best), boxes, scores, row


def _jvp(launch: Launch, decay: Decay, operands: Arrays, results: Arrays, dots: Arrays) -> Arrays:
    # Computed again in the backward pass, so that nothing is kept for each pair until then.
    @jax.checkpoint
    def lowered(boxes: Array, scores: Array, row: Array | None = None) -> Arrays:
        boxes, scores = in_compute_type(launch.xp, boxes, scores)
        return [lowered_scores(launch.xp, decay, results[0], boxes, scores, row)]

    return launch.xp.push_forward(lowered, operands, dots)


SOFT_NMS = Operator(
    OP,
    (Operand("boxes", "... K 4"), Operand("scores", "... K"), Operand("thresholds", "... 3")),
    (*KEPT, Operand("kept_scores", "... M", Role.FIXED, like="scores")),
    _shapes,
    suppress_softly,
    _bind,
    ("iou_threshold", "sigma", "min_score", "gaussian", "keep_best"),
    lambda cuda, decay, boxes, *_: 16 * boxes.shape[-2],
    Rules(_jvp, keeps_results=True),
    has_varying_length=True,
)


class SoftNmsResult(JaxResult):
    """The boxes that soft NMS keeps, in the order taken.

    Attributes:
        indices: `[..., M]`, padded with -1.
        scores: `[..., M]`, as they were lowered, and padded with 0.
        count: `[...]`, how many entries are not padding.

    Examples:
        >>> boxes, scores = jnp.array([[0.0, 0, 2, 2], [0, 0, 2, 1]]), jnp.array([1.0, 0.5])
        >>> xla_ops.soft_nms(boxes, scores).take(boxes)[:, 3].tolist()
        [2.0, 1.0]
    """

    indices: jax.Array
    scores: jax.Array
    count: jax.Array

    @property
    def mask(self) -> jax.Array:
        return self.indices >= 0

    def take(self, array: ArrayInput, fill: jax.typing.ArrayLike = 0) -> jax.Array:
        """As `NmsResult.take`."""
        return NmsResult(self.indices, self.count).take(array, fill)


@jitted_when_repeated
@in_given_precision
def soft_nms(
    boxes: ArrayInput,
    scores: ArrayInput,
    iou_threshold: float | jax.Array = 0.3,
    *,
    sigma: float | jax.Array = 0.5,
    min_score: float | jax.Array = 1e-3,
    method: str = "linear",
    max_output_size: int | None = None,
    implementation: Implementation = None,
) -> SoftNmsResult:
    """Takes the best box, lowers the scores of those that it overlaps, and repeats.

    Args:
        boxes: `[..., K, 4]` as `(x1, y1, x2, y2)`. Leading axes are separate images.
        scores: `[..., K]`. Among equal scores the lower index comes first.
        iou_threshold: From this IoU up, `"linear"` multiplies a score by `1 - IoU`.
        sigma: `"gaussian"` multiplies every score by `exp(-IoU^2 / sigma)`.
        min_score: A box is dropped as soon as its score is below this. These three may be
            traced. A traced `sigma` that is not above 0 makes the lowered scores NaN.
        method: `"linear"` or `"gaussian"`.
        max_output_size: The length of the result, at which the search stops. `K` by default.
        implementation: `"ffi"` for our compiled kernel, `"xla"` for plain JAX, or None for the
            kernel wherever there is one.

    Returns:
        `(indices, scores, count)`, with the lowered scores. Those pass gradients to the scores and
        the boxes.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> boxes, scores = jnp.array([[0.0, 0, 2, 2], [0, 0, 2, 1]]), jnp.array([1.0, 0.5])
        >>> xla_ops.soft_nms(boxes, scores).scores.tolist()
        [1.0, 0.25]
    """
    limit = None if max_output_size is None else integer(OP, "max_output_size", max_output_size)
    numbers = map(as_threshold, (iou_threshold, sigma, min_score))
    args = as_box_rows(boxes, 4), as_array(scores), *numbers, method, limit, False
    indices, count, kept = InJax(OP, implementation).call(SOFT_NMS, *args)
    return SoftNmsResult(indices, kept, count)

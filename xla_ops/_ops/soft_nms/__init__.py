"""Soft non-maximum suppression."""

from __future__ import annotations

import operator
from typing import Any

import jax

from xla_ops._ops.nms import NmsResult, static_threshold
from xla_ops._ops.nms.selection import KEPT, kept_shapes
from xla_ops._ops.soft_nms.derivative import lowered_scores
from xla_ops._ops.soft_nms.reference import OP, Decay, suppress_softly
from xla_ops.extend.arrays import Arrays, Spec
from xla_ops.extend.checks import Implementation, compute_type_of, in_compute_type
from xla_ops.extend.jax.arrays import ArrayInput, as_array, as_box_rows, in_given_precision
from xla_ops.extend.jax.launch import InJax
from xla_ops.extend.jax.results import JaxResult
from xla_ops.extend.launch import Launch
from xla_ops.extend.operator import Operand, Operator, Role, Rules


def _shapes(decay: Decay, boxes: Spec, scores: Spec) -> list[Spec]:
    indices, count = kept_shapes(OP, 4, decay, boxes, scores)
    return [indices, count, Spec(indices.shape, compute_type_of(boxes, scores))]


def _jvp(launch: Launch, decay: Decay, operands: Arrays, results: Arrays, dots: Arrays) -> Arrays:
    # Computed again in the backward pass, so that nothing is kept for each pair until then.
    @jax.checkpoint
    def lowered(*arrays: jax.Array) -> Arrays:
        widened = in_compute_type(launch.xp, *arrays)
        return [lowered_scores(launch.xp, decay, results[0], *widened)]

    return launch.xp.push_forward(lowered, operands, dots)


SOFT_NMS = Operator(
    OP,
    (Operand("boxes", "... K 4"), Operand("scores", "... K")),
    (*KEPT, Operand("kept_scores", "... M", Role.FIXED, like="scores")),
    _shapes,
    suppress_softly,
    Decay,
    ("iou_threshold", "sigma", "min_score", "gaussian", "keep_best"),
    lambda cuda, decay, boxes, scores: 16 * boxes.shape[-2],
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

    def take(self, array: ArrayInput, fill: Any = 0) -> jax.Array:
        """As `NmsResult.take`."""
        return NmsResult(self.indices, self.count).take(array, fill)


@in_given_precision
def soft_nms(
    boxes: ArrayInput,
    scores: ArrayInput,
    iou_threshold: float = 0.3,
    *,
    sigma: float = 0.5,
    min_score: float = 1e-3,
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
        min_score: A box is dropped as soon as its score is below this.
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
    limit = None if max_output_size is None else operator.index(max_output_size)
    numbers = {"iou_threshold": iou_threshold, "sigma": sigma, "min_score": min_score}
    decay = Decay(
        **{n: static_threshold(n, x) for n, x in numbers.items()},
        method=method,
        max_output_size=limit,
        keep_best=False,
    )
    operands = as_box_rows(boxes, 4), as_array(scores)
    indices, count, kept = InJax(OP, implementation)(SOFT_NMS, decay, *operands)
    return SoftNmsResult(indices, kept, count)

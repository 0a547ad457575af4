"""`soft_nms`: its kernel's description, and the JAX function."""

import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax

from xla_ops._arrays import ArrayInput, as_box_rows, as_floats
from xla_ops._checks import bad_argument, checked_implementation, compute_type_of
from xla_ops._derivatives import call
from xla_ops._kernel import Kernel, Params, Spec
from xla_ops._nms import NmsResult, selection_specs
from xla_ops._portable.nms import suppress_softly
from xla_ops._rules import RULES, Rules

OP = "soft_nms"


def decay_params(iou_threshold: float, sigma: float, min_score: float, method: str) -> Params:
    if method not in ("linear", "gaussian"):
        raise bad_argument(OP, "method", 'be "linear" or "gaussian"', repr(method))
    if method == "gaussian" and not sigma > 0:
        raise bad_argument(OP, "sigma", "be above 0", sigma)
    numbers = {"iou_threshold": iou_threshold, "sigma": sigma, "min_score": min_score}
    return {name: float(n) for name, n in numbers.items()} | {"gaussian": method == "gaussian"}


def _results(operands: Sequence[Spec], params: Params) -> list[Spec]:
    indices, count = selection_specs(OP, 4, operands, params)
    return [indices, count, Spec(indices.shape, compute_type_of(operands))]


# (boxes, scores) -> (indices, count, scores)
SOFT_NMS = Kernel(
    target=f"xla_ops_{OP}_v1",
    attributes=("iou_threshold", "sigma", "min_score", "gaussian"),
    results=_results,
    core_rank=2,
    workspace=lambda operands, _: 16 * operands[0].shape[-2],
)
RULES[SOFT_NMS] = Rules(suppress_softly)


class SoftNmsResult(NamedTuple):
    """Boxes in the order taken. `indices` is padded with -1 and `scores` with 0, after `count`."""

    indices: jax.Array
    scores: jax.Array
    count: jax.Array  # type: ignore[assignment]

    @property
    def mask(self) -> jax.Array:
        return self.indices >= 0

    def take(self, array: ArrayInput, fill: Any = 0) -> jax.Array:
        """As `NmsResult.take`."""
        return NmsResult(self.indices, self.count).take(array, fill)


def soft_nms(
    boxes: ArrayInput,
    scores: ArrayInput,
    iou_threshold: float = 0.3,
    *,
    sigma: float = 0.5,
    min_score: float = 1e-3,
    method: str = "linear",
    max_output_size: int | None = None,
    implementation: str | None = None,
) -> SoftNmsResult:
    """Takes the best box, lowers the scores of those that it overlaps, and repeats.

    Args:
        boxes: `[..., K, 4]` as `(x1, y1, x2, y2)`. Leading axes are separate images.
        scores: `[..., K]`. Among equal scores the lower index comes first.
        iou_threshold: From this IoU up, `"linear"` multiplies a score by `1 - IoU`.
        sigma: `"gaussian"` multiplies every score by `exp(-IoU^2 / sigma)`.
        min_score: After each round, boxes with a score below this are dropped.
        method: `"linear"` or `"gaussian"`.
        max_output_size: The length of the result, at which the search stops. `K` by default.
        implementation: As for `nms`.

    Returns:
        `(indices, scores, count)`, with the lowered scores. They get no gradient.
    """
    scores = as_floats(scores)
    indices, count, kept = call(
        SOFT_NMS,
        *jax.lax.stop_gradient([as_box_rows(boxes, 4), scores]),
        **decay_params(iou_threshold, sigma, min_score, method),
        max_output_size=None if max_output_size is None else operator.index(max_output_size),
        index_dtype="int32",
        implementation=checked_implementation(OP, implementation),
    )
    return SoftNmsResult(indices, kept.astype(scores.dtype), count)

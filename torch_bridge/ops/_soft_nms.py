"""`soft_nms` for PyTorch."""

from typing import Any, NamedTuple

import torch
from jax import Array
from torch import Tensor

import xla_ops
from torch_bridge._aten.kernels import FORMS
from torch_bridge._aten.nms import suppress_softly
from torch_bridge._launch import Launch, as_floats
from torch_bridge._library import define
from torch_bridge._vmap import vmap_as_leading_axis
from torch_bridge.ops._nms import NmsResult, check_one_image, refusing_vmap, without_padding
from xla_ops._soft_nms import OP, SOFT_NMS, decay_params


def _padded(launch: Launch, boxes: Tensor, scores: Tensor, *settings: Any) -> tuple[Tensor, ...]:
    scores = as_floats(scores)
    params = decay_params(*settings[:-1]) | {
        "max_output_size": settings[-1],
        "index_dtype": "int64",
    }
    indices, count, kept = launch(SOFT_NMS, [as_floats(boxes), scores], params)
    return indices, kept.to(scores.dtype), count


def _kept(launch: Launch, boxes: Tensor, *args: Any) -> tuple[Tensor, ...]:
    check_one_image(OP, boxes, 4)
    limit = None if args[-1] is None else torch.sym_min(args[-1], boxes.shape[0])
    indices, scores, count = _padded(launch, boxes, *args[:-1], limit)
    return tuple(without_padding(launch, OP, count, indices, scores))


def _in_jax(boxes: Array, scores: Array, threshold: float, *settings: Any) -> tuple[Array, ...]:
    names = "sigma", "min_score", "method", "max_output_size"
    return xla_ops.soft_nms(boxes, scores, threshold, **dict(zip(names, settings, strict=True)))


FORMS[SOFT_NMS] = suppress_softly

_ARGUMENTS = (
    "Tensor boxes, Tensor scores, float iou_threshold, float sigma, float min_score, str method,"
    " SymInt? max_output_size"
)
_op = define(
    f"{OP}({_ARGUMENTS}) -> (Tensor indices, Tensor kept_scores)", _kept, vmap=refusing_vmap(OP)
)
_padded_op = define(
    f"padded_{OP}({_ARGUMENTS}) -> (Tensor indices, Tensor kept_scores, Tensor count)",
    _padded,
    vmap=vmap_as_leading_axis,
    in_jax=_in_jax,
)


class SoftNmsResult(NamedTuple):
    """Boxes in the order taken. `indices` is padded with -1 and `scores` with 0, after `count`."""

    indices: Tensor
    scores: Tensor
    count: Tensor  # type: ignore[assignment]

    @property
    def mask(self) -> Tensor:
        return self.indices >= 0

    def take(self, array: Tensor, fill: Any = 0) -> Tensor:
        """As `NmsResult.take`."""
        return NmsResult(self.indices, self.count).take(array, fill)


def soft_nms(
    boxes: Tensor,
    scores: Tensor,
    iou_threshold: float = 0.3,
    *,
    sigma: float = 0.5,
    min_score: float = 1e-3,
    method: str = "linear",
    max_output_size: int | None = None,
) -> tuple[Tensor, Tensor]:
    """Takes the best box, lowers the scores of those that it overlaps, and repeats.

    Args:
        boxes: `[K, 4]` as `(x1, y1, x2, y2)`.
        scores: `[K]`. Among equal scores the lower index comes first.
        iou_threshold: From this IoU up, `"linear"` multiplies a score by `1 - IoU`.
        sigma: `"gaussian"` multiplies every score by `exp(-IoU^2 / sigma)`.
        min_score: After each round, boxes with a score below this are dropped.
        method: `"linear"` or `"gaussian"`.
        max_output_size: The search stops at this many boxes.

    Returns:
        The int64 indices in the order taken, and their lowered scores, which get no gradient.
    """
    return _op(boxes, scores, iou_threshold, sigma, min_score, method, max_output_size)


def padded_soft_nms(
    boxes: Tensor,
    scores: Tensor,
    iou_threshold: float = 0.3,
    *,
    sigma: float = 0.5,
    min_score: float = 1e-3,
    method: str = "linear",
    max_output_size: int | None = None,
) -> SoftNmsResult:
    """`soft_nms` with a result of fixed shape. Leading axes are separate images."""
    settings = iou_threshold, sigma, min_score, method, max_output_size
    return SoftNmsResult(*_padded_op(boxes, scores, *settings))

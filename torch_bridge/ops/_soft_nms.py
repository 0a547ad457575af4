"""`soft_nms` for PyTorch."""

import functools
from typing import Any, NamedTuple

import torch
from torch import Tensor

from torch_bridge._core.autograd import Derivatives
from torch_bridge._core.launch import InTorch
from torch_bridge._core.library import define
from torch_bridge._core.namespace import TORCH
from torch_bridge.ops._nms import NmsResult, check_one_image
from torch_bridge.ops._results import pytree
from xla_ops.extend.builtin import lowered_scores, operators
from xla_ops.extend.launch import Launch

_RECORD = operators["soft_nms"]


def _padded(launch: Launch, boxes: Tensor, scores: Tensor, *decay: Any) -> tuple[Tensor, ...]:
    indices, count, kept = launch(_RECORD, _RECORD.settings(*decay), boxes, scores)
    return indices, kept, count


def _kept(launch: InTorch, boxes: Tensor, scores: Tensor, *settings: Any) -> tuple[Tensor, ...]:
    check_one_image(_RECORD, boxes)
    decay, most, rest = settings[:4], settings[4], settings[5:]
    limit = None if most is None else torch.sym_min(most, boxes.shape[0])
    indices, kept, count = _padded(launch, boxes, scores, *decay, limit, *rest)
    return tuple(launch.trimmed(_RECORD, count, indices, kept))


def _pulled_back(args: Any, indices: Tensor, grad: Any) -> list[Any]:
    lowered = functools.partial(lowered_scores, TORCH, _RECORD.settings(*args[2:]), indices)
    arrays = [x if x.is_floating_point() else x.float() for x in args[:2]]
    return TORCH.pull_back(lambda *xs: [lowered(*xs)], arrays, [grad])


def _gradients(args: Any, kept: Any, _: Any, grad: Tensor, *count: Any) -> dict[str, Tensor]:
    boxes, scores = _pulled_back(args, kept[0], grad)
    return {"boxes": boxes.contiguous(), "scores": scores.contiguous()}


def _tangents(args: Any, kept: Any, dots: Any) -> tuple[Any, ...]:
    """The gradients are linear in `grad`, and their transpose gives the scores' tangent."""
    indices, scores = kept
    given = [torch.zeros_like(x) if d is None else d for x, d in zip(args[:2], dots, strict=False)]
    pull = functools.partial(_pulled_back, args, indices)
    return None, *TORCH.pull_back(pull, [torch.zeros_like(scores)], given)


# `keep_best` keeps the best box even below `min_score`, as mmcv does.
_ARGUMENTS = (
    "Tensor boxes, Tensor scores, float iou_threshold, float sigma, float min_score, str method,"
    " SymInt? max_output_size, bool keep_best=True"
)
_RESULTS = "Tensor indices, Tensor kept_scores"
_KEPT = ("boxes", "scores"), (0, 1)
_op = define(
    f"soft_nms({_ARGUMENTS}) -> ({_RESULTS})",
    _kept,
    _RECORD,
    derivatives=Derivatives(_gradients, _tangents, *_KEPT),
    is_trimmed=True,
)
_padded_op = define(
    f"padded_soft_nms({_ARGUMENTS}) -> ({_RESULTS}, Tensor count)",
    _padded,
    _RECORD,
    derivatives=Derivatives(_gradients, lambda *args: (*_tangents(*args), None), *_KEPT),
)


@pytree
class SoftNmsResult(NamedTuple):
    """The boxes that soft NMS keeps, in the order taken.

    Attributes:
        indices: `[..., M]`, padded with -1.
        scores: `[..., M]`, as they were lowered, and padded with 0.
        count: `[...]`, how many entries are not padding.

    Examples:
        >>> boxes, scores = torch.tensor([[0.0, 0, 2, 2], [0, 0, 2, 1]]), torch.tensor([1.0, 0.5])
        >>> ops.padded_soft_nms(boxes, scores).take(boxes)[:, 3].tolist()
        [2.0, 1.0]
    """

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
        min_score: A box is dropped as soon as its score is below this.
        method: `"linear"` or `"gaussian"`.
        max_output_size: The search stops at this many boxes.

    Returns:
        The int64 indices in the order taken, and their lowered scores. Those pass gradients to the
        scores and the boxes.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> boxes, scores = torch.tensor([[0.0, 0, 2, 2], [0, 0, 2, 1]]), torch.tensor([1.0, 0.5])
        >>> indices, lowered = ops.soft_nms(boxes, scores)
        >>> lowered.tolist()
        [1.0, 0.25]
    """
    return _op(boxes, scores, iou_threshold, sigma, min_score, method, max_output_size, False)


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
    """`soft_nms` with a result of fixed shape, so that a GPU need not synchronise.

    Args:
        boxes: `[..., K, 4]` as `(x1, y1, x2, y2)`. Leading axes are separate images.
        scores: `[..., K]`. Among equal scores the lower index comes first.
        iou_threshold: From this IoU up, `"linear"` multiplies a score by `1 - IoU`.
        sigma: `"gaussian"` multiplies every score by `exp(-IoU^2 / sigma)`.
        min_score: A box is dropped as soon as its score is below this.
        method: `"linear"` or `"gaussian"`.
        max_output_size: The length of the result, at which the search stops. `K` by default.

    Returns:
        `(indices, scores, count)`, with the lowered scores. Those pass gradients to the scores and
        the boxes.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> boxes, scores = torch.tensor([[0.0, 0, 2, 2], [0, 0, 2, 1]]), torch.tensor([1.0, 0.5])
        >>> ops.padded_soft_nms(boxes, scores, min_score=0.3).indices.tolist()
        [0, -1]
    """
    settings = iou_threshold, sigma, min_score, method, max_output_size, False
    return SoftNmsResult(*_padded_op(boxes, scores, *settings))

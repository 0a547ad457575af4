"""`soft_nms` for PyTorch."""

from collections.abc import Sequence
from typing import Any, NamedTuple, cast

import torch
from torch import Tensor

from torch_bridge._core.autograd import Arguments, by_autograd
from torch_bridge._core.launch import InTorch
from torch_bridge._core.library import define
from torch_bridge._core.namespace import TORCH
from torch_bridge._core.schemas import schema_of
from torch_bridge.ops._nms import NmsResult, check_one_image
from torch_bridge.ops._results import pytree
from xla_ops.extend.builtin import SOFT_NMS, Decay, lowered_scores
from xla_ops.extend.launch import Launch


def _padded(launch: Launch, *args: object) -> tuple[Tensor, ...]:
    indices, count, kept = launch.call(SOFT_NMS, *args)
    return indices, kept, count


def _kept(launch: InTorch, boxes: Tensor, scores: Tensor, *settings: Any) -> tuple[Tensor, ...]:
    check_one_image(SOFT_NMS, boxes)
    decay, most, rest = settings[:4], settings[4], settings[5:]
    limit = None if most is None else torch.sym_min(most, boxes.shape[0])
    indices, kept, count = _padded(launch, boxes, scores, *decay, limit, *rest)
    return tuple(launch.trimmed(SOFT_NMS, count, indices, kept))


def _in_that_order(args: Arguments, kept: Sequence[Tensor]) -> tuple[Tensor | None, ...]:
    decay, *operands = SOFT_NMS.bind(TORCH, *args)
    return None, lowered_scores(TORCH, cast(Decay, decay), kept[0], *operands)


_RESULTS, _KEEPS = "Tensor indices, Tensor kept_scores", (("boxes", "scores"), (0,))
_op = define(
    schema_of(SOFT_NMS, results=_RESULTS),
    _kept,
    SOFT_NMS,
    derivatives=by_autograd(_in_that_order, *_KEEPS),
    is_trimmed=True,
)
_padded_op = define(
    schema_of(SOFT_NMS, "padded_soft_nms", f"{_RESULTS}, Tensor count"),
    _padded,
    SOFT_NMS,
    derivatives=by_autograd(lambda *args: (*_in_that_order(*args), None), *_KEEPS),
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

    def take(self, array: Tensor, fill: float = 0) -> Tensor:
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

"""Non-maximum suppression for PyTorch."""

import functools

import torch
from torch import Tensor

from torch_bridge._core.launch import ATEN_FORMS, InTorch
from torch_bridge._core.library import define, define_from, take_quantized
from torch_bridge.ops._nms_in_aten import suppress, suppress_masks
from torch_bridge.ops._results import TorchResult
from xla_ops.extend.builtin import MASK_NMS, NMS, NMS_ROTATED, NMS_VOLUMETRIC
from xla_ops.extend.checks import bad_shape
from xla_ops.extend.operator import Operator

ATEN_FORMS[NMS.name] = ATEN_FORMS[NMS_ROTATED.name] = ATEN_FORMS[NMS_VOLUMETRIC.name] = suppress
ATEN_FORMS[MASK_NMS.name] = suppress_masks


def check_one_image(kind: Operator, boxes: Tensor) -> None:
    first = kind.operands[0]
    if boxes.dim() != len(first.own_axes):
        raise bad_shape(kind.name, first.name, f"[{', '.join(first.own_axes)}]", boxes.shape)


def kept_indices(
    kind: Operator,
    launch: InTorch,
    boxes: Tensor,
    scores: Tensor,
    threshold: float,
    idxs: Tensor | None = None,
) -> Tensor:
    check_one_image(kind, boxes)
    indices, count = launch.call(kind, boxes, scores, threshold, idxs)
    return launch.trimmed(kind, count, indices)[0]


_kept = functools.partial(kept_indices, NMS)


def _kept_by_class(
    launch: InTorch, boxes: Tensor, scores: Tensor, idxs: Tensor, threshold: float
) -> Tensor:
    # torchvision takes `torch.tensor([])` for no boxes.
    boxes = boxes.view(0, 4) if boxes.dim() == 1 and len(boxes) == 0 else boxes
    return _kept(launch, boxes, scores, threshold, idxs)


_nms_op = define(
    "nms(Tensor dets, Tensor scores, float iou_threshold) -> Tensor",
    _kept,
    NMS,
    is_trimmed=True,
)
_batched_nms_op = define(
    "batched_nms(Tensor boxes, Tensor scores, Tensor idxs, float iou_threshold) -> Tensor",
    _kept_by_class,
    NMS,
    is_trimmed=True,
)
_padded_nms_op = define_from(NMS, "padded_nms")
take_quantized(_nms_op)
take_quantized(_batched_nms_op)


class NmsResult(TorchResult):
    """The boxes that NMS keeps, by falling score.

    Attributes:
        indices: `[..., M]`, padded with -1.
        count: `[...]`, how many entries are not padding.

    Examples:
        >>> boxes = torch.tensor([[0.0, 0, 10, 10], [1, 1, 10, 10], [20, 20, 30, 30]])
        >>> kept = ops.padded_nms(boxes, torch.tensor([0.8, 0.9, 0.7]), 0.5)
        >>> kept.mask.tolist(), kept.take(boxes)[:, 0].tolist()
        ([True, True, False], [1.0, 20.0, 0.0])
    """

    indices: Tensor
    count: Tensor

    @property
    def mask(self) -> Tensor:
        """`[..., M]` flags: which entries of `indices` are boxes rather than padding."""
        return self.indices >= 0

    def take(self, array: Tensor, fill: float = 0) -> Tensor:
        """Gathers `[..., K, *rest]` into `[..., M, *rest]`, with `fill` for the padding."""
        axis = self.indices.dim() - 1
        batch, rest = self.indices.shape[:axis], array.shape[axis + 1 :]
        if array.dim() <= axis or array.shape[:axis] != batch:
            wanted = f"[{', '.join([*map(str, batch), 'K', '...'])}]"
            raise bad_shape("take", "array", wanted, array.shape)
        # With the fill as row 0, every index is in range, even with no boxes.
        rows = torch.cat([array.new_full((*batch, 1, *rest), fill), array], axis)
        indices = (self.indices + 1).reshape(*self.indices.shape, *[1] * len(rest))
        return rows.gather(axis, indices.expand(*self.indices.shape, *rest))


def nms(boxes: Tensor, scores: Tensor, iou_threshold: float) -> Tensor:
    """Visits boxes by falling score, and drops each whose IoU with a kept one is too high.

    Args:
        boxes: `[K, 4]` as `(x1, y1, x2, y2)`.
        scores: `[K]`. Among equal scores the lower index comes first.
        iou_threshold: An IoU above this drops a box.

    Returns:
        The int64 indices of the kept boxes, by falling score.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> boxes = torch.tensor([[0.0, 0, 10, 10], [1, 1, 10, 10], [20, 20, 30, 30]])
        >>> scores = torch.tensor([0.8, 0.9, 0.7])
        >>> ops.nms(boxes, scores, 0.5).tolist()
        [1, 2]
    """
    return _nms_op(boxes, scores, iou_threshold)


def batched_nms(boxes: Tensor, scores: Tensor, idxs: Tensor, iou_threshold: float) -> Tensor:
    """NMS within each class.

    Args:
        boxes: `[K, 4]` as `(x1, y1, x2, y2)`.
        scores: `[K]`. Among equal scores the lower index comes first.
        idxs: `[K]` class ids. A box drops only boxes of its own class.
        iou_threshold: An IoU above this drops a box.

    Returns:
        The int64 indices of the kept boxes, by falling score.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> boxes = torch.tensor([[0.0, 0, 10, 10], [1, 1, 10, 10], [20, 20, 30, 30]])
        >>> scores = torch.tensor([0.8, 0.9, 0.7])
        >>> ops.batched_nms(boxes, scores, torch.tensor([0, 1, 0]), 0.5).tolist()
        [1, 0, 2]
    """
    return _batched_nms_op(boxes, scores, idxs, iou_threshold)


def padded_nms(
    boxes: Tensor,
    scores: Tensor,
    iou_threshold: float,
    *,
    idxs: Tensor | None = None,
    max_output_size: int | None = None,
    score_threshold: float | None = None,
    valid: Tensor | None = None,
) -> NmsResult:
    """`nms` or `batched_nms` with a result of fixed shape, so that a GPU need not synchronise.

    Args:
        boxes: `[..., K, 4]` as `(x1, y1, x2, y2)`. Leading axes are separate images.
        scores: `[..., K]`. Among equal scores the lower index comes first.
        iou_threshold: An IoU above this drops a box.
        idxs: `[..., K]` class ids. A box drops only boxes of its own class.
        max_output_size: The length of the result, at which the search stops. `K` by default.
        score_threshold: Only boxes with a score above this take part.
        valid: `[..., K]` flags. Only the boxes marked take part.

    Returns:
        `(indices, count)` in int64, padded with -1. Gather with its `take`.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> boxes = torch.tensor([[0.0, 0, 10, 10], [1, 1, 10, 10], [20, 20, 30, 30]])
        >>> scores = torch.tensor([0.8, 0.9, 0.7])
        >>> ops.padded_nms(boxes, scores, 0.5).indices.tolist()
        [1, 2, -1]
    """
    return NmsResult(
        *_padded_nms_op(boxes, scores, iou_threshold, idxs, max_output_size, score_threshold, valid)
    )

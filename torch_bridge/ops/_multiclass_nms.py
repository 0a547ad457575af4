"""`multiclass_nms` for PyTorch."""

import functools
import math
from typing import Any, NamedTuple, cast

import torch
from torch import Tensor
from torch.nn.functional import pad

from torch_bridge._core.launch import ATEN_FORMS, assume_same_length
from torch_bridge._core.library import define
from torch_bridge._core.schemas import schema_of
from torch_bridge.ops._nms_in_aten import suppress
from torch_bridge.ops._results import pytree
from xla_ops.extend.arrays import Arrays
from xla_ops.extend.builtin import MULTICLASS_NMS, multiclass
from xla_ops.extend.launch import Launch

ATEN_FORMS[MULTICLASS_NMS.name] = functools.partial(multiclass.choose, suppress)


def _dense_view(scores: Tensor) -> tuple[Any, ...]:
    """A dense view of the memory around the scores, and where in it they are, if there is one.

    YOLO's are a slice of `[B, 4 + C, N]`, or of `[B, N, 5 + C]`.
    """
    if scores.dim() < 2 or scores.is_contiguous():
        return (scores,)
    *batch, count, classes = scores.shape
    classes_first = scores.stride(-2) == 1
    step = count if classes_first else 1
    if classes_first:
        pitches = [s // count for n, s in zip(batch, scores.stride(), strict=False) if n > 1]
        stored = pitches[-1] if pitches else classes
    else:
        stored = scores.stride(-2)
    shape = *batch, *((stored, count) if classes_first else (count, stored))
    start, room = scores.storage_offset(), scores.untyped_storage().nbytes() // scores.itemsize
    first = max(-((room - start - math.prod(shape)) // step), 0)
    if first + classes > stored or first * step > start:
        return (scores,)
    whole = scores.as_strided((math.prod(shape),), (1,), start - first * step).view(shape)
    strides = (whole.mT if classes_first else whole).stride()
    if any(
        n > 1 and a != b for n, a, b in zip(scores.shape, scores.stride(), strides, strict=True)
    ):
        return (scores,)
    return whole, classes_first, first, classes


def _choose(launch: Launch, *args: object) -> tuple[Tensor, ...]:
    choosing, *operands = MULTICLASS_NMS.bind(launch.xp, *args)
    boxes, scores, *rest = cast(Arrays, operands)
    if launch.reads_memory:
        scores, *window = _dense_view(scores)
        choosing = multiclass.Choosing(*[*vars(choosing).values()][:-3], *window)
    return tuple(launch(MULTICLASS_NMS, choosing, boxes, scores, *rest))


_op = define(schema_of(MULTICLASS_NMS), _choose, MULTICLASS_NMS)


@pytree
class Detections(NamedTuple):
    """The result of `multiclass_nms`, best first.

    Attributes:
        boxes: `[..., M, 4]`, padded with 0.
        scores: `[..., M]`, padded with 0.
        labels: `[..., M]` classes, padded with -1.
        indices: `[..., M]`, each one's row among the given boxes, padded with -1.
        count: `[...]`, how many entries are not padding.

    Examples:
        >>> boxes, scores = torch.tensor([[0.0, 0, 4, 4]]), torch.tensor([[0.0, 0.5]])
        >>> found = ops.multiclass_nms(boxes, scores, 0.5)
        >>> found.labels[: found.count].tolist()
        [1]
    """

    boxes: Tensor
    scores: Tensor
    labels: Tensor
    indices: Tensor
    count: Tensor  # type: ignore[assignment]


def multiclass_nms(
    boxes: Tensor,
    scores: Tensor,
    iou_threshold: float,
    *,
    score_threshold: float = 0.0,
    max_output_size: int = 100,
    max_candidates: int | None = None,
    multi_label: bool = True,
    class_agnostic: bool = False,
    valid: Tensor | None = None,
) -> Detections:
    """A detector's last step: `batched_nms` of each box and class whose score is high enough.

    Args:
        boxes: `[..., N, 4]` as `(x1, y1, x2, y2)`, or `[..., N, C, 4]` with a box for each class.
        scores: `[..., N, C]`. Among equal scores the lower box comes first, then the lower class. A
            transposed view, or a slice of the classes, is read with no copy.
        iou_threshold: An IoU above this drops a candidate.
        score_threshold: Only scores above this are candidates.
        max_output_size: The length of the result.
        max_candidates: Only this many of the best candidates take part.
        multi_label: If false, a box is a candidate for its best class alone.
        class_agnostic: Whether a candidate drops those of other classes too.
        valid: `[..., N]` or `[..., N, C]` flags. Only those marked take part.

    Returns:
        `(boxes, scores, labels, indices, count)`, where `indices` numbers the boxes. The boxes and
        scores pass gradients back.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> boxes = torch.tensor([[0.0, 0, 10, 10], [1, 1, 10, 10], [20, 20, 30, 30]])
        >>> scores = torch.tensor([[0.8, 0.6], [0.9, 0.0], [0.0, 0.7]])
        >>> found = ops.multiclass_nms(boxes, scores, 0.5, max_output_size=4)
        >>> found.indices.tolist(), found.labels.tolist()
        ([1, 2, 0, -1], [0, 1, 1, -1])
    """
    has_shared_boxes = boxes.dim() == scores.dim()
    if torch.compiler.is_compiling() and scores.dim():
        for other in (boxes, valid):
            if other is not None and other.dim():
                assume_same_length(scores, other)
    boxes, valid = multiclass.with_class_axes(boxes, scores, valid)
    limits = iou_threshold, score_threshold, max_output_size, max_candidates
    indices, labels, count = _op(boxes, scores, valid, *limits, multi_label, class_agnostic)
    # The padding's -1 needs a last row to read. An exported model may yet meet no boxes.
    is_symbolic = isinstance(scores.shape[-2], torch.SymInt) or torch.compiler.is_dynamo_compiling()
    if is_symbolic or 0 in scores.shape[-2:]:
        boxes, scores = pad(boxes, (0, 0, 0, 1, 0, 1)), pad(scores, (0, 1, 0, 1))
    images = [
        torch.arange(n, device=scores.device).view(n, *[1] * (indices.dim() - 1 - axis))
        for axis, n in enumerate(indices.shape[:-1])
    ]
    is_kept = indices >= 0
    boxes = (
        boxes[..., 0, :][*images, indices] if has_shared_boxes else boxes[*images, indices, labels]
    )
    scores = torch.where(is_kept, scores[*images, indices, labels], 0)
    return Detections(torch.where(is_kept[..., None], boxes, 0), scores, labels, indices, count)

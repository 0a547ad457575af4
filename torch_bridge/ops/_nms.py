"""Non-maximum suppression for PyTorch."""

from typing import Any, NamedTuple, NoReturn

import torch
from jax import Array
from torch import Tensor

import xla_ops
from torch_bridge._aten.kernels import FORMS
from torch_bridge._aten.nms import suppress
from torch_bridge._launch import DTYPES, INTEGER_DTYPES, REACH_KERNELS, Launch, allocate, launch
from torch_bridge._library import define
from torch_bridge._vmap import Batch
from xla_ops._checks import bad_argument, bad_shape
from xla_ops._nms import NMS


def _as_floats(tensor: Tensor) -> Tensor:
    return tensor.float() if tensor.dtype in INTEGER_DTYPES else tensor


def _as_classes(idxs: Tensor, for_kernel: bool) -> Tensor:
    """The kernel takes integers, which are equal where the ids are. Core ATen cannot make them."""
    if idxs.is_floating_point() and for_kernel:  # Adding 0 turns -0 into +0.
        return (idxs.detach() + 0).view(DTYPES[f"int{8 * idxs.element_size()}"])
    return idxs.to(torch.uint8) if idxs.dtype == torch.bool else idxs


def _padded(
    run: Launch,
    boxes: Tensor,
    scores: Tensor,
    iou_threshold: float,
    idxs: Tensor | None = None,
    max_output_size: int | None = None,
    score_threshold: float | None = None,
    valid: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    operands = [_as_floats(boxes), _as_floats(scores)]
    if idxs is not None:
        operands.append(_as_classes(idxs, run in REACH_KERNELS))
    if valid is not None:
        if valid.dtype != torch.bool:
            raise bad_argument("nms", "valid", "be boolean", valid.dtype)
        operands.append(valid)
    params = {
        "iou_threshold": iou_threshold,
        "score_threshold": score_threshold,
        "max_output_size": max_output_size,
        "index_dtype": "int64",
    }
    indices, count = run(NMS, operands, params)
    return indices, count


def _kept(
    run: Launch, boxes: Tensor, scores: Tensor, idxs: Tensor | None, iou_threshold: float
) -> Tensor:
    if boxes.dim() != 2:
        raise bad_shape("nms", "boxes", "[K, 4]", boxes.shape)
    indices, count = _padded(run, boxes, scores, iou_threshold, idxs)
    if run is launch:
        return indices.resize_(int(count.item()))
    if run is allocate:
        if boxes.device.type == "meta":
            _refuse("which meta tensors do not have")
        return indices.new_empty(torch.library.get_ctx().new_dynamic_size())
    return indices[indices >= 0]


def _vmap_padded(op: Any, batch: Batch, *args: Any) -> tuple[Tensor, Tensor]:
    return op(*[batch.stack(arg) for arg in args])


def _refuse_vmap(*_: Any) -> NoReturn:
    _refuse("so vmap cannot stack the results")


def _refuse(reason: str) -> NoReturn:
    raise RuntimeError(f"nms: the result's length depends on the values, {reason}: use padded_nms")


def _in_jax(
    boxes: Array,
    scores: Array,
    threshold: float,
    idxs: Array | None = None,
    max_output_size: int | None = None,
    score_threshold: float | None = None,
    valid: Array | None = None,
) -> tuple[Array, ...]:
    function: Any = xla_ops.nms if idxs is None else xla_ops.batched_nms
    arrays = [boxes, scores] if idxs is None else [boxes, scores, idxs]
    limits = {"max_output_size": max_output_size, "score_threshold": score_threshold}
    return tuple(function(*arrays, threshold, valid=valid, **limits))


FORMS[NMS] = suppress

_nms_op = define(
    "nms(Tensor dets, Tensor scores, float iou_threshold) -> Tensor",
    lambda launch, boxes, scores, threshold: _kept(launch, boxes, scores, None, threshold),
    vmap=_refuse_vmap,
)

_batched_nms_op = define(
    "batched_nms(Tensor boxes, Tensor scores, Tensor idxs, float iou_threshold) -> Tensor",
    _kept,
    vmap=_refuse_vmap,
)

_padded_nms_op = define(
    "padded_nms(Tensor boxes, Tensor scores, float iou_threshold, Tensor? idxs=None,"
    " SymInt? max_output_size=None, float? score_threshold=None, Tensor? valid=None)"
    " -> (Tensor indices, Tensor count)",
    _padded,
    vmap=_vmap_padded,
    in_jax=_in_jax,
)


class NmsResult(NamedTuple):
    """Kept boxes by falling score: `indices` `[..., M]`, padded with -1, and `count` `[...]`."""

    indices: Tensor
    count: Tensor  # type: ignore[assignment]

    @property
    def mask(self) -> Tensor:
        """`[..., M]` flags: which entries of `indices` are boxes rather than padding."""
        return self.indices >= 0

    def take(self, array: Tensor, fill: Any = 0) -> Tensor:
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
    """
    return _nms_op(boxes, scores, iou_threshold)


def batched_nms(boxes: Tensor, scores: Tensor, idxs: Tensor, iou_threshold: float) -> Tensor:
    """As `nms`, but a box drops only boxes of its own class. `idxs` is `[K]` class ids."""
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
        boxes: `[..., K, 4]`. Leading axes are separate images.
        scores: `[..., K]`.
        iou_threshold: An IoU above this drops a box.
        idxs: `[..., K]` class ids.
        max_output_size: The length of the result, at which the search stops. `K` by default.
        score_threshold: Only boxes with a score above this take part.
        valid: `[..., K]` flags. Only the boxes marked take part.

    Returns:
        `(indices, count)` in int64. Gather with its `take`: `array[indices]` would read the last
        row for the padding.
    """
    return NmsResult(
        *_padded_nms_op(boxes, scores, iou_threshold, idxs, max_output_size, score_threshold, valid)
    )

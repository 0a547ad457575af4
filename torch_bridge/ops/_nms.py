"""Non-maximum suppression for PyTorch."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn

import torch
from jax import Array
from torch import Tensor

import xla_ops
from torch_bridge._aten.kernels import FORMS
from torch_bridge._aten.nms import suppress
from torch_bridge._launch import (
    DTYPES,
    REACH_KERNELS,
    Launch,
    allocate,
    as_floats,
    launch,
)
from torch_bridge._library import define
from torch_bridge._vmap import VmapRule, vmap_as_leading_axis
from xla_ops._checks import bad_argument, bad_shape
from xla_ops._kernel import Kernel
from xla_ops._nms import KINDS, NMS


def _as_classes(idxs: Tensor, for_kernel: bool) -> Tensor:
    """The kernel takes integers, which are equal where the ids are. Core ATen cannot make them."""
    if idxs.is_floating_point() and for_kernel:  # Adding 0 turns -0 into +0.
        return (idxs.detach() + 0).view(DTYPES[f"int{8 * idxs.element_size()}"])
    return idxs.to(torch.uint8) if idxs.dtype == torch.bool else idxs


def _padded(
    kernel: Kernel,
    run: Launch,
    boxes: Tensor,
    scores: Tensor,
    iou_threshold: float,
    idxs: Tensor | None = None,
    max_output_size: int | None = None,
    score_threshold: float | None = None,
    valid: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    operands = [as_floats(boxes), as_floats(scores)]
    if idxs is not None:
        operands.append(_as_classes(idxs, run in REACH_KERNELS))
    if valid is not None:
        if valid.dtype != torch.bool:
            raise bad_argument(KINDS[kernel][0], "valid", "be boolean", valid.dtype)
        operands.append(valid)
    params = {
        "iou_threshold": iou_threshold,
        "score_threshold": score_threshold,
        "max_output_size": max_output_size,
        "index_dtype": "int64",
    }
    indices, count = run(kernel, operands, params)
    return indices, count


def check_one_image(op: str, boxes: Tensor, columns: int) -> None:
    if boxes.dim() != 2:
        raise bad_shape(op, "boxes", f"[K, {columns}]", boxes.shape)


def without_padding(run: Launch, op: str, count: Tensor, *results: Tensor) -> list[Tensor]:
    """The first of the results is the indices."""
    if run is launch:
        length: Any = int(count.item())
        return [result.resize_(length) for result in results]
    if run is allocate:
        if count.device.type == "meta":
            _refuse(op, "which meta tensors do not have")
        length = torch.library.get_ctx().new_dynamic_size()
        return [result.new_empty(length) for result in results]
    places = (results[0] >= 0).nonzero()[:, 0]
    return [result[places] for result in results]


def kept_indices(
    kernel: Kernel,
    run: Launch,
    boxes: Tensor,
    scores: Tensor,
    threshold: float,
    idxs: Tensor | None = None,
) -> Tensor:
    op, columns = KINDS[kernel]
    check_one_image(op, boxes, columns)
    indices, count = _padded(kernel, run, boxes, scores, threshold, idxs)
    return without_padding(run, op, count, indices)[0]


def refusing_vmap(op: str) -> VmapRule:
    return lambda *_: _refuse(op, "so vmap cannot stack the results")


def _refuse(op: str, reason: str) -> NoReturn:
    raise RuntimeError(
        f"{op}: the result's length depends on the values, {reason}: use padded_{op}"
    )


def define_padded(op: str, kernel: Kernel, function: Callable[..., Any]) -> Any:
    """`function` is the JAX one, with `idxs` as its fourth argument."""

    def in_jax(
        boxes: Array,
        scores: Array,
        threshold: float,
        idxs: Array | None = None,
        max_output_size: int | None = None,
        score_threshold: float | None = None,
        valid: Array | None = None,
    ) -> tuple[Array, ...]:
        limits = {"max_output_size": max_output_size, "score_threshold": score_threshold}
        return tuple(function(boxes, scores, threshold, idxs, valid=valid, **limits))

    return define(
        f"padded_{op}(Tensor boxes, Tensor scores, float iou_threshold, Tensor? idxs=None,"
        " SymInt? max_output_size=None, float? score_threshold=None, Tensor? valid=None)"
        " -> (Tensor indices, Tensor count)",
        functools.partial(_padded, kernel),
        vmap=vmap_as_leading_axis,
        in_jax=in_jax,
    )


def _upright_in_jax(boxes: Array, scores: Array, threshold: float, idxs: Any, **limits: Any) -> Any:
    if idxs is None:
        return xla_ops.nms(boxes, scores, threshold, **limits)
    return xla_ops.batched_nms(boxes, scores, idxs, threshold, **limits)


FORMS[NMS] = suppress

_nms_op = define(
    "nms(Tensor dets, Tensor scores, float iou_threshold) -> Tensor",
    functools.partial(kept_indices, NMS),
    vmap=refusing_vmap("nms"),
)

_batched_nms_op = define(
    "batched_nms(Tensor boxes, Tensor scores, Tensor idxs, float iou_threshold) -> Tensor",
    lambda run, boxes, scores, idxs, iou: kept_indices(NMS, run, boxes, scores, iou, idxs),
    vmap=refusing_vmap("nms"),
)

_padded_nms_op = define_padded("nms", NMS, _upright_in_jax)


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

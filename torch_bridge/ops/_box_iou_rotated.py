"""`box_iou_rotated` for PyTorch."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Literal, cast

import torch
from torch import Tensor

from torch_bridge._core.autograd import Arguments, Derivatives
from torch_bridge._core.library import define
from torch_bridge._core.namespace import compute_dtype
from torch_bridge._core.schemas import schema_of
from xla_ops.extend.arrays import Array
from xla_ops.extend.builtin import BOX_IOU_ROTATED
from xla_ops.extend.launch import Launch


def _iou(launch: Launch, *args: object) -> Tensor:
    return launch.call(BOX_IOU_ROTATED, *args)[0]


def derivatives_by_pairs(backward: Callable[..., Sequence[Tensor]]) -> Derivatives:
    """From the paired form's `backward(args, grad, rows, columns)`."""

    def slopes(args: Arguments, grad: Tensor | None = None) -> Sequence[Tensor]:
        """`[..., N, M, columns]` for each set: the gradients of each pair."""
        real = compute_dtype(args.boxes1, args.boxes2)
        rows, columns = torch.broadcast_tensors(
            args.boxes1.to(real).unsqueeze(-2), args.boxes2.to(real).unsqueeze(-3)
        )
        grad = rows.new_ones(rows.shape[:-1]) if grad is None else grad.to(real)
        return backward(args, grad, rows, columns)

    def gradients(args: Arguments, _: object, grad: Tensor) -> dict[str, Tensor]:
        first, second = slopes(args, grad)
        return {"boxes1": first.sum(-2), "boxes2": second.sum(-3)}

    def tangent(args: Arguments, _: object, dots: Arguments) -> Array:
        parts = zip(slopes(args), dots[:2], (-2, -3), strict=True)
        return sum((s * dot.unsqueeze(axis)).sum(-1) for s, dot, axis in parts if dot is not None)

    return Derivatives(gradients, tangent, ("boxes1", "boxes2"))


def _backward(args: Arguments, *pairs: Tensor) -> Sequence[Tensor]:
    return torch.ops.xla_ops._paired_iou_rotated_backward(*pairs, getattr(args, "mode", "iou"))


def _tangent_in_float32(*args: object) -> Tensor:
    return cast(Tensor, _DERIVATIVES.tangents(*args)).float()


_DERIVATIVES = derivatives_by_pairs(_backward)
_op = define(schema_of(BOX_IOU_ROTATED), _iou, BOX_IOU_ROTATED, derivatives=_DERIVATIVES)
# torchvision's gives float32 for float64 too.
define(
    "box_iou_rotated.as_torchvision(Tensor boxes1, Tensor boxes2) -> Tensor",
    lambda launch, *boxes: launch.xp.astype(_iou(launch, *boxes), "float32"),
    BOX_IOU_ROTATED,
    derivatives=replace(_DERIVATIVES, tangents=_tangent_in_float32),
)


def box_iou_rotated(
    boxes1: Tensor, boxes2: Tensor, *, mode: Literal["iou", "iof"] = "iou"
) -> Tensor:
    """The IoU of each pair of rotated boxes. Both sets get `paired_iou_rotated`'s gradients.

    Args:
        boxes1: `[..., N, 5]` as `(cx, cy, w, h, degrees)`, anticlockwise on the screen.
        boxes2: `[..., M, 5]`, with the same leading axes.
        mode: `"iof"` divides the overlap by the area of the box from `boxes1`, not by the union.

    Returns:
        `[..., N, M]` in float32, or in float64 if either input is. It is NaN beside a box that is
        not finite, and otherwise 0 beside one whose area is under 1e-14.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> flat, upright = torch.tensor([[5.0, 5, 6, 2, 0]]), torch.tensor([[5.0, 5, 6, 2, 90]])
        >>> round(ops.box_iou_rotated(flat, upright).item(), 4)
        0.2
    """
    return _op(boxes1, boxes2, mode)

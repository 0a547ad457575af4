"""The upsampling operators for which the exporter has no function."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from onnx import TensorProto
from onnxscript import ir
from onnxscript import opset18 as op
from torch import Tensor

from torch_bridge._core.overloads import overloads_named
from torch_bridge.onnx._nesting import translation_of


def _area_weights(line: Tensor, count: int, is_cubic: bool, scale: float | None) -> Tensor:
    """`[count, side]`. The kernel widens to cover every pixel, and stops at the border."""
    side = line.shape[-1]
    pixels, centres = (torch.arange(n, device=line.device).float() + 0.5 for n in (side, count))
    step = pixels.new_full((), 1 / scale) if scale else (pixels[-1] + 0.5) / (centres[-1] + 0.5)
    d = ((pixels - step * centres[:, None]) / step.clamp(min=1)).abs()
    # Keys' kernel with a = -0.5.
    cubic = torch.where(d < 1, (1.5 * d - 2.5) * d * d + 1, -0.5 * (d - 1) * (d - 2) ** 2 * (d < 2))
    weights = cubic if is_cubic else (1 - d).relu()
    return (weights / weights.sum(1, keepdim=True)).to(line.dtype)


def _antialiased(input: Tensor, resized: Tensor, is_cubic: bool, scales: Any) -> Tensor:
    """OpenVINO's Resize ignores `antialias`. The sum of all planes tells whether one did."""
    down, across = (
        _area_weights(line, resized.shape[2 + i], is_cubic, scales and scales[i])
        for i, line in enumerate((input.mT, input))
    )
    wanted = down @ input.sum((0, 1)) @ across.mT
    is_wrong = (resized.sum((0, 1)) - wanted).abs().sum() > 1e-5 * wanted.abs().sum()
    return torch.ops.higher_order.cond(
        is_wrong,
        lambda _, input, down, across: (down @ input @ across.mT,),
        lambda resized, *_: (resized.clone(),),
        (resized, input, down, across),
    )[0]


_LIBRARY = torch.library.Library("xla_ops_onnx", "FRAGMENT")
_LIBRARY.define("antialiased(Tensor input, Tensor resized, bool cubic, float[]? scales) -> Tensor")
_checked = translation_of(torch.ops.xla_ops_onnx.antialiased.default, lambda _: _antialiased)


def _resizing(**how: Any) -> Callable[..., Any]:
    def resize(input: Any, size: Any, align_corners: bool, scales: Any) -> Any:
        if align_corners and how.get("antialias"):
            raise NotImplementedError(
                "ONNX has no antialiased resizing with PyTorch's align_corners"
            )
        if scales:
            target = [op.Constant(value_floats=scales)]
        else:
            target = [None, op.Concat(*[op.Reshape(side, [1]) for side in size], axis=0)]
        axes = [*range(2, len(input.shape))]
        mode = "align_corners" if align_corners else "half_pixel"
        resized = op.Resize(
            input, None, *target, axes=axes, coordinate_transformation_mode=mode, **how
        )
        if not how.get("antialias"):
            return resized
        resized.type, resized.shape = input.type, ir.Shape([*input.shape[:2], "rows'", "columns'"])
        checked = _checked(input, resized, how["mode"] == "cubic", scales or None)
        resized.shape = None  # Another node's sides must not pass for these.
        return checked

    return resize


def _nearest_exact(input: Any, size: Any, scales: Sequence[float | None] | None) -> Any:
    """Pixel i is pixel floor((i + 0.5) step). Resize rounds in another order, which may differ."""
    as_float = functools.partial(op.Cast, to=TensorProto.FLOAT)
    for axis in range(2, len(input.shape)):
        side, scale = op.Gather(op.Shape(input), axis), scales[axis - 2] if scales else None
        if size:
            count = op.Cast(size[axis - 2], to=TensorProto.INT64)
        else:
            factor = op.Constant(value=ir.tensor(np.float64(scale)))
            count = op.Cast(
                op.Mul(op.Cast(side, to=TensorProto.DOUBLE), factor), to=TensorProto.INT64
            )
        step = 1 / scale if scale else op.Div(as_float(side), as_float(count))
        centres = op.Add(as_float(op.Range(0, count, 1)), 0.5)
        places = op.Cast(op.Mul(centres, step), to=TensorProto.INT64)
        input = op.Gather(input, op.Min(places, op.Sub(side, 1)), axis=axis)
    return input


def _nearest_exact_to_size(
    input: Any, size: Any, a: Any = None, b: Any = None, c: Any = None
) -> Any:
    return _nearest_exact(input, size, (a, b, c))


aten, _ANTIALIASED = torch.ops.aten, dict(antialias=1, exclude_outside=1)
_EXACT = overloads_named(" ".join(f"_upsample_nearest_exact{rank}d" for rank in (1, 2, 3)))
RESIZING = {
    aten.upsample_linear1d.vec: _resizing(mode="linear"),
    aten._upsample_bilinear2d_aa.vec: _resizing(mode="linear", **_ANTIALIASED),
    aten._upsample_bicubic2d_aa.vec: _resizing(mode="cubic", cubic_coeff_a=-0.5, **_ANTIALIASED),
    **dict.fromkeys(_EXACT, _nearest_exact_to_size),
    **{overload.overloadpacket.vec: _nearest_exact for overload in _EXACT},
}

"""Kernels as the standard ONNX nodes that mean the same, written as PyTorch for the exporter.

Where no node does, a kernel's ATen form is exported.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from onnxscript import opset18
from torch import Tensor

from torch_bridge._aten import nms
from torch_bridge._aten.boxes import Boxes
from torch_bridge._aten.exact import compute_dtype
from torch_bridge._aten.kernels import FORMS, Form
from torch_bridge._launch import Launch
from xla_ops._deform_conv import DEFORM_CONV
from xla_ops._kernel import Dim, Kernel, Params
from xla_ops._multiscale_roi_align import MULTISCALE
from xla_ops._nms import NMS
from xla_ops._products import INT_CONVOLUTION, INT_MATMUL, out_extent
from xla_ops._roi_align import ROI_ALIGN
from xla_ops._roi_pool import ROI_POOL, ROI_POOL_VALUES

_LARGEST = torch.finfo(torch.float32).max
_BYTES = (torch.int8, torch.uint8)

# `torch.onnx.ops.symbolic` cannot give a result whose length depends on the values.
_LIBRARY = torch.library.Library("xla_ops_onnx", "DEF")
_LIBRARY.define("select(Tensor boxes, Tensor scores, Tensor limit, float threshold) -> Tensor")
_LIBRARY.define("unique(Tensor values) -> Tensor")
_own = torch.ops.xla_ops_onnx


def _some_rows(like: Tensor, *row: int) -> Tensor:
    return like.new_empty(torch.library.get_ctx().new_dynamic_size(), *row)


torch.library.register_fake(_own.select.default, lambda *a: _some_rows(a[2], 3), lib=_LIBRARY)
torch.library.register_fake(_own.unique.default, _some_rows, lib=_LIBRARY)


def _select(boxes: Any, scores: Any, limit: Any, threshold: float) -> Any:
    bounds = (opset18.Constant(value_floats=[bound]) for bound in (threshold, -torch.inf))
    return opset18.NonMaxSuppression(boxes, scores, limit, *bounds)


HELPERS: dict[Any, Callable[..., Any]] = {
    _own.select.default: _select,
    _own.unique.default: lambda values: opset18.Unique(values)[0],
}


def _node(
    name: str,
    inputs: Sequence[Tensor | None],
    dtype: torch.dtype,
    shape: Sequence[Dim],
    **given: Any,
) -> Tensor:
    return torch.onnx.ops.symbolic(name, inputs, given, dtype=dtype, shape=shape).to("meta")


def _suppress(operands: Sequence[Tensor], params: Params) -> list[Tensor]:
    if compute_dtype(*operands) == torch.float64 or not params["iou_threshold"] >= 0:
        return nms.suppress(operands, params)
    given = nms.Candidates(operands, params, spare=1)
    (images, count), boxes = given.scores.shape, given.boxes
    # ONNX would turn an inverted box the right way round. An empty one meets no other.
    is_sound = (boxes[..., 2:3] > boxes[..., 0:1]) & (boxes[..., 3:4] > boxes[..., 1:2])
    boxes = torch.where(is_sound, boxes, 0)
    # The infinities are kept for NaN and for the boxes that take no part.
    scores = torch.where(given.scores.isnan(), torch.inf, given.scores.clamp(-_LARGEST, _LARGEST))
    scores = torch.where(given.eligible, scores, -torch.inf)
    by_class = scores[:, None]
    for classes in given.classes:
        is_member = classes[:, None] == _own.unique(classes.flatten())[:, None]
        by_class = torch.where(is_member, by_class, -torch.inf)
    limit = torch.full((1,), given.limit, dtype=torch.int64, device=boxes.device)
    selected = _own.select(boxes, by_class, limit, min(params["iou_threshold"], 1.0))
    if not given.batch and not given.classes:
        return given.results(selected[None, :, 2])
    places, flat = selected[:, 0] * count + selected[:, 2], scores.flatten()
    kept = torch.full_like(flat, -torch.inf).scatter(0, places, flat.gather(0, places))
    # ONNX's TopK puts the lower index first among equals.
    best, order = kept.view(images, count).topk(torch.sym_min(given.limit, count), 1)
    return given.results(torch.where(best > -torch.inf, order, -1))


def _align(operands: Sequence[Tensor], params: Params) -> list[Tensor]:
    rois, *maps = operands
    boxes, (rows, columns) = Boxes(rois, maps, params), params["output_size"]
    corners, ratio, real = boxes.corners, max(params["sampling_ratio"], 0), boxes.corners.dtype
    if params["aligned"] and ratio == 0:  # Such a box has no samples, and ONNX takes none inverted.
        corners = torch.where((corners[:, 2:] > corners[:, :2]).all(1, keepdim=True), corners, 0)

    def align(features: Tensor, corners: Tensor, images: Tensor) -> Tensor:
        return _node(
            "RoiAlign",
            [features.to(real), corners, images],
            real,
            (corners.shape[0], features.shape[1], rows, columns),
            output_height=rows,
            output_width=columns,
            sampling_ratio=ratio,
            coordinate_transformation_mode="half_pixel"
            if params["aligned"]
            else "output_half_pixel",
        )

    if len(maps) == 1:
        pooled = align(maps[0], corners, boxes.image)
    else:
        level = boxes.level.clamp(0, len(maps) - 1)
        chosen = [(level == i).nonzero()[:, 0] for i in range(len(maps))]
        parts = [align(m, corners[c], boxes.image[c]) for m, c in zip(maps, chosen, strict=True)]
        order = torch.cat(chosen)
        places = level.scatter(0, order, torch.ones_like(order).cumsum(0) - 1)
        pooled = torch.cat(parts).index_select(0, places)
    return [boxes.filled(pooled).to(maps[0].dtype)]


def _pool(operands: Sequence[Tensor], params: Params) -> list[Tensor]:
    rois, input = operands
    if compute_dtype(*operands) == torch.float64:
        return FORMS[ROI_POOL_VALUES](operands, params)
    boxes, size = Boxes(rois, [input], params), list(params["output_size"])
    inputs = input.float(), torch.cat([boxes.image[:, None].float(), boxes.corners], 1)
    shape = rois.shape[0], input.shape[1], *size
    pooled = _node("MaxRoiPool", inputs, torch.float32, shape, pooled_shape=size)
    return [boxes.filled(pooled).to(input.dtype)]


def _pool_and_argmax(operands: Sequence[Tensor], params: Params) -> list[Tensor]:
    """The exporter drops the loop that finds the second, if nothing reads it."""
    return [*_pool(operands, params), FORMS[ROI_POOL](operands, params)[1]]


def _window(params: Params) -> dict[str, list[int]]:
    strides, pads, dilations = (
        [params[f"{name}_{axis}"] for axis in "hw"] for name in ("stride", "pad", "dilation")
    )
    return {"strides": strides, "pads": 2 * pads, "dilations": dilations}


def _deform(operands: Sequence[Tensor], params: Params) -> list[Tensor]:
    input, offset, weight, *mask, bias = (t.to(compute_dtype(*operands)) for t in operands)
    groups, outputs, _, rows, columns = map(int, weight.shape)
    result = _node(
        "DeformConv",
        [input, weight.flatten(0, 1), offset, bias, *mask],
        input.dtype,
        (input.shape[0], groups * outputs, *offset.shape[2:]),
        kernel_shape=[rows, columns],
        group=groups,
        offset_group=int(offset.shape[1]) // (2 * rows * columns),
        **_window(params),
    )
    return [result.to(operands[0].dtype)]


def _byte_product(
    name: str, input: Tensor, weight: Tensor, shape: Sequence[Dim], **given: Any
) -> Tensor:
    """Without VNNI, ONNX Runtime's products of uint8 and int8 saturate, so both become uint8."""
    inputs: list[Tensor | None] = [input, weight]
    if input.dtype != weight.dtype:
        inputs += [None, None]
        i, signed = (0, input) if input.dtype == torch.int8 else (1, weight)
        inputs[i] = (signed.int() + 128).to(torch.uint8)
        inputs[i + 2] = signed.new_full((), 128, dtype=torch.uint8)
    return _node(name, inputs, torch.int32, shape, **given)


def _takes_bytes(operands: Sequence[Tensor], params: Params) -> bool:
    return params["dtype"] == "int32" and all(t.dtype in _BYTES for t in operands[:2])


def _multiply(operands: Sequence[Tensor], params: Params) -> list[Tensor]:
    if not _takes_bytes(operands, params):
        return FORMS[INT_MATMUL](operands, params)
    input, weight, *bias = operands
    weight = weight.t() if params["transposed"] else weight
    sums = _byte_product("MatMulInteger", input, weight, (input.shape[0], weight.shape[1]))
    return [sums + bias[0] if bias else sums]


def _convolve(operands: Sequence[Tensor], params: Params) -> list[Tensor]:
    input, weight, *bias = operands
    is_flat = isinstance(input.shape[2], int) and input.shape[2] == 1 and params["pad_d"] == 0
    if params["transposed"] or not is_flat or not _takes_bytes(operands, params):
        return FORMS[INT_CONVOLUTION](operands, params)
    sides = map(out_extent, input.shape[3:], weight.shape[4:], [params] * 2, "hw")
    sums = _byte_product(
        "ConvInteger",
        input.squeeze(2),
        weight.flatten(0, 1).squeeze(2),
        (input.shape[0], weight.shape[0] * weight.shape[1], *sides),
        group=int(weight.shape[0]),
        **_window(params),
    )
    return [(sums + bias[0][:, None, None] if bias else sums).unsqueeze(2)]


_WITH_NODES: dict[Kernel, Form] = {
    NMS: _suppress,
    DEFORM_CONV: _deform,
    INT_MATMUL: _multiply,
    INT_CONVOLUTION: _convolve,
}
_WITH_ROI_NODES: dict[Kernel, Form] = {
    ROI_ALIGN: _align,
    MULTISCALE: _align,
    ROI_POOL: _pool_and_argmax,
    ROI_POOL_VALUES: _pool,
}


def _launch_with(forms: dict[Kernel, Form]) -> Launch:
    """It checks nothing. The model's own trace did, and the sizes here are made up."""
    return lambda kernel, operands, params: forms[kernel](operands, params)


# By the first opset that each serves. ONNX Runtime lacks RoiAlign and MaxRoiPool from opset 22.
LAUNCHES = {
    0: _launch_with(FORMS | _WITH_NODES | _WITH_ROI_NODES),
    22: _launch_with(FORMS | _WITH_NODES),
}

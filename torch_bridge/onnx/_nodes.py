"""Kernels as the standard ONNX nodes that mean the same, written as PyTorch for the exporter.

Where no node does, a kernel's ATen form is exported.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from onnxscript import opset18
from torch import Tensor
from torch.nn.functional import pad

from torch_bridge._core.launch import InTorch, in_aten
from torch_bridge._core.namespace import TORCH, compute_dtype
from torch_bridge.ops._nms_in_aten import Candidates
from xla_ops._door import (
    Boxes,
    Dim,
    Operator,
    Pooling,
    Product,
    Suppression,
    Window,
    multiclass,
    registry,
)

_LARGEST = torch.finfo(torch.float32).max
_BYTES = (torch.int8, torch.uint8)
# ONNX Runtime lacks RoiAlign and MaxRoiPool from this opset on.
_WITHOUT_ROI_NODES = 22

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


class AsNodes(InTorch):
    """It checks no shape. The model's own trace did, and the sizes here are made up."""

    needs_integer_labels = False

    def __init__(self, opset: int) -> None:
        self._opset = opset

    def run(self, operator: Operator, settings: Any, operands: Sequence[Tensor]) -> Any:
        form = operator.twins.onnx or (lambda *_: NotImplemented)
        results = form(self._opset, settings, *operator.with_gaps(operands))
        return in_aten(operator, settings, operands) if results is NotImplemented else results


def _nodes_of(*names: str) -> Callable[[Any], Any]:
    def enter(form: Any) -> Any:
        for name in names:
            registry.operators[name].twins.onnx = form
        return form

    return enter


def _node(
    name: str,
    inputs: Sequence[Tensor | None],
    dtype: torch.dtype,
    shape: Sequence[Dim],
    **given: Any,
) -> Tensor:
    return torch.onnx.ops.symbolic(name, inputs, given, dtype=dtype, shape=shape).to("meta")


def _as_onnx_takes(boxes: Tensor) -> Tensor:
    """ONNX would turn an inverted box the right way round. An empty one meets no other."""
    is_sound = (boxes[..., 2:3] > boxes[..., 0:1]) & (boxes[..., 3:4] > boxes[..., 1:2])
    return torch.where(is_sound, boxes, 0)


def _best_of(scores: Tensor, places: Tensor, limit: Dim) -> Tensor:
    """Each row's best `limit` among some places of all rows, or -1 where it has fewer."""
    flat = scores.flatten()
    kept = torch.full_like(flat, -torch.inf).scatter(0, places, flat.gather(0, places))
    # ONNX's TopK puts the lower index first among equals.
    best, order = kept.view(scores.shape).topk(torch.sym_min(limit, scores.shape[1]), 1)
    return torch.where(best > -torch.inf, order, -1)


@_nodes_of("nms")
def _suppress(_: int, settings: Suppression, *operands: Any) -> Any:
    if compute_dtype(*operands[:2]) == torch.float64 or not settings.iou_threshold >= 0:
        return NotImplemented
    given = Candidates(1, settings, *operands)
    count, boxes = given.scores.shape[1], _as_onnx_takes(given.boxes)
    # The infinities are kept for NaN and for the boxes that take no part.
    scores = torch.where(given.scores.isnan(), torch.inf, given.scores.clamp(-_LARGEST, _LARGEST))
    scores = torch.where(given.eligible, scores, -torch.inf)
    by_class = scores[:, None]
    for classes in given.classes:
        is_member = classes[:, None] == _own.unique(classes.flatten())[:, None]
        by_class = torch.where(is_member, by_class, -torch.inf)
    limit = torch.full((1,), given.limit, dtype=torch.int64, device=boxes.device)
    selected = _own.select(boxes, by_class, limit, min(settings.iou_threshold, 1.0))
    if not given.batch and not given.classes:
        return given.results(selected[None, :, 2])
    return given.results(_best_of(scores, selected[:, 0] * count + selected[:, 2], given.limit))


@_nodes_of("multiclass_nms")
def _choose(opset: int, choosing: Any, boxes: Tensor, scores: Tensor, valid: Any, _: None) -> Any:
    if compute_dtype(boxes, scores) == torch.float64 or not choosing.iou_threshold >= 0:
        return NotImplemented
    (*batch, count, classes), limit = scores.shape, choosing.max_output_size
    if choosing.class_agnostic or not (isinstance(classes, int) and classes > 0):

        def suppress(_: Any, *args: Any) -> Any:
            return _suppress(opset, *args)

        return multiclass.choose(suppress, TORCH, choosing, boxes, scores, valid, None)
    flat = multiclass.candidates(TORCH, choosing, scores.float(), valid, choosing.score_threshold)
    # With a spare box, and with the classes before the boxes.
    images, rows, sets = math.prod(batch), count + 1, boxes.shape[-2]
    flat = pad(flat.reshape(images, count * classes), (0, classes), value=-torch.inf)
    boxes = pad(_as_onnx_takes(boxes.float()).reshape(images, count, sets, 4), (0, 0, 0, 0, 0, 1))
    by_class = flat.view(images, rows, classes).mT.reshape(images * sets, classes // sets, rows)
    most = torch.full((1,), limit, dtype=torch.int64, device=boxes.device)
    selected = _own.select(
        boxes.transpose(1, 2).flatten(0, 1), by_class, most, min(choosing.iou_threshold, 1.0)
    )
    line = selected[:, 0] * (classes // sets) + selected[:, 1]
    places = (line // classes * rows + selected[:, 2]) * classes + line % classes
    kept = (
        pad(_best_of(flat, places, limit), (0, limit), value=-1)
        .narrow(1, 0, limit)
        .reshape(*batch, limit)
    )
    return [*multiclass.boxes_and_labels(TORCH, kept, classes), (kept >= 0).sum(-1)]


@_nodes_of("roi_align", "multiscale_roi_align")
def _align(opset: int, pooling: Pooling, rois: Tensor, *maps: Tensor) -> Any:
    if opset >= _WITHOUT_ROI_NODES:
        return NotImplemented
    boxes, (rows, columns) = Boxes(TORCH, rois, pooling), pooling.output_size
    corners, ratio, real = boxes.corners, max(pooling.sampling_ratio, 0), boxes.corners.dtype
    if pooling.aligned and ratio == 0:  # Such a box has no samples, and ONNX takes none inverted.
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
            coordinate_transformation_mode="half_pixel" if pooling.aligned else "output_half_pixel",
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


@_nodes_of("roi_pool_values")
def _pool(opset: int, pooling: Pooling, rois: Tensor, input: Tensor) -> Any:
    if opset >= _WITHOUT_ROI_NODES or input.dtype == torch.float64:
        return NotImplemented
    boxes, size = Boxes(TORCH, rois, pooling), list(pooling.output_size)
    inputs = input.float(), torch.cat([boxes.image[:, None].float(), boxes.corners], 1)
    shape = rois.shape[0], input.shape[1], *size
    pooled = _node("MaxRoiPool", inputs, torch.float32, shape, pooled_shape=size)
    return [boxes.filled(pooled).to(input.dtype)]


@_nodes_of("roi_pool")
def _pool_and_argmax(*args: Any) -> Any:
    """The exporter drops the loop that finds the second, if nothing reads it."""
    values = _pool(*args)
    return (
        values
        if values is NotImplemented
        else [*values, registry.operators["roi_pool"].plain(TORCH, *args[1:])[1]]
    )


@_nodes_of("deform_conv2d")
def _deform(opset: int, window: Any, *operands: Any) -> list[Tensor]:
    if opset < 19:
        raise ValueError("deform_conv2d needs opset_version 19 or later")
    real = compute_dtype(operands[0])
    input, offset, weight, *mask, bias = (x.to(real) for x in operands if x is not None)
    groups, outputs, _, rows, columns = map(int, weight.shape)
    result = _node(
        "DeformConv",
        [input, weight.flatten(0, 1), offset, bias, *mask],
        input.dtype,
        (input.shape[0], groups * outputs, *offset.shape[2:]),
        kernel_shape=[rows, columns],
        group=groups,
        offset_group=int(offset.shape[1]) // (2 * rows * columns),
        strides=[*window.stride],
        pads=[*window.padding] * 2,
        dilations=[*window.dilation],
    )
    return [result.to(operands[0].dtype)]


def _byte_product(
    name: str, input: Tensor, weight: Tensor, shape: Sequence[Dim], **given: Any
) -> Tensor:
    """Without VNNI, ONNX Runtime's products of uint8 and int8 saturate, so both become uint8."""
    inputs: list[Tensor | None] = [input, weight]
    if input.dtype != weight.dtype:
        inputs += [input.new_zeros((), dtype=torch.uint8)] * 2  # OpenVINO takes no empty one.
        i, signed = (0, input) if input.dtype == torch.int8 else (1, weight)
        inputs[i] = (signed.int() + 128).to(torch.uint8)
        inputs[i + 2] = signed.new_full((), 128, dtype=torch.uint8)
    return _node(name, inputs, torch.int32, shape, **given)


def _takes_bytes(sums: str, input: Tensor, weight: Tensor) -> bool:
    return sums == "int32" and input.dtype in _BYTES and weight.dtype in _BYTES


@_nodes_of("int_matmul")
def _multiply(_: int, product: Product, input: Tensor, weight: Tensor, bias: Any) -> Any:
    if not _takes_bytes(product.dtype, input, weight):
        return NotImplemented
    weight = weight.t() if product.transposed else weight
    sums = _byte_product("MatMulInteger", input, weight, (input.shape[0], weight.shape[1]))
    return [sums if bias is None else sums + bias]


@_nodes_of("int_convolution")
def _convolve(opset: int, window: Window, input: Tensor, weight: Tensor, bias: Any) -> Any:
    is_flat = isinstance(input.shape[2], int) and input.shape[2] == 1 and window.along(-3)[1] == 0
    if window.transposed or not is_flat or not _takes_bytes(window.dtype, input, weight):
        return NotImplemented
    strides, pads, dilations, _ = zip(window.along(-2), window.along(-1), strict=True)
    sides = window.out_sides(input.shape, weight.shape)[1:]
    sums = _byte_product(
        "ConvInteger",
        input.squeeze(2),
        weight.flatten(0, 1).squeeze(2),
        (input.shape[0], weight.shape[0] * weight.shape[1], *sides),
        group=int(weight.shape[0]),
        strides=[*strides],
        pads=[*pads] * 2,
        dilations=[*dilations],
    )
    return [(sums if bias is None else sums + bias[:, None, None]).unsqueeze(2)]

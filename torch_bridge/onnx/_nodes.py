"""Kernels as the standard ONNX nodes that mean the same, written as PyTorch for the exporter.

Where no node does, a kernel's ATen form is exported.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np
import torch
from onnx import TensorProto
from onnxscript import opset18
from torch import Tensor
from torch.nn.functional import grid_sample, pad

from torch_bridge import _torch_private as private
from torch_bridge._core.launch import InTorch, in_aten
from torch_bridge._core.namespace import TORCH, compute_dtype
from torch_bridge._core.overloads import overloads_named
from torch_bridge._torch_private import OpOverload
from torch_bridge.ops._nms_in_aten import Candidates, ranking
from xla_ops.extend.arrays import Array, Arrays, Dim
from xla_ops.extend.builtin import (
    ROI_POOL,
    Boxes,
    DeformWindow,
    Levels,
    Pooling,
    Product,
    Sampling,
    Suppression,
    Window,
    levels_in,
    multiclass,
    round_away_from_zero,
)
from xla_ops.extend.operator import Operator, Settings

_LARGEST = torch.finfo(torch.float32).max
_BYTES = (torch.int8, torch.uint8)
# ONNX Runtime lacks RoiAlign and MaxRoiPool from this opset on.
_WITHOUT_ROI_NODES = 22
# bfloat16 holds every whole number up to this.
_EXACT_IN_BFLOAT16 = 256

# `torch.onnx.ops.symbolic` cannot give a result whose length depends on the values.
_LIBRARY = torch.library.Library("xla_ops_onnx", "DEF")
_LIBRARY.define("select(Tensor boxes, Tensor scores, Tensor limit, Tensor threshold) -> Tensor")
_LIBRARY.define("unique(Tensor values) -> Tensor")
_own = torch.ops.xla_ops_onnx


def _some_rows(like: Tensor, *row: int) -> Tensor:
    return like.new_empty(torch.library.get_ctx().new_dynamic_size(), *row)


torch.library.register_fake(_own.select.default, lambda *a: _some_rows(a[2], 3), lib=_LIBRARY)
torch.library.register_fake(_own.unique.default, _some_rows, lib=_LIBRARY)


# The exporter reads these annotations, and takes only `Any` for a value.
def _select(*inputs: Any) -> Any:
    return opset18.NonMaxSuppression(*inputs, opset18.Constant(value_floats=[-torch.inf]))


def _any(flags: Any, dim: Any = None, keepdim: bool = False) -> Any:
    """The exporter's takes a maximum, which for no flags is true. A loop would then never end."""
    axes = [] if dim is None else [opset18.Constant(value_ints=np.ravel(dim).tolist())]
    ones = opset18.Cast(opset18.Cast(flags, to=TensorProto.BOOL), to=TensorProto.FLOAT)
    return opset18.Cast(opset18.ReduceSum(ones, *axes, keepdims=int(keepdim)), to=TensorProto.BOOL)


HELPERS: dict[OpOverload, Callable[[Any], Any]] = {
    _own.select.default: _select,
    _own.unique.default: lambda values: opset18.Unique(values)[0],
}
HELPERS.update(dict.fromkeys(overloads_named("any any.dim any.dims"), _any))


# (opset, settings, *operands) -> results, or None where no node does.
NodeForm = Callable[..., Arrays | None]
_FORMS: dict[str, NodeForm] = {}


class AsNodes(InTorch):
    """It checks no shape. The model's own trace did, and the sizes here are made up."""

    needs_integer_labels = False

    def __init__(self, opset: int) -> None:
        self._opset = opset

    def run(self, operator: Operator, settings: Settings, operands: Sequence[Tensor]) -> Arrays:
        form = _FORMS.get(operator.name, lambda *_: None)
        results = form(self._opset, settings, *operator.with_nones(operands))
        return in_aten(operator, settings, operands) if results is None else results


def _nodes_of(*names: str) -> Callable[[NodeForm], NodeForm]:
    def enter(form: NodeForm) -> NodeForm:
        _FORMS.update(dict.fromkeys(names, form))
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
    width, height = (boxes[..., 2:] - boxes[..., :2]).split(1, -1)
    return torch.where((width > 0) & (height > 0) & (width * height < math.inf), boxes, 0)


def _selected(boxes: Tensor, scores: Tensor, limit: Dim, threshold: float) -> Tensor:
    """OpenVINO also drops a box whose IoU equals the threshold. A pair of such boxes tells."""

    def select(boxes: Tensor, scores: Tensor, limit: Dim, threshold: Tensor) -> Tensor:
        return _own.select(boxes, scores, boxes.new_full((1,), limit, dtype=torch.int64), threshold)

    # It depends on the input, or the exporter would work it out beforehand.
    two = 2 + boxes.sum().isnan().float()
    corners = torch.arange(8, device=boxes.device)
    pair = torch.where(corners % 4 < 2, 0, torch.where(corners == 7, 2 * two, two)).view(1, 2, 4)
    kept = select(pair, two.expand(1, 1, 2), 2, two.new_full((1,), 0.5))
    keeps_equal = kept[:, 2].sum() > 0
    bar = np.float32(min(threshold, 1.0))
    above = max(np.nextafter(bar, np.float32(2)), np.finfo(np.float32).tiny)
    given, raised = (two.new_full((1,), float(x)) for x in (bar, above))
    return select(boxes, scores, limit, torch.where(keeps_equal, given, raised))


def _best_of(scores: Tensor, places: Tensor, limit: Dim) -> Tensor:
    """At least each row's best `limit` among some places of all rows, or -1 where it has fewer."""
    flat = pad(scores.flatten(), (0, 1), value=-torch.inf)
    places = torch.cat([places, places.new_full((1,), scores.numel())]).sort()[0]
    # Ranks stand in for the scores, since OpenVINO's TopK takes equals in any order.
    places = places[ranking(flat[places][None])[0]]
    ranks = torch.ones_like(places).cumsum(0).float()
    kept = torch.full_like(flat, -torch.inf).scatter(0, places, -ranks).narrow(0, 0, scores.numel())
    count = torch.sym_min(limit + 1, scores.shape[1])  # OpenVINO's takes no count of 0.
    best, order = kept.view(scores.shape).topk(count, 1)
    return torch.where(best > -torch.inf, order, -1)


@_nodes_of("nms")
def _suppress(_: int, settings: Suppression, *operands: Array) -> Arrays | None:
    assert settings.iou_threshold is not None
    if compute_dtype(*operands[:2]) == torch.float64 or not settings.iou_threshold >= 0:
        return None
    given = Candidates(1, settings, *operands)
    count, boxes = given.scores.shape[1], _as_onnx_takes(given.boxes)
    # The infinities are kept for NaN and for the boxes that take no part.
    scores = torch.where(given.scores.isnan(), torch.inf, given.scores.clamp(-_LARGEST, _LARGEST))
    scores = torch.where(given.eligible, scores, -torch.inf)
    by_class = scores[:, None]
    for classes in given.classes:
        is_member = classes[:, None] == _own.unique(pad(classes.flatten(), (0, 1)))[:, None]
        by_class = torch.where(is_member, by_class, -torch.inf)
    selected = _selected(boxes, by_class, given.limit, settings.iou_threshold)
    if not given.batch and not given.classes:
        return given.results(selected[None, :, 2])
    return given.results(_best_of(scores, selected[:, 0] * count + selected[:, 2], given.limit))


@_nodes_of("multiclass_nms")
def _choose(
    opset: int,
    choosing: multiclass.Choosing,
    boxes: Tensor,
    scores: Tensor,
    valid: Tensor | None,
    _: None,
) -> Arrays | None:
    assert choosing.iou_threshold is not None
    if compute_dtype(boxes, scores) == torch.float64 or not choosing.iou_threshold >= 0:
        return None
    (*batch, count, classes), limit = scores.shape, choosing.max_output_size
    if choosing.class_agnostic or not (isinstance(classes, int) and classes > 0):

        def suppress(_: object, *args: Array) -> Arrays:
            return cast(Arrays, _suppress(opset, *args))

        return multiclass.choose(suppress, TORCH, choosing, boxes, scores, valid, None)
    flat = multiclass.candidates(TORCH, choosing, scores.float(), valid, choosing.score_threshold)
    # With a spare box, and with the classes before the boxes.
    images, rows, sets = math.prod(batch), count + 1, boxes.shape[-2]
    flat = pad(flat.reshape(images, count * classes), (0, classes), value=-torch.inf)
    boxes = pad(_as_onnx_takes(boxes.float()).reshape(images, count, sets, 4), (0, 0, 0, 0, 0, 1))
    by_class = flat.view(images, rows, classes).mT.reshape(images * sets, classes // sets, rows)
    selected = _selected(
        boxes.transpose(1, 2).flatten(0, 1), by_class, limit, choosing.iou_threshold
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
def _align(opset: int, pooling: Pooling, rois: Tensor, *maps: Tensor) -> Arrays | None:
    if opset >= _WITHOUT_ROI_NODES:
        return None
    boxes, (rows, columns) = Boxes(TORCH, rois, pooling), pooling.output_size
    corners, ratio, real = boxes.corners, max(pooling.sampling_ratio, 0), boxes.corners.dtype
    if pooling.aligned and ratio == 0:  # An empty box has no samples, and OpenVINO divides by 0.
        is_empty = (corners[:, 2:] - 0.5 <= corners[:, :2] - 0.5).any(1)
        boxes.leave_out(is_empty, 0)
        corners = torch.where(is_empty[:, None], torch.arange(4, device=rois.device) // 2, corners)

    def align(features: Tensor, corners: Tensor, images: Tensor) -> Tensor:
        return _node(
            "RoiAlign",
            [features, corners, images],
            real,
            (corners.shape[0], features.shape[1], rows, columns),
            output_height=rows,
            output_width=columns,
            sampling_ratio=ratio,
            coordinate_transformation_mode="half_pixel" if pooling.aligned else "output_half_pixel",
        )

    def on_levels(corners: Tensor, images: Tensor, level: Tensor, *maps: Tensor) -> Tensor:
        if len(maps) == 1:
            return align(maps[0], corners, images)
        chosen = [(level == i).nonzero()[:, 0] for i in range(len(maps))]
        parts = [align(m, corners[c], images[c]) for m, c in zip(maps, chosen, strict=True)]
        order = torch.cat(chosen)
        places = level.scatter(0, order, torch.ones_like(order).cumsum(0) - 1)
        return torch.cat(parts).index_select(0, places)

    def again(_: Tensor, *operands: Tensor) -> Tensor:
        return _apart_from_infinities(lambda *xs: on_levels(*operands[:3], *xs), operands[3:])

    operands = corners, boxes.image, boxes.level.clamp(0, len(maps) - 1)
    operands += tuple(level.to(real) for level in maps)
    pooled = on_levels(*operands)
    return [boxes.filled(_unless_finite(pooled, again, *operands)).to(maps[0].dtype)]


def _unless_finite(result: Tensor, again: Callable[..., Tensor], *operands: Tensor) -> Tensor:
    """`again(result, *operands)` in place of a result that is not finite, or nearly not."""
    branches = lambda result, *_: (result.clone(),), lambda *xs: (again(*xs),)
    is_finite = result.sum().abs() < _LARGEST / 2
    return torch.ops.higher_order.cond(is_finite, *branches, (result, *operands))[0]


def _apart_from_infinities(mean: Callable[..., Tensor], maps: Sequence[Tensor]) -> Tensor:
    """A node multiplies some pixels by 0 that ours never reads, such as the first for each sample
    off the map. So it gets the finite values, and flags of the others."""
    parts = (
        (torch.where(x.abs() < math.inf, x, 0), ~(x < math.inf), ~(x > -math.inf)) for x in maps
    )
    means = mean(*(torch.cat([x.to(part[0].dtype) for x in part], 1) for part in parts))
    finite, above, below = means.unflatten(1, (3, maps[0].shape[1])).unbind(1)
    return finite + torch.where(above > 0, math.inf, 0) - torch.where(below > 0, math.inf, 0)


def _max_pool(input: Tensor, rois: Tensor, *size: int) -> Tensor:
    shape = rois.shape[0], input.shape[1], *size
    return _node("MaxRoiPool", [input, rois], torch.float32, shape, pooled_shape=[*size])


@_nodes_of("roi_pool_values")
def _pool(opset: int, pooling: Pooling, rois: Tensor, input: Tensor) -> Arrays | None:
    if opset >= _WITHOUT_ROI_NODES or input.dtype == torch.float64:
        return None
    boxes = Boxes(TORCH, rois, pooling)
    corners = round_away_from_zero(TORCH, boxes.corners)
    whole = torch.cat([boxes.image[:, None], corners], 1).float()
    # OpenVINO may run this node in bfloat16, boxes and all. A pixel just above 1 tells.
    pixel = 1 + boxes.on_map.any().float().view(1, 1, 1, 1) / 1024
    is_narrow = _max_pool(pixel, whole.new_zeros(1, 5), 1, 1).view(()) == 1
    is_lost = (whole.abs() > _EXACT_IN_BFLOAT16).any(1) & is_narrow
    operands = input.float(), torch.where(is_lost[:, None], 0, whole)

    def again(_: Tensor, input: Tensor, rois: Tensor) -> Tensor:
        """The node has no rule for NaN, and starts from the least finite number."""
        kinds = torch.cat([~input.isnan(), input > -math.inf, input == math.inf], 1)
        values = torch.where(input.abs() < math.inf, input, -_LARGEST)
        parts = _max_pool(torch.cat([values, kinds.float()], 1), rois, *pooling.output_size)
        best, *flags = parts.unflatten(1, (4, input.shape[1])).unbind(1)
        best = torch.where(flags[2] > 0, math.inf, torch.where(flags[1] > 0, best, -math.inf))
        return torch.where(flags[0] > 0, best, 0)

    pooled = _unless_finite(_max_pool(*operands, *pooling.output_size), again, *operands)
    if all(isinstance(n, int) and n <= _EXACT_IN_BFLOAT16 // 2 for n in input.shape[2:]):
        # Such a box lies far off the map, which is not worth a loop in every export.
        boxes.leave_out(is_lost, math.nan)
    else:
        lost = is_lost.nonzero()[:, 0]
        exact = ROI_POOL.reference(TORCH, pooling, rois[lost], input)[0]
        pooled = pooled.index_put((lost,), exact.float())
    return [boxes.filled(pooled).to(input.dtype)]


@_nodes_of("roi_pool")
def _pool_and_argmax(*args: Array) -> Arrays | None:
    """The exporter drops the loop that finds the second, if nothing reads it."""
    values = _pool(*args)
    return values and [*values, ROI_POOL.reference(TORCH, *args[1:])[1]]


@_nodes_of("deform_conv2d")
def _deform(opset: int, window: DeformWindow, *operands: Array) -> list[Tensor]:
    if opset < 19:
        raise ValueError("deform_conv2d needs opset_version 19 or later")
    real = compute_dtype(operands[0])
    input, offset, weight, *mask, bias = (x.to(real) for x in operands if x is not None)
    groups, outputs, _, rows, columns = map(int, weight.shape)
    sets = int(offset.shape[1]) // (2 * rows * columns)
    # The node makes integers of positions, and has no rule for those that are not finite.
    is_nan, offset = offset.isnan(), offset.nan_to_num(0).clamp(-(2**25), 2**25)

    def convolve(input: Tensor, weight: Tensor, offset: Tensor, *rest: Tensor) -> Tensor:
        return _node(
            "DeformConv",
            [input, weight, offset, *rest],
            input.dtype,
            (input.shape[0], groups * outputs, *offset.shape[2:]),
            kernel_shape=[rows, columns],
            group=groups,
            offset_group=sets,
            strides=[*window.stride],
            pads=[*window.padding] * 2,
            dilations=[*window.dilation],
        )

    def again(_: Tensor, input: Tensor, weight: Tensor, offset: Tensor, *rest: Tensor) -> Tensor:
        """A node may read the first pixel for a corner off the map, and multiply it by 0."""
        is_finite = input.abs() < math.inf
        spoilt = convolve((~is_finite).to(real), torch.ones_like(weight), offset.floor() + 0.5)
        finite = convolve(torch.where(is_finite, input, 0), weight, offset, *rest)
        return torch.where(spoilt > 0, math.nan, finite)

    arrays = input, weight.flatten(0, 1), offset, bias, *mask
    result = _unless_finite(convolve(*arrays), again, *arrays)
    # A group of weights reads the offset groups whose channels it shares.
    is_nan = is_nan.unflatten(1, (sets, 2 * rows * columns)).any(2)
    is_nan = is_nan[:, torch.arange(sets * groups, device=input.device) // groups]
    is_nan = is_nan.unflatten(1, (groups, sets)).any(2)[:, :, None]
    result = torch.where(is_nan, math.nan, result.unflatten(1, (groups, outputs))).flatten(1, 2)
    return [result.to(operands[0].dtype)]


@_nodes_of("grid_sample")
def _sample(opset: int, sampling: Sampling, input: Tensor, grid: Tensor) -> Arrays | None:
    """OpenVINO has no node for a volume, and ONNX's pads a bicubic sample, not its taps."""
    mode, padding, real = sampling.mode, sampling.padding_mode, compute_dtype(input)
    if input.ndim == 5 or (mode == "bicubic" and padding != "zeros"):
        return None
    # The node makes integers of coordinates, and has no rule for those that are not finite.
    grid, reach = grid.to(real), 2.0**10 if padding == "reflection" else 8.0
    is_infinite = (grid.abs() == math.inf).any(-1)[:, None]
    is_nan, near = grid.isnan().any(-1)[:, None], grid.nan_to_num(0)
    near = torch.where(near.abs() > reach, near.fmod(4) + near.sign() * reach, near)
    settings = mode, padding, sampling.align_corners
    samples = grid_sample(input.to(real), near, *settings)
    if padding != "border":
        samples = torch.where(is_infinite, 0 if padding == "zeros" else math.nan, samples)
    return [torch.where(is_nan, math.nan, samples).to(input.dtype)]


def _as_grid_samples(levels: Sequence[tuple[int, int, int]], *operands: Tensor) -> list[Tensor]:
    value, locations, weights = (operand.to(compute_dtype(*operands)) for operand in operands)
    (images, _, heads, depth), (queries, _, _, points) = value.shape, weights.shape[1:]
    # Far from the map, and `grid_sample` need not know what to do with NaN or infinity.
    is_nan = locations.isnan()
    grids = 2 * torch.where(is_nan, 0, locations.clamp(-2, 3)) - 1
    weights = torch.where(is_nan[..., 0] | is_nan[..., 1], torch.nan, weights)
    total = value.new_zeros(images, heads, depth, queries)
    for level, (start, height, width) in enumerate(levels):
        maps = value.narrow(1, start, height * width).permute(0, 2, 3, 1)
        grid = grids[:, :, :, level].transpose(1, 2).reshape(images * heads, queries, points, 2)
        maps = maps.reshape(images * heads, depth, height, width)
        samples = grid_sample(maps, grid, align_corners=False).unflatten(0, (images, heads))
        total = total + (samples * weights[:, :, :, level].transpose(1, 2)[:, :, None]).sum(4)
    return [total.permute(0, 3, 1, 2).flatten(2).to(operands[0].dtype)]


@_nodes_of("ms_deform_attn_dynamic")
def _attend_dynamically(opset: int, _: object, *operands: Tensor) -> list[Tensor]:
    """All images have the same shapes. The runtime refuses those that ask for too many pixels."""
    *arrays, shapes = operands
    levels, start = [], 0
    padded = torch.cat([shapes, shapes.new_ones(1, *shapes.shape[1:])])  # There may be no images.
    for height, width, *_ in padded.amax(0).tolist():
        for condition in (height > 0, width > 0, start + height * width <= arrays[0].shape[1]):
            private.check(condition)
        levels.append((start, height, width))
        start = start + height * width
    is_sound = levels_in(TORCH, shapes, arrays[0].shape[1])[0][:, None, None]
    return [torch.where(is_sound, _as_grid_samples(levels, *arrays)[0], torch.nan)]


@_nodes_of("ms_deform_attn")
def _attend(opset: int, levels: Levels, *operands: Tensor) -> list[Tensor]:
    return _as_grid_samples(levels.each(), *operands)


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
def _multiply(
    _: int, product: Product, input: Tensor, weight: Tensor, bias: Tensor | None
) -> Arrays | None:
    if not _takes_bytes(product.dtype, input, weight):
        return None
    weight = weight.t() if product.transposed else weight
    if not (isinstance(depth := input.shape[1], int) and depth > 0):
        # ONNX Runtime leaves a sum of nothing unwritten.
        input, weight = pad(input, (0, 1)), pad(weight, (0, 0, 0, 1))
    sums = _byte_product("MatMulInteger", input, weight, (input.shape[0], weight.shape[1]))
    return [sums if bias is None else sums + bias]


@_nodes_of("int_convolution")
def _convolve(
    opset: int, window: Window, input: Tensor, weight: Tensor, bias: Tensor | None
) -> Arrays | None:
    is_flat = isinstance(input.shape[2], int) and input.shape[2] == 1 and window.along(-3)[1] == 0
    if window.transposed or not is_flat or not _takes_bytes(window.dtype, input, weight):
        return None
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

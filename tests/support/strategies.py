"""Calls of every operator as users might make them: of any size, type, layout and value."""

import math
from typing import NamedTuple

import numpy as np
import torch
from hypothesis import strategies as st

FLOATS = [torch.float32, torch.float32, torch.float64, torch.float16, torch.bfloat16]
INTEGERS = [torch.int8, torch.uint8, torch.int16, torch.int32, torch.int64]
ODD_VALUES = [math.nan, math.inf, -math.inf, 3e38, -1e30, 2**24 + 2, 2**31, -1e6, 1e-42, -0.0, -1]

sizes = st.sampled_from([1, 2, 3, 2, 5, 4, 0])
sides = st.sampled_from([3, 1, 2, 5, 8, 17, 33])
depths = st.sampled_from([1, 3, 4, 8, 16, 17, 33, 70, 0])
counts = st.sampled_from([3, 1, 7, 20, 40, 0])
pairs = st.tuples(st.integers(1, 3), st.integers(1, 3))
scales = st.sampled_from([1.0, 0.5, 0.25, 1 / 3, 2.0, 0.0, -1.0, 1e30, math.nan])
# Past 16 samples a side, those off the map are skipped. It is rare here, as the ATen form is slow.
ratios = st.sampled_from([-1, 2, 0, 1, 3] * 2 + [18])
thresholds = st.sampled_from([0.5, 0.3, 0.0, 0.7, 1.0, -0.1, 2.0, math.nan, math.inf])


class Call(NamedTuple):
    name: str
    args: list
    kwargs: dict
    # The positions of the arguments that get a gradient.
    trained: tuple = ()
    # Those of them that say where to sample, and go into no sum.
    geometry: tuple = ()
    sampling_ratio: int = 1


@st.composite
def in_any_layout(draw, tensor):
    kind = draw(st.sampled_from(["dense", "dense", "last", "reversed", "spaced", "offset", "same"]))
    if kind == "last" and tensor.dim() >= 4:
        return tensor.movedim(1, -1).contiguous().movedim(-1, 1)
    if kind == "reversed":
        axes = list(reversed(range(tensor.dim())))
        return tensor.permute(axes).contiguous().permute(axes)
    if kind == "spaced":
        return torch.stack([tensor, tensor], -1)[..., 1]
    if kind == "offset":
        return torch.cat([tensor.new_zeros(1), tensor.flatten()])[1:].view(tensor.shape)
    return tensor[:1].expand_as(tensor) if kind == "same" and tensor.dim() else tensor


@st.composite
def tensors(draw, shape, low=-1.0, high=1.0, dtypes=FLOATS, with_odd_values=True):
    """The bounds may differ along the last axis. Often the values are halves, which tie."""
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))
    values, dtype = np.array(rng.uniform(low, high, shape)), draw(st.sampled_from(dtypes))
    if draw(st.booleans()):
        values = np.array(np.round(2 * values) / 2)
    if with_odd_values and dtype.is_floating_point and values.size and draw(st.booleans()):
        for odd in draw(st.lists(st.sampled_from(ODD_VALUES), max_size=3)):
            values.flat[rng.integers(values.size)] = odd
    tensor = torch.from_numpy(values)
    return draw(in_any_layout((tensor if dtype.is_floating_point else tensor.long()).to(dtype)))


def _rois(count, shape, rotated=False):
    images, _, height, width = shape
    low = [-1.2, -3, -3, -1, -1, -400] if rotated else [-1.2, -3, -3, 0, 0]
    high = [images - 0.3, width, height, width + 3, height + 3, 400][: len(low)]
    return tensors((count, len(low)), low, high, [*FLOATS, torch.int32])


@st.composite
def pooling(draw, name):
    size, shape = draw(pairs), [draw(sizes), draw(depths), draw(sides), draw(sides)]
    shape[1] *= math.prod(size) if name.startswith("ps_") else 1
    rois = draw(_rois(draw(counts), shape, "rotated" in name))
    settings = [draw(ratios)] * ("align" in name) + [draw(st.booleans())] * (name == "roi_align")
    args = [draw(tensors(shape)), rois, size, draw(scales), *settings]
    return Call(name, args, {}, (0,), sampling_ratio=settings[0] if settings else 1)


@st.composite
def pyramid(draw):
    shape, dtype = [draw(sizes), draw(depths)], [draw(st.sampled_from(FLOATS))]
    levels = draw(st.integers(1, 4))
    maps = [draw(tensors([*shape, draw(sides), draw(sides)], dtypes=dtype)) for _ in range(levels)]
    settings = [2.0**-i for i in range(levels)], draw(ratios), draw(st.booleans()), 8, 1
    rois = draw(_rois(draw(counts), [*shape, 20, 20]))
    args = [maps, rois, draw(pairs), *settings]
    return Call("multiscale_roi_align", args, {}, (0,), sampling_ratio=settings[1])


@st.composite
def deformed(draw):
    groups, offset_groups = draw(pairs)
    kernel, stride, dilation = draw(pairs), draw(pairs), draw(pairs)
    padding, plane = [n - 1 for n in draw(pairs)], [draw(sides), draw(sides)]
    if draw(st.integers(0, 7)) < 7:  # Mostly the kernel fits.
        plane = [max(n, d * (k - 1) + 1) for n, d, k in zip(plane, dilation, kernel, strict=True)]
    spans = zip(plane, padding, dilation, kernel, stride, strict=True)
    out = [max((n + 2 * p - d * (k - 1) - 1) // s + 1, 1) for n, p, d, k, s in spans]
    images, each, outputs = draw(sizes), offset_groups * draw(sizes), groups * draw(sides)
    taps = offset_groups * math.prod(kernel)
    input = draw(tensors([images, groups * each, *plane]))
    offset = draw(tensors([images, 2 * taps, *out], -3, 3))
    weight = draw(tensors([outputs, each, *kernel], with_odd_values=False))
    bias = draw(st.none() | tensors([outputs]))
    mask = draw(st.none() | tensors([images, taps, *out]))
    args = [input, offset, weight, bias, stride, padding, dilation, mask]
    return Call("deform_conv2d", args, {}, (0, 1, 2, 3, 7), geometry=(1,))


@st.composite
def attention(draw):
    shapes = draw(st.lists(st.tuples(sides, sides), min_size=1, max_size=4))
    images, heads = draw(sizes), draw(sizes)
    value = draw(tensors([images, sum(h * w for h, w in shapes), heads, draw(depths)]))
    samples = [images, draw(sizes), heads, len(shapes), draw(sizes)]
    args = [value, shapes, draw(tensors([*samples, 2], -0.3, 1.3)), draw(tensors(samples))]
    return Call("ms_deform_attn", args, {}, (0, 2, 3), geometry=(2,))


def _boxes(shape, rotated):
    bounds = (
        ([0, 0, -1, -1, -400], [20, 20, 15, 15, 400])
        if rotated
        else ([0, 0, 8, 8], [12, 12, 20, 20])
    )
    return tensors([*shape, len(bounds[0])], *bounds, [*FLOATS, torch.int64])


def masks(shape):
    return tensors(shape, 0, 3, [torch.bool])


def _selected(name, shape):
    if "mask" in name:
        return st.tuples(sizes, sides).flatmap(lambda plane: masks([*shape, *plane]))
    if "volumetric" in name:
        return tensors([*shape, 6], [0] * 3 + [8] * 3, [12] * 3 + [20] * 3, [*FLOATS, torch.int64])
    return _boxes(shape, "rotated" in name)


@st.composite
def selection(draw, name):
    is_padded = name.startswith("padded")
    shape = [*draw(st.lists(sizes, max_size=2 * is_padded)), draw(counts | st.just(70))]
    if (
        len(shape) == 1
        and "soft" not in name
        and "mask" not in name
        and draw(st.integers(0, 9)) == 9
    ):
        shape = [600]  # Enough for the grid.
    args = [draw(_selected(name, shape)), draw(tensors(shape)), draw(thresholds)]
    classes = tensors(shape, 0, 3, [*INTEGERS, torch.bool, torch.float32], with_odd_values=False)
    optional = {"max_output_size": counts} if is_padded or "soft" in name else {}
    if "soft" in name:
        optional |= dict(min_score=thresholds, sigma=thresholds, method=st.just("gaussian"))
    elif is_padded:
        optional |= dict(score_threshold=thresholds, valid=tensors(shape, 0, 4, [torch.bool]))
    if name == "batched_nms":
        args.insert(2, draw(classes))
    elif name != "nms" and "soft" not in name:
        optional["idxs"] = classes
    return Call(name, args, draw(st.fixed_dictionaries({}, optional=optional)))


@st.composite
def overlaps(draw):
    batch = draw(st.lists(sizes, max_size=1))
    return Call("box_iou_rotated", [draw(_boxes([*batch, draw(counts)], True)) for _ in "ab"], {})


@st.composite
def product(draw, name):
    def integers(*shape):
        return draw(tensors(shape, -70000, 70000, [torch.int8, torch.uint8, *INTEGERS]))

    aten, depth, outputs = torch.ops.aten, draw(depths), draw(depths)
    if name == "mm":
        op, args = aten.mm.default, [integers(draw(counts), depth), integers(depth, outputs)]
    elif name == "linear":
        op = aten.linear.default
        args = [
            integers(draw(sizes), draw(sizes), depth),
            integers(outputs, depth),
            integers(outputs),
        ]
    else:
        op, groups, transposed = (
            aten.convolution.default,
            draw(st.integers(1, 3)),
            draw(st.booleans()),
        )
        channels = [groups * depth, outputs] if transposed else [groups * outputs, depth]
        args = [integers(draw(sizes), groups * depth, draw(sides), draw(sides))]
        args += [integers(*channels, *draw(pairs)), None, draw(pairs), [n - 1 for n in draw(pairs)]]
        args += [draw(pairs), transposed, [0, 0], groups]
    return Call("out_dtype", [op, draw(st.sampled_from([torch.int32, torch.int64])), *args], {})


_POOLING = "roi_align", "roi_pool", "ps_roi_align", "ps_roi_pool", "roi_align_rotated"
_SELECTIONS = "nms", "nms_rotated", "soft_nms"
CALLS = {
    **{name: pooling(name) for name in _POOLING},
    **{name: selection(name) for name in (*_SELECTIONS, "batched_nms")},
    **{f"padded_{name}": selection(f"padded_{name}") for name in _SELECTIONS},
    **{f"out_dtype-{name}": product(name) for name in ("mm", "linear", "convolution")},
    "multiscale_roi_align": pyramid(),
    "deform_conv2d": deformed(),
    "ms_deform_attn": attention(),
    "box_iou_rotated": overlaps(),
}


@st.composite
def spoilt(draw, value):
    """An argument of a raw operator, made wrong in one way."""
    if isinstance(value, list):
        if value and draw(st.booleans()):
            return [*value[:-1], draw(spoilt(value[-1]))]
        return draw(st.sampled_from([value[1:], 2 * value]))
    if isinstance(value, bool):
        return not value
    if isinstance(value, int):
        return draw(st.sampled_from([0, -1, value + 1, 2**31, 2**62, -(2**63)]))
    if isinstance(value, float):
        return float(draw(st.sampled_from(ODD_VALUES)))
    if not isinstance(value, torch.Tensor):
        return value
    shape = list(value.shape) or [1]
    axis = draw(st.integers(0, len(shape) - 1))
    shape[axis : axis + 1] = draw(
        st.sampled_from([[0], [shape[axis] + 1], [], [1, 1], [shape[axis]]])
    )
    dtypes = [value.dtype] * 6 + [*FLOATS, *INTEGERS, torch.bool, torch.complex64]
    return draw(tensors(shape, -3, 300, dtypes))

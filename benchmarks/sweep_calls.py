"""Calls of each operator with random sizes, beside the same call of its baseline."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.optimize
import torch
import torchvision
from torch import Tensor
from torch._higher_order_ops.out_dtype import out_dtype as pytorchs_out_dtype
from torchvision.models.detection.roi_heads import paste_masks_in_image

import torch_bridge
import xla_ops
from benchmarks.attention import with_grid_sample
from benchmarks.families import FAMILY_OF

MOST_BYTES = 1e9
RANGES = dict(channels=(1, 512), images=(1, 128), side=(2, 800), boxes=(1, 10_000), out=(1, 224))


class TooLarge(Exception):
    """The sizes are to be drawn again."""


Function = Callable[..., Any]


@dataclass
class Call:
    baseline: Function | None
    # From `torch_bridge.ops` or `xla_ops`, and for the latter perhaps a `layout`.
    ours: Callable[..., Function]
    tensors: list[Tensor]
    # How many of the first tensors may get a gradient, and how many of them have a layout.
    trained: int = 0
    maps: int = 0
    # The same through `torch.ops.xla_ops`.
    raw: Function | None = None
    # Whether `accelerate()` reaches the baseline.
    is_accelerated: bool = False


class Draw:
    """Log-uniform sizes, which it notes by name."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng, self.sizes = rng, dict[str, Any]()

    def size(self, name: str, *bounds: int) -> int:
        low, high = bounds or RANGES[name]
        self.sizes[name] = int(math.exp(self.rng.uniform(math.log(low), math.log(high + 1))))
        return self.sizes[name]

    def usual(self, *names: str) -> list[int]:
        return [*map(self.size, names)]

    def choice(self, name: str, *options: Any) -> Any:
        self.sizes[name] = options[self.rng.integers(len(options))]
        return self.sizes[name]

    def limit(self, elements: float, nanoseconds: float) -> None:
        """Refuses what is too large, or so slow that timing the baseline would be a waste."""
        if 4 * elements > MOST_BYTES or nanoseconds > 2e9:
            raise TooLarge

    def boxes(self, count: int, side: float) -> Tensor:
        """Inside a square, with sides from a twentieth of it up."""
        size = side * 0.05 ** torch.rand(count, 1) * (0.5 + torch.rand(count, 2) / 2)
        corner = torch.rand(count, 2) * (side - size)
        return torch.cat([corner, corner + size], 1)

    def turned(self, count: int, side: float) -> Tensor:
        boxes = torchvision.ops.box_convert(self.boxes(count, side), "xyxy", "cxcywh")
        return torch.cat([boxes, torch.rand(count, 1) * 180], 1)


def _named(name: str, *args: Any, **kwargs: Any) -> Callable[..., Function]:
    def of(module: Any, **more: Any) -> Function:
        return lambda *tensors: getattr(module, name)(*tensors, *args, **kwargs, **more)

    return of


def _roi(name: str, draw: Draw) -> Call:
    channels, images, side, count = draw.usual("channels", "images", "side", "boxes")
    # A position-sensitive operator has a channel for each bin.
    out = draw.size("out", 1, math.isqrt(channels)) if name.startswith("ps") else draw.size("out")
    channels -= channels % out**2 if name.startswith("ps") else 0
    ratio = {"sampling_ratio": draw.choice("ratio", -1, 1, 2)} if "align" in name else {}
    results = count * channels * (1 if name.startswith("ps") else out**2)
    samples = (
        ratio["sampling_ratio"] ** 2
        if ratio.get("sampling_ratio", 0) > 0
        else (side / 3 / out + 1) ** 2
    )
    draw.limit(2 * images * channels * side**2 + 3 * results, results * samples)
    rois = torch.cat([torch.randint(images, (count, 1)), draw.boxes(count, side - 1)], 1)
    pool, tensors = _named(name, out, **ratio), [torch.rand(images, channels, side, side), rois]

    def raw(*tensors: Tensor) -> Tensor:
        last = [False] * (name == "roi_align")
        found = getattr(torch.ops.xla_ops, name)(*tensors, 1.0, out, out, *ratio.values(), *last)
        return found if last else found[0]

    return Call(pool(torchvision.ops), pool, tensors, 1, 1, raw, is_accelerated=True)


def _multiscale(draw: Draw) -> Call:
    channels, images, count, out = draw.usual("channels", "images", "boxes", "out")
    side, each = draw.size("side", 8, 800) // 4 * 4, -(-count // images)
    results = each * images * channels * out**2
    draw.limit(3 * images * channels * side**2 + 4 * results, 4 * results)
    maps = [torch.rand(images, channels, side // n, side // n) for n in (1, 2, 4)]
    boxes = draw.boxes(images * each, 4 * side).view(images, each, 4)

    def pooling(module: Any, **more: Any) -> Function:
        if module is xla_ops:
            scales = [1 / 4, 1 / 8, 1 / 16]
            return lambda *xs: module.multiscale_roi_align(xs[:3], xs[3], out, scales, 2, **more)
        pool = module.MultiScaleRoIAlign([0, 1, 2], out, 2)
        return lambda *xs: pool(dict(enumerate(xs[:3])), [*xs[3]], [(4 * side, 4 * side)])

    return Call(pooling(torchvision.ops), pooling, [*maps, boxes], 3, 3, is_accelerated=True)


def _deform_conv2d(draw: Draw) -> Call:
    (channels, images, side), outputs = (
        draw.usual("channels", "images", "side"),
        draw.size("outputs", 1, 512),
    )
    kernel = draw.choice("kernel", 1, 3, 3)
    groups = draw.choice("groups", 1, 1, math.gcd(channels, outputs), channels)
    outputs = draw.sizes["outputs"] = max(outputs // groups, 1) * groups
    pixels, taps = images * side**2, kernel**2
    draw.limit(
        pixels * (channels * (2 + taps) + 2 * outputs + 6 * taps),
        pixels * taps * channels * (5 + outputs / groups / 50),
    )
    shapes = [(images, n, side, side) for n in (channels, 2 * taps, taps)]
    tensors = [*map(torch.randn, shapes), torch.randn(outputs, channels // groups, kernel, kernel)]

    def convolution(module: Any, **more: Any) -> Function:
        more |= {"padding": kernel // 2}
        return lambda x, at, mask, w: module.deform_conv2d(x, at, w, mask=mask, **more)

    return Call(convolution(torchvision.ops), convolution, tensors, 4, 3, is_accelerated=True)


def _grid_sample(draw: Draw) -> Call:
    channels, images, side, out = draw.usual("channels", "images", "side", "out")
    draw.limit(
        2 * images * (channels * side**2 + (channels + 2) * out**2), images * channels * out**2
    )
    grid = torch.rand(images, out, out, 2) * 2 - 1
    if draw.choice("points", "smooth", "scattered") == "smooth":
        warps = torch.eye(2, 3) + torch.randn(images, 2, 3) / 8
        grid = torch.nn.functional.affine_grid(warps, [images, 1, out, out], False)
    mode = draw.choice("mode", "bilinear", "bilinear", "nearest", "bicubic")
    settings = mode, draw.choice("padding", "zeros", "border", "reflection"), False
    sample, tensors = (
        _named("grid_sample", *settings),
        [torch.rand(images, channels, side, side), grid],
    )
    return Call(sample(torch.nn.functional), sample, tensors, 2, 1, sample(torch.ops.xla_ops), True)


def _ms_deform_attn(draw: Draw) -> Call:
    images, side, queries = draw.usual("images", "side", "boxes")
    heads, depth = draw.size("heads", 1, 8), draw.size("depth", 1, 64)
    levels, points = draw.size("levels", 1, 4), draw.size("points", 1, 8)
    shapes = [(-(-side >> level),) * 2 for level in range(levels)]
    samples, pixels = (images, queries, heads, levels, points), sum(h * w for h, w in shapes)
    draw.limit(
        3 * images * pixels * heads * depth + math.prod(samples) * (6 + 2 * depth),
        math.prod(samples) * depth * 2,
    )
    tensors = [
        torch.rand(images, pixels, heads, depth),
        torch.rand(*samples, 2),
        torch.rand(samples),
    ]

    def with_shapes(function: Function) -> Function:
        return lambda value, *rest: function(value, shapes, *rest)

    return Call(with_shapes(with_grid_sample), lambda m: with_shapes(m.ms_deform_attn), tensors, 3)


def _nms(name: str, draw: Draw) -> Call:
    count = draw.size("boxes")
    tensors = [draw.boxes(count, 800), torch.rand(count)]
    if name == "batched_nms":
        tensors.append(torch.randint(draw.size("classes", 1, 128), (count,)))
    suppress = _named(name, draw.choice("threshold", 0.3, 0.5, 0.7, 0.9))
    raw = suppress(torch.ops.xla_ops) if name == "nms" else None
    return Call(suppress(torchvision.ops), suppress, tensors, raw=raw, is_accelerated=True)


def _multiclass_nms(draw: Draw) -> Call:
    (images, count), classes = draw.usual("images", "boxes"), draw.size("classes", 1, 128)
    least = draw.choice("least score", 0.5, 0.9, 0.99)
    draw.limit(images * count * (classes + 4), images * classes * (count * (1 - least)) ** 2 / 2)
    tensors = [
        draw.boxes(images * count, 800).view(images, count, 4),
        torch.rand(images, count, classes),
    ]

    def of_image(boxes: Tensor, scores: Tensor) -> Tensor:
        rows, labels = (scores > least).nonzero(as_tuple=True)
        boxes, scores = boxes[rows], scores[rows, labels]
        kept = torchvision.ops.batched_nms(boxes, scores, labels, 0.5)[:100]
        return boxes[kept], scores[kept], labels[kept]  # type: ignore[return-value]

    ours = _named("multiclass_nms", 0.5, score_threshold=least)
    return Call(lambda *xs: [*map(of_image, *xs)], ours, tensors)


def _paste_masks(draw: Draw) -> Call:
    count, side, out = draw.usual("boxes", "side", "out")
    draw.limit(2 * count * (side**2 + out**2), count * (5e4 + side**2))
    return Call(
        lambda *xs: paste_masks_in_image(*xs, (side, side)),
        _named("paste_masks", side),
        [torch.rand(count, 1, out, out), draw.boxes(count, side)],
    )


def _box_iou_rotated(draw: Draw) -> Call:
    counts = draw.size("boxes"), draw.size("other boxes", 1, 10_000)
    draw.limit(math.prod(counts), 200 * math.prod(counts))
    baseline = functools.partial(torchvision.ops.box_iou, fmt="cxcywhr")
    return Call(baseline, _named("box_iou_rotated"), [draw.turned(count, 800) for count in counts])


def _assignment(draw: Draw) -> Call:
    shape = draw.size("images"), draw.size("boxes"), draw.size("targets", 1, 512)
    draw.limit(math.prod(shape), 10 * math.prod(shape))

    def baseline(costs: Tensor) -> Any:
        solved = map(scipy.optimize.linear_sum_assignment, costs.numpy())
        return [[*map(torch.from_numpy, pair)] for pair in solved]

    return Call(baseline, _named("linear_sum_assignment"), [torch.rand(shape)])


def _int8(name: str, draw: Draw) -> Call:
    channels, outputs = draw.size("channels"), draw.size("outputs", 1, 512)
    shapes: Any = (draw.size("rows", 1, 10_000), channels), (channels, outputs)
    if name == "conv2d":
        del draw.sizes["rows"]
        (images, side), kernel = draw.usual("images", "side"), draw.choice("kernel", 1, 3)
        shapes = (images, channels, side + 1, side + 1), (outputs, channels, kernel, kernel)
        pixels = images * side**2
        draw.limit(pixels * (channels * kernel**2 + outputs), pixels * math.prod(shapes[1]) / 5)
    op = getattr(torch.ops.aten, name).default
    baseline = functools.partial(pytorchs_out_dtype, op, torch.int32)

    def ours(module: Any) -> Function:
        if module is xla_ops:
            return functools.partial(xla_ops.out_dtype, name, "int32")
        return functools.partial(torch_bridge.out_dtype, op, torch.int32)

    return Call(baseline, ours, [torch.randint(-128, 128, s, dtype=torch.int8) for s in shapes])


def _workload(name: str, _: Draw) -> Call:
    """An operator that has no call here joins with a workload of its family."""
    subject = FAMILY_OF[name].subject(name)
    maps, tensors = subject["maps"] * subject.get("has_layout", True), subject["arrays"]
    return Call(None, lambda _: subject["function"], [*map(torch.from_numpy, tensors)], 0, maps)


_ROI_OPERATORS = "roi_align", "roi_pool", "ps_roi_align", "ps_roi_pool"
CALLS: dict[str, Callable[[Draw], Call]] = {
    **{name: functools.partial(_roi, name) for name in _ROI_OPERATORS},
    "multiscale_roi_align": _multiscale,
    "deform_conv2d": _deform_conv2d,
    "grid_sample": _grid_sample,
    "ms_deform_attn": _ms_deform_attn,
    **{name: functools.partial(_nms, name) for name in ("nms", "batched_nms")},
    "multiclass_nms": _multiclass_nms,
    "paste_masks": _paste_masks,
    "box_iou_rotated": _box_iou_rotated,
    "linear_sum_assignment": _assignment,
    **{f"int8 {name}": functools.partial(_int8, name) for name in ("mm", "conv2d")},
}
_DRAWN = "assignment", *CALLS
CALLS |= {
    name: functools.partial(_workload, name)
    for name, family in FAMILY_OF.items()
    if hasattr(family, "subject") and family.__name__.rpartition(".")[2] not in _DRAWN
}

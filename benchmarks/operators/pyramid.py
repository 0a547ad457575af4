"""The races of `multiscale_roi_align`."""

from collections.abc import Callable
from types import ModuleType
from typing import Any

import torch
import torchvision

import xla_ops
from benchmarks.harness.draws import Call, Draw, Function
from benchmarks.harness.race import Race, forward_and_training
from benchmarks.operators import workloads
from torch_bridge import ops

TARGETS = {"fpn_box_head": (18, 45)}


def pooling_of(module: ModuleType, scales: list[float]) -> Callable[..., Any]:
    """A function of the maps, followed by the boxes."""
    return lambda *arrays: module.multiscale_roi_align(list(arrays[:-1]), arrays[-1], 7, scales, 2)


def races(name: str) -> list[Race]:
    maps, rois, scales = workloads.pyramid(name)
    names = [str(scale) for scale in scales]
    stock = torchvision.ops.MultiScaleRoIAlign(names, 7, 2)

    def baseline(*arrays: Any) -> Any:
        levels = dict(zip(names, arrays, strict=False))
        return stock(levels, [arrays[-1][:, 1:]], [workloads.PYRAMID[name][:2]])

    functions = baseline, pooling_of(ops, scales), pooling_of(xla_ops, scales)
    return forward_and_training(name, TARGETS[name], functions, [*maps, rois], len(maps), {})


def _drawn(draw: Draw) -> Call:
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


DRAWS = {"multiscale_roi_align": _drawn}

"""The races of `multiscale_roi_align`."""

from collections.abc import Callable
from types import ModuleType
from typing import Any

import torchvision

import xla_ops
from benchmarks import workloads
from benchmarks.race import Race, forward_and_training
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

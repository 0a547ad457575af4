"""The races of deformable convolution."""

import math
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np
import torch
import torchvision

import xla_ops
from benchmarks.harness.draws import Call, Draw, Function
from benchmarks.harness.peers import onnx_peers
from benchmarks.harness.race import TIMED_ONLY, Race, forward_and_training
from benchmarks.operators import workloads
from torch_bridge import ops

# name: (forward against the fastest peer, training against torchvision)
TARGETS = {
    "dcn_res3": (2.2, 50),
    "dcn_res4": (1.8, 25),
    "dcn_video": (4, 42),
    "dcn_resnext": (3.2, 60),
}


def convolution_of(module: ModuleType) -> Callable[..., Any]:
    def convolve(input: Any, offset: Any, mask: Any, weight: Any, bias: Any) -> Any:
        return module.deform_conv2d(input, offset, weight, bias, padding=1, mask=mask)

    return convolve


def arrays_of(name: str) -> list[np.ndarray]:
    """With the three feature maps first."""
    input, offset, weight, bias, mask = workloads.deform(name)
    return [input, offset, mask, weight, bias]


def races(name: str) -> list[Race]:
    input, offset, mask, weight, bias = arrays = arrays_of(name)
    *_, groups, offset_groups = workloads.DEFORM[name]
    peers = onnx_peers(
        "DeformConv",
        {"0": input, "2": offset, "4": mask},
        {"1": weight, "3": bias},
        np.float32,
        group=groups,
        offset_group=offset_groups,
        pads=[1] * 4,
        kernel_shape=weight.shape[2:],
    )
    functions = convolution_of(torchvision.ops), convolution_of(ops), convolution_of(xla_ops)
    return forward_and_training(name, TARGETS[name], functions, arrays, len(arrays), peers)


def half_races(name: str) -> list[Race]:
    """For a GPU. torchvision's float16 rounds each position, so its float32 gives the result."""
    halves = [array.astype(np.float16) for array in arrays_of(name)]
    theirs, ours = convolution_of(torchvision.ops), (convolution_of(ops), convolution_of(xla_ops))
    checked, timed = (
        forward_and_training(f"half_{name}", (1, 1), (baseline, *ours), halves, len(halves), {})
        for baseline in (lambda *tensors: theirs(*(t.float() for t in tensors)), theirs)
    )
    for race, other in zip(checked, timed, strict=True):
        race.peers[TIMED_ONLY] = other.peers["torchvision"]
    return checked


def _drawn(draw: Draw) -> Call:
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


DRAWS = {"deform_conv2d": _drawn}

"""The races of deformable convolution."""

from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np
import torchvision

import xla_ops
from benchmarks import workloads
from benchmarks.peers import onnx_peers
from benchmarks.race import TIMED_ONLY, Race, forward_and_training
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

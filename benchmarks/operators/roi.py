"""The races of the RoI operators."""

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
import torchvision
from torch import Tensor

import xla_ops
from benchmarks.harness.draws import Call, Draw, named
from benchmarks.harness.peers import onnx_peers, openvino_run
from benchmarks.harness.race import Race, forward_and_training
from benchmarks.harness.timing import Run
from benchmarks.operators import workloads
from torch_bridge import ops

# name: (forward against the fastest peer, training against torchvision)
TARGETS = {
    "align_box_head": (15, 45),
    "align_mask_head": (18, 55),
    "align_adaptive": (18, 80),
    "align_few_boxes": (4, 4),
    "pool_vgg": (3, 8),
    "ps_align_rfcn": (25, 18),
    "ps_pool_rfcn": (15, 8),
    "align_rgb_crops": (8, 8),
}


Peers = dict[str, Callable[[], Run]]


def _pool_peers(features: np.ndarray, rois: np.ndarray, arguments: dict[str, Any]) -> Peers:
    size, scale = [arguments["output_size"]] * 2, arguments["spatial_scale"]

    def openvino() -> Run:  # It cannot read ONNX's node.
        from openvino import Model, opset13

        inputs = [opset13.parameter(array.shape, np.float32) for array in (features, rois)]
        pooled = opset13.roi_pooling(*inputs, size, scale, "max")
        return openvino_run(Model([pooled], inputs), [features, rois])

    inputs = {"0": features, "1": rois}
    peers = onnx_peers("MaxRoiPool", inputs, {}, np.float32, pooled_shape=size, spatial_scale=scale)
    return peers | {"openvino": openvino}


def _align_peers(features: np.ndarray, rois: np.ndarray, arguments: dict[str, Any]) -> Peers:
    aligned = arguments.get("aligned", False)
    return onnx_peers(
        "RoiAlign",
        {"0": features, "1": rois[:, 1:].copy(), "2": rois[:, 0].astype(np.int64)},
        {},
        np.float32,
        output_height=arguments["output_size"],
        output_width=arguments["output_size"],
        sampling_ratio=max(arguments["sampling_ratio"], 0),
        spatial_scale=arguments["spatial_scale"],
        coordinate_transformation_mode="half_pixel" if aligned else "output_half_pixel",
    )


def races(name: str) -> list[Race]:
    op, features, rois, arguments = workloads.roi(name)
    baseline, in_torch, in_jax = (
        functools.partial(getattr(module, op), **arguments)
        for module in (torchvision.ops, ops, xla_ops)
    )
    find_peers = {"roi_align": _align_peers, "roi_pool": _pool_peers}.get(op)
    # The crops' target is against torchvision.
    peers = find_peers(features, rois, arguments) if find_peers and "crops" not in name else {}
    # torchvision's gradient of this one is wrong for boxes that reach the last row or column.
    ends = rois[:, [4, 3]] * arguments["spatial_scale"]
    at_edge = (ends + 2 > features.shape[2:]).any(1) if op == "ps_roi_pool" else None
    functions = baseline, in_torch, in_jax
    both = forward_and_training(name, TARGETS[name], functions, [features, rois], 1, peers, at_edge)
    if "crops" in name and torch.get_default_device().type == "cuda":
        # torchvision's CUDA kernel fuses the products in a position. At these coordinates that
        # rounding moves its results 1.6e-4 from those of its own CPU kernel, which ours equal.
        return [dataclasses.replace(race, slack=5e-4) for race in both]
    return both


def _drawn(name: str, draw: Draw) -> Call:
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
    pool, tensors = named(name, out, **ratio), [torch.rand(images, channels, side, side), rois]

    def raw(*tensors: Tensor) -> Tensor:
        last = [False] * (name == "roi_align")
        found = getattr(torch.ops.xla_ops, name)(*tensors, 1.0, out, out, *ratio.values(), *last)
        return found if last else found[0]

    return Call(pool(torchvision.ops), pool, tensors, 1, 1, raw, is_accelerated=True)


DRAWS = {
    name: functools.partial(_drawn, name)
    for name in ("roi_align", "roi_pool", "ps_roi_align", "ps_roi_pool")
}

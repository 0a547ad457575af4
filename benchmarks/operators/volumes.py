"""The races of NMS and RoI align in three dimensions."""

import functools
import math
from typing import Any

import torch
from torch import Tensor

import xla_ops
from benchmarks.harness.draws import Call, Draw, named
from benchmarks.harness.race import Race, forward_and_training, jax_run, torch_run
from benchmarks.harness.timing import Run
from benchmarks.operators import workloads
from benchmarks.operators.nms import kept_indices
from torch_bridge import ops

TARGETS: dict[str, Any] = {"nms_volume": 200, "align_volume": (15, 20)}
GPU_TARGET = 10
THRESHOLD, BINS, RATIO = 0.22, 7, 2


def with_a_loop(boxes: Any, scores: Any) -> Any:
    order, kept = scores.argsort(descending=True), []
    volumes = (boxes[:, 3:] - boxes[:, :3]).prod(1)
    while len(order):
        kept.append(best := order[0])
        rest = boxes[order := order[1:]]
        sides = rest[:, 3:].minimum(boxes[best, 3:]) - rest[:, :3].maximum(boxes[best, :3])
        overlap = sides.clamp(min=0).prod(1)
        order = order[overlap / (volumes[order] + volumes[best] - overlap) <= THRESHOLD]
    return torch.stack(kept)


def with_grid_sample(input: Any, boxes: Any) -> Any:
    samples = BINS * RATIO
    steps = (torch.arange(samples, device=input.device) + 0.5) / samples
    shares = torch.cartesian_prod(steps, steps, steps).flip(1).view(samples, samples, samples, 3)
    low, high = boxes[:, :, None, None, None].split(3, -1)
    grid = 2 * (low + shares * (high - low)) / input.new_tensor(input.shape[:1:-1]) - 1
    sampled = torch.nn.functional.grid_sample(input, grid.flatten(1, 2), align_corners=False)
    return torch.nn.functional.avg_pool3d(sampled, RATIO).unflatten(2, (-1, BINS)).transpose(1, 2)


def _suppression(name: str) -> Race:
    arrays = workloads.nms_3d(name)

    def monai() -> Run:
        from monai.data.box_utils import non_max_suppression

        return torch_run(lambda *xs: non_max_suppression(*xs, THRESHOLD), *arrays)

    peers = {"PyTorch": lambda: torch_run(with_a_loop, *arrays), "MONAI": monai}
    in_torch = torch_run(functools.partial(ops.nms_volumetric, iou_threshold=THRESHOLD), *arrays)
    in_jax = jax_run(functools.partial(xla_ops.nms_volumetric, iou_threshold=THRESHOLD), *arrays)
    return Race(name, TARGETS[name], peers, in_torch, in_jax, kept_indices)


def races(name: str) -> list[Race]:
    if name in workloads.NMS_3D:
        return [_suppression(name)]
    in_torch, in_jax = (
        functools.partial(function, output_size=BINS, sampling_ratio=RATIO, aligned=True)
        for function in (ops.roi_align_volumetric, xla_ops.roi_align_volumetric)
    )
    functions, arrays = (with_grid_sample, in_torch, in_jax), workloads.align_3d(name)
    return forward_and_training(
        name, TARGETS[name], functions, arrays, 1, {}, baseline_name="grid_sample"
    )


def _cuboids(count: int, side: float) -> Tensor:
    size = side * 0.05 ** torch.rand(count, 1) * (0.5 + torch.rand(count, 3) / 2)
    corner = torch.rand(count, 3) * (side - size)
    return torch.cat([corner, corner + size], 1)


def _drawn_nms(draw: Draw) -> Call:
    count = draw.size("boxes", 1, 4000)
    return Call(
        with_a_loop, named("nms_volumetric", THRESHOLD), [_cuboids(count, 100), torch.rand(count)]
    )


def _drawn_iou(draw: Draw) -> Call:
    counts = draw.size("boxes"), draw.size("other boxes", 1, 10_000)
    draw.limit(10 * math.prod(counts), 20 * math.prod(counts))

    def broadcast(first: Tensor, second: Tensor) -> Tensor:
        sides = first[:, None, 3:].minimum(second[:, 3:]) - first[:, None, :3].maximum(
            second[:, :3]
        )
        overlap, (a, b) = (
            sides.clamp(min=0).prod(2),
            ((x[:, 3:] - x[:, :3]).prod(1) for x in (first, second)),
        )
        return overlap / (a[:, None] + b - overlap)

    return Call(broadcast, named("box_iou_volumetric"), [_cuboids(n, 100) for n in counts])


def _drawn_align(draw: Draw) -> Call:
    channels, images, count = draw.usual("channels", "images", "boxes")
    side, each = draw.size("side", 2, 128), -(-count // images)
    values = images * each * (BINS * RATIO) ** 3 * (channels + 3)
    draw.limit(2 * images * channels * side**3 + 3 * values, 10 * values)
    tensors = [
        torch.rand(images, channels, side, side, side),
        _cuboids(images * each, side).view(images, each, 6),
    ]
    ours = named("roi_align_volumetric", BINS, sampling_ratio=RATIO, aligned=True)
    return Call(with_grid_sample, ours, tensors, 1, 1)


DRAWS = {
    "nms_volumetric": _drawn_nms,
    "box_iou_volumetric": _drawn_iou,
    "roi_align_volumetric": _drawn_align,
}

"""The races of NMS and RoI align in three dimensions."""

import functools
from typing import Any

import torch

import xla_ops
from benchmarks import workloads
from benchmarks.nms import kept_indices
from benchmarks.race import Race, forward_and_training, jax_run, torch_run
from benchmarks.timing import Run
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

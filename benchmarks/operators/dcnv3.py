"""The races of `dcnv3`, against the same written with `grid_sample`."""

from typing import Any

import numpy as np
import torch

import xla_ops
from benchmarks.harness.draws import Call, Draw, named
from benchmarks.harness.race import Race, forward_and_training
from benchmarks.operators import workloads
from torch_bridge import ops

TARGETS = {"dcnv3_stage1": (20, 15), "dcnv3_stage3": (8, 8)}
GPU_TARGET = 10
IMAGES = 1


def with_grid_sample(input: Any, offset: Any, mask: Any) -> Any:
    images, height, width, channels = input.shape
    columns, rows, steps = (torch.arange(n, device=input.device) for n in (width, height, 3))
    pixels = torch.stack(torch.meshgrid(columns, rows, indexing="xy"), -1).view(-1, 1, 1, 2)
    at = offset.view(images, height * width, -1, 9, 2) + (
        pixels + torch.cartesian_prod(steps, steps) - 1
    )
    grid = ((2 * at + 1) / at.new_tensor([width, height]) - 1).transpose(1, 2).flatten(0, 1)
    maps = input.permute(0, 3, 1, 2).reshape(len(grid), -1, height, width)
    weights = mask.view(at.shape[:-1]).transpose(1, 2).flatten(0, 1)[:, None]
    total = (torch.nn.functional.grid_sample(maps, grid, align_corners=False) * weights).sum(3)
    return total.view(images, channels, height, width).permute(0, 2, 3, 1).contiguous()


def races(name: str) -> list[Race]:
    input, offset, mask = workloads.dcnv3(name)
    # At a whole position the slope jumps, and `grid_sample` rounds its positions another way.
    offset[np.abs(offset - offset.round()) < 1e-3] += 2e-3
    arrays = [np.repeat(array, IMAGES, 0) for array in (input, offset, mask)]
    functions = with_grid_sample, ops.dcnv3, xla_ops.dcnv3
    return forward_and_training(
        name, TARGETS[name], functions, arrays, 3, {}, baseline_name="grid_sample"
    )


def _drawn(draw: Draw) -> Call:
    (images, side), groups, depth = (
        draw.usual("images", "side"),
        draw.size("groups", 1, 32),
        draw.size("depth", 1, 64),
    )
    samples = images * side**2 * groups * 9
    draw.limit(samples * (8 + 2 * depth), samples * (5 + 2 * depth))
    tensors = [torch.randn(images, side, side, groups * n) for n in (depth, 18, 9)]
    return Call(with_grid_sample, named("dcnv3"), tensors, 3)


DRAWS = {"dcnv3": _drawn}

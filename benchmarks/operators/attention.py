"""The races of deformable attention, against the same written with `grid_sample`."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

import xla_ops
from benchmarks.harness.draws import Call, Draw, Function
from benchmarks.harness.race import Race, forward_and_training
from benchmarks.operators import workloads
from torch_bridge import ops

TARGETS = {"attn_encoder": (25, 35)}
IMAGES = 1


def with_grid_sample(value: Any, shapes: Any, locations: Any, weights: Any) -> Any:
    total: Any = 0
    grids, weights = (2 * locations - 1).transpose(1, 2), weights.transpose(1, 2).flatten(0, 1)
    for level, pixels in enumerate(value.split([h * w for h, w in shapes], 1)):
        maps = pixels.unflatten(1, shapes[level]).permute(0, 3, 4, 1, 2).flatten(0, 1)
        grid = grids[:, :, :, level].flatten(0, 1)
        samples = torch.nn.functional.grid_sample(maps, grid, align_corners=False)
        total = total + (samples * weights[:, None, :, level]).sum(3)
    return total.reshape(len(value), -1, total.shape[2]).transpose(1, 2)


def of_arrays(function: Callable[..., Any], shapes: Any, value: Any, *samples: Any) -> Any:
    return function(value, shapes, *samples)


def races(name: str) -> list[Race]:
    value, shapes, locations, weights = workloads.attention(name)
    # At a whole position the slope jumps, and `grid_sample` rounds its positions another way.
    pixels = locations * np.array(shapes)[:, None, ::-1] - 0.5
    locations[np.abs(pixels - pixels.round()) < 1e-4] += 1e-4
    baseline, in_torch, in_jax = (
        functools.partial(of_arrays, function, shapes)
        for function in (with_grid_sample, ops.ms_deform_attn, xla_ops.ms_deform_attn)
    )
    arrays = [np.repeat(array, IMAGES, 0) for array in (value, locations, weights)]
    functions = baseline, in_torch, in_jax
    return forward_and_training(
        name, TARGETS[name], functions, arrays, 3, {}, baseline_name="grid_sample"
    )


def _drawn(draw: Draw) -> Call:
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


DRAWS = {"ms_deform_attn": _drawn}

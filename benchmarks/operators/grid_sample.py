"""The races of `grid_sample`: bilinear, with zeros around the map."""

import functools
from typing import Any

import jax
import numpy as np
import torch

import xla_ops
from benchmarks.harness.draws import Call, Draw, named
from benchmarks.harness.peers import onnx_peers
from benchmarks.harness.race import Race, forward_and_training, jax_run
from torch_bridge import ops

# name: (input shape, the scattered points an image, or None for a grid that moves each pixel)
WORKLOADS = {
    "grid_features": ((2, 256, 100, 136), None),
    "grid_image": ((8, 3, 512, 512), None),
    "grid_points": ((100, 1, 256, 256), 12544),
    "grid_volume": ((1, 4, 96, 96, 96), None),
}
TARGETS = dict(zip(WORKLOADS, [(2.5, 7), (1.8, 3), (1.5, 2), (3, 7)], strict=True))
GPU_TARGET = 1.3
IMAGES = 1


def arrays_of(name: str, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    (shape, count), rng = WORKLOADS[name], np.random.default_rng(seed)
    if count is None:
        pixels = np.moveaxis(np.indices(shape[2:])[::-1], 0, -1) + 0.5
        points = 2 * (pixels + rng.normal(0, 2, (shape[0], *pixels.shape))) / shape[:1:-1] - 1
    else:
        points = rng.uniform(-1, 1, (shape[0], count, 1, 2))
    return rng.standard_normal(shape, np.float32), points.astype(np.float32, order="C")


def subject(name: str) -> dict[str, Any]:
    return dict(function=ops.grid_sample, arrays=arrays_of(name), maps=1)


def with_map_coordinates(input: jax.Array, grid: jax.Array) -> jax.Array:
    sides = input.shape[2:]
    at = [((grid[..., -1 - axis] + 1) * side - 1) / 2 for axis, side in enumerate(sides)]
    sample = functools.partial(jax.scipy.ndimage.map_coordinates, order=1)
    return jax.vmap(jax.vmap(sample, (0, None)))(input, at)


def races(name: str) -> list[Race]:
    input, grid = (np.repeat(array, IMAGES, 0) for array in arrays_of(name))
    # At a whole position the slope jumps, and PyTorch rounds its positions another way.
    pixels = ((grid + 1) * input.shape[:1:-1] - 1) / 2
    grid[np.abs(pixels - pixels.round()) < 1e-3] += 1e-4
    peers = onnx_peers(
        "GridSample", {"a": input, "b": grid}, {}, np.float32, opset=16 + 4 * (input.ndim == 5)
    )
    if input.ndim == 5:
        del peers["openvino"]  # It samples in two dimensions alone.
    peers["jax"] = lambda: jax_run(with_map_coordinates, input, grid)
    baseline = functools.partial(torch.nn.functional.grid_sample, align_corners=False)
    functions = baseline, ops.grid_sample, xla_ops.grid_sample
    return forward_and_training(
        name, TARGETS[name], functions, (input, grid), 2, peers, baseline_name="PyTorch"
    )


def _drawn(draw: Draw) -> Call:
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
        named("grid_sample", *settings),
        [torch.rand(images, channels, side, side), grid],
    )
    return Call(sample(torch.nn.functional), sample, tensors, 2, 1, sample(torch.ops.xla_ops), True)


DRAWS = {"grid_sample": _drawn}

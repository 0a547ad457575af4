"""The demo with no model: suppress candidate boxes, crop the survivors and take a gradient."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import numpy as np
import torch

from torch_bridge.demo import pictures, pipelines, proposals
from torch_bridge.demo.timing import print_times


def demonstrate(image: np.ndarray, output: Path) -> bool:
    """Whether all results agree."""
    boxes, scores = proposals.propose(image)
    inputs = image.transpose(2, 0, 1)[None].copy(), boxes, scores
    arrays, tensors = (
        jax.device_put(inputs, jax.local_devices(backend="cpu")[0]),
        [*map(torch.tensor, inputs)],
    )
    runs: dict[str, Callable[[], Any]] = {
        "torchvision": functools.partial(pipelines.in_torch, torch.ops.torchvision, *tensors),
        "torch.ops.xla_ops": functools.partial(pipelines.in_torch, torch.ops.xla_ops, *tensors),
        "jax.jit": lambda: jax.block_until_ready(pipelines.in_jax(*arrays)),
    }
    # In float32, torchvision's own gradient is off by 4e-4 where many samples share a pixel.
    exact = pipelines.in_torch(torch.ops.torchvision, tensors[0].double(), *tensors[1:])
    stock, (kept, crops, gradient), padded = (
        [*map(np.asarray, results)]
        for results in (exact, runs["torch.ops.xla_ops"](), runs["jax.jit"]())
    )
    count = np.count_nonzero(padded[0] >= 0)
    from_jax = padded[0][:count].astype(kept.dtype), padded[1][:count], padded[2]
    triples = list(zip((kept, crops, gradient), from_jax, stock, strict=True))
    same_bits = all(ours.tobytes() == other.tobytes() for ours, other, _ in triples)
    as_stock = np.array_equal(kept, stock[0]) and all(
        np.allclose(ours, other, rtol=0, atol=1e-4 * np.abs(other).max())
        for ours, _, other in triples[1:]
    )
    pictures.draw(output, image, boxes[kept], crops, gradient)

    height, width, _ = image.shape
    print(f"{width} x {height} pixels, {len(boxes)} candidate boxes, {len(kept)} objects")
    print(f"JAX and PyTorch agree to the bit: {'yes' if same_bits else 'NO'}")
    print(f"Equal to torchvision but for rounding: {'yes' if as_stock else 'NO'}")
    print_times(runs, repeats=21)
    return same_bits and as_stock

"""The race of `paste_masks`, with a threshold."""

import functools
from typing import Any

import numpy as np
import torch
from torchvision.models.detection.roi_heads import paste_masks_in_image

import xla_ops
from benchmarks.harness.draws import Call, Draw, named
from benchmarks.harness.race import Race, jax_run, torch_run
from torch_bridge import ops

COUNT, SIZE = 100, (800, 1333)
TARGETS = {"paste_masks": 8}
GPU_TARGET = 10


def arrays_of(seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(seed)
    size = np.exp(rng.uniform(np.log(20), np.log(500), (COUNT, 2)))
    corner = rng.random((COUNT, 2)) * (SIZE[::-1] - size)
    boxes = np.hstack([corner, corner + size]).astype(np.float32)
    return rng.random((COUNT, 1, 28, 28), np.float32), boxes


def ours(module: Any) -> Any:
    return functools.partial(module.paste_masks, image_size=SIZE, threshold=0.5)


def subject(name: str) -> dict[str, Any]:
    return dict(function=ours(ops), arrays=arrays_of(), maps=1, has_layout=False)


def profiles(result: Any) -> list[np.ndarray]:
    """Running counts along each axis, since a rounding can move a pixel across the threshold."""
    return [np.asarray(result).sum(axis).cumsum(-1, np.float64) for axis in (2, 3)]


def races(name: str) -> list[Race]:
    arrays = arrays_of()
    peers = {
        "torchvision": lambda: torch_run(lambda *xs: paste_masks_in_image(*xs, SIZE) > 0.5, *arrays)
    }
    runs = torch_run(ours(ops), *arrays), jax_run(ours(xla_ops), *arrays)
    return [Race(name, TARGETS[name], peers, *runs, profiles)]


def _drawn(draw: Draw) -> Call:
    count, side, out = draw.usual("boxes", "side", "out")
    draw.limit(2 * count * (side**2 + out**2), count * (5e4 + side**2))
    return Call(
        lambda *xs: paste_masks_in_image(*xs, (side, side)),
        named("paste_masks", side),
        [torch.rand(count, 1, out, out), draw.boxes(count, side)],
    )


DRAWS = {"paste_masks": _drawn}

"""A rotated IoU loss and its gradients, against the reference form under `jax.jit`."""

import functools
from typing import Any

import numpy as np
import torch

import xla_ops
from benchmarks.harness.draws import Call, Draw, named
from benchmarks.harness.race import Race, jax_training, torch_training
from torch_bridge import ops

PAIRS = 100_000
TARGETS = {"iou_paired": 5}


def arrays_of(seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Targets, and predictions near them."""
    rng = np.random.default_rng(seed)
    true = rng.uniform([0, 0, 20, 20, -90], [1024, 1024, 120, 120, 90], (PAIRS, 5))
    return true.astype(np.float32), (true + rng.normal(0, [6, 6, 3, 3, 15], true.shape)).astype(
        np.float32
    )


def subject(name: str) -> dict[str, Any]:
    return dict(function=ops.paired_iou_rotated, arrays=arrays_of(), maps=2, has_layout=False)


def races(name: str) -> list[Race]:
    step: Any = np.ones(PAIRS, np.float32), 2, *arrays_of()
    plain = functools.partial(xla_ops.paired_iou_rotated, implementation="xla")
    ours = (
        torch_training(ops.paired_iou_rotated, *step),
        jax_training(xla_ops.paired_iou_rotated, *step),
    )
    return [
        Race(
            f"{name} train",
            TARGETS[name],
            {"reference form": lambda: jax_training(plain, *step)},
            *ours,
        )
    ]


def _drawn(draw: Draw) -> Call:
    count = draw.size("pairs", 1, PAIRS)
    return Call(
        None, named("paired_iou_rotated"), [torch.from_numpy(x[:count]) for x in arrays_of()], 2
    )


DRAWS = {"paired_iou_rotated": _drawn}

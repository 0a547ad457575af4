"""The race of `mask_iou`."""

from typing import Any

import numpy as np

import xla_ops
from benchmarks import workloads
from benchmarks.race import Race, jax_run, torch_run
from benchmarks.timing import Run
from torch_bridge import ops

TARGETS = {"mask_iou": 5}
GPU_TARGET = 10


def with_a_product(masks1: Any, masks2: Any) -> Any:
    first, second = masks1.flatten(1).float(), masks2.flatten(1).float()
    overlap = first @ second.T
    return overlap / (first.sum(1)[:, None] + second.sum(1) - overlap).clamp(min=1)


def races(name: str) -> list[Race]:
    arrays = workloads.masks(name)

    def pycocotools() -> Run:
        from pycocotools import mask

        # It reads by columns, and IoU does not mind masks that are turned.
        turned = [array.view(np.uint8).T for array in arrays]
        return lambda: mask.iou(*map(mask.encode, turned), [0] * len(arrays[1]))

    peers = {"PyTorch": lambda: torch_run(with_a_product, *arrays), "pycocotools": pycocotools}
    ours = torch_run(ops.mask_iou, *arrays), jax_run(xla_ops.mask_iou, *arrays)
    return [Race(name, TARGETS[name], peers, *ours)]

"""The race of `mask_iou`."""

import functools
from typing import Any

import numpy as np
import torch
from torch import Tensor

import xla_ops
from benchmarks.harness.draws import Call, Draw, named
from benchmarks.harness.race import Race, jax_run, torch_run
from benchmarks.harness.timing import Run
from benchmarks.operators import workloads
from benchmarks.operators.nms import by_matrix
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


def _discs(draw: Draw, count: int, side: int) -> Tensor:
    draw.limit(3 * count * side**2, count**2 * side**2 / 20)
    x, y, diameter = draw.turned(count, side)[:, :3, None, None].unbind(1)
    return (torch.arange(side) - x).hypot(torch.arange(side)[:, None] - y) < diameter / 2


def _drawn_iou(draw: Draw) -> Call:
    *counts, side = (
        draw.size("masks", 1, 1000),
        draw.size("other masks", 1, 1000),
        draw.size("side"),
    )
    return Call(with_a_product, named("mask_iou"), [_discs(draw, n, side) for n in counts])


def _drawn_nms(draw: Draw) -> Call:
    masks = _discs(draw, draw.size("masks", 1, 1000), draw.size("side"))
    baseline = functools.partial(by_matrix, with_a_product, 0.5)
    return Call(baseline, named("mask_nms", 0.5), [masks, torch.rand(len(masks))])


DRAWS = {"mask_iou": _drawn_iou, "mask_nms": _drawn_nms}

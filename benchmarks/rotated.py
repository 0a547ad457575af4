"""The race of rotated IoU, and the other rotated operators beside their upright kin."""

import functools
from collections.abc import Iterator

import numpy as np
import torch
import torchvision

import xla_ops
from benchmarks import workloads
from benchmarks.properties import Figure
from benchmarks.race import Race, jax_run, torch_run, torch_training
from benchmarks.timing import median_ms
from torch_bridge import ops

TARGETS = {"iou_rotated": 150}


def races(name: str) -> list[Race]:
    boxes = workloads.rotated(name)
    stock = functools.partial(torchvision.ops.box_iou, fmt="cxcywhr")
    portable = functools.partial(xla_ops.box_iou_rotated, implementation="xla")
    if hasattr(torch.ops.torchvision, "box_iou_rotated"):
        peers = {"torchvision": lambda: torch_run(stock, *boxes)}
    else:  # As in 0.26.
        peers = {"reference form": lambda: jax_run(portable, *boxes)}
    ours = torch_run(ops.box_iou_rotated, *boxes), jax_run(xla_ops.box_iou_rotated, *boxes)
    return [Race(name, TARGETS[name], peers, *ours)]


def figures(rounds: int) -> Iterator[Figure]:
    for name in ("nms_small", "nms_rpn", "nms_classes", "nms_aerial"):
        boxes, scores, labels, threshold = workloads.nms(name)
        upright, rotated, ranks, classes = map(
            torch.from_numpy, (boxes, workloads.turned(boxes), scores, labels)
        )
        idxs = classes if labels.any() else None
        runs = {
            "upright": functools.partial(ops.padded_nms, upright, ranks, threshold, idxs=idxs),
            "rotated": functools.partial(
                ops.padded_nms_rotated, rotated, ranks, threshold, idxs=idxs
            ),
        }
        ms = median_ms(runs, rounds)
        yield Figure(name, "nms_rotated / nms", ms["rotated"] / ms["upright"], 5)

    _, features, rois, arguments = workloads.roi("align_box_head")
    arguments = {name: value for name, value in arguments.items() if name != "aligned"}
    calls = {
        "upright": (functools.partial(ops.roi_align, **arguments, aligned=True), rois),
        "rotated": (
            functools.partial(ops.roi_align_rotated, **arguments),
            np.c_[rois[:, :1], workloads.turned(rois[:, 1:])],
        ),
    }
    grad = np.ones((len(rois), features.shape[1], *[arguments["output_size"]] * 2), np.float32)
    ms = median_ms({kind: torch_run(f, features, b) for kind, (f, b) in calls.items()}, rounds)
    yield Figure(
        "align_box_head", "roi_align_rotated / roi_align", ms["rotated"] / ms["upright"], None
    )
    ms = median_ms(
        {kind: torch_training(f, grad, 1, features, b) for kind, (f, b) in calls.items()}, rounds
    )
    yield Figure(
        "align_box_head train", "roi_align_rotated / roi_align", ms["rotated"] / ms["upright"], None
    )

"""The race of rotated IoU, and the other rotated operators beside their upright kin."""

import functools
import math
from collections.abc import Iterator

import numpy as np
import torch
import torchvision
from torch import Tensor

import xla_ops
from benchmarks.harness.draws import Call, Draw, named
from benchmarks.harness.race import Race, jax_run, torch_run, torch_training
from benchmarks.harness.timing import median_ms
from benchmarks.operators import workloads
from benchmarks.shapes.properties import Figure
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


def _drawn_iou(draw: Draw) -> Call:
    counts = draw.size("boxes"), draw.size("other boxes", 1, 10_000)
    draw.limit(math.prod(counts), 200 * math.prod(counts))
    baseline = functools.partial(torchvision.ops.box_iou, fmt="cxcywhr")
    return Call(baseline, named("box_iou_rotated"), [draw.turned(count, 800) for count in counts])


def _drawn_align(draw: Draw) -> Call:
    channels, images, side, count, out = draw.usual("channels", "images", "side", "boxes", "out")
    each, samples = -(-count // images), out * (ratio := draw.choice("ratio", 1, 2))
    values = images * each * samples**2 * (channels + 2)
    draw.limit(2 * images * channels * side**2 + 3 * values, 2 * values)
    steps = (torch.arange(samples) + 0.5) / samples - 0.5

    def with_grid_sample(input: Tensor, boxes: Tensor) -> Tensor:
        x, y, width, height, angle = boxes[..., None, None].unbind(2)
        u, v, cos, sin = (
            width * steps,
            height * steps[:, None],
            angle.deg2rad().cos(),
            angle.deg2rad().sin(),
        )
        grid = torch.stack([x + u * cos + v * sin, y + v * cos - u * sin], -1) * (2 / side) - 1
        sampled = torch.nn.functional.grid_sample(input, grid.flatten(1, 2), align_corners=False)
        return (
            torch.nn.functional.avg_pool2d(sampled, ratio).unflatten(2, (each, out)).transpose(1, 2)
        )

    tensors = [
        torch.rand(images, channels, side, side),
        draw.turned(images * each, side).view(images, each, 5),
    ]
    return Call(
        with_grid_sample, named("roi_align_rotated", out, sampling_ratio=ratio), tensors, 1, 1
    )


DRAWS = {"box_iou_rotated": _drawn_iou, "roi_align_rotated": _drawn_align}

"""The races of `multiclass_nms`, as a YOLO ends: every class is a candidate."""

import functools
from typing import Any

import numpy as np
import torch
import torchvision
from torch import Tensor

import xla_ops
from benchmarks.harness.draws import Call, Draw, named
from benchmarks.harness.peers import onnx_peers
from benchmarks.harness.race import Race, jax_run, torch_run
from torch_bridge import ops

BATCH, ANCHORS, CLASSES, IOU, KEPT = 8, 8400, 80, 0.7, 300
SCORE_THRESHOLDS = {"yolo_predict": 0.25, "yolo_validate": 0.001}
TARGETS = {"yolo_predict": 1.8, "yolo_validate": 2}
GPU_TARGET = 10


def arrays_of(seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Each image has 20 objects, each with 10 sure anchors and 30 unsure ones."""
    rng, shape = np.random.default_rng(seed), (BATCH, ANCHORS)
    centre, size = rng.uniform(0, 640, (*shape, 2)), rng.uniform(10, 130, (*shape, 2))
    logits = rng.normal(-11.5, 1.7, (*shape, CLASSES))
    for image in range(BATCH):
        for near in rng.permutation(ANCHORS)[:800].reshape(20, 40):
            side = rng.uniform(20, 220, 2)
            centre[image, near] = rng.uniform(0, 640, 2) + side * rng.normal(0, 0.03, (40, 2))
            size[image, near] = side * rng.normal(1, 0.05, (40, 2))
            logits[image, near, rng.integers(CLASSES)] = rng.normal(np.repeat([1, -4], [10, 30]))
    boxes = np.concatenate([centre - size / 2, centre + size / 2], -1)
    return boxes.astype(np.float32), (1 / (1 + np.exp(-logits))).astype(np.float32)


def ours(module: Any, name: str) -> Any:
    return functools.partial(
        module.multiclass_nms,
        iou_threshold=IOU,
        score_threshold=SCORE_THRESHOLDS[name],
        max_output_size=KEPT,
    )


def subject(name: str) -> dict[str, Any]:
    choose = ours(ops, name)
    return dict(
        function=lambda scores, boxes: choose(boxes, scores).boxes,
        arrays=arrays_of()[::-1],
        maps=1,
        has_layout=False,
    )


def races(name: str) -> list[Race]:
    (boxes, scores), threshold = arrays_of(), SCORE_THRESHOLDS[name]

    def of_image(boxes: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        rows, labels = (scores > threshold).nonzero(as_tuple=True)
        return rows[
            torchvision.ops.batched_nms(boxes[rows], scores[rows, labels], labels, IOU)[:KEPT]
        ]

    def kept_boxes(result: Any) -> list[np.ndarray]:
        if isinstance(result, np.ndarray):  # ONNX's (image, class, box), which are not yet ranked.
            each = [result[result[:, 0] == i].T for i in range(BATCH)]
            return [n[np.argsort(-scores[i, n, c], kind="stable")[:KEPT]] for i, c, n in each]
        rows = map(np.asarray, result if isinstance(result, list) else result[3])
        return [row[row >= 0] for row in rows]

    peers = {
        "torchvision": lambda: torch_run(lambda *arrays: [*map(of_image, *arrays)], boxes, scores),
        **onnx_peers(
            "NonMaxSuppression",
            {"0": boxes, "1": scores.swapaxes(1, 2).copy()},
            {"2": np.array([KEPT]), "3": np.array([IOU], "f"), "4": np.array([threshold], "f")},
            np.int64,
        ),
    }
    runs = torch_run(ours(ops, name), boxes, scores), jax_run(ours(xla_ops, name), boxes, scores)
    return [Race(name, TARGETS[name], peers, *runs, kept_boxes)]


def _drawn(draw: Draw) -> Call:
    (images, count), classes = draw.usual("images", "boxes"), draw.size("classes", 1, 128)
    least = draw.choice("least score", 0.5, 0.9, 0.99)
    draw.limit(images * count * (classes + 4), images * classes * (count * (1 - least)) ** 2 / 2)
    tensors = [
        draw.boxes(images * count, 800).view(images, count, 4),
        torch.rand(images, count, classes),
    ]

    def of_image(boxes: Tensor, scores: Tensor) -> Tensor:
        rows, labels = (scores > least).nonzero(as_tuple=True)
        boxes, scores = boxes[rows], scores[rows, labels]
        kept = torchvision.ops.batched_nms(boxes, scores, labels, 0.5)[:100]
        return boxes[kept], scores[kept], labels[kept]  # type: ignore[return-value]

    ours = named("multiclass_nms", 0.5, score_threshold=least)
    return Call(lambda *xs: [*map(of_image, *xs)], ours, tensors)


DRAWS = {"multiclass_nms": _drawn}

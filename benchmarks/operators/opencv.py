"""The races of rotated and soft NMS, whose peer is OpenCV."""

import functools
from typing import Any

import numpy as np
import torch
import torchvision
from torch import Tensor

import xla_ops
from benchmarks.harness.draws import Call, Draw, named
from benchmarks.harness.race import Race, jax_run, torch_run
from benchmarks.harness.timing import Run
from benchmarks.operators import workloads
from benchmarks.operators.nms import by_matrix, kept_indices
from torch_bridge import ops

TARGETS = {"rotated_nms": 1, "soft_nms_linear": 1, "soft_nms_gaussian": 1}
BOXES = 2000
_rotated_by_matrix = functools.partial(
    by_matrix, functools.partial(torchvision.ops.box_iou, fmt="cxcywhr"), 0.7
)


def _rotated(name: str, upright: np.ndarray, scores: np.ndarray) -> Race:
    boxes = workloads.turned(upright)

    def opencv() -> Run:
        import cv2

        rectangles = [((x, y), (w, h), -degrees) for x, y, w, h, degrees in boxes.tolist()]
        return lambda: cv2.dnn.NMSBoxesRotated(rectangles, scores, 0, 0.7)

    # OpenCV is not the baseline, since it takes the IoU of nested boxes to be 1.
    peers = {"torchvision": lambda: torch_run(_rotated_by_matrix, boxes, scores), "opencv": opencv}
    in_torch, in_jax = (functools.partial(m.nms_rotated, iou_threshold=0.7) for m in (ops, xla_ops))
    ours = torch_run(in_torch, boxes, scores), jax_run(in_jax, boxes, scores)
    return Race(name, TARGETS[name], peers, *ours, kept_indices)


def _soft(name: str, boxes: np.ndarray, scores: np.ndarray) -> Race:
    # OpenCV takes whole numbers, and lowers a score only above the threshold: no IoU equals this.
    boxes, method, threshold = boxes.round(), name.rpartition("_")[2], 0.300123

    def opencv() -> Run:
        import cv2

        rectangles = np.c_[boxes[:, :2], boxes[:, 2:] - boxes[:, :2]].astype(np.int32)
        kind = getattr(cv2.dnn, f"SoftNMSMethod_SOFTNMS_{method.upper()}")
        return lambda: cv2.dnn.softNMSBoxes(rectangles, scores, 1e-3, threshold, 0, 0.5, kind)[::-1]

    def kept_scores(result: Any) -> list[np.ndarray]:
        return [np.asarray(result[1]).ravel()[np.asarray(result[0]).ravel() >= 0]]

    in_torch, in_jax = (
        functools.partial(m.soft_nms, iou_threshold=threshold, method=method)
        for m in (ops, xla_ops)
    )
    ours = torch_run(in_torch, boxes, scores), jax_run(in_jax, boxes, scores)
    return Race(name, TARGETS[name], {"opencv": opencv}, *ours, kept_scores)


def races(name: str) -> list[Race]:
    boxes, scores = (array[:BOXES] for array in workloads.nms("nms_rpn")[:2])
    return [(_soft if name.startswith("soft") else _rotated)(name, boxes, scores + 0.01)]


def _drawn_rotated(draw: Draw) -> Call:
    count = draw.size("boxes", 1, 3000)
    return Call(
        _rotated_by_matrix, named("nms_rotated", 0.7), [draw.turned(count, 800), torch.rand(count)]
    )


def _drawn_soft(draw: Draw) -> Call:
    def with_a_loop(boxes: Tensor, scores: Tensor) -> list[Tensor]:
        kept, scores = [], scores.clone()
        while scores[best := scores.argmax()] > 1e-3:
            kept.append(best)
            overlaps = torchvision.ops.box_iou(boxes[best, None], boxes)[0]
            scores *= torch.where(overlaps > 0.3, 1 - overlaps, 1)
        return kept

    count = draw.size("boxes", 1, 3000)
    return Call(with_a_loop, named("soft_nms"), [draw.boxes(count, 800), torch.rand(count)])


DRAWS = {"nms_rotated": _drawn_rotated, "soft_nms": _drawn_soft}

"""The races of non-maximum suppression."""

import functools
from typing import Any

import numpy as np
import torch
import torchvision
from torch import Tensor

import xla_ops
from benchmarks.harness.draws import Call, Draw, Function, named
from benchmarks.harness.peers import onnx_peers
from benchmarks.harness.race import Race, jax_run, torch_run
from benchmarks.harness.timing import Run
from benchmarks.operators import workloads
from torch_bridge import ops

TARGETS = {"nms_small": 1.3, "nms_rpn": 7, "nms_capped": 4.5, "nms_classes": 15, "nms_aerial": 20}


def kept_indices(result: Any) -> list[np.ndarray]:
    if isinstance(result, (tuple, ops.NmsResult, xla_ops.NmsResult)):
        return [np.asarray(result[0])[: int(result[1])]]
    indices = np.asarray(result)
    return [indices[indices[:, 2] >= 0, 2] if indices.ndim == 2 else indices]


def by_matrix(iou: Function, threshold: float, boxes: Tensor, scores: Tensor) -> np.ndarray:
    """Greedy NMS for any overlap."""
    drops, kept = (iou(boxes, boxes) > threshold).numpy(), list[int]()
    for index in scores.argsort(descending=True, stable=True).tolist():
        kept += [] if drops[index, kept].any() else [index]
    return np.array(kept)


def races(name: str) -> list[Race]:
    boxes, scores, labels, threshold = workloads.nms(name)
    limit = workloads.NMS_LIMIT.get(name)
    # For the peers that know no classes.
    apart = (boxes + labels[:, None] * (boxes.max() + 1)).astype(np.float32)

    def lsnms() -> Run:
        import lsnms

        # Its default score threshold is 0, which would drop a box.
        wide_boxes, lifted = apart.astype(np.float64), scores.astype(np.float64) + 1
        return lambda: lsnms.nms(wide_boxes, lifted, iou_threshold=threshold)[:limit]

    def baseline(boxes: Any, scores: Any, classes: Any = None) -> Any:
        if classes is None:
            return torchvision.ops.nms(boxes, scores, threshold)
        return torchvision.ops.batched_nms(boxes, scores, classes, threshold)[:limit]

    def in_torch(boxes: Any, scores: Any, classes: Any = None) -> Any:
        if limit is not None:
            return ops.padded_nms(boxes, scores, threshold, idxs=classes, max_output_size=limit)
        if classes is None:
            return ops.nms(boxes, scores, threshold)
        return ops.batched_nms(boxes, scores, classes, threshold)

    def in_jax(boxes: Any, scores: Any, classes: Any = None) -> Any:
        if classes is None:
            return xla_ops.nms(boxes, scores, threshold, max_output_size=limit)
        return xla_ops.batched_nms(boxes, scores, classes, threshold, max_output_size=limit)

    arrays = [boxes, scores, labels] if labels.any() else [boxes, scores]
    peers = {
        "torchvision": lambda: torch_run(baseline, *arrays),
        **onnx_peers(
            "NonMaxSuppression",
            {"0": apart[None], "1": scores[None, None]},
            {"2": np.array([limit or len(boxes)]), "3": np.array([threshold], np.float32)},
            np.int64,
        ),
        "lsnms": lsnms,
    }
    ours = torch_run(in_torch, *arrays), jax_run(in_jax, *arrays)
    return [Race(name, TARGETS[name], peers, *ours, kept_indices)]


def _drawn(name: str, draw: Draw) -> Call:
    count = draw.size("boxes")
    tensors = [draw.boxes(count, 800), torch.rand(count)]
    if name == "batched_nms":
        tensors.append(torch.randint(draw.size("classes", 1, 128), (count,)))
    suppress = named(name, draw.choice("threshold", 0.3, 0.5, 0.7, 0.9))
    raw = suppress(torch.ops.xla_ops) if name == "nms" else None
    return Call(suppress(torchvision.ops), suppress, tensors, raw=raw, is_accelerated=True)


DRAWS = {name: functools.partial(_drawn, name) for name in ("nms", "batched_nms")}

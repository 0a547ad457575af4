"""Whole torchvision detectors, with and without `accelerate()`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torchvision.models import detection

import torch_bridge
from benchmarks import workloads
from benchmarks.timing import Run, median_ms

HEIGHT, WIDTH = 480, 640
MODELS = {
    "Faster R-CNN": detection.fasterrcnn_resnet50_fpn,
    "Mask R-CNN": detection.maskrcnn_resnet50_fpn,
}


@dataclass
class Gain:
    model: str
    step: str
    stock_ms: float
    accelerated_ms: float


def _accelerated(run: Run) -> Run:
    def inside() -> object:
        with torch_bridge.accelerate():
            return run()

    return inside


def _steps(model: torch.nn.Module) -> dict[str, Run]:
    images = [torch.rand(3, HEIGHT, WIDTH)]
    boxes, _ = workloads.clustered_boxes(np.random.default_rng(0), 8, 8, HEIGHT, WIDTH, (32, 300))
    truth = {
        "boxes": torch.from_numpy(boxes),
        "labels": torch.arange(1, 9),
        "masks": torch.rand(8, HEIGHT, WIDTH) < 0.5,
    }
    # The weights stay as they are, so that both sides do the same work at every step.
    optimizer = torch.optim.SGD(model.parameters(), lr=0, momentum=0.9)

    @torch.inference_mode()
    def infer() -> Any:
        return model.eval()(images)

    def train() -> None:
        torch.manual_seed(0)
        optimizer.zero_grad()
        torch.stack([*model.train()(images, [truth]).values()]).sum().backward()
        optimizer.step()

    # Training first, since it gives the norm layers the statistics that inference needs.
    return {"training step": train, "inference": infer}


def gains(rounds: int) -> Iterator[Gain]:
    for name, build in MODELS.items():
        torch.manual_seed(0)
        model = build(weights=None, weights_backbone=None, min_size=HEIGHT, box_score_thresh=0.012)
        for layer in model.modules():
            if isinstance(layer, torch.nn.BatchNorm2d):
                layer.momentum = 1
        for step, run in _steps(model).items():
            run()
            ms = median_ms({"stock": run, "ours": _accelerated(run)}, rounds, most_seconds=30)
            yield Gain(name, step, ms["stock"], ms["ours"])

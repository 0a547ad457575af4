"""Whole detectors of other libraries, with and without `accelerate()`."""

import contextlib
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

import torch_bridge
from benchmarks.harness.timing import Run, median_ms
from benchmarks.operators import workloads

HEIGHT, WIDTH = 480, 640
OBJECTS = 8
# `make mmcv-reference` builds it.
COMPILED_MMCV = Path("build/mmcv/bin/python")
# For each kind of step, stock's run and ours.
Steps = Iterator[tuple[str, Run, Run]]


@dataclass
class Gain:
    model: str
    step: str
    stock_ms: float
    accelerated_ms: float
    target: float


def _both_ways(step: str, run: Run) -> tuple[str, Run, Run]:
    def accelerated() -> object:
        with torch_bridge.accelerate():
            return run()

    return step, run, accelerated


def _steps(model: Any, loss: Callable[[], Any], detect: Run) -> Steps:
    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1
    # The weights stay as they are, so that both sides do the same work at every step.
    optimizer = torch.optim.SGD(model.parameters(), lr=0, momentum=0.9)

    def train() -> None:
        torch.manual_seed(0)
        optimizer.zero_grad()
        loss().backward()
        optimizer.step()

    # Training first, since it gives the norm layers the statistics that inference needs.
    model.train()
    yield _both_ways("training step", train)
    model.eval()
    yield _both_ways("inference", torch.inference_mode()(detect))


def _truth() -> dict[str, torch.Tensor]:
    rng = np.random.default_rng(0)
    boxes, _ = workloads.clustered_boxes(rng, OBJECTS, OBJECTS, HEIGHT, WIDTH, (32, 300))
    return {
        "boxes": torch.from_numpy(boxes),
        "labels": torch.arange(1, OBJECTS + 1),
        "masks": torch.rand(OBJECTS, HEIGHT, WIDTH) < 0.5,
    }


def _from_torchvision(name: str) -> Steps:
    from torchvision.models import get_model

    model = get_model(name, weights_backbone=None, min_size=HEIGHT, box_score_thresh=0.012)
    images, truth = [torch.rand(3, HEIGHT, WIDTH)], [_truth()]
    return _steps(model, lambda: sum(model(images, truth).values()), lambda: model(images))


def _from_transformers(family: str, task: str, *stages: int) -> Steps:
    import transformers

    names = [f"stage{stage}" for stage in stages]
    backbone = {"backbone_config": transformers.ResNetConfig(out_features=names)} if stages else {}
    config = getattr(transformers, f"{family}Config")(num_labels=80, **backbone)
    model, truth = getattr(transformers, f"{family}For{task}")(config), _truth()
    images, boxes = torch.rand(1, 3, HEIGHT, WIDTH), torch.rand(OBJECTS, 4) * 0.4 + 0.2
    labels: dict[str, Any] = {"labels": [{"class_labels": truth["labels"], "boxes": boxes}]}
    if task != "ObjectDetection":
        labels = {"class_labels": [truth["labels"]], "mask_labels": [truth["masks"].float()]}
    return _steps(model, lambda: model(images, **labels).loss, lambda: model(images))


def _yolo() -> Steps:
    os.environ["YOLO_OFFLINE"] = "1"
    from ultralytics.nn.tasks import DetectionModel
    from ultralytics.utils.nms import non_max_suppression

    model = DetectionModel("yolo11n.yaml", verbose=False).eval()
    images = torch.rand(1, 3, HEIGHT, WIDTH)

    @torch.inference_mode()
    def validate() -> object:
        return non_max_suppression(model(images), 0.001, 0.7, multi_label=True)

    # Fresh heads score everything alike, and under the threshold.
    for head in model.model[-1].cv3:
        torch.nn.init.normal_(head[-1].bias, -10, 2)
    yield _both_ways("validation", validate)


def _from_mmdetection() -> Steps:
    """Each side is a process, since the compiled mmcv needs an older PyTorch."""

    def ask(worker: Any, step: str) -> None:
        print(step, file=worker.stdin, flush=True)
        if not worker.stdout.readline():
            raise RuntimeError("an mmdetection process has failed")

    if not COMPILED_MMCV.exists():
        raise ImportError("it needs `make mmcv-reference`")
    script = [str(Path(__file__).with_name("mmdetection_steps.py")), str(HEIGHT), str(WIDTH)]
    pipes: Any = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    with contextlib.ExitStack() as stack:
        stock, ours = (
            stack.enter_context(subprocess.Popen([*python, *script], **pipes))
            for python in ([str(COMPILED_MMCV), "-I"], [sys.executable, "-m", "torch_bridge"])
        )
        for step in ("training step", "inference"):
            yield step, partial(ask, stock, step), partial(ask, ours, step)


# With the targets of a training step, and of any other.
MODELS: dict[str, tuple[Callable[[], Steps], float, float]] = {
    "Deformable DETR": (
        partial(_from_transformers, "DeformableDetr", "ObjectDetection", 2, 3, 4),
        2.5,
        2.5,
    ),
    "Mask2Former": (
        partial(_from_transformers, "Mask2Former", "UniversalSegmentation", 1, 2, 3, 4),
        1,
        1,
    ),
    "RT-DETRv2": (partial(_from_transformers, "RTDetrV2", "ObjectDetection"), 1, 1),
    "Faster R-CNN": (partial(_from_torchvision, "fasterrcnn_resnet50_fpn"), 1, 1),
    "Mask R-CNN": (partial(_from_torchvision, "maskrcnn_resnet50_fpn"), 1.3, 1.5),
    "mmdetection's Mask R-CNN with DCNv2": (_from_mmdetection, 2, 1.6),
    # Last, since importing Ultralytics changes settings of PyTorch.
    "YOLO11n": (_yolo, 1, 1),
}


def gains(rounds: int, prefixes: tuple[str, ...] = ("",)) -> Iterator[Gain]:
    for name, (steps, training_target, target) in MODELS.items():
        if not name.startswith(prefixes):
            continue
        torch.manual_seed(0)
        try:
            for step, stock, ours in steps():
                stock(), ours()
                ms = median_ms({"stock": stock, "ours": ours}, rounds, most_seconds=30)
                aim = training_target if step == "training step" else target
                yield Gain(name, step, ms["stock"], ms["ours"], aim)
        except ImportError as error:
            print(f"{name} is left out: {error}")

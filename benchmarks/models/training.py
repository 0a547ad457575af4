"""A detector's jitted training step, beside stock PyTorch's."""

import copy
import functools
from collections.abc import Iterator
from typing import Any

import jax
import torch
from torchvision.models import get_model

import torch_bridge
from benchmarks.harness.timing import median_ms
from benchmarks.shapes.properties import Figure

# (images, side)
MODELS = {"maskrcnn_resnet50_fpn": (2, 320), "retinanet_resnet50_fpn": (2, 320)}
OBJECTS = 8


def _stock_step(model: Any, images: Any, targets: Any) -> Any:
    each = [{name: rows[i] for name, rows in targets.items()} for i in range(len(images))]
    total: Any = sum(model([*images], each).values())
    return torch.autograd.grad(total, [*model.parameters()])


def _jitted_step(model: Any, *batch: Any) -> Any:
    losses, params = torch_bridge.to_jax(torch_bridge.fixed_shape_loss(model), batch)

    def total(params: Any, batch: Any) -> Any:
        each, buffers = losses(params, *batch, buffers=losses.buffers, key=jax.random.key(0))
        return sum(each.values()), buffers

    step, arrays = jax.jit(jax.grad(total, has_aux=True)), jax.tree.map(torch.Tensor.numpy, batch)
    return lambda: jax.block_until_ready(step(params, arrays))


def figures(rounds: int) -> Iterator[Figure]:
    for name, (count, side) in MODELS.items():
        torch.manual_seed(0)
        model = get_model(name, weights_backbone=None, num_classes=4, min_size=side)
        images = torch.rand(count, 3, side, side)
        targets = {
            "boxes": (torch.rand(count, OBJECTS, 2, 2) * 0.4 + 0.1).cumsum(2).flatten(2) * side,
            "labels": torch.randint(1, 4, (count, OBJECTS)),
            "masks": torch.rand(count, OBJECTS, side, side) < 0.5,
            "valid": torch.ones(count, OBJECTS, dtype=torch.bool),
        }
        runs = {
            "stock": functools.partial(_stock_step, copy.deepcopy(model), images, targets),
            "jitted": _jitted_step(model, images, targets),
        }
        for run in runs.values():
            run()
        ms = median_ms(runs, rounds, most_seconds=20)
        yield Figure(name, f"stock step, ms for {count} images of {side}", ms["stock"], None)
        yield Figure(name, "jitted step / stock", ms["jitted"] / ms["stock"], 1.5)

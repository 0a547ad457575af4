"""The jax device beside eager PyTorch on the CPU."""

import copy
import functools
from collections.abc import Iterator
from typing import Any

import torch
import torchvision

from benchmarks.harness.timing import Run, median_ms
from benchmarks.shapes.properties import Figure, in_fresh_process, resident_megabytes
from torch_bridge import device

IMAGES = 16


def _training_step(model: torch.nn.Module, optimizer: Any, place: str, *batch: torch.Tensor) -> Run:
    model = copy.deepcopy(model).to(place)
    optimizer, (inputs, labels) = optimizer(model.parameters()), (t.to(place) for t in batch)

    def step() -> None:
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(inputs), labels).backward()
        optimizer.step()
        torch.accelerator.synchronize()

    return step


def _figures(rounds: int) -> Iterator[Figure]:
    x, trained = torch.ones(8, 8, device="jax"), torch.ones(8, 8, device="jax", requires_grad=True)
    small = {
        "x + x": lambda: x + x,
        "x.mul_(1.0)": lambda: x.mul_(1.0),
        "x @ x, with a gradient": lambda: trained @ x,
    }
    for name, ms in median_ms(small, rounds).items():
        yield Figure("jax device", f"us for {name}", 1e3 * ms, 100)

    batch = torch.randn(IMAGES, 3, 224, 224), torch.randint(1000, (IMAGES,))
    model, sgd = torchvision.models.resnet18(), functools.partial(torch.optim.SGD, momentum=0.9)
    steps = {place: _training_step(model, sgd, place, *batch) for place in ("cpu", "jax")}
    for step in 2 * [*steps.values()]:  # Compiles.
        step()
    times = median_ms(steps, rounds, most_seconds=20)
    yield Figure("jax device", "ResNet-18 training step / CPU", times["jax"] / times["cpu"], 2)

    layers = torch.nn.Linear(256, 256), torch.nn.ReLU(), torch.nn.Linear(256, 10)
    batch = torch.randn(64, 256), torch.randint(10, (64,))
    step, sizes = _training_step(torch.nn.Sequential(*layers), torch.optim.Adam, "jax", *batch), []
    for count in (100, 1000):
        for _ in range(count):
            step()
        sizes.append(resident_megabytes("VmRSS"))
    yield Figure("jax device", "MB gained over 1,000 steps", max(sizes[1] - sizes[0], 0), 5)


def _with_device(rounds: int) -> list[Figure]:
    device.register(replace_cuda=True)
    device.set_strict()
    return list(_figures(rounds))


def figures(rounds: int) -> list[Figure]:
    return in_fresh_process(_with_device, rounds)

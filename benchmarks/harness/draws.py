"""What a family needs to give the sweep calls of random sizes, each beside its baseline."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
import torchvision
from torch import Tensor

MOST_BYTES = 1e9
RANGES = dict(channels=(1, 512), images=(1, 128), side=(2, 800), boxes=(1, 10_000), out=(1, 224))


class TooLarge(Exception):
    """The sizes are to be drawn again."""


Function = Callable[..., Any]


@dataclass
class Call:
    baseline: Function | None
    # From `torch_bridge.ops` or `xla_ops`, and for the latter perhaps a `layout`.
    ours: Callable[..., Function]
    tensors: list[Tensor]
    # How many of the first tensors may get a gradient, and how many of them have a layout.
    trained: int = 0
    maps: int = 0
    # The same through `torch.ops.xla_ops`.
    raw: Function | None = None
    # Whether `accelerate()` reaches the baseline.
    is_accelerated: bool = False


class Draw:
    """Log-uniform sizes, which it notes by name."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng, self.sizes = rng, dict[str, Any]()

    def size(self, name: str, *bounds: int) -> int:
        low, high = bounds or RANGES[name]
        self.sizes[name] = int(math.exp(self.rng.uniform(math.log(low), math.log(high + 1))))
        return self.sizes[name]

    def usual(self, *names: str) -> list[int]:
        return [*map(self.size, names)]

    def choice(self, name: str, *options: Any) -> Any:
        self.sizes[name] = options[self.rng.integers(len(options))]
        return self.sizes[name]

    def limit(self, elements: float, nanoseconds: float) -> None:
        """Refuses what is too large, or so slow that timing the baseline would be a waste."""
        if 4 * elements > MOST_BYTES or nanoseconds > 2e9:
            raise TooLarge

    def boxes(self, count: int, side: float) -> Tensor:
        """Inside a square, with sides from a twentieth of it up."""
        size = side * 0.05 ** torch.rand(count, 1) * (0.5 + torch.rand(count, 2) / 2)
        corner = torch.rand(count, 2) * (side - size)
        return torch.cat([corner, corner + size], 1)

    def turned(self, count: int, side: float) -> Tensor:
        boxes = torchvision.ops.box_convert(self.boxes(count, side), "xyxy", "cxcywh")
        return torch.cat([boxes, torch.rand(count, 1) * 180], 1)


def named(name: str, *args: Any, **kwargs: Any) -> Callable[..., Function]:
    def of(module: Any, **more: Any) -> Function:
        return lambda *tensors: getattr(module, name)(*tensors, *args, **kwargs, **more)

    return of

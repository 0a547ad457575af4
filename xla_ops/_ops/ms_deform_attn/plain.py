"""The levels of `ms_deform_attn`, and its plain form."""

import functools
import itertools
import operator
from dataclasses import dataclass
from typing import Any

from xla_ops._core.arrays import Array, Namespace
from xla_ops._core.bilinear import as_table, sample
from xla_ops._core.checks import bad_argument
from xla_ops._core.operator import Settings

OP = "ms_deform_attn"
MAX_LEVELS = 16


@dataclass(unsafe_hash=True)
class Levels(Settings):
    # Each level's height and then its width.
    sizes: tuple[int, ...]

    def __post_init__(self) -> None:
        if len(self.sizes) not in range(2, 2 * MAX_LEVELS + 1, 2) or min(self.sizes) < 1:
            wanted = f"be 1 to {MAX_LEVELS} pairs of sizes from 1 up"
            raise bad_argument(OP, "spatial_shapes", wanted, list(self.sizes))

    @classmethod
    def of_pairs(cls, shapes: Any) -> "Levels":
        return cls(cls.flattened(shapes))

    @staticmethod
    def flattened(shapes: Any) -> tuple[int, ...]:
        try:
            pairs = shapes.tolist() if hasattr(shapes, "tolist") else shapes
            return tuple([operator.index(n) for height, width in pairs for n in (height, width)])
        except (TypeError, ValueError):
            wanted = "be a list of (height, width) integers that is known when tracing"
            raise bad_argument(OP, "spatial_shapes", wanted, shapes) from None

    @property
    def starts(self) -> list[int]:
        """Each level's first pixel, and then the number of all."""
        return [0, *itertools.accumulate(map(operator.mul, self.sizes[::2], self.sizes[1::2]))]

    def each(self) -> list[tuple[int, int, int]]:
        """The first pixel, height and width."""
        return [*zip(self.starts, self.sizes[::2], self.sizes[1::2], strict=False)]

    def attributes(self) -> dict[str, Any]:
        return {"level_shapes": tuple(map(float, self.sizes))}  # Array attributes are float64.


def attend(xp: Namespace, levels: Levels, value: Array, locations: Array, weights: Array) -> Any:
    (images, _, heads, depth), (queries, _, _, points) = value.shape, weights.shape[1:]

    locations, weights = xp.permute(locations, 5, 3, 4, 0, 2, 1), xp.permute(weights, 3, 4, 0, 2, 1)

    def of_point(level: int, table: Array, height: int, width: int, point: Any) -> Array:
        x, y, weight = (
            xp.pick(xp.pick(samples, 0, level), 0, point)
            for samples in (xp.pick(locations, 0, 0), xp.pick(locations, 0, 1), weights)
        )
        at = xp.product(y, height) - 0.5, xp.product(x, width) - 0.5
        return sample(xp, table, height, width, *at) * weight.reshape(images, heads, queries, 1)

    total = xp.full((images, heads, queries, depth), 0, value)
    for level, (start, height, width) in enumerate(levels.each() if points != 0 else []):
        table = as_table(xp, xp.permute(xp.narrow(value, 1, start, height * width), 0, 2, 1, 3))
        total = xp.total(points, functools.partial(of_point, level, table, height, width)) + total
    return [xp.permute(total, 0, 2, 1, 3).reshape(images, queries, heads * depth)]

"""The levels of `ms_deform_attn`, and its reference form."""

import functools
import itertools
import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass

from xla_ops._ops.bilinear import as_table, sample
from xla_ops.extend.arrays import Array, Arrays, Dim, Namespace
from xla_ops.extend.checks import bad_argument
from xla_ops.extend.operator import Attribute, Settings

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

    @staticmethod
    def flattened(shapes: Array | Sequence[Sequence[int]]) -> tuple[int, ...]:
        try:
            pairs = shapes.tolist() if hasattr(shapes, "tolist") else shapes
            return tuple([operator.index(n) for height, width in pairs for n in (height, width)])
        except (TypeError, ValueError):
            wanted = "be a list of (height, width) integers"
            raise bad_argument(OP, "spatial_shapes", wanted, shapes) from None

    @property
    def starts(self) -> list[int]:
        """Each level's first pixel, and then the number of all."""
        return [0, *itertools.accumulate(map(operator.mul, self.sizes[::2], self.sizes[1::2]))]

    def each(self) -> list[tuple[int, int, int]]:
        """The first pixel, height and width."""
        return [*zip(self.starts, self.sizes[::2], self.sizes[1::2], strict=False)]

    def attributes(self) -> dict[str, Attribute]:
        return {"level_shapes": tuple(map(float, self.sizes))}  # Array attributes are float64.


def levels_in(xp: Namespace, shapes: Array, pixels: Dim) -> tuple[Array, list[tuple[Array, ...]]]:
    """For `[B, L, 2 or 3]` shapes: whether each image's are sound, and as `Levels.each`."""
    start, is_sound, each = xp.zeros_like(shapes[:, 0, 0]), True, []
    for level in range(shapes.shape[1]):
        height, width = shapes[:, level, 0], shapes[:, level, 1]
        # By a division, since the product could overflow.
        fits = (width > 0) & (height > 0) & (height <= (pixels - start) // xp.clip(width, 1))
        is_sound = fits & is_sound
        if shapes.shape[2] == 3:
            is_sound = is_sound & (shapes[:, level, 2] == start)
        each.append((start, xp.where(is_sound, height, 0), xp.where(is_sound, width, 0)))
        start = start + each[-1][1] * each[-1][2]
    return is_sound & (start == pixels), each


def attend(
    xp: Namespace,
    levels: Levels,
    value: Array,
    locations: Array,
    weights: Array,
    shapes: Array | None = None,
) -> Arrays:
    (images, pixels, heads, depth), (queries, _, _, points) = value.shape, weights.shape[1:]
    if shapes is None:
        each: Sequence[Arrays] = levels.each()
    else:
        is_sound, sizes = levels_in(xp, shapes, pixels)
        each = [[n.reshape(images, 1, 1) for n in level] for level in sizes]
        zeros = xp.full((images, 1, 1, 1, 1, 1), 0, locations)
        locations = locations + xp.where(is_sound.reshape(zeros.shape), zeros, math.nan)
    locations, weights = xp.permute(locations, 5, 3, 4, 0, 2, 1), xp.permute(weights, 3, 4, 0, 2, 1)
    table = as_table(xp, xp.permute(value, 0, 2, 1, 3))

    def of_point(
        level: int, start: Array | int, height: Array | int, width: Array | int, point: Array | int
    ) -> Array:
        x, y, weight = (
            xp.pick(xp.pick(samples, 0, level), 0, point)
            for samples in (xp.pick(locations, 0, 0), xp.pick(locations, 0, 1), weights)
        )
        at = xp.product(y, height) - 0.5, xp.product(x, width) - 0.5
        found = sample(xp, table, height, width, *at, start)
        return found * weight.reshape(images, heads, queries, 1)

    total = xp.full((images, heads, queries, depth), 0, value)
    for level, place in enumerate(each if points != 0 else []):
        total = xp.total(points, functools.partial(of_point, level, *place)) + total
    return [xp.permute(total, 0, 2, 1, 3).reshape(images, queries, heads * depth)]

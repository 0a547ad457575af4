"""`ms_deform_attn`, a level at a time, in a form that JAX can differentiate."""

import itertools
from collections.abc import Sequence

import jax
import jax.numpy as jnp

from xla_ops._arrays import compute_dtype
from xla_ops._kernel import Params
from xla_ops._portable._bilinear import sample
from xla_ops._portable._exact import product


def levels_of(params: Params) -> list[tuple[int, int, int]]:
    """Each level's first pixel, height and width."""
    heights, widths = ([*map(int, params["level_shapes"][axis::2])] for axis in (0, 1))
    starts = itertools.accumulate((h * w for h, w in zip(heights, widths, strict=True)), initial=0)
    return list(zip(starts, heights, widths, strict=False))


def attend(operands: Sequence[jax.Array], params: Params) -> list[jax.Array]:
    value, locations, weights = (x.astype(compute_dtype(*operands)) for x in operands)
    (_, heads, depth), queries = value.shape, weights.shape[0]
    total = jnp.zeros((queries, heads, depth), value.dtype)
    each_head_and_point = jax.vmap(jax.vmap(sample, (None, 1, 1), 1), (2, 1, 1), 1)
    for level, (start, height, width) in enumerate(levels_of(params)):
        table = value[start : start + height * width].reshape(height, width, heads, depth)
        x, y = (
            product(locations[:, :, level, :, i], n) - 0.5 for i, n in enumerate((width, height))
        )
        total += (each_head_and_point(table, y, x) * weights[:, :, level, :, None]).sum(2)
    return [total.reshape(queries, heads * depth).astype(operands[0].dtype)]

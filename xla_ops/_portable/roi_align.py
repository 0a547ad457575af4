"""Where `roi_align` samples."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from xla_ops._kernel import Params
from xla_ops._portable._exact import product, quotient
from xla_ops._portable._loops import repeat
from xla_ops._portable._rois import Span, Taps

# Corners lie within 2^24 either way, so a bin has at most 2^25 samples.
_BISECTIONS = 26


def _count_while(holds: Callable[[jax.Array], jax.Array], end: jax.Array) -> jax.Array:
    """The first integer in `[0, end]` for which a falling condition fails."""

    def halve(_: jax.Array, bounds: Any) -> Any:
        low, high = bounds
        middle = (low + high) // 2
        is_below = holds(middle) & (low < high)
        return jnp.where(is_below, middle + 1, low), jnp.where(is_below, high, middle)

    return repeat(_BISECTIONS, halve, (jnp.zeros_like(end), end))[0]


def bilinear_taps(span: Span, bins: int, params: Params) -> Taps:
    """Two taps a sample: the pixel at or before it, and the next."""
    real, ratio, aligned = span.low.dtype, params["sampling_ratio"], params["aligned"]
    shift = 0.5 if aligned else 0.0
    start = span.low - shift
    length = (span.high - shift) - start
    size = quotient(length if aligned else jnp.maximum(length, 1), bins)
    origin = start + product(jnp.arange(bins, dtype=real), size)
    grid = jnp.broadcast_to(ratio if ratio > 0 else jnp.ceil(size).clip(0), origin.shape)
    extent = span.extent.astype(real)

    def position(sample: jax.Array) -> jax.Array:
        return origin + quotient(product(sample.astype(real) + 0.5, size), jnp.maximum(grid, 1))

    end = grid.astype(jnp.int32)
    begin = jnp.zeros_like(end)
    if ratio <= 0:  # A huge box has too many samples to visit those off the map.
        begin = _count_while(lambda sample: position(sample) < -1, end)
        end = _count_while(lambda sample: position(sample) <= extent, end)

    def at(step: jax.Array) -> tuple[jax.Array, jax.Array]:
        sample, side = begin + step // 2, step % 2
        where = position(sample)
        counts = (sample < end) & (where >= -1) & (where <= extent)
        where = where.clip(0, extent - 1)
        fraction = where - jnp.floor(where)
        pixel = jnp.minimum(where.astype(jnp.int32) + side, span.extent - 1)
        return pixel, jnp.where(counts, jnp.where(side == 0, 1 - fraction, fraction), 0)

    return Taps(2 * (end - begin), at, grid.astype(real))

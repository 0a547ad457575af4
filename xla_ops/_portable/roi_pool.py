"""The whole-pixel bins of `roi_pool` and `ps_roi_pool`, and the maxima of the first."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp

from xla_ops._arrays import compute_dtype
from xla_ops._kernel import Params
from xla_ops._portable._exact import product, quotient
from xla_ops._portable._rois import Maps, Span, Taps, Tile, map_tiles, upright


def pixel_taps(span: Span, bins: int, params: Params, position_sensitive: bool = False) -> Taps:
    """`ps_roi_pool` leaves out the pixel at a box's end, and the map's last row and column."""
    real, left_out = span.low.dtype, int(position_sensitive)
    start, stop = (jax.lax.round(end).astype(jnp.int32) for end in (span.low, span.high))
    size = quotient(jnp.maximum(stop - start + 1 - left_out, 1).astype(real), bins)
    edges = product(jnp.arange(bins + 1, dtype=real), size)
    begin, end = (
        (start + offset.astype(jnp.int32)).clip(0, span.extent - left_out)
        for offset in (jnp.floor(edges[:, :-1]), jnp.ceil(edges[:, 1:]))
    )

    def at(step: jax.Array) -> tuple[jax.Array, jax.Array]:
        return jnp.minimum(begin + step, span.extent - 1), (begin + step < end).astype(real)

    return Taps(end - begin, at, (end - begin).astype(real))


def maxima(operands: Sequence[jax.Array], params: Params) -> list[jax.Array]:
    """(rois, input) -> (output, argmax)"""
    rois, maps = operands[0].astype(compute_dtype(*operands)), Maps(params)
    table = maps.join(operands[1:])

    def compare(place: Any, weight: jax.Array, state: Any) -> Any:
        (best, argmax), here = state, table[place].astype(rois.dtype)
        wins = (weight != 0) & jnp.where(argmax < 0, ~jnp.isnan(here), here > best)
        return jnp.where(wins, here, best), jnp.where(wins, place[1][..., None], argmax)

    def pool(tile: Tile, zeros: jax.Array) -> list[jax.Array]:
        nothing = zeros, jnp.full(zeros.shape, -1, jnp.int32)
        best, argmax = tile.each_row(lambda i, state: tile.each_in_row(i, compare, state), nothing)
        return [jnp.where(tile.on_map, best, tile.fill), argmax]

    return map_tiles(rois, maps, upright(pixel_taps), pool, [table.dtype, jnp.int32])


def _places(rois: jax.Array, argmax: jax.Array, maps: Maps) -> tuple[Any, ...]:
    """Where in the table each maximum lies. -1 becomes a pixel past the end."""
    pixel = maps.channels_to_last(jnp.where(argmax < 0, jnp.asarray(maps.starts[-1]), argmax))
    return rois[:, 0, None, None, None].astype(jnp.int32), pixel, 0, jnp.arange(maps.channels)


def gather_maxima(operands: Sequence[jax.Array], params: Params) -> list[jax.Array]:
    """(rois, input, argmax) -> (the pixels that `argmax` names)"""
    (rois, features, argmax), maps = operands, Maps(params)
    pixels = maps.join([features]).at[_places(rois, argmax, maps)].get(mode="fill", fill_value=0)
    return [maps.channels_from_last(pixels)]


def scatter_to_maxima(operands: Sequence[jax.Array], params: Params) -> list[jax.Array]:
    """(rois, grad, argmax) -> (input gradient)"""
    (rois, grad, argmax), maps = operands, Maps(params)
    terms = maps.channels_to_last(grad).astype(compute_dtype(rois, grad))
    table = maps.zeros(terms.dtype).at[_places(rois, argmax, maps)].add(terms, mode="drop")
    return maps.split(table.astype(grad.dtype))

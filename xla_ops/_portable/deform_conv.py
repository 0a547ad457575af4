"""`deform_conv2d`, a tile of output pixels at a time, in a form that JAX can differentiate."""

import math
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp

from xla_ops._arrays import compute_dtype
from xla_ops._kernel import Params
from xla_ops._portable._bilinear import sample
from xla_ops._portable._loops import TILE_ELEMENTS

# Fewer rows than this would starve the matrix product.
_LEAST_TILE = 64


def convolve(operands: Sequence[jax.Array], params: Params) -> list[jax.Array]:
    real, last = compute_dtype(*operands), params["channels_last"]
    input, offset, weight, *optional = (operand.astype(real) for operand in operands)
    moves = [offset, *optional[: params["has_mask"]]]
    input, *moves = (array if last else jnp.moveaxis(array, 1, -1) for array in (input, *moves))
    images, height, width, channels = input.shape
    groups, group_outputs, group_channels, rows, columns = weight.shape
    _, out_height, out_width, depth = moves[0].shape
    taps, pixels = rows * columns, out_height * out_width
    offset_groups = depth // (2 * taps)

    # Images stay an axis of every array, so that XLA can shard it.
    known = math.prod(size for size in (images, taps, channels) if isinstance(size, int))
    size = jax.core.min_dim(max(TILE_ELEMENTS // max(known, 1), _LEAST_TILE), pixels)
    tiles = (pixels + size - 1) // size
    table = input.reshape(images, height, width, offset_groups, channels // offset_groups)
    tap_row, tap_column = jnp.indices((rows, columns), jnp.int32).reshape(2, taps)

    def tiled(array: jax.Array) -> jax.Array:
        """`[tiles, N, offset_groups, size, taps, numbers a tap]`"""
        each = offset_groups, taps, array.shape[-1] // (offset_groups * taps)
        flat = array.reshape(images, pixels, array.shape[-1])
        padded = jnp.pad(flat, [(0, 0), (0, tiles * size - pixels), (0, 0)])
        return padded.reshape(images, tiles, size, *each).transpose(1, 0, 3, 2, 4, 5)

    @jax.checkpoint
    def convolve_tile(tile: Any) -> jax.Array:
        pixel, offset, *mask = tile

        def position(out: jax.Array, tap: jax.Array, axis: str) -> jax.Array:
            start = out[:, None] * params[f"stride_{axis}"] - params[f"pad_{axis}"]
            at = (start + tap * params[f"dilation_{axis}"]).astype(real)
            # The pixels that pad the last tile must not read the map, which may hold a NaN.
            at = jnp.where(pixel[:, None] < pixels, at, -2) + offset[..., "hw".index(axis)]
            return at.reshape(images, offset_groups, size * taps)

        y = position(pixel // out_width, tap_row, "h")
        x = position(pixel % out_width, tap_column, "w")
        samples = jax.vmap(jax.vmap(sample, (2, 0, 0), 1))(table, y, x)
        samples = samples.reshape(images, size, taps, *table.shape[3:])
        if mask:
            samples *= jnp.moveaxis(mask[0], 1, 3)
        return jnp.einsum(
            "nptgc,goct->npgo",
            samples.reshape(images, size, taps, groups, group_channels),
            weight.reshape(groups, group_outputs, group_channels, taps),
            precision="high" if params["allow_tf32"] else "highest",
        )

    numbers = jnp.arange(tiles * size, dtype=jnp.int32).reshape(tiles, size)
    results = jax.lax.map(convolve_tile, (numbers, *map(tiled, moves))).swapaxes(0, 1)
    outputs = groups * group_outputs
    result = results.reshape(images, tiles * size, outputs)[:, :pixels]
    result = result.reshape(images, out_height, out_width, outputs)
    if params["has_bias"]:
        result += optional[-1]
    return [(result if last else jnp.moveaxis(result, -1, 1)).astype(operands[0].dtype)]

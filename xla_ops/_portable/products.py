"""The integer products in plain JAX. GPUs lack integer convolution, so it goes tap by tap."""

import math
from collections.abc import Sequence

import jax
import jax.numpy as jnp

from xla_ops._kernel import Params
from xla_ops._portable._loops import repeat
from xla_ops._products import AXES, out_extent


def multiply(operands: Sequence[jax.Array], params: Params) -> list[jax.Array]:
    input, weight, *bias = (operand.astype(params["dtype"]) for operand in operands)
    return [sum(bias, input @ (weight.T if params["transposed"] else weight))]


def convolve(operands: Sequence[jax.Array], params: Params) -> list[jax.Array]:
    input, weight, *bias = operands
    dtype, (groups, outputs, channels, *kernel) = params["dtype"], weight.shape
    sides = [out_extent(input.shape[2 + i], kernel[i], params, a) for i, a in enumerate(AXES)]
    maps = input.reshape(input.shape[0], groups, channels, *input.shape[2:])

    def add_tap(index: jax.Array, sums: jax.Array) -> jax.Array:
        read, taps = maps, jnp.unravel_index(index, kernel)
        for i, axis in enumerate(AXES):
            stride, outs = params[f"stride_{axis}"], jnp.arange(sides[i], dtype=jnp.int32)
            shift = taps[i] * params[f"dilation_{axis}"] - params[f"pad_{axis}"]
            if params["transposed"]:
                at = jnp.where((outs - shift) % stride == 0, (outs - shift) // stride, -1)
            else:
                at = outs * stride + shift
            beyond = jnp.where(at < 0, read.shape[3 + i], at)
            read = jnp.take(read, beyond, 3 + i, mode="fill", fill_value=0)
        factors = weight[(..., *taps)].astype(dtype)
        return sums + jnp.einsum("ngcdhw,goc->ngodhw", read.astype(dtype), factors)

    sums = jnp.zeros((input.shape[0], groups, outputs, *sides), dtype)
    sums = jax.lax.collapse(repeat(math.prod(kernel), add_tap, sums), 1, 3)
    return [sum((b[:, None, None, None] for b in bias), sums)]

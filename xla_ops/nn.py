"""Flax NNX layers."""

from __future__ import annotations

import math

import jax
import jax.numpy as jnp

from xla_ops._ops.deform_conv2d import deform_conv2d
from xla_ops._requirements import require
from xla_ops.extend.checks import Implementation, Layout, Size2d, bad_argument, pair
from xla_ops.extend.jax.arrays import ArrayInput

require("flax", "0.12", "xla_ops.nn", "xla-ops[flax]")

from flax import nnx  # noqa: E402

__all__ = ["DeformConv2d"]


class DeformConv2d(nnx.Module):
    """A Flax NNX layer: `layer(input, offset, mask=None)` calls `deform_conv2d`.

    It has an OIHW `weight` and a `bias`, which start as torchvision's do.

    Args:
        in_channels: Of the input.
        out_channels: Of the result.
        kernel_size: One number, or (rows, columns). So are `stride`, `padding` and `dilation`.
        stride: The step between outputs.
        padding: The zeros on each side of the input.
        dilation: The spacing of the taps.
        groups: Splits the channels, as in an ordinary convolution.
        bias: Whether it has one.
        layout: Where the channels lie in the input and the result: `"NCHW"` or `"NHWC"`.
        implementation: `"ffi"` for our compiled kernel, `"xla"` for plain JAX, or None for the
            kernel wherever there is one.
        param_dtype: The type of the weight and the bias.
        rngs: Draws their first values.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> from flax import nnx
        >>> layer = xla_ops.nn.DeformConv2d(2, 4, 3, padding=1, rngs=nnx.Rngs(0))
        >>> layer(jnp.ones((1, 2, 5, 5)), jnp.zeros((1, 18, 5, 5))).shape
        (1, 4, 5, 5)
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Size2d,
        stride: Size2d = 1,
        padding: Size2d | str = 0,
        dilation: Size2d = 1,
        groups: int = 1,
        bias: bool = True,
        *,
        layout: Layout = "NCHW",
        implementation: Implementation = None,
        param_dtype: jax.typing.DTypeLike = jnp.float32,
        rngs: nnx.Rngs,
    ) -> None:
        if groups < 1 or in_channels % groups or out_channels % groups:
            wanted = f"divide in_channels ({in_channels}) and out_channels ({out_channels})"
            raise bad_argument("DeformConv2d", "groups", wanted, groups)
        self.in_channels, self.out_channels, self.groups = in_channels, out_channels, groups
        self.kernel_size = pair("DeformConv2d", "kernel_size", kernel_size)
        self.stride = pair("DeformConv2d", "stride", stride)
        self.padding = (
            padding if isinstance(padding, str) else pair("DeformConv2d", "padding", padding)
        )
        self.dilation = pair("DeformConv2d", "dilation", dilation)
        self.layout, self.implementation = layout, implementation

        shape = (out_channels, in_channels // groups, *self.kernel_size)
        bound = max(math.prod(shape[1:]), 1) ** -0.5

        def uniform(shape: tuple[int, ...]) -> nnx.Param:
            return nnx.Param(jax.random.uniform(rngs.params(), shape, param_dtype, -bound, bound))

        self.weight = uniform(shape)
        self.bias = uniform((out_channels,)) if bias else nnx.data(None)

    def __call__(
        self, input: ArrayInput, offset: ArrayInput, mask: ArrayInput | None = None
    ) -> jax.Array:
        bias = None if self.bias is None else self.bias[...]
        window = self.stride, self.padding, self.dilation
        return deform_conv2d(
            input,
            offset,
            self.weight[...],
            bias,
            *window,
            mask,
            layout=self.layout,
            implementation=self.implementation,
        )

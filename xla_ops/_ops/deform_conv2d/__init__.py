"""Deformable convolution."""

from __future__ import annotations

from collections.abc import Iterable

import jax

from xla_ops._ops.deform_conv2d.reference import convolve
from xla_ops._ops.deform_conv2d.window import OP, DeformWindow, Pair
from xla_ops._ops.deform_conv2d.workspace import backward_bytes, forward_bytes
from xla_ops.extend.arrays import Dim, Spec
from xla_ops.extend.checks import Implementation, Layout, Size2d, bad_argument, check_shape, pair
from xla_ops.extend.jax.arrays import ArrayInput, as_array, as_optional
from xla_ops.extend.jax.eager import jitted
from xla_ops.extend.jax.launch import InJax
from xla_ops.extend.jax.params import with_channels_at
from xla_ops.extend.operator import Nonlinear, Operand, Operator, Role


def _shapes(
    window: DeformWindow,
    input: Spec,
    offset: Spec,
    weight: Spec,
    mask: Spec | None,
    bias: Spec | None,
) -> list[Spec]:
    *batch, images, channels, height, width = input.shape
    groups, group_outputs, _, rows, columns = weight.shape[-5:]
    if height < 1 or width < 1:
        raise bad_argument(OP, "the height and width of input", "be at least 1", (height, width))
    if rows < 1 or columns < 1:
        raise bad_argument(OP, "the kernel of weight", "be at least 1 by 1", (rows, columns))
    size = window.out_extent(0, height, rows), window.out_extent(1, width, columns)

    def map_shape(depth: Dim) -> tuple[Dim, ...]:
        return *batch, images, depth, *size

    depth, taps = offset.shape[-3], rows * columns
    if depth == 0 or depth % (2 * taps) or channels % (depth // (2 * taps)):
        wanted = f"be {2 * taps} times a number of offset groups that divides {channels}"
        raise bad_argument(OP, "the channels of offset", wanted, depth)
    check_shape(OP, "offset", offset, map_shape(depth))
    if mask:
        check_shape(OP, "mask", mask, map_shape(depth // 2))
    if bias:
        check_shape(OP, "bias", bias, (*batch, groups * group_outputs))
    return [Spec(map_shape(groups * group_outputs), input.dtype)]


DEFORM_CONV2D = Operator(
    OP,
    (
        Operand("input", "N C H W", Role.DATA, has_layout=True),
        Operand("offset", "N 2T OH OW", has_layout=True),
        Operand("weight", "G O/G C/G KH KW", is_shared=True),
        Operand("mask", "N T OH OW", has_layout=True),
        Operand("bias", "O", is_shared=True),
    ),
    (Operand("output", "N O OH OW", Role.DATA, like="input", has_layout=True),),
    _shapes,
    convolve,
    attributes=(
        *(f"{name}_{axis}" for name in ("stride", "pad", "dilation") for axis in "hw"),
        *("channels_last", "has_mask", "has_bias", "allow_tf32"),
    ),
    workspace=forward_bytes,
    derivative=Nonlinear(backward_bytes, skips_gradients=True),
)


def _padding(
    padding: Size2d | str, size: Pair, kernel: Pair, stride: Pair, dilation: Pair
) -> Iterable[Pair]:
    """(before, after)."""
    if not isinstance(padding, str):
        return (pair(OP, "padding", padding),) * 2
    if padding.lower() not in ("same", "valid"):
        raise bad_argument(OP, "padding", 'be an integer, a pair, "same" or "valid"', repr(padding))
    DeformWindow(stride, (0, 0), (0, 0), dilation)  # Refuses a stride of 0 before it divides.
    reach = [(k - 1) * d + 1 for k, d in zip(kernel, dilation, strict=True)]
    pads = jax.lax.padtype_to_pads(size, reach, stride, padding.upper())
    return zip(*((int(before), int(after)) for before, after in pads), strict=True)


@jitted
def deform_conv2d(
    input: ArrayInput,
    offset: ArrayInput,
    weight: ArrayInput,
    bias: ArrayInput | None = None,
    stride: Size2d = (1, 1),
    padding: Size2d | str = (0, 0),
    dilation: Size2d = (1, 1),
    mask: ArrayInput | None = None,
    *,
    layout: Layout = "NCHW",
    implementation: Implementation = None,
) -> jax.Array:
    """A convolution whose taps each sample bilinearly at a learned offset from their place.

    Args:
        input: `[N, C, H, W]`.
        offset: `[N, offset_groups * KH * KW * 2, OH, OW]`. For tap `t = (g * KH + i) * KW + j` of
            offset group `g`, channel `2t` moves the sample down and `2t + 1` to the right.
        weight: `[O, C / groups, KH, KW]`, in either layout.
        bias: `[O]`.
        stride: One number, or (rows, columns). So are `padding` and `dilation`.
        padding: Also "same" or "valid", as in `jax.lax.conv`.
        dilation: The spacing of the taps.
        mask: `[N, offset_groups * KH * KW, OH, OW]`. Channel `t` multiplies the sample (v2).
        layout: Of the input, offset, mask and result.
        implementation: `"ffi"` for our compiled kernel, `"xla"` for plain JAX, or None for the
            kernel wherever there is one.

    Returns:
        `[N, O, OH, OW]` in the input's type.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> image = jnp.arange(16.0).reshape(1, 1, 4, 4)
        >>> one_down = jnp.ones((1, 2, 4, 4)) * jnp.array([1.0, 0]).reshape(2, 1, 1)
        >>> xla_ops.deform_conv2d(image, one_down, jnp.ones((1, 1, 1, 1)))[0, 0, 0].tolist()
        [4.0, 5.0, 6.0, 7.0]
    """
    input, weight, launch = (
        as_array(input),
        as_array(weight),
        InJax(OP, implementation, layout),
    )
    is_moved = launch.channels_last and input.ndim == 4
    shape = with_channels_at(1, input.shape) if is_moved else input.shape
    groups = DeformWindow.count_groups(shape, weight.shape)
    strides, dilations = pair(OP, "stride", stride), pair(OP, "dilation", dilation)
    before, after = _padding(padding, shape[2:], weight.shape[2:], strides, dilations)
    has = mask is not None, bias is not None
    window = DeformWindow(strides, before, after, dilations, *has, launch.xp.allows_tf32())
    grouped = weight.reshape(groups, weight.shape[0] // groups, *weight.shape[1:])
    operands = input, as_array(offset), grouped, as_optional(mask), as_optional(bias)
    return launch(DEFORM_CONV2D, window, *operands)[0]

"""The core of DCNv3 and DCNv4. On CUDA it runs on the kernels of `ms_deform_attn`."""

from __future__ import annotations

from collections.abc import Sequence

import jax

from xla_ops._ops.dcnv3.reference import ATTRIBUTES, MAX_SIDE, OP, SampleWindow, sample_windows
from xla_ops._ops.ms_deform_attn import value_gradient_bytes
from xla_ops.extend.arrays import Array, Dim, Namespace, Spec
from xla_ops.extend.checks import (
    Implementation,
    Size2d,
    bad_argument,
    bad_shape,
    check_shape,
    exceeds_limit,
    pair,
)
from xla_ops.extend.cuda import Cuda, elements
from xla_ops.extend.jax.arrays import ArrayInput, as_array
from xla_ops.extend.jax.eager import jitted
from xla_ops.extend.jax.launch import InJax
from xla_ops.extend.operator import Bound, Nonlinear, Operand, Operator, Role


def _shapes(window: SampleWindow, input: Spec, offset: Spec, mask: Spec) -> list[Spec]:
    (*batch, height, width, channels), taps = input.shape, window.taps
    if any(side < 1 or (type(side) is int and side > MAX_SIDE) for side in (height, width)):
        raise bad_argument(OP, "each side of input", "be from 1 to 2^24", (height, width))
    rows, columns = window.out_extent(0, height), window.out_extent(1, width)
    if exceeds_limit(height * width) or exceeds_limit(rows * columns):
        sides = (height, width), (rows, columns)
        raise bad_argument(OP, "input and the result", "have fewer than 2^31 pixels", sides)
    pixels, given = (*batch, rows, columns), tuple(mask.shape)
    if (
        given[:-1] != pixels
        or given[-1] < taps
        or given[-1] % taps
        or channels % (given[-1] // taps)
    ):
        wanted = f"[{batch[-1]}, {rows}, {columns}, G * {taps}], with G a divisor of {channels}"
        raise bad_shape(OP, "mask", wanted, given)
    check_shape(OP, "offset", offset, (*pixels, 2 * given[-1]))
    return [Spec((*pixels, channels), input.dtype)]


def _backward_bytes(
    cuda: Cuda, window: SampleWindow, input: Spec, _: Spec, mask: Spec, *rest: Spec
) -> Dim:
    (height, width), groups = input.shape[-3:-1], mask.shape[-1] // window.taps
    return value_gradient_bytes(cuda, input, height * width, groups, elements(mask, 3))


def _bind(
    xp: Namespace,
    input: Array,
    offset: Array,
    mask: Array,
    kernel_size: Sequence[int],
    stride: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
    offset_scale: float,
    remove_center: bool,
) -> Bound:
    window = SampleWindow(
        pair(OP, "kernel_size", kernel_size),
        pair(OP, "stride", stride),
        pair(OP, "padding", padding),
        pair(OP, "dilation", dilation),
        float(offset_scale),
        bool(remove_center),
    )
    return window, input, offset, mask


DCNV3 = Operator(
    OP,
    (
        Operand("input", "N H W GC", Role.DATA),
        Operand("offset", "N OH OW GK2"),
        Operand("mask", "N OH OW GK"),
    ),
    (Operand("output", "N OH OW GC", Role.DATA, like="input"),),
    _shapes,
    sample_windows,
    _bind,
    (*ATTRIBUTES, "offset_scale", "remove_center"),
    derivative=Nonlinear(_backward_bytes, skips_gradients=True),
)


@jitted
def dcnv3(
    input: ArrayInput,
    offset: ArrayInput,
    mask: ArrayInput,
    kernel_size: Size2d = 3,
    stride: Size2d = 1,
    padding: Size2d = 1,
    dilation: Size2d = 1,
    offset_scale: float = 1.0,
    remove_center: bool = False,
    *,
    implementation: Implementation = None,
) -> jax.Array:
    """The core of DCNv3 and DCNv4: each group of channels adds up weighted samples of a window.

    Args:
        input: `[N, H, W, G * C]`, for `G` groups.
        offset: `[N, OH, OW, G * K * 2]` as `(dx, dy)` in pixels, for the `K` taps of a window. Taps
            go column by column. `OH` and `OW` are those of a convolution.
        mask: `[N, OH, OW, G * K]`, the weights of the samples. They are used as they are.
        kernel_size: `(KH, KW)`, or one number for both, as in the next three.
        stride: The distance between windows.
        padding: The zeros on each side of the map.
        dilation: The distance between taps.
        offset_scale: Multiplies each sample's distance from the centre of its window.
        remove_center: Leaves out the middle tap, so that `K` is `KH * KW - 1`.
        implementation: `"ffi"` for our compiled kernel, `"xla"` for plain JAX, or None for the
            kernel wherever there is one.

    Returns:
        `[N, OH, OW, G * C]` in the input's type. Samples are bilinear, with zeros around the map.
        The input, the offset and the mask get gradients.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> image, mask = jnp.ones((1, 2, 2, 1)), jnp.ones((1, 2, 2, 9))
        >>> xla_ops.dcnv3(image, jnp.zeros((1, 2, 2, 18)), mask)[0, 0, 0].tolist()
        [4.0]
    """
    window = kernel_size, stride, padding, dilation, offset_scale, remove_center
    return InJax(OP, implementation).call(DCNV3, *map(as_array, (input, offset, mask)), *window)[0]

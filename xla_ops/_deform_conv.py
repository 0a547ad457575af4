"""`deform_conv2d`: its kernels' descriptions, and the JAX function."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp

from xla_ops._arrays import ArrayInput, as_floats, compute_dtype
from xla_ops._checks import (
    Size2d,
    bad_argument,
    bad_shape,
    check_float,
    check_shape,
    checked_implementation,
    image_shape,
    is_channels_last,
    pair,
    split_image_shape,
)
from xla_ops._deform_workspace import backward_bytes, forward_bytes
from xla_ops._derivatives import call, define_nonlinear_pair
from xla_ops._kernel import Dim, Kernel, Params, Spec
from xla_ops._portable.deform_conv import convolve
from xla_ops._primitive import spec_of

OP = "deform_conv2d"
MAX_SIDE = 2**24
_ATTRIBUTES = (
    *(f"{name}_{axis}" for name in ("stride", "pad", "dilation") for axis in "hw"),
    *("channels_last", "has_mask", "has_bias", "allow_tf32"),
)

_TF32_PRECISIONS = (None, "default", "high", "bfloat16", "tensorfloat32", "TF32_TF32_F32")

Pair = tuple[Dim, Dim]


def operand_names(params: Params) -> list[str]:
    optional = [name for name in ("mask", "bias") if params[f"has_{name}"]]
    return ["input", "offset", "weight", *optional]


def window_params(stride: Pair, before: Pair, after: Pair, dilation: Pair) -> Params:
    """The parameters for a window that is padded by `before` and `after`, as (rows, columns)."""
    for name, sizes, least in (
        ("stride", stride, 1),
        ("dilation", dilation, 1),
        ("padding", before, 0),
    ):
        if not all(least <= size <= MAX_SIDE for size in sizes):
            raise bad_argument(OP, name, f"be at least {least} and at most 2^24", sizes)
    named = {"stride": stride, "pad": before, "pad_after": after, "dilation": dilation}
    return {
        f"{name}_{axis}": sizes[i] for name, sizes in named.items() for i, axis in enumerate("hw")
    }


def count_groups(input: Spec, weight: Spec, channels_last: bool) -> Dim:
    """The weight groups of an OIHW weight."""
    for name, array in (("input", input), ("weight", weight)):
        if len(array.shape) != 4:
            raise bad_argument(OP, name, "have 4 axes", f"shape {list(array.shape)}")
    channels, (outputs, per_group) = input.shape[-1 if channels_last else 1], weight.shape[:2]
    if channels == 0 and per_group == 0:
        return 1
    if channels == 0 or per_group == 0 or channels % per_group or outputs % (channels // per_group):
        wanted = f"[O, {channels} / groups, KH, KW], with groups that divide O and {channels}"
        raise bad_shape(OP, "weight", wanted, weight.shape)
    return channels // per_group


def _out_extent(extent: Dim, kernel: Dim, params: Params, axis: str) -> Dim:
    padded = extent + params[f"pad_{axis}"] + params[f"pad_after_{axis}"]
    reach = (kernel - 1) * params[f"dilation_{axis}"] + 1
    if reach > padded:
        raise bad_argument(
            OP, "the dilated kernel", f"fit the padded input's {padded} pixels", reach
        )
    return (padded - reach) // params[f"stride_{axis}"] + 1


def _output(operands: Sequence[Spec], params: Params) -> list[Spec]:
    arrays = dict(zip(operand_names(params), operands, strict=False))
    for name, array in arrays.items():
        check_float(OP, name, array)
    input, offset, last = arrays["input"], arrays["offset"], params["channels_last"]
    channels, height, width = split_image_shape(input.shape, last)
    *batch, groups, group_outputs, _, rows, columns = arrays["weight"].shape
    if height < 1 or width < 1:
        raise bad_argument(OP, "the height and width of input", "be at least 1", (height, width))
    if rows < 1 or columns < 1:
        raise bad_argument(OP, "the kernel of weight", "be at least 1 by 1", (rows, columns))
    size = _out_extent(height, rows, params, "h"), _out_extent(width, columns, params, "w")

    def map_shape(depth: Dim) -> tuple[Dim, ...]:
        return (*input.shape[:-3], *image_shape(depth, *size, last))

    if len(offset.shape) != len(input.shape):
        raise bad_argument(OP, "offset", "have 4 axes", f"shape {list(offset.shape)}")
    depth, taps = split_image_shape(offset.shape, last)[0], rows * columns
    if depth == 0 or depth % (2 * taps) or channels % (depth // (2 * taps)):
        wanted = f"be {2 * taps} times a number of offset groups that divides {channels}"
        raise bad_argument(OP, "the channels of offset", wanted, depth)
    check_shape(OP, "offset", offset, map_shape(depth))
    if params["has_mask"]:
        check_shape(OP, "mask", arrays["mask"], map_shape(depth // 2))
    if params["has_bias"]:
        check_shape(OP, "bias", arrays["bias"], (*batch, groups * group_outputs))
    return [Spec(map_shape(groups * group_outputs), input.dtype)]


def _gradients(operands: Sequence[Spec], params: Params) -> Sequence[Spec]:
    *inputs, grad = operands
    check_shape(OP, "grad", grad, _output(inputs, params)[0].shape)
    return inputs


# (input, offset, weight[, mask][, bias]) -> (output). Weight is [..., groups, O / groups, I, H, W].
DEFORM_CONV = Kernel(f"xla_ops_{OP}_v1", _ATTRIBUTES, _output, core_rank=4, workspace=forward_bytes)
# (the same, grad) -> (a gradient for each)
DEFORM_CONV_BACKWARD = Kernel(
    f"xla_ops_{OP}_backward_v1",
    _ATTRIBUTES,
    _gradients,
    core_rank=4,
    has_deterministic_form=True,
    workspace=backward_bytes,
)


def _shared(params: Params) -> list[int]:
    return [i for i, name in enumerate(operand_names(params)) if name in ("weight", "bias")]


define_nonlinear_pair(DEFORM_CONV, DEFORM_CONV_BACKWARD, convolve, _shared)


def _padding(padding: Size2d | str, size: Pair, kernel: Pair, stride: Pair, dilation: Pair) -> Any:
    """(before, after)."""
    if not isinstance(padding, str):
        return (pair(OP, "padding", padding),) * 2
    if padding.lower() not in ("same", "valid"):
        raise bad_argument(OP, "padding", 'be an integer, a pair, "same" or "valid"', repr(padding))
    window_params(stride, (0, 0), (0, 0), dilation)  # Refuses a stride of 0 before it divides.
    reach = [(k - 1) * d + 1 for k, d in zip(kernel, dilation, strict=True)]
    pads = jax.lax.padtype_to_pads(size, reach, stride, padding.upper())
    return zip(*((int(before), int(after)) for before, after in pads), strict=True)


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
    layout: str = "NCHW",
    implementation: str | None = None,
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
        implementation: As in `roi_align`.

    Returns:
        `[N, O, OH, OW]` in the input's type.
    """
    input, weight = jnp.asarray(input), as_floats(weight)
    check_float(OP, "input", spec_of(input))
    last = is_channels_last(OP, layout)
    groups = count_groups(spec_of(input), spec_of(weight), last)
    strides, dilations = pair(OP, "stride", stride), pair(OP, "dilation", dilation)
    size, kernel = split_image_shape(input.shape, last)[1:], (weight.shape[2], weight.shape[3])
    before, after = _padding(padding, size, kernel, strides, dilations)
    precision = jax.config.jax_default_matmul_precision  # type: ignore[attr-defined]
    params = window_params(strides, before, after, dilations) | {
        "channels_last": last,
        "has_mask": mask is not None,
        "has_bias": bias is not None,
        "implementation": checked_implementation(OP, implementation),
        # As for JAX's own products, whose default precision on a GPU is TF32.
        "allow_tf32": precision in _TF32_PRECISIONS,
    }
    grouped = weight.reshape(groups, weight.shape[0] // groups, *weight.shape[1:])
    optional = [as_floats(array) for array in (mask, bias) if array is not None]
    operands = [input, as_floats(offset), grouped, *optional]
    if compute_dtype(*operands) == jnp.float64:
        for name, operand in zip(operand_names(params), operands, strict=True):
            check_float(OP, name, spec_of(operand))
        operands = [operand.astype(jnp.float64) for operand in operands]
    return call(DEFORM_CONV, *operands, **params)[0].astype(input.dtype)

"""JAX's convolution, with our kernel in place of XLA's on a CPU.

It has a primitive of its own, and no record, since it only lowers XLA's operation in another way.
PyTorch has no use for it, and an exported or sharded program gets XLA's, with no warning.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.core import ShapedArray
from jax.extend.core import Primitive
from jax.extend.mlir import ir
from jax.interpreters import ad, batching, mlir
from jax.lax import PrecisionLike
from jax.typing import DTypeLike

from xla_ops.extend import installation
from xla_ops.extend.checks import FLOAT_TYPES, exceeds_limit

Sizes = tuple[int, ...]
Axes = lax.ConvGeneralDilatedDimensionNumbers
Placement = jax.NamedSharding | jax.P | None
# Any two of these arrays give the third, and are its operands in this order.
INPUT, WEIGHT, OUTPUT = range(3)
TARGETS = (
    "xla_ops_convolution_input_v1",
    "xla_ops_convolution_weight_v1",
    "xla_ops_convolution_v1",
)


@dataclass(frozen=True)
class _Convolution:
    """Its arrays have their channels first. Operands may start with further batch axes."""

    shapes: tuple[Sizes, Sizes, Sizes]
    stride: Sizes
    padding: Sizes  # Before each axis. The shapes say what comes after.
    dilation: Sizes
    groups: int
    precision: PrecisionLike
    result: int = OUTPUT

    @property
    def operands(self) -> list[int]:
        return [array for array in range(3) if array != self.result]

    def in_xla(self, first: Array, second: Array) -> Array:
        if first.ndim > len(self.shapes[INPUT]):
            return jax.vmap(self.in_xla)(first, second)
        sides = zip(*(shape[2:] for shape in self.shapes), strict=True)
        axes = zip(sides, self.stride, self.padding, self.dilation, strict=True)
        pads = [(p, max((m - 1) * s + (k - 1) * d + 1 - n - p, 0)) for (n, k, m), s, p, d in axes]

        def convolve(input: Array, weight: Array) -> Array:
            window = self.stride, pads, None, self.dilation, None, self.groups
            whole = lax.conv_general_dilated(input, weight, *window, precision=self.precision)
            return lax.slice(whole, [0] * whole.ndim, self.shapes[OUTPUT])

        if self.result == OUTPUT:
            return convolve(first, second)
        of_one = lambda x: convolve(x, first) if self.result == INPUT else convolve(first, x)  # noqa: E731
        like = jax.ShapeDtypeStruct(self.shapes[self.result], first.dtype)
        return jax.linear_transpose(of_one, like)(second)[0]

    def in_kernel(self, first: Array, second: Array) -> Array:
        batch, ones = first.shape[: -len(self.shapes[INPUT])], (1,) * (3 - len(self.stride))
        volumes = [(*batch, *shape[:2], *ones, *shape[2:]) for shape in self.shapes]
        axes = {"stride": ones + self.stride, "dilation": ones + self.dilation}
        axes["pad"] = (0,) * len(ones) + self.padding
        attributes = {
            f"{name}_{axis}": np.int64(size)
            for name, sizes in axes.items()
            for axis, size in zip("dhw", sizes, strict=True)
        }
        result = jax.ShapeDtypeStruct(volumes[self.result], first.dtype)
        operands = map(jnp.reshape, (first, second), (volumes[i] for i in self.operands))
        call = jax.ffi.ffi_call(TARGETS[self.result], result)
        found = call(*operands, groups=np.int64(self.groups), **attributes)
        return found.reshape(*batch, *self.shapes[self.result])


convolution_p = Primitive("xla_ops_convolution")


def _bind(of: _Convolution, first: Array, second: Array) -> Array:
    if all(jax.typeof(x).sharding.mesh.empty for x in (first, second)):
        return convolution_p.bind(first, second, of=of)
    return of.in_xla(first, second)


@convolution_p.def_abstract_eval
def _abstract_eval(first: ShapedArray, _: ShapedArray, *, of: _Convolution) -> ShapedArray:
    batch = first.shape[: -len(of.shapes[INPUT])]
    return ShapedArray((*batch, *of.shapes[of.result]), first.dtype)


_compiled = jax.jit(_bind, static_argnums=0)


@convolution_p.def_impl
def _run_eagerly(first: Array, second: Array, *, of: _Convolution) -> Array:
    with jax.disable_jit(False):
        return _compiled(of, first, second)


def _transpose(cotangent: Array, *operands: Array, of: _Convolution) -> list[Array | None]:
    arrays = dict(zip(of.operands, operands, strict=True))
    arrays[of.result] = ad.instantiate_zeros(cotangent)
    others = (replace(of, result=array) for array in of.operands)
    return [
        _bind(other, *(arrays[i] for i in other.operands))
        if ad.is_undefined_primal(arrays[other.result])
        else None
        for other in others
    ]


def _batch(
    operands: Sequence[Array], axes: Sequence[int | None], *, of: _Convolution
) -> tuple[Array, int]:
    pairs = [*zip(operands, axes, strict=True)]
    size = next(x.shape[axis] for x, axis in pairs if axis is not None)
    images, rank = 1 if of.result == INPUT else 0, len(of.shapes[INPUT])
    if of.result != WEIGHT and axes[1 - images] is None and operands[1 - images].ndim == rank:
        # One weight serves them all, so they are just more images.
        given, (input, weight, output) = [*operands], of.shapes
        given[images] = lax.collapse(jnp.moveaxis(given[images], axes[images] or 0, 0), 0, 2)
        shapes = (size * input[0], *input[1:]), weight, (size * output[0], *output[1:])
        return _bind(replace(of, shapes=shapes), *given).reshape(size, *of.shapes[of.result]), 0
    stacked = (
        jnp.broadcast_to(x, (size, *x.shape)) if axis is None else jnp.moveaxis(x, axis, 0)
        for x, axis in pairs
    )
    return _bind(of, *stacked), 0


def _lower(
    on_cpu: bool, ctx: mlir.LoweringRuleContext, *operands: ir.Value, of: _Convolution
) -> Sequence[ir.Value]:
    module = ctx.module_context
    is_alone = getattr(module.axis_context, "num_devices", 0) == 1
    is_ours = on_cpu and is_alone and not module.lowering_parameters.for_export
    is_ours = is_ours and all(isinstance(size, int) for size in ctx.avals_out[0].shape)
    return mlir.lower_fun(of.in_kernel if is_ours else of.in_xla, False)(ctx, *operands)


ad.defjvp(
    convolution_p,
    lambda dot, _, second, of: _bind(of, dot, second),
    lambda dot, first, _, of: _bind(of, first, dot),
)
ad.primitive_transposes[convolution_p] = _transpose
batching.primitive_batchers[convolution_p] = _batch
mlir.register_lowering(convolution_p, functools.partial(_lower, False))
if installation.jax_has_kernels():
    mlir.register_lowering(convolution_p, functools.partial(_lower, True), platform="cpu")


def conv_general_dilated(
    lhs: Array,
    rhs: Array,
    window_strides: Sequence[int],
    padding: str | Sequence[tuple[int, int]],
    lhs_dilation: Sequence[int] | None = None,
    rhs_dilation: Sequence[int] | None = None,
    dimension_numbers: Axes = None,
    feature_group_count: int = 1,
    batch_group_count: int = 1,
    precision: PrecisionLike = None,
    preferred_element_type: DTypeLike | None = None,
    out_sharding: Placement = None,
) -> Array:
    """`jax.lax.conv_general_dilated`, with a faster kernel on a CPU, above all for many groups.

    Flax's layers take it as `nnx.Conv(..., conv_general_dilated=xla_ops.conv_general_dilated)`.
    The kernel serves floats with one to three spatial axes, and their derivatives. XLA's own runs
    for anything else, on a GPU or a TPU, over several devices, and in an exported program.

    Args:
        lhs: The input.
        rhs: The weight.
        window_strides: As in `jax.lax`, like all that follow.
        padding: "SAME", "VALID", or what to add before and after each spatial axis.
        lhs_dilation: How far to spread the input's pixels, for a transposed convolution.
        rhs_dilation: How far to spread the weight's taps.
        dimension_numbers: The order of the axes, such as `("NHWC", "HWIO", "NHWC")`.
        feature_group_count: The groups of channels.
        batch_group_count: The groups of images.
        precision: For XLA's own. The kernel sums in float32, or float64 for that type.
        preferred_element_type: The result's type.
        out_sharding: The result's placement.

    Returns:
        What `jax.lax.conv_general_dilated` gives, but for the order of the sums.

    Examples:
        >>> images, depthwise = jnp.ones((1, 8, 5, 5)), jnp.ones((8, 1, 3, 3))
        >>> xla_ops.conv_general_dilated(
        ...     images, depthwise, (2, 2), "SAME", feature_group_count=8
        ... )[0, 0].tolist()
        [[4.0, 6.0, 4.0], [6.0, 9.0, 6.0], [4.0, 6.0, 4.0]]
    """

    def in_xla(lhs: Array, rhs: Array) -> Array:
        window = window_strides, padding, lhs_dilation, rhs_dilation, dimension_numbers
        rest = precision, preferred_element_type, out_sharding
        return lax.conv_general_dilated(
            lhs, rhs, *window, feature_group_count, batch_group_count, *rest
        )

    if jax.default_backend() != "cpu" or out_sharding is not None:
        return in_xla(lhs, rhs)
    # JAX checks the arguments, and brings them to one form.
    traced = jax.make_jaxpr(in_xla)(lhs, rhs)
    settings, avals = traced.eqns[-1].params, [*traced.in_avals, *traced.out_avals]
    axes, spread = settings["dimension_numbers"], settings["lhs_dilation"]
    input, weight, output = (
        tuple(aval.shape[axis] for axis in order) for aval, order in zip(avals, axes, strict=True)
    )
    stride, dilation = settings["window_strides"], settings["rhs_dilation"]
    before, is_spread = tuple(low for low, _ in settings["padding"]), max(spread, default=1) > 1
    if is_spread:
        before = tuple(
            (k - 1) * d - p for k, d, p in zip(weight[2:], dilation, before, strict=True)
        )
    if not (
        len({aval.dtype for aval in avals}) == 1
        and avals[0].dtype.name in FLOAT_TYPES
        and all(aval.sharding.mesh.empty for aval in avals)
        and all(isinstance(size, int) and size > 0 for size in (*input, *weight, *output))
        and not exceeds_limit(
            max(*(aval.size for aval in avals), *stride, *spread, *dilation, *before)
        )
        and 1 <= len(stride) <= 3
        and batch_group_count == 1
        and min(before) >= 0
        and not (is_spread and max(stride) > 1)
    ):
        return in_xla(lhs, rhs)
    x, w = jnp.transpose(lhs, axes.lhs_spec), jnp.transpose(rhs, axes.rhs_spec)
    window = before, dilation, feature_group_count, settings["precision"]
    if is_spread:  # It is the transpose of a convolution with that stride.
        w = w.reshape(feature_group_count, -1, *weight[1:]).swapaxes(1, 2)
        w = jnp.flip(lax.collapse(w, 0, 2), range(2, len(weight)))
        y = _bind(_Convolution((output, w.shape, input), spread, *window, INPUT), w, x)
    else:
        y = _bind(_Convolution((input, weight, output), stride, *window), x, w)
    return jnp.transpose(y, np.argsort(axes.out_spec).tolist())

"""Elementwise operators. Where one has a kink, the slope there is PyTorch's."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import torch
from jax import Array
from jax.scipy import special
from jax.typing import DTypeLike

from torch_bridge._core.namespace import DTYPES
from torch_bridge._typing import Function, Scalar
from torch_bridge.lowering._guarded import pytorchs_slopes, skipping_nan
from torch_bridge.lowering._shapes import cast
from torch_bridge.lowering._table import (
    as_float,
    is_constant,
    is_inexact,
    jax_dtype,
    lowers,
    widened,
)
from xla_ops.extend.jax.namespace import quotient


def _define(names: str, function: Function, prepare: Callable[..., object]) -> None:
    lowers(names)(lambda *args, **kwargs: function(*map(prepare, args), **kwargs))


def _unchanged(x: Scalar) -> Scalar:
    return x


def _common_type(*values: Any) -> DTypeLike:
    """By PyTorch's rules, in which a number, and then an array with no axes, count for less."""

    def stand_in(x: Any) -> Any:
        dtype = jnp.result_type(x)
        if not hasattr(x, "dtype") or jax.typeof(x).weak_type:
            return np.zeros((), dtype).item()
        return torch.empty([1] * min(x.ndim, 1), dtype=DTYPES[dtype.name], device="meta")

    return jax_dtype(torch.result_type(*map(stand_in, values)))


def _in_one_type(x: Scalar, y: Scalar) -> list[Array]:
    """So `x == tensor(0.1)` can hold, and an integer that does not fit wraps."""
    dtype = _common_type(x, y)
    return [cast(x, dtype), cast(y, dtype)]


def _for_arithmetic(x: Scalar, y: Scalar) -> list[Array]:
    """The same, but half types are computed in float32, and a number is not rounded to them."""
    dtype = _common_type(x, y)
    wide = widened(jnp.zeros((), dtype)).dtype
    return [cast(cast(z, dtype) if jnp.ndim(z) else z, wide) for z in (x, y)]


def _define_binary(
    names: str,
    function: Callable[..., Array],
    prepare: Callable[[Scalar, Scalar], list[Array]] = _in_one_type,
) -> None:
    lowers(names)(lambda x, y: function(*prepare(x, y)))


_function: Any
for _name in (
    *("acos", "acosh", "asin", "asinh", "atan", "atanh", "cos", "cosh", "sin", "sinh", "tan"),
    *("tanh", "exp", "exp2", "expm1", "log", "log10", "log1p", "log2", "sqrt", "reciprocal"),
    *("hypot", "logaddexp", "logaddexp2"),
):
    _define(_name, getattr(jnp, _name), as_float)
for _names, _function in {
    "erf": special.erf,
    "erfc": special.erfc,
    "erfinv": special.erfinv,
    "lgamma": special.gammaln,
    "rsqrt": jax.lax.rsqrt,
    "sigmoid": jax.nn.sigmoid,
    "log_sigmoid": jax.nn.log_sigmoid,
}.items():
    _define(_names, _function, as_float)
for _name in ("ceil", "floor", "trunc", "round"):
    _define(_name, getattr(jnp, _name), widened)
for _name in ("maximum", "minimum"):
    _define_binary(_name, getattr(jnp, _name))
for _name in ("isinf", "isnan", "signbit", "bitwise_not"):
    _define(_name, getattr(jnp, _name), _unchanged)
for _name in ("and", "or", "xor", "not"):
    _define(f"logical_{_name}", getattr(jnp, f"logical_{_name}"), _unchanged)
for _names, _function in {
    "eq": jnp.equal,
    "ne": jnp.not_equal,
    "lt": jnp.less,
    "le": jnp.less_equal,
    "gt": jnp.greater,
    "ge": jnp.greater_equal,
    "bitwise_and": jnp.bitwise_and,
    "bitwise_or": jnp.bitwise_or,
    "bitwise_xor": jnp.bitwise_xor,
    "__lshift__": jnp.left_shift,
    "__rshift__": jnp.right_shift,
}.items():
    _define_binary(f"{_names}.Tensor {_names}.Scalar", _function)
_define_binary("fmax", skipping_nan(jnp.fmax, torch.fmax))
_define_binary("fmin", skipping_nan(jnp.fmin, torch.fmin))
_define("neg", jnp.negative, _unchanged)
lowers("round.decimals")(lambda x, decimals: jnp.round(widened(x), decimals))
lowers("sign")(lambda x: x if x.dtype == bool else jnp.where(x != x, 0, jnp.sign(x)))
lowers("where.self")(lambda mask, x, y: jnp.where(mask, *_in_one_type(x, y)))
_define_binary("mul.Tensor mul.Scalar", jnp.multiply, _for_arithmetic)
_define_binary("fmod.Tensor fmod.Scalar", jnp.fmod)
_define_binary("remainder.Tensor remainder.Scalar remainder.Scalar_Tensor", jnp.remainder)
_define("_conj _conj_physical", jnp.conj, _unchanged)
_define("complex", lambda *parts: jax.lax.complex(*jnp.broadcast_arrays(*parts)), _unchanged)
_define("polar", lambda radius, angle: radius * jnp.exp(1j * angle), _unchanged)


def _scaled(x: Scalar, factor: Scalar) -> Scalar:
    return widened(x) if is_constant(factor, 1) else factor * widened(x)


@lowers("add.Tensor add.Scalar")
def _add(x: Array, y: Scalar, alpha: Scalar = 1) -> Array:
    x, y = _for_arithmetic(x, y)
    return jnp.add(x, _scaled(y, alpha))


@lowers("sub.Tensor sub.Scalar")
def _subtract(x: Array, y: Scalar, alpha: Scalar = 1) -> Array:
    x, y = _for_arithmetic(x, y)
    return jnp.subtract(x, _scaled(y, alpha))


lowers("rsub.Tensor rsub.Scalar")(lambda x, y, alpha=1: _subtract(y, x, alpha))
lowers("addcmul")(lambda x, y, z, value=1: widened(x) + _scaled(y, value) * z)
lowers("masked_fill.Scalar masked_fill.Tensor")(
    lambda x, mask, value: jnp.where(mask, cast(value, x.dtype), x)
)


@lowers("lerp.Scalar lerp.Tensor")
def _interpolate(start: Array, end: Array, weight: Scalar) -> Array:
    """From the nearer end, so that both ends are exact."""
    span, weight = widened(end) - start, widened(weight)
    return jnp.where(abs(weight) < 0.5, start + weight * span, end - (1 - weight) * span)


@lowers("div.Tensor div.Scalar div.Tensor_mode div.Scalar_mode")
def _divide(x: Scalar, y: Scalar, rounding_mode: str | None = None) -> Array:
    if not (is_inexact(x) or is_inexact(y)) and not rounding_mode:
        x, y = (cast(z, jax_dtype(torch.get_default_dtype())) for z in (x, y))
    x, y = _for_arithmetic(x, y)
    if rounding_mode == "floor":
        return jax.lax.stop_gradient(jnp.floor_divide(x, y))
    if not is_inexact(x):
        return jax.lax.div(*jnp.broadcast_arrays(x, y))
    # XLA would multiply by the reciprocal, whose rounding a later floor makes large.
    result = quotient(*jnp.broadcast_arrays(x, y))
    return jnp.trunc(result) if rounding_mode else result


lowers("addcdiv")(lambda x, y, z, value=1: widened(x) + _divide(_scaled(y, value), z))


@lowers("pow.Tensor_Tensor pow.Tensor_Scalar pow.Scalar")
def _power(x: Scalar, y: Scalar) -> Array:
    if is_inexact(x) or is_inexact(y):
        is_whole = isinstance(y, (int, float)) and abs(y) < 64 and y == int(y)
        if is_whole or (isinstance(y, float) and y == 0.5):
            return jnp.power(as_float(x), int(y)) if is_whole else jnp.sqrt(as_float(x))
        x = jnp.where(y == 0, jax.lax.stop_gradient(x), x)  # Its slope is 0 there, even at 0.
        return jnp.power(as_float(x), as_float(y))
    x, y = _in_one_type(x, y)
    return jnp.where((y < 0) & (jnp.abs(x) != 1), 0, jnp.power(x, jnp.abs(y)))


@lowers("abs")
def absolute(x: Array) -> Array:
    return jnp.where(x == 0, 0, jnp.abs(x))


_define_binary(
    "copysign.Tensor copysign.Scalar", lambda x, y: jnp.copysign(absolute(x), y), _for_arithmetic
)


@lowers("clamp clamp.Tensor")
def _clamp(x: Array, min: Scalar | None = None, max: Scalar | None = None) -> Array:
    for bound, is_beyond in ((min, jnp.less), (max, jnp.greater)):
        if bound is not None:
            slope = pytorchs_slopes(torch.clamp_min, 0.0, 0.0, not isinstance(bound, Array))[0]
            tie = {0.0: bound, 1.0: x}.get(slope, x / 2 + bound / 2) if is_inexact(x) else x
            x = jnp.where(
                is_beyond(x, bound) | (bound != bound), bound, jnp.where(x == bound, tie, x)
            )
    return x


lowers("clamp_min clamp_min.Tensor")(_clamp)
lowers("clamp_max clamp_max.Tensor")(lambda x, max: _clamp(x, None, max))


@lowers("hardtanh")
def _hardtanh(x: Array, low: Scalar = -1, high: Scalar = 1) -> Array:
    return jnp.where(x >= high, high, jnp.where(x <= low, low, x))


lowers("relu")(jax.nn.relu)


@lowers("leaky_relu")
def _leaky_relu(x: Array, slope: float = 0.01) -> Array:
    return jnp.where(x > 0, x, slope * widened(x))


@lowers("elu")
def _elu(x: Array, alpha: float = 1, scale: float = 1, input_scale: float = 1) -> Array:
    x = widened(x)
    return scale * jnp.where(x > 0, x, alpha * jnp.expm1(input_scale * jnp.where(x > 0, 0, x)))


lowers("celu")(lambda x, alpha=1: _elu(x, alpha, 1, 1 / alpha))


@lowers("gelu")
def _gelu(x: Array, approximate: str = "none") -> Array:
    x = widened(x)
    return jax.nn.gelu(x) if approximate == "tanh" else 0.5 * x * (1 + special.erf(x * 0.5**0.5))


@lowers("softplus")
def _softplus(x: Array, beta: float = 1, threshold: float = 20) -> Array:
    x = widened(x)
    return jnp.where(x * beta > threshold, x, jax.nn.softplus(x * beta) / beta)


@lowers("mish")
def _mish(x: Array) -> Array:
    return jax.nn.mish(widened(x))

"""Elementwise operators. Where one has a kink, the slope there is PyTorch's."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import torch
from jax import Array
from jax.scipy import special

from torch_bridge.lowering._shapes import cast
from torch_bridge.lowering._table import as_float, is_constant, is_inexact, lowers, widened
from xla_ops._portable._exact import quotient


def _define(names: str, function: Callable[..., Any], prepare: Callable[[Any], Any]) -> None:
    lowers(names)(lambda *args, **kwargs: function(*map(prepare, args), **kwargs))


def _unchanged(x: Any) -> Any:
    return x


def _in_pytorchs_type(function: Callable[..., Array], x: Any, y: Any) -> Array:
    """A float with no axes takes the type of one that has some, so `x == tensor(0.1)` can hold."""
    are_floats = all(jnp.issubdtype(jnp.result_type(z), jnp.floating) for z in (x, y))
    if are_floats and bool(jnp.ndim(x)) != bool(jnp.ndim(y)):
        x, y = (cast(z, (x if jnp.ndim(x) else y).dtype) for z in (x, y))
    return function(x, y)


_function: Any
for _name in (
    *("acos", "acosh", "asin", "asinh", "atan", "atanh", "cos", "cosh", "sin", "sinh", "tan"),
    *("tanh", "exp", "exp2", "expm1", "log", "log10", "log1p", "log2", "sqrt", "reciprocal"),
    *("atan2", "hypot", "logaddexp", "logaddexp2", "angle"),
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
for _name in ("ceil", "floor", "trunc", "round", "sign", "maximum", "minimum", "fmax", "fmin"):
    _define(_name, getattr(jnp, _name), widened)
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
    lowers(f"{_names}.Tensor {_names}.Scalar")(functools.partial(_in_pytorchs_type, _function))
_define("neg", jnp.negative, _unchanged)
_define("where.self", jnp.where, _unchanged)
_define("mul.Tensor mul.Scalar", jnp.multiply, widened)
_define("fmod.Tensor fmod.Scalar", jnp.fmod, widened)
_define("remainder.Tensor remainder.Scalar remainder.Scalar_Tensor", jnp.remainder, widened)
_define("_conj _conj_physical", jnp.conj, _unchanged)
_define("complex", lambda *parts: jax.lax.complex(*jnp.broadcast_arrays(*parts)), _unchanged)
_define("polar", lambda radius, angle: radius * jnp.exp(1j * angle), _unchanged)


def _scaled(x: Any, factor: Any) -> Any:
    return widened(x) if is_constant(factor, 1) else factor * widened(x)


@lowers("add.Tensor add.Scalar")
def _add(x: Array, y: Any, alpha: Any = 1) -> Array:
    return jnp.add(widened(x), _scaled(y, alpha))


@lowers("sub.Tensor sub.Scalar")
def _subtract(x: Array, y: Any, alpha: Any = 1) -> Array:
    return jnp.subtract(widened(x), _scaled(y, alpha))


lowers("rsub.Tensor rsub.Scalar")(lambda x, y, alpha=1: _subtract(y, x, alpha))
lowers("addcmul")(lambda x, y, z, value=1: widened(x) + _scaled(y, value) * z)
lowers("masked_fill.Scalar masked_fill.Tensor")(
    lambda x, mask, value: jnp.where(mask, cast(value, x.dtype), x)
)


@lowers("lerp.Scalar lerp.Tensor")
def _interpolate(start: Array, end: Array, weight: Any) -> Array:
    """From the nearer end, so that both ends are exact."""
    span, weight = widened(end) - start, widened(weight)
    return jnp.where(abs(weight) < 0.5, start + weight * span, end - (1 - weight) * span)


@lowers("div.Tensor div.Scalar div.Tensor_mode div.Scalar_mode")
def _divide(x: Any, y: Any, rounding_mode: str | None = None) -> Array:
    if rounding_mode == "floor":
        return jnp.floor_divide(widened(x), widened(y))
    if rounding_mode and not (is_inexact(x) or is_inexact(y)):
        return jax.lax.div(*jnp.broadcast_arrays(*_in_one_type(x, y)))
    x, y = map(as_float, _in_one_type(widened(x), widened(y)))
    # XLA would multiply by the reciprocal, whose rounding a later floor makes large.
    result = quotient(*jnp.broadcast_arrays(x, y))
    return jnp.trunc(result) if rounding_mode else result


lowers("addcdiv")(lambda x, y, z, value=1: widened(x) + _divide(_scaled(y, value), z))


def _in_one_type(*values: Any) -> list[Array]:
    return [jnp.asarray(value, jnp.result_type(*values)) for value in values]


@lowers("pow.Tensor_Tensor pow.Tensor_Scalar pow.Scalar")
def _power(x: Any, y: Any) -> Array:
    if is_inexact(x) or is_inexact(y):
        is_whole = isinstance(y, (int, float)) and abs(y) < 64 and y == int(y)
        return jnp.power(as_float(x), int(y) if is_whole else as_float(y))
    x, y = _in_one_type(x, y)
    return jnp.where((y < 0) & (jnp.abs(x) != 1), 0, jnp.power(x, jnp.abs(y)))


@lowers("abs")
def absolute(x: Array) -> Array:
    return jnp.where(x == 0, 0, jnp.abs(x))


@functools.cache
def _slope_at_bound(has_tensor_bound: bool) -> float:
    """It differs between versions of PyTorch."""
    with torch.inference_mode(False), torch.enable_grad():
        x = torch.zeros((), device="cpu", requires_grad=True)
        return float(torch.autograd.grad(x.clamp(min=x.detach() if has_tensor_bound else 0), x)[0])


@lowers("clamp clamp.Tensor")
def _clamp(x: Array, min: Any = None, max: Any = None) -> Array:
    for bound, is_beyond in ((min, jnp.less), (max, jnp.greater)):
        if bound is not None:
            slope = _slope_at_bound(isinstance(bound, Array))
            tie = {0.0: bound, 1.0: x}.get(slope, x / 2 + bound / 2) if is_inexact(x) else x
            x = jnp.where(
                is_beyond(x, bound) | (bound != bound), bound, jnp.where(x == bound, tie, x)
            )
    return x


lowers("clamp_min clamp_min.Tensor")(_clamp)
lowers("clamp_max clamp_max.Tensor")(lambda x, max: _clamp(x, None, max))


@lowers("hardtanh")
def _hardtanh(x: Array, low: Any = -1, high: Any = 1) -> Array:
    return jnp.where(x >= high, high, jnp.where(x <= low, low, x))


lowers("relu")(jax.nn.relu)


@lowers("leaky_relu")
def _leaky_relu(x: Array, slope: float = 0.01) -> Array:
    return jnp.where(x > 0, x, slope * widened(x))


@lowers("elu")
def _elu(x: Array, alpha: float = 1, scale: float = 1, input_scale: float = 1) -> Array:
    x = widened(x)
    return scale * jnp.where(x > 0, x, alpha * jnp.expm1(input_scale * jnp.where(x > 0, 0, x)))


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

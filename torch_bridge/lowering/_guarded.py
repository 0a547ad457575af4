"""Operators whose decompositions give other gradients than PyTorch's own formulas.

That is at a kink or a pole, where a decomposition would often give NaN.
"""

import functools
import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
import torch
from jax import Array

from torch_bridge._typing import Scalar
from torch_bridge.lowering._table import as_float, is_inexact, lowers, widened


def with_slopes(value: Callable[..., Array], *slopes: Callable[..., Array]) -> Callable[..., Array]:
    """An elementwise function with the given slope for each argument."""

    def along(slope: Callable[..., Array]) -> Callable[..., Array]:
        return lambda tangent, _, *args: tangent * slope(*args)

    function = jax.custom_jvp(value)
    function.defjvps(*map(along, slopes))

    def on_any_arguments(*args: Scalar) -> Array:
        floats = [as_float(jnp.asarray(x)) for x in args]
        return function(
            *jnp.broadcast_arrays(*(x.astype(jnp.result_type(*floats)) for x in floats))
        )

    return on_any_arguments


@functools.cache
def pytorchs_slopes(
    function: Callable[..., torch.Tensor], x: float, y: float, y_is_number: bool = False
) -> list[float]:
    """For the places, such as ties, at which they differ between versions of PyTorch."""
    with torch.inference_mode(False), torch.enable_grad():
        pair = torch.tensor([x, y], device="cpu", requires_grad=True)
        result = function(pair[0], y if y_is_number else pair[1])
        return torch.autograd.grad(result, pair)[0].tolist()


def skipping_nan(
    function: Callable[[Array, Array], Array], namesake: Callable[..., torch.Tensor]
) -> Callable[..., Array]:
    """`fmax` or `fmin`."""

    def slope(of: int, x: Array, y: Array) -> Array:
        places = (0.0, 0.0), (math.nan, math.nan), (math.nan, 0.0), (0.0, math.nan)
        special = [pytorchs_slopes(namesake, *place)[of] for place in places]
        is_at = [x == y, (x != x) & (y != y), x != x, y != y]
        return jnp.select(is_at, special, function(x, y) == (x, y)[of]).astype(x.dtype)

    of_floats = with_slopes(function, functools.partial(slope, 0), functools.partial(slope, 1))
    return lambda x, y: (of_floats if is_inexact(x) else function)(x, y)


def _over_square_radius(numerator: Array, y: Array, x: Array) -> Array:
    square = x * x + y * y
    return numerator / jnp.where(square == 0, 1, square)


# d atan2(y, x) = (x dy - y dx) / (x^2 + y^2), and 0 at the origin.
_atan2 = with_slopes(
    jnp.atan2, lambda y, x: _over_square_radius(x, y, x), lambda y, x: _over_square_radius(-y, y, x)
)
lowers("atan2")(_atan2)
lowers("angle")(
    lambda z: _atan2(z.imag, z.real if jnp.iscomplexobj(z) else jnp.where(z == 0, 0, z))
)
lowers("sinc")(lambda x: jnp.sinc(as_float(x)))


def _times_log(log: Callable[[Array], Array], shift: int) -> Callable[..., Array]:
    """x log(y + shift), which is 0 where x is. d = log(y + shift) dx + x dy / (y + shift)"""
    return with_slopes(
        lambda x, y: jnp.where((x == 0) & (y == y), 0, x * log(y)),
        lambda x, y: jnp.where((x == 0) & (y <= -shift), 0, log(y)),
        lambda x, y: x / (y + shift),
    )


lowers("xlogy.Tensor")(_times_log(jnp.log, 0))
lowers("special_xlog1py")(_times_log(jnp.log1p, 1))

# -y log(x) - (1 - y) log(1 - x), with each log at least -100 and x (1 - x) at least 1e-12.
# d = (x - y) dx / (x (1 - x)) + log((1 - x) / x) dy
_cross_entropy = with_slopes(
    lambda x, y: (y - 1) * jnp.maximum(jnp.log1p(-x), -100) - y * jnp.maximum(jnp.log(x), -100),
    lambda x, y: (x - y) / jnp.maximum((1 - x) * x, 1e-12),
    lambda x, y: jnp.log1p(-x) - jnp.log(x),
)
_NONE, _MEAN, _SUM = range(3)


@lowers("binary_cross_entropy")
def _binary_cross_entropy(
    x: Array, y: Array, weight: Array | None = None, reduction: int = _MEAN
) -> Array:
    losses = _cross_entropy(x, y) * (1 if weight is None else widened(weight))
    return losses if reduction == _NONE else losses.mean() if reduction == _MEAN else losses.sum()

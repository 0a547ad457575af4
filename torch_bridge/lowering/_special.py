"""`torch.special`."""

import functools
import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy import special

from torch_bridge._typing import Scalar
from torch_bridge.lowering._guarded import with_slopes
from torch_bridge.lowering._table import as_float, lowers


def _floats(*args: Scalar) -> list[Array]:
    floats = [as_float(jnp.asarray(x)) for x in args]
    return [x.astype(jnp.result_type(*floats)) for x in jnp.broadcast_arrays(*floats)]


def _define(names: str, function: Callable[..., Array]) -> None:
    lowers(names)(lambda *args: function(*_floats(*args)))


def _with_numbers(name: str, first: str, second: str) -> str:
    return f"special_{name} special_{name}.{first}_scalar special_{name}.{second}_scalar"


def _zeta(x: Array, q: Array) -> Array:
    """XLA's is wrong for negative q. There the terms below 0 are a difference of two zetas."""
    is_negative = q < 0
    part = jnp.where(is_negative, q - jnp.floor(q), q)
    near, far = (jnp.where(is_negative, 1 - y, 1) for y in (part, q))
    sign = jnp.where(is_negative, (-1) ** jax.lax.stop_gradient(x), 0)
    below = jnp.where(is_negative, sign * (special.zeta(x, near) - special.zeta(x, far)), 0)
    found = jnp.where((part == 0) | (x == 1), jnp.inf, special.zeta(x, part) + below)
    return jnp.where(x < 1, jnp.nan, found)


@lowers("polygamma")
def _polygamma(n: int, x: Array) -> Array:
    def value(x: Array) -> Array:
        if n == 0:
            return jnp.where(x == 0, -1 / x, special.digamma(x))
        return (-1.0) ** (n + 1) * math.factorial(n) * _zeta(jnp.full_like(x, n + 1), x)

    return with_slopes(value, functools.partial(_polygamma, n + 1))(x)


def _erfcx(x: Array) -> Array:
    """exp(x^2) erfc(x). Far out, it is Laplace's continued fraction."""
    fraction = far = jnp.maximum(x, 4)
    for k in range(24, 0, -1):
        fraction = far + k / 2 / fraction
    return jnp.where(x < 4, jnp.exp(x * x) * special.erfc(x), 1 / math.sqrt(math.pi) / fraction)


def _log_ndtr(x: Array) -> Array:
    t = x / math.sqrt(2)
    return jnp.where(x < -1, jnp.log(_erfcx(-t) / 2) - t * t, jnp.log1p(-special.erfc(t) / 2))


def _log_ndtr_slope(x: Array) -> Array:
    """The normal density over its integral."""
    return math.sqrt(2 / math.pi) / _erfcx(-x / math.sqrt(2))


_define("special_log_ndtr", with_slopes(_log_ndtr, _log_ndtr_slope))
_define("digamma", functools.partial(_polygamma, 0))
_define("i0 special_modified_bessel_i0", special.i0)
_define("special_i0e", special.i0e)
_define("special_i1e", special.i1e)
_i1 = with_slopes(special.i1, lambda x: jnp.where(x == 0, 0.5, special.i0(x) - special.i1(x) / x))
_define("special_i1 special_modified_bessel_i1", _i1)
_define("special_ndtri", special.ndtri)
_define("special_erfcx", with_slopes(_erfcx, lambda x: 2 * (x * _erfcx(x) - math.pi**-0.5)))
_define("igamma", special.gammainc)
_define("igammac", special.gammaincc)
_define("special_spherical_bessel_j0", lambda x: jnp.where(jnp.isinf(x), 0, jnp.sinc(x / math.pi)))
_define(_with_numbers("zeta", "self", "other"), _zeta)


def _hankel_integral(order: int, z: Array) -> Array:
    """K(z) exp(z) = sqrt(pi / 2z) / gamma(p + 1) * integral of exp(-u) (u + u^2 / 2z)^p du.

    Here p = order - 1/2. With u = exp(s), the trapezoid rule converges exponentially.
    """
    power, step, is_double = order - 0.5, 0.25, z.real.dtype == jnp.float64
    nodes = np.exp(np.arange(-100 if is_double else -60, 4, step))
    weights = step * np.exp(-nodes) * nodes ** (power + 1) / math.gamma(power + 1)

    def add(total: Array, point: Array) -> tuple[Array, None]:
        root = jnp.sqrt(1 + point[0] / 2 / z)
        return total + point[1] * (root if order else 1 / root), None

    points = jnp.asarray(np.stack([nodes, weights], 1), z.real.dtype)
    return jnp.sqrt(math.pi / 2 / z) * jax.lax.scan(add, jnp.zeros_like(z), points)[0]


def _scaled_k(order: int, x: Array) -> Array:
    return jnp.where(x == 0, jnp.inf, _hankel_integral(order, x))


def _k(order: int, x: Array) -> Array:
    return _scaled_k(order, x) * jnp.exp(-x)


def _hankel(order: int, x: Array) -> Array:
    """J + iY = 2 / pi * (-i)^(order + 1) K(-ix)"""
    return 2 / math.pi * (-1j) ** (order + 1) * jnp.exp(1j * x) * _hankel_integral(order, -1j * x)


def _j(order: int, x: Array) -> Array:
    """Near 0, where Y would drown it, it is its power series."""
    terms = [1 / math.factorial(k) / math.factorial(k + order) for k in range(12)]
    series = (x / 2) ** order * jnp.polyval(jnp.array(terms[::-1], x.dtype), -x * x / 4)
    return jnp.where(abs(x) < 2, series, jnp.sign(x) ** order * _hankel(order, abs(x)).real)


def _y(order: int, x: Array) -> Array:
    return jnp.where(x > 0, _hankel(order, x).imag, jnp.where(x == 0, -jnp.inf, jnp.nan))


for _name, _function, _slopes in (
    ("bessel_j", _j, (lambda x: -_j(1, x), lambda x: jnp.where(x, _j(0, x) - _j(1, x) / x, 0.5))),
    ("bessel_y", _y, (lambda x: -_y(1, x), lambda x: _y(0, x) - _y(1, x) / x)),
    ("modified_bessel_k", _k, (lambda x: -_k(1, x), lambda x: -_k(0, x) - _k(1, x) / x)),
    (
        "scaled_modified_bessel_k",
        _scaled_k,
        (
            lambda x: _scaled_k(0, x) - _scaled_k(1, x),
            lambda x: _scaled_k(1, x) * (1 - 1 / x) - _scaled_k(0, x),
        ),
    ),
):
    for _order, _slope in enumerate(_slopes):
        _define(
            f"special_{_name}{_order}", with_slopes(functools.partial(_function, _order), _slope)
        )


def _polynomial(
    first: Callable[[Array], Array], following: Callable[..., Array], x: Array, n: Array
) -> Array:
    """P(0) = 1, P(1) = first(x) and P(k + 1) = following(x, k, P(k), P(k - 1)). It has no slope."""
    x, n = jax.lax.stop_gradient((x, jnp.trunc(n)))

    def step(state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        k, last, before = state
        return k + 1, jnp.where(k < n, following(x, k, last, before), last), last

    start = jnp.ones((), x.dtype), first(x), jnp.ones_like(x)
    found = jax.lax.while_loop(lambda state: (state[0] < n).any(), step, start)[1]
    return jnp.where(n > 0, found, n == 0)


def _chebyshev(scale: int, shift: int, is_shifted: bool, x: Array, n: Array) -> Array:
    x = 2 * x - 1 if is_shifted else x
    return _polynomial(lambda x: scale * x + shift, lambda x, k, p, q: 2 * x * p - q, x, n)


for _name, _first in dict(t=(1, 0), u=(2, 0), v=(2, -1), w=(2, 1)).items():
    for _prefix in ("", "shifted_"):
        _define(
            _with_numbers(f"{_prefix}chebyshev_polynomial_{_name}", "x", "n"),
            functools.partial(_chebyshev, *_first, bool(_prefix)),
        )
for _name, _rules in {
    "hermite_polynomial_h": (lambda x: 2 * x, lambda x, k, p, q: 2 * (x * p - k * q)),
    "hermite_polynomial_he": (lambda x: x, lambda x, k, p, q: x * p - k * q),
    "laguerre_polynomial_l": (
        lambda x: 1 - x,
        lambda x, k, p, q: ((2 * k + 1 - x) * p - k * q) / (k + 1),
    ),
    "legendre_polynomial_p": (
        lambda x: x,
        lambda x, k, p, q: ((2 * k + 1) * x * p - k * q) / (k + 1),
    ),
}.items():
    _define(_with_numbers(_name, "x", "n"), functools.partial(_polynomial, *_rules))

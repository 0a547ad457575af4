"""`torch.linalg`. Pivots count from 1, and `info` is LAPACK's: 0, or the place of the failure."""

import functools
from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
import torch
from jax import Array
from jax.lax import linalg
from jax.typing import DTypeLike
from torch import Tensor

from torch_bridge._core.overloads import overloads_named
from torch_bridge._typing import Function, Scalar
from torch_bridge.lowering._failures import failures
from torch_bridge.lowering._table import lowers

# They leave out the factors, which PyTorch takes of a matrix or of its transpose, by its strides.
WITHOUT_FACTORS = overloads_named("_linalg_det _linalg_slogdet _linalg_solve_ex")
# Each has `check_errors`, and gives `info` last.
WITH_INFO = "linalg_cholesky_ex linalg_inv_ex linalg_lu_factor_ex _linalg_solve_ex"


def _with_info(name: str) -> Callable[[Function], Function]:
    def enter(function: Function) -> Function:
        def checked(*args: object, check_errors: bool = False, **kwargs: object) -> Sequence[Array]:
            results = function(*args, **kwargs)
            if check_errors:
                message = f"{name}: a matrix is singular, or is not positive definite"
                failures().check(~results[-1].any(), (torch.linalg.LinAlgError, message))
            return results

        lowers(name)(checked)
        return function

    return enter


def _adjoint(a: Array) -> Array:
    return a.mT.conj()


def _identity_like(a: Array) -> Array:
    return jnp.broadcast_to(jnp.eye(a.shape[-2], a.shape[-1], dtype=a.dtype), a.shape)


def _in_one_batch(*matrices: Array) -> list[Array]:
    batch = jnp.broadcast_shapes(*(a.shape[:-2] for a in matrices))
    return [jnp.broadcast_to(a, batch + a.shape[-2:]) for a in matrices]


@functools.partial(jax.custom_jvp, nondiff_argnums=(1,))
def _hermitian(a: Array, upper: bool) -> Array:
    """PyTorch reads one triangle, and gives each half of the gradient."""
    lower = jnp.tril(_adjoint(a) if upper else a, -1)
    return lower + _adjoint(lower) + jnp.where(_identity_like(a), a.real, 0)


_hermitian.defjvp(lambda upper, a, da: (_hermitian(*a, upper), (da[0] + _adjoint(da[0])) / 2))


def _first_bad_minor(a: Array, has_failed: Array) -> Array:
    """The order of the first leading minor that is not positive definite, by bisection."""
    size, steps = a.shape[-1], jnp.arange(a.shape[-1])

    def halve(bounds: tuple[Array, Array]) -> tuple[Array, Array]:
        good, bad = bounds
        middle = (good + bad) // 2
        is_inside = jnp.maximum(steps[:, None], steps) < middle[..., None, None]
        fails = jnp.isnan(linalg.cholesky(jnp.where(is_inside, a, _identity_like(a)))).any((-2, -1))
        return jnp.where(fails, good, middle), jnp.where(fails, middle, bad)

    bad = has_failed.astype(jnp.int32) * size
    return jax.lax.while_loop(lambda b: (b[1] - b[0] > 1).any(), halve, (0 * bad, bad))[1]


@_with_info("linalg_cholesky_ex")
def _cholesky(a: Array, upper: bool = False) -> tuple[Array, Array]:
    a = _hermitian(a, upper)
    factor = linalg.cholesky(a, symmetrize_input=False)
    info = _first_bad_minor(jax.lax.stop_gradient(a), jnp.isnan(factor).any((-2, -1)))
    return _adjoint(factor) if upper else factor, info


@lowers("linalg_solve_triangular")
def _solve_triangular(
    a: Array, b: Array, upper: bool, left: bool = True, unitriangular: bool = False
) -> Array:
    return linalg.triangular_solve(
        *_in_one_batch(a, b), left_side=left, lower=not upper, unit_diagonal=unitriangular
    )


@lowers("triangular_solve")
def _triangular_solve(
    b: Array, a: Array, upper: bool = True, transpose: bool = False, unitriangular: bool = False
) -> tuple[Array, Array]:
    a, b = _in_one_batch(a, b)
    return _solve_triangular(
        a.mT if transpose else a, b, upper != transpose, True, unitriangular
    ), a


@lowers("cholesky_solve")
def _cholesky_solve(b: Array, factor: Array, upper: bool = False) -> Array:
    # PyTorch reads one triangle, and differentiates by the whole factor.
    lower, b = _in_one_batch(_adjoint(factor) if upper else factor, b)
    lower = lower - jax.lax.stop_gradient(jnp.triu(lower, 1))
    return jax.lax.custom_linear_solve(
        lambda x: lower @ (_adjoint(lower) @ x),
        b,
        lambda _, x: _solve_triangular(_adjoint(lower), _solve_triangular(lower, x, False), True),
        lambda _, x: _solve_triangular(lower.mT, _solve_triangular(lower.conj(), x, False), True),
    )


lowers("cholesky_inverse")(lambda a, upper=False: _cholesky_solve(_identity_like(a), a, upper))


def _lu_without_pivots(a: Array) -> Array:
    rows, columns = map(jnp.arange, a.shape[-2:])

    def eliminate(k: Array, a: Array) -> Array:
        below = jnp.where(rows > k, a[..., k] / a[..., k, k, None], 0)[..., None]
        a -= below * jnp.where(columns > k, a[..., k, None, :], 0)
        return jnp.where((rows[:, None] > k) & (columns == k), below, a)

    return jax.lax.fori_loop(0, min(a.shape[-2:]), eliminate, a)


@_with_info("linalg_lu_factor_ex")
def _lu_factor(a: Array, pivot: bool = True) -> tuple[Array, Array, Array]:
    count = min(a.shape[-2:])
    places = jnp.broadcast_to(jnp.arange(count), (*a.shape[:-2], count))
    lu, pivots = linalg.lu(a)[:2] if pivot and count else (a, places)
    lu = _lu_without_pivots(a) if count and not pivot else lu
    first = jnp.where(lu.diagonal(0, -2, -1) == 0, places, count).min(-1, initial=count)
    return lu, pivots + 1, (first + 1) % (count + 1)


def _permutation(pivots: Array, size: int, dtype: DTypeLike) -> Array:
    """P of A = P L U."""
    order = linalg.lu_pivots_to_permutation(pivots.astype(jnp.int32) - 1, size)
    return (order[..., None, :] == jnp.arange(size)[:, None]).astype(dtype)


@lowers("lu_unpack")
def _lu_unpack(
    lu: Array, pivots: Array, data: bool = True, with_pivots: bool = True
) -> tuple[Array | None, ...]:
    count, nothing = min(lu.shape[-2:]), jnp.zeros(0)
    lower, upper = (
        (jnp.tril(lu, -1) + _identity_like(lu))[..., :count],
        jnp.triu(lu)[..., :count, :],
    )
    permutation = _permutation(pivots, lu.shape[-2], lu.dtype) if with_pivots else nothing
    return permutation, *((lower, upper) if data else (nothing, nothing))


@lowers("linalg_lu")
def _lu(a: Array, pivot: bool = True) -> tuple[Array | None, ...]:
    lu, pivots, _ = _lu_factor(a, pivot)
    return _lu_unpack(lu, pivots, True, pivot)


@lowers("linalg_lu_solve")
def _lu_solve(
    lu: Array, pivots: Array, b: Array, left: bool = True, adjoint: bool = False
) -> Array:
    if not left:
        return _adjoint(_lu_solve(lu, pivots, _adjoint(b), True, not adjoint))
    permutation = _permutation(pivots, lu.shape[-1], lu.dtype)
    permute = functools.partial(jnp.matmul, precision="highest")
    if adjoint:
        x = _solve_triangular(_adjoint(lu), b, False)
        return permute(permutation, _solve_triangular(_adjoint(lu), x, True, True, True))
    x = _solve_triangular(lu, permute(permutation.mT, b), False, True, True)
    return _solve_triangular(lu, x, True)


def _singularity(a: Array) -> Array:
    return _lu_factor(jax.lax.stop_gradient(a))[2]


def is_vector(b: Array | Tensor, a: Array | Tensor) -> bool:
    """Whether PyTorch takes the right side of A x = b for vectors."""
    return b.ndim == 1 or tuple(b.shape) == tuple(a.shape[:-1])


@_with_info("_linalg_solve_ex")
def _solve(a: Array, b: Array, left: bool = True) -> tuple[Array | None, ...]:
    if is_vector(b, a):
        x = jnp.linalg.solve(a, b[..., None])[..., 0]
    else:
        x = jnp.linalg.solve(a, b) if left else jnp.linalg.solve(a.mT, b.mT).mT
    return x, None, None, _singularity(a if left else a.mT)


_with_info("linalg_inv_ex")(lambda a: (jnp.linalg.inv(a), _singularity(a)))
lowers("_linalg_det")(
    lambda a: (jnp.linalg.det(a) if a.size else jnp.ones(a.shape[:-2]), None, None)
)
lowers("_linalg_slogdet")(lambda a: (*jnp.linalg.slogdet(a), None, None))
lowers("linalg_householder_product")(lambda a, tau: _reflected(a, tau, _identity_like(a)))


def _reflected(a: Array, tau: Array, x: Array) -> Array:
    """Q x, where Q is the product of I - tau v v*. JAX's own has no derivative."""
    vectors = (jnp.tril(a, -1) + _identity_like(a))[..., : tau.shape[-1]]

    def reflect(x: Array, step: tuple[Array, Array]) -> tuple[Array, None]:
        v, scale = step[0][..., None], step[1][..., None, None]
        return x - scale * v * (v.conj() * x).sum(-2, keepdims=True), None

    steps = jnp.moveaxis(vectors, -1, 0), jnp.moveaxis(tau, -1, 0)
    return jax.lax.scan(reflect, x, steps, reverse=True)[0]


@lowers("linalg_qr")
def _qr(a: Array, mode: str = "reduced") -> tuple[Array, Array]:
    rows, columns = a.shape[-2:]
    # JAX differentiates no wide matrix. Its Q is that of the first columns.
    q, r = linalg.qr(a[..., :rows], full_matrices=mode == "complete" and rows > columns)
    r = jnp.concatenate([r, _adjoint(q) @ a[..., rows:]], -1)
    return jnp.zeros(0) if mode == "r" else q, r


@lowers("_linalg_eigh")
def _eigh(a: Array, triangle: str = "L", compute_v: bool = True) -> tuple[Array, Array]:
    vectors, values = linalg.eigh(_hermitian(a, triangle.upper() == "U"), symmetrize_input=False)
    return values, vectors if compute_v else jnp.zeros(0)


lowers("_linalg_eigvals")(jnp.linalg.eigvals)


@jax.custom_jvp
def _eig(a: Array) -> tuple[Array, Array]:
    values, vectors = jnp.linalg.eig(a)
    return values, vectors


@_eig.defjvp
def _eig_jvp(
    primals: tuple[Array], tangents: tuple[Array]
) -> tuple[tuple[Array, Array], tuple[Array, Array]]:
    """With P = inv(V) dA V: dw = diag(P), and dV = V (P / (w_j - w_i)), less its part along V."""
    values, vectors = _eig(*primals)
    p = jnp.linalg.solve(vectors, tangents[0] @ vectors)
    gaps, is_diagonal = values[..., None, :] - values[..., None], _identity_like(p) != 0
    moved = vectors @ jnp.where(is_diagonal, 0, p / jnp.where(is_diagonal, 1, gaps))
    moved -= vectors * (vectors.conj() * moved).sum(-2, keepdims=True).real
    return (values, vectors), (p.diagonal(0, -2, -1), moved)


lowers("linalg_eig")(_eig)


@lowers("_linalg_svd")
def _svd(
    a: Array, full_matrices: bool = False, compute_uv: bool = True, driver: str | None = None
) -> tuple[Array | None, ...]:
    if not compute_uv:
        return jnp.zeros(0), linalg.svd(a, full_matrices=False, compute_uv=False), jnp.zeros(0)
    u, s, vh = linalg.svd(a, full_matrices=False)
    if not full_matrices:
        return u, s, vh
    return _completed(u), s, _completed(vh.mT).mT


def _completed(columns: Array) -> Array:
    """To an orthonormal basis. As in PyTorch, the columns that are added have no gradient."""
    if columns.shape[-2] == (count := columns.shape[-1]):
        return columns
    basis = linalg.qr(jax.lax.stop_gradient(columns), full_matrices=True)[0]
    return jnp.concatenate([columns, basis[..., count:]], -1)


@lowers("linalg_pinv.atol_rtol_tensor")
def _pinv(
    a: Array, atol: Scalar | None = None, rtol: Scalar | None = None, hermitian: bool = False
) -> Array:
    if not a.size:
        return a.mT
    if hermitian:  # Here the gradient is not shared between the triangles.
        a = a + jax.lax.stop_gradient(_hermitian(a, False) - a)
    if rtol is None:
        rtol = jnp.where(
            atol is not None and atol > 0, 0, max(a.shape[-2:]) * jnp.finfo(a.dtype).eps
        )
    if atol is not None:
        largest = jnp.linalg.norm(jax.lax.stop_gradient(a), 2, (-2, -1))
        rtol = jnp.maximum(rtol, atol / jnp.where(largest > 0, largest, 1))
    return jnp.linalg.pinv(a, rtol=jnp.broadcast_to(rtol, a.shape[:-2]).astype(a.real.dtype))


@lowers("linalg_matrix_exp")
def _matrix_exp(a: Array) -> Array:
    """JAX gives NaN where it would need more squarings, and 16 is its default."""
    return jax.scipy.linalg.expm(a, max_squarings=48) if a.size else a

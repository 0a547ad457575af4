"""Furthest-point sampling, balls and nearest neighbours. On the CPU one index serves all three."""

from __future__ import annotations

import jax

from xla_ops._ops.neighbours.reference import (
    Ball,
    Wanted,
    distances_to,
    find_in_balls,
    find_nearest,
    sample_furthest,
)
from xla_ops._ops.points import VALID, as_valid, batch_of, row_count
from xla_ops.extend.arrays import INDEX, Array, Arrays, Dim, Namespace, Spec
from xla_ops.extend.checks import (
    Implementation,
    bad_argument,
    check_length,
    compute_type_of,
    integer,
)
from xla_ops.extend.cuda import Cuda, compute_bytes
from xla_ops.extend.jax.arrays import ArrayInput, as_box_rows, in_given_precision
from xla_ops.extend.jax.eager import jitted
from xla_ops.extend.jax.launch import InJax
from xla_ops.extend.jax.results import JaxResult
from xla_ops.extend.launch import Launch
from xla_ops.extend.operator import Bound, Operand, Operator, Role, Rules

SAMPLE, BALL, NEAREST = "furthest_point_sample", "ball_query", "knn"


def _workspace_bytes(cuda: Cuda, _: Wanted, points: Spec, *others: Spec) -> Dim:
    """The points along the curve, its sort, and their bounds or their gaps."""
    return (24 + 7 * compute_bytes(points)) * points.shape[-2] + 256


def _sample_shapes(wanted: Wanted, points: Spec, valid: Spec | None) -> list[Spec]:
    check_length(SAMPLE, "count", wanted.length)
    return [Spec((*batch_of(SAMPLE, points, valid), wanted.length), INDEX)]


def _bind_sample(xp: Namespace, points: Array, count: Dim, valid: Array | None) -> Bound:
    return Wanted(count), points, valid


FURTHEST_POINT_SAMPLE = Operator(
    SAMPLE,
    (Operand("points", "... N 3", Role.FIXED), VALID),
    (Operand("indices", "... S", Role.INTEGERS),),
    _sample_shapes,
    sample_furthest,
    _bind_sample,
    workspace=_workspace_bytes,
)


def _found(op: str, wanted: Wanted, points: Spec, queries: Spec, valid: Spec | None) -> Spec:
    check_length(op, "k", wanted.length)
    batch = batch_of(op, points, valid)
    return Spec((*batch, row_count(op, "queries", queries, batch, 3), wanted.length), INDEX)


def _ball_shapes(ball: Ball, points: Spec, queries: Spec, valid: Spec | None) -> list[Spec]:
    indices = _found(BALL, ball, points, queries, valid)
    return [indices, Spec(indices.shape[:-1], INDEX)]


def _bind_ball(
    xp: Namespace,
    points: Array,
    queries: Array,
    radius: float,
    k: Dim,
    min_radius: float,
    valid: Array | None,
) -> Bound:
    for name, value in (("radius", radius), ("min_radius", min_radius)):
        if not value >= 0:
            raise bad_argument(BALL, name, "be at least 0", value)
    return Ball(k, radius, min_radius), points, queries, valid


BALL_QUERY = Operator(
    BALL,
    (Operand("points", "... N 3", Role.FIXED), Operand("queries", "... M 3", Role.FIXED), VALID),
    (Operand("indices", "... M K", Role.INTEGERS), Operand("counts", "... M", Role.INTEGERS)),
    _ball_shapes,
    find_in_balls,
    _bind_ball,
    ("radius", "min_radius"),
    _workspace_bytes,
)


def _nearest_shapes(wanted: Wanted, points: Spec, queries: Spec, valid: Spec | None) -> list[Spec]:
    indices = _found(NEAREST, wanted, points, queries, valid)
    return [indices, Spec(indices.shape, compute_type_of(points, queries))]


def _bind_nearest(
    xp: Namespace, points: Array, queries: Array, k: Dim, valid: Array | None
) -> Bound:
    return Wanted(k), points, queries, valid


def _jvp(launch: Launch, _: Wanted, operands: Arrays, results: Arrays, dots: Arrays) -> Arrays:
    def distances(points: Array, queries: Array) -> Arrays:
        return [distances_to(launch.xp, points, queries, results[0])]

    return launch.xp.push_forward(distances, operands[:2], dots)


KNN = Operator(
    NEAREST,
    (Operand("points", "... N 3"), Operand("queries", "... M 3"), VALID),
    (Operand("indices", "... M K", Role.INTEGERS), Operand("distances", "... M K")),
    _nearest_shapes,
    find_nearest,
    _bind_nearest,
    workspace=_workspace_bytes,
    derivative=Rules(_jvp, keeps_results=True),
)


class Balls(JaxResult):
    """The result of `ball_query`.

    Attributes:
        indices: `[..., M, k]`, rising, and padded with -1.
        counts: `[..., M]`, how many of each ball's entries are not padding.

    Examples:
        >>> points = jnp.array([[0.0, 0, 0], [1, 0, 0], [5, 0, 0]])
        >>> xla_ops.ball_query(points, points, 1.5, 2).counts.tolist()
        [2, 2, 1]
    """

    indices: jax.Array
    counts: jax.Array


class Neighbours(JaxResult):
    """The result of `knn`, nearest first.

    Attributes:
        indices: `[..., M, k]`, padded with -1.
        distances: `[..., M, k]`, Euclidean, and infinite at padding. They are float32, or float64
            if either input is.

    Examples:
        >>> points = jnp.array([[0.0, 0, 0], [1, 0, 0], [5, 0, 0]])
        >>> xla_ops.knn(points, points[:1], 4).distances.tolist()
        [[0.0, 1.0, 5.0, inf]]
    """

    indices: jax.Array
    distances: jax.Array


@jitted
@in_given_precision
def furthest_point_sample(
    points: ArrayInput,
    count: int,
    *,
    valid: ArrayInput | None = None,
    implementation: Implementation = None,
) -> jax.Array:
    """Picks points that are spread out: the first, and then each time the furthest from all those.

    Args:
        points: `[..., N, 3]`. Leading axes are separate clouds.
        count: How many to pick.
        valid: `[..., N]` flags. The other points take no part, and nor does one that is not finite.
        implementation: `"ffi"` for our compiled kernel, `"xla"` for plain JAX, or None for the
            kernel wherever there is one.

    Returns:
        `[..., count]` indices in int32, in the order taken. The lower index wins a tie, and none is
        taken twice. They are padded with -1 once the points run out.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> points = jnp.array([[0.0, 0, 0], [1, 0, 0], [5, 0, 0]])
        >>> xla_ops.furthest_point_sample(points, 4).tolist()
        [0, 2, 1, -1]
    """
    args = as_box_rows(points, 3), integer(SAMPLE, "count", count), as_valid(SAMPLE, valid)
    return InJax(SAMPLE, implementation).call(FURTHEST_POINT_SAMPLE, *args)[0]


@jitted
@in_given_precision
def ball_query(
    points: ArrayInput,
    queries: ArrayInput,
    radius: float,
    k: int,
    *,
    min_radius: float = 0.0,
    valid: ArrayInput | None = None,
    implementation: Implementation = None,
) -> Balls:
    """The first `k` points, by index, that lie within a radius of each query.

    Args:
        points: `[..., N, 3]`. Leading axes are separate clouds.
        queries: `[..., M, 3]`, with the same leading axes. One that is not finite finds nothing.
        radius: A point's distance must be below it, or 0.
        k: The most that a ball holds.
        min_radius: The distance must also be at least this, or 0.
        valid: `[..., N]` flags. The other points take no part, and nor does one that is not finite.
        implementation: `"ffi"` for our compiled kernel, `"xla"` for plain JAX, or None for the
            kernel wherever there is one.

    Returns:
        `(indices, counts)` in int32.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> points = jnp.array([[0.0, 0, 0], [1, 0, 0], [5, 0, 0]])
        >>> xla_ops.ball_query(points, points, 1.5, 2).indices.tolist()
        [[0, 1], [0, 1], [2, -1]]
    """
    sets = as_box_rows(points, 3), as_box_rows(queries, 3)
    k = integer(BALL, "k", k)
    args = *sets, float(radius), k, float(min_radius), as_valid(BALL, valid)
    return Balls(*InJax(BALL, implementation).call(BALL_QUERY, *args))


@jitted
@in_given_precision
def knn(
    points: ArrayInput,
    queries: ArrayInput,
    k: int,
    *,
    valid: ArrayInput | None = None,
    implementation: Implementation = None,
) -> Neighbours:
    """The `k` nearest points to each query, exactly. The lower index wins a tie.

    Args:
        points: `[..., N, 3]`. Leading axes are separate clouds.
        queries: `[..., M, 3]`, with the same leading axes. One that is not finite finds nothing.
        k: How many to find.
        valid: `[..., N]` flags. The other points take no part, and nor does one that is not finite.
        implementation: `"ffi"` for our compiled kernel, `"xla"` for plain JAX, or None for the
            kernel wherever there is one.

    Returns:
        `(indices, distances)`, nearest first. The distances pass gradients to the points and the
        queries, except where they are 0.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> points = jnp.array([[0.0, 0, 0], [1, 0, 0], [5, 0, 0]])
        >>> indices, distances = xla_ops.knn(points, jnp.array([[4.0, 0, 0]]), 2)
        >>> indices.tolist(), distances.tolist()
        ([[2, 1]], [[1.0, 3.0]])
    """
    sets = as_box_rows(points, 3), as_box_rows(queries, 3)
    args = *sets, integer(NEAREST, "k", k), as_valid(NEAREST, valid)
    return Neighbours(*InJax(NEAREST, implementation).call(KNN, *args))

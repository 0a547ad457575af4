"""`furthest_point_sample`, `ball_query` and `knn` for PyTorch."""

from collections.abc import Sequence
from typing import NamedTuple

from torch import Tensor

from torch_bridge._core.autograd import Arguments, by_autograd
from torch_bridge._core.library import define, define_from
from torch_bridge._core.namespace import TORCH
from torch_bridge._core.schemas import schema_of
from torch_bridge.ops._results import TorchResult, pytree
from xla_ops.extend.builtin import BALL_QUERY, FURTHEST_POINT_SAMPLE, KNN, distances_to


def _with_those_indices(args: Arguments, kept: Sequence[Tensor]) -> tuple[Tensor | None, ...]:
    return None, distances_to(TORCH, args.points, args.queries, kept[0])


_sample = define(
    schema_of(FURTHEST_POINT_SAMPLE),
    lambda launch, *args: launch.call(FURTHEST_POINT_SAMPLE, *args)[0],
    FURTHEST_POINT_SAMPLE,
)
_ball = define_from(BALL_QUERY)
_nearest = define(
    schema_of(KNN),
    lambda launch, *args: tuple(launch.call(KNN, *args)),
    KNN,
    derivatives=by_autograd(_with_those_indices, ("points", "queries"), (0,)),
)


class Balls(TorchResult):
    """The result of `ball_query`.

    Attributes:
        indices: `[..., M, k]`, rising, and padded with -1.
        counts: `[..., M]`, how many of each ball's entries are not padding.

    Examples:
        >>> points = torch.tensor([[0.0, 0, 0], [1, 0, 0], [5, 0, 0]])
        >>> ops.ball_query(points, points, 1.5, 2).counts.tolist()
        [2, 2, 1]
    """

    indices: Tensor
    counts: Tensor


@pytree
class Neighbours(NamedTuple):
    """The result of `knn`, nearest first.

    Attributes:
        indices: `[..., M, k]`, padded with -1.
        distances: `[..., M, k]`, Euclidean, and infinite at padding. They are float32, or float64
            if either input is.

    Examples:
        >>> points = torch.tensor([[0.0, 0, 0], [1, 0, 0], [5, 0, 0]])
        >>> ops.knn(points, points[:1], 4).distances.tolist()
        [[0.0, 1.0, 5.0, inf]]
    """

    indices: Tensor
    distances: Tensor


def furthest_point_sample(points: Tensor, count: int, *, valid: Tensor | None = None) -> Tensor:
    """Picks points that are spread out: the first, and then each time the furthest from all those.

    Args:
        points: `[..., N, 3]`. Leading axes are separate clouds.
        count: How many to pick.
        valid: `[..., N]` flags. The other points take no part, and nor does one that is not finite.

    Returns:
        `[..., count]` indices in int64, in the order taken. The lower index wins a tie, and none is
        taken twice. They are padded with -1 once the points run out.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> points = torch.tensor([[0.0, 0, 0], [1, 0, 0], [5, 0, 0]])
        >>> ops.furthest_point_sample(points, 4).tolist()
        [0, 2, 1, -1]
    """
    return _sample(points, count, valid)


def ball_query(
    points: Tensor,
    queries: Tensor,
    radius: float,
    k: int,
    *,
    min_radius: float = 0.0,
    valid: Tensor | None = None,
) -> Balls:
    """The first `k` points, by index, that lie within a radius of each query.

    Args:
        points: `[..., N, 3]`. Leading axes are separate clouds.
        queries: `[..., M, 3]`, with the same leading axes. One that is not finite finds nothing.
        radius: A point's distance must be below it, or 0.
        k: The most that a ball holds.
        min_radius: The distance must also be at least this, or 0.
        valid: `[..., N]` flags. The other points take no part, and nor does one that is not finite.

    Returns:
        `(indices, counts)` in int64.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> points = torch.tensor([[0.0, 0, 0], [1, 0, 0], [5, 0, 0]])
        >>> ops.ball_query(points, points, 1.5, 2).indices.tolist()
        [[0, 1], [0, 1], [2, -1]]
    """
    return Balls(*_ball(points, queries, radius, k, min_radius, valid))


def knn(points: Tensor, queries: Tensor, k: int, *, valid: Tensor | None = None) -> Neighbours:
    """The `k` nearest points to each query, exactly. The lower index wins a tie.

    Args:
        points: `[..., N, 3]`. Leading axes are separate clouds.
        queries: `[..., M, 3]`, with the same leading axes. One that is not finite finds nothing.
        k: How many to find.
        valid: `[..., N]` flags. The other points take no part, and nor does one that is not finite.

    Returns:
        `(indices, distances)`, nearest first. The distances pass gradients to the points and the
        queries, except where they are 0.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> points = torch.tensor([[0.0, 0, 0], [1, 0, 0], [5, 0, 0]])
        >>> indices, distances = ops.knn(points, torch.tensor([[4.0, 0, 0]]), 2)
        >>> indices.tolist(), distances.tolist()
        ([[2, 1]], [[1.0, 3.0]])
    """
    return Neighbours(*_nearest(points, queries, k, valid))

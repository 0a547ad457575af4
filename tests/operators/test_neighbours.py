import numpy as np
import pytest
from hypothesis import strategies as st
from reference import points as reference
from scipy.spatial import KDTree
from support import clouds, strategies
from support.clouds import KINDS, assert_equal, cloud, for_each_cloud
from support.data import assert_close
from support.example import Operator
from support.fronts import FLOAT_TYPES

import xla_ops
from torch_bridge import ops

SAMPLE = "furthest_point_sample"
each_kind = pytest.mark.parametrize("kind", KINDS)


@st.composite
def calls(draw, name):
    (points, keywords), count = draw(clouds.drawn()), draw(strategies.counts)
    if name == SAMPLE:
        return strategies.Call(name, [points, count], keywords)
    queries = draw(strategies.tensors([*points.shape[:-2], draw(strategies.counts), 3], -3, 3))
    if name == "knn":
        return strategies.Call(name, [points, queries, count], keywords)
    keywords["min_radius"] = draw(st.sampled_from([0.0, 0.5, 1.0]))
    radius = draw(st.sampled_from([1.5, 0.5, 0.0, 2.0, 1e30, np.inf, -1.0]))
    return strategies.Call(name, [points, queries, radius, count], keywords)


def _sets(rng, images, size):
    points, queries = (rng.standard_normal((images, n, 3)) for n in (3 * size, size))
    return [points, queries, np.tile(np.arange(3 * size) != 1, (images, 1))]


def _both(function):
    return (lambda *a, m=module, **more: function(m, *a, **more) for module in (xla_ops, ops))


EXAMPLES = [
    Operator(
        SAMPLE,
        lambda *sizes: _sets(*sizes)[::2],
        *_both(lambda m, x, valid, **more: m.furthest_point_sample(x, 4, valid=valid, **more)),
        calls=calls(SAMPLE),
    ),
    Operator(
        "ball_query",
        lambda *sizes: _sets(*sizes)[:2],
        *_both(lambda m, x, at, **more: m.ball_query(x, at, 1.5, 4, **more).indices),
        calls=calls("ball_query"),
    ),
    Operator(
        "knn",
        _sets,
        *_both(lambda m, x, at, valid, **more: m.knn(x, at, 2, valid=valid, **more).distances),
        (0, 1),
        typed_like=None,
        has_own_gradient=False,
        calls=calls("knn"),
    ),
]


def check_all_three(front, points, queries, k, **keywords):
    expected = for_each_cloud(reference.furthest_point_sample, points, count=k, **keywords)
    assert_equal([front.call(SAMPLE, points, k, **keywords)], [expected])
    got = front.call("knn", points, queries, k, **keywords)
    indices, distances = for_each_cloud(reference.knn, points, queries, k=k, **keywords)
    assert_equal([got.indices], [indices])
    # PyTorch's square root, which the reference form takes, can be off by one in the last place.
    np.testing.assert_allclose(got.distances, distances, np.finfo(distances.dtype).eps, strict=True)
    for radius, least in (1.5, 0), (30, 1):
        settings = dict(radius=radius, k=k, min_radius=least, **keywords)
        got = front.call("ball_query", points, queries, **settings)
        assert_equal(got, for_each_cloud(reference.ball_query, points, queries, **settings))


@each_kind
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_they_give_what_a_full_search_gives(front, kind, dtype):
    points = cloud(kind, 1100, dtype)
    queries = np.concatenate([points[::100], cloud(kind, 6, dtype, 1), cloud("outlier", 2, dtype)])
    check_all_three(front, points[None], queries[None], 19)


@pytest.mark.parametrize("dtype", FLOAT_TYPES, ids=str)
def test_a_padded_batch(front, dtype):
    points = np.stack([cloud("plane", 90, dtype, seed) for seed in range(4)])
    valid = np.random.default_rng(0).random((4, 90)) < [[0.7], [0.05], [0], [1]]
    valid[0, :3] = False
    check_all_three(front, points, points[::-1, :5], 8, valid=valid)
    nested = front.call(SAMPLE, points.reshape(2, 2, 90, 3), 8, valid=valid.reshape(2, 2, 90))
    assert_equal(nested.reshape(4, 8), front.call(SAMPLE, points, 8, valid=valid))


@pytest.mark.parametrize("k", [1, 16, 33, 70, 400, 520])
def test_any_length(front, k):
    """The CPU sorts the points for 17 queries, and not for 3."""
    points = np.stack([cloud("lattice", 500), cloud("scan", 500)])
    check_all_three(front, points, points[:, : 3 if k % 2 else 17], k)


@pytest.mark.parametrize(
    ("batch", "size", "count", "k"), [(0, 5, 2, 3), (2, 0, 2, 3), (2, 5, 0, 3), (2, 5, 2, 0)]
)
def test_nothing(front, batch, size, count, k):
    points, queries = np.ones((batch, size, 3), "f"), np.ones((batch, count, 3), "f")
    none = np.full((batch, count, k), -1)
    assert_equal(front.call("knn", points, queries, k), [none, none * -np.inf])
    assert_equal(front.call("ball_query", points, queries, 1, k), [none, np.zeros((batch, count))])
    taken = np.where(np.arange(k) < size, np.arange(k), -1)
    assert_equal([front.call(SAMPLE, points, k)], [np.tile(taken, (batch, 1))])


def test_a_balls_edges(front):
    points = np.float32([[x, 0, 0] for x in (2, 1, 0.5, 0, 1.5)])

    def found(radius, **keywords):
        balls = front.call("ball_query", points, points[3:4], radius, 5, **keywords)
        return balls.indices[0, : balls.counts[0]].tolist()

    assert found(2) == [1, 2, 3, 4]
    assert found(2, min_radius=1) == [1, 3, 4]
    assert found(0) == found(1, min_radius=3) == [3]
    assert found(np.inf) == [0, 1, 2, 3, 4]


def test_against_scipy(front):
    points, queries = cloud("scan", 3000, np.float64), cloud("scan", 40, np.float64, 1)
    tree = KDTree(points)
    got, (distances, indices) = front.call("knn", points, queries, 9), tree.query(queries, 9)
    assert_equal([got.indices], [indices])
    assert_close(got.distances, distances)
    balls = front.call("ball_query", points, queries, 1.2, 12)
    expected = [sorted(ball)[:12] for ball in tree.query_ball_point(queries, 1.2)]
    assert [row[:count].tolist() for row, count in zip(*balls, strict=True)] == expected


def test_against_pykdtree():
    kdtree = pytest.importorskip("pykdtree.kdtree")
    points, queries = cloud("scan", 40_000, np.float64), cloud("scan", 20_000, np.float64, 1)
    got, (distances, indices) = (
        xla_ops.knn(points, queries, 16),
        kdtree.KDTree(points).query(queries, 16),
    )
    assert_equal([got.indices], [indices])
    assert_close(np.asarray(got.distances), distances, np.float32)


def test_against_fpsample():
    points = cloud("scan", 20_000)
    expected = pytest.importorskip("fpsample").fps_sampling(points, 2000, start_idx=0)
    assert_equal([xla_ops.furthest_point_sample(points, 2000)], [expected])


@pytest.mark.parametrize("dtype", FLOAT_TYPES, ids=str)
def test_gradients_of_distances(front, dtype):
    points, queries = cloud("plane", 7, dtype), cloud("plane", 5, dtype, 1)
    points[2], queries[0], queries[1] = np.nan, points[3], np.inf
    indices, distances = reference.knn(points, queries, 8)
    grad = np.random.default_rng(0).standard_normal(distances.shape).astype(distances.dtype)
    expected = np.zeros((7, 3)), np.zeros((5, 3))
    for query, rank in np.argwhere((distances > 0) & (indices >= 0)):
        apart = np.float64(points[indices[query, rank]]) - np.float64(queries[query])
        expected[0][indices[query, rank]] += grad[query, rank] * apart / distances[query, rank]
        expected[1][query] -= grad[query, rank] * apart / distances[query, rank]
    got = front.vjp("knn", grad, points, queries, 8, wrt=(0, 1), field="distances")
    for found, wanted in zip(got, expected, strict=True):
        assert_close(found, wanted, dtype)


POINTS = np.ones((2, 5, 3), np.float32)


@pytest.mark.parametrize(
    ("op", "args", "keywords", "words"),
    [
        (SAMPLE, (POINTS[..., :2], 2), {}, r"points must have shape \[..., N, 3\]"),
        (SAMPLE, (POINTS[0, 0], 2), {}, r"points must have shape \[..., N, 3\]"),
        (SAMPLE, (POINTS, -1), {}, "count must be at least 0"),
        (SAMPLE, (POINTS, 2), {"valid": POINTS[0, :, 0] > 0}, r"valid must have shape \[2, 5\]"),
        (SAMPLE, (POINTS, 2), {"valid": POINTS[..., 0]}, "valid must be boolean"),
        ("knn", (POINTS, POINTS[0], 2), {}, r"queries must have shape \[2, M, 3\]"),
        ("knn", (POINTS, POINTS, 2**31), {}, r"k must be at least 0 and below 2\^31"),
        ("ball_query", (POINTS, POINTS, -1.0, 2), {}, "radius must be at least 0"),
        ("ball_query", (POINTS, POINTS, 1.0, 2), {"min_radius": np.nan}, "min_radius must be at"),
    ],
)
def test_bad_arguments(front, op, args, keywords, words):
    with pytest.raises(ValueError, match=words):
        front.call(op, *args, **keywords)

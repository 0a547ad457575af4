import numpy as np
import pytest
import torch
from hypothesis import strategies as st
from reference import points as reference
from support import clouds, strategies
from support.clouds import KINDS, assert_equal, cloud, for_each_cloud
from support.example import Operator
from support.fronts import FLOAT_TYPES

import xla_ops
from benchmarks.operators import workloads
from torch_bridge import ops

OP = "voxelize"
GRID = (0.7, 0.5, 2.0), (-7, -6, -3, 7.2, 6, 1)


@st.composite
def calls(draw):
    points, keywords = draw(clouds.drawn(draw(st.sampled_from([3, 4, 9]))))
    size = draw(st.tuples(*[st.sampled_from([1.0, 0.5, 0.3, 4.0, 1e-6])] * 3))
    limits = draw(strategies.sizes), draw(strategies.counts)
    return strategies.Call(OP, [points, size, (-2, -3, -2.5, 3, 2, 2.5), *limits], keywords)


def _voxels(module):
    settings = (1, 1, 4), (-1, -1, -2, 1, 1, 2), 2, 3
    return lambda x, valid, **more: module.voxelize(x, *settings, valid=valid, **more).voxels


def _points(rng, images, size):
    return [rng.uniform(-1.1, 1, (images, 3 * size, 4)), rng.random((images, 3 * size)) < 0.9]


EXAMPLES = [
    Operator(
        OP, _points, _voxels(xla_ops), _voxels(ops), (0,), has_own_gradient=False, calls=calls()
    )
]


def expected_of(points, *settings, **keywords):
    return for_each_cloud(
        lambda x, **k: reference.voxelize(x, *settings, **k)[0], points, **keywords
    )


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("max_voxels", [25, 700])
def test_it_gives_what_a_loop_gives(front, kind, max_voxels):
    points = cloud(kind, 1100)[None]
    settings = *GRID, 3, max_voxels
    assert_equal(front.call(OP, points, *settings), expected_of(points, *settings))


@pytest.mark.parametrize("dtype", FLOAT_TYPES, ids=str)
@pytest.mark.parametrize("features", [1, 4])
def test_a_padded_batch_with_features_and_its_gradient(front, dtype, features):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(3, 150, 3 + features)).astype(dtype)
    points[0, ::7, 3], points[0, 5, 1] = np.nan, np.nan
    valid, settings = rng.random((3, 150)) < [[0.9], [0.1], [0]], (*GRID, 2, 30)
    got = front.call(OP, points, *settings, valid=valid)
    assert got.voxels.dtype == dtype
    assert_equal(got, expected_of(points, *settings, valid=valid))

    grad, expected = rng.normal(size=got.voxels.shape).astype(dtype), np.zeros_like(points)
    for i in range(3):
        sources = reference.voxelize(points[i], *settings, valid[i])[1]
        expected[i, sources[sources >= 0]] = grad[i, sources >= 0]
    assert_equal(front.vjp(OP, grad, points, *settings, valid=valid, field="voxels"), [expected])


def test_a_grid_far_larger_than_memory(front):
    points = np.tile(cloud("scan", 60, np.float64), (2, 1))[None]
    settings = (1e-7,) * 3, (-100,) * 3 + (100,) * 3, 2, 70
    got = front.call(OP, points, *settings)
    assert got.count == 60 and got.coordinates.max() > 2**30
    assert_equal(got, expected_of(points, *settings))


def test_the_grid_is_rounded_and_its_upper_edges_are_open(front):
    points = np.float32([[x, 0, 0] for x in (-1e-6, 0, 1, 2.5, 3)])
    for high, cells in (2.4, [0, 1]), (2.6, [0, 1, 2]), (3, [0, 1, 2]):
        got = front.call(OP, points, (1, 1, 1), (0, 0, 0, high, 1, 1), 1, 4)
        assert got.coordinates[: got.count, 0].tolist() == cells


@pytest.mark.parametrize(
    ("batch", "size", "each", "most"), [(0, 4, 2, 3), (2, 0, 2, 3), (2, 4, 0, 3), (2, 4, 2, 0)]
)
def test_nothing(front, batch, size, each, most):
    points, settings = np.zeros((2, size, 4), np.float32), (*GRID, each, most)
    got = front.call(OP, points[:batch], *settings)
    assert_equal(got, [x[:batch] for x in expected_of(points, *settings)])
    assert_equal(
        front.vjp(OP, got.voxels, points[:batch], *settings, field="voxels"), [points[:batch]]
    )


@pytest.mark.parametrize("name", workloads.VOXELS)
def test_against_spconv(name):
    utils = pytest.importorskip("spconv.pytorch.utils")
    count, size, bounds, each, most = workloads.VOXELS[name]
    points = torch.from_numpy(workloads.lidar(np.random.default_rng(0), count))
    voxels, zyx, sizes = utils.PointToVoxel(size, bounds, 4, most, each)(points)
    got = ops.voxelize(points, size, bounds, each, most)
    assert_equal([x[: got.count].numpy() for x in got[:3]], [voxels, zyx.flip(1), sizes])


def test_the_grid_may_be_given_as_arrays():
    points = cloud("scan", 50)
    expected = xla_ops.voxelize(points, *GRID, 2, 9)
    assert_equal(xla_ops.voxelize(points, *map(np.array, GRID), 2, 9), expected)
    got = ops.voxelize(torch.from_numpy(points), *map(torch.tensor, GRID), np.int64(2), 9)
    assert_equal([x.numpy() for x in got], expected)


@pytest.mark.parametrize(
    ("columns", "settings", "words"),
    [
        (2, (*GRID, 2, 2), r"points must have shape \[..., N, 3 \+ F\]"),
        (3, ((1, 1), GRID[1], 2, 2), "voxel_size must be three finite numbers above 0"),
        (3, ((1, 0, 1), GRID[1], 2, 2), "voxel_size must be three finite numbers above 0"),
        (3, (0.5, GRID[1], 2, 2), "voxel_size must be a sequence"),
        (3, (GRID[0], (0, 0, 4, 4), 2, 2), r"bounds must be \(x1, y1, z1, x2, y2, z2\)"),
        (3, (GRID[0], (0, 4, 0, 4, 0, 4), 2, 2), "bounds must span at least 1 voxel"),
        (3, (GRID[0], (0, 0, 0, 4, 4, np.inf), 2, 2), r"fewer than 2\^31 along each axis"),
        (3, (*GRID, -1, 2), "max_points must be at least 0"),
        (3, (*GRID, 2**16, 2**15), r"max_voxels times max_points must be below 2\^31"),
    ],
)
def test_bad_arguments(front, columns, settings, words):
    with pytest.raises(ValueError, match=words):
        front.call(OP, np.ones((4, columns), np.float32), *settings)

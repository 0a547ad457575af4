"""Point clouds for tests: usual and unkind ones, and random calls."""

import numpy as np
import torch
from hypothesis import strategies as st

from benchmarks.operators.workloads import lidar
from support import strategies


def _scan(rng, count):
    return lidar(rng, count)[:, :3].astype(np.float64)


def _with(share, *rows):
    def make(rng, count):
        points, chosen = _scan(rng, count), rng.permutation(count)[: max(int(share * count), 1)]
        points[chosen] = np.resize(rows, (len(chosen), 3))
        return points

    return make


# name: (rng, count) -> [count, 3]
KINDS = {
    "scan": _scan,
    "coincident": lambda rng, count: np.full((count, 3), 1.5),
    "line": lambda rng, count: np.arange(count)[::-1, None] * np.array([0.25, 0.125, 0]),
    "plane": lambda rng, count: rng.uniform(-4, 4, (count, 3)) * (1, 0, 1),
    "lattice": lambda rng, count: rng.integers(-3, 4, (count, 3)) / 2,
    "outlier": _with(0, [3e38, -1e30, 0]),
    "zeros": _with(0.6, [0, 0, 0]),
    "no returns": _with(0.3, [np.nan] * 3, [0, np.inf, 0], [1, 1, -np.inf]),
    "every scale": lambda rng, count: (
        rng.normal(size=(count, 3)) * 10 ** rng.uniform(-9, 25, (count, 1))
    ),
}


def cloud(kind, count, dtype=np.float32, seed=0):
    with np.errstate(over="ignore"):
        return KINDS[kind](np.random.default_rng(seed), count).astype(dtype)


def for_each_cloud(reference, *arrays, **keywords):
    """Stacks its results over the first axis of the arrays, and of `valid`."""
    valid = keywords.pop("valid", None)
    each = [
        reference(*own, **keywords, **({} if valid is None else {"valid": valid[i]}))
        for i, own in enumerate(zip(*arrays, strict=True))
    ]
    return (
        [*map(np.stack, zip(*each, strict=True))] if isinstance(each[0], tuple) else np.stack(each)
    )


def assert_equal(got, expected):
    for ours, theirs in zip(got, expected, strict=True):
        assert ours.shape == np.shape(theirs)
        np.testing.assert_array_equal(np.asarray(ours, float), np.asarray(theirs, float))


@st.composite
def drawn(draw, columns=3, dtypes=(*strategies.FLOATS, torch.int32)):
    """Points, and the keywords of a call that may have `valid`."""
    shape = [*draw(st.lists(strategies.sizes, max_size=2)), draw(strategies.counts | st.just(300))]
    points = draw(strategies.tensors([*shape, columns], -3, 3, dtypes))
    valid = strategies.tensors(shape, 0, 4, [torch.bool])
    return points, draw(st.fixed_dictionaries({}, optional={"valid": valid}))

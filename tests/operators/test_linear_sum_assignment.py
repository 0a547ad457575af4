import itertools

import numpy as np
import pytest
import scipy.optimize
import torch
from hypothesis import strategies as st
from support import strategies
from support.example import Operator
from support.fronts import FLOAT_TYPES

import xla_ops
from torch_bridge import ops

OP, INF = "linear_sum_assignment", np.inf


@st.composite
def calls(draw):
    batch, sides = (
        draw(st.lists(strategies.sizes, max_size=1)),
        [draw(strategies.depths) % 20 for _ in "nm"],
    )
    cost = draw(
        strategies.tensors([*batch, *sides], -2, 3, [*strategies.FLOATS, torch.int64, torch.int8])
    )
    rows, columns = (strategies.tensors([*batch, n], 0, 4, [torch.bool]) for n in sides)
    optional = dict(valid_rows=rows, valid_columns=columns)
    optional |= draw(
        st.sampled_from([dict(cost_limit=strategies.thresholds), dict(maximize=st.booleans())])
    )
    return strategies.Call(OP, [cost], draw(st.fixed_dictionaries({}, optional=optional)))


def _through(module):
    return lambda cost, valid, **more: (
        module.linear_sum_assignment(cost, valid_columns=valid, **more).columns
    )


def _make(rng, images, size):
    return [rng.random((images, 8, size)), rng.random((images, size)) < 0.8]


EXAMPLES = [Operator(OP, _make, _through(xla_ops), _through(ops), calls=calls())]


def pairs_of(result, index=()):
    rows, columns, count = (x[index] for x in result)
    assert (rows[max(count, 0) :] == -1).all() and (columns[max(count, 0) :] == -1).all()
    return rows[: max(count, 0)].tolist(), columns[: max(count, 0)].tolist()


def scipys(cost, maximize=False):
    return tuple(
        x.tolist() for x in scipy.optimize.linear_sum_assignment(cost.astype(float), maximize)
    )


@pytest.mark.parametrize("maximize", [False, True])
@pytest.mark.parametrize("shape", [(1, 1), (40, 40), (7, 150), (600, 9)], ids=str)
def test_scipys_indices(front, shape, maximize):
    cost = np.random.default_rng(0).standard_normal((2, *shape), np.float32)
    got = front.call(OP, cost, maximize)
    assert [pairs_of(got, i) for i in range(2)] == [scipys(c, maximize) for c in cost]


@pytest.mark.parametrize(
    "dtype", [*FLOAT_TYPES, *map(np.dtype, ["int8", "int32", "uint32", "int64"])], ids=str
)
def test_types_give_scipys_total(front, dtype):
    cost = np.random.default_rng(0).uniform(0, 100, (19, 23)).astype(dtype)
    assert np.float64(cost)[pairs_of(front.call(OP, cost))].sum() == pytest.approx(
        np.float64(cost)[scipys(cost)].sum(), 1e-14
    )


def test_sums_and_integers_are_not_rounded_to_float32(front):
    assert pairs_of(front.call(OP, np.int32([[1, 0], [0, 1]]) + 2**30)) == ([0, 1], [1, 0])
    assert pairs_of(front.call(OP, np.float32([[2**26, 2**26], [1, 2]]))) == ([0, 1], [1, 0])


def test_padding_is_never_looked_at(front):
    rng = np.random.default_rng(0)
    cost = rng.random((8, 9, 11), np.float32)
    rows, columns = (rng.random((8, n)) < rng.random((8, 1)) for n in (9, 11))
    rows[0], columns[1] = False, False
    cost[~(rows[:, :, None] & columns[:, None])] = np.nan
    got = front.call(OP, cost, valid_rows=rows, valid_columns=columns)
    for i, (r, c) in enumerate(
        zip(map(np.flatnonzero, rows), map(np.flatnonzero, columns), strict=True)
    ):
        best = scipys(cost[i][np.ix_(r, c)])
        assert pairs_of(got, i) == (r[best[0]].tolist(), c[best[1]].tolist())


def least_total(cost, limit):
    """Over every way to give each row a column or, with a limit, none."""
    rows = len(cost)
    wide = cost if limit is None else np.c_[cost - limit, np.zeros((rows, rows))]
    return min(
        wide[range(rows), way].sum() for way in itertools.permutations(range(wide.shape[1]), rows)
    )


@pytest.mark.parametrize("limit", [None, 1.0])
def test_ties_are_settled_alike_everywhere(front, limit):
    cost = np.float32(np.random.default_rng(0).integers(3, size=(30, 3, 4)))
    got = front.call(OP, cost, cost_limit=limit)
    for i, matrix in enumerate(cost):
        assert (matrix[pairs_of(got, i)] - (limit or 0)).sum() == least_total(matrix, limit)
    # One number for all the choices, which no platform or release may change.
    assert (got.columns * np.arange(90).reshape(30, 3)).sum() == {None: 4743, 1.0: 4140}[limit]


@pytest.mark.parametrize("shape", [(5, 5), (3, 70), (70, 3)], ids=str)
def test_a_constant_matrix_gives_the_identity(front, shape):
    assert pairs_of(front.call(OP, np.full(shape, 0.1, np.float32))) == ([*range(min(shape))],) * 2


def test_infinity_forbids_a_pair(front):
    cost = np.float32([[INF, 9, INF], [1, 0, INF]])
    assert (
        pairs_of(front.call(OP, cost)) == pairs_of(front.call(OP, -cost, True)) == ([0, 1], [1, 0])
    )


@pytest.mark.parametrize(
    ("bad", "words"),
    [
        ([[1, np.nan], [1, 1]], "no NaN"),
        ([[1, 1], [-INF, 1]], "no NaN or -inf"),
        ([[1, INF], [1, INF]], "infeasible"),
    ],
)
def test_a_problem_with_no_answer(front, bad, words):
    cost = np.float32([[[1, 0], [0, 1]], bad])
    if front.raises_on_bad_index:
        with pytest.raises(ValueError, match=words) as raised:
            front.call(OP, cost)
        assert "problem 1" in str(raised.value)
    else:
        got = front.call(OP, cost)
        assert got.count.tolist() == [2, -1] and got.columns.tolist() == [[1, 0], [-1, -1]]
        assert got.rows.tolist() == [[0, 1], [-1, -1]]


@pytest.mark.parametrize("shape", [(30, 30), (12, 40), (40, 12)], ids=str)
def test_a_cost_limit_gives_laps_pairs(front, shape):
    cost = np.random.default_rng(0).random((4, *shape))
    got, lap = front.call(OP, cost, cost_limit=0.06), pytest.importorskip("lap")
    for i, matrix in enumerate(cost):
        columns = lap.lapjv(matrix, extend_cost=True, cost_limit=0.06)[1]
        assert pairs_of(got, i) == (
            np.flatnonzero(columns >= 0).tolist(),
            columns[columns >= 0].tolist(),
        )
    assert 0 < got.count.min() < min(shape)


def test_a_cost_at_the_limit_matches_and_a_forbidden_row_does_not(front):
    cost = np.float32([[INF, INF, INF], [0.3, 1, 1], [1, 1, 0.31]])
    assert pairs_of(front.call(OP, cost, cost_limit=0.3)) == ([1], [0])


@pytest.mark.parametrize("shape", [(0, 3), (3, 0), (0, 0), (0, 2, 2), (2, 0, 2)], ids=str)
def test_empty_axes(front, shape):
    got = front.call(OP, np.ones(shape, np.float32))
    assert got.rows.shape == got.columns.shape == (*shape[:-2], min(shape[-2:]))
    assert got.count.shape == shape[:-2] and not got.count.any()


@pytest.mark.parametrize(
    ("shape", "options", "words"),
    [
        ((3,), {}, r"cost must have shape \[..., N, M\]"),
        ((2, 3), dict(valid_rows=np.ones(3, bool)), r"valid_rows must have shape \[2\]"),
        ((2, 3), dict(valid_columns=np.ones(3, np.int32)), "valid_columns must be boolean"),
        ((2, 3), dict(maximize=True, cost_limit=1.0), "cost_limit must be None with maximize"),
        ((2, 3), dict(cost_limit=np.nan), "cost_limit must be a number"),
    ],
)
def test_bad_arguments(front, shape, options, words):
    with pytest.raises(ValueError, match=words):
        front.call(OP, np.ones(shape, np.float32), **options)

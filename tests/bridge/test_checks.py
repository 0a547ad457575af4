"""Values that PyTorch refuses never give a plausible number."""

import warnings

import jax
import numpy as np
import pytest
import torch
import torch.nn.functional as F
from scipy.optimize import linear_sum_assignment
from support.models import Lambda, assert_as_eager, assert_near
from torch.utils.checkpoint import checkpoint

from torch_bridge import to_jax

GOOD, TABLE = torch.tensor([1, 2]), torch.arange(6.0).view(2, 3)
HERE = r"at .*test_checks.py:\d+"
ERRORS = RuntimeError, IndexError, ValueError, ZeroDivisionError


def validates(i):
    if (i < 0).any() or i.max().item() > 5:
        raise ValueError(f"no such class in {i}")
    return i + 1


def require(condition, raises=True):
    if not condition:
        if raises:
            raise TypeError("through a helper")
        return False
    return True


def asserts(i):
    assert torch.equal(i, i.abs())
    return i


def writes_a_column(i):
    table = TABLE.clone()
    table[:, i[1]], table[-i[0]] = i, 9
    return table


# Each has the second number of an input that it refuses, and the words of that.
CASES = {
    "label": (lambda i: F.cross_entropy(TABLE, i), -1, "out of bounds"),
    "one_hot": (lambda i: F.one_hot(i, 3), 3, "one_hot"),
    "scatter_add": (lambda i: torch.zeros(3).scatter_add(0, i, torch.ones(2)), 3, "out of bounds"),
    "index_add": (lambda i: torch.zeros(3).index_add(0, i, torch.ones(2)), -1, "out of bounds"),
    "embedding": (lambda i: F.embedding(i, TABLE.T), -1, "out of bounds"),
    "whole table": (lambda i: torch.arange(3)[i], -4, "out of bounds"),
    "wide index": (lambda i: TABLE[0][(i - 2).clamp(0) << 32], 3, "out of bounds"),
    "item": (lambda i: TABLE[0, i[1].item()], 3, "out of bounds|assertion"),
    "write at an item": (writes_a_column, 3, "out of bounds|assertion"),
    "division": (lambda i: 7 // i, 0, "ZeroDivisionError"),
    "division by an item": (lambda i: TABLE * (1 / i[1].item()), 0, "divided by zero"),
    "remainder": (lambda i: 7 % i, 0, "ZeroDivisionError"),
    "masked_scatter": (
        lambda i: torch.zeros(2).masked_scatter(i != 2, torch.ones(1)),
        3,
        "fewer elements",
    ),
    "probability": (lambda i: F.binary_cross_entropy(i / 3, torch.ones(2)), 4, "probability"),
    "_assert_async": (lambda i: torch._assert_async((i > 0).all()) or i, 0, "assertion"),
    "raise": (validates, -1, "ValueError: no such class"),
    "raise on a number": (validates, 6, "ValueError: no such class"),
    "assert": (asserts, -1, "AssertionError"),
    "helper": (lambda i: require((i > 0).all()) * i, 0, "TypeError: through a helper"),
    # Dynamo turns their validation off for the whole process.
    "distribution": (
        lambda i: torch.distributions.Normal(0, i.float(), validate_args=True).log_prob(
            TABLE[0, 0]
        ),
        0,
        "scale",
    ),
    "covariance": (
        lambda i: torch.distributions.MultivariateNormal(
            torch.zeros(2), i.float().diag(), validate_args=True
        ).entropy(),
        -1,
        "covariance_matrix",
    ),
    "checkpoint": (
        lambda i: checkpoint(lambda i: TABLE[0, i], i, use_reentrant=False),
        3,
        "out of bounds",
    ),
    "cond": (
        lambda i: torch.cond(i[0] > 0, lambda i: 7 // i, lambda i: i // (i - i), (i,)),
        0,
        "ZeroDivisionError",
    ),
}


@pytest.mark.cases(quick=1)
@pytest.mark.parametrize("name", CASES)
def test_a_failed_check(name):
    forward, bad, words = CASES[name]
    function, bad = to_jax(Lambda(lambda _, i: forward(i)), GOOD)[0], np.int32([1, bad])
    with pytest.raises((*ERRORS, TypeError, AssertionError)):
        forward(torch.tensor(bad).long())
    stored = jax.export.export(jax.jit(function))({}, bad).call
    for run in (function, jax.jit(function), stored):
        assert_near(run({}, np.int32(GOOD)), forward(GOOD))
    for run in (function, jax.jit(function), lambda p, i: jax.jit(jax.vmap(function))(p, i[None])):
        with pytest.raises(ERRORS, match=words):
            jax.block_until_ready(run({}, bad))
    poisoned = stored({}, bad)
    assert (np.isnan(poisoned) if poisoned.dtype.kind == "f" else poisoned == -(2**31)).all()


def test_a_gradient_alone_fails_too_and_an_accelerator_never_waits():
    function, params = to_jax(Lambda(lambda m, i: F.cross_entropy(m.w, i), w=TABLE), GOOD)
    gradient, bad = jax.jit(jax.grad(function)), np.int32([1, -1])
    with pytest.raises(RuntimeError, match=f"out of bounds.*{HERE}"):
        jax.block_until_ready(gradient(params, bad))
    assert np.isnan(jax.export.export(gradient)(params, bad).call(params, bad)["w"]).all()
    assert "callback" not in gradient.lower(params, bad).as_text()
    text = gradient.trace(params, bad).lower(lowering_platforms=("cuda",)).as_text()
    assert not any(word in text for word in ("custom_call", "stablehlo.case", "stablehlo.if"))


@pytest.mark.ci
def test_a_label_under_torch_compile():
    compiled = torch.compile(lambda i: F.cross_entropy(TABLE, i), backend="jax")
    torch.testing.assert_close(compiled(GOOD), F.cross_entropy(TABLE, GOOD))
    with pytest.raises((RuntimeError, ValueError), match="out of bounds"):
        compiled(torch.tensor([1, -1])).item()


def test_checks_that_cannot_fail_are_dropped():
    def forward(_, x, i):
        best = x.topk(2).indices
        rows = x[:, torch.arange(3).flip(0)], x[0, i % 3], x[0, i.clamp(0, 2)], x[:, x.argmax(1)]
        return x.gather(1, best), x[0, best // 2 + 1], i // 2, rows

    function, params = assert_as_eager(Lambda(forward), TABLE, GOOD)
    assert (
        "xla_ops_check"
        not in jax.jit(function).lower(params, TABLE.numpy(), GOOD.numpy()).as_text()
    )


@pytest.mark.filterwarnings("ignore:large")
def test_a_branch_that_changes_nothing():
    def forward(m, x):
        if x.max() > 100:
            warnings.warn("large", stacklevel=1)
        return m.w * x

    assert_as_eager(Lambda(forward, w=TABLE), TABLE)


def sets_a_flag(m, x):
    if x.sum() > 0:
        m.factor = 2
    return x


@pytest.mark.parametrize(
    "forward",
    [
        lambda m, x: x if require(x.sum() > 0, raises=False) else -x,
        lambda m, x: x if x.sum().item() > 0 else x.view(7),
        lambda m, x: x if torch.rand(()) < 2 else 2 * x,
        sets_a_flag,
    ],
)
def test_any_other_branch_is_refused(forward):
    with pytest.raises(NotImplementedError, match=f"depends on the data, {HERE}"):
        to_jax(Lambda(forward), TABLE)


def test_sizes_in_constant_tensors():
    def forward(m, x):
        shapes = torch.zeros(2, 2, dtype=torch.long)
        shapes[0], shapes[1, 0], shapes[1, 1] = x.new_tensor([1, 2]), 2, 2
        assert shapes.prod(1).sum() == x.numel()
        parts = (m.w * x).flatten().split(shapes.prod(1).tolist())
        maps = [
            part.view(h, w)[:h] + torch.arange(w)
            for part, (h, w) in zip(parts, shapes, strict=True)
        ]
        chosen = (
            x[:, torch.arange(3) > 0],
            x.repeat_interleave(shapes[:, 0], 0),
            x[shapes.unique() - 1],
        )
        return maps, chosen

    assert_as_eager(Lambda(forward, w=TABLE), TABLE)


@pytest.mark.parametrize("on_host", [lambda x: x.detach().cpu(), lambda x: x.detach().numpy()[:2]])
def test_scipys_matching_is_our_kernel(on_host):
    def forward(m, x):
        cost = (m.w * x).sin()
        rows, columns = map(torch.as_tensor, linear_sum_assignment(on_host(cost), maximize=True))
        return cost[rows, columns]

    function, params = assert_as_eager(Lambda(forward, w=TABLE + 1), TABLE)
    with pytest.raises(RuntimeError, match="infeasible, or holds NaN"):
        function(params, np.nan * TABLE)


def test_any_other_numpy_is_refused():
    for forward in (lambda _, x: np.sin(x), lambda _, x: x.numpy().sum()):
        with pytest.raises(NotImplementedError, match=f"NumPy computes on a tensor, {HERE}"):
            to_jax(Lambda(forward), TABLE)


def test_pythons_integers_do_not_wrap():
    function, params = to_jax(Lambda(lambda _, i: i + i.item() * 2**29 % 7), torch.tensor(1))
    assert function(params, np.int32(3)) == 3 + 3 * 2**29 % 7
    with pytest.raises(OverflowError, match="does not fit int32"):
        function(params, np.int32(4))


def test_a_new_generator_of_numpys_needs_a_seed():
    def forward(_, x, seed):
        return x * (np.random.default_rng(seed).random() > 1e-9)

    to_jax(Lambda(forward), (TABLE, 0), verify=True)
    with pytest.raises(NotImplementedError, match=f"from Python or NumPy, {HERE}"):
        to_jax(Lambda(forward), (TABLE, None))

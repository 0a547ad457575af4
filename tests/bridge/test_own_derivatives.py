"""A module's `autograd.Function`s and calls of `autograd.grad` keep their meaning in JAX."""

import functools

import jax
import numpy as np
import pytest
import torch
from support.models import Lambda, assert_as_eager, assert_near
from torch import nn
from torch.autograd import Function, Variable, forward_ad, grad
from torch.autograd.graph import saved_tensors_hooks
from torch.utils.checkpoint import checkpoint

from torch_bridge import to_jax

X = torch.tensor([[1.0, -2, 0.4], [0.25, 3, -0.5]])


class Reversed(Function):
    @staticmethod
    def forward(ctx, x, factor):
        ctx.factor = factor
        return x.view_as(x)

    @staticmethod
    def backward(ctx, g):
        return -g * ctx.factor, None


class Rounded(Function):
    """Several results, a broadcast operand, and a backward that writes to its cotangent."""

    @staticmethod
    def forward(x, w, scale=2):
        return (x * w * scale).round(), x.argmax(1), x + w

    @staticmethod
    def setup_context(ctx, inputs, output):
        ctx.save_for_backward(*inputs[:2])

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx, g, _, of_sum):
        x, w = ctx.saved_tensors
        g = g.clone()
        g[x.abs() > 1] = 0
        return g * w + of_sum, 3 * g * x, None


class Exp(Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(y := x.exp(), x)
        return y

    @staticmethod
    def backward(ctx, g):
        y, x = ctx.saved_tensors
        return g * y + g * x


class InPlace(Function):
    @staticmethod
    def forward(ctx, x):
        ctx.mark_dirty(x.clamp_(min=0))
        return x

    backward = staticmethod(lambda ctx, g: 3 * g)


class ScaledBack(Reversed):
    backward = staticmethod(lambda ctx, g: (g * ctx.factor[0], None))


def written(m, x):
    InPlace.apply(y := m.w * x)
    return y


def slopes(m, x, order):
    y = m.f(x := x.detach().requires_grad_()).tanh()
    for _ in range(order):
        (y,) = grad(y.sum(), x, create_graph=True)
    return y


def penalty(m, x):
    y = Exp.apply(h := m.w * x)
    return grad(y, [h, m.w], torch.ones_like(y).cumsum(0), create_graph=True)


reverse, rounded, in_place = Reversed.apply, Rounded.apply, InPlace.apply
scaled_back = ScaledBack.apply
FORWARDS = {
    "an alias of apply": lambda m, x: m.f(reverse(m.w * reverse(x, 3), 0.5)),
    "an alias that reads a weight": lambda m, x: m.f(scaled_back(x, [m.w])),
    "an alias with setup_context": lambda m, x: rounded(x, m.w),
    "an alias that writes": lambda m, x: in_place(y := m.w * x) + y,
    "an alias under no_grad": lambda m, x: m.w * torch.no_grad()(reverse)(x, 2),
    "vmap": lambda m, x: torch.vmap(lambda row: m.f(row).tanh())(x),
    "jvp": lambda m, x: torch.func.jvp(lambda y: m.f(y).tanh(), (x,), (x,))[1],
    "Variable": lambda m, x: Variable(m.f(x)) * m.w * x + Variable(torch.ones(3)),
    "Tensor": lambda m, x: torch.Tensor(m.f(x)) * x,
    "a tensor of tensors": lambda m, x: (
        m.w * torch.tensor([[x.sum(), 2, m.w[:1]]]) + x.new_tensor([x.argmax(), x[0, 0], 0.5])
    ),
    "reversal": lambda m, x: m.f(Reversed.apply(m.w * x, 0.5)),
    "several results": lambda m, x: Rounded.apply(x, m.w),
    "in place": written,
    "in a checkpoint": lambda m, x: checkpoint(lambda y: Exp.apply(m.f(y)), x, use_reentrant=False),
    "under no_grad": lambda m, x: m.w * torch.no_grad()(Exp.apply)(x),
    "a slope": lambda m, x: slopes(m, x, 1),
    "a second slope": lambda m, x: slopes(m, x, 2),
    "a slope with no graph": lambda m, x: x * grad((m.w * x).sin().sum(), m.w)[0],
    "the slope of a Function": penalty,
    "float64 steps": lambda m, x: ((m.w * x).double() + 1e9 - 1e9).square().cumsum(1).float(),
    "a float64 table": lambda m, x: (
        m.w * (x * 10.0 ** torch.arange(6, 9).double()).detach().sin().float()
    ),
}


@pytest.mark.cases(quick=3)
@pytest.mark.filterwarnings("ignore:Converting a tensor with requires_grad")
@pytest.mark.parametrize("name", FORWARDS)
def test_values_and_gradients(name):
    assert_as_eager(Lambda(FORWARDS[name], w=torch.tensor([0.5, 2, -1]), f=nn.Linear(3, 3)), X)


def test_a_slope_has_the_same_dropout():
    def forward(m, x):
        y = m.drop(x := x.clone().requires_grad_())
        return y, grad(y.sum(), x)[0]

    function, params = to_jax(Lambda(forward, drop=nn.Dropout()), torch.ones(99))
    y, slope = function(params, np.ones(99), key=jax.random.key(0))
    assert (y == slope).all() and 0 < y.sum() < 198


@pytest.mark.parametrize(
    ("backward", "words"),
    [
        (lambda ctx, g: torch.from_numpy(-g.numpy()), "NumPy computes"),
        (lambda ctx, g: g if g.sum() > 0 else -g, "depends on the data"),
        (lambda ctx, g: g * len(g[g > 0]), "depends on the data"),
    ],
)
def test_a_backward_that_cannot_be_converted_leaves_the_forward(backward, words):
    methods = dict(forward=staticmethod(lambda ctx, x: 2 * x), backward=staticmethod(backward))
    odd = type("Odd", (Function,), methods)
    function, params = to_jax(Lambda(lambda m: odd.apply(m.w).sum(), w=X))
    assert_near(function(params), 2 * X.sum())
    with pytest.raises(NotImplementedError, match=f"cannot differentiate Odd.*{words}"):
        jax.grad(function)(params)


@pytest.mark.ci
def test_a_function_within_a_branch_leaves_the_forward():
    def forward(m, x):
        return torch.cond(x.sum() > 0, lambda y: 2 * Reversed.apply(y, 3), torch.sin, (m.w * x,))

    expected = (model := Lambda(forward, w=torch.ones(3)))(X)
    for _ in range(2):  # Dynamo has it in its cache the second time.
        function, params = to_jax(model, X)
        assert_near(function(params, X), expected)
        with pytest.raises(NotImplementedError, match="Function within"):
            jax.grad(lambda p, function=function: function(p, X).sum())(params)
    assert_near(grad(model(X).sum(), model.w)[0].numpy(), -6 * X.sum(0))


def dual(x):
    with forward_ad.dual_level():
        return forward_ad.unpack_dual(forward_ad.make_dual(x, x).sin()).tangent


@pytest.mark.parametrize("derivative", [dual, torch.vmap(torch.func.jacrev(torch.sin))])
def test_other_ways_to_a_derivative_are_refused(derivative):
    # PyTorch 2.11 records one of these as a write, which is refused too.
    advice = "" if torch.__version__ < "2.12" else "Use torch"
    with pytest.raises(NotImplementedError, match=rf"test_own_derivatives.py:\d+.*{advice}"):
        to_jax(Lambda(lambda _, x: derivative(x)), X)
    assert derivative(X) is not None


class Asking(Function):
    @staticmethod
    def forward(ctx, x, y, is_lazy):
        ctx.set_materialize_grads(not is_lazy)
        return x * y, x + y

    @staticmethod
    def backward(ctx, g, _):
        return (*(g * sum(ctx.needs_input_grad) if n else None for n in ctx.needs_input_grad),)


@pytest.mark.parametrize(
    "other", [lambda m, x: x, lambda m, x: x.detach(), lambda m, x: torch.ones(2, 3)[:1] * m.w.data]
)
def test_a_function_is_told_which_gradients_are_needed(other):
    assert_as_eager(Lambda(lambda m, x: Asking.apply(m.w * x, other(m, x), False), w=X.clone()), X)


def test_a_function_is_not_told_which_results_are_unused():
    function, params = to_jax(Lambda(lambda m: Asking.apply(m.w, m.w, True)[0].sum(), w=X))
    with pytest.raises(NotImplementedError, match="set_materialize_grads"):
        jax.grad(function)(params)


def test_hooks_on_saved_tensors_must_lose_nothing():
    def saving(hooks):
        def forward(m, x):
            with hooks():
                return (m.w * x).tanh()

        return Lambda(forward, w=torch.ones(3))

    assert_as_eager(saving(torch.autograd.graph.save_on_cpu), X)
    for pack in (torch.round, torch.Tensor.half):
        lossy = functools.partial(saved_tensors_hooks, pack, torch.Tensor.float)
        with pytest.raises(NotImplementedError, match="change what is saved"):
            to_jax(saving(lossy), X)

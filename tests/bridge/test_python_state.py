"""`to_jax` goes ahead only if every later call would record the same graph."""

import functools
import itertools
import random
import threading
import time
import types

import jax
import numpy as np
import pytest
import torch
from support.models import Lambda, assert_as_eager, assert_near
from torch import nn

from torch_bridge import to_jax

X = torch.tensor([1.0, -2, 4])
HERE = r"at .*test_python_state.py:\d+"
CALLS = 0
CHANGING, HARMLESS = {}, {}


def model_of(forward):
    model = Lambda(forward, w=torch.tensor([0.5, 2, -1]))
    vars(model).update(steps=0, hidden=None, log=[], table={}, counts=np.zeros(1), is_new=True)
    vars(model).update(rng=np.random.default_rng(0), numbers=itertools.count())
    return model


def changing(words):
    return lambda forward: CHANGING.setdefault(forward.__name__, (forward, words))[0]


def harmless(forward):
    return HARMLESS.setdefault(forward.__name__, forward)


@changing(f"steps is replaced.*{HERE}: return x \\* m.steps")
def a_counter(m, x):
    m.steps += 1
    return x * m.steps


@changing(f"steps is replaced.*{HERE}.*> 1000")
def a_counter_that_matters_later(m, x):
    m.steps += 1
    return -x if m.steps > 1000 else x


@changing(f"CALLS is replaced.*{HERE}")
def a_global_counter(m, x):
    global CALLS
    CALLS += 1
    return x * (CALLS // 1000)


settings, local = types.ModuleType("settings"), threading.local()
settings.steps = local.steps = 0


@changing(f"steps is replaced.*{HERE}")
def a_counter_of_another_file(m, x):
    settings.steps += 1
    return x * (settings.steps < 50)


@changing(f"steps is replaced.*{HERE}")
def a_counter_of_the_thread(m, x):
    local.steps += 1
    return x * (local.steps < 50)


class Schedule:
    steps = 0


@changing(f"steps is replaced.*{HERE}")
def a_counter_of_a_class(m, x):
    Schedule.steps += 1
    return x * min(Schedule.steps // 50, 1)


@changing(f"counts changes.*{HERE}")
def a_numpy_counter(m, x):
    m.counts[0] += 1
    return x if m.counts[0] < 9 else -x


@changing(f"hidden is replaced.*{HERE}")
def a_carried_tensor(m, x):
    m.hidden = x if m.hidden is None else x + m.hidden
    return m.hidden


@changing(f"hidden is replaced.*{HERE}")
def the_first_input_is_kept(m, x):
    m.hidden = x.mean() if m.hidden is None else m.hidden
    return x - m.hidden


@changing(f"hidden is replaced.*{HERE}")
def the_first_noise_is_kept(m, x):
    m.hidden = torch.randn(3) if m.hidden is None else m.hidden
    return x - m.hidden


@changing(f"hidden is replaced.*{HERE}")
def the_first_number_is_kept(m, x):
    m.hidden = x.max().item() if m.hidden is None else m.hidden
    return x / m.hidden


@changing(f"log changes.*{HERE}")
def a_list_that_is_measured(m, x):
    m.log.append(0)
    return x if len(m.log) < 100 else -x


@changing(f"is_new is replaced.*{HERE}")
def a_first_call_of_its_own(m, x):
    factor, m.is_new = 2 if m.is_new else 1, False
    return x * factor


@changing("the clock")
def the_clock(m, x):
    return x * time.perf_counter()


@changing(f"numbers changes.*{HERE}")
def an_iterator(m, x):
    return x * next(m.numbers)


@changing(f"numbers changes.*{HERE}")
def an_iterator_that_matters_later(m, x):
    return x if next(m.numbers) < 1000 else -x


@changing(f"random numbers from Python or NumPy, {HERE}.*random.random")
def pythons_generator(m, x):
    return x if random.random() < 2 else -x


@changing(f"random numbers from Python or NumPy, {HERE}.*np.random")
def numpys_generator(m, x):
    return x * torch.from_numpy(np.random.rand(3) < 2)


@changing(f"random numbers from Python or NumPy, {HERE}.*m.rng")
def a_generator_of_its_own(m, x):
    return x * int(m.rng.random() < 2)


@changing(f"seeds the random numbers, {HERE}")
def a_seed(m, x):
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        return x + torch.randn(3)


@changing(f"generator of its own, {HERE}")
def a_torch_generator(m, x):
    return x + torch.randn(3, generator=torch.Generator())


@pytest.mark.parametrize("name", CHANGING)
def test_state_that_changes_is_refused(name):
    forward, words = CHANGING[name]
    with pytest.raises(NotImplementedError, match=words):
        to_jax(model := model_of(forward), X)
    assert (model.steps, model.hidden, model.log, model.counts[0]) == (0, None, [], 0)
    assert (CALLS, Schedule.steps) == (0, 0)


@harmless
def records_that_are_only_written(m, x):
    m.steps += 1
    m.counts[0] += 1
    m.table["number"] = next(m.numbers)
    m.log.append(y := m.w * x)
    m.table[f"step {m.steps}"], m.table["time"] = y.max().item(), time.perf_counter()
    m.hidden = y if m.hidden is None else m.hidden + y
    return m.log[-1]


@harmless
def a_cache_by_shape(m, x):
    if x.shape not in m.table:
        m.table[x.shape] = torch.arange(len(x)).type_as(x) + x.new_ones(1) + torch.Tensor([2])
    return m.w * x * m.table[x.shape]


@functools.lru_cache
def ramp(size):
    return torch.arange(size)


@harmless
def a_memoized_function(m, x):
    return m.w * x * ramp(len(x))


@harmless
def a_cache_of_weights(m, x):
    m.hidden = m.w.exp() if m.hidden is None else m.hidden
    return x * m.hidden


@harmless
def a_list_that_is_cleared(m, x):
    m.log.clear()
    m.log += [x, m.w]
    return sum(m.log)


@harmless
def a_buffer_that_is_made_once(m, x):
    if len(x) > m.steps:
        m.steps = len(x)
        m.register_buffer("ramp", torch.arange(m.steps), persistent=False)
    return m.w * x * m.ramp[: len(x)]


@harmless
def a_seeded_table(m, x):
    return m.w * x * torch.from_numpy(np.random.default_rng(0).random(3)).float()


@pytest.mark.parametrize("name", HARMLESS)
def test_state_that_settles_or_is_only_written(name):
    function, params = to_jax(model := model_of(HARMLESS[name]), X)
    for x in (X, 2 * X):
        assert_near(function(params, x.numpy()), model(x))


def clips_if_large(grad):
    return grad / grad.norm() if grad.norm() > 50 else None


def clears_nan(grad):
    grad.data.nan_to_num_()


def halves_later(grad, steps):
    steps[0] += 1
    return grad / 2 if steps[0] > 1000 else None


@pytest.mark.parametrize(
    "install",
    [
        lambda w: w.register_hook(clips_if_large),
        lambda w: w.register_hook(clears_nan),
        lambda w: w.register_hook(lambda grad: None if grad.clamp_(-1e30, 1e30) is grad else 0),
        lambda w: w.register_hook(functools.partial(halves_later, steps=[0])),
        lambda w: w.register_post_accumulate_grad_hook(lambda p: setattr(p, "grad", None)),
    ],
    ids=["if large", "if NaN", "in place", "later", "after accumulating"],
)
def test_a_hook_that_only_sometimes_acts_is_refused(install):
    install((model := model_of(lambda m, x: m.w * x)).w)
    function, params = to_jax(model, X)
    with pytest.raises(NotImplementedError, match="backward hook"):
        jax.grad(lambda p: function(p, X).sum())(params)


@pytest.mark.parametrize("method", ["register_hook", "register_prehook"])
def test_a_hook_on_a_grad_fn_is_refused(method):
    def forward(m, x):
        y = m.w * x
        getattr(y.grad_fn, method)(lambda grads, *_: tuple(-g for g in grads))
        return y

    function, params = to_jax(model_of(forward), X)
    with pytest.raises(NotImplementedError, match=f"backward hook.*{HERE}"):
        jax.grad(lambda p: function(p, X).sum())(params)


def test_hooks_that_only_look_see_nothing_of_the_conversion():
    model, seen = model_of(lambda m, x: m.w * x), []
    model.w.register_hook(lambda grad: seen.append(grad.norm().item()) or grad)
    model.w.register_post_accumulate_grad_hook(lambda p: seen.append(p.grad.numpy()))
    assert_as_eager(model, X)
    assert len(seen) == 2


def test_a_module_that_asks_whether_its_input_requires_a_gradient():
    def forward(m, x):
        return m.w * (-x if x.requires_grad else x)

    function, params = to_jax(Lambda(forward, w=torch.ones(3)), X)
    assert_near(jax.grad(lambda p: function(p, X).sum())(params)["w"], X)
    with pytest.raises(NotImplementedError, match=f"requires a gradient, {HERE}"):
        jax.grad(lambda x: function(params, x).sum())(X.numpy())
    function, params = to_jax(Lambda(forward, w=torch.ones(3)), X.clone().requires_grad_())
    assert (jax.grad(lambda x: function(params, x).sum())(X.numpy()) == -1).all()

    def the_same_either_way(m, x):
        assert x.requires_grad in (True, False)
        return m.f(x)

    assert_as_eager(Lambda(the_same_either_way, f=nn.Linear(3, 1)), X)


@pytest.mark.parametrize("draw", [torch.randn_like, torch.rand_like])
def test_half_type_noise_is_rounded_float32(draw):
    x = torch.zeros(400_000).bfloat16()
    got = to_jax(Lambda(lambda _, x: draw(x)), x)[0]({}, x, key=jax.random.key(0)).astype(float)
    if draw is torch.randn_like:
        assert abs(got.mean()) < 5e-3 and got.max() > 4
    else:  # Those that are rounded to 1 become 0.
        assert abs(got.mean() - 0.498) < 2e-3 and got.max() < 1 and len(np.unique(got)) > 1000

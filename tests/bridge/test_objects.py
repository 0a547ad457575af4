"""Objects of any class pass through `to_jax` as pytrees, and no write to an argument is lost."""

import dataclasses
import types
from typing import ClassVar

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch
from support.models import Lambda, as_arrays, assert_near, check_conversion
from torch import nn

from torch_bridge import to_jax

transformers = pytest.importorskip("transformers")


class Nested:
    def __init__(self, tensors, scale=2):
        self.tensors, self.scale = tensors, scale


class Slotted:
    __slots__: ClassVar = ("scale", "tensors")
    __init__ = Nested.__init__


@dataclasses.dataclass(frozen=True)
class Frozen:
    tensors: object
    scale: int = 2


def namespace(tensors, scale=2):
    return types.SimpleNamespace(tensors=tensors, scale=scale)


def encoding(tensors, scale=2):
    return transformers.BatchEncoding({"tensors": tensors, "scale": scale})


@pytest.mark.parametrize("make", [Nested, Slotted, Frozen, namespace, encoding])
def test_an_object_is_read_at_each_call(make):
    model = Lambda(lambda m, x: m.w * x.tensors * (x.scale > 2), w=torch.ones(2))
    function, params = to_jax(model, (make(torch.ones(2)),), verify=True)
    for run in (function, jax.jit(function)):
        assert run(params, make(np.float32([3, 4]), 3)).tolist() == [3, 4]
        assert run(params, make(np.float32([3, 4]))).tolist() == [0, 0]
    gradient = jax.grad(lambda x: function(params, x).sum())(make(jnp.ones(2), 3))
    assert gradient.tensors.tolist() == [1, 1] and gradient.scale == 3


def test_objects_come_out_and_go_in_again():
    def step(_, own, record):
        return Nested(own.tensors + 1), Frozen(record.tensors * record.scale)

    state = Nested(torch.ones(1)), Frozen(torch.ones(1))
    function, params = to_jax(Lambda(step), state)
    for _ in range(3):
        state = function(params, *state)
    assert type(state[0]) is Nested and state[0].tensors == 4
    assert state[1] == {"tensors": 8, "scale": 2}


@pytest.mark.ci
@pytest.mark.parametrize("is_static", [False, True])
def test_decoding_with_a_cache(is_static):
    sizes = dict(hidden_size=16, intermediate_size=16, num_hidden_layers=1, num_attention_heads=2)
    config = transformers.LlamaConfig(vocab_size=20, initializer_range=0.5, **sizes)
    model, ids = transformers.LlamaForCausalLM(config).eval(), torch.randint(20, (2, 6))
    empty = transformers.StaticCache(config, 8) if is_static else None
    function, params = to_jax(model, (ids[:, :3],), dict(past_key_values=empty))
    cache, logits, step = jax.tree.map(np.asarray, empty), [], jax.jit(function)
    for part in ids.split([3, 1, 1, 1], 1):
        result = step(params, part.numpy(), past_key_values=cache)
        (cache,) = (x for x in result.values() if isinstance(x, transformers.Cache))
        logits.append(result["logits"])
    assert_near(jnp.concatenate(logits, 1), model(ids).logits)
    assert empty is None or not empty.is_initialized


def adds(_, x, cache):
    return cache.add_(x).sum()


def fills_a_row(_, x, cache):
    cache.detach()[0] = x[0]
    return cache[:1]


def replaces(_, x, cache):
    cache.tensors = cache.tensors + x
    return cache.tensors.sum()


def appends(_, x, cache):
    cache.append(x)
    return sum(cache)


@pytest.mark.parametrize(
    ("forward", "cache", "words"),
    [
        (adds, torch.zeros(2), "writes to its input, argument 1, at .*cache.add_"),
        (fills_a_row, torch.zeros(2), "writes to its input"),
        (replaces, Nested(torch.zeros(2)), "tensors is replaced at each call.*return it"),
        (appends, [], "changes at each call.*return it.*sum"),
    ],
)
def test_a_write_to_an_argument_that_would_be_lost_is_refused(forward, cache, words):
    with pytest.raises(NotImplementedError, match=words):
        to_jax(Lambda(forward), (torch.ones(2), cache))
    assert not any(x.any() for x in jax.tree.leaves(getattr(cache, "tensors", cache)))


def test_writes_to_an_argument_that_lose_nothing():
    def forward(m, x, cache, batch):
        batch["seen"] = cache.add_(batch.pop("step"))
        return m.f(x), cache

    model = Lambda(forward, f=nn.Sequential(nn.LeakyReLU(inplace=True), nn.Linear(2, 2)))
    args = torch.randn(2), torch.ones(2), {"step": torch.ones(2)}
    function, params = to_jax(model, args)
    assert_near(function(params, *as_arrays(args)), model(*args))


def test_weights_that_share_memory():
    model, flat = nn.Sequential(nn.Linear(2, 3), nn.Linear(3, 2)), torch.randn(3, 4)
    model[0].weight, model[1].weight = nn.Parameter(flat[:, ::2]), nn.Parameter(flat[:, 1::2].T)
    check_conversion(model, torch.randn(2))
    model[1].weight = nn.Parameter(model[0].weight.T)
    with pytest.raises(NotImplementedError, match=r"0\.weight and 1\.weight share their memory"):
        to_jax(model, torch.randn(2))


def test_parameters_of_another_type_are_refused():
    function, params = to_jax(nn.Linear(2, 2), torch.ones(2))
    with pytest.raises(TypeError, match=r"bias must be float32.*got bfloat16"):
        function(params | {"bias": params["bias"].astype("bfloat16")}, np.ones(2))

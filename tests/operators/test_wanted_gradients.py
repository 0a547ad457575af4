"""Backward kernels give only the gradients that are asked for, and those are unchanged."""

import itertools
import re
from unittest import mock

import jax
import numpy as np
import pytest
import torch
from support import deform
from support.data import assert_close, normal
from support.fronts import map_arrays, to_torch
from support.platforms import calls_going_to

import xla_ops
from torch_bridge import ops


def attention(queries, as_shapes=list):
    rng, samples = np.random.default_rng(0), (2, queries, 2, 2, 3)
    arrays = normal(rng, (2, 46, 2, 8)), rng.random((*samples, 2), np.float32), normal(rng, samples)
    arguments = [arrays[0], as_shapes([(5, 8), (2, 3)]), *arrays[1:]]
    return "ms_deform_attn", normal(rng, (2, queries, 16)), arguments, (0, 2, 3)


def sampling(mode):
    rng = np.random.default_rng(0)
    arguments = [normal(rng, (2, 3, 5, 6)), normal(rng, (2, 4, 7, 2)), mode]
    return "grid_sample", normal(rng, (2, 3, 4, 7)), arguments, (0, 1)


def convolution(**settings):
    grad, arguments = deform.problem((2, 8, 4, 5), 6, groups=2, **settings)
    return "deform_conv2d", grad, arguments, deform.trained(arguments)


CALLS = {
    "attention": attention(9),
    "attention of few queries": attention(1),
    "attention with an array of shapes": attention(9, np.int32),
    "bilinear": sampling("bilinear"),
    "nearest": sampling("nearest"),
    "convolution": convolution(),
    "convolution with no mask": convolution(mask=False),
}
each_operator = pytest.mark.parametrize("name", ["attention", "bilinear", "convolution"])


def subsets(trained):
    """Each one alone, and all but each one."""
    sizes = {1, len(trained) - 1}
    return [wrt for size in sizes for wrt in itertools.combinations(trained, size)]


@pytest.mark.parametrize("name", CALLS)
def test_some_gradients_are_those_among_all(front, name):
    op, grad, arguments, trained = CALLS[name]
    every = dict(zip(trained, front.vjp(op, grad, *arguments, wrt=trained), strict=True))
    for wrt in subsets(trained):
        for place, got in zip(wrt, front.vjp(op, grad, *arguments, wrt=wrt), strict=True):
            assert_close(got, every[place])


@each_operator
@pytest.mark.parametrize("way", ["autograd", "torch.func"])
def test_pytorch_asks_its_handler_for_no_more(name, way):
    op, grad, arguments, (_, place, *_) = CALLS[name]
    tensors = map_arrays(to_torch, arguments)

    def function(x):
        return getattr(ops, op)(*tensors[:place], x, *tensors[place + 1 :])

    with calls_going_to(handler := mock.Mock()):
        if way == "autograd":
            function(tensors[place].requires_grad_()).backward(to_torch(grad))
        else:
            torch.func.vjp(function, tensors[place])[1](to_torch(grad))
    assert [len(call.args[2]) for call in handler.call_args_list] == [1, 1]


@each_operator
@pytest.mark.parametrize(
    "transform", [lambda f: f, jax.checkpoint, jax.jit], ids=["", "remat", "jit"]
)
def test_jax_asks_its_handler_for_no_more(name, transform):
    op, _, arguments, (_, place, *_) = CALLS[name]

    def loss(x):
        return getattr(xla_ops, op)(*arguments[:place], x, *arguments[place + 1 :]).sum()

    with jax.default_device(jax.devices("cpu")[0]):
        text = jax.jit(jax.grad(transform(loss))).lower(arguments[place]).as_text()
    (results,) = re.findall(r"_backward_v1.*-> (.*)", text)
    assert results.count("tensor<") == 1


@each_operator
def test_derivatives_of_some_gradients(name):
    """Forward mode, reverse mode and `vmap` each pass through a backward call that has a mask."""
    op, _, arguments, trained = CALLS[name]
    tensors = map_arrays(lambda x: to_torch(x).double(), arguments)
    first, second = trained[:2]

    def loss(*given):
        return getattr(ops, op)(*given).square().sum()

    def gradient(wrt):
        def of_first(x):
            return torch.func.grad(loss, wrt)(*tensors[:first], x, *tensors[first + 1 :])[0]

        return of_first

    x = tensors[first]
    for transform in (
        lambda f: torch.func.jvp(f, (x,), (x.cos(),)),
        lambda f: torch.func.grad(lambda x: f(x).sin().sum())(x),
        lambda f: torch.vmap(f)(torch.stack([x, x.cos()])),
    ):
        every = second, first, *trained[2:]
        torch.testing.assert_close(transform(gradient((second,))), transform(gradient(every)))

"""Modules that stand in for torchvision's, and the Flax layer."""

import io

import jax
import numpy as np
import pytest
import torch
import torchvision
from flax import nnx
from support.deform import problem

import xla_ops
from torch_bridge import ops

ROIS = torch.tensor([[1.0, 2, 3, 9, 8], [0, 0, 1, 14, 6]])
MAPS = {"a": torch.randn(2, 3, 32, 40), "skipped": torch.ones(1), "b": torch.randn(2, 3, 16, 20)}
BOXES = [torch.tensor([[3.0, 4, 20, 30], [0, 0, 120, 110]]), torch.tensor([[5.0, 5, 90, 40]])]


def maps(*depths, size=(9, 11)):
    return [torch.randn(2, depth, *size) for depth in depths]


@pytest.mark.parametrize(
    "name, settings, keywords, inputs",
    [
        ("RoIPool", ((2, 3), 0.5), {}, [*maps(4), ROIS]),
        ("PSRoIAlign", (2, 0.5, 2), {}, [*maps(8), ROIS]),
        ("PSRoIPool", (2, 0.5), {}, [*maps(8), ROIS]),
        ("DeformConv2d", (4, 6, 1), {}, maps(4, 2)),
        ("DeformConv2d", (4, 6, 3, 1, 2, 2, 2, False), {}, maps(4, 18, 9)),
        (
            "MultiScaleRoIAlign",
            (["b", "a"], 3, 2),
            {"canonical_scale": 100, "canonical_level": 3},
            [MAPS, BOXES, [(100, 160), (125, 90)]],
        ),
    ],
)
def test_module_stands_in_for_torchvisions(name, settings, keywords, inputs):
    ours, theirs = (
        getattr(module, name)(*settings, **keywords) for module in (ops, torchvision.ops)
    )
    assert repr(ours) == repr(theirs)
    ours.load_state_dict(theirs.state_dict())
    file = io.BytesIO()
    torch.save(ours, file)
    file.seek(0)
    for module in (ours, torch.load(file, weights_only=False)):
        torch.testing.assert_close(module(*inputs), theirs(*inputs))


def test_deform_conv_starts_as_torchvisions():
    def start(module):
        torch.manual_seed(0)
        return module.DeformConv2d(6, 4, (3, 2), groups=2).state_dict()

    torch.testing.assert_close(start(ops), start(torchvision.ops))


@pytest.mark.parametrize("bias", [False, True])
def test_flax_layer_trains(bias):
    _, (input, offset, *_, mask) = problem()
    layer = xla_ops.nn.DeformConv2d(4, 6, 3, padding="same", groups=2, bias=bias, rngs=nnx.Rngs(0))
    parameters = layer.weight[...], layer.bias[...] if bias else None
    assert 0.9 < np.abs(parameters[0]).max() * 18**0.5 <= 1

    def loss(parameters):
        return (xla_ops.deform_conv2d(input, offset, *parameters, 1, 1, 1, mask) ** 2).mean()

    gradients = nnx.jit(nnx.grad(lambda layer: (layer(input, offset, mask) ** 2).mean()))(layer)
    expected = jax.tree.leaves(jax.grad(loss)(parameters))[::-1]
    for got, wanted in zip(jax.tree.leaves(gradients), expected, strict=True):
        np.testing.assert_allclose(got, wanted, atol=1e-6)


@pytest.mark.parametrize("padding", ["same", "valid"])
@pytest.mark.parametrize("stride, dilation", [((1, 1), (1, 2)), ((2, 3), (1, 1))])
def test_named_padding_is_that_of_lax(padding, stride, dilation):
    _, (input, _, weight, *_) = problem(kernel=(2, 4))
    expected = jax.lax.conv_general_dilated(input, weight, stride, padding, rhs_dilation=dilation)
    offset = np.zeros((2, 16, *expected.shape[2:]), np.float32)
    got = xla_ops.deform_conv2d(input, offset, weight, None, stride, padding, dilation)
    np.testing.assert_allclose(got, expected, atol=1e-5)

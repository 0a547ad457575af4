"""A Flax module trains in PyTorch as it does in JAX."""

import copy
import io

import jax
import numpy as np
import pytest
import torch
from flax import nnx
from torch.testing import assert_close

from torch_bridge import from_flax


class Net(nnx.Module):
    def __init__(self, seed=0):
        rngs = nnx.Rngs(seed)
        self.layers = nnx.List([nnx.Linear(3, 8, rngs=rngs), nnx.Linear(8, 2, rngs=rngs)])
        self.norm, self.drop = nnx.BatchNorm(8, rngs=rngs), nnx.Dropout(0.5, rngs=rngs)

    def __call__(self, x, *, scale=1.0):
        return {"y": scale * self.layers[1](self.drop(self.norm(self.layers[0](x))))}


def test_training_gives_flaxs_parameters_statistics_and_random_numbers():
    net, batches = Net(), torch.randn(3, 6, 3)
    model = from_flax(net)
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    for x in batches:
        optimizer.zero_grad()
        # Two calls before one backward pass, which must see the state of each.
        (model(x, scale=2.0)["y"] * model(x)["y"]).mean().backward()
        optimizer.step()
        gradients = nnx.grad(lambda m, x: (m(x, scale=2.0)["y"] * m(x)["y"]).mean())(net, x.numpy())
        nnx.update(
            net, jax.tree.map(lambda p, g: p - 0.1 * g, nnx.state(net, nnx.Param), gradients)
        )
    assert_close(model.state_dict(), from_flax(net).state_dict())
    assert {"layers.0.kernel", "norm.scale"} < set(dict(model.named_parameters()))
    assert model.norm.mean.any() and model.state_dict()["drop.rngs.count"] == 6
    np.testing.assert_allclose(model.to_flax()(x.numpy())["y"], net(x.numpy())["y"], atol=1e-5)


def test_modes():
    net, x = Net(), torch.randn(6, 3)
    model = from_flax(net)
    assert model.training and not torch.equal(model(x)["y"], model(x)["y"])
    outer = torch.nn.Sequential(model).eval()
    before = copy.deepcopy(model.state_dict())
    assert torch.equal(outer(x)["y"], outer(x)["y"])
    assert_close(model.state_dict(), before)
    assert not torch.equal(model.train()(x)["y"], model(x)["y"])
    assert not net.drop.deterministic and not np.any(net.norm.mean[...])
    net.eval()
    assert not from_flax(net).training


def test_a_state_dict_and_a_copy_go_on_alike():
    model, other, x, stored = from_flax(Net()), from_flax(Net(1)), torch.randn(6, 3), io.BytesIO()
    model(x)
    torch.save(model.state_dict(), stored)
    stored.seek(0)
    other.load_state_dict(torch.load(stored))
    twin, expected = copy.deepcopy(model), model(x)
    assert_close([other(x), twin(x)], [expected, expected])


def test_anything_else_is_refused():
    with pytest.raises(TypeError, match=r"must be a flax\.nnx\.Module, got Linear"):
        from_flax(torch.nn.Linear(1, 1))

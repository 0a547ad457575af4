"""A Flax module trains in PyTorch as it does in JAX."""

import copy
import io
import sys

import jax
import numpy as np
import pytest
import torch
from flax import nnx
from torch import distributed
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

from torch_bridge import from_flax, to_jax


class Net(nnx.Module):
    def __init__(self, seed=0):
        rngs = nnx.Rngs(seed)
        self.layers = nnx.List([nnx.Linear(3, 8, rngs=rngs), nnx.Linear(8, 2, rngs=rngs)])
        self.norm, self.drop = nnx.BatchNorm(8, rngs=rngs), nnx.Dropout(0.5, rngs=rngs)

    def __call__(self, x, *, scale=1.0):
        return {"y": scale * self.layers[1](self.drop(self.norm(self.layers[0](x))))}


@pytest.mark.ci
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


@pytest.mark.ci
@pytest.mark.parametrize("reentrant", [False, True])
def test_checkpoint_repeats_each_mask(reentrant):
    def outcome(call):
        model, x = from_flax(Net()), torch.linspace(-1, 2, 18).view(6, 3).requires_grad_()
        first, second = (call(lambda x: model(x)["y"], x) for _ in range(2))
        (first * second).sum().backward()
        return [p.grad for p in model.parameters()], model.state_dict()

    found = outcome(lambda f, x: checkpoint(f, x, use_reentrant=reentrant))
    assert_close(found, outcome(lambda f, x: f(x)))
    with pytest.raises(RuntimeError, match="preserve_rng_state"):
        outcome(lambda f, x: checkpoint(f, x, use_reentrant=reentrant, preserve_rng_state=False))


def test_random_streams_can_be_sent_and_averaged(monkeypatch):
    model, x = from_flax(Net()), torch.randn(6, 3)
    average = torch.optim.swa_utils.AveragedModel(model, use_buffers=True)
    for _ in range(2):
        average.update_parameters(model)
    assert_close(average.eval()(x), model.eval()(x))
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")
    distributed.init_process_group("gloo", store=distributed.HashStore(), rank=0, world_size=1)
    try:
        twin = copy.deepcopy(model.train())
        assert_close(torch.nn.parallel.DistributedDataParallel(model)(x), twin(x))
    finally:
        distributed.destroy_process_group()


def test_streams_that_were_stored_as_uint32_load():
    model, other, x = from_flax(Net()), from_flax(Net(1)), torch.randn(6, 3)
    stored = {k: v.to(torch.uint32) if "rngs" in k else v for k, v in model.state_dict().items()}
    other.load_state_dict(stored)
    assert_close(other(x), model(x))


class Sowing(nnx.Module):
    def __init__(self):
        self.scale = nnx.Param(jax.numpy.array(2.0))

    def __call__(self, x, remembers=False):
        self.sow(nnx.Intermediate, "hidden", self.scale * x)
        if remembers:
            self.last = nnx.Cache(x)
        return x


@pytest.mark.filterwarnings("ignore:Using .Module.sow")
def test_sown_values_are_kept_with_their_gradients():
    model = from_flax(nnx.Sequential(Sowing()))
    for value in (1.0, 3.0):
        model(torch.tensor(value))
    (hidden,) = model.sown["layers.0.hidden"]
    assert hidden == 6 and torch.autograd.grad(hidden, [*model.parameters()])[0] == 3
    assert model.to_flax().layers[0].hidden.get_value() == (6,) and not copy.deepcopy(model).sown
    with pytest.raises(NotImplementedError, match="its variable last"):
        from_flax(Sowing())(torch.ones(()), remembers=True)


@pytest.mark.ci
def test_dropout_follows_autocast_and_survives_to_jax():
    rngs, x = nnx.Rngs(0), torch.randn(6, 3)
    model = from_flax(nnx.Sequential(nnx.Linear(3, 8, rngs=rngs), nnx.Dropout(0.5, rngs=rngs)))
    with torch.autocast("cpu"):
        assert model(x).dtype == torch.bfloat16
    function, params = to_jax(model, (x,))
    found, _ = function(params, x.numpy(), buffers=function.buffers)
    np.testing.assert_allclose(found, model(x).detach(), atol=1e-5)


@pytest.mark.ci
@pytest.mark.parametrize("reentrant", [False, True])
def test_checkpoint_after_the_same_seed(reentrant):
    def seeded(model, x):
        torch.manual_seed(0)
        return checkpoint(lambda x: model(x)["y"], x, use_reentrant=reentrant).square().sum()

    model, plain = from_flax(Net()), from_flax(Net())
    x = torch.linspace(-1, 2, 18).view(6, 3).requires_grad_()
    for _ in range(3):
        seeded(model, x).backward()
        plain(x)["y"].square().sum().backward()
    assert_close(*([p.grad for p in net.parameters()] for net in (model, plain)))
    with pytest.raises(RuntimeError, match="same seed"):
        (seeded(model, x) + seeded(model, x)).backward()

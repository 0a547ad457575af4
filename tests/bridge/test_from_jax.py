"""JAX functions as PyTorch callables."""

import copy
import io
from unittest import mock

import jax
import jax.numpy as jnp
import pytest
import torch
from support.models import Lambda, assert_as_eager
from torch import nn
from torch.testing import assert_close

import xla_ops
from torch_bridge import from_jax, ops
from torch_bridge._convert import from_jax as converting


def layer(numpy, params, x, rows, *, power=2):
    hidden = numpy.tanh(x[rows] @ params["weight"])
    return {"hidden": hidden**power, "both": (hidden.sum() * params["bias"], hidden.argmax(1))}


in_torch = from_jax(lambda *args, **kwargs: layer(jnp, *args, **kwargs))


def inputs(dtype=torch.float32, count=4):
    weight, bias, x = (
        torch.randn(s, dtype=dtype, requires_grad=True) for s in [(3, 2), (), (count, 3)]
    )
    return {"weight": weight, "bias": bias}, x, torch.tensor([3, 0, 3])


def with_gradients(function, params, x, rows):
    result = function(params, x, rows, power=3)
    loss = result["hidden"].sin().sum() + result["both"][0]
    return (
        result["hidden"],
        result["both"][1].long(),
        torch.autograd.grad(loss, [*params.values(), x]),
    )


def eager(*args, **kwargs):
    return layer(torch, *args, **kwargs)


def test_pytrees_and_integers():
    args = inputs()
    assert_close(with_gradients(in_torch, *args), with_gradients(eager, *args))


def test_float64_stays_and_has_second_derivatives():
    params, x, rows = inputs(torch.float64)

    def function(weight, x):
        return in_torch(params | {"weight": weight}, x, rows)["hidden"]

    assert function(params["weight"], x).dtype == torch.float64 and not jax.config.jax_enable_x64
    assert torch.autograd.gradcheck(function, (params["weight"], x))
    assert torch.autograd.gradgradcheck(function, (params["weight"], x))


def test_complex_gradients():
    z = torch.randn(3, dtype=torch.complex128, requires_grad=True)
    assert torch.autograd.gradcheck(from_jax(lambda z: (z * z * 1j, abs(z))), (z,))


def test_large_integers_are_not_narrowed():
    with pytest.raises(OverflowError, match="jax_enable_x64"):
        from_jax(jnp.negative)(torch.tensor([2**40]))
    with pytest.raises(OverflowError, match="uint64"):
        from_jax(jnp.square)(torch.tensor([2**32], dtype=torch.uint64))
    assert from_jax(jnp.copy)(torch.tensor([2**32 - 1], dtype=torch.uint64)).item() == 2**32 - 1
    with jax.enable_x64():
        assert from_jax(jnp.negative)(torch.tensor([2**40])) == -(2**40)


def test_aligned_tensors_are_shared_and_others_are_right():
    x = torch.randn(64, 8)
    assert converting._shared(x).unsafe_buffer_pointer() == x.data_ptr()
    for view in (x.flatten()[1:], x.t(), x[::2], x[:1].expand(3, 8), x[:0], x.bfloat16()):
        assert_close(from_jax(jnp.negative)(view), -view)


def test_a_result_shares_no_memory_with_inputs_or_constants():
    x, constant = torch.zeros(64), jnp.zeros(64)
    function = from_jax(lambda x: (x, x, constant))
    for i, result in enumerate(function(x)):
        assert not result.any(), i
        result += 1
    assert not x.any() and not constant.any() and not any(r.any() for r in function(x))


def test_a_later_write_to_an_input_is_noticed():
    x = 2 * torch.ones(3, requires_grad=True)
    result = from_jax(jnp.square)(x)
    x += 1
    assert (result == 4).all()
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        result.sum().backward()


def test_our_own_operators():
    x, rois = torch.randn(1, 2, 6, 6, requires_grad=True), torch.tensor([[0, 1, 1, 4, 5.0]])
    results = [
        f(x, rois, (2, 3), aligned=True) for f in (from_jax(xla_ops.roi_align), ops.roi_align)
    ]
    assert_close(*[(r, torch.autograd.grad(r.square().sum(), x)) for r in results])


@pytest.mark.parametrize("dynamic", [False, True])
def test_inside_compile(dynamic):
    torch.compiler.reset()
    compiled = torch.compile(
        lambda p, x, r, power: in_torch(p, x.cos(), r, power=power), fullgraph=True, dynamic=dynamic
    )
    for count in (4, 6):
        args = inputs(count=count)
        expected = with_gradients(lambda p, x, r, power: eager(p, x.cos(), r, power=power), *args)
        assert_close(with_gradients(compiled, *args), expected)


def test_a_leaf_that_cannot_be_static_is_named():
    with pytest.raises(TypeError, match=r"tensor or hashable.*ndarray"):
        from_jax(jnp.add)(torch.ones(1), torch.ones(1).numpy())


@from_jax
def loss_and_norm(x):
    return ((x - 1) ** 2).sum(), jnp.linalg.norm(x)


def loss_alone(x):
    return loss_and_norm(x)[0]


@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning", "ignore::FutureWarning")
@pytest.mark.parametrize(
    "wrap",
    [lambda f: f, lambda f: torch.jit.trace(f, torch.ones(3)), torch.compile(backend="aot_eager")],
    ids=["eager", "jit.trace", "compile"],
)
def test_an_unused_result_leaves_the_gradient_alone(wrap):
    x = torch.zeros(3, requires_grad=True)
    loss = wrap(loss_alone)(x)
    assert loss == 3 and torch.autograd.grad(loss, x)[0].tolist() == [-2] * 3


def test_keys_arrays_and_parameter_containers():
    def noisy(key, params, more, scale):
        key, used = jax.random.split(key)
        return key, scale * params["a"] * more[0] * jax.random.normal(used, (3,))

    params, more = nn.ParameterDict({"a": torch.ones(3)}), nn.ParameterList([torch.ones(3)])
    for key in (jax.random.key(0), jax.random.key(1, impl="rbg")):
        new, result = from_jax(noisy)(key, params, more, jnp.float32(2))
        expected = noisy(key, {"a": 1}, [1], 2)
        assert new == expected[0] and result.tolist() == expected[1].tolist()
        assert_close(torch.autograd.grad(result.sum(), params["a"])[0], result.detach())


def test_a_static_zero_keeps_its_sign():
    function = from_jax(lambda x, k: x / k)
    assert [function(torch.ones(()), k) for k in (0.0, -0.0)] == [torch.inf, -torch.inf]


def test_it_is_pickled_copied_and_bound_as_a_function_is():
    stored = io.BytesIO()
    torch.save([from_jax(jnp.sin), loss_and_norm], stored)
    stored.seek(0)
    sine, decorated = torch.load(stored, weights_only=False)
    assert sine(torch.tensor(0.5)) == torch.tensor(0.5).sin() and decorated is loss_and_norm
    assert copy.deepcopy(in_torch) is in_torch
    owner = type("Owner", (), {"scale": 3, "scaled": from_jax(lambda self, x: self.scale * x)})
    assert owner().scaled(torch.ones(())) == 3


def test_it_survives_to_jax():
    assert_as_eager(Lambda(lambda m, x: loss_alone(m.w * x), w=torch.randn(3)), torch.randn(3))


def test_pinned_memory_is_host_memory():
    with mock.patch.object(torch.Tensor, "is_pinned", lambda _: True):
        assert torch.ones(1).__dlpack_device__()[0] != 1
        assert from_jax(jnp.negative)(torch.ones(1)) == -1


def test_inductor_is_told_to_keep_it_out_of_cuda_graphs():
    assert torch.Tag.cudagraph_unsafe in torch.ops.xla_ops_jax.call.default.tags

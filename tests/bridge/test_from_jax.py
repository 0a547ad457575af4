"""JAX functions as PyTorch callables."""

import copy
import gc
import io
import weakref
from unittest import mock

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch
from support.models import Lambda, assert_as_eager
from torch import nn
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing import assert_close

import xla_ops
from torch_bridge import from_jax, ops
from torch_bridge._convert import jax_call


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
        result["both"][1],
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
    assert jax_call._narrowed_array(x).unsafe_buffer_pointer() == x.data_ptr()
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


@pytest.mark.rest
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


def test_the_gradient_is_that_of_the_value():
    scale, table, x = [1.0], np.ones(2, np.float32), torch.ones(2, requires_grad=True)
    function = from_jax(lambda x: x * scale[0] * np.random.rand() * table)
    function(x)
    scale[0] = table[:] = 3
    assert_close(torch.autograd.grad((y := function(x)).sum(), x)[0], y.detach())


@pytest.mark.parametrize(
    "function",
    [
        jnp.sum,
        jnp.cumsum,
        lambda x: (x * 4).astype(float),
        lambda x: x @ x,
        lambda x: x << 3,
        lambda x: x ** (x % 2 + 2),
        lambda x: x.at[0].add(x[1]),
        lambda x: jax.lax.scan(lambda total, n: (total + n, n), 0, x),
        lambda x: jax.lax.scan(lambda c, n: ((c[0] + n * x[0], c[0]), (n, c[1])), (0, 1), x),
        lambda x: jax.lax.while_loop(lambda s: s[1] < 2, lambda s: (2 * s[0], s[1] + 1), (x, 0)),
        lambda x: jax.lax.cond(x[0] > 0, jax.checkpoint(jnp.square), jnp.negative, x),
    ],
)
def test_integers_do_not_wrap(function):
    small = jax.tree.map(lambda x: x.tolist(), from_jax(function)(torch.tensor([2, 3])))
    assert small == jax.tree.map(lambda x: x.tolist(), function(jnp.array([2, 3])))
    with pytest.raises(OverflowError, match="jax_enable_x64"):
        from_jax(function)(torch.tensor([2_000_000_000] * 2))


def test_indices_are_pytorchs_and_int32_stays():
    assert from_jax(lambda x: jax.lax.top_k(x, 1)[1])(torch.ones(2)).dtype == torch.int64
    assert from_jax(jnp.negative)(torch.ones(2).int()).dtype == torch.int32


@pytest.mark.cases(quick=2)
@pytest.mark.parametrize(
    "transform",
    [
        lambda f: torch.vmap(f, 1),
        torch.func.jacrev,
        torch.func.jacfwd,
        torch.func.hessian,
        lambda f: torch.func.jacfwd(torch.func.jacfwd(f)),
        lambda f: torch.vmap(torch.func.grad(f)),
        lambda f: make_fx(f)(torch.zeros(2, 3)),
        lambda f: make_fx(f, pre_dispatch=True)(torch.zeros(2, 3)),
        lambda f: make_fx(torch.func.grad(f))(torch.zeros(2, 3)),
        lambda f: torch.export.export(Lambda(lambda _, x: f(x)), (torch.zeros(2, 3),)).module(),
    ],
)
def test_transforms(transform):
    def cubes(x, n):
        return (x**3 * n).sum(), x.argmax()

    x = torch.randn(2, 3)
    found = transform(lambda x: from_jax(cubes)(x, torch.tensor(2))[0])
    gc.collect()
    assert_close(found(x), transform(lambda x: cubes(x, 2)[0])(x))


@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning", "ignore::FutureWarning")
def test_a_function_is_freed_with_its_traced_graph():
    def traced(function):
        layer = from_jax(function)
        return torch.jit.trace(lambda x: layer(x), torch.ones(3)), weakref.ref(function)

    graph, function = traced(lambda x: -x)
    gc.collect()
    assert graph(torch.ones(3)).tolist() == [-1] * 3
    del graph
    gc.collect()
    assert function() is None


@pytest.mark.ci
def test_arrays_last_as_long_as_their_graph():
    def traced(table):
        layer = from_jax(lambda x: x * table)
        return make_fx(lambda x: layer(x))(torch.ones(3)), weakref.ref(table)

    graph, table = traced(jnp.arange(3.0))
    gc.collect()
    assert graph(torch.ones(3)).tolist() == [0, 1, 2]
    del graph
    for _ in range(3):  # JAX's caches let go one after another.
        gc.collect()
    assert table() is None


def test_autocast():
    x, w, b = (torch.randn(s, requires_grad=True) for s in [(4, 3), (3, 3), (3,)])
    dense = from_jax(lambda x, w, b: jax.nn.relu(jax.lax.dot(x, w) + b))
    with torch.autocast("cpu"):
        found = dense(dense(x, w, b), w, b)
        expected = nn.functional.linear(nn.functional.linear(x, w.T, b).relu(), w.T, b).relu()
        assert from_jax(jnp.sin)(x).dtype == torch.float32
    pairs = [(y, torch.autograd.grad(y.sum(), (x, w, b))) for y in (found, expected)]
    assert_close(*pairs, rtol=0.03, atol=0.06)
    assert dense(x, w, b).dtype == torch.float32

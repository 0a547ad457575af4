"""On ordinary idioms, `to_jax` gives eager PyTorch's values, gradients and buffers, or raises."""

import copy
import threading

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch
import torch.nn.functional as F
from support.models import Lambda, as_arrays, assert_as_eager, assert_near
from torch import nn
from torch.utils.checkpoint import checkpoint, checkpoint_sequential

from torch_bridge import lowering, to_jax

X = torch.tensor([[1.0, -2, 4], [0.25, 3, -0.5]])
IDIOMS = {}
HERE = r"at .*test_idioms.py:\d+"


def idiom(function):
    """It gets a module with a parameter `w`, a layer `f` and a buffer `b`, and then X."""
    IDIOMS[function.__name__] = function
    return function


def model_of(function):
    model = Lambda(function, w=torch.tensor([0.5, 2, -1]), f=nn.Linear(3, 3))
    model.register_buffer("b", torch.tensor([1.0, 0, 2]))
    return model


@idiom
def no_grad_inside_autocast(m, x):
    with torch.autocast("cpu", enabled=False):
        with torch.no_grad():
            y = m.w * x
            with torch.enable_grad():
                z = x.sin()
        return x * y + z


@idiom
def inference_mode(m, x):
    with torch.inference_mode():
        y = m.f(x)
    return x + y


@idiom
def a_slice_written_under_no_grad(m, x):
    y = m.w * x
    with torch.no_grad():
        y[:, :2] = x[:, 1:] ** 2
    return x * y


@idiom
def clamped_under_no_grad(m, x):
    y = m.w * x
    with torch.no_grad():
        y.clamp_(-0.5, 0.5)
        y[0].mul_(3)
        torch.add(y, x, out=y)
    return y


@idiom
def a_view_made_under_no_grad(m, x):
    y = m.w * x
    with torch.no_grad():
        row, same = y[0], y.contiguous()
    return row * same


@idiom
def data_is_read_and_written(m, x):
    y = m.w * x
    y.data.round_()
    return y * x.data + m.w.data


@idiom
def a_detached_tensor_follows_later_writes(m, x):
    y = m.w * x
    alias = y.detach()[0]
    y += x
    return alias * y


@idiom
def a_write_to_a_detached_tensor_reaches_its_source(m, x):
    y = m.w + x
    alias = y.detach()
    alias[1] += m.w
    return y + 2 * alias


@idiom
def detached_in_place(m, x):
    y = m.w * x
    return y.detach_() * y * x


@idiom
def numbers_and_copies_have_no_gradient(m, x):
    return m.w * x.max().item() + x.new_tensor(x * m.w)


@idiom
def a_write_inside_pytorchs_own_function(m, x):
    y = m.w * x
    with torch.no_grad():
        F.relu(y, inplace=True)
    return y


@idiom
def detach_in_a_branch(m, x):
    return torch.cond(x.sum() > 0, lambda y: y * y.detach(), torch.sin, (m.w * x,))


@idiom
def a_buffer_is_assigned(m, x):
    old, m.b = m.b, 0.9 * m.b + 0.1 * x.detach().mean(0)
    return (x - m.b) * old


@idiom
def a_buffers_data_is_assigned(m, x):
    old = m.b.data
    m.b.data = 0.9 * m.b + 0.1 * x.mean(0)
    return (x - m.b) * m.w + old


@idiom
def a_buffer_is_written_through_data(m, x):
    m.b.data.mul_(0.5).add_(x.mean(0))
    return x * m.b


@idiom
def a_hook_that_only_looks(m, x):
    y = m.w * x
    y.register_hook(lambda grad: print(grad.norm().item()))
    return y


@idiom
def checkpoints_within_checkpoints(m, x):
    def outer(y):
        return checkpoint(m.f, y.sin(), use_reentrant=True).tanh(), y.shape[0]

    y, rows = checkpoint(outer, m.w * x, use_reentrant=False)
    return rows * checkpoint_sequential([m.f, torch.sin, m.f], 2, y, use_reentrant=True)


@idiom
def saturated_cross_entropy(m, x):
    return F.binary_cross_entropy((20 * m.w * x).sigmoid(), (x > 0).float(), m.b, reduction="none")


@idiom
def attention_with_a_masked_row(m, x):
    y, mask = (m.w * x)[None, None], torch.tensor([[False, False], [False, True]])
    return F.scaled_dot_product_attention(y, y, y, mask)


@idiom
def deviation_of_a_constant(m, x):
    return (0 * x + m.w[0]).std(1), *torch.std_mean(0 * x * m.w, 0)


@idiom
def running_extremes(m, x):
    y = torch.cat([x, x * m.w, x])
    return *y.cummax(0), *y.cummin(-1)


@idiom
def value_checks(m, x):
    torch._check_tensor_all_with(ValueError, x.sum() > 0, lambda: "bad")
    return x * m.w


@idiom
def float64_constants(m, x):
    table = (torch.arange(3, dtype=torch.float64) * 1e9).sin()
    return x * table.float() + torch.from_numpy(np.ones(3)).to(x) + torch.tensor(0.1).double() * m.w


@idiom
def wide_integers(m, x):
    ids = (100 * x).long()
    cell = (ids * 73856093 ^ ids.flip(0) * 19349663) % 1021
    pixels = x.new_full((1, 1), 200).byte().expand(3 * 2160, 3840)
    sums = (ids << 30).cumsum(1)
    return (
        cell,
        m.w[cell % 3],
        pixels.sum().float() * m.w,
        sums / 2**20,
        sums.argmax(),
        sums > 2**35,
    )


@idiom
def numbers_that_do_not_fit_the_type(m, x):
    small = (x * 30).to(torch.int8)
    return small / 128, small.short() / 32768, small.byte() + 300, small * 1000, x.byte() * m.w


@pytest.mark.cases(quick=3)
@pytest.mark.parametrize("name", IDIOMS)
def test_an_idiom(name):
    assert_as_eager(model_of(IDIOMS[name]), X)


@pytest.mark.ci
@pytest.mark.parametrize("use_reentrant", [False, True])
def test_a_checkpoint_is_jaxs(use_reentrant):
    def forward(m, x):
        return checkpoint(lambda y: m.f(y).sin().sin(), m.w * x, use_reentrant=use_reentrant)

    function, params = assert_as_eager(model_of(forward), X)
    jaxpr = jax.make_jaxpr(jax.grad(lambda p: function(p, X.numpy()).sum()))(params)
    recomputed = [e for e in jaxpr.eqns if e.primitive.name.startswith(("remat", "checkpoint"))]
    assert len(recomputed) == 1 and "sin" in str(recomputed[0].params["jaxpr"])


class Closures(nn.Module):
    def __init__(self):
        super().__init__()
        self.a, self.b, self.drop = nn.Linear(3, 3), nn.Linear(3, 3), nn.Dropout()
        weight, caught = self.a.weight, []
        self.seen, self.caught, self.listed = {}, caught, [self.b.bias]
        self.head = lambda x: self.drop(self.b(x)).tanh() @ weight
        self.a.register_forward_hook(lambda m, i, o: self.seen.update(a=o))
        self.b.register_forward_hook(lambda m, i, o: caught.append(o))

    def forward(self, x):
        return self.head(self.a(x)) + self.seen["a"] * self.caught[-1] + self.listed[0]


@pytest.mark.ci
def test_lambdas_and_hooks_see_the_traced_module_and_keep_nothing():
    model = Closures().eval()
    model(5 * X)
    seen, caught = model.seen["a"], list(model.caught)
    function, params = to_jax(model, X)
    assert model.seen["a"] is seen and len(model.caught) == 1 and model.caught[0] is caught[0]
    assert_as_eager(model, X)
    expected = model(X[:1])
    model.train()
    assert_near(function(params, X[:1].numpy()), expected)
    assert model.drop.training


@pytest.mark.ci
def test_one_batch_norm_used_twice():
    norm = nn.BatchNorm1d(3)
    assert_as_eager(nn.Sequential(norm, nn.Linear(3, 3), norm), torch.randn(5, 3))
    assert_as_eager(Lambda(lambda m, x: m.norm(x) * m.norm(x.sin()), norm=norm), torch.randn(5, 3))


def keeps_a_plain_tensor(m, x):
    m.plain = m.plain + x[0]
    return m.plain


def writes_to_a_plain_tensor(m, x):
    return x * m.plain.add_(1)


def freezes_a_layer(m, x):
    return m.f.requires_grad_(False)(x)


def packs(m, x):
    return nn.utils.rnn.pack_padded_sequence(x, torch.tensor([2, 2, 1])).data


@pytest.mark.ci
@pytest.mark.parametrize(
    "forward, words",
    [
        (keeps_a_plain_tensor, "plain is replaced at each call: make it a buffer"),
        (writes_to_a_plain_tensor, "writes to a tensor that outlives the call"),
        (lambda m, x: x * m.derived, "made from a weight outside forward"),
        (lambda m, x: x * m.alias, "made from a weight outside forward"),
        (freezes_a_layer, "requires_grad of a weight is changed"),
        (packs, "a packed sequence has no fixed shape"),
        (lambda m, x: x[: int(x.sum())] if x.sum() else x, "depends on the data"),
    ],
)
def test_a_refusal_is_short_and_leaves_the_model_alone(forward, words, capfd):
    model = model_of(forward)
    model.plain, model.derived, model.alias = torch.ones(3), 2 * model.w, model.w.data
    before = dict(vars(model))
    with pytest.raises(NotImplementedError, match=f"{words}.*{HERE}") as raised:
        to_jax(model, X)
    assert len(str(raised.value)) < 600 and "lowering.register" not in str(raised.value)
    assert "def forward" not in capfd.readouterr().err
    assert all(vars(model)[name] is value for name, value in before.items())
    assert type(model.w) is nn.Parameter and model.f.weight.requires_grad and model.plain[0] == 1


@pytest.mark.ci
def test_a_buffer_that_grows_is_refused():
    def forward(m, x):
        m.b = torch.cat([m.b, x[0]])
        return m.b

    with pytest.raises(NotImplementedError, match=f"buffer b another shape.*{HERE}"):
        to_jax(model_of(forward), X)


def reverses_in_a_hook(m, x):
    y = m.w * x
    y.register_hook(torch.neg)
    return y


@pytest.mark.ci
@pytest.mark.parametrize("place", ["tensor", "parameter", "module"])
def test_a_hook_that_changes_a_gradient_is_refused(place):
    model = model_of(reverses_in_a_hook if place == "tensor" else lambda m, x: m.f(m.w * x))
    if place == "parameter":
        model.w.register_hook(lambda grad: grad.clamp_(0, 0.5))
    if place == "module":
        model.f.register_full_backward_hook(lambda m, inputs, outputs: (-inputs[0],))
    function, params = to_jax(model, X)
    assert_near(function(params, X), model(X))
    with pytest.raises(NotImplementedError, match="backward hook that changes the gradient"):
        jax.grad(lambda p: function(p, X).sum())(params)


@pytest.mark.ci
def test_an_integer_result_that_does_not_fit_raises():
    function, params = to_jax(Lambda(lambda _, x: x * x), torch.tensor([1]))
    for run in (function, jax.jit(function), jax.jit(jax.vmap(function, (None, 0)))):
        assert run(params, np.array([[-46340]])) == 46340**2
        with pytest.raises(
            (OverflowError, RuntimeError, ValueError), match=f"does not fit 32 bits, {HERE}"
        ):
            run(params, np.array([[46341]])).block_until_ready()
    exported = jax.export.export(jax.jit(function))(params, np.array([1], np.int32))
    assert exported.call(params, np.array([46341], np.int32)) == -(2**31)


@pytest.mark.ci
def test_a_batch_norms_counter_needs_no_check():
    function, params = to_jax(nn.BatchNorm1d(3), X)
    lowered = jax.jit(function).lower(params, X.numpy(), buffers=function.buffers)
    assert (
        "i64>" not in lowered.as_text().replace("array<i64>", "")
        and "callback" not in lowered.as_text()
    )


@pytest.mark.ci
def test_static_numbers_of_another_type_or_sign_are_other_programs():
    function, params = to_jax(Lambda(lambda _, x, k: x * k), (torch.tensor([200]).byte(), 2))
    results = [function(params, np.uint8([200]), k).item() for k in (2, 2.0, True, 0.0, -0.0)]
    assert str(results) == "[144, 400.0, 200, 0.0, -0.0]"


@pytest.mark.ci
def test_autocast_is_that_of_the_conversion():
    model = nn.Linear(3, 3)
    plain, params = to_jax(model, X)
    with torch.autocast("cpu", torch.bfloat16):
        mixed, expected = to_jax(model, X)[0], model(X[:1])
        assert plain(params, X[:1]).dtype == jnp.float32
    assert_near(mixed(params, X[:1]), expected, 2**-7)
    assert jax.grad(lambda p: mixed(p, X).astype(float).sum())(params)["bias"].dtype == jnp.float32


@pytest.mark.ci
def test_a_symbolic_batch():
    layers = nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.MaxPool2d(2), nn.Flatten(2)
    model = nn.Sequential(*layers, nn.TransformerEncoderLayer(4, 2, 8, batch_first=True)).eval()
    function, params = to_jax(model, torch.ones(1, 3, 6, 6))
    spec = jax.ShapeDtypeStruct(jax.export.symbolic_shape("b, 3, 6, 6"), "float32")
    exported = jax.export.export(jax.jit(function))(params, spec)
    for images in (torch.randn(1, 3, 6, 6), torch.randn(5, 3, 6, 6)):
        assert_near(exported.call(params, images.numpy()), model(images))

    function, params = to_jax(Lambda(lambda _, x: x if x.shape[0] > 4 else -x), images)
    with pytest.raises(NotImplementedError, match="does not run alike at every size"):
        jax.export.export(jax.jit(function))(params, spec)


@pytest.mark.ci
def test_conversions_from_several_threads_leave_nothing_patched():
    before, model, results = vars(torch.autograd.Function)["apply"], nn.Linear(3, 3), []

    def convert():
        function, params = to_jax(model, X)
        results.append(function(params, X[:1].numpy()))

    threads = [threading.Thread(target=convert) for _ in range(3)]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, threads))
    assert_near(results, 3 * [model(X[:1])])
    assert vars(torch.autograd.Function)["apply"] is before
    assert F.has_torch_function is torch.overrides.has_torch_function


@pytest.mark.ci
def test_verify_passes_and_changes_nothing():
    model = nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4), nn.ReLU(inplace=True))
    before = copy.deepcopy(model.state_dict())
    to_jax(model, torch.randn(8, 3), verify=True)
    torch.testing.assert_close(model.state_dict(), before)
    assert model[0].weight.grad is None
    with pytest.raises(ValueError, match="draws random numbers"):
        to_jax(nn.Dropout(), X, verify=True)


@pytest.mark.cases(quick=1)
@pytest.mark.parametrize(
    "op, wrong, words",
    [
        ("sin", jnp.cos, r"result\['y'\] differs .* in 6 of 6 places. At \[0, 0\] it is"),
        ("sin", lambda x: jax.lax.stop_gradient(jnp.sin(x)), "the gradient of w differs"),
        ("tanh", lambda x: jax.lax.stop_gradient(jnp.tanh(x)), "the gradient of input 0 differs"),
        ("exp", jnp.cos, "the buffer b differs"),
    ],
)
def test_verify_names_what_differs(op, wrong, words, monkeypatch):
    def forward(m, x):
        m.b.exp_()
        return {"x": x.tanh(), "y": (m.w * x.detach()).sin()}

    monkeypatch.setitem(lowering.table, getattr(torch.ops.aten, op).default, wrong)
    with pytest.raises(AssertionError, match=words):
        to_jax(model_of(forward), X, verify=True)


@pytest.mark.cases(quick=0, ci=4)
@pytest.mark.parametrize("dtype", [torch.float32, torch.uint8], ids=str)
@pytest.mark.parametrize(
    "mode, antialias",
    [(m, False) for m in ("nearest", "nearest-exact", "bilinear", "bicubic")]
    + [("bilinear", True), ("bicubic", True)],
)
def test_resizing(mode, antialias, dtype):
    sizes = [dict(scale_factor=f) for f in (2.1, 1.1, 0.3, (1, 2))] + [dict(size=(19, 3))]
    if "nearest" not in mode:
        sizes += [dict(size=(5, 23), align_corners=True)]

    def forward(_, *images):
        return [
            F.interpolate(x, mode=mode, antialias=antialias, **s) for x in images for s in sizes
        ]

    images = [(255 * torch.rand(1, 3, 4, width)).to(dtype) for width in (7, 70)]
    function, params = to_jax(Lambda(forward), images)
    assert_near(jax.jit(function)(params, *as_arrays(images)), forward(None, *images))

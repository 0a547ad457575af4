"""`to_jax` on small modules that each show one thing."""

import collections
import re
from copy import deepcopy

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch
import torchvision
from support.models import Lambda, as_arrays, assert_near, check_conversion, unsettled
from support.operators import each_operator
from support.torch_calls import tensors_of
from torch import nn
from torch._higher_order_ops.out_dtype import out_dtype as pytorchs_out_dtype

from torch_bridge import lowering, ops, to_jax


def targets_of(function, *args):
    return set(
        re.findall(r"custom_call @xla_ops_(\w+)_v1", jax.jit(function).lower(*args).as_text())
    )


@pytest.mark.cases(quick=3)
@each_operator("has_fixed_shape")
def test_our_operators_land_on_our_kernels(op):
    tensors = tensors_of(op, dtype="float32")
    trained = {f"p{i}": tensors[i] for i in op.trained}
    model = Lambda(
        lambda m, *ts: op.torch(*[getattr(m, f"p{i}", t) for i, t in enumerate(ts)]), **trained
    )
    function, params = check_conversion(model, *tensors)
    assert targets_of(function, params, *as_arrays(tensors))


@pytest.mark.skipif(
    not hasattr(torch.ops.torchvision, "box_iou_rotated"), reason="a later torchvision has it"
)
def test_torchvisions_rotated_iou():
    boxes = torch.tensor([[5.0, 5, 4, 2, 30], [6, 5, 3, 3, -10]])
    model = Lambda(lambda _, x: torchvision.ops.box_iou(x, x, "cxcywhr"))
    function, params = to_jax(model, (boxes,))
    assert "xla_ops_box_iou_rotated_v1" in jax.jit(function).lower(params, boxes.numpy()).as_text()
    np.testing.assert_allclose(function(params, boxes.numpy()), model(boxes), rtol=1e-5)


def test_torchvisions_operators_and_pytorchs_out_dtype_do_too():
    def stock(m, rois, integers):
        tv, x = torchvision.ops, m.x
        pooled = [pool(x, rois, 2) for pool in (tv.roi_align, tv.ps_roi_align, tv.ps_roi_pool)]
        product = pytorchs_out_dtype(torch.ops.aten.mm.default, torch.int32, integers, integers)
        maxima = torch.ops.torchvision.roi_pool(x, rois, 1.0, 2, 2)
        return pooled, maxima, tv.deform_conv2d(x, x[:, :2], x[:, :, :1, :1]), product

    args = torch.tensor([[0, 1, 1, 4.2, 5]]), torch.full((3, 3), -128, dtype=torch.int8)
    function, params = check_conversion(Lambda(stock, x=torch.randn(1, 4, 8, 8)), *args)
    expected = {
        "roi_align",
        "ps_roi_align",
        "ps_roi_pool",
        "roi_pool",
        "deform_conv2d",
        "int_matmul",
    }
    assert targets_of(function, params, *as_arrays(args)) >= expected


Pair = collections.namedtuple("Pair", "first second")


def test_nested_arguments_and_results():
    def nested(m, batch, *, extra, nothing):
        first, second = batch.values()  # In the order in which they were written.
        return {"pair": Pair(m.w * first, [second[0] - extra]), "none": nothing}

    batch = {"z": torch.randn(3), "a": (torch.randn(2),)}
    model = Lambda(nested, w=torch.randn(3))
    function, params = check_conversion(model, batch, extra=torch.randn(2), nothing=None)
    assert isinstance(function(params, batch, extra=np.ones(2), nothing=None)["pair"], Pair)


def test_python_arguments_are_static():
    function, params = to_jax(Lambda(lambda _, x, power: x**power), (torch.ones(1), 2))
    assert function(params, np.float32([2]), 3) == 8
    with pytest.raises(TypeError, match="must be static"):
        jax.jit(function)(params, np.float32([2]), 2)


def test_tied_weights_are_one_parameter_and_frozen_ones_none():
    model = nn.Sequential(nn.Embedding(9, 4), nn.Linear(4, 4), nn.Linear(4, 9, bias=False))
    model[2].weight = model[0].weight
    model[1].bias.requires_grad_(False)
    assert set(check_conversion(model, torch.tensor([1, 8, 1]))[1]) == {"0.weight", "1.weight"}


def test_any_batch_vmap_and_a_later_change_of_mode():
    model = unsettled(
        nn.Sequential(nn.Conv2d(2, 3, 3), nn.BatchNorm2d(3), nn.Flatten(), nn.Linear(12, 2))
    )
    function, params = to_jax(model, torch.randn(1, 2, 4, 4))
    images = torch.randn(6, 2, 4, 4)
    expected = model(images)
    model.train()
    assert_near(jax.jit(function)(params, images.numpy()), expected)
    mapped = jax.vmap(function, (None, 0))(params, images.numpy().reshape(2, 3, 2, 4, 4))
    assert_near(mapped.reshape(6, 2), expected)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
def test_half_types(dtype):
    layers = nn.Conv1d(4, 8, 3), nn.GELU(), nn.LayerNorm(6), nn.Linear(6, 3), nn.Softmax(-1)
    model = unsettled(nn.Sequential(*layers)).to(dtype)
    check_conversion(model, torch.randn(2, 4, 8, dtype=dtype), tolerance=4 * torch.finfo(dtype).eps)


def test_wide_types_are_never_narrowed():
    model, x = nn.Linear(2, 2).double(), torch.randn(3, 2, dtype=torch.float64)
    with pytest.raises(TypeError, match=r"weight needs float64.*jax_enable_x64"):
        to_jax(model, x)
    with jax.enable_x64():
        check_conversion(model, x, tolerance=1e-14)

    def forward(_, x):
        return x.double().sum()

    function, params = to_jax(Lambda(forward), torch.ones(2))
    with pytest.raises(TypeError, match=r"uses float64, at .*test_to_jax.py"):
        function(params, np.ones(2, np.float32))
    function, params = to_jax(nn.Identity(), torch.tensor([1]))
    with pytest.raises(TypeError, match="needs int64"):
        function(params, np.array([2**40]))


def test_training_updates_statistics_and_is_written_back():
    model = unsettled(nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4), nn.Tanh())).train()
    copy = deepcopy(model)
    batches = torch.randn(3, 8, 3)
    function, params = to_jax(model, batches[0])

    @jax.jit
    def step(params, buffers, x):
        def loss(params):
            result, updated = function(params, x, buffers=buffers)
            return jnp.square(result - 1).mean(), updated

        gradients, updated = jax.grad(loss, has_aux=True)(params)
        return jax.tree.map(lambda p, g: p - 0.5 * g, params, gradients), updated

    buffers, optimizer = function.buffers, torch.optim.SGD(copy.parameters(), 0.5)
    for x in batches:
        params, buffers = step(params, buffers, x.numpy())
        optimizer.zero_grad()
        (copy(x) - 1).square().mean().backward()
        optimizer.step()
    function.write_back(params, buffers)
    torch.testing.assert_close(model.state_dict(), copy.state_dict())
    with pytest.raises(TypeError, match=r"buffers=fn\.buffers"):
        function(params, batches[0].numpy())


def test_dropout_takes_a_key():
    model = Lambda(
        lambda m, x: (m.drop(x), m.drop(x), m.planes(x[None, :, None, None])),
        drop=nn.Dropout(0.25),
        planes=nn.Dropout2d(0.5),
    )
    function, params = to_jax(model, torch.ones(4000))
    x = np.ones(4000, np.float32)
    first, second, planes = jax.jit(function)(params, x, key=jax.random.key(0))
    assert set(np.unique(first)) == {0, np.float32(4 / 3)} and abs(first.mean() - 1) < 0.05
    assert set(np.unique(planes)) == {0, 2} and (first != second).any()
    assert (function(params, x, key=jax.random.key(0))[0] == first).all()
    assert (function(params, x, key=jax.random.key(1))[0] != first).any()
    with pytest.raises(TypeError, match="pass key="):
        function(params, x)


def test_detach_and_no_grad_stop_gradients():
    def partly(m, x):
        with torch.no_grad():
            fixed = (m.w * x).exp()
        rounded = m.w + (m.w.round() - m.w).detach()
        return fixed * m.w + rounded * x, m.w.detach()

    check_conversion(Lambda(partly, w=torch.randn(5)), torch.randn(5))


def test_writes_to_detached_tensors():
    def own(m, x):
        constant = torch.tensor([1.0, 2.0])
        constant[0] = x[0]
        return (m.w * x).detach().clamp_(min=0) * m.w + constant

    check_conversion(Lambda(own, w=torch.ones(2)), torch.tensor([-1.0, 3.0]))

    counting = Lambda(lambda m: m.total.detach().add_(1) * 1)
    counting.register_buffer("total", torch.zeros(1))
    function, params = to_jax(counting)
    assert function(params, buffers=function.buffers)[1]["total"] == 1

    def shared(m):
        doubled = 2 * m.w
        return doubled.detach().add_(1) * doubled

    check_conversion(Lambda(shared, w=torch.ones(2)))


def test_in_place_writes_masks_items_and_branches():
    def mixed(m, x):
        y = m.w * x
        y[y > 0.5] = 0.25
        y[1:, ::2].mul_(3)
        y = y * x.max().item()
        return torch.cond(x.sum() > 0, torch.sin, torch.cos, (y,)), x.to("cpu", torch.int32) // 2

    for sign in (1, -1):
        check_conversion(Lambda(mixed, w=torch.randn(3, 4)), sign * 3 * torch.rand(3, 4))


def test_later_writes_in_pytorch_change_no_array():
    model = nn.BatchNorm1d(64).eval()
    model.constant = torch.ones(64)
    wrapped = Lambda(lambda m, x: m.norm(x) + m.norm.constant, norm=model)
    function, params = to_jax(wrapped, torch.ones(2, 64))
    before = np.array(function(params, np.ones((2, 64), np.float32)))
    for tensor in (*model.parameters(), *model.buffers(), model.constant):
        tensor.detach().add_(5)
    for rows in (2, 3):
        assert (function(params, np.ones((rows, 64), np.float32))[:2] == before).all()


@torch.library.custom_op("to_jax_test::twice", mutates_args=())
def twice(x: torch.Tensor) -> torch.Tensor:
    return 2 * x


twice.register_fake(torch.empty_like)


def test_all_that_is_unsupported_is_reported_at_once(monkeypatch):
    def forward(_, boxes):
        doubled = twice(boxes)
        kept = ops.nms(boxes, boxes[:, 0], 0.5)
        return doubled[kept], boxes[boxes > 0], torch.special.airy_ai(boxes)

    with pytest.raises(NotImplementedError) as raised:
        to_jax(Lambda(forward), torch.rand(3, 4))
    lines = [line for line in str(raised.value).splitlines() if line.startswith("- ")]
    expected = [
        r"to_jax_test.twice.default has no lowering, at .*test_to_jax.py:\d+: doubled = twice",
        r"xla_ops.nms.default has a shape that depends on the data, at .*: kept = ops.nms",
        r"aten.index.Tensor has a shape that depends on the data, at .*boxes\[boxes > 0\]",
        "special.airy_ai.default has no lowering",
    ]
    for pattern, line in zip(expected, lines, strict=True):
        assert re.search(pattern, line)
    assert "lowering.register" in str(raised.value)

    monkeypatch.setitem(lowering.table, torch.ops.to_jax_test.twice.default, None)
    lowering.register(torch.ops.to_jax_test.twice)(lambda x: 2 * x)
    check_conversion(Lambda(lambda _, x: twice(x)), torch.rand(3))


def test_a_branch_on_data_is_reported_with_its_line():
    with pytest.raises(
        NotImplementedError, match=r"depends on the data, at .*test_to_jax.py.*x.sum"
    ):
        to_jax(Lambda(lambda _, x: x if x.sum() > 0 else -x), torch.ones(2))


def test_a_refusal_names_the_line_of_one_of_pytorchs_layers():
    with pytest.raises(NotImplementedError, match=r"batchnorm\.py:\d+: .*num_batches_tracked"):
        to_jax(nn.Sequential(nn.BatchNorm1d(3, momentum=None)), torch.ones(4, 3))


def test_wrong_arguments_are_named():
    function, params = to_jax(nn.Linear(2, 3), torch.ones(1, 2))
    x = np.ones((1, 2), np.float32)
    for args, message in [
        (({"weight": params["weight"]}, x), "differs in bias"),
        ((params | {"bias": x}, x), r"bias must have shape \[3\], got \[1, 2\]"),
        ((params, x, x), "nested as the examples"),
        ((params, x.astype(int)), "must be torch.float32, got int"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            function(*args)


def test_an_lstms_states_keep_their_shape_where_tracing_adds_an_axis(monkeypatch):
    """As PyTorch 2.11's decomposition does, which a projection or float64 leads to."""
    decompositions = torch._decomp.decompositions
    one_layer = decompositions.one_layer_lstm

    def with_extra_axis(*args, **kwargs):
        output, states = one_layer(*args, **kwargs)
        return output, tuple(x[None] if x.dim() == 2 else x for x in states)

    monkeypatch.setattr(decompositions, "one_layer_lstm", with_extra_axis)
    lstm, x = nn.LSTM(4, 6, 2, proj_size=3), torch.randn(2, 5, 4)
    function, params = to_jax(lstm, x)
    got, expected = (jax.tree.leaves(y) for y in (function(params, x.numpy()), lstm(x)))
    torch.testing.assert_close([torch.from_dlpack(y) for y in got], expected)

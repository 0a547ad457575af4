"""What the bridge meets on a GPU, shown with none. tests/gpu has the same on a real one."""

import re
from unittest import mock

import jax
import jax.numpy as jnp
import pytest
import torch
import torch.nn.functional as F
from flax import nnx
from support.models import Lambda, as_arrays, assert_near, check_conversion, unsettled
from torch import nn
from torch._subclasses import FakeTensorMode
from torch.nn.attention.bias import causal_lower_right

from torch_bridge import from_flax, from_jax, to_jax
from torch_bridge._convert import sharing
from torch_bridge._convert.capture.export import capture
from torch_bridge._convert.capture.running import Modes
from torch_bridge._convert.fused import FUSED
from torch_bridge._convert.trees import split

aten = torch.ops.aten


def flash(q, k, v, mask, dropout=0.0, is_causal=False, **keywords):
    return aten._scaled_dot_product_flash_attention(q, k, v, dropout, is_causal, **keywords)


def efficient(q, k, v, mask, *settings, **keywords):
    return aten._scaled_dot_product_efficient_attention(q, k, v, mask, True, *settings, **keywords)


def cudnn(q, k, v, mask, *settings, **keywords):
    return aten._scaled_dot_product_cudnn_attention(q, k, v, mask, True, *settings, **keywords)


@pytest.mark.parametrize(
    ("fused", "case"),
    [
        *((fused, case) for fused in (flash, efficient, cudnn) for case in ("scaled", "causal")),
        *((fused, "masked") for fused in (efficient, cudnn)),
        *((fused, "grouped") for fused in (flash, cudnn)),
    ],
)
def test_fused_attention(fused, case):
    heads, is_causal = 2 if case == "grouped" else 4, case == "causal"
    tensors = [torch.randn(2, 4, 5, 8), torch.randn(2, heads, 7, 8), torch.randn(2, heads, 7, 8)]
    scale, mask = 0.7 if case == "scaled" else None, None
    if case == "masked":
        mask = torch.randn(2, 4, 5, 7).index_fill(2, torch.tensor(3), -torch.inf)

    def merged(_, *qkv):  # Such a view holds for the strides of a fused result alone.
        heads = fused(*qkv, mask, 0.0, is_causal, scale=scale)[0]
        return heads.transpose(1, 2).view(2, 5, 32) if fused is efficient else heads

    function, _ = to_jax(Lambda(merged), tensors)
    got, pullback = jax.vjp(jax.jit(lambda *qkv: function({}, *qkv)), *as_arrays(tensors))
    if is_causal and fused is flash:
        mask, is_causal = causal_lower_right(5, 7), False
    qkv = [x.requires_grad_() for x in tensors]
    expected = F.scaled_dot_product_attention(
        *qkv, mask, is_causal=is_causal, scale=scale, enable_gqa=True
    )
    expected = expected.transpose(1, 2).flatten(2) if fused is efficient else expected
    grad = torch.randn_like(expected)
    assert_near(got, expected)
    assert_near(pullback(as_arrays(grad)), torch.autograd.grad(expected, qkv, grad))


@pytest.mark.ci
def test_fused_attention_drops_out():
    x = torch.ones(1, 1, 400, 8)
    function, _ = to_jax(Lambda(lambda _, x: efficient(x, x, x, None, 0.5)[0]), x)
    rows = function({}, x, key=jax.random.key(0))[0, 0, :, 0]
    # Each is the mean of 400 draws of 0 or 2.
    assert abs(rows.mean() - 1) < 0.01 and 0.04 < rows.std() < 0.06


def test_what_only_a_fused_backward_pass_reads_is_refused():
    x = torch.ones(1, 1, 4, 8)
    with pytest.raises(NotImplementedError, match="leaves out a result"):
        to_jax(Lambda(lambda _, x: efficient(x, x, x, None)[1]), x)[0]({}, x)


def test_a_fused_lstm_cell():
    def step(model, x, h, c):
        cell = model.cell
        gates = x @ cell.weight_ih.T, h @ cell.weight_hh.T
        if not torch.compiler.is_exporting():
            return cell(x, (h, c))
        return aten._thnn_fused_lstm_cell(*gates, c, cell.bias_ih, cell.bias_hh)[:2]

    check_conversion(
        Lambda(step, cell=nn.LSTMCell(3, 4)), *map(torch.randn, [(2, 3), (2, 4), (2, 4)])
    )


def test_rms_norm():
    check_conversion(unsettled(nn.RMSNorm((2, 4))), torch.randn(3, 2, 4) / 1000)


def test_the_other_fused_operators():
    x, h, cell, theta = torch.randn(2, 3), torch.randn(2, 4), nn.GRUCell(3, 4), torch.randn(2, 2, 3)
    gates = x @ cell.weight_ih.T, h @ cell.weight_hh.T, h, cell.bias_ih, cell.bias_hh
    torch.testing.assert_close(FUSED[aten._thnn_fused_gru_cell.default](*gates)[0], cell(x, h))
    maps, grid = torch.randn(2, 3, 4, 5), F.affine_grid(theta, (2, 3, 4, 5), True)
    assert torch.equal(FUSED[aten.cudnn_affine_grid_generator.default](theta, *maps.shape), grid)
    expected = F.grid_sample(maps, grid, align_corners=True)
    assert torch.equal(FUSED[aten.cudnn_grid_sampler.default](maps, grid), expected)


@pytest.mark.filterwarnings("ignore:Accessing the data pointer")
@pytest.mark.parametrize("layer", [lambda: nn.LSTMCell(4, 4), lambda: nn.RMSNorm(4)])
def test_a_layer_on_fake_cuda_tensors(layer):
    with FakeTensorMode(allow_non_fake_inputs=True), torch.device("cuda"):
        module, x = layer(), torch.empty(2, 4)
    assert "fused" not in str(
        capture(module, split(((x,), {}))[0], [x], Modes.now()).exported.graph
    )


def precisions(layer, shape):
    function, params = to_jax(layer, torch.ones(shape))
    traced = jax.jit(jax.grad(lambda *args: function(*args).sum(), (0, 1))).trace(
        params, jnp.ones(shape)
    )
    return set(re.findall(r"\bHIGH\w*", traced.lower(lowering_platforms=("cuda",)).as_text()))


def test_products_are_in_tf32_where_pytorch_allows_it():
    convolutions = nn.Sequential(
        nn.Conv1d(2, 2, 3), nn.Conv1d(2, 2, 1), nn.ConvTranspose1d(2, 2, 2, 2)
    )
    layers = (convolutions, (1, 2, 8)), (nn.Linear(2, 2), (1, 2))
    assert [precisions(*layer) for layer in layers] == [{"HIGH"}, {"HIGHEST"}]
    with jax.default_matmul_precision("highest"):
        assert precisions(*layers[0]) == {"HIGHEST"}
    torch.backends.cudnn.allow_tf32 = False
    before, torch.backends.cuda.matmul.fp32_precision = (
        torch.backends.cuda.matmul.fp32_precision,
        "tf32",
    )
    try:
        assert [precisions(*layer) for layer in layers] == [{"HIGHEST"}, {"HIGH"}]
    finally:
        torch.backends.cudnn.allow_tf32, torch.backends.cuda.matmul.fp32_precision = True, before


def test_jax_gets_only_aligned_addresses():
    rows, sine = torch.rand(3, 5, requires_grad=True), from_jax(lambda x: jnp.sin(x).sum())
    with mock.patch.object(sharing, "_OnHost", wraps=sharing._OnHost) as handed:
        (torch.stack([sine(row) for row in rows]) @ torch.arange(3.0)).backward()
    assert {call.args[0].data_ptr() % 16 for call in handed.call_args_list} == {0}
    torch.testing.assert_close(rows.grad, rows.cos() * torch.arange(3.0)[:, None])


def devices_of_results():
    """The second CPU device stands for a GPU, which is JAX's default."""
    functions = jnp.zeros_like, jnp.round, lambda x: jnp.arange(x.shape[0]) * 8.0
    with (
        jax.default_device(jax.devices()[1]),
        mock.patch("torch_bridge._convert.jax_call.to_tensor", wraps=sharing.to_tensor) as taken,
    ):
        for function in functions:
            from_jax(function)(torch.rand(4, requires_grad=True)).sum().backward()
    return [call.args[0].device.id for call in taken.call_args_list]


def test_a_result_that_reads_no_input_is_on_the_tensors_device(in_other_process):
    assert in_other_process(devices_of_results) == [0] * 6


def test_a_scalar_on_the_cpu_goes_along_with_any_device():
    scalar, elsewhere = torch.ones(()), torch.ones((), device="meta")
    assert sharing.place_of([scalar, elsewhere]).type == "meta"
    assert sharing.place_of([scalar]).type == "cpu"


def test_a_flax_module_starts_on_pytorchs_default_device():
    with torch.device("meta"):
        assert from_flax(nnx.Linear(3, 2, rngs=nnx.Rngs(0))).kernel.is_meta

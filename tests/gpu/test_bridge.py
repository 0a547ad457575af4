"""The bridge on a card. bridge/test_on_a_card.py has what can be shown with none."""

import contextlib
import os
import subprocess
import sys

import jax
import jax.numpy as jnp
import pytest
import torch
import torch.nn.functional as F
import xla_ops_ffi
from support.models import Lambda
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from torch_bridge import from_flax, from_jax, to_jax
from torch_bridge._core.launch import why_no_kernels


def attending(model, x):
    heads = model.linear(x).unflatten(-1, (2, 32)).transpose(1, 2)
    return F.scaled_dot_product_attention(heads, heads, heads, is_causal=True).transpose(1, 2)


@pytest.mark.parametrize("kind", ["FLASH", "EFFICIENT", "CUDNN"])
def test_to_jax_of_fused_attention(device, kind):
    if device.type == "cuda" and kind != "EFFICIENT" and torch.cuda.get_device_capability()[0] < 8:
        pytest.skip("needs sm_80")
    model = Lambda(attending, linear=nn.Linear(8, 64)).to(device, torch.half)
    chosen = getattr(SDPBackend, f"{kind}_ATTENTION")
    with sdpa_kernel(chosen) if device.type == "cuda" else contextlib.nullcontext():
        to_jax(model, torch.randn(2, 64, 8).to(device, torch.half), verify=True)


LAYERS = {
    "transformer": lambda: nn.TransformerEncoderLayer(16, 2, 32, 0.0, batch_first=True),
    "lstm": lambda: nn.LSTM(16, 8),
    "lstm cell": lambda: Lambda(lambda m, x: m.cell(x[0]), cell=nn.LSTMCell(16, 8)),
    "gru cell": lambda: Lambda(lambda m, x: m.cell(x[0]), cell=nn.GRUCell(16, 8)),
    "rms norm": lambda: nn.RMSNorm(16),
    "convolution": lambda: nn.Sequential(nn.Conv1d(8, 8, 3), nn.BatchNorm1d(8)),
}


@pytest.mark.parametrize("name", LAYERS)
def test_to_jax_of_a_layer(device, name):
    to_jax(LAYERS[name]().to(device), torch.randn(2, 8, 16, device=device), verify=True)


def test_from_jax_of_rows_and_cotangents_at_any_address(device):
    rows, weights = torch.rand(3, 5, device=device), torch.arange(3.0, device=device)
    sine = from_jax(lambda x, scale: scale * jnp.sin(x).sum())
    losses = [sine(row, torch.tensor(2.0)) for row in rows.requires_grad_()]
    (torch.stack(losses) @ weights).backward()
    torch.testing.assert_close(rows.grad, 2 * rows.cos() * weights[:, None])


def test_results_are_where_the_tensors_are(device):
    for place in (device, torch.device("cpu")):
        assert from_jax(jnp.zeros_like)(torch.ones(4, device=place)).device.type == place.type


def test_a_flax_module_moves_as_any_other(device):
    nnx = pytest.importorskip("flax.nnx")
    layer, x = from_flax(nnx.Linear(3, 2, rngs=nnx.Rngs(0))), torch.rand(4, 3)
    with jax.default_matmul_precision("highest"):
        expected = layer(x)
        torch.testing.assert_close(layer.to(device)(x.to(device)[1:]).cpu(), expected[1:])


def test_the_kernels_load(device):
    if device.type != "cuda":
        pytest.skip("needs a GPU")
    assert why_no_kernels(torch.device("cuda", 0)) is None
    assert xla_ops_ffi.cuda_load_failure(torch.cuda.device_count())


FREE_MEMORY = """
import jax, torch, torch_bridge
before, total = torch.cuda.mem_get_info()
jax.numpy.ones(4).block_until_ready()
assert before - torch.cuda.mem_get_info()[0] < total / 4
"""


def test_jax_leaves_the_card_to_pytorch(device):
    if device.type != "cuda":
        pytest.skip("needs a GPU")
    defaults = {name: value for name, value in os.environ.items() if "_CLIENT_" not in name}
    subprocess.run([sys.executable, "-c", FREE_MEMORY], env=defaults, check=True)

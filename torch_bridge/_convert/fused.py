"""Decompositions of the fused operators that PyTorch picks for a device.

The cells' extra results serve only the fused backward operators, and are not the real ones. So use
them only where autograd, or JAX, differentiates the parts.
"""

import torch
from torch import Tensor

from torch_bridge import _torch_private as private
from torch_bridge._core.overloads import overloads_named
from torch_bridge._typing import Function, Ints, OpOverload

aten = torch.ops.aten


def _with_bias(x: Tensor, bias: Tensor | None) -> Tensor:
    return x if bias is None else x + bias


def _lstm_cell(
    of_input: Tensor,
    of_state: Tensor,
    cell: Tensor,
    bias: Tensor | None = None,
    state_bias: Tensor | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    gates = _with_bias(of_input, bias) + _with_bias(of_state, state_bias)
    admit, forget, candidate, emit = gates.chunk(4, 1)
    cell = forget.sigmoid() * cell + admit.sigmoid() * candidate.tanh()
    return emit.sigmoid() * cell.tanh(), cell, gates


def _gru_cell(
    of_input: Tensor,
    of_state: Tensor,
    state: Tensor,
    bias: Tensor | None = None,
    state_bias: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    x, h = _with_bias(of_input, bias).chunk(3, 1), _with_bias(of_state, state_bias).chunk(3, 1)
    reset, keep = (x[0] + h[0]).sigmoid(), (x[1] + h[1]).sigmoid()
    candidate = (x[2] + reset * h[2]).tanh()
    return candidate + keep * (state - candidate), keep


def _rms_norm(
    x: Tensor, shape: Ints, weight: Tensor | None = None, eps: float | None = None
) -> Tensor:
    """Export would not decompose the fused operator on a device that has a kernel for it."""
    fused = overloads_named("_fused_rms_norm")[0]
    return private.all_decompositions()[fused](x, shape, weight, eps)[0]


def cpu_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    dropout_p: float = 0,
    is_causal: bool = False,
    attn_mask: Tensor | None = None,
    scale: float | None = None,
) -> tuple[Tensor, Tensor]:
    """Unlike PyTorch's decomposition, it has the operator's strides and its real second result."""
    wide = torch.promote_types(query.dtype, torch.float32)
    key, value = (
        x.to(wide).repeat_interleave(query.shape[1] // x.shape[1], 1) for x in (key, value)
    )
    scores = query.to(wide) * (query.shape[-1] ** -0.5 if scale is None else scale) @ key.mT
    if is_causal:
        is_later = scores.new_ones(scores.shape[-2:], dtype=torch.bool).triu(1)
        scores = scores.masked_fill(is_later, -torch.inf)
    scores = _with_bias(scores, attn_mask)
    totals = scores.logsumexp(-1).nan_to_num(torch.nan, torch.inf, 0)
    result = aten.copy(torch.empty_like(query), aten._safe_softmax(scores, -1) @ value)
    return result, totals.mT.contiguous().mT


def _by_name(**functions: Function) -> dict[OpOverload, Function]:
    return {overloads_named(name)[0]: function for name, function in functions.items()}


CELLS = _by_name(_thnn_fused_lstm_cell=_lstm_cell, _thnn_fused_gru_cell=_gru_cell)
FUSED = CELLS | _by_name(
    rms_norm=_rms_norm,
    _scaled_dot_product_flash_attention_for_cpu=cpu_attention,
    cudnn_grid_sampler=lambda x, grid: aten.grid_sampler_2d(x, grid, 0, 0, True),
    cudnn_affine_grid_generator=lambda theta, *size: aten.affine_grid_generator(theta, size, True),
)

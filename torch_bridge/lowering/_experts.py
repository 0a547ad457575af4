"""What mixtures of experts count their tokens and multiply their groups with."""

from typing import Any

import jax
import jax.numpy as jnp
import torch
from jax import Array
from torch import Tensor

from torch_bridge.lowering._table import as_float, lowers, register, table


@lowers("histc")
def _histc(x: Array, bins: int = 100, min: float = 0, max: float = 0) -> Array:
    x = jax.lax.stop_gradient(as_float(x)).ravel()
    low, high = (x.min(), x.max()) if min == max and x.size else (min, max)
    low, high = low - 1 * (low == high), high + 1 * (low == high)
    places = table[torch.ops.aten.div.Tensor]((x - low) * bins, jnp.asarray(high - low, x.dtype))
    is_counted = (x >= low) & (x <= high)
    return jnp.zeros(bins, int).at[places.astype(int).clip(0, bins - 1)].add(is_counted.astype(int))


@torch.library.custom_op("xla_ops_jax::grouped_mm", mutates_args=())
def grouped_mm(x: Tensor, y: Tensor, offs: Tensor | None) -> Tensor:
    """PyTorch's own can be traced only in bfloat16."""
    return torch.nn.functional.grouped_mm(x, y, offs=offs)


@grouped_mm.register_fake
def _(x: Tensor, y: Tensor, offs: Any) -> Tensor:
    groups = [] if x.dim() != y.dim() else [x.shape[0] if x.dim() == 3 else offs.shape[0]]
    return x.new_empty(*groups, x.shape[-2], y.shape[-1])


@register(torch.ops.xla_ops_jax.grouped_mm.default)
def _grouped_mm(x: Array, y: Array, offs: Any) -> Array:
    """`offs` has the end of each group, along the axis that a matrix is split on."""
    if x.ndim == y.ndim == 3:
        return table[torch.ops.aten.bmm.default](x, y)
    if x.ndim == 3:
        return _grouped_mm(y.T, x.mT, offs).T
    sizes, sums = jnp.diff(offs, prepend=0).astype(jnp.int32), jnp.promote_types(x.dtype, "float32")
    if y.ndim == 3:
        return jax.lax.ragged_dot(x, y, sizes, preferred_element_type=sums)
    steps = jnp.arange(x.shape[1])
    is_member = (steps >= (offs - sizes)[:, None]) & (steps < offs[:, None])
    return table[torch.ops.aten.bmm.default](jnp.where(is_member[:, None], x, 0), y)

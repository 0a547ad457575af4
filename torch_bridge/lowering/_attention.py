"""What `scaled_dot_product_attention` becomes on a GPU.

These are no decompositions, since a later view depends on the strides that each operator gives.
They leave out the results that only the fused backward operators read.
"""

import math

import jax.numpy as jnp
import torch
from jax import Array

from torch_bridge._core.overloads import overloads_named
from torch_bridge.lowering._table import register, table, widened

aten = torch.ops.aten
FUSED_ATTENTION = _FLASH, _EFFICIENT, _CUDNN = overloads_named(
    " ".join(f"_scaled_dot_product_{kind}_attention" for kind in ("flash", "efficient", "cudnn"))
)


def _attend(
    query: Array,
    key: Array,
    value: Array,
    bias: Array | None,
    dropout_p: float,
    diagonal: int | None,
    scale: float | None,
) -> Array:
    """Query i sees the keys up to i + `diagonal`, or all if that is None."""
    key, value = (jnp.repeat(x, query.shape[1] // x.shape[1], 1) for x in (key, value))
    product = table[aten.bmm.default]
    scores = product(query, key.mT) * (1 / math.sqrt(query.shape[-1]) if scale is None else scale)
    if bias is not None:
        scores += widened(bias)
    if diagonal is not None:
        rows, columns = map(jnp.arange, scores.shape[-2:])
        scores = jnp.where(columns <= rows[:, None] + diagonal, scores, -jnp.inf)
    weights = table[aten._safe_softmax.default](scores, -1)
    weights = table[aten.native_dropout.default](weights, dropout_p, True)[0]
    return product(weights.astype(value.dtype), value)


@register(_FLASH)
def _flash(
    query: Array,
    key: Array,
    value: Array,
    dropout_p: float = 0,
    is_causal: bool = False,
    return_debug_mask: bool = False,
    scale: float | None = None,
) -> list[Array | None]:
    # Unlike the others, its causal mask ends at the last query and the last key.
    diagonal = key.shape[-2] - query.shape[-2] if is_causal else None
    return [_attend(query, key, value, None, dropout_p, diagonal, scale), *[None] * 8]


@register(_EFFICIENT)
def _efficient(
    query: Array,
    key: Array,
    value: Array,
    attn_bias: Array | None,
    compute_log_sumexp: bool,
    dropout_p: float = 0,
    is_causal: bool = False,
    scale: float | None = None,
) -> list[Array | None]:
    diagonal = 0 if is_causal else None
    return [_attend(query, key, value, attn_bias, dropout_p, diagonal, scale), *[None] * 3]


@register(_CUDNN)
def _cudnn(*args: object, scale: float | None = None) -> list[Array | None]:
    """It has one more argument than the efficient one, for a mask to debug with."""
    return [*table[_EFFICIENT](*args[:7], scale=scale), *[None] * 5]

"""Operators that a lowering cannot express: they read values, or write more than their result.

A rule that returns NotImplemented leaves the call to the lowering.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax.numpy as jnp
import torch
from torch import Tensor

from torch_bridge._core.overloads import overloads_named
from torch_bridge._typing import Function, OpOverload
from torch_bridge.device import _compiled
from torch_bridge.device._copies import copy_, fetched
from torch_bridge.lowering._indexing import is_mask
from torch_bridge.lowering._linalg import WITH_INFO
from torch_bridge.lowering._table import Decorated

aten = torch.ops.aten
RULES: dict[OpOverload, Function] = {}


def _rule(names: str) -> Callable[[Decorated], Decorated]:
    def enter(function: Decorated) -> Decorated:
        RULES.update(dict.fromkeys(overloads_named(names), function))
        return function

    return enter


_rule("copy_")(copy_)
_rule("_local_scalar_dense")(lambda x: fetched(x).item())
_rule("equal")(lambda x, y: x.shape == y.shape and bool((x == y).all()))
_rule("_efficientzerotensor")(torch.zeros)
_rule("_assert_async")(lambda x: aten._assert_async(fetched(x)))
_rule("_assert_async.msg")(lambda x, message: aten._assert_async(fetched(x), message))
_rule("_convolution")(lambda *args: aten.convolution(*args[:9]))


def _with_errors(
    op: OpOverload, *args: Any, check_errors: bool = False, **kwargs: object
) -> Sequence[Tensor]:
    if not check_errors:
        return NotImplemented
    results = op(*args, **kwargs)
    aten._linalg_check_errors(fetched(results[-1]), op.name(), is_matrix=args[0].dim() == 2)
    return results


RULES.update({op: functools.partial(_with_errors, op) for op in overloads_named(WITH_INFO)})


@_rule("nonzero")
def _nonzero(x: Tensor) -> Tensor:
    count = int((x != 0).sum())
    return _compiled.run(
        _nonzero,
        lambda x, count: jnp.argwhere(x, size=count) if x.ndim else jnp.zeros((count, 0)),
        lambda x, count: x.new_empty((count, x.dim()), dtype=torch.int64),
        [x, count],
    )


@_rule("masked_select")
def _masked_select(x: Tensor, mask: Tensor) -> Tensor:
    if mask.dtype != torch.bool:
        raise RuntimeError("masked_select: expected BoolTensor for mask")
    x, mask = torch.broadcast_tensors(x, mask)
    return x.reshape(-1)[mask.reshape(-1)]


@_rule("repeat_interleave.Tensor")
def _repeat_interleave(repeats: Tensor, output_size: int | None = None) -> Tensor:
    """The counts must be read in any case, to know the length."""
    return aten.repeat_interleave(fetched(repeats), output_size=output_size).to(repeats.device)


def _as_numbers(x: Tensor, indices: Sequence[Tensor | None]) -> list[Tensor | None] | None:
    """Indices on the tensor's device and with no masks, or None if they are so already."""
    if not any(i is not None and (is_mask(i) or i.device != x.device) for i in indices):
        return None
    numbers: list[Tensor | None] = []
    for index in indices:
        if index is None or not is_mask(index):
            numbers.append(index if index is None else index.to(x.device))
            continue
        if index.shape != (covered := x.shape[len(numbers) : len(numbers) + index.dim()]):
            raise IndexError(
                f"The shape of the mask {list(index.shape)} does not match the shape of the indexed"
                f" tensor {list(covered)} at index {len(numbers)}"
            )
        numbers += index.nonzero().to(x.device).unbind(1)
    return numbers


@_rule("index.Tensor")
def _index(x: Tensor, indices: Sequence[Tensor | None]) -> Tensor:
    numbers = _as_numbers(x, indices)
    return NotImplemented if numbers is None else aten.index(x, numbers)


@_rule("index_put")
def _index_put(
    x: Tensor, indices: Sequence[Tensor | None], values: Tensor, accumulate: bool = False
) -> Tensor:
    mask = indices[0] if len(indices) == values.numel() == 1 and not accumulate else None
    if mask is not None and is_mask(mask) and (mask.device, mask.shape) == (x.device, x.shape):
        return x.masked_fill(mask.bool(), values.reshape(()))  # With no wait for the count.
    numbers = _as_numbers(x, indices)
    return NotImplemented if numbers is None else aten.index_put(x, numbers, values, accumulate)


@_rule("_index_put_impl_")
def _index_put_impl(
    x: Tensor,
    indices: Sequence[Tensor | None],
    values: Tensor,
    accumulate: bool = False,
    *_: object,
) -> Tensor:
    return aten.index_put_(x, indices, values, accumulate)


@_rule("native_batch_norm _native_batch_norm_legit")
def _batch_norm(
    x: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    mean: Tensor | None,
    variance: Any,
    *rest: float,
) -> Sequence[Tensor]:
    if mean is None:
        return aten._native_batch_norm_legit.no_stats(x, weight, bias, *rest)
    if not rest[0]:
        return aten._native_batch_norm_legit_no_training(x, weight, bias, mean, variance, *rest[1:])
    *results, new_mean, new_variance = aten._native_batch_norm_legit_functional(
        x, weight, bias, mean, variance, *rest
    )
    _compiled.assign(mean, new_mean)
    _compiled.assign(variance, new_variance)
    return tuple(results)


@_rule("_amp_foreach_non_finite_check_and_unscale_")
def _unscale(gradients: Sequence[Tensor], found_inf: Tensor, factor: Tensor) -> None:
    for gradient in gradients:
        found_inf.masked_fill_(~gradient.isfinite().all(), 1)
        gradient.mul_(factor.reshape(()))


@_rule("_amp_update_scale_")
def _update_scale(scale: Tensor, streak: Tensor, found_inf: Tensor, *settings: float) -> Tensor:
    growth, backoff, interval = settings
    failed, is_due, grown = found_inf.reshape(()) != 0, streak + 1 == interval, scale * growth
    streak.copy_((streak + 1).masked_fill(failed | is_due, 0))
    return scale.copy_(
        (scale * backoff).where(failed, grown.where(is_due & grown.isfinite(), scale))
    )

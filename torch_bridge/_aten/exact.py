"""Arithmetic and loops that mean the same eagerly, in a traced graph and on any device."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.fx.experimental.proxy_tensor import get_proxy_mode

from torch_bridge import _torch_private as private


def compute_dtype(*tensors: Tensor) -> torch.dtype:
    return torch.float64 if any(t.dtype == torch.float64 for t in tensors) else torch.float32


def quotient(a: Tensor, b: float) -> Tensor:
    """A GPU would multiply by the reciprocal of a Python number, which can move a bin's edge."""
    return a / torch.full_like(a, b)


def is_traced(tensor: Tensor) -> bool:
    return get_proxy_mode() is not None or private.is_fake(tensor)


def loop(
    proceeds: Callable[..., Tensor],
    step: Callable[..., tuple[Tensor, ...]],
    state: Sequence[Tensor],
    constants: Sequence[Tensor],
) -> Sequence[Tensor]:
    """Both functions take `(*state, *constants)`, and may capture no tensor or symbolic size."""
    if is_traced(state[0]):
        # The operator refuses inputs that share memory.
        own = (tuple(tensor.clone() for tensor in tensors) for tensors in (state, constants))
        return private.while_loop(proceeds, step, *own)
    while proceeds(*state, *constants):
        state = step(*state, *constants)
    return state


def repeat(
    count: Tensor,
    step: Callable[..., tuple[Tensor, ...]],
    state: Sequence[Tensor],
    constants: Sequence[Tensor],
) -> Sequence[Tensor]:
    """Calls `step(index, *state, *constants)` `count` times."""
    return loop(
        lambda index, *rest: index < rest[-1],
        lambda index, *rest: (index + 1, *step(index, *rest[:-1])),
        [torch.zeros_like(count), *state],
        [*constants, count],
    )[1:]

"""Derivatives of array code, from wherever PyTorch asks for them.

That may be a formula under `torch.func`, or a decomposition, where autograd is off.
"""

import contextlib
from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.autograd import forward_ad

from torch_bridge import _torch_private as private

Tensors = Sequence[Tensor]


def without_autocast(device: str) -> contextlib.AbstractContextManager[object]:
    if not torch.amp.is_autocast_available(device):
        return contextlib.nullcontext()
    # `torch.func` turns autocast back on below its own level, but keeps this type.
    return torch.autocast(device, torch.float32, enabled=False)


def pull_back(function: Callable[..., Tensors], inputs: Tensors, cotangents: Tensors) -> Tensors:
    with without_autocast(inputs[0].device.type):
        if private.can_enter_transform():
            return torch.func.vjp(lambda *xs: [*function(*xs)], *inputs)[1]([*cotangents])
        is_wanted = private.is_transformed() or any(x.requires_grad for x in (*inputs, *cotangents))
        keeps_graph = is_wanted and torch.is_grad_enabled() and not private.is_below_autograd()
        with private.autograd_restored():
            with torch.set_grad_enabled(keeps_graph):
                copies = [x.clone() for x in inputs]  # Unlike `detach`, this keeps a tangent.
            results = function(*(x if x.requires_grad else x.requires_grad_() for x in copies))
            used = [pair for pair in zip(results, cotangents, strict=True) if pair[0].requires_grad]
            if not used:
                return [*map(torch.zeros_like, inputs)]
            outputs, grads = zip(*used, strict=True)
            found = torch.autograd.grad(
                outputs, copies, grads, None, keeps_graph, allow_unused=True
            )
        return [torch.zeros_like(x) if g is None else g for x, g in zip(inputs, found, strict=True)]


def push_forward(function: Callable[..., Tensors], inputs: Tensors, tangents: Tensors) -> Tensors:
    """For a `jvp` formula, since it uses the level of forward mode that is open."""
    pairs = zip(inputs, tangents, strict=True)
    duals = [forward_ad.make_dual(x.contiguous(), dot.to(x.dtype)) for x, dot in pairs]
    with without_autocast(inputs[0].device.type):
        results = map(forward_ad.unpack_dual, function(*duals))
    return [torch.zeros_like(x) if dot is None else dot for x, dot in results]

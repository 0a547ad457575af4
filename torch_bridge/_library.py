"""Defines the operators of `torch.ops.xla_ops`."""

import functools
from collections.abc import Callable
from typing import Any

import torch

from torch_bridge import _torch_private as private
from torch_bridge._autograd import Derivatives, differentiable
from torch_bridge._launch import allocate, launch

LIBRARY = torch.library.Library("xla_ops", "DEF")
# What each operator runs on the CPU and on CUDA.
KERNELS: dict[str, Callable[..., Any]] = {}


def define(
    schema: str,
    compute: Callable[..., Any],
    derivatives: Derivatives | None = None,
    fake: Callable[..., Any] | None = None,
) -> Any:
    """Defines an operator from `compute(launch, *args)`, which also serves as its fake kernel."""
    name = schema.partition("(")[0]
    LIBRARY.define(schema, tags=[torch.Tag.pt2_compliant_tag])
    op = getattr(torch.ops.xla_ops, name).default
    kernel = KERNELS[name] = functools.partial(compute, launch)
    for device in ("CPU", "CUDA"):
        LIBRARY.impl(name, kernel, device)
    torch.library.register_fake(op, fake or functools.partial(compute, allocate), lib=LIBRARY)
    with_derivatives = derivatives and differentiable(name, op, derivatives)

    def autograd_kernel(keyset: Any, *args: Any) -> Any:
        if with_derivatives and private.needs_derivative(args):
            return with_derivatives(keyset, args)
        if private.only_device_is_left(keyset):  # Saves a second trip through the dispatcher.
            return kernel(*args)
        return private.call_below_autograd(op, keyset, *args)

    LIBRARY.impl(name, autograd_kernel, "Autograd", with_keyset=True)
    return op

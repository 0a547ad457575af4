"""Defines the operators of `torch.ops.xla_ops`."""

import functools
from collections.abc import Callable
from typing import Any, NoReturn

import torch

from torch_bridge import _torch_private as private
from torch_bridge._autograd import Derivatives, differentiable
from torch_bridge._launch import allocate, launch
from torch_bridge._vmap import VmapRule, apply_vmap_rule

LIBRARY = torch.library.Library("xla_ops", "DEF")
# What each operator runs on the CPU and on CUDA.
KERNELS: dict[str, Callable[..., Any]] = {}


def _refuse_device(name: str, *args: Any) -> NoReturn:
    tensors = [t for arg in args for t in (arg if isinstance(arg, list) else [arg])]
    found = {f"{t.device.type} ({t.layout})" for t in tensors if isinstance(t, torch.Tensor)}
    raise NotImplementedError(
        f"{name}: xla-ops has kernels for dense CPU and CUDA tensors, got tensors on"
        f" {', '.join(sorted(found))}. Move them with .cpu() or .cuda()"
    )


def define(
    schema: str,
    compute: Callable[..., Any],
    derivatives: Derivatives | None = None,
    fake: Callable[..., Any] | None = None,
    vmap: VmapRule | None = None,
) -> Any:
    """Defines an operator from `compute(launch, *args)`, which also serves as its fake kernel.

    Autocast passes it by: the kernels already compute half types in float32.
    """
    name = schema.partition("(")[0]
    LIBRARY.define(schema, tags=[torch.Tag.pt2_compliant_tag])
    packet, _, overload = name.partition(".")
    op = getattr(getattr(torch.ops.xla_ops, packet), overload or "default")
    kernel = KERNELS[name] = functools.partial(compute, launch)
    for device in ("CPU", "CUDA"):
        LIBRARY.impl(name, kernel, device)
    torch.library.register_fake(op, fake or functools.partial(compute, allocate), lib=LIBRARY)
    LIBRARY.impl(name, functools.partial(_refuse_device, name), "CompositeExplicitAutograd")
    if vmap is not None:
        torch.library.register_vmap(op, functools.partial(apply_vmap_rule, vmap, op), lib=LIBRARY)
    with_derivatives = derivatives and differentiable(name, op, derivatives)

    def autograd_kernel(keyset: Any, *args: Any) -> Any:
        if with_derivatives and private.needs_derivative(args):
            return with_derivatives(keyset, args)
        if private.only_device_is_left(keyset):  # Saves a second trip through the dispatcher.
            return kernel(*args)
        return private.call_below_autograd(op, keyset, *args)

    LIBRARY.impl(name, autograd_kernel, "Autograd", with_keyset=True)
    return op

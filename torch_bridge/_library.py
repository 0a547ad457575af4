"""Defines the operators of `torch.ops.xla_ops`."""

import functools
from collections.abc import Callable
from typing import Any

import torch

from torch_bridge import _torch_private as private
from torch_bridge._aten.kernels import launch_in_aten
from torch_bridge._autograd import Derivatives, differentiable
from torch_bridge._launch import allocate, launch
from torch_bridge._vmap import VmapRule, apply_vmap_rule

LIBRARY = torch.library.Library("xla_ops", "DEF")
# For each overload, its `compute(launch, *args)`.
COMPUTATIONS: dict[Any, Callable[..., Any]] = {}
# For each overload that a model's forward pass can hold, the same function of JAX arrays.
IN_JAX: dict[Any, Callable[..., Any]] = {}


def _on_other_device(name: str, compute: Callable[..., Any], *args: Any) -> Any:
    for arg in args:
        for tensor in arg if isinstance(arg, list) else [arg]:
            if isinstance(tensor, torch.Tensor) and tensor.layout != torch.strided:
                raise NotImplementedError(
                    f"{name}: xla-ops takes dense tensors, got {tensor.layout}. Use .to_dense()"
                )
    return compute(launch_in_aten, *args)


def define(
    schema: str,
    compute: Callable[..., Any],
    derivatives: Derivatives | None = None,
    vmap: VmapRule | None = None,
    in_jax: Callable[..., Any] | None = None,
) -> Any:
    """Defines an operator from `compute(launch, *args)`.

    With another `launch`, that is also its fake kernel, its decomposition and its ONNX form.
    Autocast passes it by: the kernels already compute half types in float32.
    """
    name = schema.partition("(")[0]
    LIBRARY.define(schema, tags=[torch.Tag.pt2_compliant_tag])
    packet, _, overload = name.partition(".")
    op = getattr(getattr(torch.ops.xla_ops, packet), overload or "default")
    COMPUTATIONS[op] = compute
    if in_jax is not None:
        IN_JAX[op] = in_jax
    kernel = functools.partial(compute, launch)
    for device in ("CPU", "CUDA"):
        LIBRARY.impl(name, kernel, device)
    torch.library.register_fake(op, functools.partial(compute, allocate), lib=LIBRARY)
    LIBRARY.impl(
        name, functools.partial(_on_other_device, name, compute), "CompositeExplicitAutograd"
    )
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

"""Defines operators in `torch.ops`, whose namespace is `xla_ops` unless a schema says otherwise."""

import collections
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from torch_bridge import _torch_private as private
from torch_bridge._core.autograd import Arguments, Derivatives, differentiable
from torch_bridge._core.direct import Direct, Results
from torch_bridge._core.launch import allocate, launch_in_aten
from torch_bridge._core.registry import registry
from torch_bridge._core.schemas import schema_of
from torch_bridge._core.vmap import VmapRule, apply_vmap_rule, usual_vmap_rule
from xla_ops.extend.arrays import Array, Arrays
from xla_ops.extend.jax.launch import InJax
from xla_ops.extend.operator import Operator

# By namespace. Its operators last as long as a library does.
_library = functools.cache(lambda namespace: torch.library.Library(namespace, "FRAGMENT"))
# (launch, *args) -> results
Compute = Callable[..., Array | Arrays]
private.hidden_from_dynamo(Direct.__call__)


@dataclass(frozen=True, eq=False)
class Overload:
    """One of ours."""

    op: private.OpOverload
    compute: Compute
    # The named tuple of its arguments.
    arguments: type[Arguments]
    # The same function of JAX arrays, or None if the length of its results varies.
    in_jax: Callable[..., Array] | None
    direct: Direct

    def __call__(self, *args: object) -> Any:
        """As `op(*args)`."""
        results = None if torch.compiler.is_dynamo_compiling() else self.direct(args)
        return self.op(*args) if results is None else results

    def by_name(self, args: Arguments, **others: object) -> Any:
        """Takes each argument from `others`, or else from the named tuple of another call."""
        return self(
            *[others[n] if n in others else getattr(args, n) for n in self.arguments._fields]
        )


def _as_floats(value: float | list[float] | None) -> float | list[float] | None:
    """A graph may hold an integer where the schema has a float."""
    if value is None:
        return None
    return [*map(float, value)] if isinstance(value, list) else float(value)


def typed_arguments(
    op: private.OpOverload, arguments: type[Arguments], /, *args: object, **kwargs: object
) -> list[object]:
    """All of them in order, from a call in a graph."""
    pairs = zip(private.schema_of(op).arguments, arguments(*args, **kwargs), strict=True)
    return [_as_floats(x) if "float" in str(a.type) else x for a, x in pairs]


def _in_jax(
    op: private.OpOverload,
    compute: Compute,
    arguments: type[Arguments],
    /,
    *args: object,
    **kwargs: object,
) -> Array | Arrays:
    return compute(InJax(op.name()), *typed_arguments(op, arguments, *args, **kwargs))


def _on_other_device(name: str, compute: Compute, *args: object) -> Results:
    for arg in args:
        for tensor in arg if isinstance(arg, list) else [arg]:
            if isinstance(tensor, torch.Tensor) and tensor.layout != torch.strided:
                raise NotImplementedError(
                    f"{name}: xla-ops takes dense tensors, got {tensor.layout}. Use .to_dense()"
                )
    return compute(launch_in_aten, *args)


def define(
    schema: str,
    compute: Compute,
    operator: Operator | None = None,
    *,
    derivatives: Derivatives | None = None,
    vmap: VmapRule | None = None,
    is_trimmed: bool = False,
    in_jax: Compute | None = None,
    tags: Sequence[torch.Tag] = (),
) -> Overload:
    """Defines an operator from `compute(launch, *args)`.

    With another launch, that is also its fake kernel, its decomposition, its ONNX form and its JAX
    form. Autocast passes it by: the kernels already compute half types in float32.

    Args:
        operator: The record that it runs, from which its `vmap` rule follows if none is given.
        is_trimmed: Whether it cuts the padding from its results.
        in_jax: In place of `compute`, where that does more than a launch's `xp` can.
    """
    namespace, _, name = schema.partition("(")[0].rpartition("::")
    library = _library(namespace := namespace or "xla_ops")
    library.define(schema, tags=[torch.Tag.pt2_compliant_tag, *tags])
    packet, _, overload = name.partition(".")
    op = getattr(getattr(getattr(torch.ops, namespace), packet), overload or "default")
    declared = private.schema_of(op).arguments
    defaults = [argument.default_value for argument in declared if argument.has_default_value()]
    arguments = collections.namedtuple("Arguments", [a.name for a in declared], defaults=defaults)  # type: ignore[misc]
    direct = Direct(name, compute, declared, arguments, derivatives)

    @private.hidden_from_dynamo
    def kernel(*args: object) -> Results:
        return direct.on_kernel(args)

    for device in ("CPU", "CUDA"):
        library.impl(name, kernel, device)
    torch.library.register_fake(op, functools.partial(compute, allocate), lib=library)
    library.impl(
        name, functools.partial(_on_other_device, name, compute), "CompositeExplicitAutograd"
    )
    if rule := vmap or (usual_vmap_rule(operator, is_trimmed) if operator else None):
        batched = functools.partial(apply_vmap_rule, rule, op, arguments)
        torch.library.register_vmap(op, batched, lib=library)
    with_derivatives = derivatives and differentiable(name, op, arguments, derivatives)

    @private.hidden_from_dynamo
    def autograd_kernel(keyset: torch.DispatchKeySet, *args: object) -> Results:
        # It saves a second trip through the dispatcher.
        if (
            private.only_device_is_left(keyset)
            and (found := direct.with_autograd(args)) is not None
        ):
            return found
        if with_derivatives and private.needs_derivative(args):
            return with_derivatives(keyset, args)
        return private.call_below_autograd(op, keyset, *args)

    library.impl(name, autograd_kernel, "Autograd", with_keyset=True)
    on_arrays = functools.partial(_in_jax, op, in_jax or compute, arguments)
    ours = Overload(op, compute, arguments, None if is_trimmed else on_arrays, direct)
    registry.add(op, ours)
    return ours


def define_from(operator: Operator, name: str = "") -> Overload:
    """For one with several results and no derivative, all follows from the record."""
    schema = schema_of(operator, name)
    return define(schema, lambda launch, *args: tuple(launch.call(operator, *args)), operator)


def take_quantized(overload: Overload) -> None:
    """It computes on their real values. A float result is quantized as the first argument is."""

    def kernel(first: torch.Tensor, *rest: Array) -> torch.Tensor:
        args = [x.dequantize() if getattr(x, "is_quantized", False) else x for x in (first, *rest)]
        result = overload.op(*args)
        if not (first.is_quantized and result.is_floating_point()):
            return result
        return torch.quantize_per_tensor(result, first.q_scale(), first.q_zero_point(), first.dtype)

    _library("xla_ops").impl(overload.op, kernel, "QuantizedCPU")

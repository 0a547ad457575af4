"""Defines an operator with a backward kernel. Its other derivatives come from the plain form."""

import contextlib
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from torch_bridge._core.autograd import Derivatives
from torch_bridge._core.launch import launch_in_aten, spec_of
from torch_bridge._core.library import define
from torch_bridge._core.namespace import TORCH, compute_dtype
from torch_bridge._core.vmap import VmapRule
from xla_ops._door import Array, Launch, Operator


def _without_autocast(device: str) -> contextlib.AbstractContextManager[Any]:
    if not torch.amp.is_autocast_available(device):
        return contextlib.nullcontext()
    # `torch.func` turns autocast back on below its own level, but keeps this type.
    return torch.autocast(device, torch.float32, enabled=False)


def define_smooth(
    operator: Operator,
    schema: str,
    backward_schema: str,
    bind: Callable[..., Sequence[Any]],
    vmaps: tuple[VmapRule, VmapRule] | tuple[None, None] = (None, None),
) -> Any:
    """For an operator of one result.

    Args:
        schema: Its tensors come first, and have the names of the record's operands. Those that get
            no gradient are the last of them.
        backward_schema: Takes `grad` and then the same, and gives the gradients.
        bind: `(xp, *args) -> (settings, *operands)`. It may reshape a tensor, or leave it out.
        vmaps: The rule for each of the two, where the usual one does not do.
    """
    kept = tuple(
        part.split()[-1] for part in schema.partition(")")[0].split(",") if "Tensor" in part
    )
    untrained = {operand.name for operand in operator.operands if not operand.is_trained}
    names = tuple(name for name in kept if name not in untrained)

    def bound(xp: Any, args: Sequence[Any]) -> tuple[Operator, Any, list[Array]]:
        settings, *operands = bind(xp, *args)
        present, operands = operator.taking(operands)
        return present, settings, operands

    def by_argument(xp: Any, present: Operator, gradients: Sequence[Array], args: Any) -> Any:
        found = {o.name: g for o, g in zip(present.operands, gradients, strict=False)}
        pairs = ((found.get(name), x) for name, x in zip(names, args, strict=False))
        return tuple(
            xp.zeros_like(x) if g is None else g if g.ndim == x.ndim else g.reshape(x.shape)
            for g, x in pairs
        )

    def forward(launch: Launch, *args: Any) -> Array:
        return launch(operator, *bind(launch.xp, *args))[0]

    def backward(launch: Launch, grad: Array, *args: Any) -> Any:
        present, settings, operands = bound(launch.xp, args)
        if launch.reads_memory and not present.backward.has_kernel:
            launch = launch_in_aten
        gradients = launch(present.backward, settings, *operands, grad)
        return by_argument(launch.xp, present, gradients, args)

    def widened(args: Sequence[Any], dots: Sequence[Any]) -> tuple[Any, ...]:
        """As `bound`, in the compute type, and then the operands' tangents."""
        tensors, rest = args[: len(names)], args[len(names) :]
        dots = [
            torch.zeros_like(x) if d is None else d for x, d in zip(tensors, dots, strict=False)
        ]
        real = compute_dtype(*bound(TORCH, args)[2])
        at, along = (bound(TORCH, [*(x.to(real) for x in xs), *rest]) for xs in (tensors, dots))
        return *at, [along[2][i] for i in at[0].trained(len(along[2]))]

    def tangent(args: Any, _: Any, dots: Any) -> Tensor:
        """The gradients are linear in `grad`, and their transpose gives the result's tangent."""
        present, settings, operands, dots = widened(args, dots)
        (result,) = present.shapes(settings, *present.with_gaps([*map(spec_of, operands)]))
        with _without_autocast(operands[0].device.type):
            (found,) = TORCH.pull_back(
                lambda grad: present.backward.run_plain(TORCH, settings, *operands, grad),
                [operands[0].new_zeros(result.shape)],
                dots,
            )
        return found.to(args[0].dtype) if operator.results[0].like else found

    def second(backward_args: Any, _: Any, *cotangents: Any) -> dict[str, Any]:
        """Backward is J(x)^T grad. Given u, grad gets J u and x the slope of grad . J u."""
        grad, *args = backward_args
        present, settings, operands, dots = widened(args, cotangents)
        with _without_autocast(grad.device.type):
            arrays = *operands, grad.to(operands[0].dtype), *dots
            *found, of_grad = present.backward.backward.run_plain(TORCH, settings, *arrays)
        gradients = zip(names, by_argument(TORCH, present, found, args), args, strict=False)
        return {"grad": of_grad.to(grad.dtype)} | {
            name: g.to(x.dtype) for name, g, x in gradients if x.is_floating_point()
        }

    def gradients_tangents(args: Any, _: Any, dots: Any) -> tuple[Any, ...]:
        """A Hessian is symmetric, so its transpose gives the part that is not linear in `grad`."""
        curved, linear = second(args, _, *dots[1:]), backward_op.by_name(args, grad=dots.grad)
        pairs = zip(names, linear, strict=True)
        return tuple(x + curved[name] if name in curved else None for name, x in pairs)

    def first(args: Any, _: Any, grad: Tensor) -> dict[str, Tensor]:
        return dict(zip(names, backward_op(grad, *args), strict=True))

    of_backward = Derivatives(second, gradients_tangents, ("grad", *kept))
    backward_op = define(
        backward_schema, backward, operator, derivatives=of_backward, vmap=vmaps[1]
    )
    return define(
        schema, forward, operator, derivatives=Derivatives(first, tangent, kept), vmap=vmaps[0]
    )

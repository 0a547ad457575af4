"""Defines an operator with a backward kernel. Other derivatives come from its reference form."""

import contextlib
import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from torch_bridge._core.autograd import Derivatives
from torch_bridge._core.launch import launch_in_aten, spec_of
from torch_bridge._core.library import define
from torch_bridge._core.namespace import TORCH, compute_dtype
from torch_bridge._core.vmap import VmapRule
from xla_ops.extend.arrays import Array
from xla_ops.extend.launch import Launch
from xla_ops.extend.operator import Operator


def _without_autocast(device: str) -> contextlib.AbstractContextManager[Any]:
    if not torch.amp.is_autocast_available(device):
        return contextlib.nullcontext()
    # `torch.func` turns autocast back on below its own level, but keeps this type.
    return torch.autocast(device, torch.float32, enabled=False)


def define_nonlinear(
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
        backward_schema: Takes `grad` and then the same, and gives the gradients. If the kernel can
            leave some out, the overload `masked` also takes `output_mask`, with a bit for each that
            is wanted. The others are then empty along their last axis.
        bind: `(xp, *args) -> (settings, *operands)`. It may reshape a tensor, or leave it out.
        vmaps: The rule for each of the two, where the usual one does not do.
    """
    kept = tuple(
        part.split()[-1] for part in schema.partition(")")[0].split(",") if "Tensor" in part
    )
    untrained = {operand.name for operand in operator.operands if not operand.is_trained}
    names = tuple(name for name in kept if name not in untrained)

    skips = operator.backward.output_mask is not None

    def without_mask(args: Sequence[Any]) -> tuple[Sequence[Any], list[bool]]:
        """The forward operator's arguments, and whether each gradient is wanted."""
        count = len(forward_op.arguments._fields)
        mask = args[count] if len(args) > count else -1
        return args[:count], [bool(mask >> i & 1) for i in range(len(names))]

    def bound(xp: Any, args: Sequence[Any]) -> tuple[Operator, Any, list[Array]]:
        settings, *operands = bind(xp, *args)
        present, operands = operator.taking(operands)
        return present, settings, operands

    def by_argument(xp: Any, of: Sequence[Any], gradients: Sequence[Array], args: Any) -> Any:
        found = {o.name: g for o, g in zip(of, gradients, strict=False)}
        pairs = ((found.get(name), x) for name, x in zip(names, args, strict=False))
        return tuple(
            xp.zeros_like(x) if g is None else g if g.ndim == x.ndim else g.reshape(x.shape)
            for g, x in pairs
        )

    def forward(launch: Launch, *args: Any) -> Array:
        return launch(operator, *bind(launch.xp, *args))[0]

    def backward(launch: Launch, grad: Array, *given: Any) -> Any:
        args, wanted = without_mask(given)
        present, settings, operands = bound(launch.xp, args)
        record, of = present.backward, [o for o in present.operands if o.is_trained]
        if launch.reads_memory and not record.has_kernel:
            launch = launch_in_aten
        if not all(wanted):
            chosen = [wanted[names.index(o.name)] for o in of]
            record, of = record.giving(chosen), [*itertools.compress(of, chosen)]
            pairs = zip(args, wanted, strict=False)
            args = [x if w else launch.xp.full((*x.shape[:-1], 0), 0, x) for x, w in pairs]
        gradients = launch(record, settings, *operands, grad) if of else []
        return by_argument(launch.xp, of, gradients, args)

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
        (result,) = present.shapes(settings, *present.with_nones([*map(spec_of, operands)]))
        with _without_autocast(operands[0].device.type):
            (found,) = TORCH.pull_back(
                lambda grad: present.backward.run_reference(TORCH, settings, *operands, grad),
                [operands[0].new_zeros(result.shape)],
                dots,
            )
        return found.to(args[0].dtype) if operator.results[0].like else found

    def curvature(grad: Tensor, args: Sequence[Any], cotangents: Sequence[Any]) -> dict[str, Any]:
        """Backward is J(x)^T grad. Given u, grad gets J u and x the slope of grad . J u."""
        present, settings, operands, dots = widened(args, cotangents)
        with _without_autocast(grad.device.type):
            arrays = *operands, grad.to(operands[0].dtype), *dots
            *found, of_grad = present.backward.backward.run_reference(TORCH, settings, *arrays)
        gradients = zip(
            names, by_argument(TORCH, present.operands, found, args), args, strict=False
        )
        return {"grad": of_grad.to(grad.dtype)} | {
            name: g.to(x.dtype) for name, g, x in gradients if x.is_floating_point()
        }

    def second(given: Any, _: Any, *cotangents: Any) -> dict[str, Any]:
        args, wanted = without_mask(given[1:])
        pairs = zip(cotangents, wanted, strict=True)
        return curvature(given.grad, args, [u if w else None for u, w in pairs])

    def gradients_tangents(given: Any, _: Any, dots: Any) -> tuple[Any, ...]:
        """A Hessian is symmetric, so its transpose gives the part that is not linear in `grad`."""
        args, wanted = without_mask(given[1:])
        curved = curvature(given.grad, args, dots[1:])
        op = backward_op if len(args) == len(given) - 1 else masked_op
        linear = zip(names, op.by_name(given, grad=dots.grad), wanted, strict=True)
        return tuple(
            (x + curved[name] if w else x) if name in curved else None for name, x, w in linear
        )

    def first(args: Any, _: Any, grad: Tensor, needed: Sequence[bool] = ()) -> dict[str, Tensor]:
        if all(needed := needed[: len(names)]):
            return dict(zip(names, backward_op(grad, *args), strict=True))
        gradients = masked_op(grad, *args, sum(need << i for i, need in enumerate(needed)))
        return dict(itertools.compress(zip(names, gradients, strict=True), needed))

    of_backward = Derivatives(second, gradients_tangents, ("grad", *kept))
    define_backward = functools.partial(
        define, compute=backward, operator=operator, derivatives=of_backward, vmap=vmaps[1]
    )
    backward_op = define_backward(backward_schema)
    if skips:
        masked = backward_schema.replace("(", ".masked(", 1)
        masked_op = define_backward(masked.replace(") ->", ", int output_mask) ->"))
    of_forward = Derivatives(first, tangent, kept, takes_needed=skips)
    forward_op = define(schema, forward, operator, derivatives=of_forward, vmap=vmaps[0])
    return forward_op

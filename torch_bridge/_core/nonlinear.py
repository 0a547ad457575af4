"""Defines an operator with a backward kernel. Other derivatives come from its reference form."""

import dataclasses
import itertools
from collections.abc import Sequence

from torch import Tensor

from torch_bridge._core.autograd import Arguments, by_autograd
from torch_bridge._core.launch import launch_in_aten
from torch_bridge._core.library import Overload, define
from torch_bridge._core.schemas import parameters_of
from torch_bridge._core.vmap import VmapRule
from xla_ops.extend.arrays import Array, Arrays
from xla_ops.extend.launch import Launch
from xla_ops.extend.operator import Operator


def define_nonlinear(
    operator: Operator, vmaps: tuple[VmapRule, VmapRule] | tuple[None, None] = (None, None)
) -> Overload:
    """For an operator of one result, whose `bind` takes the trained operands first, by their names.

    `_<name>_backward` takes `grad` and then the same, and gives their gradients. If the kernel can
    leave some out, the overload `masked` also takes `output_mask`, with a bit for each that is
    wanted. The others are then empty along their last axis. `vmaps` has a rule for each of the two,
    where the usual one does not do.
    """
    parameters = parameters_of(operator.bind)
    roles = {operand.name: operand.is_trained for operand in operator.operands}
    kept = tuple(name for name in parameters if name in roles)
    names = tuple(filter(roles.get, kept))

    def forward(launch: Launch, *args: object) -> Array:
        return launch.call(operator, *args)[0]

    def backward(launch: Launch, grad: Array, *given: Array) -> Arrays:
        xp, args, (mask, *_) = launch.xp, given[: len(parameters)], [*given[len(parameters) :], -1]
        wanted = {name: bool(mask >> i & 1) for i, name in enumerate(names)}
        settings, *operands = operator.bind(xp, *args)
        present, operands = operator.taking(operands)
        record, of = present.backward, [o.name for o in present.operands if o.is_trained]
        if launch.reads_memory and not record.has_kernel:
            launch = launch_in_aten
        chosen = [wanted[name] for name in of]
        gradients = launch(record.giving(chosen), settings, *operands, grad) if any(chosen) else []
        found = dict(zip(itertools.compress(of, chosen), gradients, strict=True))

        def gradient(name: str, x: Array) -> Array:
            if name in found:  # `bind` may have reshaped it.
                return found[name] if found[name].ndim == x.ndim else found[name].reshape(x.shape)
            return xp.zeros_like(x) if wanted[name] else xp.full((*x.shape[:-1], 0), 0, x)

        return tuple(map(gradient, names, args))

    def gradients(
        args: Arguments, _: object, grad: Tensor, needed: Sequence[bool] = ()
    ) -> dict[str, Tensor]:
        if all(needed := needed[: len(names)]):
            return dict(zip(names, backward_op(grad, *args), strict=True))
        found = masked_op(grad, *args, sum(need << i for i, need in enumerate(needed)))
        return dict(itertools.compress(zip(names, found, strict=True), needed))

    def define_backward(overload: str, *more: str) -> Overload:
        listed = ", ".join(["Tensor grad", *parameters.values(), *more])
        schema = (
            f"_{operator}_backward{overload}({listed}) -> ({', '.join(['Tensor'] * len(names))})"
        )
        second = by_autograd(lambda args, _: backward(launch_in_aten, *args), ("grad", *kept))
        return define(schema, backward, operator, derivatives=second, vmap=vmaps[1])

    backward_op = define_backward("")
    if skips := operator.backward.output_mask is not None:
        masked_op = define_backward(".masked", "int output_mask")
    first = by_autograd(lambda args, _: [forward(launch_in_aten, *args)], kept)
    first = dataclasses.replace(first, backward=gradients, takes_needed=skips)
    schema = f"{operator}({', '.join(parameters.values())}) -> Tensor"
    return define(schema, forward, operator, derivatives=first, vmap=vmaps[0])

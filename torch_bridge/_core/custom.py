"""Gives each operator of `xla_ops.extend.define` its entry in `torch.ops`."""

import functools
from collections.abc import Sequence

import torch
import xla_ops_ffi
from torch import Tensor

from torch_bridge import _torch_private as private
from torch_bridge._core.autodiff import Tensors, without_autocast
from torch_bridge._core.autograd import Arguments, Derivatives, by_autograd, is_float
from torch_bridge._core.launch import add_handlers, allocate, launch_in_aten
from torch_bridge._core.library import Overload, define
from torch_bridge._core.schemas import parameters_of, schema_of
from xla_ops.extend.arrays import Array, Arrays
from xla_ops.extend.launch import Launch
from xla_ops.extend.operator import Operator, Rule, Rules


def _apply(
    rule: Rule, operator: Operator, args: Arguments, results: Tensors, given: Tensors
) -> Arrays:
    settings, *operands = operator.bind(launch_in_aten.xp, *args)
    with without_autocast(args[0].device.type):
        return rule(launch_in_aten, settings, operands, results, [*filter(is_float, given)])


def _define_backward(operator: Operator, rules: Rules) -> Overload:
    """An operator that runs the backward rule, and has the reference form's derivatives."""
    count, operands = len(operator.results), [o.name for o in operator.operands]
    tensors = [f"{kind}_of_result{i}" for kind in ("grad", "value") for i in range(count)]

    def run(rule: Rule | None, launch: Launch, *given: Array) -> Arrays:
        assert rule is not None
        args, grads, results = given[2 * count :], given[:count], given[count : 2 * count]
        if launch is allocate:
            return [x.new_empty(x.shape) for x in args[: len(operands)] if is_float(x)]
        found = _apply(rule, operator, args, results, grads)
        return [x.clone(memory_format=torch.contiguous_format) for x in found]

    declared = [f"Tensor? {name}" for name in tensors] + [*parameters_of(operator.bind).values()]
    return define(
        f"xla_ops_backward::{operator.name.replace('::', '__')}({', '.join(declared)}) -> Tensor[]",
        functools.partial(run, rules.backward),
        derivatives=by_autograd(
            lambda args, _: run(rules.reference_backward, launch_in_aten, *args),
            (*tensors[:count], *operands),
        ),
        vmap=lambda op, batch, args: batch.loop(op, args),
    )


def define_custom(operator: Operator) -> None:
    namespace, name = operator.name.split("::")
    if hasattr(getattr(torch.ops, namespace), name):
        raise ValueError(f"{operator.name}: torch.ops has an operator of this name already")
    rules, names = operator.derivative, tuple(o.name for o in operator.operands)
    assert isinstance(rules, Rules)
    add_handlers(operator.target, operator.handlers)

    def compute(launch: Launch, *args: Array) -> Array:
        results = launch.call(operator, *args)
        return tuple(results) if len(results) > 1 else results[0]

    def gradients(args: Arguments, results: Tensors, *grads: Tensor) -> dict[str, Tensor]:
        rule, reference = rules.backward, rules.reference_backward
        assert rule is not None
        if reference and args[0].device.type not in operator.handlers:
            found = _apply(reference, operator, args, results, grads)
        elif reference and (torch.is_grad_enabled() or private.is_in_forward_mode()):
            kept: Sequence[Tensor | None] = [x.detach() for x in results] or [None] * len(grads)
            found = backward_op.op(*grads, *kept, *args)
        else:
            found = _apply(rule, operator, args, results, grads)
        return dict(zip((n for n in names if is_float(getattr(args, n))), found, strict=True))

    def tangents(args: Arguments, results: Tensors, dots: Arguments) -> list[Tensor | None]:
        found = iter(_apply(rules.jvp, operator, args, results, dots))
        blanks = allocate.call(operator, *args)
        return [next(found) if is_float(x) else None for x in blanks]

    if rules.reference_backward:
        backward_op = _define_backward(operator, rules)
    kept = tuple(range(len(operator.results))) if rules.keeps_results else ()
    schema = schema_of(operator, results=", ".join(["Tensor"] * len(operator.results)))
    on_cuda = operator.handlers.get("cuda")
    tags = [] if not on_cuda or xla_ops_ffi.is_capturable(on_cuda) else [torch.Tag.cudagraph_unsafe]
    define(
        schema,
        compute,
        operator,
        derivatives=Derivatives(gradients, tangents, names, kept),
        tags=tags,
    )

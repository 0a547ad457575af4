"""Gives an operator its derivatives, in reverse and forward mode and under `torch.func`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeGuard

import torch
from torch import Tensor
from torch.autograd import forward_ad

from torch_bridge import _torch_private as private
from torch_bridge._core.autodiff import Tensors, pull_back, push_forward
from torch_bridge._torch_private import OpOverload
from torch_bridge._typing import AutogradContext
from xla_ops.extend.arrays import Array

# An operator's arguments, as a named tuple of its schema.
Arguments = Any
Gradients = Mapping[str, Tensor | Tensors]
Tangents = Tensor | Sequence[Tensor | None] | None


@dataclass(frozen=True)
class Derivatives:
    """Both rules get the operator's named arguments, and then the list of results that are kept."""

    # (args, kept, *cotangents) -> the gradients, by the arguments' names
    backward: Callable[..., Gradients]
    # (args, kept, the named tangents) -> the results' tangents
    tangents: Callable[..., Tangents]
    # The tensor arguments that the rules read. The others arrive as `Unkept`.
    keeps: tuple[str, ...]
    keeps_results: tuple[int, ...] = ()
    # Whether `backward` also takes `needed`: whether each argument needs a gradient.
    takes_needed: bool = False

    def kept_among(self, results: Tensor | Tensors) -> list[Tensor]:
        return [results if isinstance(results, Tensor) else results[i] for i in self.keeps_results]

    def gradients(self, needed: Sequence[bool], *args: object) -> Gradients:
        return self.backward(*args, needed=needed) if self.takes_needed else self.backward(*args)


def is_float(arg: object) -> TypeGuard[Tensor]:
    """Whether it is a tensor that can have a gradient, as a complex one can too."""
    return isinstance(arg, Tensor) and (arg.is_floating_point() or arg.is_complex())


def by_autograd(
    form: Callable[[Arguments, Tensors], Sequence[Tensor | None]],
    keeps: tuple[str, ...],
    keeps_results: tuple[int, ...] = (),
) -> Derivatives:
    """Those of `form(args, kept)`, which gives the operator's results, or at least the floats."""

    def derive(
        rule: Callable[..., Tensors],
        args: Arguments,
        kept: Tensors,
        names: list[str],
        given: Tensors,
    ) -> tuple[Tensors, list[bool]]:
        """With whether each result is a float."""
        flags: list[bool] = []

        def floats(*tensors: Tensor) -> list[Tensor | None]:
            results = form(args._replace(**dict(zip(names, tensors, strict=True))), kept)
            flags[:] = map(is_float, results)
            return [*filter(is_float, results)]

        return rule(floats, [getattr(args, name) for name in names], given), flags

    def backward(args: Arguments, kept: Tensors, *cotangents: Tensor) -> dict[str, Tensor]:
        names = [name for name in keeps if is_float(getattr(args, name))]
        found, _ = derive(pull_back, args, kept, names, [*filter(is_float, cotangents)])
        return {name: x.contiguous() for name, x in zip(names, found, strict=True)}

    def tangents(args: Arguments, kept: Tensors, dots: Arguments) -> list[Tensor | None]:
        given = {n: getattr(dots, n) for n in keeps if is_float(getattr(dots, n))}
        found, flags = derive(push_forward, args, kept, [*given], [*given.values()])
        rest = iter(found)
        return [next(rest) if flag else None for flag in flags]

    return Derivatives(backward, tangents, keeps, keeps_results)


@dataclass(slots=True)
class Unkept:
    """What a derivative knows of a tensor argument that was not kept."""

    shape: torch.Size
    strides: tuple[int, ...]

    def stride(self) -> tuple[int, ...]:
        return self.strides


@dataclass(frozen=True)
class _Flattener:
    """A Function tracks only tensors that are arguments of their own, so lists are flattened."""

    keyset: torch.DispatchKeySet
    # For each argument, its length if it is a list of tensors.
    lengths: list[int | None]

    def flatten(self, args: Sequence[Any]) -> list[object]:
        leaves: list[object] = []
        for arg, length in zip(args, self.lengths, strict=True):
            leaves += [arg] if length is None else arg or [None] * length
        return leaves

    def unflatten(self, leaves: Sequence[object]) -> list[Any]:
        rest = iter(leaves)
        return [next(rest) if n is None else [next(rest) for _ in range(n)] for n in self.lengths]


def _describe(arg: object) -> object:
    return Unkept(arg.shape, arg.stride()) if isinstance(arg, Tensor) else arg


def _primal(arg: object) -> object:
    return forward_ad.unpack_dual(arg).primal if isinstance(arg, Tensor) else arg


def _function(name: str, *rules: Callable[..., object]) -> Any:
    methods = {rule.__name__: staticmethod(rule) for rule in rules}
    return type(name.title().replace("_", ""), (private.SingleLevelFunction,), methods)


def directly_differentiable(
    name: str,
    run: Callable[..., Tensor | Tensors],
    arguments: type[Arguments],
    derivatives: Derivatives,
) -> Callable[..., Tensor | Tensors]:
    """`run(args)` as a function of `*args`, with reverse mode alone and under no transform."""
    keeps, names = [*map(arguments._fields.index, derivatives.keeps)], arguments._fields

    def forward(ctx: AutogradContext, *args: Array) -> Tensor | Tensors:
        private.leave_integer_cotangents_out(ctx)
        results, kept = run(args), [args[i] for i in keeps]
        ctx.save_for_backward(*kept, *derivatives.kept_among(results))
        ctx.args = [Unkept(x.shape, x.stride()) if isinstance(x, Tensor) else x for x in args]
        return results

    def backward(ctx: AutogradContext, *cotangents: Tensor) -> tuple[object, ...]:
        args, saved = [*ctx.args], ctx.saved_tensors
        for number, position in enumerate(keeps):
            args[position] = saved[number]
        gradients = derivatives.gradients(
            ctx.needs_input_grad, arguments(*args), saved[len(keeps) :], *cotangents
        )
        return tuple(map(gradients.get, names[: len(args)]))

    return _function(name, forward, backward).apply


def differentiable(
    name: str, op: OpOverload, arguments: type[Arguments], derivatives: Derivatives
) -> Callable[..., Tensor | Tensors]:
    """A function of (keyset, args) that calls the operator and records its derivatives."""
    keeps = [*map(arguments._fields.index, derivatives.keeps)]

    def forward(lists: _Flattener, *leaves: object) -> Tensor | Tensors:
        with private.outer_derivatives_enabled():
            results = private.call_below_autograd(op, lists.keyset, *lists.unflatten(leaves))
        return tuple(results) if isinstance(results, list) else results

    def setup_context(
        ctx: AutogradContext, inputs: tuple[object, ...], output: Tensor | Tensors
    ) -> None:
        ctx.lists, *leaves = inputs
        args = ctx.lists.unflatten(leaves)
        kept = [args[i] for i in keeps] + derivatives.kept_among(output)
        ctx.save_for_backward(*kept)
        ctx.save_for_forward(*kept)
        ctx.args = ctx.lists.unflatten([_describe(leaf) for leaf in leaves])

    def restored(ctx: AutogradContext, saved: Iterable[object]) -> tuple[Arguments, list[object]]:
        args, rest = list(ctx.args), iter(saved)
        for position in keeps:
            args[position] = next(rest)
        return arguments(*args), [*rest]

    def backward(ctx: AutogradContext, *cotangents: Tensor) -> tuple[object, ...]:
        needed = ctx.lists.unflatten(ctx.needs_input_grad[1:])
        saved = map(private.without_ended_transforms, ctx.saved_tensors)
        gradients = derivatives.gradients(needed, *restored(ctx, saved), *cotangents)
        return None, *ctx.lists.flatten([*map(gradients.get, arguments._fields[: len(ctx.args)])])

    def jvp(ctx: AutogradContext, _: None, *tangents: object) -> Tangents:
        # As a built-in formula does: without this level's tangents, but seen by outer levels.
        with private.outer_tangents_enabled():
            dots = arguments(*ctx.lists.unflatten(tangents))
            results = derivatives.tangents(*restored(ctx, map(_primal, ctx.saved_tensors)), dots)
        return tuple(results) if isinstance(results, list) else results

    function = _function(name, forward, setup_context, backward, jvp)

    def apply(keyset: torch.DispatchKeySet, args: Sequence[object]) -> Tensor | Tensors:
        lengths = [
            len(arg) if isinstance(arg, list) and arg and isinstance(arg[0], Tensor) else None
            for arg in args
        ]
        lists = _Flattener(keyset, lengths)
        with private.allow_single_level_function():
            return function.apply(lists, *lists.flatten(args))

    return apply

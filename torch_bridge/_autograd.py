"""Gives an operator its derivatives, in reverse and forward mode and under `torch.func`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

from torch_bridge import _torch_private as private


@dataclass(frozen=True)
class Derivatives:
    """Both rules get `args`: the operator's arguments, followed by the results that are kept."""

    # (args, *cotangents) -> {argument's position: gradient}
    backward: Callable[..., dict[int, Any]]
    # (args, tangents by position) -> the results' tangents
    tangents: Callable[..., Any]
    # The positions of the tensor arguments that the rules read. The others arrive as `Unkept`.
    keeps: tuple[int, ...]
    keeps_results: tuple[int, ...] = ()


@dataclass(frozen=True)
class Unkept:
    """What a derivative knows of a tensor argument that was not kept."""

    shape: torch.Size
    strides: tuple[int, ...]

    def stride(self) -> tuple[int, ...]:
        return self.strides


@dataclass(frozen=True)
class _Call:
    """A Function tracks only tensors that are arguments of their own, so lists are spread out."""

    keyset: Any
    # For each argument, its length if it is a list of tensors.
    lengths: list[int | None]

    def spread(self, args: Sequence[Any]) -> list[Any]:
        leaves: list[Any] = []
        for arg, length in zip(args, self.lengths, strict=True):
            leaves += [arg] if length is None else arg or [None] * length
        return leaves

    def regroup(self, leaves: Sequence[Any]) -> list[Any]:
        rest = iter(leaves)
        return [next(rest) if n is None else [next(rest) for _ in range(n)] for n in self.lengths]


def _describe(arg: Any) -> Any:
    return Unkept(arg.shape, arg.stride()) if isinstance(arg, Tensor) else arg


def _primal(arg: Any) -> Any:
    return forward_ad.unpack_dual(arg).primal if isinstance(arg, Tensor) else arg


def differentiable(name: str, op: Any, derivatives: Derivatives) -> Callable[[Any, Any], Any]:
    """A function of (keyset, args) that calls the operator and records its derivatives."""

    def forward(call: _Call, *leaves: Any) -> Any:
        with private.outer_derivatives_enabled():
            results = private.call_below_autograd(op, call.keyset, *call.regroup(leaves))
        return tuple(results) if isinstance(results, list) else results

    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        ctx.call, *leaves = inputs
        args = ctx.call.regroup(leaves)
        kept = [args[i] for i in derivatives.keeps] + [output[i] for i in derivatives.keeps_results]
        ctx.save_for_backward(*kept)
        ctx.save_for_forward(*kept)
        ctx.args = ctx.call.regroup([_describe(leaf) for leaf in leaves])

    def arguments(ctx: Any) -> list[Any]:
        args, saved = list(ctx.args), iter(ctx.saved_tensors)
        for position in derivatives.keeps:
            args[position] = next(saved)
        return [*args, *saved]

    def backward(ctx: Any, *cotangents: Tensor) -> tuple[Any, ...]:
        gradients = derivatives.backward(arguments(ctx), *cotangents)
        return None, *ctx.call.spread([gradients.get(i) for i in range(len(ctx.args))])

    def jvp(ctx: Any, _: None, *tangents: Any) -> Any:
        # As a built-in formula does: without this level's tangents, but seen by outer levels.
        with private.outer_tangents_enabled():
            args = [_primal(arg) for arg in arguments(ctx)]
            results = derivatives.tangents(args, ctx.call.regroup(tangents))
        return tuple(results) if isinstance(results, list) else results

    rules: list[Callable[..., Any]] = [forward, setup_context, backward, jvp]
    methods = {rule.__name__: staticmethod(rule) for rule in rules}
    function: Any = type(name.title().replace("_", ""), (private.SingleLevelFunction,), methods)

    def apply(keyset: Any, args: Sequence[Any]) -> Any:
        lengths = [
            len(arg) if isinstance(arg, list) and arg and isinstance(arg[0], Tensor) else None
            for arg in args
        ]
        call = _Call(keyset, lengths)
        with private.allow_single_level_function():
            return function.apply(call, *call.spread(args))

    return apply

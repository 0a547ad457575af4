"""Gives an operator its derivatives, in reverse and forward mode and under `torch.func`."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

from torch_bridge import _torch_private as private
from torch_bridge._aten.exact import compute_dtype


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


def _without_autocast(device: str) -> contextlib.AbstractContextManager[Any]:
    if not torch.amp.is_autocast_available(device):
        return contextlib.nullcontext()
    # `torch.func` turns autocast back on below its own level, but keeps this type.
    return torch.autocast(device, torch.float32, enabled=False)


def smooth_derivatives(
    count: int,
    backward_op: Callable[..., Sequence[Tensor]],
    tangent: Callable[..., Tensor],
    gradient_tangents: Callable[..., Sequence[Tensor]],
) -> tuple[Derivatives, Derivatives]:
    """For `op(*count tensors, *settings)`, and for its `backward_op(grad, *the same)`.

    The two rules are in plain ATen, and get tensors in the compute type.
    `tangent(tensors, dots, *settings)` gives the result's derivative along `dots`, and
    `gradient_tangents(grad, tensors, dots, *settings)` those of the gradients for a fixed `grad`.
    """

    def apply(
        rule: Callable[..., Any], args: Sequence[Any], dots: Sequence[Any], *grad: Tensor
    ) -> Any:
        tensors, real = args[:count], compute_dtype(*args[:count])
        dots = [
            torch.zeros_like(t) if d is None else d for t, d in zip(tensors, dots, strict=False)
        ]
        wide = ([tensor.to(real) for tensor in given] for given in (tensors, dots))
        with _without_autocast(args[0].device.type):
            return rule(*(g.to(real) for g in grad), *wide, *args[count:])

    def of_result(args: Sequence[Any], dots: Sequence[Any]) -> Tensor:
        return apply(tangent, args, dots).to(args[0].dtype)

    def of_gradients(grad: Tensor, args: Sequence[Any], dots: Sequence[Any]) -> list[Any]:
        pairs = zip(apply(gradient_tangents, args, dots, grad), args, strict=False)
        return [dot.to(arg.dtype) if arg.is_floating_point() else None for dot, arg in pairs]

    def backward_gradients(args: list[Any], *cotangents: Tensor) -> dict[int, Any]:
        """A Hessian is symmetric, so its transpose is a tangent too."""
        grad, *rest = args
        of_grad = of_result(rest, cotangents).to(grad.dtype)
        return dict(enumerate([of_grad, *of_gradients(grad, rest, cotangents)]))

    def backward_tangents(args: list[Any], dots: list[Any]) -> tuple[Any, ...]:
        grad, *rest = args
        pairs = zip(backward_op(dots[0], *rest), of_gradients(grad, rest, dots[1:]), strict=True)
        return tuple(None if curved is None else linear + curved for linear, curved in pairs)

    def gradients(args: list[Any], grad: Tensor) -> dict[int, Tensor]:
        return dict(enumerate(backward_op(grad, *args)))

    return (
        Derivatives(gradients, of_result, tuple(range(count))),
        Derivatives(backward_gradients, backward_tangents, tuple(range(count + 1))),
    )

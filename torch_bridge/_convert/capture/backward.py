"""Writes a module's own derivatives into its trace. graph/derivatives.py runs them in JAX."""

import contextlib
import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import BackwardCFunction, FunctionCtx

from torch_bridge import _torch_private as private
from torch_bridge._convert.capture.calls import mapped
from torch_bridge._convert.markers import (
    cotangent_of,
    gradients_of,
    refusing_gradient,
    with_backward,
    without_gradient,
)
from torch_bridge._convert.refusals import line_being_run
from torch_bridge._core.autograd import is_float
from torch_bridge._patching import patch, patched
from torch_bridge._typing import AutogradContext, Kwargs, PyTree


def _listed(value: object) -> list[Any]:
    return [*value] if isinstance(value, (list, tuple)) else [value]


def gradients(
    outputs: Tensor | Sequence[Tensor],
    inputs: Tensor | Sequence[Tensor],
    grad_outputs: Tensor | Sequence[Tensor | None] | None = None,
    create_graph: bool = False,
    **options: object,
) -> tuple[Tensor, ...]:
    """`torch.autograd.grad`. An input that is not used gets zeros."""
    results, sources = _listed(outputs), _listed(inputs)
    given = [None] * len(results) if grad_outputs is None else _listed(grad_outputs)
    cotangents = [
        torch.ones_like(x) if c is None else c.to(x.dtype)
        for x, c in zip(results, given, strict=True)
    ]
    if options.get("is_grads_batched"):
        each = [
            gradients(results, sources, row, create_graph) for row in zip(*cotangents, strict=True)
        ]
        return tuple(map(torch.stack, zip(*each, strict=True)))
    found = gradients_of(sources, results, cotangents)
    return tuple(found if create_graph else map(without_gradient, found))


class _Context(FunctionCtx):
    def __init__(self, needs_input_grad: tuple[bool, ...]) -> None:
        self.needs_input_grad, self.materialize_grads = needs_input_grad, True
        self.to_save, self.dirty_tensors, self.non_differentiable = (), (), ()


def _forward(
    function: Any, args: Sequence[Any], kwargs: Kwargs, may_need_gradient: Callable[[Tensor], bool]
) -> tuple[Any, Any, Sequence[Any]]:
    """The result, the context and all arguments."""
    if private.has_own_setup(function):
        bound = inspect.signature(function.forward).bind(*args, **kwargs)
        bound.apply_defaults()
        args, kwargs = bound.args, bound.kwargs
    context = _Context(tuple(is_float(x) and may_need_gradient(x) for x in args))
    with private.grad_disabled_unrecorded():
        if not private.has_own_setup(function):
            return function.forward(context, *args, **kwargs), context, args
        result = function.forward(*args, **kwargs)
        function.setup_context(context, args, result)
    return result, context, args


def _is_among(x: object, tensors: Sequence[object]) -> bool:
    return any(x is other for other in tensors)


def applied(
    function: type[torch.autograd.Function],
    args: Sequence[object],
    kwargs: Kwargs,
    number: int,
    may_need_gradient: Callable[[Tensor], bool],
    in_backward: Callable[[int], contextlib.AbstractContextManager[None]] | None,
) -> PyTree:
    """`function.apply`. Without `in_backward` its gradient is refused."""
    result, context, args = _forward(function, args, kwargs, may_need_gradient)
    parts = [*result] if isinstance(result, tuple) else [result]
    places = [
        i
        for i, x in enumerate(parts)
        if is_float(x) and not _is_among(x, context.non_differentiable)
    ]
    sources = [*filter(is_float, args)]
    if not (torch.is_grad_enabled() and places and sources):
        return result
    results = [without_gradient(parts[i]) for i in places]
    reason = f"to_jax cannot differentiate {function.__name__}, a torch.autograd.Function"
    reason += f", at {line_being_run()}"
    try:
        if in_backward is None:
            raise NotImplementedError("the backward of another one calls it")
        if len(places) > 1 and not context.materialize_grads:
            raise NotImplementedError("set_materialize_grads(False) asks which results are unused")
        # A saved input keeps its own derivative, unless the Function has written to it.
        unchanged = {*map(id, sources)} - {*map(id, context.dirty_tensors)}
        made = zip([id(parts[i]) for i in places], results, strict=True)
        own = {key: x for key, x in made if key not in unchanged}
        with in_backward(number):
            # Copies, which the backward may write to.
            context.saved_tensors = tuple(
                x if x is None else own.get(id(x), x).clone() for x in context.to_save
            )
            cotangents = [cotangent_of(x, number) for x in results]
            pulled = mapped(lambda x: torch.zeros_like(x) if isinstance(x, Tensor) else None, parts)
            for place, cotangent in zip(places, cotangents, strict=True):
                pulled[place] = cotangent.clone()
            is_vjp = function.backward is torch.autograd.Function.backward
            found = _listed((function.vjp if is_vjp else function.backward)(context, *pulled))
            pairs = ((x, g) for x, g in zip(args, found[: len(args)], strict=True) if is_float(x))
            found = [g if g is None else g.sum_to_size(x.shape).to(x.dtype) for x, g in pairs]
        marked = with_backward(results, sources, cotangents, found, number, reason)
    except Exception as error:  # Its forward is right all the same.
        words = f"its backward raises {type(error).__name__}"
        if isinstance(error, private.DATA_DEPENDENT_ERRORS):
            words = "a shape or a branch depends on the data"
        elif isinstance(error, NotImplementedError):
            words = str(error).rpartition("\n- ")[2].partition("\n")[0]
        advice = "Make it a custom operator, and give that a lowering with its own jax.custom_vjp"
        marked = [refusing_gradient(x, sources, f"{reason}: {words}. {advice}") for x in results]
    for i, x in zip(places, marked, strict=True):
        # One that it has written to may be read again under its old name.
        parts[i] = parts[i].copy_(x) if _is_among(parts[i], context.dirty_tensors) else x
    return tuple(parts) if isinstance(result, tuple) else parts[0]


def redirecting_aliases(
    is_following: Callable[[], bool],
) -> contextlib.AbstractContextManager[None]:
    """Leads a call of `f`, after `f = Function.apply`, to whatever `apply` has become since.

    Such an alias is native code. It makes its context, turns gradients off, and looks up `forward`.
    """

    def on_new_context(context: AutogradContext) -> None:
        function, has_gradients = private.function_of(context), torch.is_grad_enabled()
        if not (is_following() and issubclass(function, torch.autograd.Function)):
            return

        @functools.wraps(function.forward)
        def forward(*args: object, **kwargs: object) -> PyTree:
            undo()
            private.set_grad_enabled_unrecorded(has_gradients)  # The caller puts it back.
            result = function.apply(*(x for x in args if x is not context), **kwargs)
            # Or the caller would make this view of an input, with gradients off.
            return mapped(
                lambda x: x.view_as(x) if is_float(x) and _is_among(x, args) else x, result
            )

        undo = patch(function, "forward", staticmethod(forward))

    return patched((BackwardCFunction, "__init__", on_new_context))


def in_a_branch(result: PyTree, *args: object) -> PyTree:
    """Of a Function that Dynamo traces, whose backward the graph would not keep."""
    if isinstance(result, tuple):
        return tuple(in_a_branch(part, *args) for part in result)
    reason = "to_jax cannot differentiate a torch.autograd.Function within torch.cond or"
    reason += " while_loop. Call it outside, and choose with torch.where"
    sources = [x for x in args if is_float(x)]
    return refusing_gradient(result, sources, reason) if is_float(result) else result

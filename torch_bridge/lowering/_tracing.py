"""Follows autograd's rules while a module is exported, since the graph would not keep them.

A tensor that PyTorch cuts from the gradient becomes a marked copy. Where PyTorch would have shared
memory the two are linked, and a write to one is copied to the other.
"""

import collections
import contextlib
import functools
import itertools
import threading
from collections.abc import Callable, Iterator, Mapping
from typing import Any
from unittest import mock

import torch
import torch.nn.functional as F
import torch.utils.checkpoint
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode
from torch.utils.hooks import RemovableHandle

from torch_bridge import _torch_private as private
from torch_bridge.lowering._graph import CHECKPOINTS
from torch_bridge.lowering._hooks import changes_gradient, hook_refusal
from torch_bridge.lowering._marks import refusing_gradient, with_gradient_of, without_gradient
from torch_bridge.lowering._refusals import LINE, line_being_run, unsupported

_MODULE_CALL = nn.Module.__call__
_AUGMENTED = ("add", "sub", "mul", "div", "truediv", "floordiv", "mod", "pow", "matmul")
_WRITING = {"__setitem__", *(f"__i{name}__" for name in _AUGMENTED)}
# They end as a write does, and change no value.
_RESHAPING = {
    *("as_strided_", "resize_", "resize_as_", "set_", "share_memory_", "squeeze_", "swapaxes_"),
    *("swapdims_", "t_", "transpose_", "unsqueeze_"),
}
# Their results have no history, in any mode.
_DETACHING = (torch.tensor, Tensor.new_tensor)


def floats_in(tree: Any) -> list[Tensor]:
    return [leaf for leaf in private.tree_flatten(tree)[0] if _is_float(leaf)]


def _is_float(value: Any) -> bool:
    return isinstance(value, Tensor) and (value.is_floating_point() or value.is_complex())


def _map(function: Callable[[Tensor], Tensor], tree: Any) -> Any:
    leaves, spec = private.tree_flatten(tree)
    mapped = [function(leaf) if isinstance(leaf, Tensor) else leaf for leaf in leaves]
    return (
        tree if all(a is b for a, b in zip(leaves, mapped, strict=True)) else spec.unflatten(mapped)
    )


def _written(name: str, args: Any, kwargs: Any) -> list[Tensor]:
    is_in_place = name.endswith("_") and not name.endswith("__") and name not in _RESHAPING
    if is_in_place or name in _WRITING:
        targets = args[0] if args else kwargs.get("tensor", kwargs.get("input"))
    else:
        targets = kwargs.get("out")
    return [leaf for leaf in private.tree_flatten(targets)[0] if isinstance(leaf, Tensor)]


def _memory(tensor: Tensor) -> int:
    return id(tensor.untyped_storage())


def _refuse(problem: str, advice: str) -> NotImplementedError:
    return unsupported([f"{problem}, at {line_being_run()}. {advice}"])


class AutogradRules(TorchFunctionMode):
    def __init__(self, stand_ins: Mapping[int, Tensor]) -> None:
        """`stand_ins` has what is traced for each weight, by the id of the real one."""
        super().__init__()
        self._stand_ins = stand_ins
        self._links: dict[int, list[tuple[Tensor, Tensor]]] = collections.defaultdict(list)
        self._thread, self._is_in_call = threading.get_ident(), False
        self._checkpoints: tuple[int, ...] = ()
        self._numbers = itertools.count()
        self._special: dict[Any, Callable[..., Any]] = {
            Tensor.detach: self._detach,
            torch.detach: self._detach,
            torch.ops.aten.detach.default: self._detach,
            Tensor.data.__get__: self._detach,  # type: ignore[attr-defined]
            Tensor.data.__set__: self._set_data,  # type: ignore[attr-defined]
            Tensor.detach_: self._detach_in_place,
            Tensor.register_hook: self._register_hook,
            Tensor.requires_grad_: self._require_gradient,
            Tensor.requires_grad.__set__: self._require_gradient,  # type: ignore[attr-defined]
        }

    @contextlib.contextmanager
    def following(self) -> Iterator[None]:
        """Other threads see the patches too, which do nothing for them."""
        with contextlib.ExitStack() as stack:
            apply = self._applying(vars(torch.autograd.Function)["apply"])
            stack.enter_context(mock.patch.object(torch.autograd.Function, "apply", apply))
            for name in private.CHECKPOINT_GENERATORS:
                steps = self._checkpointing(getattr(torch.utils.checkpoint, name))
                stack.enter_context(mock.patch.object(torch.utils.checkpoint, name, steps))
            # Or a function such as `gumbel_softmax` would be one call, with its `detach` hidden.
            for name in ("", "_unary", "_variadic"):
                name = f"has_torch_function{name}"
                stack.enter_context(mock.patch.object(F, name, self._never(getattr(F, name))))
            # Or the tracer would run each layer within its handler of an exception.
            stack.enter_context(mock.patch.object(nn.Module, "__call__", _MODULE_CALL))
            stack.enter_context(self)
            yield

    def _is_following(self) -> bool:
        return threading.get_ident() == self._thread and not self._is_in_call

    def _never(self, test: Callable[..., bool]) -> Callable[..., bool]:
        return lambda *args: (
            not (torch.compiler.is_dynamo_compiling() or self._is_following()) and test(*args)
        )

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if torch.compiler.is_dynamo_compiling():  # The branches of `torch.cond`.
            return func(*args, **(kwargs or {}))
        if func is private.set_grad_enabled:
            return private.set_grad_enabled_unrecorded(*args)
        was_in_call, self._is_in_call = self._is_in_call, True
        try:
            args, kwargs = _map(lambda x: self._stand_ins.get(id(x), x), (args, kwargs or {}))
            notes = {CHECKPOINTS: self._checkpoints, LINE: line_being_run()}
            with torch.fx.traceback.preserve_node_meta(), torch.fx.traceback.annotate(notes):
                if special := self._special.get(func):
                    return special(*args, **kwargs)
                return self._call(func, args, kwargs)
        finally:
            self._is_in_call = was_in_call

    def _call(self, func: Any, args: Any, kwargs: Any) -> Any:
        name = getattr(func, "__name__", "").partition(".")[0]
        if name == "_pack_padded_sequence":
            advice = "Run the layer on the padded batch, and mask its results"
            raise _refuse("a packed sequence has no fixed shape", advice)
        is_cut = not torch.is_grad_enabled() or func in _DETACHING
        is_cut |= func is torch.autograd.grad and not kwargs.get("create_graph")
        written = _written(name, args, kwargs)
        if not all(map(private.is_fake, written)):
            raise _refuse("it writes to a tensor that outlives the call", "Make that a buffer")
        written = floats_in(written)
        before = [x.clone() for x in written if is_cut]
        result = func(*args, **kwargs)
        for x, old in zip(written, before, strict=False):
            _overwrite(x, with_gradient_of(x, old))
        for x in written:
            self._share_write(_memory(x), set())
        if not is_cut or not (given := floats_in((args, kwargs))):
            return result

        def cut(x: Tensor) -> Tensor:
            if not _is_float(x) or any(x is argument for argument in given):
                return x
            is_view = any(_memory(x) == _memory(argument) for argument in given)
            return self._detach(x) if is_view else without_gradient(x)

        return _map(cut, result)

    def _link(self, a: Tensor, b: Tensor) -> None:
        self._links[_memory(a)].append((a, b))
        self._links[_memory(b)].append((b, a))

    def _share_write(self, memory: int, done: set[int]) -> None:
        done.add(memory)
        for this, other in self._links.get(memory, ()):
            if _memory(other) not in done and this.shape == other.shape:
                _overwrite(other, with_gradient_of(this, other))
                self._share_write(_memory(other), done)

    def _detach(self, input: Tensor) -> Tensor:
        if not _is_float(input):
            return input.view_as(input)
        self._link(input, copy := without_gradient(input))
        return copy

    def _detach_in_place(self, x: Tensor) -> Tensor:
        return _overwrite(x, without_gradient(x)) if _is_float(x) else x

    def _set_data(self, x: Tensor, new: Tensor) -> None:
        if (x.shape, x.dtype) != (new.shape, new.dtype):
            raise _refuse(".data is given another shape or type", "Assign to the name instead")
        # What was detached from it keeps the old values.
        for _, other in self._links.pop(_memory(x), ()):
            links = self._links[_memory(other)]
            links[:] = [link for link in links if _memory(link[1]) != _memory(x)]
        _overwrite(x, with_gradient_of(new, x) if _is_float(x) else new)

    def _register_hook(self, x: Tensor, hook: Callable[..., Any]) -> RemovableHandle:
        if changes_gradient(hook, x):
            _overwrite(x, refusing_gradient(x, [x], hook_refusal(f"at {line_being_run()}")))
        return RemovableHandle(collections.OrderedDict())

    def _require_gradient(self, x: Tensor, requires_grad: bool = True) -> Tensor:
        is_weight = any(x is weight for weight in self._stand_ins.values())
        if is_weight and x.requires_grad != requires_grad:
            advice = "Set it before converting, or use detach"
            raise _refuse("requires_grad of a weight is changed", advice)
        return x.requires_grad_(requires_grad)

    @contextlib.contextmanager
    def _in_checkpoint(self) -> Iterator[None]:
        outer, self._checkpoints = self._checkpoints, (*self._checkpoints, next(self._numbers))
        try:
            yield
        finally:
            self._checkpoints = outer

    def _checkpointing(self, original: Callable[..., Any]) -> Callable[..., Any]:
        def around_the_function() -> Iterator[None]:
            with self._in_checkpoint():
                yield

        return lambda *a, **k: around_the_function() if self._is_following() else original(*a, **k)

    def _applying(self, original: Any) -> Any:
        """Export traces a Function's forward and drops its backward, which may be anything."""

        def apply(cls: type, *args: Any, **kwargs: Any) -> Any:
            if not self._is_following():
                return original.__get__(None, cls)(*args, **kwargs)
            if cls is torch.utils.checkpoint.CheckpointFunction:
                with self._in_checkpoint():
                    return args[0](*args[2:])
            given = floats_in((args, kwargs))
            results = original.__get__(None, cls)(*args, **kwargs)
            if not torch.is_grad_enabled():
                return results
            reason = (
                f"to_jax cannot differentiate {cls.__name__}, a torch.autograd.Function, at"
                f" {line_being_run()}. Make it a custom operator, and give that a lowering with"
                " its own jax.custom_vjp"
            )

            def refusing(x: Tensor) -> Tensor:
                if not _is_float(x):
                    return x
                marked = refusing_gradient(x, given, reason)
                # It may have been written to, and be read again under its old name.
                return _overwrite(x, marked) if any(x is g for g in given) else marked

            return _map(refusing, results)

        return classmethod(apply)


def _overwrite(x: Tensor, values: Tensor) -> Tensor:
    """A write that the tracer sees and autograd does not."""
    with private.grad_disabled_unrecorded():
        return x.copy_(values)


def refuse_module_hooks(module: nn.Module) -> None:
    """Swaps backward hooks for forward ones, so call it where the state is put back afterwards."""

    def after_forward(before: Any, after: Any, part: nn.Module, args: Any, result: Any) -> Any:
        inputs, outputs = tuple(floats_in(args)), tuple(floats_in(result))
        if not (
            any(changes_gradient(hook, part, outputs) for hook in before)
            or any(changes_gradient(hook, part, inputs, outputs) for hook in after)
        ):
            return result
        reason = hook_refusal(f"on a {type(part).__name__}, at {line_being_run()}")
        return _map(lambda x: refusing_gradient(x, [x], reason) if _is_float(x) else x, result)

    for part in module.modules():
        before, after = private.take_backward_hooks(part)
        if before or after:
            part.register_forward_hook(functools.partial(after_forward, before, after))

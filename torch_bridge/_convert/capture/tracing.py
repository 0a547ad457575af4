"""Follows autograd's rules while a module is exported, since the graph would not keep them.

A tensor that PyTorch cuts from the gradient becomes a marked copy. Where PyTorch would have shared
memory the two are linked, and a write to one is copied to the other.
"""

import collections
import contextlib
import functools
import inspect
import itertools
import re
import threading
import traceback
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import torch
import torch.nn.functional as F
import torch.utils.checkpoint
from torch import Tensor, nn
from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols
from torch.overrides import TorchFunctionMode
from torch.utils.hooks import RemovableHandle

from torch_bridge import _torch_private as private
from torch_bridge._convert.capture.backward import (
    applied,
    gradients,
    in_a_branch,
    redirecting_aliases,
)
from torch_bridge._convert.capture.branches import Branches, Sides, Undecided
from torch_bridge._convert.capture.calls import (
    is_random_call,
    leaves_of,
    memory_of,
    name_of,
    overwrite,
    written_by,
)
from torch_bridge._convert.capture.hooks import changes_gradient, hook_refusal
from torch_bridge._convert.capture.outside import ExternalCalls, NotNumpy, refuse_numpy
from torch_bridge._convert.capture.values import TRAINED, UNKNOWN, VARYING, Values
from torch_bridge._convert.graph.nodes import BACKWARD, CHECKPOINTS, LINE
from torch_bridge._convert.markers import refusing_gradient, with_gradient_of, without_gradient
from torch_bridge._convert.refusals import is_models, is_ours, line_being_run, refusal
from torch_bridge._core.autograd import is_float
from torch_bridge._patching import Patch, Proxy, patched
from torch_bridge._typing import Args, Function, Kwargs, PyTree

SavedTensorsHooks = torch.autograd.graph.saved_tensors_hooks
_MODULE_CALL = nn.Module.__call__
# Their results have no history, in any mode.
_DETACHING = (torch.tensor, Tensor.new_tensor)
_FROM_LISTS = (*_DETACHING, torch.as_tensor)
# `inplace=True` saves memory, and keeps no state in the input.
_ACTIVATIONS = re.compile(r"\w*(elu6?|silu|mish|hard\w+|threshold|dropout)_$")


def floats_in(tree: PyTree) -> list[Tensor]:
    return [leaf for leaf in private.tree_flatten(tree)[0] if is_float(leaf)]


def _map(function: Callable[[Tensor], Tensor], tree: PyTree) -> PyTree:
    leaves, spec = private.tree_flatten(tree)
    mapped = [function(leaf) if isinstance(leaf, Tensor) else leaf for leaf in leaves]
    return (
        tree if all(a is b for a, b in zip(leaves, mapped, strict=True)) else spec.unflatten(mapped)
    )


@dataclass
class TraceState:
    """What the runs of one module share."""

    # What is traced for each weight, by the id of the real one.
    stand_ins: Mapping[int, Tensor]
    values: Values
    # Whether each hook changes its gradient. It is tried once.
    hooks: dict[Hashable, bool] = field(default_factory=dict)
    # The lines that were told that a tensor needs no gradient, by the inputs that it comes from.
    asked: dict[int, str] = field(default_factory=dict)
    # The line that seeded PyTorch's generator, which also holds for the next call.
    seeding: str | None = None

    def changes_gradient(self, key: Hashable, hook: Function, *args: object) -> bool:
        if key not in self.hooks:
            self.hooks[key] = changes_gradient(hook, *args)
        return self.hooks[key]


def _is_called_by_the_model() -> bool:
    frames = (frame for frame, _ in traceback.walk_stack(inspect.currentframe()))
    return is_models(next(frame for frame in frames if not is_ours(frame)))


class AutogradRules(TorchFunctionMode):
    def __init__(self, notes: TraceState, sides: Sides, trained: int) -> None:
        """`trained` has the bits of the inputs that need a gradient."""
        super().__init__()
        self._notes, self._stand_ins, self._values = notes, notes.stand_ins, notes.values
        self._branches, self._trained = Branches(sides), trained | TRAINED
        self._outside = ExternalCalls(self._is_following, notes)
        # The line of a write to each storage.
        self.writes: dict[int | None, str] = {}
        self._backward: int | None = None
        self._links: dict[int | None, list[tuple[Tensor, Tensor]]] = collections.defaultdict(list)
        self._thread, self._is_in_call = threading.get_ident(), False
        self._checkpoints: tuple[int, ...] = ()
        self._numbers, self._has_jvp = itertools.count(), False
        self._special: dict[object, Function] = {
            Tensor.detach: self._detach,
            torch.detach: self._detach,
            torch.ops.aten.detach.default: self._detach,
            Tensor.data.__get__: self._detach,  # type: ignore[attr-defined]
            Tensor.data.__set__: self._set_data,  # type: ignore[attr-defined]
            Tensor.detach_: self._detach_in_place,
            Tensor.register_hook: self._register_hook,
            Tensor.grad_fn.__get__: self._grad_fn,  # type: ignore[union-attr]
            Tensor.requires_grad_: self._require_gradient,
            Tensor.requires_grad.__get__: self._requires_gradient,  # type: ignore[attr-defined]
            torch.autograd.grad: gradients,
            Tensor.backward: _refuse_backward,
            torch.autograd.backward: _refuse_backward,
            **dict.fromkeys(private.ASSERTING, _assert),
            Tensor.__bool__: self._truth,
            torch.equal: _equal,
            Tensor.equal: _equal,
            torch.allclose: _all_close,
            Tensor.allclose: _all_close,
            Tensor.numpy: lambda x, **_: self._if_constant(x, Tensor.numpy, NotNumpy),
            Tensor.__array__: lambda x, *_, **__: self._if_constant(x, Tensor.numpy, refuse_numpy),
            Tensor.requires_grad.__set__: self._require_gradient,  # type: ignore[attr-defined]
        }

    @contextlib.contextmanager
    def following(self) -> Iterator[None]:
        """Other threads see the patches too, which do nothing for them."""
        function, checkpoint = torch.autograd.Function, torch.utils.checkpoint
        tests = [f"has_torch_function{kind}" for kind in ("", "_unary", "_variadic")]
        patches: list[Patch] = [
            (function, "apply", self._applying(vars(function)["apply"])),
            # Or the tracer would run each layer within its handler of an exception.
            (nn.Module, "__call__", _MODULE_CALL),
            (torch.SymBool, "__bool__", self._branching(torch.SymBool.__bool__)),
            (SavedTensorsHooks, "__enter__", self._saving(SavedTensorsHooks.__enter__)),
            (type(torch.autograd.Variable), "__call__", self._variable()),
            # Or a function such as `gumbel_softmax` would be one call, with its `detach` hidden.
            *[(F, name, self._never(getattr(F, name))) for name in tests],
        ]
        for name in private.CHECKPOINT_GENERATORS:
            patches.append((checkpoint, name, self._checkpointing(getattr(checkpoint, name))))
        with (
            patched(*patches, *self._outside.patches()),
            redirecting_aliases(self._is_following),
            private.after_compiled_functions(in_a_branch, self._is_its_thread),
            self._values,
            self,
        ):
            yield

    def _is_following(self) -> bool:
        return self._is_its_thread() and not self._is_in_call

    def _is_its_thread(self) -> bool:
        return threading.get_ident() == self._thread

    def _variable(self) -> Function:
        """`Variable(x)` detaches in native code, which no mode sees."""

        def make(
            cls: type, data: object = None, requires_grad: bool = False, **more: object
        ) -> Any:
            if self._is_following() and isinstance(data, Tensor):
                return data.detach().requires_grad_(requires_grad)
            return type.__call__(cls, data, requires_grad, **more)

        return make

    def _never(self, test: Callable[..., bool]) -> Callable[..., bool]:
        return lambda *args: (
            not (torch.compiler.is_dynamo_compiling() or self._is_following()) and test(*args)
        )

    def __torch_function__(
        self, func: Function, types: object, args: Args = (), kwargs: Kwargs | None = None
    ) -> PyTree:
        if torch.compiler.is_dynamo_compiling():  # The branches of `torch.cond`.
            return func(*args, **(kwargs or {}))
        if func is private.set_grad_enabled:
            return private.set_grad_enabled_unrecorded(*args)
        was_in_call, self._is_in_call = self._is_in_call, True
        try:
            args, kwargs = _map(lambda x: self._stand_ins.get(id(x), x), (args, kwargs or {}))
            notes = {
                CHECKPOINTS: self._checkpoints,
                LINE: line_being_run(),
                BACKWARD: self._backward,
            }
            with torch.fx.traceback.preserve_node_meta(), torch.fx.traceback.annotate(notes):
                if special := self._special.get(func):
                    return special(*args, **kwargs)
                return self._call(func, args, kwargs)
        finally:
            self._is_in_call = was_in_call

    def _call(self, func: Function, args: Args, kwargs: Kwargs) -> PyTree:
        name = name_of(func)
        if name == "_pack_padded_sequence":
            advice = "Run the layer on the padded batch, and mask its results"
            raise refusal("a packed sequence has no fixed shape", advice)
        self._has_jvp |= name == private.ENTERING_JVP
        if name == private.MAKING_DUAL and not self._has_jvp:
            raise refusal("a dual tensor would lose its tangent", "Use torch.func.jvp")
        if name == private.LEAVING_GRAD and not self._has_jvp:
            advice = "Use torch.autograd.grad, with create_graph=True"
            raise refusal("torch.func takes a gradient within forward", advice)
        if func in _FROM_LISTS and args and _lists_floats(args[-1]):
            like = {"dtype": args[0].dtype, "device": args[0].device} if len(args) > 1 else {}
            options = like | {k: kwargs[k] for k in ("dtype", "device") if kwargs.get(k)}
            result = without_gradient(_stacked(args[-1])).to(**options)
            return self._require_gradient(result) if kwargs.get("requires_grad") else result
        is_cut = not torch.is_grad_enabled() or func in _DETACHING
        if is_random_call(name, args, kwargs):
            self._outside.check_draw(kwargs.get("generator"))
        written = written_by(name, args, kwargs)
        if not all(map(private.is_fake, written)):
            raise refusal("it writes to a tensor that outlives the call", "Make that a buffer")
        line = None if _ACTIVATIONS.match(name) else line_being_run()
        self.writes |= {memory_of(x): line for x in written if line}
        written = floats_in(written)
        before = [x.clone() for x in written if is_cut]
        result = func(*args, **kwargs)
        for x, old in zip(written, before, strict=False):
            overwrite(x, with_gradient_of(x, old))
        for x in written:
            shared: set[int | None] = set()
            self._share_write(memory_of(x), shared)
            self.writes |= {memory: line for memory in shared if line}
        if not is_cut or not (given := floats_in((args, kwargs))):
            return result

        def cut(x: Tensor) -> Tensor:
            if not is_float(x) or any(x is argument for argument in given):
                return x
            is_view = any(memory_of(x) == memory_of(argument) for argument in given)
            return self._detach(x) if is_view else without_gradient(x)

        return _map(cut, result)

    def _link(self, a: Tensor, b: Tensor) -> None:
        self._links[memory_of(a)].append((a, b))
        self._links[memory_of(b)].append((b, a))

    def _share_write(self, memory: int | None, done: set[int | None]) -> None:
        done.add(memory)
        for this, other in self._links.get(memory, ()):
            if memory_of(other) not in done and this.shape == other.shape:
                overwrite(other, with_gradient_of(this, other))
                self._share_write(memory_of(other), done)

    def _detach(self, input: Tensor) -> Tensor:
        if not is_float(input):
            return input.view_as(input)
        self._link(input, copy := without_gradient(input))
        return copy

    def _detach_in_place(self, x: Tensor) -> Tensor:
        return overwrite(x, without_gradient(x)) if is_float(x) else x

    def _set_data(self, x: Tensor, new: Tensor) -> None:
        if (x.shape, x.dtype) != (new.shape, new.dtype):
            raise refusal(".data is given another shape or type", "Assign to the name instead")
        self.writes[memory_of(x)] = line_being_run()
        # What was detached from it keeps the old values.
        for _, other in self._links.pop(memory_of(x), ()):
            links = self._links[memory_of(other)]
            links[:] = [link for link in links if memory_of(link[1]) != memory_of(x)]
        overwrite(x, with_gradient_of(new, x) if is_float(x) else new)

    def _grad_fn(self, x: Tensor) -> object:
        if not (private.is_fake(x) and _is_called_by_the_model() and self._requires_gradient(x)):
            return x.grad_fn
        if x.is_leaf and x.requires_grad:
            return None
        return Proxy(
            x.grad_fn,
            name=getattr(x.grad_fn, "name", lambda: "TracedBackward"),
            next_functions=getattr(x.grad_fn, "next_functions", ()),
            register_prehook=lambda hook: self._register_hook(x, hook, (x,)),
            register_hook=lambda hook: self._register_hook(x, hook, (x,), (x,)),
        )

    def _register_hook(self, x: Tensor, hook: Function, *args: object) -> RemovableHandle:
        """`args` are like the hook's, if that takes more than one gradient."""
        key = line_being_run(), getattr(hook, "__code__", None), next(self._numbers)
        if self._notes.changes_gradient(key, hook, *(args or [x])):
            overwrite(x, refusing_gradient(x, [x], hook_refusal(f"at {line_being_run()}")))
        return RemovableHandle(collections.OrderedDict())

    def _require_gradient(self, x: Tensor, requires_grad: bool = True) -> Tensor:
        is_weight = any(x is weight for weight in self._stand_ins.values())
        if is_weight and x.requires_grad != requires_grad:
            advice = "Set it before converting, or use detach"
            raise refusal("requires_grad of a weight is changed", advice)
        if requires_grad:
            self._values.train(x)
        return x.requires_grad_(requires_grad) if x.is_leaf else x

    def _requires_gradient(self, x: Tensor) -> bool:
        """The traced tensors do not know it of the inputs."""
        if not (private.is_fake(x) and _is_called_by_the_model()):
            return x.requires_grad
        paths = self._values.describe(x)[1] & ~(UNKNOWN | VARYING)
        if paths & self._trained or (x.is_leaf and x.requires_grad):
            return True
        if paths:
            self._notes.asked.setdefault(paths, line_being_run())
        return False

    def _may_need_gradient(self, x: Tensor) -> bool:
        """JAX can differentiate for any input, whatever its example required."""
        x = self._stand_ins.get(id(x), x)
        paths = self._values.describe(x)[1] if private.is_fake(x) else 0
        return bool(paths & ~(UNKNOWN | VARYING)) or x.requires_grad

    def _saving(
        self, original: Callable[[SavedTensorsHooks], None]
    ) -> Callable[[SavedTensorsHooks], None]:
        """Hooks on saved tensors never run in JAX, so they must give back what they were given."""

        def enter(hooks: SavedTensorsHooks) -> None:
            def round_trip(x: Tensor) -> Tensor:
                return hooks.unpack_hook(hooks.pack_hook(x))

            if self._is_following() and _is_called_by_the_model() and torch.is_grad_enabled():
                key = line_being_run(), next(self._numbers)
                if self._notes.changes_gradient(key, round_trip, torch.empty(4, 4)):
                    advice = "Remove them, and save memory with torch.utils.checkpoint"
                    raise refusal("saved_tensors_hooks change what is saved", advice)
            original(hooks)

        return enter

    def _if_constant(self, x: Tensor, known: Function, otherwise: Function) -> object:
        return (known if self._values.is_constant(x) else otherwise)(x)

    def _truth(self, x: Tensor) -> bool:
        if self._values.is_constant(x) or x.numel() != 1:
            return bool(x)
        side = self._branches.side()
        if side.error:
            private.assert_value(x.bool() == side.is_true, side.error)
        return side.is_true

    def _branching(
        self, original: Callable[[torch.SymBool], bool]
    ) -> Callable[[torch.SymBool], bool]:
        """For a condition on numbers that `item()` gave."""

        def truth(condition: torch.SymBool) -> bool:
            is_open = self._is_following() and free_unbacked_symbols(condition)
            if is_open and _is_called_by_the_model():
                with contextlib.suppress(*private.DATA_DEPENDENT_ERRORS):
                    return original(condition)
                return bool(torch.scalar_tensor(condition, dtype=torch.bool))
            return original(condition)

        return truth

    @contextlib.contextmanager
    def _in_checkpoint(self) -> Iterator[None]:
        outer, self._checkpoints = self._checkpoints, (*self._checkpoints, next(self._numbers))
        try:
            yield
        finally:
            self._checkpoints = outer

    def _checkpointing(self, original: Function) -> Function:
        def around_the_function() -> Iterator[None]:
            with self._in_checkpoint():
                yield

        return lambda *a, **k: around_the_function() if self._is_following() else original(*a, **k)

    def _applying(self, original: "classmethod[object, ..., object]") -> object:
        """Export would trace a Function's forward, and drop its backward."""

        def apply(cls: type, *args: Any, **kwargs: object) -> Any:
            if not self._is_following():
                return original.__get__(None, cls)(*args, **kwargs)
            if cls is torch.utils.checkpoint.CheckpointFunction:
                with self._in_checkpoint():
                    return args[0](*args[2:])
            backward = None if self._backward is not None else self._in_backward
            number = next(self._numbers)
            return applied(cls, args, kwargs, number, self._may_need_gradient, backward)

        return classmethod(apply)

    @contextlib.contextmanager
    def _in_backward(self, number: int) -> Iterator[None]:
        self._backward = number
        try:
            yield
        except Undecided as branch:
            raise refusal("a branch depends on the data", f"It is at {branch.line}") from None
        finally:
            self._backward = None


def _lists_floats(data: object) -> bool:
    """PyTorch would read the memory of each such tensor, and a traced one has none."""
    return isinstance(data, (list, tuple)) and any(map(is_float, leaves_of(data)))


def _stacked(data: object) -> Tensor:
    """Of nested lists of numbers, and of tensors that hold one each."""
    tensors = [x for x in leaves_of(data) if isinstance(x, Tensor)]
    numbers = (torch.tensor(x) for x in leaves_of(data) if isinstance(x, (float, complex)))
    dtype = functools.reduce(torch.promote_types, (x.dtype for x in (*tensors, *numbers)))

    def stack(part: object) -> Tensor:
        if isinstance(part, (list, tuple)):
            return torch.stack([*map(stack, part)])
        return torch.as_tensor(part, dtype=dtype, device=tensors[0].device).reshape(())

    return stack(data)


def _refuse_backward(*_: object, **__: object) -> None:
    raise refusal("backward() is called within forward", "Use torch.autograd.grad")


def _assert(condition: Tensor | bool, message: str = "", assert_msg: str = "") -> None:
    """Export drops one that has no message."""
    private.assert_value(torch.as_tensor(condition), message or assert_msg)


def _equal(input: Tensor, other: Tensor) -> Tensor | bool:
    """A tensor stands for the bool, so that a branch on it is seen."""
    return input.shape == other.shape and (input == other).all()


def _all_close(*args: Any, **kwargs: Any) -> Tensor:
    return torch.isclose(*args, **kwargs).all()


def refuse_module_hooks(module: nn.Module, notes: TraceState) -> None:
    """Swaps backward hooks for forward ones, so call it where the state is put back afterwards."""

    def after_forward(
        before: list[Function], after: list[Function], part: nn.Module, args: Args, result: PyTree
    ) -> PyTree:
        inputs, outputs = tuple(floats_in(args)), tuple(floats_in(result))
        if not (
            any(notes.changes_gradient((hook, part), hook, part, outputs) for hook in before)
            or any(
                notes.changes_gradient((hook, part), hook, part, inputs, outputs) for hook in after
            )
        ):
            return result
        reason = hook_refusal(f"on a {type(part).__name__}, at {line_being_run()}")
        return _map(lambda x: refusing_gradient(x, [x], reason) if is_float(x) else x, result)

    for part in module.modules():
        before, after = private.take_backward_hooks(part)
        if before or after:
            part.register_forward_hook(functools.partial(after_forward, before, after))

"""Runs a module on traced tensors, and makes sure that one graph stands for all its calls."""

import contextlib
import itertools
import operator
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from torch_bridge import _torch_private as private
from torch_bridge._convert.capture.branches import Sides, Undecided, decide
from torch_bridge._convert.capture.calls import memory_of
from torch_bridge._convert.capture.python_state import PythonState
from torch_bridge._convert.capture.repeating import why_calls_differ
from torch_bridge._convert.capture.tracing import AutogradRules, TraceState, refuse_module_hooks
from torch_bridge._convert.capture.values import SYMBOLS, VARYING, Values, gradient_bit
from torch_bridge._convert.containers import in_plain_containers
from torch_bridge._convert.refusals import depends_on_data, line_that_raised, unsupported
from torch_bridge._convert.trees import Structure, split, unflattened
from torch_bridge._convert.weights import address_of, weights_of
from torch_bridge._typing import Kwargs, PyTree

_FROM_WEIGHT = (
    "a tensor that was made from a weight outside forward would not follow it. It is read"
)


@dataclass(frozen=True)
class Modes:
    """The settings of the calling thread that change what a module computes."""

    # The type of each kind of device that has it on.
    autocast: Mapping[str, torch.dtype]
    default_dtype: torch.dtype

    @classmethod
    def now(cls) -> "Modes":
        kinds = "cpu", "cuda", "mps", "xpu", private.outside_device_name()
        on = {k: torch.get_autocast_dtype(k) for k in kinds if torch.is_autocast_enabled(k)}
        return cls(on, torch.get_default_dtype())

    def entered(self) -> contextlib.ExitStack:
        stack = contextlib.ExitStack()
        for kind, dtype in self.autocast.items():
            stack.enter_context(torch.autocast(kind, dtype))
        if (present := torch.get_default_dtype()) != self.default_dtype:
            stack.callback(torch.set_default_dtype, present)
            torch.set_default_dtype(self.default_dtype)
        return stack


def _is_traced(leaf: object) -> bool:
    return isinstance(leaf, (Tensor, *SYMBOLS))


def _form(x: Tensor) -> str:
    return str((x.shape, x.dtype))


class _Argument:
    """One of a call's. What the module changes in it is lost in JAX, unless the result has that."""

    def __init__(self, name: str, value: PyTree) -> None:
        self.name, self.value, self._state = name, value, PythonState(value)
        self.tensors = split(value)[1]
        self._keys = [*value] if isinstance(value, dict) else []

    def hand_back(self, returned: set[int]) -> None:
        """Puts it back as it was, if the caller gets all that is new in it: a cache, say."""
        old = {*map(id, self.tensors.values())}
        new = {*map(id, split(self.value)[1].values())} - old
        changes = self._state.changes(operator.is_)
        has_only_lost_keys = not changes and bool(self._keys) and [*self.value] != self._keys
        if has_only_lost_keys or ((new or old) and (new or old) <= returned):
            self._state.restore()


class Run:
    """A function of the traced weights and inputs, which gives (results, assigned buffers)."""

    def __init__(
        self, module: nn.Module, arguments: Structure, trained: Sequence[bool], modes: Modes
    ) -> None:
        """`arguments` is the structure of (args, kwargs). `trained` has a flag for each tensor."""
        self._module, self._arguments, self._modes = module, arguments, modes
        self._trained = sum(gradient_bit(i) for i, flag in enumerate(trained) if flag)
        self.weights = weights_of(module)
        # What is wrong with reading each, by its address.
        self.changing = {address_of(weight): _FROM_WEIGHT for weight in self.weights.values()}
        self.decides_branches = False
        self.result: Structure = None
        # Why some inputs have no gradient, by their numbers.
        self.untrained: dict[int, str] = {}

    def __call__(self, traced: Sequence[Tensor], tensors: Sequence[Tensor]) -> PyTree:
        stand_ins = dict(zip(map(id, self.weights.values()), traced, strict=True))

        def stand_in(tensor: Tensor) -> Tensor:
            if not private.is_fake(tensor) and tensor.grad_fn is not None:
                self.changing[address_of(tensor)] = _FROM_WEIGHT
            return stand_ins.get(id(tensor), tensor)

        args, kwargs = unflattened(self._arguments, iter(tensors))
        given = {**{f"argument {i}": x for i, x in enumerate(args)}, **kwargs}
        with PythonState((self._module, given), stand_in).applied(), self._modes.entered():
            notes = TraceState(stand_ins, Values(tensors, traced))
            refuse_module_hooks(self._module, notes)
            names = dict(zip(map(id, traced), self.weights, strict=True))
            call = _ModuleCall(self._module, given, len(args), names, notes)
            try:
                return self._record(call, PythonState((self._module, given)), len(tensors))
            except private.DATA_DEPENDENT_ERRORS as error:
                raise depends_on_data(line_that_raised(error)) from None
            except (AssertionError, ValueError) as error:
                if "FakeTensor(" not in str(error):  # Or the module blames a value that it lacks.
                    raise
                raise depends_on_data(line_that_raised(error)) from None

    def _record(self, call: "_ModuleCall", start: PythonState, inputs: int) -> PyTree:
        def from_the_start(sides: Sides, trained: int = self._trained) -> Hashable:
            with start.applied(), private.untraced():
                outcome = call(sides, trained)[0]
                return outcome, frozenset(change.name for change in start.changes(operator.is_))

        sides = decide(from_the_start, {})[1] if self.decides_branches else {}
        outcome, self.result, results = call(sides, self._trained)
        asked = dict(call.notes.asked)
        with private.untraced():
            problem = why_calls_differ(
                start,
                outcome,
                lambda: call(sides, self._trained)[0],
                lambda value: bool(call.notes.values.describe(value)[1] & VARYING),
            )
        if problem:
            raise unsupported([problem])
        if asked and not _gives(outcome, lambda: from_the_start(sides, -1)[0]):  # type: ignore[index]
            for sources, line in asked.items():
                self.untrained |= {i: line for i in range(inputs) if sources & gradient_bit(i)}
        return results


def _gives(expected: Hashable, run: Callable[[], Hashable]) -> bool:
    with contextlib.suppress(Exception, Undecided):
        return run() == expected
    return False


class _ModuleCall:
    """One call of the module."""

    def __init__(
        self,
        module: nn.Module,
        given: Kwargs,
        count: int,
        names: dict[int, str],
        notes: TraceState,
    ) -> None:
        """`given` has the arguments by name, with `count` positional ones first."""
        self._module, self._given, self._count = module, given, count
        self._names, self.notes = names, notes
        self._arguments = [*itertools.starmap(_Argument, given.items())]

    def __call__(self, sides: Sides, trained: int) -> PyTree:
        """Gives the term of all that it computes, the result's structure, and the tensors."""
        values, before = self.notes.values, weights_of(self._module, with_ties=True)
        values.start_run()
        rules = AutogradRules(self.notes, sides, trained)
        with rules.following():
            named = [*self._given.items()]
            result = self._module(
                *dict(named[: self._count]).values(), **dict(named[self._count :])
            )
        structure, leaves = split(in_plain_containers(result), _is_traced)
        results, after = [*leaves.values()], weights_of(self._module, with_ties=True)
        kept = {n: after[n] for n, old in before.items() if id(old) in self._names and n in after}
        assigned = {name: new for name, new in kept.items() if new is not before[name]}
        term = values.describe((results, kept, values.asserted, [*leaves]))[0]
        for argument in self._arguments:
            _refuse_lost_writes(argument, rules.writes, results)
            argument.hand_back({*map(id, results)})
        for name, new in assigned.items():
            if _form(new) == _form(before[name]):  # The caller passes it in again.
                owner, _, last = name.rpartition(".")
                setattr(self._module.get_submodule(owner), last, before[name])
        by_first_name = {self._names[id(before[name])]: new for name, new in assigned.items()}
        return term, structure, (results, by_first_name)


def _refuse_lost_writes(
    argument: _Argument, writes: Mapping[int | None, str], results: Sequence[object]
) -> None:
    for path, x in argument.tensors.items():
        if line := writes.get(memory := memory_of(x)):
            views = (y for y in results if isinstance(y, Tensor) and memory_of(y) == memory)
            if not any(str(y.numel()) == str(x.numel()) for y in views):
                problem = f"it writes to its input, {argument.name}{path}, at {line}"
                raise unsupported(
                    [f"{problem}. JAX would lose that: return it, or write to a clone"]
                )

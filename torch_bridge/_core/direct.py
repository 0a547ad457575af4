"""Calls on ordinary tensors, which skip the dispatcher. Python takes most of a tiny one."""

import functools
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from torch_bridge import _torch_private as private
from torch_bridge._core import launch
from torch_bridge._core.autograd import Derivatives, directly_differentiable
from torch_bridge._core.handler_call import PLAIN_TENSORS, HandlerCall, signature_of
from torch_bridge._typing import Args
from xla_ops.extend.operator import Operator, Settings

Results = Tensor | Sequence[Tensor]
# For each type in a schema, those that the dispatcher would pass on as they are.
_UNCHANGED: dict[str, tuple[type, ...]] = {
    "Tensor": PLAIN_TENSORS,
    "float": (float,),
    "int": (int,),
    "SymInt": (int,),
    "bool": (bool,),
    "str": (str,),
    "ScalarType": (torch.dtype,),
}
_is_deterministic = torch.are_deterministic_algorithms_enabled


@dataclass(slots=True)
class _Replay:
    """A call that did no more than hand some of its tensors to a handler."""

    target: str
    call: HandlerCall
    # The places of the operands among those tensors.
    operands: list[int]
    # The places among the handler's results of those that are returned, and of their length.
    returned: list[int]
    count: int | None
    # `tuple` or `list`, or None for one tensor.
    container: type | None

    def run(self, tensors: list[Tensor]) -> Results:
        call, operands = self.call, []
        for place in self.operands:
            operands.append(tensors[place])
        results = call.run(launch.handler_of(self.target, call.platform), operands)
        if self.count is not None:
            launch.cut(results[self.count], [results[place] for place in self.returned])
        if self.container is None:
            return results[self.returned[0]]
        return self.container([results[place] for place in self.returned])


def _places(parts: Sequence[Tensor], among: Sequence[Tensor]) -> list[int] | None:
    """None unless each is there exactly once."""
    known = [*map(id, among)]
    is_clear = all([known.count(id(part)) == 1 for part in parts])
    return [known.index(id(part)) for part in parts] if is_clear else None


class _Recording(launch.OnKernel):
    def __init__(self) -> None:
        self._runs: list[tuple[Operator, HandlerCall | None, Sequence[Tensor], list[Tensor]]] = []
        self._cuts: list[tuple[Tensor, ...]] = []

    def run(self, operator: Operator, settings: Settings, xs: Sequence[Tensor]) -> list[Tensor]:
        call = launch.prepare(operator, settings, xs)
        self._runs.append((operator, call, xs, self.run_prepared(call, operator, settings, xs)))
        return [*self._runs[-1][-1]]

    def trimmed(self, operator: Operator, count: Tensor, *results: Tensor) -> list[Tensor]:
        self._cuts.append((count, *results))
        return super().trimmed(operator, count, *results)

    def as_replay(self, tensors: list[Tensor], returned: Results) -> _Replay | None:
        if len(self._runs) != 1 or len(self._cuts) > 1:
            return None
        ((operator, call, operands, results),) = self._runs
        parts = [returned] if isinstance(returned, Tensor) else returned
        container = None if isinstance(returned, Tensor) else type(returned)
        taken, given, count = _places(operands, tensors), _places(parts, results), None
        if call is None or taken is None or given is None or container not in (None, tuple, list):
            return None
        if self._cuts:
            count, *cut = _places(self._cuts[0], results) or [0]
            if cut != given:
                return None
        return _Replay(operator.target, call, taken, given, count, container)


class Direct:
    """One operator's `compute(launch, *args)`, with its first derivative.

    `compute` reads only sizes, strides, types and settings, so a repeated call may skip it.
    """

    def __init__(
        self,
        name: str,
        compute: Callable[..., Results],
        declared: Sequence[torch.Argument],
        arguments: type[tuple[object, ...]],
        derivatives: Derivatives | None,
    ) -> None:
        self._compute, self._declared = compute, declared
        self._needs_no_conversion = functools.cache(self._fit_the_schema)
        self._has_derivatives = derivatives is not None
        # A Function does not track the tensors in a list.
        has_list = any("List[Tensor]" in str(argument.type) for argument in declared)
        self._tracking: Callable[..., Results] | None = None
        if derivatives and not has_list:
            self._tracking = directly_differentiable(name, self._tracked, arguments, derivatives)

    def _fit_the_schema(self, *types: type) -> bool:
        rest = self._declared[len(types) :]
        if len(types) > len(self._declared) or not all(a.has_default_value() for a in rest):
            return False
        for argument, given in zip(self._declared, types, strict=False):
            declared = str(argument.real_type)
            name = declared.removeprefix("Optional[").removesuffix("]")
            is_left_out = given is type(None) and declared.startswith("Optional")
            if not (is_left_out or given in _UNCHANGED.get(name, ())):
                return False
        return True

    def __call__(self, args: Args) -> Any:
        """The results, or None if the dispatcher would do more than autograd and the kernel."""
        if private.is_watched() or not (found := signature_of(args)):
            return None
        key, tensors = (self, found[0], _is_deterministic()), found[1]
        for tensor in tensors:
            if not private.is_ordinary(tensor):
                return None
        # Only arguments as the dispatcher gives them are remembered.
        if key not in launch.PREPARED and not self._needs_no_conversion(*map(type, args)):
            return None
        return self._with_autograd(key, tensors, args)

    def with_autograd(self, args: Args) -> Any:
        """The same, from within the dispatcher, when only autograd and the kernel are left."""
        if not (found := signature_of(args)):
            return None
        return self._with_autograd((self, found[0], _is_deterministic()), found[1], args)

    def _with_autograd(self, key: Hashable, tensors: list[Tensor], args: Args) -> Results | None:
        if not (self._has_derivatives and private.needs_derivative(tensors)):
            return self._run(key, tensors, args)
        if self._tracking is None or private.is_in_forward_mode():
            return None
        return self._tracking(*args)

    def on_kernel(self, args: Args) -> Any:
        """With no autograd, for arguments as the dispatcher gives them to a device's kernel."""
        if found := signature_of(args):
            return self._run((self, found[0], _is_deterministic()), found[1], args)
        return self._compute(launch.launch, *map(_without_subclass, args))

    def _tracked(self, args: Args) -> Results:
        results = self.on_kernel(args)
        return tuple(results) if type(results) is list else results

    def _run(self, key: Hashable, tensors: list[Tensor], args: Sequence[object]) -> Results:
        replay = launch.PREPARED.get(key, key)
        if type(replay) is _Replay:
            return replay.run(tensors)
        if replay is None:
            return self._compute(launch.launch, *args)
        results = self._compute(recording := _Recording(), *args)
        launch.remember(key, recording.as_replay(tensors, results))
        return results


def _without_subclass(arg: object) -> object:
    """A subclass has had its turn by now, and may override what a launch calls, as MONAI's does."""
    if type(arg) is list:
        return [*map(_without_subclass, arg)]
    is_subclass = isinstance(arg, Tensor) and type(arg) not in PLAIN_TENSORS
    return private.as_base_tensor(arg) if is_subclass else arg  # type: ignore[arg-type]

"""Finds Python state that would make a later call differ from the one that was recorded.

The call is run again. It must compute the same, and whatever is still changing must not be read:
`if self.steps > 1000` computes the same at first. To see reads, a third run has stand-ins for that.
"""

import contextlib
import operator
import pickle
import random
import sys
from collections.abc import Callable, Hashable, Iterator, Sequence
from types import FrameType
from typing import Any, NoReturn

import numpy as np
from torch import Tensor
from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols

from torch_bridge._convert.capture.branches import Undecided
from torch_bridge._convert.capture.calls import leaves_of
from torch_bridge._convert.capture.python_state import Change, PythonState
from torch_bridge._convert.capture.values import SYMBOLS
from torch_bridge._convert.refusals import is_models, line_at, line_being_run
from torch_bridge._typing import Args, Function, Kwargs

_ARITHMETIC = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and", "or", "xor")
_GENERATORS = (random.Random, np.random.Generator, np.random.RandomState)
_ADDING = ("append", "extend", "add", "update", "insert", "appendleft")


class _Read(BaseException):
    """It is no Exception, so that the module cannot catch it."""


class _Unread:
    """Stands for a value that changes. It can be printed, and added to if it `may_grow`."""

    def __init__(self, change: Change, value: object, may_grow: bool) -> None:
        vars(self).update(_change=change, _value=value, _may_grow=may_grow, _added=[])

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        is_kept = self._change.key is None or isinstance(self._value, Iterator)
        verb = "changes" if is_kept else "is replaced"
        problem = f"{self._change.name} {verb} at each call: make it a buffer"
        problem += ", or return it if it belongs to an argument"
        if self._change.holder.name == "_buffers":
            problem = f"it gives its buffer {self._change.name} another shape at each call"
        raise _Read(f"{problem}. It is read at {line_being_run()}")

    def _combined(self, other: object) -> "_Unread":
        is_used = isinstance(other, Tensor) and not self._holds_tensor()
        return self._refuse() if is_used or not self._may_grow else self

    @classmethod
    def __torch_function__(
        cls, func: Function, types: object, args: Args = (), kwargs: Kwargs | None = None
    ) -> object:
        return next(x for x in leaves_of((args, kwargs)) if type(x) is cls)._refuse()

    def _holds_tensor(self) -> bool:
        return isinstance(self._value, Tensor)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return _Unread if self._holds_tensor() else type(self._value)

    def __getattr__(self, name: str) -> Any:
        if name == "append":
            return self._added.append
        return (lambda *_, **__: self._added.clear()) if name in _ADDING else self._refuse()

    def __getitem__(self, place: Any) -> Any:
        """What this call has appended is no state."""
        is_own = type(place) is int and -len(self._added) <= place < 0
        if is_own:
            return self._added[place]
        return self if isinstance(self._value, np.ndarray) else self._refuse()

    def __next__(self) -> "_Unread":
        return self._combined(None)

    def __setitem__(self, *_: object) -> None:
        pass

    def __format__(self, _: str) -> str:
        return "?"

    __bool__ = __int__ = __float__ = __index__ = __len__ = __iter__ = __contains__ = _refuse
    __lt__ = __le__ = __gt__ = __ge__ = __neg__ = __abs__ = __round__ = __call__ = _refuse
    __eq__ = __ne__ = __hash__ = _refuse


for _name in _ARITHMETIC:
    for _side in ("", "r"):
        setattr(_Unread, f"__{_side}{_name}__", _Unread._combined)


def _same(a: object, b: object) -> bool:
    """Of two values that hold no others. Tensors are compared where they are used."""
    if isinstance(a, SYMBOLS) or isinstance(b, SYMBOLS):
        return str(a) == str(b) and not free_unbacked_symbols(a)
    if isinstance(a, Tensor) and isinstance(b, Tensor):
        return str((a.shape, a.dtype)) == str((b.shape, b.dtype))
    if isinstance(a, np.ndarray) and isinstance(b, np.ndarray):
        return a.tobytes() == b.tobytes()
    try:
        return type(a) is type(b) and bool(a == b or repr(a) == repr(b) or callable(a))
    except Exception:  # Its comparison gives no single answer.
        return False


def _first_read(
    root: object, changes: Sequence[Change], run: Callable[[], object], may_grow: bool = True
) -> str | None:
    state = PythonState(root)
    with state.applied():
        for change in changes:
            state.substitute(change, lambda value, change=change: _Unread(change, value, may_grow))  # type: ignore[misc]
        try:
            run()
        except _Read as read:
            return str(read)
        except (Exception, Undecided):
            names = ", ".join(dict.fromkeys(change.name for change in changes))
            return f"{names} changes at each call: make it a buffer"
    return None


def _states(generators: Sequence[object]) -> bytes:
    """Of Python's and NumPy's own too."""

    def state_of(g: Any) -> object:
        if isinstance(g, np.random.Generator):
            return g.bit_generator.state
        return g.getstate() if hasattr(g, "getstate") else g.get_state()

    return pickle.dumps([*map(state_of, (random, np.random, *generators))])


@contextlib.contextmanager
def _noting_first_draw(generators: Sequence[object], lines: list[str]) -> Iterator[None]:
    before, last = _states(generators), [line_being_run()]

    def step(frame: FrameType, event: str, _: object) -> Function | None:
        if lines or not is_models(frame):
            return None
        if _states(generators) != before:
            lines.append(last[0])
        last[0] = line_at(frame, frame.f_lineno)
        return step

    outer = sys.gettrace()
    sys.settrace(step)
    try:
        yield
    finally:
        sys.settrace(outer)


def why_calls_differ(
    start: PythonState,
    outcome: Hashable,
    run: Callable[[], Hashable],
    is_stale: Callable[[object], bool] = operator.not_,
) -> str | None:
    """Call it after a first `run`, which began in the state `start` and gave `outcome`.

    `is_stale` tells a value that was made from that run's inputs.
    """
    first, state, drawn = start.changes(_same), PythonState(start.root), _states([])
    with state.applied():
        try:
            is_same = run() == outcome
        except (Exception, Undecided):
            is_same = False
        unsettled, has_drawn = state.changes(_same), _states([]) != drawn
    generators = [c.holder.owner for c in unsettled if isinstance(c.holder.owner, _GENERATORS)]
    if has_drawn or generators:
        lines: list[str] = []
        with (
            state.applied(),
            _noting_first_draw(generators, lines),
            contextlib.suppress(Exception, Undecided),
        ):
            run()
        return (
            f"it draws random numbers from Python or NumPy, at {(*lines, 'an unknown line')[0]}."
            " They would be the same at each call. Draw them with PyTorch, or pass them in"
        )
    unsettled += state.iterators()
    if unsettled and (read := _first_read(start.root, unsettled, run)):
        return read
    if is_same:
        return None
    replaced = start.changes(operator.is_)
    for suspects in ([c for c in replaced if is_stale(c.value())], first, replaced):
        if suspects and (read := _first_read(start.root, suspects, run, False)):
            return read
    return (
        "a second call computes something else than the first. It reads state that changes, such as"
        " the clock, an iterator or a global variable: pass that in as a tensor"
    )

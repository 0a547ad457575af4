"""What a model holds besides its weights: its attributes, and all that they lead to."""

import collections
import contextlib
import copy
import dis
import functools
import gc
import random
import site
import sys
import sysconfig
import threading
import types
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from torch import Tensor, nn

from torch_bridge import _torch_private as private
from torch_bridge._typing import Function

# Exports take turns: each changes PyTorch for the whole process, and its model, while it runs.
EXPORT_LOCK = threading.RLock()
# Their objects, such as loggers and locks, are shared with the rest of the program.
_LIBRARIES = {*sys.stdlib_module_names, "jax", "jaxlib", "numpy", "torch", "torch_bridge"}
_LIBRARIES -= {"argparse", "types"}  # For their namespaces.
_INSTALLED = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
_LARGEST_ARRAY_BYTES = 2**24
_MEMOIZED = type(functools.cache(print))
Contents = dict[Any, Any]


def is_own(kind: type) -> bool:
    """Whether the attributes of its objects are the model's own business."""
    own_bases = nn.Module, collections.UserDict, collections.UserList
    return issubclass(kind, own_bases) or kind.__module__.partition(".")[0] not in _LIBRARIES


@functools.cache
def _slots_of(kind: type) -> list[str]:
    members = (item for base in kind.__mro__ for item in vars(base).items())
    return [n for n, x in members if isinstance(x, types.MemberDescriptorType) and n[:2] != "__"]


slots_of: Callable[[type], list[str]] = _slots_of


def _is_users(value: object) -> bool:
    """Whether a function, a class or a module is no installed library's, which we leave alone."""
    is_module = isinstance(value, types.ModuleType)
    home = str(getattr(value, "__name__" if is_module else "__module__", ""))
    file = getattr(sys.modules.get(home), "__file__", None) or ""
    return home.partition(".")[0] not in {*_LIBRARIES, "xla_ops"} and not file.startswith(
        _INSTALLED
    )


class _Holder:
    """Something that can change, seen as a dict."""

    def __init__(self, owner: Any, name: str) -> None:
        self.owner, self.name = owner, name

    def contents(self) -> Contents:
        return dict(enumerate(self.owner))

    def fill(self, contents: Contents) -> None:
        self.owner.clear()
        (self.owner.update if isinstance(self.owner, set) else self.owner.extend)(contents.values())

    def restore(self, contents: Contents) -> None:
        present = self.contents()
        if list(present) != list(contents) or any(present[k] is not v for k, v in contents.items()):
            self.fill(contents)


class _Dict(_Holder):
    def contents(self) -> Contents:
        return dict(self.owner.items())

    def fill(self, contents: Contents) -> None:
        # Past any subclass, which may forbid changes.
        is_ordered = isinstance(self.owner, collections.OrderedDict)
        base: Any = collections.OrderedDict if is_ordered else dict
        base.clear(self.owner)
        for key, value in contents.items():
            base.__setitem__(self.owner, key, value)


class _Attributes(_Holder):
    """Some of an object's, which are not in a dict of its own that we may fill."""

    def __init__(self, owner: object, name: str, names: Callable[[], Iterable[str]]) -> None:
        super().__init__(owner, name)
        self._names = names

    def contents(self) -> Contents:
        found = {}
        for name in self._names():
            with contextlib.suppress(AttributeError, ValueError):  # The second: an empty cell.
                found[name] = getattr(self.owner, name)
        return found

    def fill(self, contents: Contents) -> None:
        base: Any = type if isinstance(self.owner, type) else object
        for name in self.contents().keys() - contents.keys():
            base.__delattr__(self.owner, name)
        for name, value in contents.items():
            base.__setattr__(self.owner, name, value)


@functools.lru_cache(4096)
def _global_names(code: types.CodeType) -> list[str]:
    inner = (part for part in code.co_consts if isinstance(part, types.CodeType))
    own = [step.argval for step in dis.get_instructions(code) if step.opname.endswith("_GLOBAL")]
    return [*own, *(name for part in inner for name in _global_names(part))]


class _Globals(_Holder):
    """Those that a function names."""

    def __init__(self, function: types.FunctionType) -> None:
        super().__init__(function.__globals__, "globals")
        self._names = _global_names(function.__code__)

    def contents(self) -> Contents:
        return {name: self.owner[name] for name in self._names if name in self.owner}

    def fill(self, contents: Contents) -> None:
        for name in self.contents().keys() - contents.keys():
            del self.owner[name]
        self.owner.update(contents)


class _Opaque(_Holder):
    """It changes as a whole: an array, or a generator of random numbers."""

    def __init__(
        self, owner: object, name: str, read: Callable[[], object], write: Function
    ) -> None:
        super().__init__(owner, name)
        self._read, self._write = read, write

    def contents(self) -> Contents:
        return {None: self._read()}

    def restore(self, contents: Contents) -> None:
        self._write(contents[None])


def _write_array(array: np.ndarray, old: np.ndarray) -> None:
    if array.shape == old.shape and array.tobytes() != old.tobytes():
        array[...] = old


def _has_traced_results(memoized: "functools._lru_cache_wrapper[object]") -> bool:
    held = private.tree_flatten(gc.get_referents(memoized))[0]
    return any(isinstance(x, Tensor) and private.is_fake(x) for x in held)


def _forget_traced_results(
    memoized: "functools._lru_cache_wrapper[object]", had_some: bool
) -> None:
    """Or PyTorch would get them at its next call."""
    if not had_some and _has_traced_results(memoized):
        memoized.cache_clear()


def _class_data(kind: type) -> list[str]:
    return [n for n, x in vars(kind).items() if n[:2] != "__" and not hasattr(type(x), "__get__")]


def _holders(value: object, name: str) -> Iterator[_Holder]:
    if isinstance(value, dict):
        yield _Dict(value, name)
    elif isinstance(value, (list, set, collections.deque)):
        yield _Holder(value, name)
    elif isinstance(value, types.CellType):
        yield _Attributes(value, name, lambda: ["cell_contents"])
    elif isinstance(value, types.FunctionType):
        yield from [_Globals(value)] if _is_users(value) else []
    elif isinstance(value, type):
        if _is_users(value):
            yield _Attributes(value, name, functools.partial(_class_data, value))
    elif isinstance(value, types.ModuleType):
        if _is_users(value):
            numbers = [n for n, x in vars(value).items() if isinstance(x, (int, float))]
            yield _Attributes(value, name, lambda: numbers)
    elif isinstance(value, _MEMOIZED):
        forget = functools.partial(_forget_traced_results, value)
        yield _Opaque(value, name, functools.partial(_has_traced_results, value), forget)
    elif isinstance(value, np.ndarray):
        if value.flags.writeable and value.nbytes <= _LARGEST_ARRAY_BYTES:
            yield _Opaque(value, name, value.copy, functools.partial(_write_array, value))
    elif isinstance(value, np.random.Generator):
        write = functools.partial(setattr, bits := value.bit_generator, "state")
        yield _Opaque(value, name, lambda: copy.deepcopy(bits.state), write)
    elif isinstance(value, np.random.RandomState):
        yield _Opaque(value, name, value.get_state, value.set_state)
    elif type(value) is random.Random:
        yield _Opaque(value, name, value.getstate, value.setstate)
    elif not isinstance(value, Tensor) and is_own(type(value)) and slots_of(type(value)):
        yield _Attributes(value, name, lambda: slots_of(type(value)))


def _parts(value: object, name: str) -> list[tuple[object, str]]:
    """What it leads to and cannot replace. Hooks and lambdas keep state in their closures."""
    parts: Any = []
    if isinstance(value, types.FunctionType):
        cells = zip(value.__closure__ or (), value.__code__.co_freevars, strict=True)
        attributes = vars(value) if _is_users(value) else None
        return [*cells, (value.__defaults__, name), (attributes, name)]
    if isinstance(value, (tuple, frozenset)):
        parts = value
    elif isinstance(value, types.MethodType):
        parts = value.__self__, value.__func__
    elif isinstance(value, (staticmethod, classmethod)):
        parts = [value.__func__]
    elif isinstance(value, _MEMOIZED):
        parts = [value.__wrapped__]
    elif isinstance(value, threading.local):
        parts = [vars(value)]
    elif isinstance(value, functools.partial):
        parts = value.func, value.args, value.keywords
    elif isinstance(value, type):
        parts = [*vars(value).values(), *value.__bases__] if _is_users(value) else []
    elif is_own(type(value)) and not isinstance(value, (Tensor, types.ModuleType)):
        parts = getattr(value, "__dict__", None), type(value)
    return [(part, name) for part in parts]


@dataclass(frozen=True)
class Change:
    holder: _Holder
    # None if it has grown or shrunk, or has changed as a whole.
    key: Any

    @property
    def name(self) -> str:
        return _name(self.holder, self.key)

    def value(self) -> Any:
        return self.holder.owner if self.key is None else self.holder.contents().get(self.key)


def _name(holder: _Holder, key: Hashable) -> str:
    return key if isinstance(key, str) and key != "cell_contents" else holder.name


def _alike(
    a: Any, b: Any, same: Callable[[object, object], bool], seen: dict[tuple[int, int], object]
) -> bool:
    if a is b or (id(a), id(b)) in seen:
        return True
    if type(a) is type(b) and not callable(a) and not isinstance(a, np.ndarray):
        ours, theirs = (
            [*([*h.contents().items()] for h in _holders(x, "")), *(p for p, _ in _parts(x, ""))]
            for x in (a, b)
        )
        if isinstance(a, (list, tuple)):
            ours, theirs = [*a], [*b]
        if ours or theirs:
            seen[id(a), id(b)] = a, b
            return len(ours) == len(theirs) and all(
                _alike(*pair, same, seen) for pair in zip(ours, theirs, strict=True)
            )
    return same(a, b)


class PythonState:
    """The contents of everything changeable that a model leads to, as they are now.

    A deep copy would not do: its lambdas and hooks would still refer to the original.
    """

    def __init__(self, root: object, keep: Callable[[Tensor], Tensor] = lambda x: x) -> None:
        """`keep` gives what to hold for a tensor."""
        self.root = root
        self._holders: list[tuple[_Holder, Contents]] = []
        seen, kept, waiting = {}, {}, [(root, "the module")]
        while waiting:
            value, name = waiting.pop()
            if value is None or isinstance(value, (int, float, str)) or id(value) in seen:
                continue
            seen[id(value)] = value
            waiting += _parts(value, name)
            for holder in _holders(value, name):
                self._holders.append((holder, contents := holder.contents()))
                for key, part in () if isinstance(holder, _Opaque) else contents.items():
                    waiting.append((part, _name(holder, key)))
                    if isinstance(part, Tensor):
                        if id(part) not in kept:
                            kept[id(part)] = keep(part)
                        contents[key] = kept[id(part)]

    def restore(self) -> None:
        for holder, contents in self._holders:
            holder.restore(contents)

    def changes(self, same: Callable[[object, object], bool]) -> list[Change]:
        """Since it was made. `same` compares two values that hold no others."""
        found = []
        for holder, contents in self._holders:
            present = holder.contents()
            is_by_name = all(isinstance(key, str) for key in present) and not isinstance(
                holder, _Opaque
            )
            if not is_by_name and present.keys() != contents.keys():
                found.append(Change(holder, None))
                continue
            for key, value in present.items():
                if key not in contents or not _alike(contents[key], value, same, {}):
                    found.append(Change(holder, key))
        return found

    def iterators(self) -> list[Change]:
        """Python's own, which do not show whether they have advanced."""
        return [
            Change(holder, key)
            for holder, contents in self._holders
            for key, value in contents.items()
            if type(value).__module__ in ("builtins", "itertools") and isinstance(value, Iterator)
        ]

    def substitute(self, change: Change, stand_in: Callable[[object], object]) -> None:
        """Puts a stand-in for what has changed, wherever that is held."""
        if change.key is not None:
            contents = change.holder.contents()
            if change.key in contents:
                change.holder.fill(contents | {change.key: stand_in(contents[change.key])})
            return
        new = stand_in(old := change.holder.owner)
        for holder, contents in self._holders:
            if not isinstance(holder, _Opaque) and any(x is old for x in contents.values()):
                holder.fill({key: new if x is old else x for key, x in holder.contents().items()})

    @contextlib.contextmanager
    def applied(self) -> Iterator[None]:
        """Within it the model is in this state. Afterwards it is as it was, whatever ran."""
        present = PythonState(self.root)
        # Containers that the model has dropped since may still serve someone else.
        dropped = [(holder, holder.contents()) for holder, _ in self._holders]
        try:
            self.restore()
            yield
        finally:
            for holder, contents in dropped:
                holder.restore(contents)
            present.restore()

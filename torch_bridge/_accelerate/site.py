"""Replaces the functions of one module, where they are what an adapter expects."""

import functools
import inspect
import types
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from torch_bridge import _torch_private as private
from torch_bridge._accelerate.choice import Choice
from torch_bridge._accelerate.patches import PATCHES, Adapter
from torch_bridge._typing import Function

# Given a source of random tensors, like `torch.rand`, the arguments of a few small calls.
Samples = Callable[[Callable[..., Tensor]], Iterable[Sequence[object]]]

# By the number of each function that has been swapped. A thread may be inside it after the undo.
CHOICES: dict[int, Choice] = {}
_numbers: dict[Function, int] = {}
_agreements: dict[tuple[types.CodeType, types.CodeType], bool] = {}


def _copy_of(function: Any, defaults_of: Any) -> types.FunctionType:
    parts = function.__globals__, function.__name__, defaults_of.__defaults__, function.__closure__
    copy = types.FunctionType(function.__code__, *parts)
    copy.__kwdefaults__, copy.__annotations__ = defaults_of.__kwdefaults__, function.__annotations__
    return copy


@functools.cache
def _choosing_code(stock: types.CodeType, number: int) -> types.CodeType:
    """Code with stock's own parameters, since Dynamo remembers those of each function.

    It runs among stock's globals, so it imports what it needs. It is one line, where stock begins.
    """
    args = ", ".join(stock.co_varnames[: stock.co_argcount])
    source = (
        f"def choose({args}): import {__name__} as _site; _choice = _site.CHOICES[{number}];"
        f" _result = _choice.attempt({args});"
        f" return _choice.stock({args}) if _result is NotImplemented else _result"
    )
    exec(source, names := dict[str, Any]())
    place = ("co_name", "co_qualname", "co_filename", "co_firstlineno")
    return names["choose"].__code__.replace(**{name: getattr(stock, name) for name in place})


def _agree(ours: Function, stock: Function, samples: Samples) -> bool:
    """On the CPU and with its own random numbers, whatever the importing code has switched on."""
    if (key := (ours.__code__, stock.__code__)) not in _agreements:
        generator = torch.Generator().manual_seed(0)
        rand = functools.partial(torch.rand, generator=generator, dtype=torch.float32)
        try:
            with private.no_modes(), private.autocast_disabled(), torch.no_grad():
                for args in samples(rand):
                    torch.testing.assert_close(ours(*args), stock(*args), rtol=1e-4, atol=1e-4)
            _agreements[key] = True
        except Exception:  # Another library's code, of a version that we have not seen.
            _agreements[key] = False
    return _agreements[key]


@dataclass(frozen=True)
class Site:
    """A module that has loaded."""

    adapter: Adapter
    module: Any

    def leave(self, name: str, reason: str) -> None:
        PATCHES.leave(self.adapter, f"{self.module.__name__}.{name}", reason)

    def put(self, name: str, value: object) -> None:
        PATCHES.put(self.module, name, value)
        PATCHES.cover(f"{self.module.__name__}.{name}")

    def find(self, name: str) -> Any:
        return functools.reduce(lambda x, n: getattr(x, n, None), name.split("."), self.module)

    def unpatched(self, *names: str, homes: tuple[str, ...] = ()) -> Function:
        """A test that these functions, which ours would skip, are still the library's own."""
        homes = homes or (f"{self.adapter.library}.",)

        def test(*_: object) -> bool:
            found = (getattr(self.find(name), "__globals__", {}) for name in names)
            return all(home.get("__name__", "").startswith(homes) for home in found)

        return test

    def fitted(self, name: str, ours: Function, skipped: int = 0) -> Any:
        """Ours with the defaults of stock, if their parameters agree after stock's first few."""
        if not isinstance(stock := self.find(name), types.FunctionType):
            return self.leave(name, "no such Python function is there")
        found = [*inspect.signature(stock, follow_wrapped=False).parameters.values()][skipped:]
        names = [p.name for p in found if p.kind is p.POSITIONAL_OR_KEYWORD]
        if len(names) != len(found) or names != [*inspect.signature(ours).parameters]:
            return self.leave(name, f"it has other parameters, {', '.join(p.name for p in found)}")
        return _copy_of(ours, defaults_of=stock)

    def _install(self, name: str, ours: Function, choose: Function, shown_as: str = "") -> None:
        """Replaces a function's code, and so reaches every name that it was imported under."""
        function, full_name = self.find(name), f"{self.module.__name__}.{shown_as or name}"
        if "_choice" in getattr(getattr(function, "__code__", None), "co_varnames", ()):
            return PATCHES.cover(full_name)  # It was swapped through another module.
        if not (fitted := self.fitted(name, ours)):
            return None
        stock = _copy_of(function, defaults_of=function)
        if stock.__closure__ or not (choice := choose(fitted, stock)):
            return self.leave(name, "it does not compute what ours does")
        CHOICES[number := _numbers.setdefault(function, len(_numbers))] = choice
        # `inspect` and TorchScript go on reading stock's source.
        PATCHES.put(function, "__wrapped__", stock)
        PATCHES.on_end(lambda: setattr(function, "__code__", stock.__code__))
        function.__code__ = _choosing_code(stock.__code__, number)
        return PATCHES.cover(full_name)

    def swap(
        self,
        name: str,
        ours: Function,
        samples: Samples,
        wants: Function | None = None,
        *,
        is_traceable: bool = False,
        is_exportable: bool = False,
        shown_as: str = "",
    ) -> None:
        """Puts a `Choice` in the function's place, if ours agrees with it on the samples."""

        def choose(fitted: Function, stock: Function) -> Choice | None:
            agrees = _agree(fitted, stock, samples)
            return Choice(ours, stock, wants, is_traceable, is_exportable) if agrees else None

        self._install(name, ours, choose, shown_as)

    def replace(self, name: str, ours: Function) -> None:
        """For a function that cannot run without its extension, so that ours takes every call."""
        self._install(name, ours, lambda *_: Choice(ours, ours))

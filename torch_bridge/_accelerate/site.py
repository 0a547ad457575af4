"""Replaces the functions of one module, where they are what an adapter expects."""

import functools
import inspect
import types
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from xla_ops_ffi import ArgumentError

from torch_bridge import _torch_private as private
from torch_bridge._accelerate.patches import PATCHES, Adapter
from torch_bridge._core.launch import why_no_kernels

Function = Callable[..., Any]
# Given a source of random tensors, like `torch.rand`, the arguments of a few small calls.
Samples = Callable[[Callable[..., Tensor]], Iterable[Sequence[Any]]]


def has_kernels_for(tensor: Any) -> bool:
    if not isinstance(tensor, Tensor):
        return False
    return tensor.is_cpu or (tensor.is_cuda and not why_no_kernels(tensor.device))


def either(ours: Function, stock: Function) -> Function:
    """Stock gets what ours refuses or answers with `NotImplemented`, so that its errors stay.

    It also gets whatever is traced or exported, so that a saved graph does not need this package.
    """

    def chosen(*args: Any, **kwargs: Any) -> Any:
        if PATCHES.is_active and not (torch.jit.is_tracing() or torch.compiler.is_exporting()):
            try:
                result = ours(*args, **kwargs)
            except ArgumentError:
                result = NotImplemented
            if result is not NotImplemented:
                return result
        return stock(*args, **kwargs)

    return chosen


def _copy_of(function: Any, defaults_of: Any) -> Any:
    parts = function.__globals__, function.__name__, defaults_of.__defaults__, function.__closure__
    copy = types.FunctionType(function.__code__, *parts)
    copy.__kwdefaults__, copy.__annotations__ = defaults_of.__kwdefaults__, function.__annotations__
    return copy


def _forward(*args: Any, _replacement: Function, **kwargs: Any) -> Any:
    return _replacement(*args, **kwargs)


_agreements: dict[tuple[types.CodeType, types.CodeType], bool] = {}


def _agree(ours: Any, stock: Any, samples: Samples) -> bool:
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

    def put(self, name: str, value: Any) -> None:
        PATCHES.put(self.module, name, value)
        PATCHES.cover(f"{self.module.__name__}.{name}")

    def find(self, name: str) -> Any:
        return functools.reduce(lambda x, n: getattr(x, n, None), name.split("."), self.module)

    def fitted(self, name: str, ours: Function, skipped: int = 0) -> Any:
        """Ours with the defaults of stock, if their parameters agree after stock's first few."""
        if not isinstance(stock := self.find(name), types.FunctionType):
            return self.leave(name, "no such Python function is there")
        found = [*inspect.signature(stock, follow_wrapped=False).parameters][skipped:]
        if found != [*inspect.signature(ours).parameters]:
            return self.leave(name, f"it has other parameters, {', '.join(found)}")
        return _copy_of(ours, defaults_of=stock)

    def swap(self, name: str, ours: Function, samples: Samples) -> None:
        """Replaces a function's code, and so reaches every name that it was imported under."""
        function, full_name = self.find(name), f"{self.module.__name__}.{name}"
        if getattr(function, "__code__", None) is _forward.__code__:  # Through another module.
            return PATCHES.cover(full_name)
        if not (fitted := self.fitted(name, ours)):
            return None
        stock = _copy_of(function, defaults_of=function)
        if stock.__closure__ or not _agree(fitted, stock, samples):
            return self.leave(name, "it does not compute what ours does")

        def undo() -> None:
            function.__code__, function.__kwdefaults__ = stock.__code__, stock.__kwdefaults__

        # `inspect` and TorchScript go on reading stock's source.
        PATCHES.put(function, "__wrapped__", stock)
        PATCHES.on_end(undo)
        # In this order, another thread's call finds the defaults that its code needs.
        keywords = stock.__kwdefaults__ or {}
        function.__kwdefaults__ = keywords | {"_replacement": either(fitted, stock)}
        function.__code__ = _forward.__code__
        return PATCHES.cover(full_name)

"""Hands each module to its adapter as it loads, and supplies compiled modules that are missing."""

import fnmatch
import functools
import re
import sys
import types
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, NoReturn

import torch

from torch_bridge._accelerate.patches import PATCHES, Adapter
from torch_bridge._accelerate.site import Site


class StandIn(types.ModuleType):
    """For a compiled module. It has every name, since mmcv asserts at import that they exist."""

    def __getattr__(self, name: str) -> Callable[..., NoReturn]:
        if name.startswith("_"):
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")

        def refuse(*_: object, **__: object) -> NoReturn:
            reason = "it needs the real extension" if PATCHES.is_active else "that has been undone"
            raise NotImplementedError(
                f"{self.__name__}.{name} is not served by torch_bridge.accelerate(): {reason}"
            )

        return refuse


def is_served(extension: str) -> bool:
    module = sys.modules.get(extension)
    return isinstance(module, StandIn) or (module is not None and PATCHES.replace_compiled)


class _Loader:
    """Loads as `inner` does and then tells the watcher. With no `inner`, it gives a stand-in."""

    def __init__(self, watcher: "Watcher", inner: Any, may_stand_in: bool) -> None:
        self._watcher, self._inner, self._may_stand_in = watcher, inner, may_stand_in

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)

    def create_module(self, spec: ModuleSpec) -> Any:
        try:
            if self._inner:
                return self._inner.create_module(spec)
        except ImportError:  # It was compiled for another PyTorch.
            if not self._may_stand_in:
                raise
            self._inner = None
        return self._watcher.stand_ins.setdefault(spec.name, StandIn(spec.name))

    def exec_module(self, module: Any) -> None:
        if self._inner:
            module.__loader__ = module.__spec__.loader = self._inner
            self._inner.exec_module(module)
        self._watcher.adapt(module.__spec__.name, module)


class Watcher:
    """A finder for `sys.meta_path`."""

    def __init__(self, adapters: Sequence[Adapter]) -> None:
        self._patterns = [
            (re.compile(fnmatch.translate(pattern)), adapter, change)
            for adapter in adapters
            for pattern, change in adapter.modules.items()
        ]
        self._libraries = tuple(adapter.library for adapter in adapters)
        self._extensions = {adapter.extension for adapter in adapters}
        self._need_gpu = {name for adapter in adapters for name in adapter.needs_gpu}
        self._change_for = functools.cache(self._find_change)
        self._adapted: dict[str, Any] = {}
        # Libraries hold on to them, so each serves every later request too.
        self.stand_ins: dict[str, StandIn] = {}

    def _find_change(self, name: str) -> Any:
        if not name.startswith(self._libraries):
            return None
        return next((rest for pattern, *rest in self._patterns if pattern.match(name)), None)

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name in self._need_gpu and not torch.cuda.device_count():
            return self._stand_in_for(name)
        if not self._change_for(name):
            return None
        others = sys.meta_path[sys.meta_path.index(self) + 1 :] if self in sys.meta_path else []
        specs = (other.find_spec(name, path, target) for other in others)
        spec, is_extension = next(filter(None, specs), None), name in self._extensions
        # A folder with no `__init__.py`, such as that of an extension's source, has no loader.
        if spec and spec.loader:
            loader: Any = _Loader(self, spec.loader, is_extension and PATCHES.replace_compiled)
            spec.loader = loader
        elif is_extension:
            spec = self._stand_in_for(name)
        return spec

    def _stand_in_for(self, name: str) -> ModuleSpec:
        loader: Any = _Loader(self, None, True)
        return ModuleSpec(name, loader, origin="torch_bridge.accelerate()")

    def watch(self) -> None:
        """Also adapts what has loaded already."""
        if self not in sys.meta_path:
            sys.meta_path.insert(0, self)
            PATCHES.on_end(self._stop)
            for name, module in self.stand_ins.items():
                sys.modules.setdefault(name, module)
        for name in filter(self._change_for, [*sys.modules]):
            self.adapt(name, sys.modules.get(name))

    def _stop(self) -> None:
        sys.meta_path[:] = [finder for finder in sys.meta_path if finder is not self]
        self._adapted.clear()
        for name, module in self.stand_ins.items():
            parent, _, child = name.rpartition(".")
            for names, key in ((sys.modules, name), (_names_in(parent), child)):
                if names.get(key) is module:
                    del names[key]

    def adapt(self, name: str, module: Any) -> None:
        with PATCHES.lock:
            if module is None or not PATCHES.is_active or self._adapted.get(name) is module:
                return
            if name in self._need_gpu:
                return
            adapter, change = self._change_for(name)
            if name == adapter.extension and not is_served(name):
                reason = "it is compiled, and accelerate(replace_compiled=True) would replace it"
                PATCHES.report.left[name] = reason
            elif adapter.extension not in sys.modules or is_served(adapter.extension):
                PATCHES.report.left.pop(name, None)
                self._adapted[name] = module
                change(Site(adapter, module))


def _names_in(module: str) -> dict[str, Any]:
    return getattr(sys.modules.get(module), "__dict__", {})

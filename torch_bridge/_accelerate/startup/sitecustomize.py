"""`python -m torch_bridge` puts this folder on `PYTHONPATH`, so each of its processes starts here.

Nothing loads until the program itself imports PyTorch, by when it has made its own settings.
"""

import atexit
import importlib.machinery
import importlib.util
import os
import sys
from typing import Any

_FOLDER = os.path.dirname(os.path.abspath(__file__))
# The other two import the first, and must not be half made when `accelerate()` is called.
_AWAITED = "torch", "torch_bridge", "torchvision"


class _Loader:
    """Loads as `inner` does, and tells the trigger."""

    def __init__(self, trigger: "_Trigger", inner: Any) -> None:
        self._trigger, self._inner = trigger, inner

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._inner
        self._trigger.loading += 1
        try:
            self._inner.exec_module(module)
        finally:
            self._trigger.loading -= 1
            if not self._trigger.loading and "torch" in sys.modules:
                self._trigger.accelerate()


class _Trigger:
    """A finder for `sys.meta_path`. It stays there, since an import may be going through that."""

    def __init__(self) -> None:
        self.loading, self._has_fired = 0, False
        self._handle: Any = "accelerate() covered nothing, since PyTorch was not imported"
        self._extensions = os.environ.get("XLA_OPS_EXTENSIONS", "").split()

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if self._has_fired or name not in (*_AWAITED, *self._extensions):
            return None
        if name in self._extensions:  # It may be missing, and be imported before PyTorch.
            self.accelerate()
        others = [finder for finder in sys.meta_path if finder is not self]
        spec = next(filter(None, (other.find_spec(name, path, target) for other in others)), None)
        if spec and spec.loader and not self._has_fired:
            spec.loader = _Loader(self, spec.loader)  # type: ignore[assignment]
        return spec

    def accelerate(self) -> None:
        if self._has_fired:
            return
        self._has_fired = True
        if not importlib.util.find_spec("torch_bridge"):  # It was in the first working directory.
            sys.path.append(os.path.abspath(os.path.join(_FOLDER, "../../..")))
        had_jax = "jax" in sys.modules
        import torch_bridge
        from torch_bridge._accelerate import late_jax

        is_replacing = bool(os.environ.get("XLA_OPS_REPLACE_COMPILED"))
        self._handle = torch_bridge.accelerate(replace_compiled=is_replacing)
        if not had_jax:
            late_jax.hide()

    def report(self) -> None:
        if os.environ.get("XLA_OPS_REPORTING_PROCESS") == str(os.getpid()):
            print(self._handle, file=sys.stderr)


def _run_the_one_that_this_hides() -> None:
    sys.path[:] = [folder for folder in sys.path if os.path.abspath(folder) != _FOLDER]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize")
    if spec and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


if os.environ.get("XLA_OPS_WORKER_PREFIX") == sys.prefix:  # Another Python may lack this package.
    sys.meta_path.insert(0, _trigger := _Trigger())
    atexit.register(_trigger.report)
_run_the_one_that_this_hides()

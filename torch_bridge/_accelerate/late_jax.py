"""Lets a script set `JAX_*` variables until its own `import jax`, although we imported it first.

JAX reads them once, as it loads. So its public modules leave `sys.modules`, and the next import of
one brings them back, with the settings that a fresh import would have.
"""

import copy
import os
import pickle
import subprocess
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

import jax

_PRINT_SETTINGS = "import jax, pickle; print(pickle.dumps(jax.config.values).hex())"


def _variables() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name.startswith("JAX_")}


def _read_settings_again() -> None:
    """In another process, since only JAX knows how each variable is parsed."""
    command = [sys.executable, "-P", "-c", _PRINT_SETTINGS]
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    if done.returncode:
        raise ValueError(f"JAX does not load with {_variables()}:\n{done.stderr}")
    current = jax.config.values
    for name, value in pickle.loads(bytes.fromhex(done.stdout.split()[-1])).items():
        if current.get(name, value) != value:
            jax.config.update(name, value)


class _Hidden:
    """A finder for `sys.meta_path`, and its loader."""

    def __init__(self) -> None:
        names = [n for n in [*sys.modules] if n.partition(".")[0] == "jax" and "._" not in n]
        self._modules = {name: sys.modules.pop(name) for name in names}
        self._variables = _variables()

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != "jax" or not self._modules:
            return None
        spec: Any = copy.copy(jax.__spec__)
        spec.loader = self
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        """An import gives what it finds in `sys.modules` afterwards, not this empty `module`."""
        sys.modules.update(self._modules)
        self._modules = {}
        if _variables() != self._variables:
            _read_settings_again()


def hide() -> None:
    sys.meta_path.insert(0, _Hidden())

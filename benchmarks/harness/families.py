"""Finds the modules that have `races(name)`, for the workloads that their `TARGETS` name.

One may also have `DRAWS` (its operators' calls for the sweep), `GPU_TARGET`, `IMAGES` (a factor
that the GPU's benchmark raises) and `subject(name)`, which gives the fields of a `Subject`, with
`arrays` for its tensors.
"""

import importlib
import pkgutil
from types import ModuleType

from benchmarks import operators

_NAMES = [found.name for found in pkgutil.iter_modules(operators.__path__)]
_MODULES = [importlib.import_module(f"{operators.__name__}.{name}") for name in _NAMES]
FAMILY_OF: dict[str, ModuleType] = {
    name: module for module in _MODULES for name in getattr(module, "TARGETS", ())
}

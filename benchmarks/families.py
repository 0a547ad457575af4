"""Finds the modules that have `races(name)`, for the workloads that their `TARGETS` name.

One may also have `DRAWS` (its operators' calls for the sweep), `GPU_TARGET`, `IMAGES` (a factor
that the GPU's benchmark raises) and `subject(name)`, which gives the fields of a `Subject`, with
`arrays` for its tensors.
"""

import importlib
from pathlib import Path
from types import ModuleType

_PATHS = [p for p in sorted(Path(__file__).parent.glob("*.py")) if "\ndef races(" in p.read_text()]
_MODULES = [importlib.import_module(f"benchmarks.{path.stem}") for path in _PATHS]
FAMILY_OF: dict[str, ModuleType] = {name: module for module in _MODULES for name in module.TARGETS}

"""The changes that are in force, and how each is undone."""

import importlib.util
import sys
import threading
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from torch_bridge._patching import patch

if TYPE_CHECKING:
    from torch_bridge._accelerate.site import Site


@dataclass(frozen=True, eq=False)
class Adapter:
    # The name under which it is imported.
    library: str
    # The versions that it was run on, for a warning to name.
    tested: str
    # By a pattern of module names, what to do to the `Site` of such a module once it has loaded.
    modules: Mapping[str, Callable[["Site"], None]]
    # The compiled module that we supply if there is none.
    extension: str | None = None
    # Modules that cannot be imported without a GPU. With none, they get stand-ins.
    needs_gpu: tuple[str, ...] = ()

    def why_unseen(self) -> str:
        is_found = self.library in sys.modules or importlib.util.find_spec(self.library)
        return "none of its covered parts is imported yet" if is_found else "it is not installed"


@dataclass
class Report:
    covered: set[str] = field(default_factory=set)
    left: dict[str, str] = field(default_factory=dict)
    # The reason for each GPU in use that our kernels do not run on.
    unserved_gpus: dict[str, str] = field(default_factory=dict)


class Patches:
    def __init__(self) -> None:
        # Imports in any thread may add a change.
        self.lock = threading.RLock()
        self.is_active = self.replace_compiled = False
        self.report = Report()
        self._undoing: list[Callable[[], object]] = []
        self._warned: set[Adapter] = set()

    def begin(self) -> None:
        self.report, self._warned, self.is_active = Report(), set(), True

    def end(self) -> None:
        self.is_active = self.replace_compiled = False
        while self._undoing:
            self._undoing.pop()()

    def on_end(self, undo: Callable[[], object]) -> None:
        self._undoing.append(undo)

    def put(self, owner: object, name: str, value: object) -> None:
        """Sets an attribute of a module or a class."""
        self.on_end(patch(owner, name, value))

    def cover(self, name: str) -> None:
        self.report.covered.add(name)
        self.report.left.pop(name, None)

    def leave(self, adapter: Adapter, name: str, reason: str) -> None:
        """For what is not as the adapter expects. Each library gets one warning."""
        self.report.left[name] = reason
        if adapter not in self._warned:
            self._warned.add(adapter)
            warnings.warn(
                f"accelerate() leaves {name} as it is, since {reason}. It was tested on"
                f" {adapter.library} {adapter.tested}. Print its handle to see all that is left",
                stacklevel=2,
            )


PATCHES = Patches()

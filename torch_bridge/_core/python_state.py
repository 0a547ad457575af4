"""What a model holds besides its weights: its attributes, and all that they lead to."""

import collections
import contextlib
import functools
import sys
import threading
import types
from collections.abc import Callable, Iterator
from typing import Any

from torch import Tensor, nn

# Exports take turns: each changes PyTorch for the whole process, and its model, while it runs.
EXPORT_LOCK = threading.RLock()
_SEQUENCES = (list, set, collections.deque)
# Their objects, such as loggers and locks, are shared with the rest of the program.
_LIBRARIES = {*sys.stdlib_module_names, "jax", "jaxlib", "numpy", "torch", "torch_bridge"}
_LIBRARIES -= {"argparse", "types"}  # For their namespaces.


def _contents(holder: Any) -> dict[Any, Any]:
    if isinstance(holder, dict):
        return dict(holder.items())
    if isinstance(holder, types.CellType):
        with contextlib.suppress(ValueError):
            return {0: holder.cell_contents}
        return {}
    return dict(enumerate(holder))


def _fill(holder: Any, contents: dict[Any, Any]) -> None:
    present = _contents(holder)
    if list(present) == list(contents) and all(present[k] is v for k, v in contents.items()):
        return
    if isinstance(holder, types.CellType):
        holder.cell_contents = contents.get(0)
    elif isinstance(holder, dict):
        # Past any subclass, which may forbid changes.
        base: Any = collections.OrderedDict if isinstance(holder, collections.OrderedDict) else dict
        base.clear(holder)
        for key, value in contents.items():
            base.__setitem__(holder, key, value)
    else:
        holder.clear()
        (holder.update if isinstance(holder, set) else holder.extend)(contents.values())


def _parts(value: Any) -> list[Any]:
    """Of a value that is no container. Hooks and lambdas keep state in their closures."""
    if isinstance(value, (tuple, frozenset)):
        return [*value]
    if isinstance(value, types.FunctionType):
        return [*(value.__closure__ or ()), value.__defaults__]
    if isinstance(value, types.MethodType):
        return [value.__self__]
    if isinstance(value, functools.partial):
        return [value.func, value.args, value.keywords]
    is_own = type(value).__module__.partition(".")[0] not in _LIBRARIES
    if isinstance(value, nn.Module) or (is_own and not isinstance(value, (type, Tensor))):
        return [getattr(value, "__dict__", None)]
    return []


class PythonState:
    """The contents of every container that a model leads to, as they are now.

    A deep copy would not do: its lambdas and hooks would still refer to the original.
    """

    def __init__(self, model: Any, keep: Callable[[Tensor], Tensor] = lambda x: x) -> None:
        """`keep` gives what to hold for a tensor."""
        self._model = model
        self._holders: list[tuple[Any, dict[Any, Any]]] = []
        seen, kept, waiting = {}, {}, [model]
        while waiting:
            if id(value := waiting.pop()) in seen:
                continue
            seen[id(value)] = value
            if not isinstance(value, (dict, types.CellType, *_SEQUENCES)):
                waiting += _parts(value)
                continue
            contents = _contents(value)
            waiting += contents.values()
            for key, part in contents.items():
                if isinstance(part, Tensor):
                    if id(part) not in kept:
                        kept[id(part)] = keep(part)
                    contents[key] = kept[id(part)]
            self._holders.append((value, contents))

    def restore(self) -> None:
        for holder, contents in self._holders:
            _fill(holder, contents)

    def replaced_tensors(self) -> Iterator[tuple[Any, Tensor]]:
        """Each tensor that has been replaced since, after its name."""
        for holder, contents in self._holders:
            present = _contents(holder)
            for key, value in contents.items():
                if isinstance(value, Tensor) and present.get(key) is not value:
                    yield key, value

    @contextlib.contextmanager
    def applied(self) -> Iterator[None]:
        """Within it the model is in this state. Afterwards it is as it was, whatever ran."""
        present = PythonState(self._model)
        # Containers that the model has dropped since may still serve someone else.
        dropped = [(holder, _contents(holder)) for holder, _ in self._holders]
        try:
            self.restore()
            yield
        finally:
            for holder, contents in dropped:
                _fill(holder, contents)
            present.restore()

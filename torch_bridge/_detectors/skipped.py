"""Finds the code of a detector's that fixed shapes would skip, and that is not torchvision's."""

import functools
import inspect
import sys
import types
from collections.abc import Iterator, Mapping
from typing import Any

from torch import nn

from torch_bridge import _torch_private as private

# By the path of each part that is skipped: the class whose work is done instead, and the methods
# at which stock enters it.
Subtraces = Mapping[str, tuple[str, str]]

_CALLED = {
    *("normalize", "encode_single", "decode_single", "has_mask", "has_keypoint"),
    "_log_api_usage_once",  # It changes no result.
}
_ONLY_IN_TRAINING = {
    *("assign_targets_to_anchors", "select_training_samples", "encode", "torch_choice"),
    *("compute_loss", "fastrcnn_loss", "maskrcnn_loss", "keypointrcnn_loss"),
    *("proposal_matcher", "fg_bg_sampler"),
}
_ONLY_IN_DETECTION = {
    *("postprocess_detections", "maskrcnn_inference", "keypointrcnn_inference"),
    *("paste_masks_in_image", "postprocess"),
}
_TRUSTED = {"torchvision", "torch", "torch_bridge", "collections", "typing"}


def _home(value: object) -> str:
    """The module that defines it. `functools.wraps` copies `__module__`, but not the globals."""
    if isinstance(value, types.FunctionType):
        return value.__globals__.get("__name__", "")
    return (value if isinstance(value, type) else type(value)).__module__


def _package(value: object) -> str:
    return _home(value).partition(".")[0]


def _codes(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _codes(constant)


@functools.cache
def _names_in(module: str) -> dict[str, list[str]]:
    """What each function reads, as it was written: `accelerate()` swaps the code of some."""
    spec: Any = sys.modules[module].__spec__
    return {
        code.co_qualname: sorted({name for inner in _codes(code) for name in inner.co_names})
        for code in _codes(spec.loader.get_code(module))
    }


class _Search:
    def __init__(self, is_training: bool) -> None:
        self.found: list[str] = []
        self._ignored = _CALLED | (_ONLY_IN_DETECTION if is_training else _ONLY_IN_TRAINING)
        self._seen: set[tuple[int, str]] = set()

    def part(self, detector: Any, path: str, kind: str, methods: str) -> None:
        part, steps = detector, [*filter(None, path.split("."))]
        for step in steps:
            part = getattr(part, step, None)
        methods_run = [name for name in methods.split() if name not in self._ignored]
        if part is None or not methods_run or self._ignored.intersection(steps):
            return
        if isinstance(part, nn.Module) and "forward" in methods_run:
            self.found += skipped_hooks(part, path or "the detector")
            methods_run.append("__call__")
        if not all(hasattr(part, name) for name in methods_run):
            self.found.append(f"{path}, which is no {kind}")
        for name in methods_run:
            self.attribute(part, name)
        classes = [cls for cls in type(part).__mro__ if _package(cls) in _TRUSTED]
        if steps and classes and classes[0].__name__ not in (kind, "Module"):
            self.found.append(f"{path}, which is no {kind}")

    def attribute(self, owner: Any, name: str) -> None:
        """Of a part, a class or a Python module."""
        if name in self._ignored or (id(owner), name) in self._seen:
            return
        self._seen.add((id(owner), name))
        value = inspect.getattr_static(owner, name, None)
        value = getattr(value, "__func__", value)
        if not callable(value) or isinstance(value, (nn.Module, types.WrapperDescriptorType)):
            return
        is_named = isinstance(owner, (type, types.ModuleType))
        if not is_named and name in ("proposal_matcher", "fg_bg_sampler"):  # Parts of their own.
            return
        while _package(value) == "torch" and hasattr(value, "__wrapped__"):
            value = value.__wrapped__
        is_same = name == "__call__" or getattr(value, "__name__", name) == name
        if _package(value) not in _TRUSTED or not (is_same or _package(value) == "torch_bridge"):
            self.found.append(f"{(owner if is_named else type(owner)).__name__}.{name}")
        elif _package(value) == "torchvision" and isinstance(value, type):
            for method in [*vars(value)]:
                self.attribute(value, method)
        elif _package(value) == "torchvision" and isinstance(value, types.FunctionType):
            self._within(value, None if is_named else owner)

    def _within(self, function: types.FunctionType, part: object) -> None:
        home = sys.modules[_home(function)]
        names = _names_in(home.__name__).get(function.__qualname__, [])
        used = (vars(home).get(name) for name in names)
        modules = [x for x in used if isinstance(x, types.ModuleType)]
        owners = [home, *(x for x in modules if x.__name__.startswith("torchvision."))]
        for name in names:
            for owner in owners:
                if name in vars(owner):
                    self.attribute(owner, name)
            if hasattr(type(part), name) and not hasattr(nn.Module, name) and name != "forward":
                self.attribute(part, name)


def skipped_hooks(module: nn.Module, name: str) -> list[str]:
    """PyTorch's own hooks for every module, such as its profilers', only look."""
    return [
        f"the hook {getattr(hook, '__name__', type(hook).__name__)} on {name}"
        for hook in private.hooks_of(module)
        if not _home(getattr(hook, "__func__", hook)).startswith(("torch.utils.", "torch.distr"))
    ]


def skipped_code(detector: nn.Module, parts: Subtraces, is_training: bool) -> list[str]:
    search = _Search(is_training)
    for path, (kind, methods) in parts.items():
        search.part(detector, path, kind, methods)
    return [*dict.fromkeys(search.found)]

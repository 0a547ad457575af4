"""Sends the usual call of a library's `autograd.Function` straight to a differentiable function."""

import functools
import sys
from collections.abc import Callable
from typing import Any

import torch

from torch_bridge import _torch_private as private
from torch_bridge._accelerate.patches import PATCHES
from torch_bridge._accelerate.site import Site
from torch_bridge._typing import Function


@functools.cache
def _alias_of(site: Site, name: str, ours: Function) -> Any:
    """For the class's bound `apply`. Dynamo would pass by a method of that name."""
    owner, fitted = site.find(name), site.fitted(f"{name}.forward", ours, skipped=1)
    homes = f"{site.adapter.library}.", "torch."  # The second decorates `backward`.
    is_unpatched = site.unpatched(f"{name}.forward", f"{name}.backward", homes=homes)
    private.constant_to_dynamo(is_unpatched)

    def alias(*args: Any, **kwargs: Any) -> Any:
        if PATCHES.is_active and not torch.jit.is_tracing() and is_unpatched():
            return fitted(*args, **kwargs)
        return super(owner, owner).apply(*args, **kwargs)

    return alias


def _shorten(site: Site, package: str, name: str, ours: Function) -> None:
    """With the module's and the package's names for its `apply`."""
    if not site.fitted(f"{name}.forward", ours, skipped=1):
        return
    owner, alias = site.find(name), _alias_of(site, name, ours)

    def apply(cls: Any, *args: Any, **kwargs: Any) -> Any:
        return (alias if cls is owner else super(owner, cls).apply)(*args, **kwargs)

    PATCHES.put(owner, "apply", classmethod(apply))
    for module in filter(None, (site.module, sys.modules.get(package))):
        for key, value in [*vars(module).items()]:
            if getattr(value, "__self__", None) is owner:
                alias.__module__, alias.__qualname__ = owner.__module__, key  # For pickles.
                PATCHES.put(module, key, alias)
    PATCHES.cover(f"{site.module.__name__}.{name}")


def shortening(package: str, **functions: Function) -> Callable[[Site], None]:
    def adapt(site: Site) -> None:
        for name, ours in functions.items():
            _shorten(site, package, name, ours)

    return adapt

"""Export for libtorch, through AOTInductor."""

import os
from collections.abc import Mapping
from typing import Any

import torch

from torch_bridge import _torch_private as private
from torch_bridge._convert.capture.python_state import EXPORT_LOCK, PythonState
from torch_bridge._core.as_node import ForLibtorch
from torch_bridge._deploy import with_kernels

__all__ = ["export"]


def export(
    model: torch.nn.Module | torch.export.ExportedProgram,
    args: tuple[object, ...],
    path: str | os.PathLike[str],
    *,
    inductor_configs: Mapping[str, object] | None = None,
    **options: Any,
) -> str:
    """Compiles a package in which what `accelerate()` serves runs on our kernels too.

    Our own operators do so in any package of AOTInductor. A program in C++ must load
    `xla_ops.runtime_library("libtorch")` before the package, and one in Python import torch_bridge.

    Args:
        model: A module, or an exported program.
        args: Example inputs. An exported program has its own.
        path: Where to save. It must end in `.pt2`.
        inductor_configs: As in `aoti_compile_and_package`.
        **options: Those of `torch.export.export`, such as `kwargs` and `dynamic_shapes`.

    Returns:
        The path.

    Examples:
        >>> inputs = torch.ones(1, 1, 8, 8), torch.tensor([[0.0, 0, 0, 4, 4]])
        >>> torch_bridge.libtorch.export(ops.RoIAlign(2, 1.0, 2), inputs, "a.pt2")  # doctest: +SKIP
        'a.pt2'
    """
    state = PythonState(model if isinstance(model, torch.nn.Module) else None)
    with EXPORT_LOCK, state.applied(), with_kernels(ForLibtorch()):
        if isinstance(model, torch.nn.Module):
            model = torch.export.export(model, args, **options)
        return private.compile_package(model, os.fspath(path), dict(inductor_configs or {}))

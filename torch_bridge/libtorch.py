"""Export for libtorch, through AOTInductor."""

import os
from collections.abc import Mapping
from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols

from torch_bridge import _torch_private as private
from torch_bridge._convert.capture.python_state import EXPORT_LOCK, PythonState
from torch_bridge._core.as_node import ForLibtorch
from torch_bridge._core.package_checks import input_check, with_error_check
from torch_bridge._deploy import with_kernels

__all__ = ["export"]


def _convolves_a_varying_batch(program: torch.export.ExportedProgram) -> bool:
    """As a mask head does, on the boxes that NMS has kept."""
    graphs = (
        x.graph for x in program.graph_module.modules() if isinstance(x, torch.fx.GraphModule)
    )
    return any(
        str(node.target).startswith(("aten.conv", "aten._conv"))
        and free_unbacked_symbols(node.meta["val"])
        for graph in graphs
        for node in graph.nodes
    )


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
        configs = dict(inductor_configs or {})
        if _convolves_a_varying_batch(model):
            # Inductor would give it channels last, and read its result as if they came first.
            configs["layout_optimization"] = False
        return private.compile_package(
            model, os.fspath(path), configs, input_check, with_error_check
        )

"""ONNX export of models that use our operators or torchvision's: as standard nodes, or as ours."""

import contextlib
import functools
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import torch

from torch_bridge._torch_private import OpOverload

try:
    import onnx
    import onnxscript  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        f'ONNX export needs {error.name}: pip install "xla-ops[onnx]"'
    ) from None

from torch_bridge import _torch_private as private
from torch_bridge import decomp
from torch_bridge._convert.capture.python_state import EXPORT_LOCK, PythonState
from torch_bridge._core.as_node import ForOnnx
from torch_bridge._core.registry import registry as ours
from torch_bridge._core.stock import namesake_of, stock_operators
from torch_bridge._deploy import with_kernels
from torch_bridge.onnx import _exporter_private as exporter
from torch_bridge.onnx._broadcasts import lengthen_runs
from torch_bridge.onnx._generic import GENERIC_NODE
from torch_bridge.onnx._nesting import translation_of
from torch_bridge.onnx._nodes import AsNodes
from torch_bridge.onnx._precision import keep_coordinates_exact
from torch_bridge.onnx._resizing import RESIZING

__all__ = [
    "decomposition_table",
    "export",
    "implemented_overloads",
    "preserved_ops",
    "translation_table",
]

Table = dict[Callable[..., object], Callable[..., Any]]


@functools.cache
def _own_translation(op: OpOverload) -> Callable[..., Any]:
    """For an operator of ours, or torchvision's namesake."""
    compute = ours[namesake_of(op)].compute
    return translation_of(
        op, functools.cache(lambda opset: functools.partial(compute, AsNodes(opset)))
    )


def translation_table() -> Table:
    """The value for `custom_translation_table` in `torch.onnx.export`.

    It covers our operators, torchvision's if that is imported, and any custom operator that has an
    entry in `decomp.decomposition_table`.

    Returns:
        An ONNX function for each overload.

    Examples:
        >>> torch.ops.xla_ops.nms.default in torch_bridge.onnx.translation_table()
        True
    """
    table: Table = {op: _own_translation(op) for op in (*ours, *stock_operators())}
    table |= cast(Table, RESIZING)
    # The exporter lacks it, and transformers' detectors check their shapes with it.
    table[private.is_all_true] = translation_of(private.is_all_true, lambda _: torch.all)
    known = torch.export.default_decompositions()
    for op, function in decomp.decomposition_table.items():
        if op.namespace != "aten" and op not in table and op not in known:
            table[op] = translation_of(op, lambda _, function=function: function)
    return table


def implemented_overloads(registry: exporter.ONNXRegistry | None = None) -> set[OpOverload]:
    """The operators that have an ONNX function.

    Args:
        registry: One of the exporter's `ONNXRegistry`s. By default its own, with
            `translation_table()`.

    Returns:
        Their overloads.

    Examples:
        >>> torch.ops.aten.relu.default in torch_bridge.onnx.implemented_overloads()
        True
    """
    if registry is None:
        registry = exporter.registry_with(translation_table())
    return {
        cast(OpOverload, entry.fx_target)
        for entries in registry.functions.values()
        for entry in entries
    }


def preserved_ops() -> set[OpOverload]:
    """The composite operators that are kept whole, since ONNX has better than their parts.

    Returns:
        The overloads of the upsampling operators, `group_norm` and `instance_norm`.

    Examples:
        >>> torch.ops.aten.upsample_nearest2d.vec in torch_bridge.onnx.preserved_ops()
        True
    """
    aten = torch.ops.aten
    modes = "nearest1d nearest2d nearest3d linear1d bilinear2d bicubic2d trilinear3d"
    newer = "nearest_exact1d nearest_exact2d nearest_exact3d bilinear2d_aa bicubic2d_aa"
    packets = [getattr(aten, f"upsample_{mode}") for mode in modes.split()]
    packets += [getattr(aten, f"_upsample_{mode}") for mode in newer.split()]
    resizes = {overload for packet in packets for overload in (packet.default, packet.vec)}
    return resizes | {aten.group_norm.default, aten.instance_norm.default}


def decomposition_table(registry: exporter.ONNXRegistry | None = None) -> Table:
    """PyTorch's decompositions and ours, without the operators of `implemented_overloads`.

    Args:
        registry: One of the exporter's `ONNXRegistry`s. By default its own, with
            `translation_table()`.

    Returns:
        A function for each overload.

    Examples:
        >>> torch.ops.aten.relu.default in torch_bridge.onnx.decomposition_table()
        False
    """
    kept = implemented_overloads(registry)
    table = {**private.all_decompositions(), **decomp.decomposition_table}
    return {
        op: f for op, f in table.items() if isinstance(op, private.OpOverload) and op not in kept
    }


def export(
    model: torch.nn.Module | torch.export.ExportedProgram,
    args: tuple[object, ...] = (),
    path: str | os.PathLike[str] | None = None,
    *,
    kernels: bool = False,
    custom_translation_table: Table | None = None,
    **options: Any,
) -> torch.onnx.ONNXProgram:
    """`torch.onnx.export` with our translations. It writes a checked model, or nothing.

    Args:
        model: A module, or an exported program.
        args: Example inputs.
        path: Where to save. Weights go in the same file, unless they pass 2 GB or
            `external_data=True`.
        kernels: Writes nodes that run our kernels, also for what `accelerate()` serves in a stock
            model. The runtime must then load `xla_ops.runtime_library`.
        custom_translation_table: Further translations, which win over ours.
        **options: Those of `torch.onnx.export`, such as `dynamic_shapes` and `opset_version`.

    Returns:
        The exporter's program.

    Raises:
        ValueError: If `opset_version` is too old for an operator.

    Examples:
        >>> inputs = torch.ones(1, 1, 8, 8), torch.tensor([[0.0, 0, 0, 4, 4]])
        >>> program = torch_bridge.onnx.export(ops.RoIAlign(2, 1.0, 2).eval(), inputs)
        >>> "RoiAlign" in [node.op_type for node in program.model.graph]
        True
    """
    options = {"verbose": False} | options
    saving = {
        "external_data": options.pop("external_data", False),
        "include_initializers": options.pop("export_params", True),
        "keep_initializers_as_inputs": options.pop("keep_initializers_as_inputs", False),
    }
    table = translation_table() | GENERIC_NODE | (custom_translation_table or {})
    # Or a tensor that the model caches while it is traced would stay there, as a fake one.
    state = PythonState(model if isinstance(model, torch.nn.Module) else None)
    serving = with_kernels(ForOnnx(), custom_translation_table or ()) if kernels else None
    with EXPORT_LOCK, state.applied(), serving or contextlib.nullcontext():
        program = torch.onnx.export(
            model, args, dynamo=True, custom_translation_table=table, **options
        )
    assert program is not None
    _check_opset(program, table, options.get("opset_version"))
    lengthen_runs(program.model.graph)
    keep_coordinates_exact(program.model.graph)
    target = Path(path or "model.onnx").absolute()
    with tempfile.TemporaryDirectory(dir=target.parent if path else None) as folder:
        staged = Path(folder, target.name)
        program.save(staged, **saving)
        onnx.checker.check_model(staged)
        # The model goes last, so that it never stands without its weights.
        for file in sorted(staged.parent.iterdir(), key=staged.__eq__) if path else []:
            file.replace(target.with_name(file.name))
    return program


def _check_opset(program: Any, table: Table, wanted: int | None) -> None:
    """Where it cannot convert to an old opset, the exporter only logs that and keeps its own."""
    if wanted is None or program.model.opset_imports[""] == wanted:
        return
    nodes = {node.op_type for graph in program.model.graphs() for node in graph if not node.domain}
    newer = [
        n for n in nodes if onnx.defs.get_schema(n, exporter.BASE_OPSET).since_version > wanted
    ]
    ours = {
        str(node.target) for node in program.exported_program.graph.nodes if node.target in table
    }
    raise ValueError(
        f"opset_version {wanted} is too old for {', '.join(sorted(ours) + sorted(newer))}:"
        f" use {exporter.BASE_OPSET} or later"
    )

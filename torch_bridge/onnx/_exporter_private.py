"""Every private name of PyTorch's ONNX exporter that this package uses, each with a test."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch.fx.experimental import _config
from torch.onnx._internal.exporter import _constants, _core, _registration

ONNXRegistry = _registration.ONNXRegistry
# The exporter writes this opset, and then converts to the one that is asked for.
BASE_OPSET: int = _constants.TORCHLIB_OPSET
TORCH_DTYPES = {onnx: dtype for dtype, onnx in _core._TORCH_DTYPE_TO_ONNX.items()}


def registry_with(translations: Mapping[Any, Callable[..., Any]]) -> Any:
    registry = ONNXRegistry.from_torchlib()
    for op, translation in translations.items():
        registry.register_op(op, translation)
    return registry


def translate(module: torch.nn.Module, args: Any, dynamic_shapes: Any, registry: Any) -> Any:
    """The exporter's first two steps, on a registry that need not be built again."""
    with _config.patch(backed_size_oblivious=True):  # type: ignore[attr-defined]
        program = torch.export.export(
            module,
            args,
            dynamic_shapes=dynamic_shapes,
            prefer_deferred_runtime_asserts_over_guards=True,
        )
    return _core.exported_program_to_ir(program, registry=registry)

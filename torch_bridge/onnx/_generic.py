"""The generic node in ONNX. ffi/adapters/node.h has the same names."""

from collections.abc import Callable
from typing import Any

from onnxscript import evaluator, ir, opset18

from torch_bridge._core.description import entries_of, numbers_in
from torch_bridge._core.namespace import DTYPES
from torch_bridge._core.node import NODE
from torch_bridge.onnx import _exporter_private as exporter
from torch_bridge.onnx._precision import OURS

DOMAIN, TYPE = "needs.xla_ops.runtime_library", "XlaOpsCall"
_ONNX_DTYPES = {dtype: onnx for onnx, dtype in exporter.TORCH_DTYPES.items()}


# The exporter reads these annotations, and takes only `Any` for a value.
def _translate(operands: Any, sizes: Any, target: str, description: str) -> Any:
    inputs = [*operands]
    if sizes:
        one = opset18.Constant(value_ints=[1])
        inputs.append(opset18.Concat(*(opset18.Reshape(n, one) for n in sizes), axis=0))
    results = entries_of(description, "result")
    attributes = {"target": target, "description": description}
    node = ir.node(TYPE, inputs, attributes, domain=DOMAIN, version=1, num_outputs=len(results))
    node.metadata_props[OURS] = "1"
    for output, fields in zip(node.outputs, results, strict=True):
        output.dtype = _ONNX_DTYPES[DTYPES[fields["type"]]]
        output.shape = ir.Shape(numbers_in(fields["shape"]))
    recorder: Any = evaluator.default()
    recorder.nodes.append(node)
    return [*node.outputs]


GENERIC_NODE: dict[Any, Callable[..., Any]] = {NODE: _translate}

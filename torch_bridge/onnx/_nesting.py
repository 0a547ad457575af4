"""Turns a PyTorch function into an ONNX translation, by exporting it for the operands at hand."""

import functools
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from onnxscript import evaluator, ir, opset18
from onnxscript.ir.passes import common as passes
from torch import Tensor

from torch_bridge import _torch_private as private
from torch_bridge.onnx import _exporter_private as exporter
from torch_bridge.onnx._generic import GENERIC_NODE
from torch_bridge.onnx._nodes import HELPERS
from torch_bridge.onnx._precision import OURS

_DOMAIN = "xla_ops.inlined"
# In OpenVINO the first of each pair is true beside NaN.
_MIRRORED = {"Greater": "Less", "GreaterOrEqual": "LessOrEqual"}
_numbers = itertools.count()


@dataclass(frozen=True)
class _Operand:
    """A tensor argument. Each size is a number, or the name of a symbol."""

    dtype: torch.dtype
    shape: tuple[int | str, ...]
    # Whether it stands for a symbolic integer, which is its length.
    is_size: bool = False


def _described(op: Any, argument: Any, value: Any, values: list[ir.Value]) -> Any:
    """A hashable form of an argument. Its tensors go to `values`."""
    if isinstance(value, (list, tuple)):
        return tuple(_described(op, argument, entry, values) for entry in value)
    if isinstance(value, ir.DataType):
        return exporter.TORCH_DTYPES[value]
    if not isinstance(value, ir.Value):
        return value
    if str(argument.type) in ("int", "Optional[int]", "List[int]"):
        length = opset18.Reshape(value, opset18.Constant(value_ints=[1]))
        values.append(opset18.ConstantOfShape(length))
        return _Operand(torch.float32, (f"size {len(values)}",), is_size=True)
    if "Tensor" not in str(argument.type) or value.shape is None or value.dtype is None:
        raise NotImplementedError(f"{op}: for ONNX, {argument.name} must be a constant")
    values.append(value)
    sizes = tuple(size if isinstance(size, int) else str(size) for size in value.shape)
    return _Operand(exporter.TORCH_DTYPES[value.dtype], sizes)


def _substituted(arg: Any, replace: Callable[[_Operand], Any]) -> Any:
    if isinstance(arg, tuple):
        return [_substituted(entry, replace) for entry in arg]
    return replace(arg) if isinstance(arg, _Operand) else arg


@functools.cache
def _registry() -> Any:
    return exporter.registry_with(HELPERS | GENERIC_NODE)


@functools.lru_cache(256)
def _exported(function: Callable[..., Any], args: Any, keywords: tuple[str, ...]) -> Any:
    """A graph that holds no function, no initializer and no name of a symbol."""
    operands: list[_Operand] = []
    _substituted(args, operands.append)

    class Wrapper(torch.nn.Module):
        def forward(self, tensors: list[Tensor]) -> Any:
            given = iter(tensors)
            values = _substituted(
                args, lambda o: next(given).shape[0] if o.is_size else next(given)
            )
            split = len(values) - len(keywords)
            return function(*values[:split], **dict(zip(keywords, values[split:], strict=True)))

    # Large enough for any convolution's window, and all different.
    symbols = sorted({size for o in operands for size in o.shape if isinstance(size, str)})
    sizes: dict[Any, Any] = {symbol: 1009 + 2 * i for i, symbol in enumerate(symbols)}
    tensors = [
        torch.empty([sizes.get(size, size) for size in o.shape], dtype=o.dtype, device="meta")
        for o in operands
    ]
    auto = torch.export.Dim.AUTO
    shapes = [{i: auto for i, size in enumerate(o.shape) if size in sizes} for o in operands]
    model = exporter.translate(Wrapper(), (tensors,), (shapes,), _registry())
    passes.InlinePass()(model)
    lifted = [
        ir.node("Constant", [], {"value": value.const_value})
        for value in model.graph.initializers.values()
    ]
    for node, value in zip(lifted, list(model.graph.initializers.values()), strict=True):
        ir.convenience.replace_all_uses_with(value, node.outputs[0])
        del model.graph.initializers[value.name]
    if lifted:
        model.graph.insert_before(model.graph[0], lifted)
    for graph in model.graphs():
        for node in graph:
            node.metadata_props[OURS] = "1"
            if node.op_type in _MIRRORED:
                node.op_type, (left, right) = _MIRRORED[node.op_type], node.inputs
                node.replace_input_with(0, right)
                node.replace_input_with(1, left)
        for value in (*graph.inputs, *(output for node in graph for output in node.outputs)):
            if value.shape is not None:
                value.shape = ir.Shape([s if isinstance(s, int) else None for s in value.shape])
    return ir.to_proto(model.graph)


def translation_of(op: Any, function_for: Callable[..., Any]) -> Callable[..., Any]:
    """`function_for(opset)` gives a function of the operator's arguments."""
    schema = private.schema_of(op)

    def translate(*args: Any, **kwargs: Any) -> Any:
        recorder: Any = evaluator.default()
        values: list[ir.Value] = []
        named = {argument.name: argument for argument in schema.arguments}
        pairs = [
            *zip(schema.arguments, args, strict=False),
            *((named[k], v) for k, v in kwargs.items()),
        ]
        described = tuple(_described(op, argument, value, values) for argument, value in pairs)
        graph = ir.from_proto(
            _exported(function_for(recorder.opset.version), described, tuple(kwargs))
        )
        graph.opset_imports[""] = exporter.BASE_OPSET
        body = ir.Function(_DOMAIN, f"call_{next(_numbers)}", graph=graph, attributes=[])
        call = ir.Node(_DOMAIN, body.name, values, num_outputs=len(graph.outputs))
        call.metadata_props[OURS] = "1"  # It stays a call if the model is not optimised.
        recorder.functions[body.identifier()] = body
        recorder.nodes.append(call)
        is_single = [str(result.type) for result in schema.returns] == ["Tensor"]
        return call.outputs[0] if is_single else list(call.outputs)

    translate.__name__ = op.name()
    return translate

"""Keeps coordinates in float32 where OpenVINO computes in bfloat16, as it does by default on some
processors. With 8 bits, a position past 256 is not even the right pixel.

ONNX has no mark for that. But OpenVINO leaves in float32 each node that reaches an output without
passing a product, so an output is given a zero that is computed from each such node of ours.
"""

import numpy as np
from onnxscript import ir

# The key in the metadata of the nodes that our operators became.
OURS = "xla_ops.float32"
# No search passes these: they run in bfloat16 anyway, or may be folded into a constant.
_BARRIERS = {
    *("Attention", "Conv", "ConvInteger", "ConvTranspose", "Einsum", "Gemm", "GRU", "LSTM"),
    *("MatMul", "MatMulInteger", "MaxRoiPool", "Resize", "RNN", "Shape", "Size"),
}


def add_sources(value: ir.Value | None, reached: set[ir.Node]) -> None:
    waiting = [value]
    while waiting:
        node = (value := waiting.pop()) and value.producer()
        if node is not None and node not in reached and node.op_type not in _BARRIERS:
            reached.add(node)
            waiting += node.inputs
            for attribute in node.attributes.values():
                if attribute.type == ir.AttributeType.GRAPH:
                    waiting.extend(attribute.value.outputs)


def _exposed(graph: ir.Graph) -> list[ir.Value]:
    """As few values as cover those of our nodes that OpenVINO would narrow."""
    reached: set[ir.Node] = set()
    for output in graph.outputs:
        add_sources(output, reached)
    found = []
    for node in reversed(graph):
        is_passed = node in reached or node.op_type in (*_BARRIERS, "Constant")
        if OURS in node.metadata_props and not is_passed and _has_floats(node):
            found.append(max(node.outputs, key=lambda x: len(x.uses())))
            add_sources(found[-1], reached)
    return found


def _has_floats(node: ir.Node) -> bool:
    values = (x for x in (*node.inputs, *node.outputs) if x is not None)
    return any(x.dtype is None or x.dtype.is_floating_point() for x in values)


def keep_coordinates_exact(graph: ir.Graph) -> None:
    """No result changes. It costs a few tiny nodes, and one pass over the smallest output."""
    computed = [x for x in graph.outputs if x.producer() is not None]
    if not (computed and (exposed := _exposed(graph))):
        return

    def add(kind: str, *inputs: ir.Value, **attributes: object) -> ir.Value:
        graph.append(node := ir.node(kind, inputs, attributes))
        node.outputs[0].name = f"{OURS}.{len(graph)}"
        return node.outputs[0]

    start, stop, flat = (add("Constant", value_ints=[n]) for n in (0, 1, -1))
    # The first element of each, if it has one. No magnitude is below 0.
    firsts = [add("Slice", add("Reshape", x, flat), start, stop) for x in exposed]
    nought = add("Constant", value=ir.tensor(np.zeros(1, np.float32)))
    floats = add("Concat", nought, *(add("Cast", x, to=ir.DataType.FLOAT) for x in firsts), axis=0)
    flags = add("Cast", add("Less", add("Abs", floats), nought), to=ir.DataType.FLOAT)
    zero = add("ReduceMax", flags, keepdims=0)

    output = min(computed, key=_cost)
    dtype = output.dtype or ir.DataType.FLOAT
    tied = add("Or" if dtype == ir.DataType.BOOL else "Sub", output, add("Cast", zero, to=dtype))
    tied.name, output.name = output.name, tied.name
    tied.type, tied.shape = output.type, output.shape
    for place in [i for i, x in enumerate(graph.outputs) if x is output]:
        graph.outputs[place] = tied


def _cost(output: ir.Value) -> tuple[bool, float]:
    """Floats come first, since OpenVINO may subtract integers as floats."""
    sizes = [n if isinstance(n, int) else 100 for n in output.shape or ()]
    return output.dtype != ir.DataType.FLOAT, float(np.prod(sizes))

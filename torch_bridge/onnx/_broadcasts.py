"""Speeds up the arithmetic on the points that our kernels sample at.

A runtime broadcasts one run of elements at a time, and for `points / sizes` a run is one (x, y).
That took as long as attention itself. Repeating the small operand first gives longer runs.
"""

import math

from onnxscript import ir

from torch_bridge.onnx._generic import DOMAIN
from torch_bridge.onnx._precision import add_sources

_SHORT_RUN, _LONG_RUN = 4, 32


def _last_sizes(small: ir.Shape, whole: ir.Shape) -> list[int] | None:
    """Those of `whole` to repeat it to, if that helps and it stays the smaller."""
    sizes, last = [*[1] * (len(whole) - len(small)), *small], list[int]()
    run = None
    for own, size in zip(sizes[::-1], whole[::-1], strict=True):
        if math.prod(last) >= _LONG_RUN or not isinstance(size, int):
            break
        run = math.prod(last) if run is None and own != size else run
        last.insert(0, size)
    is_smaller = any(a == 1 and b != 1 for a, b in zip(sizes[: -len(last)], whole, strict=False))
    return last if run and 1 < run <= _SHORT_RUN and is_smaller else None


def lengthen_runs(graph: ir.Graph) -> None:
    """No result changes."""
    sources: set[ir.Node] = set()
    for node in graph:
        if node.domain == DOMAIN:
            add_sources(node.outputs[0], sources)
    for node in [n for n in graph if n in sources and n.op_type in ("Add", "Sub", "Mul", "Div")]:
        whole = node.outputs[0]
        for place, operand in enumerate(node.inputs):
            if operand.shape and whole.shape and (last := _last_sizes(operand.shape, whole.shape)):
                sizes = ir.node("Constant", [], {"value_ints": last})
                repeated = ir.node("Expand", [operand, *sizes.outputs])
                for new in (sizes, repeated):
                    new.outputs[0].name = f"{whole.name}.{new.op_type}{place}"
                graph.insert_before(node, [sizes, repeated])
                node.replace_input_with(place, repeated.outputs[0])

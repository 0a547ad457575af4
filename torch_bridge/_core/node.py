"""The generic node, as which an operator leaves for libtorch, ONNX Runtime or OpenVINO."""

import functools
from typing import Any

import torch
import xla_ops_ffi
from torch import Tensor

from torch_bridge._core import handler_call, launch
from torch_bridge._core.description import attributes_in, entries_of, numbers_in
from torch_bridge._core.handler_call import (
    ForeignCall,
    HandlerCall,
    Layout,
    Result,
    in_memory_order,
    in_usual_order,
    signature_of,
)
from torch_bridge._core.namespace import DTYPES

# Those that the graph computes. AOTInductor cannot pass an empty list.
Sizes = list[int] | None
# A libtorch without our library prints this name, so it says what is missing.
_NAME = "call.needs_xla_ops_runtime_library"
_LIBRARY = torch.library.Library("xla_ops_node", "FRAGMENT")
if xla_ops_ffi.is_first_to_define_node():
    _LIBRARY.define(
        f"{_NAME}(Tensor[] operands, SymInt[]? sizes, str target, str description) -> Tensor[]"
    )
NODE = torch.ops.xla_ops_node.call.needs_xla_ops_runtime_library


def _blanks(sizes: Sizes, description: str, device: torch.device) -> list[Tensor]:
    computed = iter(sizes or ())
    return [
        torch.empty(
            [next(computed) if n is None else n for n in numbers_in(fields["shape"])],
            dtype=DTYPES[fields["type"]],
            device=device,
        )
        for fields in entries_of(description, "result")
    ]


@torch.library.register_fake(NODE, lib=_LIBRARY)
def _(operands: list[Tensor], sizes: Sizes, target: str, description: str) -> list[Tensor]:
    return _blanks(sizes, description, operands[0].device)


@functools.lru_cache(1024)
def _layouts(description: str, kind: str) -> list[Layout]:
    orders: Any = (numbers_in(x.get("order", "")) for x in entries_of(description, kind))
    return [tuple(order) or None for order in orders]


def _prepare(operands: list[Tensor], sizes: Sizes, description: str) -> HandlerCall:
    layouts = _layouts(description, "result")
    blanks = map(in_usual_order, _blanks(sizes, description, torch.device("meta")), layouts)
    results = [Result(x.shape, x.dtype, o) for x, o in zip(blanks, layouts, strict=True)]
    described = enumerate(entries_of(description, "result"))
    aliases = {int(fields["alias"]): i for i, fields in described if "alias" in fields}
    kind = ForeignCall if entries_of(description, "foreign") else HandlerCall
    layouts, attributes = _layouts(description, "operand"), attributes_in(description)
    return kind(operands[0].device, operands, layouts, results, attributes, aliases)


def _run(operands: list[Tensor], sizes: Sizes, target: str, description: str) -> list[Tensor]:
    """So that a package loads in Python with no compiler. The library's kernel wins over this."""
    operands = [*map(in_usual_order, operands, _layouts(description, "operand"))]
    found = signature_of((operands, sizes))
    if not found or (call := launch.PREPARED.get(key := (description, found[0]))) is None:
        call = _prepare(operands, sizes, description)
        if found:
            launch.remember(key, call)
    try:
        handler = launch.handler_of(target, handler_call.platform_of(operands[0].device))
    except KeyError:
        raise RuntimeError(
            f"{target} has no handler for {operands[0].device}. Import the package that defines it"
        ) from None
    return [*map(in_memory_order, call.run(handler, operands), _layouts(description, "result"))]


_LIBRARY.impl(_NAME, _run, "CompositeExplicitAutograd")

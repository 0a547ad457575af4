"""`out_dtype` for PyTorch, and the move of existing programs onto it."""

from collections.abc import Sequence
from typing import Any, TypeVar

import torch
from torch import Tensor, fx

from torch_bridge import _torch_private as private
from torch_bridge._core.library import Overload
from torch_bridge._out_dtype.operators import OVERLOADS, aten
from torch_bridge._torch_private import OpOverload
from xla_ops.extend.checks import bad_argument

Program = TypeVar("Program", torch.export.ExportedProgram, torch.nn.Module)

_TENSOR_AND_SCALAR = ((aten.mul.Tensor, aten.mul.Scalar), (aten.div.Tensor, aten.div.Scalar))


def _refusal(op: object) -> Exception:
    if not isinstance(op, private.OpOverload):
        wanted = "be an OpOverload, such as torch.ops.aten.mm.default"
    elif private.schema_of(op).is_mutable:
        wanted = "not mutate its arguments"
    elif [str(result.type) for result in private.schema_of(op).returns] != ["Tensor"]:
        wanted = "return a single tensor"
    else:
        wanted = f"be one of {', '.join(map(str, OVERLOADS))}"
    return bad_argument("out_dtype", "op", wanted, op)


def _overload_for(op: OpOverload, args: Sequence[object]) -> Overload:
    if not isinstance(op, private.OpOverload) or op not in OVERLOADS:
        raise _refusal(op)
    # ATen takes a number for the tensor of these two, and exported programs hold such calls.
    for of_tensor, of_scalar in _TENSOR_AND_SCALAR:
        if op is of_tensor and len(args) == 2 and not isinstance(args[1], Tensor):
            return OVERLOADS[of_scalar]
    return OVERLOADS[op]


def out_dtype(op: OpOverload, dtype: torch.dtype, *args: object) -> Tensor:
    """Promotes the operands together with `dtype`, runs `op` on them, and casts to `dtype`.

    Args:
        op: `linear`, `mm`, `conv2d` or `convolution` of `torch.ops.aten`, in the `default`
            overload; or `mul` or `div`, in the `Tensor` or `Scalar` overload.
        dtype: The type of the result. Integers wrap. Floats are truncated toward zero and saturate,
            and NaN becomes 0.
        *args: The arguments of `op`.

    Returns:
        The operator's result, as `dtype`. It has no derivative.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> bytes, mm = torch.full((1, 64), 127, dtype=torch.int8), torch.ops.aten.mm.default
        >>> torch_bridge.out_dtype(mm, torch.int32, bytes, bytes.T).item()
        1032256
    """
    overload = _overload_for(op, args)
    if op is aten.conv2d.default:  # A schema repeats a lone integer, but not a symbolic one.
        pairs = [
            [size] * 2 if isinstance(size, (int, torch.SymInt)) else size for size in args[3:6]
        ]
        args = (*args[:3], *pairs, *args[6:])
    return overload(dtype, *args)


def replace_out_dtype(program: Program) -> Program:
    """Moves PyTorch's own `out_dtype` nodes onto our kernels, in place.

    Args:
        program: An exported program, or a module that is or holds a `torch.fx.GraphModule`.

    Returns:
        The same object.

    Raises:
        ValueError: If it holds no graph.

    Examples:
        >>> from torch.fx.experimental.proxy_tensor import make_fx
        >>> bytes, mm = torch.full((1, 64), 127, dtype=torch.int8), torch.ops.aten.mm.default
        >>> stock = torch.ops.higher_order.out_dtype
        >>> graph = make_fx(lambda x: stock(mm, torch.int32, x, x.T))(bytes)
        >>> "xla_ops.out_dtype" in torch_bridge.replace_out_dtype(graph).code
        True
    """
    root = program if isinstance(program, torch.nn.Module) else program.graph_module
    modules = [m for m in root.modules() if isinstance(getattr(m, "graph", None), fx.Graph)]
    if not modules:
        wanted = "hold a graph, as the result of torch.export.export does"
        raise bad_argument("replace_out_dtype", "program", wanted, type(program).__name__)
    for module in modules:
        graph: Any = module.graph
        for node in graph.find_nodes(op="call_function", target=private.pytorchs_out_dtype):
            op, dtype, *args = node.args
            values = [a.meta.get("val", Tensor()) if isinstance(a, fx.Node) else a for a in args]
            node.target, node.args = _overload_for(op, values).op, (dtype, *args)
        if isinstance(module, fx.GraphModule):
            module.recompile()
    return program

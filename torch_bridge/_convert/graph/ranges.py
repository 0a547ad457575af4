"""The ranges of a graph's integers, by which the checks that cannot fail are dropped."""

import math
import operator
from typing import Any

import torch
from torch import fx

from torch_bridge._convert.graph.nodes import args_of, name_of, tensors_of

Range = tuple[float, float]
ANY: Range = (-math.inf, math.inf)
# Their results are elements of their first argument.
_MOVING = {
    *("alias", "clone", "view", "_unsafe_view", "permute", "unsqueeze", "squeeze", "expand"),
    *("repeat", "select", "slice", "index", "index_select", "gather", "cat", "split_with_sizes"),
    *("lift_fresh_copy", "detach", "_to_copy", "amax", "amin", "embedding", "flip"),
}
# Their second results are places along an axis of that argument.
_PLACING = {"sort": 1, "topk": 2, "max": 1, "min": 1, "cummax": 1, "cummin": 1}


def range_of(value: object) -> Range:
    """Of a node, a number or a list of those."""
    if isinstance(value, fx.Node):
        return value.meta.get("range", ANY)
    if isinstance(value, (list, tuple)):
        lows, highs = zip(*map(range_of, value), strict=True)
        return min(lows), max(highs)
    return (value, value) if isinstance(value, (int, float)) else ANY


def _places(node: fx.Node, position: int, default: int | None) -> Range:
    (x,) = tensors_of(args_of(node)[0])
    dim: Any = (
        args_of(node)[position]
        if len(args_of(node)) > position
        else node.kwargs.get("dim", default)
    )
    size = x.numel() if dim is None or not x.dim() else x.shape[dim]
    return (0, size - 1) if isinstance(size, int) else ANY


def _found(node: fx.Node) -> Range:
    name, args = name_of(node), args_of(node)
    if node.target is operator.getitem:
        if args[1] == 1 and (position := _PLACING.get(name_of(args[0]))):
            return _places(args[0], position, -1)
        return range_of(args[0])
    if name in _MOVING:
        return range_of(args[0])
    if name in ("argmax", "argmin"):
        return _places(node, 1, None)
    if name == "arange":
        is_falling = range_of(args[2:] or 1)[0] < 0
        return (
            range_of(args[:2]) if is_falling else (range_of(args[0])[0], range_of(args[1])[1] - 1)
        )
    if name == "randperm":
        return 0, range_of(args[0])[1] - 1
    if name == "where":
        return range_of(args[1:])
    if name == "clamp":
        (low, high), (least, most) = range_of(args[0]), (*args[1:], None, None)[:2]
        if least is not None:
            low, high = map(max, (low, high), range_of(least))
        if most is not None:
            low, high = map(min, (low, high), range_of(most))
        return low, high
    if name == "remainder" and range_of(args[1])[0] > 0:
        return 0, range_of(args[1])[1] - 1
    if name not in ("add", "sub", "mul", "div") or len(args) > 2 or "alpha" in node.kwargs:
        return ANY
    first, second = map(range_of, args)
    if not all(map(math.isfinite, first + second)) or (
        name == "div" and min(*first, second[0] - 1) < 0
    ):
        return ANY
    combine = operator.floordiv if name == "div" else getattr(operator, name)
    return range_of([combine(x, y) for x in first for y in second])


def note_ranges(module: fx.GraphModule) -> None:
    """Sets `meta["range"]` of whole numbers, where the node of a constant does not have it yet."""
    for node in module.graph.nodes:
        dtype = next((tensor.dtype for tensor in tensors_of(node)), torch.float32)
        if node.op != "call_function" or "range" in node.meta:
            continue
        if dtype.is_floating_point or dtype.is_complex:
            # Only the places that it gives beside its floats can have a range.
            continue
        low, high = _found(node)
        if dtype != torch.bool and torch.iinfo(dtype).min <= low <= high <= torch.iinfo(dtype).max:
            node.meta["range"] = low, high

"""What can be asked of a graph's nodes."""

from collections.abc import Iterator

import jax
import torch
from torch import Tensor, fx
from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols

from torch_bridge._typing import Args, PyTree

# What each node has given in JAX.
Values = dict[fx.Node, PyTree]
DOUBLES = (torch.float64, torch.complex128)
# Capture notes these in `meta["custom"]`: the line of the model that made a node, the numbers of
# the checkpoints around it, and the number of the backward pass that made it.
LINE, CHECKPOINTS, BACKWARD = "xla_ops_line", "xla_ops_checkpoints", "xla_ops_backward"
UNKNOWN_LINE = "an unknown line"


def args_of(node: fx.Node) -> Args:
    """Each operator's schema says what they are, which a type checker cannot know."""
    return node.args


def line_of(node: fx.Node) -> str:
    return node.meta.get("custom", {}).get(LINE, UNKNOWN_LINE)


def checkpoints_of(node: fx.Node) -> tuple[int, ...]:
    return tuple(node.meta.get("custom", {}).get(CHECKPOINTS, ()))


def name_of(node: fx.Node) -> str:
    """Of its operator, with no overload. It is empty for a Python function."""
    return getattr(getattr(node.target, "overloadpacket", None), "__name__", "")


def tensors_of(node: fx.node.Argument) -> list[Tensor]:
    """What it gives, as the tensors that export noted."""
    values = jax.tree.leaves(node.meta.get("val")) if isinstance(node, fx.Node) else []
    return [value for value in values if isinstance(value, Tensor)]


def has_float64(node: fx.Node) -> bool:
    return any(tensor.dtype in DOUBLES for tensor in tensors_of(node))


def has_dynamic_shape(node: fx.Node) -> bool:
    return any(free_unbacked_symbols(tensor.shape) for tensor in tensors_of(node))


def is_random(node: fx.Node) -> bool:
    return torch.Tag.nondeterministic_seeded in getattr(node.target, "tags", ())


def graph_modules(module: fx.GraphModule) -> Iterator[fx.GraphModule]:
    """It, and those of its branches and loops."""
    return (part for part in module.modules() if isinstance(part, fx.GraphModule))

"""Rules for `torch.vmap`, which make one call for the whole batch."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from torch import Tensor

from torch_bridge._core.launch import refuse_varying_length
from xla_ops.extend.operator import Operator

# (overload, batch, its named arguments) -> results, each with the batch as its first axis
VmapRule = Callable[..., Any]


@dataclass(frozen=True)
class Mapped:
    """An argument that differs over the batch, which is its first axis."""

    tensor: Tensor


@dataclass(frozen=True)
class Batch:
    size: int

    def stack(self, arg: Any) -> Any:
        """Gives a tensor the batch as its first axis, mapped or not. Leaves anything else."""
        if isinstance(arg, Mapped):
            return arg.tensor
        return arg.expand(self.size, *arg.shape) if isinstance(arg, Tensor) else arg

    def fold(self, arg: Any) -> Any:
        """Merges the batch into a tensor's own first axis."""
        arg = self.stack(arg)
        return arg.flatten(0, 1) if isinstance(arg, Tensor) else arg

    def unfold(self, results: Any, each: int) -> Any:
        if isinstance(results, Tensor):
            return results.unflatten(0, (self.size, each))
        return type(results)(self.unfold(result, each) for result in results)


def usual_vmap_rule(operator: Operator, is_trimmed: bool) -> VmapRule:
    if is_trimmed:
        return lambda *_: refuse_varying_length(operator, "so vmap cannot stack the results")
    if operator.operands[0].axes.startswith("..."):
        return lambda op, batch, args: op(*map(batch.stack, args))
    assert operator.splits_first_axis, f"{operator} needs a vmap rule of its own"
    return lambda op, batch, args: batch.unfold(
        op(*map(batch.fold, args)), batch.stack(args[0]).shape[1]
    )


def apply_vmap_rule(
    rule: VmapRule, op: Any, arguments: Any, info: Any, axes: Any, *args: Any
) -> Any:
    def mark(arg: Any, axis: Any) -> Any:
        if isinstance(arg, list):
            return list(map(mark, arg, axis or [None] * len(arg)))
        return arg if axis is None else Mapped(arg.movedim(axis, 0))

    return rule(op, Batch(info.batch_size), arguments(*map(mark, args, axes))), 0

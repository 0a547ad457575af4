"""Rules for `torch.vmap`, which make one call for the whole batch."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from torch import Tensor

# (operator, batch, *args) -> results, each with the batch as its first axis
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


def vmap_as_leading_axis(op: Any, batch: Batch, *args: Any) -> Any:
    """For an operator whose tensors may all have further leading axes."""
    return op(*map(batch.stack, args))


def apply_vmap_rule(rule: VmapRule, op: Any, info: Any, axes: Any, *args: Any) -> tuple[Any, int]:
    def mark(arg: Any, axis: Any) -> Any:
        if isinstance(arg, list):
            return list(map(mark, arg, axis or [None] * len(arg)))
        return arg if axis is None else Mapped(arg.movedim(axis, 0))

    return rule(op, Batch(info.batch_size), *map(mark, args, axes)), 0

"""Rules for `torch.vmap`, which make one call for the whole batch."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from torch_bridge._core.autograd import Arguments
from torch_bridge._core.direct import Results
from torch_bridge._core.launch import refuse_varying_length
from torch_bridge._core.namespace import tied
from torch_bridge._torch_private import OpOverload
from xla_ops.extend.operator import Operator

# (overload, batch, its named arguments) -> results, each with the batch as its first axis
VmapRule = Callable[[OpOverload, "Batch", Arguments], Results]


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

    def loop(self, op: OpOverload, args: Arguments) -> Results:
        """One call for each element."""
        if self.size == 0:
            return _of_no_elements(op, args)
        calls = (
            [x.tensor[i] if isinstance(x, Mapped) else x for x in args] for i in range(self.size)
        )
        each = [op(*call) for call in calls]
        if isinstance(each[0], Tensor):
            return torch.stack(each)
        return type(each[0])(map(torch.stack, zip(*each, strict=True)))

    def unfold(self, results: Results, each: int) -> Any:
        if isinstance(results, Tensor):
            return results.unflatten(0, (self.size, each))
        return (list if isinstance(results, list) else tuple)(
            [self.unfold(result, each) for result in results]
        )


def _of_no_elements(op: OpOverload, args: Arguments) -> Results:
    """No kernel runs. Meta tensors give the shapes."""

    def blank(arg: Any) -> object:
        if isinstance(arg, Mapped):
            return torch.empty(arg.tensor.shape[1:], dtype=arg.tensor.dtype, device="meta")
        return torch.empty_like(arg, device="meta") if isinstance(arg, Tensor) else arg

    given = (x.tensor if isinstance(x, Mapped) else x for x in args)
    tensors, found = [x for x in given if isinstance(x, Tensor)], op(*map(blank, args))
    each = [found] if isinstance(found, Tensor) else found
    results = tied([tensors[0].new_empty((0, *x.shape), dtype=x.dtype) for x in each], tensors)
    return results[0] if isinstance(found, Tensor) else type(found)(results)


def usual_vmap_rule(operator: Operator, is_trimmed: bool) -> VmapRule:
    if is_trimmed:
        return lambda *_: refuse_varying_length(operator, "so vmap cannot stack the results")

    def with_batch_axis(op: OpOverload, batch: Batch, args: Arguments) -> Results:
        if any(isinstance(args[i], Mapped) for i in operator.unbatched):
            return batch.loop(op, args)
        return op(*(x if i in operator.unbatched else batch.stack(x) for i, x in enumerate(args)))

    if operator.unbatched or operator.operands[0].axes.startswith("..."):
        return with_batch_axis
    assert operator.splits_first_axis, f"{operator} needs a vmap rule of its own"
    return lambda op, batch, args: batch.unfold(
        op(*map(batch.fold, args)), batch.stack(args[0]).shape[1]
    )


def apply_vmap_rule(
    rule: VmapRule, op: OpOverload, arguments: type[Arguments], info: Any, axes: Any, *args: object
) -> tuple[Results, int]:
    def mark(arg: Any, axis: Any) -> object:
        if isinstance(arg, list):
            return list(map(mark, arg, axis or [None] * len(arg)))
        return arg if axis is None else Mapped(arg.movedim(axis, 0))

    return rule(op, Batch(info.batch_size), arguments(*map(mark, args, axes))), 0

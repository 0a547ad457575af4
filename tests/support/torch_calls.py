"""Calls a row of the table of operators from PyTorch."""

import torch
from torch.utils._python_dispatch import TorchDispatchMode


class Calls(TorchDispatchMode):
    """Records the calls of this package's operators."""

    def __init__(self):
        super().__init__()
        self.seen = []

    def __torch_dispatch__(self, op, types, args, kwargs=None):
        if op.namespace == "xla_ops":
            self.seen.append((op, args))
        return op(*args, **(kwargs or {}))


def tensors_of(op, **sizes):
    return [torch.from_numpy(array) for array in op.arrays(**sizes)]


def with_gradients(op, function, tensors):
    """The result, and the gradients of a loss that is not linear in it, by plain autograd."""
    tensors = [t.detach().requires_grad_(i in op.trained) for i, t in enumerate(tensors)]
    result, trained = function(*tensors), [tensors[i] for i in op.trained]
    return result, (torch.autograd.grad(result.sin().sum(), trained) if trained else ())

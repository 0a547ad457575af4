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


class Model(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function
        self.eval()

    def forward(self, tensors):
        return self.function(*tensors)


def dynamic_shapes(example, other):
    """For a `Model`: the axes on which two lists of tensors differ."""
    dynamic = torch.export.Dim.DYNAMIC
    pairs = zip(example, other, strict=True)
    return ([{i: dynamic for i in range(a.dim()) if a.shape[i] != b.shape[i]} for a, b in pairs],)


def with_gradients(op, function, tensors):
    """The result, and the gradients of a loss that is not linear in it, by plain autograd."""
    tensors = [t.detach().requires_grad_(i in op.trained) for i, t in enumerate(tensors)]
    result, trained = function(*tensors), [tensors[i] for i in op.trained]
    return result, (torch.autograd.grad(result.sin().sum(), trained) if trained else ())

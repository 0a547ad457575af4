"""A module's parameters and buffers, and the memory that they share."""

import collections
import itertools
from collections.abc import Mapping

import torch
from torch import Tensor, nn

from torch_bridge._convert.refusals import unsupported


def weights_of(module: nn.Module, with_ties: bool = False) -> dict[str, Tensor]:
    """With `with_ties`, a tied one is there under each of its names."""
    parameters = module.named_parameters(remove_duplicate=not with_ties)
    return dict((*parameters, *module.named_buffers(remove_duplicate=not with_ties)))


def address_of(tensor: Tensor) -> int:
    """Of its storage. It is 0 for all that are empty."""
    return tensor.untyped_storage().data_ptr()


def _span(x: Tensor) -> tuple[int, int]:
    """In bytes."""
    last = sum((size - 1) * step for size, step in zip(x.shape, x.stride(), strict=True))
    return x.storage_offset() * x.itemsize, (x.storage_offset() + last + 1) * x.itemsize  # type: ignore[return-value]


def _overlap(a: Tensor, b: Tensor) -> bool:
    starts, ends = zip(_span(a), _span(b), strict=True)
    if max(starts) >= min(ends):
        return False
    marks = torch.zeros(max(ends) - min(starts), dtype=torch.bool, device="cpu")
    of_a, of_b = (
        marks.as_strided(
            (*x.shape, x.itemsize), (*(n * x.itemsize for n in x.stride()), 1), start - min(starts)
        )
        for x, start in zip((a, b), starts, strict=True)
    )
    of_a.fill_(True)
    return bool(of_b.any())


def refuse_shared_memory(weights: Mapping[str, Tensor]) -> None:
    """In PyTorch a step of the optimizer moves both. JAX's copies would come apart."""
    by_storage = collections.defaultdict(list)
    for name, x in weights.items():
        if x.layout == torch.strided and x.numel():
            by_storage[x.device, address_of(x)].append((name, x))
    for group in by_storage.values():
        for (first, a), (second, b) in itertools.combinations(group, 2):
            if (a.requires_grad or b.requires_grad) and _overlap(a, b):
                problem = f"{first} and {second} share their memory, and would come untied in JAX"
                raise unsupported(
                    [f"{problem}. Keep one parameter, and make the other from it in forward"]
                )

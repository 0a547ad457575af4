"""The `xp` of a user's rules: the array API standard, with what its PyTorch version lacks."""

import torch
from array_api_compat import torch as compatible
from torch import Tensor


def __getattr__(name: str) -> object:
    return getattr(compatible, name)


def take_along_axis(x: Tensor, indices: Tensor, /, *, axis: int = -1) -> Tensor:
    """PyTorch takes only int64, where a handler that also serves JAX has int32."""
    return compatible.take_along_axis(x, indices.to(torch.int64), axis=axis)

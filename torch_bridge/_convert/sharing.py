"""Hands tensors to JAX and takes its arrays back, with no copy where the memory allows."""

from collections.abc import Sequence

import jax
import torch
from torch import Tensor
from torch.utils.dlpack import to_dlpack
from xla_ops_ffi import ALIGNMENT

_DLPACK_CPU = 1


class _OnHost:
    """PyTorch calls pinned memory a device of its own, which JAX refuses."""

    def __init__(self, tensor: Tensor) -> None:
        self._tensor = tensor

    def __dlpack_device__(self) -> tuple[int, int]:
        return _DLPACK_CPU, 0

    def __dlpack__(self, **_: object) -> object:
        return to_dlpack(self._tensor)


def to_array(tensor: Tensor) -> jax.Array:
    """On a GPU, DLPack orders the two streams."""
    if not tensor.is_cpu and tensor.device.type == "jax":
        from torch_bridge import device

        return device.to_array(tensor.detach())
    tensor = tensor.detach().resolve_conj().resolve_neg().contiguous()
    # XLA refuses any other on a GPU. A row of a tensor, or a cotangent, may start anywhere.
    if tensor.data_ptr() % ALIGNMENT:
        tensor = tensor.clone()
    if tensor.is_cpu:
        return jax.dlpack.from_dlpack(_OnHost(tensor))
    # PyTorch exports only from the current GPU.
    with torch.get_device_module(tensor.device).device(tensor.device):
        return jax.dlpack.from_dlpack(tensor)


def to_tensor(array: jax.Array, place: torch.device | None) -> Tensor:
    """`place` is where the call's tensors are. Nothing else may hold the array."""
    if place is not None and place.type == "jax":
        from torch_bridge import device

        return device.from_array(array)
    return torch.from_dlpack(array)


def to_new_tensor(array: jax.Array, place: torch.device) -> Tensor:
    """Through the host, since PyTorch may not know the array's device."""
    on_host = jax.device_put(array, jax.local_devices(backend="cpu")[0])
    return torch.from_dlpack(on_host).to(place, copy=True)


def sharding_of(place: torch.device) -> jax.sharding.Sharding:
    """Where JAX has the arrays of that device."""
    return to_array(torch.zeros(1, device=place)).sharding


def place_of(tensors: Sequence[Tensor]) -> torch.device | None:
    """Where a call runs. As in PyTorch, a scalar on the CPU goes along with any device."""
    for tensor in tensors:
        if tensor.dim() or not tensor.is_cpu:
            return tensor.device
    return tensors[0].device if tensors else None

"""Copies between tensors on any devices, and passes arrays to and from JAX code."""

import jax
import torch
from torch import Tensor

from torch_bridge._core.namespace import DTYPES
from torch_bridge.device import _compiled, _storage, _transfer
from torch_bridge.device._layout import layout_of
from torch_bridge.device._storage import array_of, driver, is_on_jax, store

# Up to this size, fetching a whole storage is quicker than compiling code to pick a view of it.
_SMALL_BYTES = 1 << 16


def fetched(tensor: Tensor) -> Tensor:
    """Its values on the CPU, to be read only."""
    is_small = tensor.untyped_storage().nbytes() <= max(2 * tensor.nbytes, _SMALL_BYTES)
    is_plain = not (tensor.is_conj() or tensor.is_neg())
    return _transfer.on_cpu(tensor if is_small and is_plain else _compiled.packed(tensor))


def check_writable(tensor: Tensor) -> None:
    strides = tensor.stride()
    if 0 in strides and any(n > 1 and not s for n, s in zip(tensor.shape, strides, strict=True)):
        raise RuntimeError(
            "unsupported operation: more than one element of the written-to tensor refers to a"
            " single memory location. Please clone() the tensor before performing the operation."
        )


def _is_borrowed(tensor: Tensor) -> bool:
    return is_on_jax(tensor) and not tensor.untyped_storage().resizable()


def copy_(target: Tensor, source: Tensor, non_blocking: bool = False) -> Tensor:
    if _is_borrowed(target) or _is_borrowed(source):
        owning = torch.ops.xla_ops_device.on_owning_storage
        to, of = (owning(t) if _is_borrowed(t) else t for t in (target, source))
        copy_(to, of)
        return target
    if not is_on_jax(target):
        return target.copy_(fetched(source))
    source.expand(target.shape)  # Raises if it cannot be broadcast.
    if not target.numel():
        return target
    check_writable(target)
    if not is_on_jax(source):
        staged = torch.empty_like(target, device="cpu").copy_(source)
        _compiled.assign(target, _transfer.moved(staged, target.device))
    elif source.device != target.device:
        _compiled.assign(target, _transfer.moved(_compiled.packed(source), target.device))
    else:
        _compiled.write(target, source)
    return target


def to_array(tensor: Tensor) -> jax.Array:
    if not isinstance(tensor, Tensor) or not is_on_jax(tensor):
        found = f"one on {tensor.device}" if isinstance(tensor, Tensor) else type(tensor).__name__
        raise TypeError(f'to_array takes a tensor on the jax device, got {found}. Use .to("jax")')
    with _storage.lock:
        layout, array = layout_of(tensor), array_of(tensor)
        is_storage = layout.is_whole_storage and tensor.is_contiguous()
        is_storage = is_storage and not (layout.is_conj or layout.is_neg)
        form = layout.shape, layout.array_dtype
        if not is_storage or array is None or (array.shape, array.dtype) != form:
            array = array_of(_compiled.packed(tensor))
        assert array is not None
        if is_storage:
            store(tensor, array, is_shared=True)
    return array


def from_array(array: jax.Array) -> Tensor:
    if isinstance(array, jax.core.Tracer):
        raise TypeError("from_array cannot be used under a JAX transform. Use to_jax for that")
    if not isinstance(array, jax.Array):
        raise TypeError(f"from_array takes a jax.Array, got {type(array).__name__}")
    if array.dtype.name not in DTYPES or jax.dtypes.itemsize_bits(array.dtype) < 8:
        raise TypeError(f"from_array: the jax device has no type {array.dtype}")
    place, *others = array.devices()
    if others or place not in driver.devices:
        raise ValueError(
            f"from_array takes an array on one of jax.local_devices(), got one on"
            f" {array.devices()}. Move it with jax.device_put"
        )
    device = torch.device(_storage.NAME, driver.devices.index(place))
    tensor = torch.empty(array.shape, dtype=DTYPES[array.dtype.name], device=device)
    return store(tensor, array, is_shared=True)

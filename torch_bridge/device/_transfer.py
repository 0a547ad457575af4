"""Moves whole arrays between the CPU and JAX's devices. Each move has finished when it returns."""

import jax
import numpy as np
import torch
from torch import Tensor

from torch_bridge.device import _storage
from torch_bridge.device._layout import layout_of
from torch_bridge.device._storage import array_of, driver, store


def as_numpy(tensor: Tensor) -> np.ndarray:
    """A copy of a dense CPU tensor's memory, in the shape of a stored array."""
    layout = layout_of(tensor)
    copy = tensor.detach().permute(layout.order).clone().resolve_conj().resolve_neg()
    # Through bytes, since NumPy has no bfloat16 of its own.
    raw = copy.as_strided([copy.numel()], [1]).view(torch.uint8).numpy()
    return raw.view(layout.array_dtype).reshape(copy.shape)


def moved(tensor: Tensor, device: torch.device) -> Tensor:
    """A dense CPU tensor, or one that is the whole of its storage, on one of JAX's devices."""
    with _storage.lock, jax.enable_x64(True):
        array = as_numpy(tensor) if tensor.is_cpu else array_of(tensor)
        array = jax.block_until_ready(jax.device_put(array, driver.devices[device.index]))
    like = torch.empty_strided(tensor.shape, tensor.stride(), dtype=tensor.dtype, device=device)
    return store(like, array)


def on_cpu(tensor: Tensor) -> Tensor:
    """The same view of a copy of the whole storage, without its conjugate or negative flag."""
    raw = torch.empty(tensor.untyped_storage().nbytes(), dtype=torch.uint8, device="cpu")
    with _storage.lock:
        array = array_of(tensor)
        held = np.empty(0, np.uint8) if array is None else np.asarray(array).ravel().view(np.uint8)
        host = raw.numpy()
        host[: len(held)], host[len(held) :] = held[: len(host)], 0
    view = torch.empty(0, dtype=tensor.dtype, device="cpu")
    return view.set_(raw.untyped_storage(), tensor.storage_offset(), tensor.shape, tensor.stride())

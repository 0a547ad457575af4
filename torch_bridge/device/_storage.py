"""Each storage's array. It is an attribute of the storage, so PyTorch frees the two together."""

import os
import threading
from typing import Any

import jax
import torch
from torch import Tensor

from torch_bridge.device._driver import Driver

NAME = "jax"
# The process's one driver, over JAX's local devices.
driver = Driver(jax.local_devices())


class _Forked:
    def __enter__(self) -> None:
        raise RuntimeError(
            "the jax device cannot be used in a forked process, since JAX does not survive fork."
            " Keep the data on the CPU there, or use the spawn start method"
        )

    def __exit__(self, *_: object) -> None: ...


# Held from reading an array to replacing it, since a write to a part consumes the old array.
lock: Any = threading.RLock()


def device_mismatch(first: object, second: object) -> RuntimeError:
    return RuntimeError(
        "Expected all tensors to be on the same device, but found at least two devices,"
        f" {first} and {second}!"
    )


def _refuse_after_fork() -> None:
    global lock
    lock = _Forked()


def is_forked() -> bool:
    return isinstance(lock, _Forked)


os.register_at_fork(after_in_child=_refuse_after_fork)


def is_on_jax(tensor: Tensor) -> bool:
    return tensor.device.type == NAME


def array_of(tensor: Tensor) -> jax.Array | None:
    """None until something is written."""
    return vars(tensor.untyped_storage()).get("array")


def is_shared(tensor: Tensor) -> bool:
    """Whether JAX code may hold the array too, so that it must never be consumed."""
    return vars(tensor.untyped_storage()).get("array_is_shared", False)


def store(tensor: Tensor, array: jax.Array | None, is_shared: bool = False) -> Tensor:
    vars(tensor.untyped_storage()).update(array=array, array_is_shared=is_shared)
    return tensor


def serve_byteswap() -> None:
    """PyTorch's own reads the memory at a storage's address, whatever its device."""
    original = torch.UntypedStorage.byteswap

    def byteswap(storage: torch.UntypedStorage, dtype: torch.dtype) -> None:
        if storage.device.type != NAME:
            return original(storage, dtype)
        original(on_host := storage.cpu(), dtype)
        storage.copy_(on_host)

    torch.UntypedStorage.byteswap = byteswap  # type: ignore[method-assign, assignment]

"""Takes PyTorch's one slot for an outside device, which cannot be given back."""

import atexit
import ctypes
import functools
import threading

import torch

from torch_bridge import _torch_private as private
from torch_bridge.device._build import built_library

_lock = threading.Lock()
_library = torch.library.Library("xla_ops_device", "IMPL")
_entries_called: set[str] = set()
is_registered = False


def _slot_taken(owner: str) -> RuntimeError:
    return RuntimeError(
        f"the jax device needs PyTorch's PrivateUse1 slot, which {owner} has taken. PyTorch has"
        " only one, so use the two in separate processes. torch_bridge.to_jax needs no slot"
    )


@functools.cache
def _native() -> ctypes.CDLL:
    from torch_bridge.device._driver import call_entry
    from torch_bridge.device._storage import driver

    def forward(entry: str, args: list[int], may_raise: bool) -> int:
        _entries_called.add(entry)
        return call_entry(driver, entry, args, may_raise)

    native = ctypes.CDLL(str(built_library()))
    native.install_guard.restype = ctypes.c_bool
    _library.impl("driver", forward, "CPU")
    atexit.register(native.close_driver)
    return native


def _start_autograd() -> None:
    """The engine counts each kind of device once, at the first backward pass of the process."""
    with torch.inference_mode(False), torch.enable_grad():
        torch.ones((), device="cpu", requires_grad=True).backward()


def register(replace_cuda: bool) -> None:
    global is_registered
    with _lock:
        if is_registered:
            return
        if (owner := private.outside_device_name()) != "privateuseone":
            raise _slot_taken(f'another backend, named "{owner}",')
        if torch.cuda.is_available() and not replace_cuda:
            raise RuntimeError(
                "PyTorch has one accelerator in a process, so with the jax device a backward pass"
                " on CUDA tensors would fail. To train on jax, which can use the same GPUs, call"
                " torch_bridge.device.register(replace_cuda=True)"
            )
        from torch_bridge.device import _dispatch, _module, _storage

        if not _native().install_guard():
            raise _slot_taken("another backend")
        _start_autograd()
        if "device_count" not in _entries_called:
            raise RuntimeError(
                "it is too late to add the jax device: PyTorch fixed its list of devices at the"
                " first backward pass. Call torch_bridge.device.register() just after your imports"
            )
        _native().install_backend()
        private.name_outside_device(_module.NAME, _module)
        _dispatch.register_kernels()
        _storage.serve_byteswap()
        is_registered = True

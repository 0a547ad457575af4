"""`torch.jax`: the functions that PyTorch expects of a device, as `torch.cuda` has them."""

import contextlib
from collections.abc import Sequence
from typing import NoReturn

import torch
from torch import accelerator

from torch_bridge.device import _storage
from torch_bridge.device._random import default_generator
from torch_bridge.device._storage import NAME, driver

Device = torch.device | str | int | None

current_device = accelerator.current_device_index
current_stream = accelerator.current_stream
set_stream = accelerator.set_stream
synchronize = accelerator.synchronize
empty_cache = accelerator.empty_cache
memory_allocated = accelerator.memory_allocated
max_memory_allocated = accelerator.max_memory_allocated
reset_peak_memory_stats = accelerator.reset_peak_memory_stats
Stream = torch.Stream
Event = torch.Event
_is_in_bad_fork = _storage.is_forked
_initialized = True  # Or `checkpoint` would not save the generator's state.


def _lazy_init() -> None:
    """Without it, PyTorch 2.11 takes the device to be unused, and `synchronize` does nothing."""


def _refuse_inductor(*_: object, **__: object) -> NoReturn:
    raise NotImplementedError(
        'Inductor makes no code for the jax device. Use torch.compile(model, backend="jax")'
    )


class _NoInductor:
    __init__ = create = _refuse_inductor
    supports_caching = False


# Inductor looks for a device's code generators under these names.
Scheduling = PythonWrapperCodegen = CppWrapperCodegen = WrapperFxCodegen = _NoInductor


def _index_of(device: Device) -> int:
    if isinstance(device, (str, torch.device)):
        if (device := torch.device(device)).type != NAME:
            raise ValueError(f"expected a jax device, got {device}")
        device = device.index
    return driver.resolve_device(-1 if device is None else device)


def is_available() -> bool:
    return True


def is_initialized() -> bool:
    return True


def device_count() -> int:
    return driver.device_count()


def get_device_name(device: Device = None) -> str:
    return driver.devices[_index_of(device)].device_kind


def set_device(device: Device) -> None:
    accelerator.set_device_index(_index_of(device))


def device(device: Device) -> contextlib.AbstractContextManager[object]:
    """Within it, this is the thread's current device."""
    return accelerator.device_index(_index_of(device))


def default_stream(device: Device = None) -> torch.Stream:
    index = _index_of(device)
    kind = current_stream(index).device_type
    return torch.Stream(driver.get_default_stream(index), index, kind)


def stream(stream: torch.Stream | None) -> contextlib.AbstractContextManager[object]:
    return contextlib.nullcontext() if stream is None else stream


def get_amp_supported_dtype() -> list[torch.dtype]:
    return [torch.float16, torch.bfloat16]


def is_bf16_supported() -> bool:
    return True


def manual_seed(seed: int) -> None:
    default_generator(-1).manual_seed(seed)


def manual_seed_all(seed: int) -> None:
    for index in range(device_count()):
        default_generator(index).manual_seed(seed)


def seed() -> None:
    default_generator(-1).seed()


def initial_seed() -> int:
    return default_generator(-1).initial_seed()


def get_rng_state(device: Device = None) -> torch.Tensor:
    return default_generator(_index_of(device)).get_state()


def set_rng_state(state: torch.Tensor, device: Device = None) -> None:
    default_generator(_index_of(device)).set_state(state)


def get_rng_state_all() -> list[torch.Tensor]:
    return [get_rng_state(index) for index in range(device_count())]


def set_rng_state_all(states: Sequence[torch.Tensor]) -> None:
    for index, state in enumerate(states):
        set_rng_state(state, index)

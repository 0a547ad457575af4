"""Draws from PyTorch's generators for the jax device."""

import numpy as np
import torch

from torch_bridge.device import _storage


def default_generator(index: int) -> torch.Generator:
    return torch.ops.xla_ops_device.default_generator(index)


def next_seed(generator: torch.Generator | None, device: torch.device) -> np.ndarray:
    """The seed and the number of this draw, as four words."""
    if generator is None:
        generator = default_generator(device.index)
    elif generator.device.type != _storage.NAME:
        raise RuntimeError(
            f"Expected a 'jax' device type for generator but found '{generator.device.type}'"
        )
    with _storage.lock:
        draw = generator.get_offset()
        generator.set_offset(draw + 1)
    return np.array([generator.initial_seed(), draw], np.uint64).view(np.uint32)


def cpu_generator(generator: torch.Generator | None, device: torch.device) -> torch.Generator:
    (seed,) = np.random.SeedSequence(next_seed(generator, device)).generate_state(1)
    return torch.Generator("cpu").manual_seed(int(seed))

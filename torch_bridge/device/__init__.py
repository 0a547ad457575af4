"""`torch.device("jax")`: PyTorch tensors whose values are JAX arrays."""

import jax
from torch import Tensor

from torch_bridge.device import _registration

__all__ = ["from_array", "register", "set_strict", "to_array"]


def register() -> None:
    """Adds the device to PyTorch, for good. `jax:i` is `jax.local_devices()[i]`.

    Call it before the process's first backward pass. Calling it again does nothing.
    """
    _registration.register()


def _require_registration() -> None:
    if not _registration.is_registered:
        raise RuntimeError("call torch_bridge.device.register() first")


def set_strict(is_strict: bool = True) -> None:
    """Makes an operator with no lowering an error. Otherwise it warns once and runs on the CPU."""
    _require_registration()
    from torch_bridge.device import _fallback

    _fallback.is_strict = is_strict


def to_array(tensor: Tensor) -> jax.Array:
    """The tensor's values as they are now, without its gradient. No later write changes them.

    Nothing is copied unless the tensor is a view, or is not contiguous.
    """
    _require_registration()
    from torch_bridge.device import _copies

    return _copies.to_array(tensor)


def from_array(array: jax.Array) -> Tensor:
    """A tensor of an array on one device, with no copy. Writing to it leaves the array as it is."""
    _require_registration()
    from torch_bridge.device import _copies

    return _copies.from_array(array)

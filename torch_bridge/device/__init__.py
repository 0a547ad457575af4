"""`torch.device("jax")`: PyTorch tensors whose values are JAX arrays."""

import jax
from torch import Tensor

from torch_bridge.device import _registration

__all__ = ["from_array", "register", "set_strict", "to_array"]


def register(*, replace_cuda: bool = False) -> None:
    """Adds the device to PyTorch, for good. `jax:i` is `jax.local_devices()[i]`.

    Call it before the process's first backward pass. Calling it again does nothing.

    Args:
        replace_cuda: Where CUDA is available, this must be True. The device then takes its place
            as PyTorch's accelerator, and a backward pass on CUDA tensors fails.

    Raises:
        RuntimeError: If it cannot be compiled, another library has taken PyTorch's one slot for
            a device, or it would replace CUDA unasked.

    Examples:
        >>> torch_bridge.device.register(replace_cuda=True)
        >>> torch.ones(2, device="jax").sum().item()
        2.0
    """
    _registration.register(replace_cuda)


def _require_registration() -> None:
    if not _registration.is_registered:
        raise RuntimeError("call torch_bridge.device.register() first")


def set_strict(is_strict: bool = True) -> None:
    """Makes an operator that JAX cannot run an error. Otherwise it warns once and runs on the CPU.

    Args:
        is_strict: False allows the CPU again.

    Examples:
        >>> torch_bridge.device.set_strict()
        >>> torch_bridge.device.set_strict(False)
    """
    _require_registration()
    from torch_bridge.device import _fallback

    _fallback.is_strict = is_strict


def to_array(tensor: Tensor) -> jax.Array:
    """The tensor's values as they are now, without its gradient. No later write changes them.

    Nothing is copied unless the tensor is a view, or is not contiguous.

    Args:
        tensor: One on the `jax` device.

    Returns:
        A JAX array.

    Examples:
        >>> torch_bridge.device.to_array(torch.ones(2, device="jax")).tolist()
        [1.0, 1.0]
    """
    _require_registration()
    from torch_bridge.device import _copies

    return _copies.to_array(tensor)


def from_array(array: jax.Array) -> Tensor:
    """A tensor of an array on one device, with no copy. Writing to it leaves the array as it is.

    Args:
        array: It must lie on one device.

    Returns:
        A tensor on the `jax` device.

    Examples:
        >>> torch_bridge.device.from_array(jnp.ones(2)).device.type
        'jax'
    """
    _require_registration()
    from torch_bridge.device import _copies

    return _copies.from_array(array)

"""Every private PyTorch name that this package uses, each with a test."""

import contextlib
from collections.abc import Iterator
from typing import Any

import torch
from torch._functorch.utils import enable_single_level_autograd_function
from torch._higher_order_ops.out_dtype import out_dtype
from torch._higher_order_ops.while_loop import while_loop_op
from torch._higher_order_ops.wrap import wrap_with_set_grad_enabled
from torch._subclasses.fake_tensor import FakeTensor
from torch._subclasses.functional_tensor import FunctionalTensor
from torch.autograd import forward_ad
from torch.autograd.function import _SingleLevelFunction
from torch.utils import _pytree

# An autograd.Function that acts as a C++ autograd kernel does: on the one level of `torch.func`
# that the dispatcher is at. The public one refuses to run there.
SingleLevelFunction = _SingleLevelFunction
allow_single_level_function = enable_single_level_autograd_function

# A loaded library that links PyTorch's OpenMP runtime.
NATIVE_LIBRARY: str = torch._C.__file__

OpOverload = torch._ops.OpOverload
OpOverloadPacket = torch._ops.OpOverloadPacket
# The public one starts Dynamo, which cannot be done within a decomposition.
while_loop: Any = while_loop_op
# The node that holds a block under `no_grad` or `enable_grad`. Its first argument says which.
grad_mode_region = wrap_with_set_grad_enabled
tree_flatten = _pytree.tree_flatten
pytorchs_out_dtype = out_dtype
# For every device at once.
autocast_disabled = torch._C._DisableAutocast

_only_device_by_keyset: dict[int, bool] = {}


def needs_derivative(args: tuple[Any, ...]) -> bool:
    """Whether reverse mode tracks any of these, or forward mode is active."""
    if forward_ad._current_level >= 0:
        return True
    return torch.is_grad_enabled() and torch._C._any_requires_grad(*args)


def only_device_is_left(keyset: Any) -> bool:
    """Whether the next stop after autograd is the CPU or CUDA kernel: no mode, no subclass."""
    raw = keyset.raw_repr()
    if raw not in _only_device_by_keyset:
        key = (keyset & torch._C._after_autograd_keyset).highestPriorityTypeId()
        _only_device_by_keyset[raw] = key in (torch.DispatchKey.CPU, torch.DispatchKey.CUDA)
    return _only_device_by_keyset[raw]


def call_below_autograd(op: Any, keyset: Any, *args: Any) -> Any:
    with torch._C._AutoDispatchBelowAutograd():
        return op.redispatch(keyset & torch._C._after_autograd_keyset, *args)


def outer_tangents_enabled() -> Any:
    """A Function's `jvp` runs with forward mode off, so an outer `jvp` would silently get zeros."""
    return forward_ad._set_fwd_grad_enabled(True)


@contextlib.contextmanager
def outer_derivatives_enabled() -> Iterator[None]:
    """A Function's forward runs with both modes off, which would blind outer transforms."""
    with torch.enable_grad(), outer_tangents_enabled():
        yield


def schema_of(op: Any) -> Any:
    return op._schema


def is_fake(tensor: torch.Tensor) -> bool:
    return isinstance(tensor, FakeTensor)


def is_compiled_stand_in(tensor: torch.Tensor) -> bool:
    return isinstance(tensor, (FakeTensor, FunctionalTensor))


def as_one_graph_call(function: Any) -> Any:
    """Dynamo does not look inside. Unlike `allow_in_graph`, it lets any pytree in and out."""
    from torch._dynamo import nonstrict_trace

    return nonstrict_trace(function)


def renaming_outputs(program: Any) -> Any:
    """Within it, an exported program's signature follows the replacement of its nodes."""
    return program.graph_module._set_replace_hook(program.graph_signature.get_replace_hook())


def is_dispatched(op: Any) -> bool:
    return torch._C._dispatch_has_kernel(op.name())


def lacks_meta_kernel(op: Any) -> bool:
    """A composite operator has one: its kernel for every device."""
    composites = ("ImplicitAutograd", "ExplicitAutograd", "ExplicitAutogradNonFunctional")
    keys = ["Meta", *(f"Composite{kind}" for kind in composites)]
    has_kernel_for = torch._C._dispatch_has_kernel_for_dispatch_key
    return is_dispatched(op) and not any(has_kernel_for(op.name(), key) for key in keys)


def is_composite_for_autograd(op: Any) -> bool:
    """Such an operator has no derivative of its own: autograd follows its parts."""
    return torch._C._dispatch_has_kernel_for_dispatch_key(op.name(), "CompositeImplicitAutograd")


def all_decompositions() -> Any:
    """Those of core ATen operators too, which the public table leaves out."""
    from torch._decomp import decomposition_table

    return decomposition_table


outside_device_name = torch._C._get_privateuse1_backend_name


def name_outside_device(name: str, module: Any) -> None:
    registration = torch.utils.backend_registration
    unnamed = registration._privateuse1_backend_name
    torch.utils.rename_privateuse1_backend(name)
    torch._register_device_module(name, module)
    torch.utils.generate_methods_for_privateuse1_backend()
    # A device named here is expected to have nested tensors and fused transformer layers.
    registration._privateuse1_backend_name = unnamed


def unregister(library: Any) -> None:
    """Removes a library's kernels, which brings back those that they had replaced."""
    library._destroy()

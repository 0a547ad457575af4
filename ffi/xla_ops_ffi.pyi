"""The compiled kernels of xla-ops. Private: use `xla_ops` or `torch_bridge`."""

from collections.abc import Callable, Sequence
from typing import Generic, TypeAlias, TypeVar

import numpy as np
from typing_extensions import CapsuleType

_Tensor = TypeVar("_Tensor")
# These two names are only for type checkers.
Capsule: TypeAlias = CapsuleType
Attribute: TypeAlias = complex | str | bytes | np.generic | np.ndarray | dict[str, Attribute]

# The jaxlib whose headers the handlers were built on.
JAXLIB_VERSION: str
# In CMake's notation, separated by spaces, such as "75-virtual 90-real".
CUDA_ARCHITECTURES: str
# Why there are no CUDA kernels. Empty if there are.
CUDA_LEFT_OUT: str
# XLA promises a handler that every address is a multiple of this.
ALIGNMENT: int

class ArgumentError(ValueError, RuntimeError):
    """A bad argument. JAX code expects the first base class, and torchvision code the second."""

def handlers() -> dict[str, dict[str, Capsule]]:
    """Capsules of the XLA FFI handlers, by platform and target name."""

def check_handler() -> Capsule:
    """The capsule of the handler through which a converted model raises (ffi/host/check.h)."""

class CallFrame(Generic[_Tensor]):
    """What many calls of a handler have in common."""

    def __init__(
        self,
        to_dlpack: Callable[[_Tensor], Capsule],
        attributes: dict[str, Attribute],
        layouts: Sequence[Sequence[int] | None],
        permutes_sizes: bool,
        /,
    ) -> None:
        """`layouts` are the operands' and then the results': axes from major to minor."""

    def run(
        self,
        handler: Capsule,
        operands: list[_Tensor],
        results: list[_Tensor],
        threads: int,
        stream: int | None,
        allocate: Callable[[int], _Tensor],
        /,
    ) -> None:
        """On tensors that are dense in their layouts. `allocate` gives bytes of scratch memory."""

def is_capturable(handler: Capsule, /) -> bool:
    """Whether a CUDA graph may hold it. It raises for a handler that `CallFrame` cannot run."""

def signature(
    to_dlpack: Callable[[_Tensor], Capsule],
    tensor_types: tuple[type[_Tensor], ...],
    constant_types: tuple[type, ...],
    args: tuple[object, ...],
    /,
) -> tuple[bytes, list[_Tensor]] | None:
    """A key for all of `args` but the tensors' values and addresses, and those tensors.

    It knows numbers, strings, None and exactly these types, and else gives None. A tuple is a list.
    Constants are told apart by identity, so they must live for good.
    """

def lend_handler(target: str, platform: str, handler: Capsule, /) -> None:
    """Lets the runtimes in this process run another package's handler."""

def symbol_of(handler: Capsule, /) -> tuple[str, str]:
    """The path of its library, and the name that it is exported under or ""."""

def is_first_to_define_node() -> bool:
    """True once. PyTorch takes one definition of the generic node: Python's, or the library's."""

def cuda_load_failure(device: int, /) -> str:
    """CUDA's reason why the kernels do not load on a card, or "". Only a build with CUDA has it."""

def adopt_openmp_of(library: str, /) -> bool:
    """Makes `CallFrame` use the OpenMP runtime of a loaded library, if it has one."""

def supported_isas() -> list[str]: ...
def selected_isa() -> str: ...
def select_isa(name: str, /) -> None: ...

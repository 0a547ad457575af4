"""The compiled kernels of xla-ops. Private: use `xla_ops` or `torch_bridge`."""

from typing import Any

# The jaxlib whose headers the handlers were built on.
JAXLIB_VERSION: str
# In CMake's notation, separated by spaces, such as "75-virtual 90-real".
CUDA_ARCHITECTURES: str
# Why there are no CUDA kernels. Empty if there are.
CUDA_LEFT_OUT: str

class ArgumentError(ValueError, RuntimeError):
    """A bad argument. JAX code expects the first base class, and torchvision code the second."""

def handlers() -> dict[str, dict[str, Any]]:
    """Capsules of the XLA FFI handlers, by platform and target name."""

def check_handler() -> Any:
    """The capsule of the handler through which a converted model raises (ffi/host/check.h)."""

def call(
    handler: Any,
    operands: list[Any],
    results: list[Any],
    attributes: tuple[str, ...],
    values: dict[str, Any],
    threads: int,
    stream: int,
    /,
) -> None:
    """Runs a handler on DLPack capsules of dense tensors.

    `attributes` names, in sorted order, the `values` to pass. Absent and None ones are left out.
    """

def cuda_load_failure(device: int, /) -> str:
    """CUDA's reason why the kernels do not load on a card, or "". Only a build with CUDA has it."""

def adopt_openmp_of(library: str, /) -> bool:
    """Makes `call` use the OpenMP runtime of a loaded library, if it has one."""

def supported_isas() -> list[str]: ...
def selected_isa() -> str: ...
def select_isa(name: str, /) -> None: ...

"""What the pure Python wheel has in place of the compiled module: see `xla_ops_ffi.pyi`."""

from typing import NoReturn

JAXLIB_VERSION = CUDA_ARCHITECTURES = CUDA_LEFT_OUT = ""
ALIGNMENT = 1


class ArgumentError(ValueError, RuntimeError):
    """A bad argument. JAX code expects the first base class, and torchvision code the second."""


class CallFrame:
    def __new__(cls, *_: object) -> NoReturn:
        raise NotImplementedError(
            "running a handler from PyTorch needs the compiled build of xla-ops, and this is the"
            " pure Python one"
        )


def handlers() -> dict[str, dict[str, object]]:
    return {"cpu": {}}


def supported_isas() -> list[str]:
    return []


def selected_isa() -> str:
    return "none"


def is_first_to_define_node() -> bool:
    return True


def symbol_of(_: object) -> tuple[str, str]:
    return "", ""


def _nothing(*_: object) -> None:
    return None


adopt_openmp_of = is_capturable = lend_handler = signature = _nothing

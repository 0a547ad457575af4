"""`python -m xla_ops` describes this installation."""

import platform
import sys
from importlib import metadata

import jax
import xla_ops_ffi

import xla_ops
from xla_ops.extend.installation import (
    HAS_KERNELS,
    PURE,
    cards_served,
    why_backend_refuses,
    why_jaxlib_refuses,
)


def installed_version(distribution: str) -> str:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return "not installed"


def _build(platforms: list[str]) -> dict[str, str]:
    isas = ", ".join(xla_ops_ffi.supported_isas())
    return {
        "kernels": ", ".join(platforms) + ("" if "cuda" in platforms else " (built without CUDA)"),
        "cards": cards_served(xla_ops_ffi.CUDA_ARCHITECTURES)
        or f"none: {xla_ops_ffi.CUDA_LEFT_OUT} when it was built",
        "built on": f"jaxlib {xla_ops_ffi.JAXLIB_VERSION}",
        "instruction set": f"{xla_ops_ffi.selected_isa()} (of {isas})",
    }


def main() -> None:
    platforms = list(xla_ops_ffi.handlers())
    lines = {
        "xla-ops": xla_ops.__version__,
        "python": platform.python_version(),
        **{name: installed_version(name) for name in ("jax", "jaxlib", "torch", "torchvision")},
        "jax backend": jax.default_backend(),
        **(_build(platforms) if HAS_KERNELS else {"kernels": f"none: xla-ops {PURE}"}),
    }
    for name, value in lines.items():
        print(f"{name:16} {value}")
    if refusal := why_jaxlib_refuses():
        sys.exit(refusal)
    if "cuda" in platforms and (refusal := why_backend_refuses(jax.devices()[0].client)):
        sys.exit(f"xla-ops {refusal}")


if __name__ == "__main__":
    main()

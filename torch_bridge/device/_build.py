"""Builds the C++ part against the installed PyTorch, once.

`torch.utils.cpp_extension.load` would need ninja, and a compiler in every later process too.
"""

import hashlib
import os
from pathlib import Path

import torch

from xla_ops.extend.compiler import build_library

_SOURCES = Path(__file__).parent / "native"
_TORCH = Path(torch.__file__).parent


def _cached_path() -> Path:
    identity = hashlib.sha256(f"{_TORCH} {torch.__version__} {torch.version.git_version}".encode())
    for source in sorted(_SOURCES.iterdir()):
        identity.update(source.read_bytes())
    folder = os.environ.get("TORCH_EXTENSIONS_DIR") or Path.home() / ".cache" / "torch_extensions"
    return Path(folder) / f"xla_ops_device_{identity.hexdigest()[:16]}.so"


def built_library() -> Path:
    path = _cached_path()
    if not path.exists():
        arguments = [
            f"-D_GLIBCXX_USE_CXX11_ABI={int(torch.compiled_with_cxx11_abi())}",
            *(f"-I{_TORCH / 'include'}", str(_SOURCES / "backend.cc")),
            *(f"-L{_TORCH / 'lib'}", "-lc10", "-ltorch_cpu"),
        ]
        build_library(path, arguments, "the jax device", "TORCH_EXTENSIONS_DIR")
    return path

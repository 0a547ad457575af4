"""Builds the C++ part against the installed PyTorch, once.

`torch.utils.cpp_extension.load` would need ninja, and a compiler in every later process too.
"""

import hashlib
import os
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import torch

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
    if path.exists():
        return path
    compiler = shlex.split(os.environ.get("CXX") or "c++")
    if not shutil.which(compiler[0]):
        raise RuntimeError(
            f"the jax device needs a C++20 compiler on first use, and {compiler[0]} was not found."
            " Install g++, or set CXX"
        )
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        scratch = tempfile.TemporaryDirectory(dir=path.parent)
    except OSError as error:
        raise RuntimeError(
            f"the jax device cannot keep its build ({error}). Set TORCH_EXTENSIONS_DIR to a folder"
            " that you can write to"
        ) from None
    with scratch:
        draft = Path(scratch.name) / path.name
        command = [
            *compiler,
            *("-std=c++20", "-O1", "-shared", "-fPIC", "-fvisibility=hidden", "-w"),
            f"-D_GLIBCXX_USE_CXX11_ABI={int(torch.compiled_with_cxx11_abi())}",
            *(f"-I{_TORCH / 'include'}", str(_SOURCES / "backend.cc"), "-o", str(draft)),
            *(f"-L{_TORCH / 'lib'}", "-lc10", "-ltorch_cpu"),
        ]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(
                f"the jax device did not build. Set CXX to a C++20 compiler that PyTorch"
                f" {torch.__version__} supports.\n{shlex.join(command)}\n{done.stderr[-4000:]}"
            )
        # A rename is atomic, so a process that builds at the same time never sees half a file.
        draft.replace(path)
    return path

"""The libraries through which other runtimes run our kernels."""

from __future__ import annotations

import hashlib
import importlib.util
import os
import re
import shlex
import sys
from pathlib import Path
from typing import Literal

import xla_ops_ffi

from xla_ops.extend.checks import bad_argument
from xla_ops.extend.compiler import build_library
from xla_ops.extend.installation import HAS_KERNELS, PURE

_INSTALLED = Path(xla_ops_ffi.__file__).with_name("xla_ops_runtimes")
_KERNELS = _INSTALLED / "libxla_ops.so"
_CACHE_VARIABLE = "XLA_OPS_CACHE"


def _cache() -> Path:
    usual = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "xla_ops")
    return Path(os.environ.get(_CACHE_VARIABLE) or usual).absolute()


def _wheel_with(package: str, header: str, requirement: str) -> Path:
    """Its folder. It is not imported."""
    spec = importlib.util.find_spec(package)
    if spec and spec.origin and (Path(spec.origin).parent / "include" / header).exists():
        return Path(spec.origin).parent
    raise RuntimeError(
        f"runtime_library needs the header {header}, which comes in {package}'s wheel:"
        f' pip install --upgrade "{requirement}"'
    )


def _for_libtorch() -> list[str]:
    torch = _wheel_with("torch", "torch/csrc/stable/library.h", "torch>=2.11")
    return [f"-I{torch}/include", f"{torch}/lib/libtorch_cpu.so", f"-Wl,-rpath,{torch}/lib", "-ldl"]


def _for_openvino() -> list[str]:
    wheel = _wheel_with("openvino", "openvino/core/op_extension.hpp", "openvino")
    settings = "".join(file.read_text() for file in wheel.glob("cmake/OpenVINOTargets.cmake"))
    definitions = sorted({*re.findall(r"(?:_GLIBCXX_USE_CXX11_ABI|OV_THREAD)=\w+", settings)})
    names = "openvino", "openvino_onnx_frontend", "tbb"
    return [
        *(f"-I{wheel}/include", *(f"-D{x}" for x in definitions), f"-Wl,-rpath,{wheel}/libs"),
        *(str(file) for name in names for file in sorted(wheel.glob(f"libs/lib{name}.so*"))),
    ]


def _for_onnxruntime() -> list[str]:
    own = _cache() / "onnxruntime"
    given = map(os.environ.get, ("ONNXRUNTIME_ROOT", "CONDA_PREFIX"))
    for prefix in filter(None, (*given, own, sys.prefix, "/usr/local", "/usr")):
        for inner in ("", "onnxruntime", "onnxruntime/core/session"):
            if (folder := Path(prefix, "include", inner)).joinpath("onnxruntime_c_api.h").exists():
                return [f"-I{folder}"]
    raise RuntimeError(
        "runtime_library needs the header onnxruntime_c_api.h, which is not in ONNX Runtime's"
        f" wheel. Install it with\n  micromamba create --yes -p {shlex.quote(str(own))}"
        ' -c conda-forge "onnxruntime-cpp=*=*cpu"\nor the same with conda. Or set ONNXRUNTIME_ROOT'
        " to an unpacked release of ONNX Runtime, 1.17 or later"
    )


_OPTIONS = {"libtorch": _for_libtorch, "onnxruntime": _for_onnxruntime, "openvino": _for_openvino}


def runtime_library(name: Literal["libtorch", "onnxruntime", "openvino"]) -> str:
    """The library that lets a runtime run a model that was exported with our kernels.

    The first call compiles a small adapter against the runtime's headers, and keeps it under
    `XLA_OPS_CACHE`, or `~/.cache/xla_ops`. The library needs no Python. To ship it, copy it with
    the `libxla_ops.so` beside it.

    Args:
        name: The runtime.

    Returns:
        The path of the library.

    Raises:
        ValueError: For another name.
        RuntimeError: If the headers or a compiler are missing. The message says how to get them.

    Examples:
        >>> name = "libtorch"
        >>> torch.ops.load_library(xla_ops.runtime_library(name))  # doctest: +SKIP
    """
    if not isinstance(name, str) or name not in _OPTIONS:
        raise bad_argument("runtime_library", "name", f"be one of {', '.join(_OPTIONS)}", name)
    if not HAS_KERNELS:
        raise RuntimeError(f"runtime_library: xla-ops {PURE}. Export standard ONNX instead")
    if (ready := _INSTALLED / f"libxla_ops_{name}.so").exists():
        return str(ready)
    source = _INSTALLED / "adapters" / f"{name}.cc"
    # One build serves every ONNX Runtime, so its headers may go afterwards.
    identity = hashlib.sha256(b"" if name == "onnxruntime" else repr(_OPTIONS[name]()).encode())
    for file in (source, source.with_name("node.h"), _KERNELS):
        identity.update(file.read_bytes())
    path = _cache() / f"{name}-{identity.hexdigest()[:16]}" / ready.name
    if not path.exists():
        # A runtime may unload it while it still holds its functions.
        linking = str(_KERNELS), "-Wl,-rpath,$ORIGIN", "-Wl,-z,nodelete"
        arguments = [str(source), *linking, *_OPTIONS[name]()]
        build_library(path, arguments, f"the library for {name}", _CACHE_VARIABLE, [_KERNELS])
    return str(path)

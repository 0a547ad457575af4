"""The places where kernels can run."""

import contextlib
import functools
import os
from dataclasses import dataclass
from unittest import mock

import jax
import torch
import xla_ops_ffi
from cuda_emulator import library
from jax.interpreters import mlir
from kernel_server import process
from torch.utils._python_dispatch import TorchDispatchMode

from torch_bridge._core import handler_call, launch
from xla_ops.extend.jax.lowering import rule_for
from xla_ops.extend.jax.primitive import kernel_p


@contextlib.contextmanager
def calls_going_to(call, **handlers):
    """`call(handler, operands, results, attributes, threads)` gets each of PyTorch's calls, with
    every tensor's axes in the order of its memory."""

    class Frame:
        def __init__(self, _, attributes, layouts, permutes_sizes):
            assert permutes_sizes or not any(layouts)
            self.attributes, self.layouts = attributes, layouts

        def run(self, handler, operands, results, threads, *_):
            pairs = zip([*operands, *results], self.layouts, strict=True)
            xs = [x.detach().permute(layout) if layout else x.detach() for x, layout in pairs]
            call(handler, xs[: len(operands)], xs[len(operands) :], self.attributes, threads)

    with (
        mock.patch.object(xla_ops_ffi, "CallFrame", Frame),
        mock.patch.multiple(launch, PREPARED={}, **handlers),
    ):
        yield


@dataclass(frozen=True)
class Cpu:
    name: str
    device = "cpu"
    frameworks = ("torch", "jax")
    # Whether PyTorch raises for a bad batch index, rather than giving NaN.
    raises_on_bad_index = True
    # Whether the same call gives the same bits each time.
    repeatable = True

    @contextlib.contextmanager
    def active(self):
        before = xla_ops_ffi.selected_isa()
        xla_ops_ffi.select_isa(self.name)
        try:
            yield
        finally:
            xla_ops_ffi.select_isa(before)


@dataclass(frozen=True)
class CpuServer(Cpu):
    """The CPU kernels of another build, in a process of their own."""

    build: str
    isa: str
    frameworks = ("torch",)

    def active(self):
        call = functools.partial(process.server(self.build, "server").call, self.isa)
        targets = {target: target for target in xla_ops_ffi.handlers()["cpu"]}
        return calls_going_to(call, CPU_HANDLERS=targets)


@dataclass(frozen=True)
class Xla:
    """No kernel: XLA compiles the reference form for the CPU."""

    name = "xla"
    device = "cpu"
    frameworks = ("portable",)
    raises_on_bad_index = False
    repeatable = True

    def active(self):
        return contextlib.nullcontext()


@dataclass(frozen=True)
class Aten:
    """No kernel: each call runs its decomposition, as it does on MPS or XPU."""

    name = "aten"
    device = "cpu"
    frameworks = ("torch",)
    raises_on_bad_index = False
    repeatable = True

    class Decomposing(TorchDispatchMode):
        def __torch_dispatch__(self, op, types, args, kwargs=None):
            if op.namespace == "xla_ops":
                return op.redispatch(torch.DispatchKeySet(torch.DispatchKey.MPS), *args)
            return op(*args, **(kwargs or {}))

    def active(self):
        return self.Decomposing()


# JAX's caches tell its values apart, so a program is never reused on another platform.
_lowered_for = jax.make_user_context(None)


@contextlib.contextmanager
def cuda_modes(platform):
    """Sets both frameworks' modes."""
    deterministic = platform.deterministic
    flags = f"{os.environ.get('XLA_FLAGS', '')} --xla_gpu_deterministic_ops={int(deterministic)}"
    before = torch.are_deterministic_algorithms_enabled()
    jax.devices()  # XLA itself reads its flags once, and must not find these.
    with (
        mock.patch.dict(os.environ, XLA_FLAGS=flags),
        jax.default_matmul_precision("highest"),  # Its default allows TF32, unlike PyTorch's.
        _lowered_for((getattr(platform, "build", None), deterministic)),
    ):
        torch.use_deterministic_algorithms(deterministic)
        try:
            yield
        finally:
            torch.use_deterministic_algorithms(before)


@dataclass(frozen=True)
class Gpu:
    name: str
    deterministic: bool = False
    device = "cuda"
    frameworks = ("torch", "jax")
    raises_on_bad_index = False

    @property
    def repeatable(self):
        return self.deterministic

    def active(self):
        return cuda_modes(self)


@contextlib.contextmanager
def cpu_tensors_as_cuda(handlers):
    with (
        mock.patch.multiple(handler_call, platform_of=lambda _: "cuda", stream_of=lambda _: 0),
        mock.patch.multiple(launch, CUDA_HANDLERS=handlers, PREPARED={}),
    ):
        yield


@contextlib.contextmanager
def cpu_programs_as_cuda(build):
    real = jax.ffi.ffi_lowering

    def emulated(target, **options):
        return real(f"{build}_{target}", **options)

    mlir.register_lowering(kernel_p, rule_for("cuda"), platform="cpu")
    try:
        with mock.patch.object(jax.ffi, "ffi_lowering", emulated):
            yield
    finally:
        mlir.register_lowering(kernel_p, rule_for("cpu"), platform="cpu")


@dataclass(frozen=True)
class Emulator:
    """Sends calls on CPU arrays down the CUDA path, to the CUDA kernels built for the host."""

    name: str
    reverse: bool = False
    deterministic: bool = False
    frameworks: tuple[str, ...] = ("torch", "jax")
    build: str = "emulator"
    # A line, such as "nms/cuda.cu:107", whose barrier is skipped or whose atomic is made plain.
    weakened: str = "nothing"
    device = "cpu"
    raises_on_bad_index = False
    repeatable = True

    @property
    def variant(self):
        return f"{'reversed' if self.reverse else 'in_order'}/{self.weakened}"

    @contextlib.contextmanager
    def active(self):
        library.library(self.build).set_variant(self.variant.encode())
        with (
            cuda_modes(self),
            cpu_tensors_as_cuda(library.handlers(self.build)),
            cpu_programs_as_cuda(self.build),
            jax.default_device(jax.devices("cpu")[0]),
        ):
            yield


@dataclass(frozen=True)
class Sanitized(Emulator):
    """The emulator under "asan" (with UBSan) or "tsan", whichever its name starts with."""

    frameworks: tuple[str, ...] = ("torch",)

    @contextlib.contextmanager
    def active(self):
        call = functools.partial(process.server("emulator", self.name[:4]).call, self.variant)
        targets = {target: target for target in library.handlers(self.build)}
        with (
            cuda_modes(self),
            cpu_tensors_as_cuda(targets),
            calls_going_to(call),
        ):
            yield


def has_gpu():
    """Whether both frameworks and this build can use one."""
    usable = "cuda" in xla_ops_ffi.handlers() and torch.cuda.is_available()
    return usable and jax.default_backend() == "gpu"


CPUS = [Cpu(isa) for isa in xla_ops_ffi.supported_isas()]
# Each form in each order of threads, and each form from each framework.
EMULATORS = [
    Emulator("emulator"),
    Emulator("emulator_reversed", reverse=True, frameworks=("torch",)),
    Emulator("emulator_deterministic", deterministic=True, frameworks=("torch",)),
    Emulator("emulator_deterministic_reversed", reverse=True, deterministic=True),
]
ASAN = [Sanitized("asan"), Sanitized("asan_deterministic", reverse=True, deterministic=True)]
TSAN = [Sanitized("tsan"), Sanitized("tsan_deterministic", reverse=True, deterministic=True)]
PTX = [
    Emulator("ptx", build="ptx_90"),
    Emulator("ptx_deterministic", True, True, ("torch",), "ptx_90"),
    Emulator("ptx_75", frameworks=("torch",), build="ptx_75"),
]
CPU_ASAN = [CpuServer(f"cpu_asan_{cpu.name}", "cpu_asan", cpu.name) for cpu in CPUS]
AARCH64 = [CpuServer("aarch64", "aarch64", "baseline")]
PORTABLE = [Xla(), Aten()]
GPUS = [Gpu("gpu"), Gpu("gpu_deterministic", deterministic=True)]
PLATFORMS = CPUS + EMULATORS + (GPUS if has_gpu() else [])

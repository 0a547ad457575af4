"""A build of the kernels in a process of its own. server.cc is the other end."""

import atexit
import contextlib
import functools
import os
import subprocess
import tempfile

import torch
import xla_ops_ffi
from support.builds import built

OPTIONS = {
    "ASAN_OPTIONS": "detect_leaks=0 allocator_may_return_null=1",
    "TSAN_OPTIONS": "halt_on_error=1 atexit_sleep_ms=0",
}
# As XLA's FFI numbers them.
_NAMES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64"
XLA_TYPES = {getattr(torch, name): i + 1 for i, name in enumerate(_NAMES.split())}
XLA_TYPES[torch.bfloat16] = 16


def _line(*words):
    return " ".join(map(str, words)).encode() + b"\n"


def _attribute(name, value):
    if isinstance(value, int | float):
        return _line(name, type(value).__name__, value + 0)
    return _line(name, "floats", len(value), *value)


def _header(tensor):
    size, sizes = tensor.numel() * tensor.itemsize, tensor.shape
    return _line(XLA_TYPES[tensor.dtype], size, len(sizes), *sizes, tensor.data_ptr() % 16)


def _bytes_of(tensor):
    return tensor.as_strided([tensor.numel()], [1]).view(torch.uint8).numpy().data


class Server:
    def __init__(self, build, target):
        runner = ["qemu-aarch64"] if build == "aarch64" else []
        self.command, self.process = [*runner, built(build, target)], None
        atexit.register(self._stop)

    def _start(self):
        self.log = tempfile.TemporaryFile("w+")  # noqa: SIM115  (it lives as long as the process)
        # ThreadSanitizer cannot start where the kernel randomises addresses widely.
        fixed = ["setarch", "--addr-no-randomize"]
        allowed = subprocess.run([*fixed, "true"], capture_output=True).returncode == 0
        self.process = subprocess.Popen(
            [*(fixed if allowed else []), *self.command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.log,
            env=os.environ | OPTIONS,
        )

    def _stop(self):
        """Gives what the process reported."""
        if self.process is None:
            return ""
        process, self.process = self.process, None
        process.kill()
        process.communicate()
        with self.log:
            self.log.seek(0)
            return self.log.read()

    def call(self, variant, target, operands, results, attributes, threads):
        request = [_line(target, variant, threads, len(attributes))]
        request += [_attribute(name, value) for name, value in attributes.items()]
        request.append(_line(len(operands), len(results)))
        for operand in operands:
            request += [_header(operand), _bytes_of(operand)]
        request += map(_header, results)
        if self.process is None:
            self._start()
        with contextlib.suppress(BrokenPipeError):
            self.process.stdin.writelines(request)
            self.process.stdin.flush()
        status, _, reason = self.process.stdout.readline().decode().strip().partition(" ")
        if status == "refused":
            raise xla_ops_ffi.ArgumentError(reason)
        if status != "done":
            report = self._stop()  # A failed launch may leave threads behind.
            raise RuntimeError(reason or f"{target} ended the process:\n{report}")
        for result in results:
            self.process.stdout.readinto(_bytes_of(result))


server = functools.cache(Server)

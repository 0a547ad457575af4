"""The places where kernels can run."""

import contextlib
from dataclasses import dataclass

import xla_ops_ffi


@dataclass(frozen=True)
class Cpu:
    name: str
    device = "cpu"
    # Whether PyTorch raises for a bad batch index, rather than giving NaN.
    raises_on_bad_index = True

    @contextlib.contextmanager
    def active(self):
        before = xla_ops_ffi.selected_isa()
        xla_ops_ffi.select_isa(self.name)
        try:
            yield
        finally:
            xla_ops_ffi.select_isa(before)


PLATFORMS = [Cpu(isa) for isa in xla_ops_ffi.supported_isas()]

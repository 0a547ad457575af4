"""Counts what the CUDA kernels do for the benchmark's workloads. These are no timings.

PYTHONPATH=tests python -m ptx_interpreter.counts align_box_head dcn
"""

import argparse
import contextlib
import ctypes

from cuda_emulator.library import library
from support.platforms import Emulator

from benchmarks.harness import report
from benchmarks.harness.families import FAMILY_OF

NAMES = (
    *("instructions", "fmas", "divisions", "matrix_products"),
    *("loads", "loaded_sectors", "stored_sectors", "atomic_sectors", "shared_passes"),
    *("launches", "longest_blocks"),
)


class Counts(ctypes.Structure):
    _fields_ = [(name, ctypes.c_int64) for name in NAMES]


@contextlib.contextmanager
def counting(build="ptx_90"):
    counts = Counts()
    library(build).count_into(ctypes.byref(counts))
    try:
        yield counts
    finally:
        library(build).count_into(None)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefixes", nargs="+", help="of the workloads' names")
    parser.add_argument("--deterministic", action="store_true")
    parser.add_argument("--card", choices=["75", "90"], default="90")
    options = parser.parse_args()
    platform = Emulator("ptx", deterministic=options.deterministic, build=f"ptx_{options.card}")
    print(report.table(("for whole warps", *NAMES), []), end="")
    for name in (name for name in FAMILY_OF if name.startswith(tuple(options.prefixes))):
        for race in FAMILY_OF[name].races(name):
            with platform.active(), counting(platform.build) as counts:
                race.from_torch()
            cells = (f"{getattr(counts, name):,}" for name in NAMES)
            print("|", " | ".join([race.name, *cells]), "|", flush=True)


if __name__ == "__main__":
    main()

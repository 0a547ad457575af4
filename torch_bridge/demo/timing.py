import statistics
import timeit
from collections.abc import Callable, Mapping

import torch
import xla_ops_ffi


def print_times(runs: Mapping[str, Callable[[], object]], repeats: int) -> None:
    """Each one's median, and its gain over the first."""
    print(f"Instruction set: {xla_ops_ffi.selected_isa()}, {torch.get_num_threads()} CPU threads")
    times = [statistics.median(timeit.repeat(r, number=1, repeat=repeats)) for r in runs.values()]
    for name, time in zip(runs, times, strict=True):
        print(f"  {name:18} {1e3 * time:8.2f} ms  {times[0] / time:5.1f}x")

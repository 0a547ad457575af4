"""Times the workloads of the CPU benchmark on a GPU, beside their baselines."""

import argparse
import functools
import multiprocessing
import os
import statistics
from collections.abc import Mapping, Sequence
from importlib import metadata
from typing import Any

import jax
import torch

from benchmarks.harness import report
from benchmarks.harness.families import FAMILY_OF
from benchmarks.harness.race import TIMED_ONLY, Race, agree
from benchmarks.harness.timing import Run, seconds_of
from benchmarks.operators import deform, opencv, workloads

# The baselines of OpenCV's races run on the CPU alone.
RACES = {name: family.races for name, family in FAMILY_OF.items() if family is not opencv}
RACES["half_dcn_res3"] = lambda _: deform.half_races("dcn_res3")
MOST_SECONDS = 90
# How many times the images and boxes of the CPU's workloads.
SCALE = 8
# The first prefix that matches: how many times faster than the baseline we mean to be.
TARGETS = {
    "align_few_boxes": 1,
    "align": 3,
    "fpn": 3,
    "pool": 1.5,
    "ps": 1.5,
    "dcn": 1.3,
    "half_dcn": 3,
    "nms_rpn": 3,
    "nms_aerial": 30,
    "nms": 1,
    "attn": 5,
}
HEADER = ("workload", "baseline, ms", "torch, ms", "JAX, ms", "gain", "target", "bandwidth")


def races_on(device: torch.device, name: str) -> list[Race]:
    """Races put their inputs on each framework's default device."""
    with device, jax.default_device(jax.devices(device.type)[0]):
        return RACES[name](name)


def result_of(race: Race, run: Run) -> Sequence[Any]:
    on_host = jax.tree.map(lambda x: x.cpu() if isinstance(x, torch.Tensor) else x, run())
    return race.comparable(on_host)


def enlarge_workloads() -> None:
    for name, (op, (images, *image), stride, boxes, sides, options) in workloads.ROI.items():
        workloads.ROI[name] = op, (SCALE * images, *image), stride, SCALE * boxes, sides, options
    for name, sizes in workloads.DEFORM.items():
        workloads.DEFORM[name] = (SCALE * sizes[0], *sizes[1:])
    for name, (count, side) in workloads.ROTATED.items():
        workloads.ROTATED[name] = SCALE * count, round(SCALE**0.5 * side)
    for family in FAMILY_OF.values():
        if hasattr(family, "IMAGES"):
            vars(family)["IMAGES"] = SCALE


def milliseconds_of(run: Run, device: torch.device) -> float:
    """JAX's runs wait for their results, so the events enclose their dispatch too."""
    if device.type == "cpu":
        return 1e3 * seconds_of(run)
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    start.record()
    run()
    end.record()
    end.synchronize()
    return start.elapsed_time(end)


def medians(runs: Sequence[Run], device: torch.device, rounds: int) -> list[float]:
    turns = [[milliseconds_of(run, device) for run in runs] for _ in range(rounds)]
    return [statistics.median(times) for times in zip(*turns, strict=True)]


def copied_bytes_per_ms(device: torch.device) -> float:
    source = torch.ones(2**28, dtype=torch.uint8, device=device)
    return 2 * source.nbytes / medians([source.clone], device, 5)[0]


def row(race: Race, device: torch.device, rounds: int, bytes_per_ms: float) -> list[str]:
    before = torch.cuda.memory_allocated()
    with device:
        baseline = next(iter(race.peers.values()))()
    moved = torch.cuda.memory_allocated() - before  # Its inputs.
    moved += sum(result.nbytes for result in jax.tree.leaves(race.from_torch()))
    runs: Mapping[str, Run] = {"torch": race.from_torch, "JAX": race.from_jax}
    expected = result_of(race, baseline)
    for name, run in runs.items():
        if not agree(result_of(race, run), expected, race.slack):
            raise AssertionError(f"{race.name}: ours from {name} differs from the baseline")
    if TIMED_ONLY in race.peers:
        with device:
            baseline = race.peers[TIMED_ONLY]()
    theirs, in_torch, in_jax = medians([baseline, *runs.values()], device, rounds)
    usual = getattr(FAMILY_OF.get(race.name.split()[0]), "GPU_TARGET", 1)
    target = next((t for prefix, t in TARGETS.items() if race.name.startswith(prefix)), usual)
    return [
        race.name,
        *map(report.number, (theirs, in_torch, in_jax)),
        f"{theirs / in_torch:.1f}x / {theirs / in_jax:.1f}x",
        f"{target}x" + ("" if theirs >= target * in_torch else " **missed**"),
        f"{moved / in_torch / bytes_per_ms:.0%}",
    ]


@functools.cache
def _prepare(is_rehearsal: bool) -> tuple[torch.device, int, float]:
    """The device, the rounds, and the bytes that a copy moves in a millisecond."""
    # The baselines use no TF32, which is JAX's default.
    jax.config.update("jax_default_matmul_precision", "highest")
    device, rounds = (torch.device("cpu"), 1) if is_rehearsal else (torch.device("cuda"), 15)
    if not is_rehearsal:
        enlarge_workloads()
    return device, rounds, copied_bytes_per_ms(device)


def _heading(is_rehearsal: bool) -> str:
    card = "A rehearsal on the CPU" if is_rehearsal else torch.cuda.get_device_name()
    versions = [f"{name} {metadata.version(name)}" for name in ("torch", "torchvision", "jax")]
    return (
        f"{card}; {', '.join(versions)}. A copy moves {_prepare(is_rehearsal)[2] / 1e6:.0f} GB/s."
    )


def _failed(name: str, error: Exception) -> list[str]:
    return [name, f"**failed**: {type(error).__name__}: {' '.join(str(error).split())[:200]}"]


def _rows(name: str, is_rehearsal: bool) -> list[list[str]]:
    device, *timing = _prepare(is_rehearsal)
    rows = []
    for race in races_on(device, name):
        try:
            rows.append(row(race, device, *timing))  # type: ignore[arg-type]
        except Exception as error:
            rows.append(_failed(race.name, error))
    torch.ones(1, device=device).item()  # It raises if an error has spoilt the device.
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.cuda", description=__doc__)
    parser.add_argument("prefixes", nargs="*", help="run only workloads that start with these")
    parser.add_argument("--rehearse", action="store_true", help="run once, on the CPU")
    options = parser.parse_args()
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    names = [name for name in RACES if name.startswith(tuple(options.prefixes) or "")]
    # One of each family first, in case the time runs out.
    names.sort(key=lambda name: [*FAMILY_OF[name].TARGETS].index(name) if name in FAMILY_OF else 1)
    # In another process, which is replaced if a workload hangs, crashes or spoils the device.
    spawn, failures = multiprocessing.get_context("spawn"), 0
    worker = spawn.Pool(1)
    print(worker.apply(_heading, (options.rehearse,)), report.table(HEADER, []), sep="\n\n", end="")
    for name in names:
        try:
            rows = worker.apply_async(_rows, (name, options.rehearse)).get(MOST_SECONDS)
        except Exception as error:
            rows = [_failed(name, error)]
            worker.terminate()
            worker = spawn.Pool(1)
        for cells in rows:
            failures += len(cells) < len(HEADER)
            print("|", " | ".join(cells), "|", flush=True)
    worker.terminate()
    raise SystemExit(failures > 0)


if __name__ == "__main__":
    main()

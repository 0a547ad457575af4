"""Races at random sizes and in random ways: is there any call in which we are the slower?"""

import contextlib
import functools
import statistics
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure as Canvas

from benchmarks.harness.draws import Call, Draw, TooLarge
from benchmarks.harness.families import FAMILY_OF
from benchmarks.harness.timing import PAUSE_SECONDS, Run, seconds_of
from benchmarks.shapes.properties import Figure, subject_of
from benchmarks.shapes.sweep_ways import IN_JAX, Way

LEAST_MEAN_GAIN = 6
# No call that takes us longer than this is to be slower than its baseline.
TINY_MS = 0.05
TURN_SECONDS = 0.01


def _workload(name: str, _: Draw) -> Call:
    subject = subject_of(name)
    return Call(
        None, lambda _: subject.function, subject.tensors, 0, subject.maps * subject.has_layout
    )


# A family that draws no calls of its own joins with its workloads.
CALLS: dict[str, Callable[[Draw], Call]] = {}
for _name, _family in FAMILY_OF.items():
    CALLS |= getattr(_family, "DRAWS", {_name: functools.partial(_workload, _name)})


@dataclass
class Point:
    operator: str
    interface: str
    sizes: str
    # Without one, it is timed against its own dense float32 call.
    has_baseline: bool
    baseline_ms: float
    ours_ms: float

    @property
    def gain(self) -> float:
        return self.baseline_ms / self.ours_ms

    def __str__(self) -> str:
        return f"{self.operator}: {self.sizes}"


def _medians_ms(way: Way, runs: Sequence[Run], turns: int) -> list[float]:
    samples: list[list[float]] = [[] for _ in runs]
    for _ in range(turns):
        for run, own in zip(runs, samples, strict=True):
            if way.interface in IN_JAX:  # The two frameworks have threads of their own.
                time.sleep(PAUSE_SECONDS / 3)
            with way.active() if run is runs[1] else contextlib.nullcontext():
                deadline = time.perf_counter() + TURN_SECONDS
                while sum(own) < 0.25 and time.perf_counter() < deadline:
                    own.append(seconds_of(run))
    return [1e3 * statistics.median(own) for own in samples]


def _race(name: str, rng: np.random.Generator) -> list[Point]:
    torch.manual_seed(int(rng.integers(2**31)))
    call = CALLS[name](draw := Draw(rng))
    way, points = Way(call, draw), []
    for is_training in [False, True] if call.trained else [False]:
        wanted = way.wanted_gradients() if is_training else []
        if seconds_of(baseline := way.baseline(wanted)) > 1 and not is_training:
            raise TooLarge
        with way.active():
            run = way.ours(wanted)
            for _ in range(3):
                run()
        theirs, ours = _medians_ms(way, [baseline, run], 3)
        if ours > theirs:  # A longer look, since the worst case is reported.
            theirs, ours = _medians_ms(way, [baseline, run], 12)
        sizes = ", ".join(f"{key} {value}" for key, value in draw.sizes.items())
        points.append(Point(name, way.interface, sizes, bool(call.baseline), theirs, ours))
    return points


def points(seed: int, draws: int, prefixes: tuple[str, ...]) -> Iterator[Point]:
    for name in filter(lambda name: name.startswith(prefixes), CALLS):
        for number in range(draws):
            rng, found = np.random.default_rng([seed, zlib.crc32(name.encode()), number]), None
            while not found:
                with contextlib.suppress(TooLarge):
                    found = _race(name, rng)
            yield from found


def figures(found: Sequence[Point]) -> Iterator[Figure]:
    """Our time over the baseline's: the geometric mean, and the worst."""
    compared = [point for point in found if point.has_baseline]
    groups: dict[str, list[Point]] = {}
    for point in found:
        groups.setdefault(point.operator, []).append(point)
    for point in compared:
        groups.setdefault(f"through {point.interface}", []).append(point)
    for name, own in (groups | {"all": compared} if compared else groups).items():
        mean = 1 / statistics.geometric_mean(point.gain for point in own)
        against = "baseline" if own[0].has_baseline else "its dense float32 call"
        limit = 1 / LEAST_MEAN_GAIN if name == "all" else None
        yield Figure(name, f"ours / {against}, mean of {len(own)}", mean, limit)
        if large := [point for point in own if point.ours_ms > TINY_MS]:
            worst = min(large, key=lambda point: point.gain)
            yield Figure(
                name, f"at worst ({worst})", 1 / worst.gain, 1 if worst.has_baseline else None
            )


def save_chart(found: Sequence[Point], path: Path) -> None:
    canvas = Canvas(figsize=(9, 5), layout="constrained")
    axes, found = canvas.subplots(), [point for point in found if point.has_baseline]
    for number, name in enumerate(dict.fromkeys(point.operator for point in found)):
        own = np.array([(p.baseline_ms, p.gain) for p in found if p.operator == name])
        axes.scatter(own[:, 0], own[:, 1], 12, label=name, marker="o^sDv"[number // 10])
    axes.axhline(1, color="black", linewidth=1)
    axes.set(xscale="log", yscale="log", xlabel="the baseline's time, ms", ylabel="times as fast")
    axes.yaxis.set_major_formatter("{x:g}")
    canvas.legend(loc="outside right upper")
    canvas.savefig(path, dpi=90)

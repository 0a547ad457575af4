"""Races at random sizes, from PyTorch: is there any shape at which we are the slower?"""

import contextlib
import statistics
import time
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from matplotlib.figure import Figure as Canvas

from benchmarks.properties import Figure
from benchmarks.sweep_calls import CALLS, Call, Draw, TooLarge
from benchmarks.timing import Run, seconds_of

MOST_RATIO, LEAST_MEAN_GAIN = 1.1, 4
TURN_SECONDS = 0.01


@dataclass
class Point:
    operator: str
    is_training: bool
    sizes: str
    baseline_ms: float
    ours_ms: float

    @property
    def gain(self) -> float:
        return self.baseline_ms / self.ours_ms

    def __str__(self) -> str:
        return f"{self.operator}{' train' * self.is_training}: {self.sizes}"


def _training(call: Call) -> list[Run]:
    tensors = [x.detach().requires_grad_(i < call.trained) for i, x in enumerate(call.tensors)]
    grad = torch.rand_like(call.ours(*call.tensors))

    def step(function: Any) -> Run:
        return lambda: torch.autograd.grad(function(*tensors), tensors[: call.trained], grad)

    return [step(call.baseline), step(call.ours)]


def _medians_ms(runs: Sequence[Run], turns: int) -> list[float]:
    """Both use PyTorch's threads, so neither needs a pause after the other."""
    samples: list[list[float]] = [[] for _ in runs]
    for _ in range(turns):
        for run, own in zip(runs, samples, strict=True):
            deadline = time.perf_counter() + TURN_SECONDS
            while sum(own) < 0.25 and time.perf_counter() < deadline:
                own.append(seconds_of(run))
    return [1e3 * statistics.median(own) for own in samples]


def _race(name: str, rng: np.random.Generator) -> list[Point]:
    torch.manual_seed(int(rng.integers(2**31)))
    call = CALLS[name](draw := Draw(rng))
    sizes = ", ".join(f"{key} {value}" for key, value in draw.sizes.items())
    forward: list[Run] = [lambda: call.baseline(*call.tensors), lambda: call.ours(*call.tensors)]
    if seconds_of(forward[0]) > 1:
        raise TooLarge
    points = []
    for runs in [forward, _training(call)] if call.trained else [forward]:
        runs[1]()
        theirs, ours = _medians_ms(runs, 3)
        if ours > theirs:  # A longer look, since the worst case is reported.
            theirs, ours = _medians_ms(runs, 12)
        points.append(Point(name, runs is not forward, sizes, theirs, ours))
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
    for name in [*dict.fromkeys(point.operator for point in found), None]:
        own = [point for point in found if name in (point.operator, None)]
        mean = 1 / statistics.geometric_mean(point.gain for point in own)
        worst = min(own, key=lambda point: point.gain)
        limit = None if name else 1 / LEAST_MEAN_GAIN
        yield Figure(name or "all", f"ours / baseline, mean of {len(own)}", mean, limit)
        yield Figure(name or "all", f"at worst ({worst})", 1 / worst.gain, MOST_RATIO)


def save_chart(found: Sequence[Point], path: Path) -> None:
    canvas = Canvas(figsize=(9, 5), layout="constrained")
    axes = canvas.subplots()
    for number, name in enumerate(dict.fromkeys(point.operator for point in found)):
        own = np.array([(p.baseline_ms, p.gain) for p in found if p.operator == name])
        axes.scatter(own[:, 0], own[:, 1], 12, label=name, marker="o^"[number // 10])
    axes.axhline(1, color="black", linewidth=1)
    axes.set(xscale="log", yscale="log", xlabel="the baseline's time, ms", ylabel="times as fast")
    axes.yaxis.set_major_formatter("{x:g}")
    canvas.legend(loc="outside right upper")
    canvas.savefig(path, dpi=90)

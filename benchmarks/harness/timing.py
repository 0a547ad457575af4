"""Times callables in turns, so that a drifting machine affects them all alike."""

import statistics
import time
from collections.abc import Callable, Mapping

Run = Callable[[], object]

# Long enough for the spinning workers of the library before to go to sleep.
PAUSE_SECONDS = 0.06
TURN_SECONDS = 0.08
SLOW_SECONDS = 0.4


def seconds_of(run: Run) -> float:
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def median_ms(runs: Mapping[str, Run], rounds: int, most_seconds: float = 5) -> dict[str, float]:
    """Each turn warms up and then calls for a while. A slow call is its own turn."""
    samples: dict[str, list[float]] = {name: [] for name in runs}
    for _ in range(rounds):
        for name, run in runs.items():
            if sum(samples[name]) > most_seconds:
                continue
            time.sleep(PAUSE_SECONDS)
            first = seconds_of(run)
            if first > SLOW_SECONDS:
                samples[name].append(first)
                continue
            deadline, enough = time.perf_counter() + TURN_SECONDS, len(samples[name]) + 3
            while time.perf_counter() < deadline or len(samples[name]) < enough:
                samples[name].append(seconds_of(run))
    return {name: 1e3 * statistics.median(times) for name, times in samples.items()}

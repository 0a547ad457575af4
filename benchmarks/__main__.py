"""Times xla-ops on the CPU beside its peers, and writes a table and a chart."""

import argparse
import os
from pathlib import Path

import torch

from benchmarks.harness import report
from benchmarks.harness.families import FAMILY_OF
from benchmarks.harness.race import run_race
from benchmarks.models import bridge, detectors, device, exports, training
from benchmarks.operators import opencv, rotated
from benchmarks.shapes import properties, scaling, sweep

ALL_RACES = {name: family.races for name, family in FAMILY_OF.items()}
PARTS = (
    "races",
    "sweep",
    "properties",
    "scaling",
    "rotated",
    "detectors",
    "onnx",
    "bridge",
    "classifiers",
    "training",
    "device",
)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("prefixes", nargs="*", help="run only workloads that start with these")
    parser.add_argument("--part", choices=PARTS, action="append", help="run only this part")
    parser.add_argument("--rounds", type=int, default=5, help="turns for each contender")
    parser.add_argument("--seed", type=int, default=0, help="of the sweep's sizes")
    parser.add_argument("--draws", type=int, default=30, help="of sizes, for each operator")
    parser.add_argument("--out", type=Path, default=Path("build/bench"))
    options = parser.parse_args()
    prefixes, known = (
        tuple(options.prefixes) or ("",),
        [*ALL_RACES, *detectors.MODELS, *sweep.CALLS, *bridge.CLASSIFIERS],
    )
    if not any(name.startswith(prefixes) for name in known):
        parser.error(f"no workload matches; there are {', '.join(known)}")
    names = [name for name in ALL_RACES if name.startswith(prefixes)]
    # XLA takes every core that it may use, so the others get as many.
    torch.set_num_threads(len(os.sched_getaffinity(0)))

    parts = options.part or (("races", "properties", "detectors") if options.prefixes else PARTS)
    outcomes = []
    figures: list[properties.Figure] = []
    for name in names:
        if "races" in parts:
            for race in ALL_RACES[name](name):
                outcomes.append(run_race(race, options.rounds))
                print(*report.race_row(outcomes[-1]), *outcomes[-1].notes, sep=" | ", flush=True)
        if "properties" in parts and name not in opencv.TARGETS:
            figures += properties.workload_figures(name, options.rounds)
    swept = [*sweep.points(options.seed, options.draws, prefixes)] if "sweep" in parts else []
    figures += sweep.figures(swept) if swept else []
    if "scaling" in parts:
        figures += scaling.figures(options.rounds)
    if "rotated" in parts:
        figures += rotated.figures(options.rounds)
    if "bridge" in parts:
        figures += bridge.figures(options.rounds)
    if "classifiers" in parts:
        figures += bridge.classifier_figures(options.rounds, prefixes)
    if "training" in parts:
        figures += training.figures(options.rounds)
    if "device" in parts:
        figures += device.figures(options.rounds)
    for figure in figures:
        print(*report.figure_row(figure), sep=" | ")
    exported = list(exports.timings(options.rounds)) if "onnx" in parts else []
    for timing in exported:
        print(*report.export_row(timing), sep=" | ")
    gains = []
    for gain in detectors.gains(options.rounds, prefixes) if "detectors" in parts else []:
        gains.append(gain)
        print(*report.gain_row(gain), sep=" | ", flush=True)

    options.out.mkdir(parents=True, exist_ok=True)
    (options.out / "speed.md").write_text(report.markdown(outcomes, figures, gains, exported))
    if outcomes:
        report.save_chart(outcomes, options.out / "speed.png")
    if swept:
        sweep.save_chart(swept, options.out / "sweep.png")
    print(f"Wrote the report to {options.out}")


if __name__ == "__main__":
    main()

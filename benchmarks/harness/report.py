"""Writes the results as Markdown tables and a chart."""

import re
from collections.abc import Iterable, Sequence
from importlib import metadata
from pathlib import Path

import numpy as np
import torch
import xla_ops_ffi
from matplotlib.figure import Figure as Canvas

from benchmarks.harness.race import OURS, Outcome
from benchmarks.models.detectors import Gain
from benchmarks.models.exports import Timing
from benchmarks.shapes.properties import Figure


def number(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:#.3g}"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *rows])


def machine() -> str:
    names = ("torch", "torchvision", "jax", "onnxruntime", "openvino", "lsnms")
    versions = [f"{name} {d.version}" for name in names for d in metadata.distributions(name=name)]
    details = dict(re.findall(r"^(.+?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.M))
    return (
        f"{details.get('model name', 'Unknown processor')} (family {details.get('cpu family')}), "
        f"{torch.get_num_threads()} threads, {xla_ops_ffi.selected_isa()}; {', '.join(versions)}."
    )


RACE_HEADER = ("workload", "baseline, ms", "fastest peer, ms", "torch, ms", "JAX, ms")


def race_row(outcome: Outcome) -> list[str]:
    return [
        outcome.name,
        number(outcome.ms[outcome.baseline]),
        f"{outcome.fastest_peer} {number(outcome.ms[outcome.fastest_peer])}",
        *(number(outcome.ms[ours]) for ours in OURS),
        " / ".join(f"{outcome.ratio(ours):.1f}x" for ours in OURS),
        f"{outcome.target}x" + ("" if outcome.met else " **missed**"),
    ]


def figure_row(figure: Figure) -> list[str]:
    limit = "" if figure.limit is None else number(figure.limit)
    limit += "" if figure.met else " **missed**"
    return [figure.workload, figure.what, number(figure.value), limit]


def gain_row(gain: Gain) -> list[str]:
    times = gain.stock_ms, gain.accelerated_ms
    ratio = times[0] / times[1]
    target = f"{gain.target}x" + ("" if ratio >= gain.target else " **missed**")
    return [gain.model, gain.step, *map(number, times), f"{ratio:.2f}x", target]


def export_row(timing: Timing) -> list[str]:
    if timing.bare_ms is None:
        return [timing.workload, "composed", number(timing.ms), "", ""]
    ratio = timing.ms / timing.bare_ms
    verdict = f"{ratio:.2f}" + ("" if ratio <= 1.2 else " **missed**")
    return [timing.workload, timing.node, number(timing.ms), number(timing.bare_ms), verdict]


def markdown(
    outcomes: Sequence[Outcome],
    figures: Sequence[Figure],
    gains: Sequence[Gain],
    exported: Sequence[Timing],
) -> str:
    parts = [machine() + "\n"]
    if outcomes:
        parts.append(table((*RACE_HEADER, "gain, torch / JAX", "target"), map(race_row, outcomes)))
    if notes := [f"- {o.name}: {note}.\n" for o in outcomes for note in o.notes]:
        parts.append("".join(notes))
    if figures:
        parts.append(table(("workload", "figure", "value", "at most"), map(figure_row, figures)))
    if gains:
        header = "model", "step", "stock, ms", "accelerated, ms", "gain", "target"
        parts.append(table(header, map(gain_row, gains)))
    if exported:
        titles = "exported to ONNX Runtime", "node", "ms", "bare node, ms", "ratio, at most 1.2"
        parts.append(table(titles, map(export_row, exported)))
    return "\n".join(parts)


def save_chart(outcomes: Sequence[Outcome], path: Path) -> None:
    canvas = Canvas(figsize=(8, 1.2 + 0.32 * len(outcomes)), layout="constrained")
    axes, rows = canvas.subplots(), np.arange(len(outcomes))
    for ours, shift in zip(OURS, (-0.2, 0.2), strict=True):
        axes.barh(rows + shift, [o.ratio(ours) - 1 for o in outcomes], 0.4, left=1, label=ours)
    axes.scatter([o.target for o in outcomes], rows, 200, "black", marker="|", label="target")
    axes.set_yticks(rows, [f"{o.name} ({o.fastest_peer})" for o in outcomes])
    axes.set(xscale="log", xlabel="times as fast as the fastest peer", ylim=(len(rows) - 0.4, -0.6))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.legend()
    canvas.savefig(path, dpi=90)

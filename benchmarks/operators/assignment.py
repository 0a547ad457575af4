"""The races of `linear_sum_assignment`."""

import math
from typing import Any

import jax
import numpy as np
import scipy.optimize
import torch
from torch import Tensor

import xla_ops
from benchmarks.harness.draws import Call, Draw, named
from benchmarks.harness.race import Race, jax_run, torch_run
from benchmarks.harness.timing import Run
from torch_bridge import ops

# name: (problems, predictions, targets)
WORKLOADS = {
    "assign_detr": (96, 300, 20),
    "assign_dino": (16, 900, 100),
    "assign_square": (1, 1000, 1000),
}
TARGETS = dict(zip(WORKLOADS, [4, 4, 2.5], strict=True))
GPU_TARGET = 5


def costs_of(name: str, seed: int = 0) -> np.ndarray:
    """The distance between two boxes, less a class score."""
    (problems, predictions, targets), rng = WORKLOADS[name], np.random.default_rng(seed)
    scale = np.array([1, 1, 0.35, 0.35])
    predicted = rng.random((problems, predictions, 1, 4)) * scale
    true = rng.random((problems, 1, targets, 4)) * scale
    scores = rng.random((problems, predictions, 80))[..., rng.integers(80, size=targets)]
    return (5 * np.abs(predicted - true).sum(-1) - 2 * scores).astype(np.float32, order="C")


def subject(name: str) -> dict[str, Any]:
    costs = costs_of(name)
    return dict(
        function=lambda cost: ops.linear_sum_assignment(cost).rows,
        arrays=[costs],
        maps=1,
        has_layout=False,
        threaded=len(costs) > 1,
    )


def with_scipy(costs: torch.Tensor) -> Any:
    pairs = [scipy.optimize.linear_sum_assignment(cost) for cost in costs.cpu().numpy()]
    return torch.from_numpy(np.stack(pairs, 1)).to(costs.device).unbind()


def races(name: str) -> list[Race]:
    costs = costs_of(name)

    def lap() -> Run:
        import lap

        def solve(cost: np.ndarray) -> Any:
            columns = lap.lapjv(cost, extend_cost=cost.shape[0] != cost.shape[1])[1]
            return np.flatnonzero(columns >= 0), columns[columns >= 0]

        return lambda: tuple(np.stack([*map(solve, costs)], 1))

    def optax() -> Run:
        import optax

        return jax_run(jax.vmap(optax.assignment.hungarian_algorithm), costs)

    def total(result: Any) -> list[np.ndarray]:
        """Sums of distances tie often, so the pairs themselves may differ."""
        rows, columns, *_ = map(np.asarray, result)
        chosen = costs[np.arange(len(costs))[:, None], rows, columns]
        return [chosen.sum(1, np.float64)]

    peers = {"scipy": lambda: torch_run(with_scipy, costs), "lap": lap, "optax": optax}
    ours = (
        torch_run(ops.linear_sum_assignment, costs),
        jax_run(xla_ops.linear_sum_assignment, costs),
    )
    return [Race(name, TARGETS[name], peers, *ours, total)]


def _drawn(draw: Draw) -> Call:
    shape = draw.size("images"), draw.size("boxes"), draw.size("targets", 1, 512)
    draw.limit(math.prod(shape), 10 * math.prod(shape))

    def baseline(costs: Tensor) -> Any:
        solved = map(scipy.optimize.linear_sum_assignment, costs.numpy())
        return [[*map(torch.from_numpy, pair)] for pair in solved]

    return Call(baseline, named("linear_sum_assignment"), [torch.rand(shape)])


DRAWS = {"linear_sum_assignment": _drawn}

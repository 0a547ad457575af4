"""One workload: ours from both frameworks against its peers, with results checked first."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import torch

from benchmarks.harness.timing import Run, median_ms

OURS = ("ours (torch)", "ours (jax)")
JAX_DISPATCH_MS = 0.1
SLACK = 1e-4
# On a GPU: the peer to beat, whose result is too coarse to check against.
TIMED_ONLY = "float16"


@dataclass
class Race:
    name: str
    # How many times faster than the fastest peer we mean to be.
    target: float
    # Each makes its run, or raises ImportError. The first is the baseline that results must equal.
    peers: dict[str, Callable[[], Run]]
    from_torch: Run
    from_jax: Run
    # Brings any contender's result to a form that can be compared.
    comparable: Callable[[Any], Sequence[Any]] = lambda result: jax.tree.leaves(result)
    # How far the baseline's own floats may be off, as a share of the largest.
    slack: float = SLACK


@dataclass
class Outcome:
    name: str
    target: float
    ms: dict[str, float]
    notes: list[str] = field(default_factory=list)

    @property
    def baseline(self) -> str:
        return next(iter(self.ms))

    @property
    def fastest_peer(self) -> str:
        return min((name for name in self.ms if name not in OURS), key=self.ms.__getitem__)

    def ratio(self, ours: str) -> float:
        return self.ms[self.fastest_peer] / self.ms[ours]

    @property
    def met(self) -> bool:
        allowed = self.ms[self.fastest_peer] / self.target
        return self.ms[OURS[0]] <= allowed and self.ms[OURS[1]] <= allowed + JAX_DISPATCH_MS


def agree(got: Sequence[Any], expected: Sequence[Any], slack: float = SLACK) -> bool:
    """Integers must be equal, and floats equal but for the order and rounding of their sums."""
    for ours, theirs in zip(map(np.asarray, got), map(np.asarray, expected), strict=True):
        share = 2e-3 if ours.dtype == np.float16 else slack
        allowed = share * np.abs(theirs).max() if theirs.dtype.kind == "f" else 0
        if ours.shape != theirs.shape or not np.allclose(ours, theirs, rtol=0, atol=allowed):
            return False
    return True


def run_race(race: Race, rounds: int) -> Outcome:
    runs, notes = {}, []
    for name, make in race.peers.items():
        try:
            runs[name] = make()
        except ImportError:
            notes.append(f"{name} is missing")
    runs |= dict(zip(OURS, (race.from_torch, race.from_jax), strict=True))
    baseline, *others = runs
    expected = race.comparable(runs[baseline]())
    for name in others:
        if not agree(race.comparable(runs[name]()), expected):
            if name in OURS:
                raise AssertionError(f"{race.name}: {name} differs from {baseline}")
            notes.append(f"{name} gives another result")
    return Outcome(race.name, race.target, median_ms(runs, rounds), notes)


def torch_run(function: Callable[..., Any], *arrays: np.ndarray) -> Run:
    return functools.partial(function, *map(torch.as_tensor, arrays))


def jax_run(function: Callable[..., Any], *arrays: np.ndarray) -> Run:
    compiled, inputs = jax.jit(function), [jnp.array(array) for array in arrays]
    jax.block_until_ready(inputs)  # Or their copies would count as another call's memory.
    return lambda: jax.block_until_ready(compiled(*inputs))


def torch_training(
    function: Callable[..., Any], grad: np.ndarray, trained: int, *arrays: np.ndarray
) -> Run:
    """The result, and the gradients of the first `trained` arrays."""
    tensors = [torch.as_tensor(a).requires_grad_(i < trained) for i, a in enumerate(arrays)]
    cotangent = torch.as_tensor(grad)

    def run() -> Any:
        result = function(*tensors)
        return result.detach(), torch.autograd.grad(result, tensors[:trained], cotangent)

    return run


def jax_training(
    function: Callable[..., Any], grad: np.ndarray, trained: int, *arrays: np.ndarray
) -> Run:
    def step(cotangent: jax.Array, *inputs: jax.Array) -> Any:
        result, pullback = jax.vjp(lambda *a: function(*a, *inputs[trained:]), *inputs[:trained])
        return result, pullback(cotangent)

    return jax_run(step, grad, *arrays)


def forward_and_training(
    name: str,
    targets: tuple[float, float],
    functions: tuple[Callable[..., Any], Callable[..., Any], Callable[..., Any]],
    arrays: Sequence[np.ndarray],
    trained: int,
    other_peers: dict[str, Callable[[], Run]],
    rows_without_gradient: np.ndarray | None = None,
    baseline_name: str = "torchvision",
) -> list[Race]:
    """The two races of a differentiable operator, from its (baseline, torch, JAX) forms."""
    baseline, in_torch, in_jax = functions
    from_torch = torch_run(in_torch, *arrays)
    shape: tuple[int, ...] = tuple(jax.eval_shape(in_jax, *arrays).shape)
    grad = np.random.default_rng(0).standard_normal(shape, np.float32)
    grad = grad.astype(arrays[0].dtype)
    if rows_without_gradient is not None:
        grad[rows_without_gradient] = 0
    peers = {baseline_name: lambda: torch_run(baseline, *arrays), **other_peers}
    return [
        Race(name, targets[0], peers, from_torch, jax_run(in_jax, *arrays)),
        Race(
            f"{name} train",
            targets[1],
            {baseline_name: lambda: torch_training(baseline, grad, trained, *arrays)},
            torch_training(in_torch, grad, trained, *arrays),
            jax_training(in_jax, grad, trained, *arrays),
        ),
    ]

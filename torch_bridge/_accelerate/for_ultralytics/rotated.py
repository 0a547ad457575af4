"""Its NMS of rotated boxes, in which a box goes if any better one overlaps it, kept or not.

Stock measures all pairs. We give its own measure only the pairs that could matter.
"""

import math
import sys
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor

from torch_bridge._accelerate.choice import FULL_FLOATS
from torch_bridge._accelerate.site import Site
from torch_bridge._typing import Args

_METRICS = "ultralytics.utils.metrics"
# With fewer, stock is as fast.
LEAST_BOXES = 256
_PAIRS_AT_ONCE = 2**16


def _reaches(boxes: Tensor, threshold: float) -> Tensor:
    """`[2, K]`. Two boxes overlap too little if on an axis they are further apart than the
    hypotenuse of their reaches.

    ProbIoU takes a box for a Gaussian, and is above `t` only at a Bhattacharyya distance below
    `-log(1 - (1 - t)^2)`. That is at least `dx^2 / 4` over the sum of the variances along x.
    """
    sides, angle = boxes[:, 2:4].T.double(), boxes[:, 4].double()
    distance = 0.01 - 1.05 * math.log1p(-((1 - threshold) ** 2))  # With room for rounding.
    variances = (
        sides.square() * angle.cos().square() + sides.flip(0).square() * angle.sin().square()
    ) / 12
    # For the others, stock's epsilons and rounding are too large to bound.
    is_regular = (sides.amin(0) > 0.5) & (sides.amax(0) < 100 * sides.amin(0).clamp(max=100))
    return (4 * distance * variances).sqrt().where(is_regular, math.inf)


def _best_of_cells(centres: Tensor, reaches: Tensor, shift: float) -> Tensor:
    """For each box, the best of about its size in its cell of a grid. Cells are hashed."""
    level = reaches.amin(0).clamp(max=1e6).log2().add(shift).floor()
    x, y = (centres / level.exp2() + shift).floor().long()
    slots = (x * 73856093 + y * 19349663 + level.long() * 83492791) % (4 * len(x) + 1)
    best = x.new_full((4 * len(x) + 1,), len(x))
    return best.scatter_reduce_(0, slots, torch.arange(len(x), device="cpu"), "amin")[slots]


class _Sweep:
    """The pairs in which one of the inner intervals starts within one of the outer."""

    def __init__(self, low: Tensor, high: Tensor, outer: Tensor, inner: Tensor) -> None:
        starts, order = low[inner].sort()
        self.outer, self.inner = outer, inner[order]
        self.begin = torch.searchsorted(starts, low[outer])
        self.counts = torch.searchsorted(starts, high[outer], right=True) - self.begin

    def pairs(self) -> tuple[Tensor, Tensor]:
        owners = torch.repeat_interleave(self.counts)
        shifts = (self.begin - self.counts.cumsum(0) + self.counts).index_select(0, owners)
        places = shifts.add_(torch.arange(len(owners), device="cpu"))
        return self.outer.index_select(0, owners), self.inner.index_select(0, places)


def _fast_nms(
    boxes: Tensor,
    scores: Tensor,
    iou_threshold: float,
    use_triu: bool,
    iou_func: Any,
    exit_early: bool,
) -> Any:
    metrics = sys.modules[_METRICS]
    if not (use_triu and iou_func is metrics.batch_probiou and 0.01 <= iou_threshold <= 1):
        return NotImplemented
    if not (boxes.is_cpu and boxes.dtype in FULL_FLOATS and scores.dim() == 1 and len(scores)):
        return NotImplemented
    if boxes.shape != (len(scores), 5) or not (boxes.abs() < 1e8).all():
        return NotImplemented
    order = scores.argsort(descending=True)
    boxes, every = boxes.detach().index_select(0, order), torch.arange(len(order), device="cpu")
    centres, reaches = boxes[:, :2].T.double().contiguous(), _reaches(boxes, iou_threshold)
    is_kept = torch.ones_like(every, dtype=torch.bool)

    def drop(better: Tensor, worse: Tensor) -> None:
        for first, second in zip(
            better.split(_PAIRS_AT_ONCE), worse.split(_PAIRS_AT_ONCE), strict=True
        ):
            overlaps = metrics.probiou(boxes.index_select(0, first), boxes.index_select(0, second))
            is_kept[second[(overlaps[:, 0] > iou_threshold) & (first < second)]] = False

    # Most boxes fall to the best of their neighbours, and only the others need a full search.
    left = every
    for shift in (0.0, 0.5):
        drop(_best_of_cells(centres, reaches, shift)[left], left)
        left = every[is_kept]
    low, high = centres[0] - reaches[0], centres[0] + reaches[0]
    sweeps = _Sweep(low, high, every, left), _Sweep(low, high, left, every)
    if sum(int(sweep.counts.sum()) for sweep in sweeps) > max(len(every) ** 2 // 4, _PAIRS_AT_ONCE):
        return NotImplemented
    for sweep, step in zip(sweeps, (1, -1), strict=True):
        first, second = sweep.pairs()[::step]
        for at, reach in zip(centres.flip(0), reaches.flip(0).square(), strict=True):
            apart = (at.index_select(0, first) - at.index_select(0, second)).square_()
            is_near = apart <= reach.index_select(0, first).add_(reach.index_select(0, second))
            near = (is_near & (first < second)).nonzero()[:, 0]
            first, second = first[near], second[near]
        drop(first, second)
    return order[is_kept]


def swap_fast_nms(site: Site) -> None:
    metrics = Site(site.adapter, sys.modules.get(_METRICS))
    is_unpatched = metrics.unpatched("probiou", "batch_probiou", "_get_covariance_matrix")

    def samples(rand: Callable[..., Tensor]) -> Iterable[Args]:
        boxes = rand(60, 5) * torch.tensor([40, 40, 20, 20, 3], device="cpu")
        return [
            (boxes, rand(60), threshold, True, metrics.find("batch_probiou"))
            for threshold in (0.2, 0.5)
        ]

    def wants(boxes: Any, *_: object) -> bool:
        return isinstance(boxes, Tensor) and boxes.numel() >= 5 * LEAST_BOXES and is_unpatched()

    site.swap("TorchNMS.fast_nms", _fast_nms, samples, wants)

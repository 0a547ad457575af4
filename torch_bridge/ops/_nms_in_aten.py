"""Non-maximum suppression, in memory linear in the boxes.

It stands in for the reference form in `xla_ops/_ops/nms`, whose nested loops PyTorch cannot
export. It tests each tile against all boxes, which under XLA took 9 times as long on `nms_rpn`.
"""

import functools
import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import pad

from torch_bridge._core.namespace import TORCH, compute_dtype, loop
from xla_ops.extend.arrays import Array
from xla_ops.extend.builtin import Suppression, rotated_columns, rotated_iou, upright_iou

TILE = 32


def ranking(scores: Tensor) -> Tensor:
    """NaN first, then falling scores, and rising indices among equals. Core ATen's sort is not
    stable, so a second one settles the ties."""
    is_nan, count = scores != scores, scores.shape[1]
    falling, order = torch.where(is_nan, torch.inf, scores).sort(1, descending=True)
    is_same = (falling[:, 1:] == falling[:, :-1]).long()
    follows, leads = pad(is_same, (1, 0)), pad(is_same, (0, 1))
    # Only the runs of equals are numbered, so that the keys fit OpenVINO's 32 bits.
    is_tied, run = follows + leads > 0, (leads > follows).long().cumsum(1)
    keys = torch.where(is_tied, torch.where(is_nan.gather(1, order), 0, run), run[:, -1:] + 1)
    tied = order.gather(1, (keys * count + order).sort(1)[1])
    return torch.where(is_tied, tied.gather(1, (is_tied.long().cumsum(1) - 1).clamp(min=0)), order)


def _rotated_iou(kept: Sequence[Tensor], candidates: Sequence[Tensor]) -> Tensor:
    return rotated_iou(TORCH, candidates, kept)  # In the kernels' order.


def _kept(
    eligible: Tensor, columns: Sequence[Tensor], threshold: float, limit: Tensor, rotated: bool
) -> Tensor:
    """Flags for ranked boxes, right at least up to the last that the limit lets in.

    `columns` has each coordinate, and perhaps the classes. Each round takes the first few undecided
    boxes. Those that no earlier one of them drops are kept, and drop others in turn.
    """
    iou, coordinates = (_rotated_iou, 6) if rotated else (functools.partial(upright_iou, TORCH), 4)

    def proceeds(undecided: Tensor, kept: Tensor, limit: Tensor, *_: Tensor) -> Tensor:
        return (undecided & (kept.long().cumsum(1) < limit)).any()

    def step(undecided: Tensor, kept: Tensor, _: Tensor, *columns: Tensor) -> tuple[Tensor, Tensor]:
        count = undecided.shape[1]
        places = torch.arange(count, device=kept.device)
        tile = torch.where(undecided, places, places + count).topk(TILE, 1, largest=False)[1]
        few = [column.gather(1, tile)[:, :, None] for column in columns]
        every = [column[:, None] for column in columns]
        drops = (iou(few, every) > threshold) & (tile[:, :, None] < places)
        if len(columns) > coordinates:
            drops = drops & (few[-1] == every[-1])
        is_open = undecided.gather(1, tile)
        at_risk = (drops & is_open[:, :, None]).any(1).gather(1, tile)
        wins = (is_open & ~at_risk)[:, :, None]
        winners = (wins & (tile[:, :, None] == places)).any(1)
        return undecided & ~winners & ~(drops & wins).any(1), kept | winners

    return loop(proceeds, step, [eligible, torch.zeros_like(eligible)], [limit, *columns])[1]


class Candidates:
    """The operands as `[images, K + spare]`. The spare boxes take no part."""

    def __init__(
        self,
        spare: int,
        settings: Suppression,
        boxes: Tensor,
        scores: Tensor,
        idxs: Tensor | None,
        valid: Tensor | None,
        traced_threshold: None = None,
    ) -> None:
        real, self.batch, count = compute_dtype(boxes, scores), scores.shape[:-1], scores.shape[-1]
        shape = math.prod(self.batch), count

        def spared(x: Tensor) -> Tensor:
            return pad(x.detach().reshape(shape), (0, spare))

        self.limit = count if settings.max_output_size is None else settings.max_output_size
        self.boxes = pad(boxes.detach().to(real).reshape(*shape, boxes.shape[-1]), (0, 0, 0, spare))
        self.scores, self.classes = spared(scores.to(real)), []
        if idxs is not None:
            ids = idxs.to(compute_dtype(idxs)) if idxs.is_floating_point() else idxs.long()
            self.classes.append(spared(ids))
        self.eligible = spared((torch.ones_like(scores) if valid is None else valid).long()) != 0
        if settings.score_threshold is not None:
            self.eligible = self.eligible & (self.scores > settings.score_threshold)

    def results(self, ranked: Tensor) -> list[Tensor]:
        """From the kept indices in order, which are followed by any number of -1."""
        indices = pad(ranked, (0, self.limit), value=-1).narrow(1, 0, self.limit)
        return [indices.reshape(*self.batch, self.limit), (indices >= 0).sum(1).reshape(self.batch)]


def suppress(_: object, settings: Suppression, *operands: Array) -> list[Tensor]:
    given = Candidates(TILE, settings, *operands)
    order, rotated = ranking(given.scores), given.boxes.shape[2] == 5
    coordinates = rotated_columns(TORCH, given.boxes) if rotated else given.boxes.unbind(2)
    columns = [c.gather(1, order) for c in (*coordinates, *given.classes)]
    limit = order.new_full((), given.limit)
    assert settings.iou_threshold is not None
    kept = _kept(given.eligible.gather(1, order), columns, settings.iou_threshold, limit, rotated)
    places = torch.arange(order.shape[1], device=order.device)
    kept_first = torch.where(kept, places, places + order.shape[1]).sort(1)[1]
    return given.results(torch.where(kept, order, -1).gather(1, kept_first))

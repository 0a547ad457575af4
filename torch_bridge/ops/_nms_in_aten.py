"""Non-maximum suppression, in memory linear in the boxes.

It stands in for the reference form in `xla_ops/_ops/nms`, whose nested loops PyTorch cannot
export. It tests each tile against all boxes, which under XLA took 9 times as long on `nms_rpn`.
"""

import math
from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn.functional import pad

from torch_bridge._core.namespace import TORCH, compute_dtype, loop
from xla_ops.extend.arrays import Array, Namespace
from xla_ops.extend.builtin import (
    Suppression,
    mask_overlaps,
    rotated_columns,
    rotated_iou,
    upright_iou,
    volumetric_iou,
)

TILE = 32
# (a tile of places, *geometry) -> the IoU of those with all boxes
Overlaps = Callable[..., Tensor]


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


def _overlaps_of_boxes(iou: Callable[..., Tensor]) -> Overlaps:
    def overlaps(tile: Tensor, *columns: Tensor) -> Tensor:
        few = [column.gather(1, tile)[:, :, None] for column in columns]
        return iou(TORCH, few, [column[:, None] for column in columns])

    return overlaps


def _rotated_iou(xp: Namespace, kept: Sequence[Tensor], candidates: Sequence[Tensor]) -> Tensor:
    return rotated_iou(xp, candidates, kept)  # In the kernels' order.


def _rows_of_table(tile: Tensor, table: Tensor) -> Tensor:
    return table.gather(1, tile[:, :, None].expand(-1, -1, table.shape[2]))


def _kept(
    eligible: Tensor,
    overlaps: Overlaps,
    geometry: Sequence[Tensor],
    classes: Sequence[Tensor],
    threshold: float,
    limit: Tensor,
) -> Tensor:
    """Flags for ranked boxes, right at least up to the last that the limit lets in.

    `classes` has one tensor or none. Each round takes the first few undecided boxes. Those that no
    earlier one of them drops are kept, and drop others in turn.
    """
    split = len(geometry)

    def proceeds(undecided: Tensor, kept: Tensor, limit: Tensor, *_: Tensor) -> Tensor:
        return (undecided & (kept.long().cumsum(1) < limit)).any()

    def step(undecided: Tensor, kept: Tensor, _: Tensor, *columns: Tensor) -> tuple[Tensor, Tensor]:
        count = undecided.shape[1]
        places = torch.arange(count, device=kept.device)
        tile = torch.where(undecided, places, places + count).topk(TILE, 1, largest=False)[1]
        drops = (overlaps(tile, *columns[:split]) > threshold) & (tile[:, :, None] < places)
        for ids in columns[split:]:
            drops = drops & (ids.gather(1, tile)[:, :, None] == ids[:, None])
        is_open = undecided.gather(1, tile)
        at_risk = (drops & is_open[:, :, None]).any(1).gather(1, tile)
        wins = (is_open & ~at_risk)[:, :, None]
        winners = (wins & (tile[:, :, None] == places)).any(1)
        return undecided & ~winners & ~(drops & wins).any(1), kept | winners

    state = [eligible, torch.zeros_like(eligible)]
    return loop(proceeds, step, state, [limit, *geometry, *classes])[1]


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
    order, columns = ranking(given.scores), given.boxes.shape[2]
    coordinates = rotated_columns(TORCH, given.boxes) if columns == 5 else given.boxes.unbind(2)
    iou = _rotated_iou if columns == 5 else upright_iou if columns == 4 else volumetric_iou
    ranked = [column.gather(1, order) for column in coordinates]
    return _suppress_ranked(settings, given, order, _overlaps_of_boxes(iou), ranked)


def suppress_masks(
    _: object, settings: Suppression, masks: Tensor, scores: Tensor, *others: Array
) -> list[Tensor]:
    """A mask's row of overlaps stands in for a box."""
    table = mask_overlaps(TORCH, masks, masks, compute_dtype(scores))
    given = Candidates(TILE, settings, table, scores, *others)
    order = ranking(given.scores)
    table = _rows_of_table(order, _rows_of_table(order, pad(given.boxes, (0, TILE))).mT)
    return _suppress_ranked(settings, given, order, _rows_of_table, [table])


def _suppress_ranked(
    settings: Suppression,
    given: Candidates,
    order: Tensor,
    overlaps: Overlaps,
    geometry: Sequence[Tensor],
) -> list[Tensor]:
    eligible, *classes = (x.gather(1, order) for x in (given.eligible, *given.classes))
    limit = order.new_full((), given.limit)
    assert settings.iou_threshold is not None
    kept = _kept(eligible, overlaps, geometry, classes, settings.iou_threshold, limit)
    places = torch.arange(order.shape[1], device=order.device)
    kept_first = torch.where(kept, places, places + order.shape[1]).sort(1)[1]
    return given.results(torch.where(kept, order, -1).gather(1, kept_first))

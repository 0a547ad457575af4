"""Non-maximum suppression, in memory linear in the boxes."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import pad

from torch_bridge._aten.exact import compute_dtype, loop, quotient
from xla_ops._kernel import Params
from xla_ops._rotated_geometry import rotated_columns, rotated_iou

TILE = 32


def _ranking(scores: Tensor) -> Tensor:
    """NaN first, then falling scores, and rising indices among equals. Core ATen's sort is not
    stable, so a second one settles the ties."""
    is_nan, count = scores != scores, scores.shape[1]
    falling, order = torch.where(is_nan, torch.inf, scores).sort(1, descending=True)
    rank = pad((falling[:, 1:] != falling[:, :-1]).long(), (1, 0), value=1).cumsum(1)
    keys = torch.where(is_nan.gather(1, order), 0, rank) * count + order
    return order.gather(1, keys.sort(1)[1])


def _upright_iou(a: Sequence[Tensor], b: Sequence[Tensor]) -> Tensor:
    """Each is (x1, y1, x2, y2)."""
    width, height = (
        (torch.minimum(a[i + 2], b[i + 2]) - torch.maximum(a[i], b[i])).clamp(min=0) for i in (0, 1)
    )
    overlap = width * height
    return overlap / ((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - overlap)


def _rotated_iou(kept: Sequence[Tensor], candidates: Sequence[Tensor]) -> Tensor:
    return rotated_iou(torch, candidates, kept)  # In the kernels' order.


def _kept(
    eligible: Tensor, columns: Sequence[Tensor], threshold: float, limit: Tensor, rotated: bool
) -> Tensor:
    """Flags for ranked boxes, right at least up to the last that the limit lets in.

    `columns` has each coordinate, and perhaps the classes. Each round takes the first few undecided
    boxes. Those that no earlier one of them drops are kept, and drop others in turn.
    """
    iou, coordinates = (_rotated_iou, 6) if rotated else (_upright_iou, 4)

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

    def __init__(self, operands: Sequence[Tensor], params: Params, spare: int) -> None:
        boxes, scores, *optional = (operand.detach() for operand in operands)
        real, self.batch, count = compute_dtype(boxes, scores), scores.shape[:-1], scores.shape[-1]
        shape = math.prod(self.batch), count
        self.limit = count if params["max_output_size"] is None else params["max_output_size"]
        self.boxes = pad(boxes.to(real).reshape(*shape, boxes.shape[-1]), (0, 0, 0, spare))
        self.scores = pad(scores.to(real).reshape(shape), (0, spare))
        self.classes: list[Tensor] = []
        eligible = torch.ones_like(scores, dtype=torch.int64)
        for array in optional:
            if array.dtype == torch.bool:
                eligible = array.long()
            else:
                ids = array.to(compute_dtype(array)) if array.is_floating_point() else array.long()
                self.classes.append(pad(ids.reshape(shape), (0, spare)))
        self.eligible = pad(eligible.reshape(shape), (0, spare)) != 0
        if params["score_threshold"] is not None:
            self.eligible = self.eligible & (self.scores > params["score_threshold"])

    def results(self, ranked: Tensor) -> list[Tensor]:
        """From the kept indices in order, which are followed by any number of -1."""
        indices = pad(ranked, (0, self.limit), value=-1).narrow(1, 0, self.limit)
        return [indices.reshape(*self.batch, self.limit), (indices >= 0).sum(1).reshape(self.batch)]


def suppress(operands: Sequence[Tensor], params: Params, rotated: bool = False) -> list[Tensor]:
    given = Candidates(operands, params, TILE)
    order = _ranking(given.scores)
    coordinates = rotated_columns(torch, given.boxes) if rotated else given.boxes.unbind(2)
    columns = [c.gather(1, order) for c in (*coordinates, *given.classes)]
    limit = order.new_full((), given.limit)
    kept = _kept(given.eligible.gather(1, order), columns, params["iou_threshold"], limit, rotated)
    places = torch.arange(order.shape[1], device=order.device)
    kept_first = torch.where(kept, places, places + order.shape[1]).sort(1)[1]
    return given.results(torch.where(kept, order, -1).gather(1, kept_first))


def suppress_softly(operands: Sequence[Tensor], params: Params) -> list[Tensor]:
    given = Candidates(operands, params | {"score_threshold": None}, spare=1)
    threshold, sigma, least = (params[name] for name in ("iou_threshold", "sigma", "min_score"))
    is_gaussian = params["gaussian"]

    def proceeds(turn: Tensor, remains: Tensor, *rest: Tensor) -> Tensor:
        return (turn < rest[3]) & remains.any()

    def take_best(
        turn: Tensor, remains: Tensor, scores: Tensor, *rest: Tensor
    ) -> tuple[Tensor, ...]:
        indices, kept, _, *columns = rest
        places = torch.arange(scores.shape[1], device=scores.device)
        is_nan = remains & (scores != scores)
        top = torch.where(remains & ~is_nan, scores, -torch.inf).amax(1, keepdim=True)
        is_best = is_nan | (remains & (scores == top) & ~is_nan.any(1, keepdim=True))
        best = torch.where(is_best, places, scores.shape[1] - 1).amin(1, keepdim=True)
        slot = (places == turn) & remains.gather(1, best)
        indices, kept = (
            torch.where(slot, best, indices),
            torch.where(slot, scores.gather(1, best), kept),
        )
        iou = _upright_iou([column.gather(1, best) for column in columns], columns)
        factor = quotient(-iou * iou, sigma).exp() if is_gaussian else 1 - iou
        scores = torch.where(
            (iou > 0) & (iou >= (0 if is_gaussian else threshold)), scores * factor, scores
        )
        return turn + 1, remains & (places != best) & ~(scores < least), scores, indices, kept

    none = torch.full_like(given.scores, -1, dtype=torch.int64)
    state = none.new_zeros(()), given.eligible, given.scores, none, torch.zeros_like(given.scores)
    constants = none.new_full((), given.limit), *(c.contiguous() for c in given.boxes.unbind(2))
    *_, indices, kept = loop(proceeds, take_best, state, constants)
    kept = pad(kept, (0, given.limit)).narrow(1, 0, given.limit)
    return [*given.results(indices), kept.reshape(*given.batch, given.limit)]

"""`soft_nms`'s settings and reference form, which takes one box in each turn of a loop."""

import math
from dataclasses import dataclass

from xla_ops._ops.nms.selection import upright_iou
from xla_ops.extend.arrays import Array, Dim, Namespace
from xla_ops.extend.checks import in_compute_type
from xla_ops.extend.operator import Attribute, Settings

OP = "soft_nms"


@dataclass(unsafe_hash=True)
class Decay(Settings):
    # None where these three are an operand.
    iou_threshold: float | None
    sigma: float | None
    min_score: float | None
    method: str
    max_output_size: Dim | None
    # Whether the best box is kept even below `min_score`, as in mmcv and in stored programs.
    keep_best: bool = True

    def attributes(self) -> dict[str, Attribute]:
        return vars(self) | {"gaussian": self.method == "gaussian"}


def suppress_softly(
    xp: Namespace, decay: Decay, boxes: Array, scores: Array, row: Array | None
) -> list[Array]:
    batch, count = scores.shape[:-1], scores.shape[-1]
    limit = count if decay.max_output_size is None else decay.max_output_size
    threshold, sigma, least = (
        (decay.iou_threshold, decay.sigma, decay.min_score) if row is None else row
    )
    is_gaussian, shape = decay.method == "gaussian", (math.prod(batch), count + 1)
    # A spare box, which never takes part, is the best of none.
    boxes, scores = in_compute_type(xp, xp.extended(boxes, -2, 1), xp.extended(scores, -1, 1))
    boxes, scores, places = (
        boxes.reshape(*shape, 4),
        scores.reshape(shape),
        xp.arange(count + 1, boxes),
    )

    def proceeds(turn: Array, remains: Array, *rest: Array) -> Array:
        return (turn < rest[-1]) & remains.any()

    def take_best(turn: Array, remains: Array, scores: Array, *rest: Array) -> tuple[Array, ...]:
        indices, kept, places, *columns, _ = rest
        is_nan = remains & (scores != scores)
        top = xp.amax(xp.where(remains & ~is_nan, scores, -math.inf), 1)[:, None]
        is_best = is_nan | (remains & (scores == top) & ~is_nan.any(1)[:, None])
        best = xp.amin(xp.where(is_best, places, places[-1]), 1)[:, None]
        has_best, score, *box = (
            xp.rows(x[..., None], best)[..., 0] for x in (remains, scores, *columns)
        )
        slot, iou = (places == turn) & has_best, upright_iou(xp, box, columns)
        factor = xp.exp(xp.quotient(-iou * iou, sigma)) if is_gaussian else 1 - iou
        is_lowered = (iou > 0) & (iou >= (0 if is_gaussian else threshold))
        scores = xp.where(is_lowered, scores * factor, scores)
        remains = remains & (places != best) & ~(scores < least)
        return turn + 1, remains, scores, xp.where(slot, best, indices), xp.where(slot, score, kept)

    remains, none = xp.tiled(places < count, shape), xp.full(shape, -1, places)
    if not decay.keep_best:
        remains = remains & (remains & ~(scores < least)).any(1)[:, None]
    state = xp.full((), 0, places), remains, scores, none, xp.full(shape, 0, scores)
    columns = (xp.tiled(boxes[..., i], shape) for i in range(4))
    *_, indices, kept = xp.loop(
        proceeds, take_best, state, (places, *columns, xp.full((), limit, places))
    )
    indices, kept = (
        xp.narrow(xp.extended(x, 1, limit, fill), 1, 0, limit).reshape(*batch, limit)
        for x, fill in ((indices, -1), (kept, 0))
    )
    return [indices, xp.astype((indices >= 0).sum(-1), places.dtype), kept]

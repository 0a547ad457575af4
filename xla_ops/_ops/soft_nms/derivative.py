"""The kept scores as a smooth function, once the order in which boxes are taken is known."""

import math

from xla_ops._ops.soft_nms.reference import Decay
from xla_ops.extend.arrays import Array, Arrays, Namespace


def lowered_scores(
    xp: Namespace, decay: Decay, indices: Array, boxes: Array, scores: Array, row: Array | None
) -> Array:
    """Each score times a factor for each box that was taken before it. Padding gives 0."""
    dtype = scores.dtype if "float" in xp.type_name(scores) else "float32"
    real = "float64" if "float64" in map(xp.type_name, (boxes, scores)) else "float32"
    *batch, length = indices.shape
    rows = xp.where(indices < 0, xp.full((), scores.shape[-1], indices), indices)
    boxes, scores = (
        xp.rows(xp.extended(xp.astype(x, real), -2, 1), rows)
        for x in (boxes, scores.reshape(*scores.shape, 1))
    )
    sides = xp.fixed(boxes)[..., 2:] - xp.fixed(boxes)[..., :2]
    boxes = xp.where(abs(sides[..., :1] * sides[..., 1:]) < math.inf, boxes, 0)
    columns = [xp.pick(boxes, boxes.ndim - 1, i) for i in range(4)]
    later = [column.reshape(*batch, length, 1) for column in columns]
    earlier = [column.reshape(*batch, 1, length) for column in columns]

    width, height = (
        xp.minimum(later[i + 2], earlier[i + 2]) - xp.maximum(later[i], earlier[i]) for i in (0, 1)
    )
    overlap, places = xp.product(width, height), xp.arange(length, indices)
    is_earlier = (places[None] < places[:, None]).reshape(*[1] * len(batch), length, length)
    meets = is_earlier & (xp.fixed(width) > 0) & (xp.fixed(overlap) > 0)
    first, second = (xp.product(c[2] - c[0], c[3] - c[1]) for c in (later, earlier))
    iou = xp.where(meets, overlap, 0) / xp.where(meets, first + second - overlap, 1)
    given: Arrays = decay.iou_threshold, decay.sigma
    threshold, sigma = given if row is None else (row[..., :1, None], row[..., 1:2])
    if decay.method == "gaussian":
        factor = xp.exp((iou * iou).sum(-1) * (-1 / sigma))
    else:
        is_lowered, is_same = xp.fixed(iou) >= threshold, xp.fixed(iou) >= 1
        factor = xp.exp(xp.log(1 - xp.where(is_lowered & ~is_same, iou, 0)).sum(-1))
        factor = xp.where((is_lowered & is_same).any(-1), 0, factor)
    return xp.astype(scores.reshape(*batch, length) * factor, dtype)

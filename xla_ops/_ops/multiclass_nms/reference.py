"""`multiclass_nms`'s settings and reference form: NMS of every pair of a box and a class."""

import math
from dataclasses import dataclass

from xla_ops._ops.nms.selection import Suppression
from xla_ops.extend.arrays import INDEX, Array, Dim, Form, Namespace
from xla_ops.extend.checks import bad_shape, in_compute_type
from xla_ops.extend.operator import Settings

OP = "multiclass_nms"


@dataclass(unsafe_hash=True)
class Choosing(Settings):
    # None where the thresholds are an operand.
    iou_threshold: float | None
    score_threshold: float | None
    max_output_size: Dim
    max_candidates: int | None
    multi_label: bool
    class_agnostic: bool
    # For the kernel alone: the scores are [N, C'] or [C', N], and a window of that class axis.
    classes_first: bool | None = None
    first_class: int | None = None
    class_count: int | None = None


def with_class_axes(boxes: Array, scores: Array, valid: Array | None) -> tuple[Array, Array | None]:
    """The boxes as `[..., N, 1 or C, 4]`, and the flags as `[..., N, 1 or C]`."""
    if scores.ndim < 2:
        raise bad_shape(OP, "scores", "[..., N, C]", scores.shape)
    rows, each = tuple(scores.shape[:-1]), tuple(scores.shape)
    for name, array, last in (("boxes", boxes, (4,)), ("valid", valid, ())):
        if array is not None and tuple(array.shape) != (
            *(each if array.ndim > len(rows + last) else rows),
            *last,
        ):
            raise bad_shape(OP, name, f"{[*rows, *last]} or {[*each, *last]}", array.shape)
    boxes = boxes[..., None, :] if boxes.ndim == scores.ndim else boxes
    return boxes, valid[..., None] if valid is not None and valid.ndim < scores.ndim else valid


def candidates(
    xp: Namespace, choosing: Choosing, scores: Array, valid: Array | None, floor: Array | float
) -> Array:
    """The `[..., N * C]` scores, with minus infinity for those that take no part."""
    *batch, count, classes = scores.shape
    scores = xp.where(
        scores > floor if valid is None else (scores > floor) & valid, scores, -math.inf
    )
    if not choosing.multi_label:
        is_best = scores == xp.amax(xp.extended(scores, -1, 1, -math.inf), -1)[..., None]
        scores = xp.where(
            is_best & (xp.cumsum(xp.astype(is_best, INDEX), -1) == 1), scores, -math.inf
        )
    scores = scores.reshape(*batch, count * classes)
    if (most := choosing.max_candidates) is None:
        return scores
    falling = -xp.sort(xp.extended(-scores, -1, 1, math.inf))
    place = xp.clip(xp.full((*batch, 1), count * classes, xp.arange(1, scores)), None, most)
    bar = xp.rows(falling[..., None], place)[..., 0]  # The first score that is left out.
    room = most - xp.astype(scores > bar, INDEX).sum(-1)[..., None]
    fits = (scores == bar) & (xp.cumsum(xp.astype(scores == bar, INDEX), -1) <= room)
    return xp.where((scores > bar) | fits, scores, -math.inf)


def boxes_and_labels(xp: Namespace, kept: Array, classes: Dim) -> list[Array]:
    base = xp.clip(xp.full((), classes, kept), 1)
    return [xp.where(kept < 0, -1, x) for x in (kept // base, kept % base)]


def choose(
    suppress: Form, xp: Namespace, choosing: Choosing, boxes: Array, scores: Array, *rest: Array
) -> list[Array]:
    """`suppress` is a form of `nms`."""
    (valid, thresholds), (boxes, scores) = rest, in_compute_type(xp, boxes, scores)
    iou, floor = (
        (choosing.iou_threshold, choosing.score_threshold) if thresholds is None else thresholds
    )
    flat = candidates(xp, choosing, scores, valid, floor)
    boxes = xp.tiled(boxes, (*scores.shape, 4)).reshape(*flat.shape, 4)
    labels = xp.tiled(xp.arange(scores.shape[-1], flat), scores.shape).reshape(flat.shape)
    settings = Suppression(iou, -math.inf, choosing.max_output_size)
    kept, count = suppress(
        xp, settings, boxes, flat, None if choosing.class_agnostic else labels, None
    )
    return [*boxes_and_labels(xp, kept, scores.shape[-1]), count]

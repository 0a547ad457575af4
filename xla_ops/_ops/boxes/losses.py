"""The losses of detectors, in plain JAX."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Literal

import jax
import jax.numpy as jnp

from xla_ops._ops.boxes.formats import as_boxes, box_convert, ratio
from xla_ops._ops.boxes.overlaps import (
    aspect_penalty,
    centre_penalty,
    generalized_box_iou,
    in_compute_type,
    pair_areas,
)
from xla_ops._ops.linear_sum_assignment import Assignment, linear_sum_assignment
from xla_ops.extend.checks import bad_argument, bad_shape, check_choice
from xla_ops.extend.jax.arrays import (
    ArrayInput,
    as_array,
    as_flags,
    compute_dtype,
    in_given_precision,
)
from xla_ops.extend.jax.eager import jitted
from xla_ops.extend.jax.meshes import manual_axes_of, on_automatic_axes

Reduction = Literal["none", "mean", "sum"]


def _reducer(op: str, reduction: str) -> Callable[[jax.Array], jax.Array]:
    check_choice(op, "reduction", reduction, ("none", "mean", "sum"))
    if reduction == "none":
        return lambda loss: loss
    return lambda loss: loss.sum() if reduction == "sum" or loss.size == 0 else loss.mean()


@jitted
@in_given_precision
def generalized_box_iou_loss(
    boxes1: ArrayInput, boxes2: ArrayInput, reduction: Reduction = "none", eps: float = 1e-7
) -> jax.Array:
    """One less the `generalized_box_iou` of each box and its partner.

    Args:
        boxes1: `[..., 4]` as `(x1, y1, x2, y2)`.
        boxes2: Their partners.
        reduction: `"none"`, `"mean"` or `"sum"`. The mean of nothing is 0.
        eps: Keeps the denominators above 0.

    Returns:
        `[...]`, or a scalar with a reduction.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> a, b = jnp.array([[0.0, 0, 2, 2]]), jnp.array([[1.0, 1, 3, 3]])
        >>> round(xla_ops.generalized_box_iou_loss(a, b, "mean").item(), 3)
        1.079
    """
    op = "generalized_box_iou_loss"
    reduce, pair = _reducer(op, reduction), in_compute_type(op, boxes1=boxes1, boxes2=boxes2)
    overlap, union, hull = pair_areas(pair[0], pair[1], clip_hull=False)
    return reduce(1 - (ratio(overlap, union + eps) - ratio(hull - union, hull + eps)))


def _distance_terms(
    op: str, boxes1: ArrayInput, boxes2: ArrayInput, eps: float
) -> tuple[jax.Array, ...]:
    first, second = in_compute_type(op, boxes1=boxes1, boxes2=boxes2)
    overlap, union, _ = pair_areas(first, second)
    iou = ratio(overlap, union + eps)
    return 1 - iou + centre_penalty(first, second, eps, clip_hull=False), iou, first, second


@jitted
@in_given_precision
def distance_box_iou_loss(
    boxes1: ArrayInput, boxes2: ArrayInput, reduction: Reduction = "none", eps: float = 1e-7
) -> jax.Array:
    """One less the `distance_box_iou` of each box and its partner.

    Args:
        boxes1: `[..., 4]` as `(x1, y1, x2, y2)`.
        boxes2: Their partners.
        reduction: `"none"`, `"mean"` or `"sum"`. The mean of nothing is 0.
        eps: Keeps the denominators above 0.

    Returns:
        `[...]`, or a scalar with a reduction.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> a, b = jnp.array([[0.0, 0, 2, 2]]), jnp.array([[1.0, 1, 3, 3]])
        >>> round(xla_ops.distance_box_iou_loss(a, b, "mean").item(), 3)
        0.968
    """
    op = "distance_box_iou_loss"
    return _reducer(op, reduction)(_distance_terms(op, boxes1, boxes2, eps)[0])


@jitted
@in_given_precision
def complete_box_iou_loss(
    boxes1: ArrayInput, boxes2: ArrayInput, reduction: Reduction = "none", eps: float = 1e-7
) -> jax.Array:
    """One less the `complete_box_iou` of each box and its partner.

    Args:
        boxes1: `[..., 4]` as `(x1, y1, x2, y2)`.
        boxes2: Their partners.
        reduction: `"none"`, `"mean"` or `"sum"`. The mean of nothing is 0.
        eps: Keeps the denominators above 0.

    Returns:
        `[...]`, or a scalar with a reduction.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> a, b = jnp.array([[0.0, 0, 2, 2]]), jnp.array([[1.0, 1, 3, 3]])
        >>> round(xla_ops.complete_box_iou_loss(a, b, "mean").item(), 3)
        0.968
    """
    op = "complete_box_iou_loss"
    # As in torchvision, `eps` reaches only the last term.
    loss, iou, first, second = _distance_terms(op, boxes1, boxes2, 1e-7)
    return _reducer(op, reduction)(loss + aspect_penalty(first, second, iou, eps))


@jitted
def sigmoid_focal_loss(
    inputs: ArrayInput,
    targets: ArrayInput,
    alpha: float = 0.25,
    gamma: float = 2,
    reduction: Reduction = "none",
) -> jax.Array:
    """RetinaNet's loss: a cross entropy times `(1 - p)^gamma`, where `p` is that of the target.

    Args:
        inputs: Logits of any shape.
        targets: Of that shape: 1 for a positive, 0 for a negative, or a value between.
        alpha: The weight of a positive, and `1 - alpha` that of a negative. -1 weighs both by 1.
        gamma: The larger it is, the less the easy examples count.
        reduction: "none", "mean" or "sum". The mean of nothing is 0.

    Returns:
        The inputs' shape, or a scalar with a reduction.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> round(xla_ops.sigmoid_focal_loss(jnp.zeros(1), jnp.ones(1)).item(), 4)
        0.0433
    """
    op, logits, targets = "sigmoid_focal_loss", as_array(inputs), as_array(targets)
    if isinstance(alpha, (int, float)) and not (0 <= alpha <= 1 or alpha == -1):
        raise bad_argument(op, "alpha", "be from 0 to 1, or -1", alpha)
    if targets.shape != logits.shape:
        raise bad_shape(op, "targets", str(list(logits.shape)), targets.shape)
    real = compute_dtype(logits, targets)
    logits, targets = logits.astype(real), targets.astype(real)
    entropy = targets * jax.nn.softplus(-logits) + (1 - targets) * jax.nn.softplus(logits)
    missed = targets * jax.nn.sigmoid(-logits) + (1 - targets) * jax.nn.sigmoid(logits)
    # A power below 1 has no slope at 0.
    focus = jnp.maximum(missed, jnp.finfo(real).tiny) ** gamma
    weight = jnp.where(alpha < 0, 1, alpha * targets + (1 - alpha) * (1 - targets))
    return _reducer(op, reduction)(weight * focus * entropy)


def _corners(boxes: jax.Array) -> jax.Array:
    return box_convert(boxes, "cxcywh", "xyxy")


def _for_each_query(
    pairs: Assignment, labels: jax.Array, wanted: jax.Array, queries: int, no_object: int
) -> tuple[jax.Array, jax.Array]:
    """The label and box of its target. Padding, at -1, is written nowhere."""
    images = labels.shape[0]
    image, query = jnp.arange(images)[:, None], jnp.where(pairs.rows < 0, queries, pairs.rows)
    empty = jnp.full((images, queries), no_object), jnp.ones((images, queries, 4), wanted.dtype)
    own_labels, own_boxes = (
        own.at[image, query].set(given[image, pairs.columns], mode="drop")
        for own, given in zip(empty, (labels, wanted), strict=True)
    )
    return own_labels, own_boxes


@jitted
def set_loss(
    logits: ArrayInput,
    boxes: ArrayInput,
    target_labels: ArrayInput,
    target_boxes: ArrayInput,
    valid: ArrayInput,
    *,
    class_cost: float = 1,
    bbox_cost: float = 5,
    giou_cost: float = 2,
    no_object_weight: float = 0.1,
    axis_name: Hashable | None = None,
) -> dict[str, jax.Array]:
    """DETR's loss. Each target is assigned one query, and the other queries learn "no object".

    Args:
        logits: `[N, Q, C + 1]`. The last class is "no object".
        boxes: `[N, Q, 4]` in "cxcywh", as shares of the image's size.
        target_labels: `[N, G]` integers from 0 to `C - 1`.
        target_boxes: `[N, G, 4]`, as `boxes`.
        valid: `[N, G]` flags. The other targets are padding, and may hold anything.
        class_cost: In the assignment, the weight of the right class's probability.
        bbox_cost: That of the boxes' L1 distance.
        giou_cost: That of their generalized IoU.
        no_object_weight: In the cross entropy, the weight of a query that has no target.
        axis_name: The mapped axis, or tuple of axes, over which the batch is split. By default
            they are those of a `shard_map` or `pmap` along which the targets differ. Each shard
            gets the losses of the whole batch. With `()`, each gets its own.

    Returns:
        The scalars `loss_ce`, `loss_bbox` and `loss_giou`, which DETR adds with weights 1, 5 and 2.
        They are NaN if a target has a label out of range, or a side that is negative or not finite.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> boxes, labels, valid = jnp.full((1, 1, 4), 0.5), jnp.array([[0]]), jnp.array([[True]])
        >>> xla_ops.set_loss(jnp.zeros((1, 1, 2)), boxes, labels, boxes, valid)["loss_bbox"].item()
        0.0
    """
    op, logits, labels = "set_loss", as_array(logits), as_array(target_labels)
    boxes, wanted = as_boxes(op, "boxes", boxes), as_boxes(op, "target_boxes", target_boxes)
    valid = as_flags(op, valid)
    if logits.ndim != 3:
        raise bad_shape(op, "logits", "[N, Q, C + 1]", logits.shape)
    if labels.ndim != 2 or not jnp.issubdtype(labels.dtype, jnp.integer):
        got = f"{labels.dtype} {list(labels.shape)}"
        raise bad_argument(op, "target_labels", "be integers of shape [N, G]", got)
    (images, queries, classes), room = logits.shape, labels.shape[1]
    for name, array, shape in (
        ("boxes", boxes, (images, queries, 4)),
        ("target_labels", labels, (images, room)),
        ("target_boxes", wanted, (images, room, 4)),
        ("valid", valid, (images, room)),
    ):
        if array.shape != shape:
            raise bad_shape(op, name, str(list(shape)), array.shape)
    if labels.dtype.itemsize == 8:  # One that is out of range must stay so in 32 bits.
        labels = jnp.where((labels >= 0) & (labels < classes), labels, classes)
    real, labels = compute_dtype(logits, boxes, wanted), labels.astype(jnp.int32)
    log_p, boxes, wanted = (
        jax.nn.log_softmax(logits.astype(real)),
        boxes.astype(real),
        wanted.astype(real),
    )
    is_sound = (labels >= 0) & (labels < classes - 1) & (wanted[..., 2:] >= 0).all(2)
    is_used = valid & is_sound & jnp.isfinite(wanted).all(2)
    labels, wanted = jnp.where(is_used, labels, 0), jnp.where(is_used[..., None], wanted, 1)

    chances = jnp.exp(jnp.take_along_axis(log_p, labels[:, None], 2))
    distances = jnp.abs(boxes[:, :, None] - wanted[:, None]).sum(3)
    overlaps = generalized_box_iou(_corners(boxes), _corners(wanted))
    cost = bbox_cost * distances - class_cost * chances - giou_cost * overlaps
    pairs = linear_sum_assignment(jax.lax.stop_gradient(cost), valid_columns=is_used)

    own_labels, own_boxes = on_automatic_axes(
        _for_each_query, pairs, labels, wanted, queries, classes - 1
    )
    has_target = own_labels < classes - 1
    weights = jnp.where(has_target, 1, no_object_weight).astype(real)
    errors = -jnp.take_along_axis(log_p, own_labels[..., None], 2)[..., 0]
    per_box = {
        "loss_bbox": jnp.abs(boxes - own_boxes).sum(2),
        "loss_giou": generalized_box_iou_loss(_corners(boxes), _corners(own_boxes), eps=0),
    }
    axes = manual_axes_of(labels, wanted, valid) if axis_name is None else axis_name

    def total(array: jax.Array) -> jax.Array:
        return jax.lax.psum(array.sum(dtype=real), axes)

    objects = jnp.maximum(total(valid), 1)
    losses = {"loss_ce": ratio(total(weights * errors), total(weights))} | {
        name: total(jnp.where(has_target, loss, 0)) / objects for name, loss in per_box.items()
    }
    is_bad = total((valid & ~is_used).any(1) | (pairs.count < 0)) > 0
    return {name: loss * jnp.where(is_bad, jnp.nan, 1) for name, loss in losses.items()}

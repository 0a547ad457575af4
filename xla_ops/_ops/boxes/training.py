"""Anchors, and the choice of those that a detector learns from, in plain JAX."""

from __future__ import annotations

import functools
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np

from xla_ops.extend.checks import Size2d, bad_argument, bad_shape, pair
from xla_ops.extend.jax.arrays import (
    ArrayInput,
    as_array,
    as_flags,
    compute_dtype,
    in_given_precision,
)
from xla_ops.extend.jax.eager import jitted, jitted_when_repeated
from xla_ops.extend.jax.meshes import on_automatic_axes

_BACKGROUND, _IGNORED = -1, -2


def grid_anchors(
    image_size: Size2d,
    map_sizes: Sequence[Size2d],
    sizes: Sequence[Sequence[float] | float],
    aspect_ratios: Sequence[Sequence[float]] | Sequence[float] = (0.5, 1.0, 2.0),
) -> jax.Array:
    """The anchors of torchvision's `AnchorGenerator`.

    Args:
        image_size: The padded image's `(height, width)`.
        map_sizes: Each feature map's `(height, width)`.
        sizes: For each map, the side of a square anchor, or several.
        aspect_ratios: Heights over widths: one list for all maps, or one for each.

    Returns:
        float32 `[A, 4]` as `(x1, y1, x2, y2)`, ordered by map, row, column, aspect ratio and then
        size.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> xla_ops.grid_anchors((8, 16), [(1, 2)], [4], [1.0]).tolist()
        [[-2.0, -2.0, 2.0, 2.0], [6.0, -2.0, 10.0, 2.0]]
    """
    op = "grid_anchors"
    image = pair(op, "image_size", image_size)
    is_shared = all(np.ndim(ratios) == 0 for ratios in aspect_ratios)
    each_ratios = [aspect_ratios] * len(map_sizes) if is_shared else aspect_ratios
    for name, given in (("sizes", sizes), ("aspect_ratios", each_ratios)):
        if len(given) != len(map_sizes):
            raise bad_argument(op, name, f"have an entry for each of {len(map_sizes)} maps", given)
    levels = [jnp.zeros((0, 4), jnp.float32)]
    for cells, sides, ratios in zip(map_sizes, sizes, each_ratios, strict=True):
        side, ratio = (np.asarray(x, np.float32).ravel() for x in (sides, ratios))
        if not ((side > 0).all() and (ratio > 0).all()):
            raise bad_argument(op, "sizes and aspect_ratios", "be positive", (sides, ratios))
        half = np.stack([np.outer(x, side).ravel() / 2 for x in (1 / ratio**0.5, ratio**0.5)], 1)
        y, x = (
            jnp.arange(count, dtype=jnp.float32) * (pixels // max(count, 1))
            for count, pixels in zip(pair(op, "map_sizes", cells), image, strict=True)
        )
        points = jnp.stack(jnp.meshgrid(x, y) * 2, -1).reshape(-1, 1, 4)
        levels.append((points + np.hstack([-half, half]).round()[None]).reshape(-1, 4))
    return jnp.concatenate(levels)


@jitted_when_repeated
@in_given_precision
def match_boxes(
    quality: ArrayInput,
    high_threshold: float | jax.Array,
    low_threshold: float | jax.Array,
    allow_low_quality_matches: bool = False,
    *,
    valid: ArrayInput | None = None,
) -> jax.Array:
    """Gives each anchor its best target, as torchvision's `Matcher` does.

    Args:
        quality: `[..., G, A]`, such as `box_iou(targets, anchors)`.
        high_threshold: An anchor is matched from this quality on.
        low_threshold: Below this one it is background. Both may be traced. If this one is then
            the higher, every result is the least int32.
        allow_low_quality_matches: Also matches each anchor that is the best for some target.
        valid: `[..., G]` flags. The other targets are padding, and may hold anything.

    Returns:
        int32 `[..., A]`: the target's row, -1 for background, or -2 between the thresholds. With no
        target, everything is background.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> xla_ops.match_boxes(jnp.array([[0.9, 0.5, 0.1]]), 0.7, 0.3).tolist()
        [0, -2, -1]
    """
    op, quality = "match_boxes", as_array(quality)
    if quality.ndim < 2:
        raise bad_shape(op, "quality", "[..., G, A]", quality.shape)
    for name, threshold in (("high_threshold", high_threshold), ("low_threshold", low_threshold)):
        if jnp.ndim(threshold) != 0:
            raise bad_argument(op, name, "be one number", f"shape {list(jnp.shape(threshold))}")
    is_inverted = low_threshold > high_threshold
    if not isinstance(is_inverted, jax.core.Tracer) and is_inverted:
        raise bad_argument(op, "low_threshold", f"be at most {high_threshold}", low_threshold)
    flags = jnp.ones(quality.shape[:-1], bool) if valid is None else as_flags(op, valid)
    if flags.shape != quality.shape[:-1]:
        raise bad_shape(op, "valid", str(list(quality.shape[:-1])), flags.shape)
    if quality.size == 0:
        return jnp.full((*quality.shape[:-2], quality.shape[-1]), _BACKGROUND, jnp.int32)
    quality = jnp.where(flags[..., None], quality.astype(compute_dtype(quality)), -jnp.inf)
    best = quality.max(-2)
    high, low = (jnp.asarray(x, best.dtype) for x in (high_threshold, low_threshold))
    is_matched = best >= high
    if allow_low_quality_matches:
        is_matched |= ((quality >= quality.max(-1, keepdims=True)) & flags[..., None]).any(-2)
    otherwise = jnp.where(best < low, _BACKGROUND, _IGNORED)
    matches = jnp.where(is_matched, quality.argmax(-2), otherwise).astype(jnp.int32)
    return jnp.where(is_inverted, np.iinfo(np.int32).min, matches)


def _luckiest(luck: jax.Array, flags: jax.Array, most: int, limit: jax.Array | int) -> jax.Array:
    """Flags of `limit` among those flagged, or of them all. `most` is a static bound on it."""
    values, chosen = jax.lax.top_k(jnp.where(flags, luck, -1), min(most, luck.shape[-1]))
    ranks = jax.lax.broadcasted_iota(jnp.int32, values.shape, values.ndim - 1)
    is_taken = (values >= 0) & (ranks < limit)
    put = functools.partial(jnp.put_along_axis, axis=-1, inplace=False)
    return on_automatic_axes(put, jnp.zeros_like(flags), chosen, is_taken)


@jitted
def balanced_sample(
    key: jax.Array, labels: ArrayInput, batch_size_per_image: int, positive_fraction: float
) -> tuple[jax.Array, jax.Array]:
    """Draws positives and negatives, as torchvision's `BalancedPositiveNegativeSampler` does.

    Args:
        key: A JAX random key.
        labels: `[..., A]`: 1 or more for a positive, 0 for a negative, and below 0 for neither.
            That is `match_boxes(...) + 1`.
        batch_size_per_image: How many to draw along the last axis, if there are enough.
        positive_fraction: The largest share of positives among them. Negatives fill the rest.

    Returns:
        `[..., A]` flags of the positives that are drawn, and of the negatives.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> labels = jnp.array([1, 1, 1, 0, 0, 0, -1])
        >>> positive, negative = xla_ops.balanced_sample(jax.random.key(0), labels, 4, 0.25)
        >>> positive.sum().item(), negative.sum().item()
        (1, 3)
    """
    op, labels = "balanced_sample", as_array(labels)
    if labels.ndim == 0:
        raise bad_shape(op, "labels", "[..., A]", labels.shape)
    if batch_size_per_image < 0:
        raise bad_argument(op, "batch_size_per_image", "be at least 0", batch_size_per_image)
    if not 0 <= positive_fraction <= 1:
        raise bad_argument(op, "positive_fraction", "be from 0 to 1", positive_fraction)
    labels, most = labels.astype(jnp.float32), int(batch_size_per_image * positive_fraction)
    luck = jax.random.uniform(key, labels.shape, jnp.float32)
    positives = _luckiest(luck, labels >= 1, most, most)
    rest = batch_size_per_image - positives.sum(-1, jnp.int32, keepdims=True)
    return positives, _luckiest(luck, labels == 0, batch_size_per_image, rest)


@jitted
@in_given_precision
def masks_to_boxes(masks: ArrayInput) -> jax.Array:
    """The box around each mask.

    Args:
        masks: `[..., H, W]`.

    Returns:
        float32 `[..., 4]`: the first column and row that are set, and the last. An empty mask gives
        zeros.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> xla_ops.masks_to_boxes(jnp.array([[0, 0, 0], [0, 1, 1]])).tolist()
        [1.0, 1.0, 2.0, 1.0]
    """
    is_set = as_array(masks).astype(bool)
    if is_set.ndim < 2:
        raise bad_shape("masks_to_boxes", "masks", "[..., H, W]", is_set.shape)
    lines = is_set.any(-2), is_set.any(-1)
    places = [jax.lax.broadcasted_iota(jnp.float32, x.shape, x.ndim - 1) for x in lines]
    low = [at.min(-1, initial=jnp.inf, where=x) for at, x in zip(places, lines, strict=True)]
    high = [at.max(-1, initial=0, where=x) for at, x in zip(places, lines, strict=True)]
    return jnp.where(lines[0].any(-1, keepdims=True), jnp.stack([*low, *high], -1), 0)

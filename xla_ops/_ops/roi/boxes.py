"""Brings the three forms of boxes to the one that RoI kernels take."""

from collections.abc import Callable, Sequence
from typing import Any, TypeGuard

import jax
import jax.numpy as jnp
import numpy as np

from xla_ops._ops.roi import MOST_IMAGES, Pooling, check_index_type
from xla_ops.extend.arrays import Spec
from xla_ops.extend.checks import (
    Size2d,
    bad_argument,
    bad_shape,
    check_float,
    check_shape,
    integer,
    pair,
    triple,
)
from xla_ops.extend.jax.arrays import ArrayInput, as_array, as_flags, compute_dtype
from xla_ops.extend.jax.launch import InJax
from xla_ops.extend.jax.params import with_channels_at
from xla_ops.extend.operator import Operator


def pool_boxes(
    operator: Operator,
    launch: InJax,
    features: Sequence[ArrayInput],
    boxes: ArrayInput,
    valid: ArrayInput | None,
    output_size: Size2d,
    spatial_scale: float,
    sampling_ratio: int = 0,
    aligned: bool = True,
    pyramid: Callable[[bool], tuple[Any, ...]] = lambda in_double: (),
) -> jax.Array:
    """Runs a RoI operator on boxes in any of their forms. `pyramid` gives the last settings."""
    op, maps = operator.public_names[0], [as_array(level) for level in features]
    rank = len(operator.operands[1].own_axes)
    bins = (pair if rank == 4 else triple)(op, "output_size", output_size)
    options = bins, float(spatial_scale), integer(op, "sampling_ratio", sampling_ratio)
    for level in maps:
        check_float(op, "input", level.dtype.name)
        if level.ndim != rank:
            raise bad_argument(op, "input", f"have {rank} axes", f"shape {list(level.shape)}")
    rois = _as_rois(op, boxes, maps[0], int(operator.operands[0].own_axes[-1]) - 1)
    if valid is not None:
        if _is_list_of_arrays(boxes) and isinstance(valid, (list, tuple)):
            valid = jnp.concatenate([jnp.ravel(as_flags(op, part)) for part in valid])
        flags = as_flags(op, valid)
        check_shape(op, "valid", Spec(flags.shape, "bool"), rois.shape[:-1])
        rois = jnp.where(flags[..., None], rois, -1)
    result_dtype, real = maps[0].dtype, compute_dtype(rois, *maps)
    if real == jnp.float64 or any(level.dtype != result_dtype for level in maps):
        rois, *maps = (array.astype(real) for array in (rois, *maps))
    if rois.ndim == 3:  # Each image is a batch of its own, so that the call can be sharded.
        maps = [level[:, None] for level in maps]
    shapes = (level.shape[-rank:] for level in maps)
    first = tuple(with_channels_at(1, s) if launch.channels_last else s for s in shapes)
    pooling = Pooling(first, *options, bool(aligned), *pyramid(real == jnp.float64))
    return launch.run(operator, pooling, [rois, *maps])[0].astype(result_dtype)


def _is_list_of_arrays(boxes: ArrayInput) -> TypeGuard[Sequence[ArrayInput]]:
    """Tells a list with one entry an image from a nested list of [K, 5] numbers."""
    if not isinstance(boxes, (list, tuple)) or not boxes:
        return False
    first = jnp.asarray(boxes[0])
    return first.ndim != 1 or first.shape == (0,)


def _as_rois(op: str, boxes: ArrayInput, features: jax.Array, columns: int) -> jax.Array:
    def with_index(corners: jax.Array, image: int) -> jax.Array:
        corners = corners.astype(compute_dtype(corners, features))
        return jnp.pad(corners, [(0, 0)] * (corners.ndim - 1) + [(1, 0)], constant_values=image)

    if _is_list_of_arrays(boxes):
        parts = [_as_box_array(op, part, columns) for part in boxes]
        for part in parts:
            if part.ndim != 2 or part.shape[1] != columns:
                raise bad_shape(op, "each entry of a list of boxes", f"[L, {columns}]", part.shape)
        images = features.shape[0]
        if isinstance(images, int) and any(part.shape[0] != 0 for part in parts[images:]):
            wanted = f"have an entry for each of {images} images"
            raise bad_argument(op, "boxes", wanted, len(parts))
        real = compute_dtype(*parts)
        return jnp.concatenate([with_index(part.astype(real), i) for i, part in enumerate(parts)])
    array = _as_box_array(op, boxes, columns + 1)
    if array.ndim == 2 and array.shape[1] == columns + 1:
        images, dtype = features.shape[0], array.dtype.name
        check_index_type(op, dtype, images)
        if not isinstance(images, int) and array.dtype.itemsize == 2 and dtype in MOST_IMAGES:
            array = jnp.where(jnp.asarray(images) > MOST_IMAGES[dtype], jnp.nan, array)
        return array.astype(compute_dtype(array, features))
    if array.ndim == 3 and array.shape[0] == features.shape[0] and array.shape[2] == columns:
        return with_index(array, 0)
    grouped = f"[{features.shape[0]}, K, {columns}] for {features.shape[0]} images"
    forms = f"[K, {columns + 1}], or {grouped}, or be a list of [L, {columns}] arrays"
    raise bad_shape(op, "boxes", forms, array.shape)


def _as_box_array(op: str, boxes: ArrayInput, columns: int) -> jax.Array:
    array = as_array(boxes)
    if not jnp.issubdtype(array.dtype, np.integer):
        check_float(op, "boxes", array.dtype.name)
    return array.reshape(0, columns) if array.shape == (0,) else array

"""Brings the three forms of boxes to the one that RoI kernels take."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from xla_ops._arrays import ArrayInput, as_flags, compute_dtype
from xla_ops._checks import bad_argument, bad_shape, check_float, check_shape
from xla_ops._derivatives import call, define_linear_pair
from xla_ops._kernel import Kernel
from xla_ops._portable._rois import WeightedMean
from xla_ops._primitive import spec_of


def pool_boxes(
    op: str,
    pool: Callable[[jax.Array, list[jax.Array]], jax.Array],
    features: Sequence[ArrayInput],
    boxes: ArrayInput,
    valid: ArrayInput | None,
    columns: int = 4,
) -> jax.Array:
    """Calls `pool(rois, maps)` in the compute type, on boxes in any of their forms."""
    maps = [jnp.asarray(level) for level in features]
    for level in maps:
        check_float(op, "input", spec_of(level))
        if level.ndim != 4:
            raise bad_argument(op, "input", "have 4 axes", f"shape {list(level.shape)}")
    result_dtype = maps[0].dtype

    rois = _as_rois(op, boxes, maps[0], columns)
    if rois.ndim == 3:  # Each image is a batch of its own, so that the call can be sharded.
        maps = [level[:, None] for level in maps]
    if valid is not None:
        if _is_list_of_arrays(boxes) and isinstance(valid, (list, tuple)):
            valid = jnp.concatenate([jnp.ravel(as_flags(op, part)) for part in valid])
        flags = as_flags(op, valid)
        check_shape(op, "valid", spec_of(flags), rois.shape[:-1])
        rois = jnp.where(flags[..., None], rois, -1)
    real = compute_dtype(rois, *maps)
    if real == jnp.float64 or any(level.dtype != result_dtype for level in maps):
        rois, *maps = (array.astype(real) for array in (rois, *maps))
    return pool(jax.lax.stop_gradient(rois), maps).astype(result_dtype)


def _is_list_of_arrays(boxes: Any) -> bool:
    """Tells a list with one entry an image from a nested list of [K, 5] numbers."""
    if not isinstance(boxes, (list, tuple)) or not boxes:
        return False
    first = jnp.asarray(boxes[0])
    return first.ndim != 1 or first.shape == (0,)


def _as_rois(op: str, boxes: Any, features: jax.Array, columns: int) -> jax.Array:
    def with_index(corners: jax.Array, index: int) -> jax.Array:
        corners = corners.astype(compute_dtype(corners, features))
        return jnp.pad(corners, [(0, 0)] * (corners.ndim - 1) + [(1, 0)], constant_values=index)

    if _is_list_of_arrays(boxes):
        parts = [_as_box_array(op, part, columns) for part in boxes]
        for part in parts:
            if part.ndim != 2 or part.shape[1] != columns:
                raise bad_shape(op, "each entry of a list of boxes", f"[L, {columns}]", part.shape)
        dtype = compute_dtype(*parts)
        return jnp.concatenate([with_index(part.astype(dtype), i) for i, part in enumerate(parts)])
    array = _as_box_array(op, boxes, columns + 1)
    if array.ndim == 2 and array.shape[1] == columns + 1:
        return array.astype(compute_dtype(array, features))
    if array.ndim == 3 and array.shape[0] == features.shape[0] and array.shape[2] == columns:
        return with_index(array, 0)
    grouped = f"[{features.shape[0]}, K, {columns}] for {features.shape[0]} images"
    forms = f"[K, {columns + 1}], or {grouped}, or be a list of [L, {columns}] arrays"
    raise bad_shape(op, "boxes", forms, array.shape)


def _as_box_array(op: str, boxes: Any, columns: int) -> jax.Array:
    array = jnp.asarray(boxes)
    if not jnp.issubdtype(array.dtype, np.integer):
        check_float(op, "boxes", spec_of(array))
    return array.reshape(0, columns) if array.shape == (0,) else array


def define_weighted_mean(forward: Kernel, backward: Kernel, mean: WeightedMean) -> None:
    define_linear_pair(forward, backward, (mean.forward, mean.backward), per_box=True)


def pool_with(kernel: Kernel, rois: jax.Array, maps: list[jax.Array], **params: Any) -> jax.Array:
    """Runs a forward kernel, with the parameters that its backward kernel needs too."""
    shapes = tuple(level.shape[-4:] for level in maps)
    return call(kernel, rois, *maps, map_shapes=shapes, **params)[0]

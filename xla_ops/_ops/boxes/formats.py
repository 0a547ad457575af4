"""Conversions between the ways of writing a box."""

from __future__ import annotations

from collections.abc import Callable, Collection

import jax
import jax.numpy as jnp

from xla_ops.extend.checks import bad_argument, bad_shape
from xla_ops.extend.jax.arrays import ArrayInput, as_array, as_floats, in_given_precision
from xla_ops.extend.jax.eager import jitted

UPRIGHT_FORMATS = {"xyxy": 4, "xywh": 4, "cxcywh": 4}
ROTATED_FORMATS = {"xywhr": 5, "cxcywhr": 5, "xyxyxyxy": 8}


def as_boxes(op: str, name: str, boxes: ArrayInput, columns: int = 4) -> jax.Array:
    array = as_array(boxes)
    if array.shape == (0,):
        return array.reshape(0, columns)
    if array.shape[-1:] != (columns,):
        raise bad_shape(op, name, f"[..., {columns}]", array.shape)
    return array


def guarded(
    function: Callable[..., jax.Array], is_singular: jax.Array, *arrays: jax.Array
) -> jax.Array:
    """`function(*arrays)`, with a gradient of 0 where it is singular, as it is for padding.

    A `where` after it would not do: it passes on a gradient of 0, and 0 times infinity is NaN.
    """
    usual = function(*(jnp.where(is_singular, 1, array) for array in arrays))
    return jnp.where(is_singular, function(*map(jax.lax.stop_gradient, arrays)), usual)


def ratio(a: jax.Array, b: jax.Array) -> jax.Array:
    return guarded(jnp.divide, b == 0, a, b)


def check_format(op: str, name: str, fmt: str, formats: Collection[str]) -> None:
    if fmt not in formats:
        raise bad_argument(op, name, f"be one of {', '.join(formats)}", repr(fmt))


@jitted
@in_given_precision
def box_convert(boxes: ArrayInput, in_fmt: str, out_fmt: str) -> jax.Array:
    """Rewrites boxes in another format of the same kind.

    Upright boxes are "xyxy" (two corners), "xywh" (the first corner and the size) or "cxcywh" (the
    centre and the size). Rotated ones are "xywhr" or "cxcywhr", with an angle in degrees
    anticlockwise, or "xyxyxyxy" (four corners). Rotated integer boxes are rounded back to integers.

    Args:
        boxes: `[..., 4]`, `[..., 5]` or `[..., 8]`.
        in_fmt: Their format.
        out_fmt: That of the result.

    Returns:
        The same boxes, with the columns of `out_fmt`.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> xla_ops.box_convert(jnp.array([0.0, 0, 4, 2]), "xyxy", "cxcywh").tolist()
        [2.0, 1.0, 4.0, 2.0]
    """
    check_format("box_convert", "in_fmt", in_fmt, UPRIGHT_FORMATS | ROTATED_FORMATS)
    formats = UPRIGHT_FORMATS if in_fmt in UPRIGHT_FORMATS else ROTATED_FORMATS
    check_format("box_convert", f"out_fmt, for {in_fmt},", out_fmt, formats)
    boxes = as_boxes("box_convert", "boxes", boxes, formats[in_fmt])
    if in_fmt == out_fmt:
        return boxes
    if formats is UPRIGHT_FORMATS:
        return _from_corners(_to_corners(boxes, in_fmt), out_fmt)
    is_integer = jnp.issubdtype(boxes.dtype, jnp.integer)
    for step, fmt in ((_to_anchored, in_fmt), (_from_anchored, out_fmt)):
        if fmt != "xywhr":
            result = jnp.stack(step(jnp.unstack(as_floats(boxes), axis=-1), fmt), -1)
            boxes = result.round().astype(boxes.dtype) if is_integer else result
    return boxes


def _to_corners(boxes: jax.Array, fmt: str) -> jax.Array:
    if fmt == "xyxy":
        return boxes
    point, size = jnp.split(boxes if fmt == "xywh" else as_floats(boxes), 2, -1)
    ends = [point, point + size] if fmt == "xywh" else [point - size / 2, point + size / 2]
    return jnp.concatenate(ends, -1)


def _from_corners(boxes: jax.Array, fmt: str) -> jax.Array:
    if fmt == "xyxy":
        return boxes
    low, high = jnp.split(boxes if fmt == "xywh" else as_floats(boxes), 2, -1)
    return jnp.concatenate([low if fmt == "xywh" else (low + high) / 2, high - low], -1)


def _turned(u: jax.Array | float, v: jax.Array | float, degrees: jax.Array) -> list[jax.Array]:
    """The step in the image for a step `(u, v)` along a box's own sides."""
    cos, sin = jnp.cos(jnp.radians(degrees)), jnp.sin(jnp.radians(degrees))
    return [u * cos + v * sin, v * cos - u * sin]


def _to_anchored(columns: tuple[jax.Array, ...], fmt: str) -> list[jax.Array]:
    """To "xywhr"."""
    if fmt == "cxcywhr":
        x, y, width, height, angle = columns
        dx, dy = _turned(width / 2, height / 2, angle)
        return [x - dx, y - dy, width, height, angle]
    x, y, x2, y2, x3, y3 = columns[:6]
    angle = jnp.degrees(guarded(jnp.arctan2, (y == y2) & (x == x2), y - y2, x2 - x))
    return [x, y, jnp.hypot(x2 - x, y2 - y), jnp.hypot(x3 - x2, y3 - y2), angle]


def _from_anchored(columns: tuple[jax.Array, ...], fmt: str) -> list[jax.Array]:
    x, y, width, height, angle = columns
    if fmt == "cxcywhr":
        dx, dy = _turned(width / 2, height / 2, angle)
        return [x + dx, y + dy, width, height, angle]
    steps = _turned(width, 0, angle), _turned(width, height, angle), _turned(0, height, angle)
    return [x, y, *(coordinate for dx, dy in steps for coordinate in (x + dx, y + dy))]

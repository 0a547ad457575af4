"""Pastes small masks into their boxes in an image."""

from __future__ import annotations

import operator

import jax
import jax.numpy as jnp

from xla_ops._core.arrays import Spec
from xla_ops._core.checks import (
    Implementation,
    Size2d,
    bad_argument,
    bad_shape,
    check_length,
    check_shape,
    pair,
)
from xla_ops._core.operator import Operand, Operator, Role
from xla_ops._core.registry import registry
from xla_ops._jax.arrays import ArrayInput, as_box_rows
from xla_ops._jax.launch import InJax
from xla_ops._ops.paste_masks.plain import Pasting, paste

OP = "paste_masks"


def _shapes(pasting: Pasting, masks: Spec, boxes: Spec) -> list[Spec]:
    shape = tuple(masks.shape)
    if len(shape) < 3 or shape[-3] != 1 or shape[-2] != shape[-1] or shape[-1] == 0:
        raise bad_shape(OP, "masks", "[..., K, 1, M, M] with M from 1 up", shape)
    check_shape(OP, "boxes", boxes, (*shape[:-3], 4))
    if not 0 <= pasting.padding < 2**20:
        raise bad_argument(OP, "padding", "be from 0 to below 2^20", pasting.padding)
    for size in (pasting.height, pasting.width):
        check_length(OP, "image_size", size)
    dtype = masks.dtype if pasting.threshold is None else "bool"
    return [Spec((*shape[:-2], pasting.height, pasting.width), dtype)]


def _define(name: str, like: str | None, *attributes: str) -> Operator:
    operands = Operand("masks", "... 1 M M", Role.FIXED), Operand("boxes", "... 4", Role.FIXED)
    result = Operand("pasted", "... C H W", Role.FIXED, like)
    return registry.add(
        Operator(name, operands, (result,), _shapes, paste, Pasting, attributes, public_names=(OP,))
    )


PASTE_MASKS = _define(OP, "masks", "padding")
PASTE_BINARY_MASKS = _define("paste_binary_masks", None, "padding", "threshold")


def paste_masks(
    masks: ArrayInput,
    boxes: ArrayInput,
    image_size: Size2d,
    *,
    padding: int = 1,
    threshold: float | None = None,
    implementation: Implementation = None,
) -> jax.Array:
    """Resizes each mask to its box in an image of zeros, as torchvision's Mask R-CNN does.

    Args:
        masks: `[..., K, 1, M, M]`.
        boxes: `[..., K, 4]` as `(x1, y1, x2, y2)`. One that is inverted or not finite is left out.
        image_size: `(H, W)`. It must be static or symbolic.
        padding: The width of a border of zeros that each mask is given first.
        threshold: With it, the result is `pasted > threshold`, and no float image is made.
        implementation: `"ffi"` for our compiled kernel, `"xla"` for plain JAX, or None for the
            kernel wherever there is one.

    Returns:
        `[..., K, 1, H, W]` in the masks' type, or bool. It passes no gradient.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> masks, boxes = jnp.ones((1, 1, 28, 28)), jnp.array([[1.0, 0, 3, 2]])
        >>> xla_ops.paste_masks(masks, boxes, (3, 6), threshold=0.5).shape[-2:] == (3, 6)
        True
    """
    size = pair(
        OP,
        "image_size",
        image_size,
        lambda n: n if jax.export.is_symbolic_dim(n) else operator.index(n),
    )
    pasting = Pasting(
        *size, operator.index(padding), None if threshold is None else float(threshold)
    )
    record = PASTE_MASKS if threshold is None else PASTE_BINARY_MASKS
    return InJax(OP, implementation)(record, pasting, jnp.asarray(masks), as_box_rows(boxes, 4))[0]

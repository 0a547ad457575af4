"""Pastes small masks into their boxes in an image."""

from __future__ import annotations

import operator

import jax

from xla_ops._ops.paste_masks.reference import Pasting, paste, paste_transposed
from xla_ops.extend.arrays import Array, Dim, Namespace, Spec
from xla_ops.extend.checks import (
    Implementation,
    Size2d,
    bad_argument,
    bad_shape,
    check_length,
    check_shape,
    integer,
    pair,
)
from xla_ops.extend.jax.arrays import ArrayInput, as_array, as_box_rows
from xla_ops.extend.jax.eager import jitted
from xla_ops.extend.jax.launch import InJax
from xla_ops.extend.operator import Bound, Operand, Operator, Role, make_transposes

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


def _bind(
    xp: Namespace,
    masks: Array,
    boxes: Array,
    height: Dim,
    width: Dim,
    padding: int,
    threshold: float | None,
) -> Bound:
    return Pasting(height, width, padding, threshold, *masks.shape[-1:]), masks, boxes


def _define(name: str, role: Role, like: str | None, *attributes: str) -> Operator:
    operands = Operand("masks", "... 1 M M", role), _BOXES
    result = Operand("pasted", "... C H W", role, like)
    return Operator(
        name, operands, (result,), _shapes, paste, _bind, attributes, public_names=(OP,)
    )


_BOXES = Operand("boxes", "... 4", Role.FIXED)
PASTE_MASKS = _define(OP, Role.TRAINED, "masks", "padding")
PASTE_BINARY_MASKS = _define("paste_binary_masks", Role.FIXED, None, "padding", "threshold")
_BACKWARD = Operator(
    f"{OP}_backward",
    (Operand("grad", "... 1 H W"), _BOXES),
    (Operand("masks", "... C M M", like="grad"),),
    lambda pasting, grad, _: [Spec((*grad.shape[:-2], pasting.side, pasting.side), grad.dtype)],
    paste_transposed,
    has_kernel=False,
    public_names=(OP,),
)
make_transposes(PASTE_MASKS, _BACKWARD, slice(0, 1))


@jitted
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
        `[..., K, 1, H, W]` in the masks' type, or bool. The masks get a gradient. The boxes are
        cut to whole pixels, so they have none.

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
    bar = None if threshold is None else float(threshold)
    args = (as_array(masks), as_box_rows(boxes, 4), *size, integer(OP, "padding", padding), bar)
    return InJax(OP, implementation).call(
        PASTE_MASKS if bar is None else PASTE_BINARY_MASKS, *args
    )[0]

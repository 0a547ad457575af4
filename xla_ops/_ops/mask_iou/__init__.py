"""The IoU of masks."""

from __future__ import annotations

import jax

from xla_ops.extend.arrays import INDEX, Array, Dim, Namespace, Spec
from xla_ops.extend.checks import Implementation, bad_argument, bad_shape, exceeds_limit
from xla_ops.extend.cuda import Cuda
from xla_ops.extend.jax.arrays import ArrayInput, as_array
from xla_ops.extend.jax.eager import jitted
from xla_ops.extend.jax.launch import InJax
from xla_ops.extend.operator import Bound, Operand, Operator, Role, Settings

OP = "mask_iou"
_EXACT_IN_FLOAT32 = 2**24


def check_masks(op: str, name: str, masks: Spec) -> None:
    if len(masks.shape) < 3:
        raise bad_shape(op, name, "[K, H, W]", masks.shape)
    if exceeds_limit(masks.shape[-2] * masks.shape[-1]):
        raise bad_argument(op, name, "have fewer than 2^31 pixels each", list(masks.shape))


def packed_bytes(masks: Spec) -> Dim:
    count, height, width = masks.shape[-3:]
    return count * ((height * width + 127) // 128 * 16)


def mask_overlaps(xp: Namespace, masks1: Array, masks2: Array, dtype: object) -> Array:
    pixels = masks1.shape[-2] * masks1.shape[-1]
    a, b = (xp.astype(x.reshape(*x.shape[:-2], pixels), "float32") for x in (masks1, masks2))
    pieces = [(a, b)]
    if type(pixels) is int and pixels > _EXACT_IN_FLOAT32:
        cuts = (slice(i, i + _EXACT_IN_FLOAT32) for i in range(0, pixels, _EXACT_IN_FLOAT32))
        pieces = [(a[..., cut], b[..., cut]) for cut in cuts]
    counts = [
        (xp.matmul(a, b.mT), a.sum(-1)[..., None], b.sum(-1)[..., None, :]) for a, b in pieces
    ]
    overlap, first, second = (
        sum(xp.astype(x, INDEX) for x in parts) for parts in zip(*counts, strict=True)
    )
    union = xp.clip(first + (second - overlap), 1)
    return xp.astype(overlap, dtype) / xp.astype(union, dtype)


def _shapes(_: Settings, masks1: Spec, masks2: Spec) -> list[Spec]:
    check_masks(OP, "masks1", masks1)
    (*batch, rows, height, width), other = masks1.shape, tuple(masks2.shape)
    if len(other) < 3 or other != (*batch, other[-3], height, width):
        raise bad_shape(
            OP, "masks2", f"[{', '.join(map(str, [*batch, 'M', height, width]))}]", other
        )
    return [Spec((*batch, rows, other[-3]), "float32")]


def _workspace_bytes(cuda: Cuda, _: Settings, masks1: Spec, masks2: Spec) -> Dim:
    return packed_bytes(masks1) + packed_bytes(masks2)


def _bind(xp: Namespace, masks1: Array, masks2: Array) -> Bound:
    return Settings(), masks1, masks2


MASK_IOU = Operator(
    OP,
    (Operand("masks1", "... N H W", Role.FLAGS), Operand("masks2", "... M H W", Role.FLAGS)),
    (Operand("iou", "... N M", Role.FIXED),),
    _shapes,
    lambda xp, _, masks1, masks2: [mask_overlaps(xp, masks1, masks2, "float32")],
    _bind,
    workspace=_workspace_bytes,
)


@jitted
def mask_iou(
    masks1: ArrayInput, masks2: ArrayInput, *, implementation: Implementation = None
) -> jax.Array:
    """The IoU of each pair of masks, from exact counts of their pixels.

    Args:
        masks1: `[..., N, H, W]`, boolean.
        masks2: `[..., M, H, W]`, with the same leading axes.
        implementation: `"ffi"` for our compiled kernel, `"xla"` for plain JAX, or None for the
            kernel wherever there is one.

    Returns:
        `[..., N, M]` in float32. Two empty masks give 0.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> masks = jnp.array([[[True, True]], [[True, False]]])
        >>> xla_ops.mask_iou(masks, masks).tolist()
        [[1.0, 0.5], [0.5, 1.0]]
    """
    return InJax(OP, implementation).call(MASK_IOU, as_array(masks1), as_array(masks2))[0]

"""NMS in plain JAX, a tile of candidates at a time against tiles of kept boxes.

PyTorch has its own in `torch_bridge/ops/_nms_in_aten.py`, which says why.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp

from xla_ops._ops.box_iou_volumetric import volumetric_iou
from xla_ops._ops.mask_iou import mask_overlaps
from xla_ops._ops.nms.selection import Suppression, upright_iou
from xla_ops._ops.rotated import pairwise_rotated_iou
from xla_ops.extend.arrays import Array, Namespace
from xla_ops.extend.checks import in_compute_type
from xla_ops.extend.jax.loops import largest, repeat, rows_at

TILE = 128
_State = tuple[Array, Array, Array]


def _score_keys(scores: jax.Array) -> jax.Array:
    """Integers that rise as scores fall. NaN comes first, and -0 equals +0."""
    bits = scores.view(f"int{8 * scores.dtype.itemsize}")
    limits = jnp.iinfo(bits.dtype)
    magnitude = bits & limits.max
    return jnp.where(jnp.isnan(scores), limits.min, jnp.where(bits < 0, magnitude, -magnitude))


def _iou_by_index(xp: Namespace, boxes: jax.Array, dtype: object) -> Callable[..., jax.Array]:
    """A function of the indices of kept boxes and of candidates. The boxes may be masks."""
    if boxes.ndim == 3:
        table = mask_overlaps(xp, boxes, boxes, dtype)
        return lambda kept, others: table[kept[:, None], others]
    if boxes.shape[1] == 5:  # In the kernels' order.
        return lambda kept, others: pairwise_rotated_iou(xp, boxes[others], boxes[kept]).T
    iou = upright_iou if boxes.shape[1] == 4 else volumetric_iou
    return lambda kept, others: iou(xp, [*boxes[kept].T[..., None]], [*boxes[others].T])


def _survivors(alive: jax.Array, drops: jax.Array) -> jax.Array:
    """Those that no earlier survivor drops. Each round settles at least one more box."""
    drops = jnp.triu(drops, 1)

    def again(state: tuple[Array, Array]) -> tuple[Array, Array]:
        kept = alive & ~(drops & state[0][:, None]).any(0)
        return kept, largest((kept != state[0]).astype(jnp.int32))

    return jax.lax.while_loop(lambda state: state[1] > 0, again, (alive, jnp.int32(1)))[0]


def suppress(
    xp: Namespace,
    settings: Suppression,
    boxes: jax.Array,
    scores: jax.Array,
    idxs: jax.Array | None,
    valid: jax.Array | None,
    thresholds: jax.Array | None = None,
) -> list[jax.Array]:
    total, limit = scores.shape[0], settings.max_output_size
    limit = total if limit is None else limit
    kept, count = jnp.full(limit, -1, jnp.int32), jnp.int32(0)
    if total == 0 or limit == 0:
        return [kept, count]
    boxes, scores = in_compute_type(xp, boxes, scores)
    eligible = jnp.ones(total, bool) if valid is None else valid
    if settings.score_threshold is not None:
        eligible &= scores > settings.score_threshold
    unsorted = ~eligible, _score_keys(scores), jnp.arange(total, dtype=jnp.int32)
    order, candidates = jax.lax.sort(unsorted, num_keys=2)[2], eligible.sum(dtype=jnp.int32)
    threshold: Array = settings.iou_threshold if thresholds is None else thresholds[0]
    within, iou = jnp.arange(TILE, dtype=jnp.int32), _iou_by_index(xp, boxes, scores.dtype)

    def drops(first: jax.Array, second: jax.Array) -> jax.Array:
        overlaps = iou(first, second) > threshold
        return overlaps if idxs is None else overlaps & (idxs[first][:, None] == idxs[second])

    def is_unfinished(state: _State) -> jax.Array:
        start, _, count = state
        return largest(jnp.where(count < jnp.asarray(limit), candidates, 0)) > start

    def visit_tile(state: _State) -> _State:
        start, kept, count = state
        tile = rows_at(order, start + within)

        def against_kept(i: jax.Array, alive: jax.Array) -> jax.Array:
            earlier = rows_at(kept, i * TILE + within, -1)
            return alive & ~(drops(earlier, tile) & (earlier >= 0)[:, None]).any(0)

        alive = repeat(largest(-(-count // TILE)), against_kept, start + within < candidates)
        alive = _survivors(alive, drops(tile, tile))
        places = count + jnp.cumsum(alive, dtype=jnp.int32)
        kept = kept.at[jnp.where(alive, places - 1, limit)].set(tile, mode="drop")
        return start + TILE, kept, jnp.minimum(places[-1], jnp.asarray(limit, jnp.int32))

    return list(jax.lax.while_loop(is_unfinished, visit_tile, (jnp.int32(0), kept, count))[1:])

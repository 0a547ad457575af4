"""Non-maximum suppression, a tile of candidates at a time against tiles of kept boxes."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp

from xla_ops._arrays import compute_dtype
from xla_ops._kernel import Params
from xla_ops._portable._exact import product, quotient
from xla_ops._portable._loops import largest, repeat, rows_at
from xla_ops._rotated_geometry import pairwise_rotated_iou

TILE = 128


def _score_keys(scores: jax.Array) -> jax.Array:
    """Integers that rise as scores fall. NaN comes first, and -0 equals +0."""
    bits = scores.view(f"int{8 * scores.dtype.itemsize}")
    limits = jnp.iinfo(bits.dtype)
    magnitude = bits & limits.max
    return jnp.where(jnp.isnan(scores), limits.min, jnp.where(bits < 0, magnitude, -magnitude))


def _upright_iou(first: jax.Array, second: jax.Array) -> jax.Array:
    def area(sides: jax.Array) -> jax.Array:
        return product(sides[..., 0], sides[..., 1])

    a, b = first[:, None], second[None]
    low, high = jnp.maximum(a[..., :2], b[..., :2]), jnp.minimum(a[..., 2:], b[..., 2:])
    overlap = area(jnp.maximum(high - low, 0))
    return overlap / (area(a[..., 2:] - a[..., :2]) + area(b[..., 2:] - b[..., :2]) - overlap)


def _rotated_iou(kept: jax.Array, candidates: jax.Array) -> jax.Array:
    return pairwise_rotated_iou(jnp, candidates, kept).T  # In the kernels' order.


def _survivors(alive: jax.Array, drops: jax.Array) -> jax.Array:
    """Those that no earlier survivor drops. Each round settles at least one more box."""
    drops = jnp.triu(drops, 1)

    def again(state: Any) -> Any:
        kept = alive & ~(drops & state[0][:, None]).any(0)
        return kept, largest((kept != state[0]).astype(jnp.int32))

    return jax.lax.while_loop(lambda state: state[1] > 0, again, (alive, jnp.int32(1)))[0]


def suppress(operands: Sequence[jax.Array], params: Params) -> list[jax.Array]:
    boxes, scores, *optional = operands
    total, limit = scores.shape[0], params["max_output_size"]
    limit = total if limit is None else limit
    kept, count = jnp.full(limit, -1, jnp.int32), jnp.int32(0)
    if total == 0 or limit == 0:
        return [kept, count]
    real = compute_dtype(boxes, scores)
    boxes, scores = boxes.astype(real), scores.astype(real)
    classes = [array for array in optional if array.dtype != jnp.bool_]
    eligible = next(
        (array for array in optional if array.dtype == jnp.bool_), jnp.ones(total, bool)
    )
    if params["score_threshold"] is not None:
        eligible &= scores > params["score_threshold"]
    unsorted = ~eligible, _score_keys(scores), jnp.arange(total, dtype=jnp.int32)
    order, candidates = jax.lax.sort(unsorted, num_keys=2)[2], eligible.sum(dtype=jnp.int32)
    within = jnp.arange(TILE, dtype=jnp.int32)

    def drops(first: jax.Array, second: jax.Array) -> jax.Array:
        iou = _rotated_iou if boxes.shape[1] == 5 else _upright_iou
        result = iou(boxes[first], boxes[second]) > params["iou_threshold"]
        for labels in classes:
            result &= labels[first][:, None] == labels[second]
        return result

    def is_unfinished(state: Any) -> jax.Array:
        start, _, count = state
        return largest(jnp.where(count < jnp.asarray(limit), candidates, 0)) > start

    def visit_tile(state: Any) -> Any:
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


def suppress_softly(operands: Sequence[jax.Array], params: Params) -> list[jax.Array]:
    boxes, scores = (operand.astype(compute_dtype(*operands)) for operand in operands)
    total, limit = scores.shape[0], params["max_output_size"]
    limit = total if limit is None else limit
    results = jnp.full(limit, -1, jnp.int32), jnp.zeros(limit, scores.dtype)

    def is_unfinished(state: Any) -> jax.Array:
        return (state[0] < jnp.asarray(limit)) & (largest(state[1].astype(jnp.int32)) > 0)

    def take_best(state: Any) -> Any:
        step, remains, scores, (indices, kept) = state
        keys = _score_keys(scores)
        best = jnp.argmin(jnp.where(remains, keys, jnp.iinfo(keys.dtype).max)).astype(jnp.int32)
        indices = indices.at[step].set(jnp.where(remains[best], best, -1))
        kept = kept.at[step].set(jnp.where(remains[best], scores[best], 0))
        iou = _upright_iou(boxes[best][None], boxes)[0]
        if params["gaussian"]:
            factor = jnp.exp(quotient(-iou * iou, params["sigma"]))
        else:
            factor = jnp.where(iou >= params["iou_threshold"], 1 - iou, 1)
        scores = jnp.where(iou > 0, scores * factor, scores)
        remains = remains.at[best].set(False) & ~(scores < params["min_score"])
        return step + 1, remains, scores, (indices, kept)

    if total != 0 and limit != 0:
        start = jnp.int32(0), jnp.ones(total, bool), scores, results
        results = jax.lax.while_loop(is_unfinished, take_best, start)[3]
    return [results[0], (results[0] >= 0).sum(dtype=jnp.int32), results[1]]

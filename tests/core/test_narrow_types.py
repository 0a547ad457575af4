"""Nothing is lost in silence to a type that is too narrow for it."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch
from scipy.optimize import linear_sum_assignment

import xla_ops
from torch_bridge import ops

# Metres on a map, where float32 has steps of 4.
FAR = np.float64([[0, 0, 1, 1], [0, 0, 1, 0.75], [1, 0, 2, 1]]) + 2**25
CLOSE_SCORES = 0.5 + 1e-12 * np.arange(3)
HUGE = np.int64([[0, 0, 2**32 + 1, 1]])


@pytest.mark.parametrize("dtype", ["int64", "uint64", "float64"])
@pytest.mark.parametrize("implementation", ["ffi", "xla"])
def test_64_bit_costs_are_exact(dtype, implementation):
    rng = np.random.default_rng(0)
    cost = (2**32 * rng.integers(1, 3, (6, 6)) + rng.permutation(36).reshape(6, 6)).astype(dtype)
    pairs = xla_ops.linear_sum_assignment(cost, implementation=implementation)
    assert pairs.columns.dtype == np.int32
    assert cost[pairs.rows, pairs.columns].sum() == cost[linear_sum_assignment(cost)].sum()


def test_float64_boxes_and_scores_choose_as_they_do_in_pytorch():
    expected = ops.nms(torch.tensor(FAR), torch.tensor(CLOSE_SCORES), 0.5).tolist()
    assert expected == [2, 1]
    for kept in (
        xla_ops.nms(FAR, CLOSE_SCORES, 0.5),
        xla_ops.batched_nms(FAR, CLOSE_SCORES, [0, 0, 0], 0.5),
        xla_ops.soft_nms(FAR, CLOSE_SCORES, min_score=0.4),
        xla_ops.multiclass_nms(FAR, CLOSE_SCORES[:, None], 0.5, max_output_size=3),
    ):
        assert kept.indices.tolist() == [*expected, -1]
        assert all(field.dtype.itemsize == 4 for field in kept)
    assert xla_ops.box_iou(FAR, FAR)[0].tolist() == [1, 0.75, 0]
    assert xla_ops.match_boxes(CLOSE_SCORES[:, None], 0.4, 0.4).tolist() == [2]


@pytest.mark.parametrize(
    "call",
    [
        lambda: jax.jit(lambda: xla_ops.linear_sum_assignment(HUGE))(),
        lambda: xla_ops.linear_sum_assignment([[2**32, 5], [5, 2**32]]),
        lambda: xla_ops.linear_sum_assignment([[1e300, 1e301]]),
        lambda: xla_ops.box_area(np.int64([0, 0, 50_000, 50_000])),
        lambda: xla_ops.box_convert(HUGE, "xyxy", "xywh"),
        lambda: xla_ops.clip_boxes_to_image(HUGE, (4, 4)),
        lambda: xla_ops.nms([[0, 0, 1, 1]], [1.0], 0.5).take(HUGE),
        lambda: xla_ops.roi_align(np.ones((1, 1, 2, 2)), np.int64([[2**32, 0, 0, 1, 1]]), 1),
        lambda: xla_ops.roi_align(np.full((1, 1, 2, 2), 1e300), [[0, 0, 0, 1, 1]], 1),
        lambda: xla_ops.paste_masks(np.ones((1, 1, 2, 2)), HUGE, 4),
        lambda: xla_ops.out_dtype("div", "float32", HUGE, 2),
        lambda: xla_ops.balanced_sample(jax.random.key(0), HUGE, 2, 0.5),
        lambda: xla_ops.set_loss(np.ones((1, 1, 2)), [FAR[:1]], HUGE[:, 2:3], [FAR[:1]], [[True]]),
    ],
)
def test_a_value_that_would_wrap_or_overflow_is_refused(call):
    with pytest.raises(ValueError, match=r"does not fit \w+32.*jax_enable_x64"):
        call()


POOLS = "roi_align", "roi_pool", "ps_roi_align", "ps_roi_pool", "roi_align_rotated", "pyramid"


def pooled(module, name, maps, rois):
    if name == "pyramid":
        return module.multiscale_roi_align([maps], rois, 1, [1.0])
    return getattr(module, name)(maps, rois, 1)


@pytest.mark.parametrize("name", POOLS)
@pytest.mark.parametrize(("dtype", "most"), [("bfloat16", 257), ("float16", 2049)])
def test_a_batch_too_large_for_the_boxes_type_is_refused(name, dtype, most):
    maps = np.arange(most + 1, dtype=np.float32).repeat(16).reshape(-1, 1, 4, 4)
    row = [most - 1, 1, 1, 2, 2, *[0] * name.endswith("rotated")]
    for module, features, rois in (
        (xla_ops, maps, jnp.array([row], dtype)),
        (ops, torch.tensor(maps), torch.tensor([row], dtype=getattr(torch, dtype))),
    ):
        assert pooled(module, name, features[:most], rois).item() == pytest.approx(most - 1)
        with pytest.raises(ValueError, match=f"batch index of {most + 1} images.*{dtype}"):
            pooled(module, name, features, rois)


def test_so_it_is_under_vmap_and_gives_nan_in_a_stored_program():
    maps, rois = torch.ones(2, 258, 1, 2, 2), torch.ones(2, 1, 5).bfloat16()
    with pytest.raises(ValueError, match="bfloat16"):
        torch.vmap(ops.roi_align, (0, 0, None))(maps, rois, 1)
    rois = jnp.ones((1, 5), "bfloat16")
    pool = jax.export.export(
        jax.jit(lambda x: xla_ops.roi_align(x, rois, 1)),
        disabled_checks=xla_ops.disabled_export_checks(),
    )(jax.ShapeDtypeStruct(jax.export.symbolic_shape("n, 1, 2, 2"), "float32"))
    assert pool.call(maps[0, 1:].numpy()).item() == 1 and np.isnan(pool.call(maps[0].numpy()))

"""What is particular to the JAX front end."""

import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from support.data import normal, random_rois

import xla_ops
from xla_ops.extend.jax import lowering

SHAPE = (2, 3, 9, 11)
FEATURES = normal(np.random.default_rng(0), SHAPE)
ROIS = random_rois(np.random.default_rng(0), 6, SHAPE)


def test_numpy_arrays_and_lists():
    expected = xla_ops.roi_align(jnp.array(FEATURES), jnp.array([[0.0, 1, 2, 6, 7]]), 2)
    for boxes in ([[0, 1, 2, 6, 7]], [[[1, 2, 6, 7]], []], [np.array([[1, 2, 6, 7]])]):
        np.testing.assert_array_equal(xla_ops.roi_align(FEATURES.tolist(), boxes, [2, 2]), expected)
    assert xla_ops.roi_align(FEATURES, [], 2).shape == (0, 3, 2, 2)
    assert xla_ops.nms([[0, 0, 2, 2], [0, 0, 2, 2]], [1, 2], 0.5).indices.tolist() == [1, -1]
    assert xla_ops.batched_nms([], [], [], 0.5).count == 0


def test_wide_class_ids_survive_32_bit_mode():
    result = xla_ops.batched_nms([[0, 0, 2, 2]] * 3, [3, 2, 1], np.array([0, 2**32, 0]), 0.5)
    assert result.indices.tolist() == [0, 1, -1]
    assert result.indices.dtype == result.count.dtype == jnp.int32


@pytest.mark.parametrize("form", ["rois", "list", "stacked"])
def test_valid_marks_padding(form):
    valid = np.array([True, False, True, False, True, True])
    rois = ROIS.copy()
    rois[:, 0] = [0, 0, 0, 1, 1, 1]
    rois[~valid, 1:] = np.nan
    corners = rois[:, 1:].reshape(2, 3, 4)
    boxes, flags = {
        "rois": (rois, valid),
        "list": (list(corners), list(valid.reshape(2, 3))),
        "stacked": (corners, valid.reshape(2, 3)),
    }[form]
    got, pullback = jax.vjp(lambda x: xla_ops.roi_align(x, boxes, 2, valid=flags), FEATURES)
    kept, kept_pullback = jax.vjp(lambda x: xla_ops.roi_align(x, rois[valid], 2), FEATURES)
    np.testing.assert_array_equal(got.reshape(6, 3, 2, 2)[valid], kept)
    assert not got.reshape(6, 3, 2, 2)[~valid].any()
    np.testing.assert_array_equal(pullback(jnp.ones_like(got)), kept_pullback(jnp.ones_like(kept)))


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("k", lambda x: xla_ops.ball_query(x[:, :3], x[:, :3], 16, 0.5)),
        ("k", lambda x: jax.jit(xla_ops.knn)(x[:, :3], x[:, :3], 2)),
        ("max_points", lambda x: xla_ops.voxelize(x, (1, 1, 1), (0, 0, 0, 2, 2, 2), 1.5, 2)),
        ("max_output_size", lambda x: xla_ops.nms(x, x[:, 0], 0.5, max_output_size=2.5)),
        ("sampling_ratio", lambda x: xla_ops.roi_align(x[None, None], [x], 2, 1, 0.5)),
    ],
)
def test_a_count_that_is_no_static_integer_is_named(name, call):
    with pytest.raises(ValueError, match=f": {name} must be a static integer"):
        call(np.ones((3, 4), np.float32))


def test_a_list_with_boxes_for_too_many_images_is_refused():
    image, boxes = np.ones((1, 1, 8, 8), np.float32), np.float32([[0, 0, 4, 4]])
    with pytest.raises(ValueError, match="an entry for each of 1 images, got 2"):
        xla_ops.roi_align(image, [boxes, boxes], 1)
    assert xla_ops.roi_align(image, [boxes, boxes[:0]], 1).item() == 1


def test_bad_keywords_are_named():
    with pytest.raises(ValueError, match=r"valid must have shape \[6\], got \[5\]"):
        xla_ops.roi_align(FEATURES, ROIS, 2, valid=np.ones(5, bool))
    with pytest.raises(ValueError, match=r"layout must be .*'CHWN'"):
        xla_ops.roi_align(FEATURES, ROIS, 2, layout="CHWN")


def test_boxes_get_a_zero_gradient():
    gradient = jax.grad(lambda rois: xla_ops.roi_align(FEATURES, rois, 2).sum())(ROIS)
    np.testing.assert_array_equal(gradient, np.zeros_like(ROIS))


def test_gradient_flows_through_taken_scores():
    def best_scores(scores):
        return xla_ops.nms([[0, 0, 2, 2]] * 2 + [[5, 5, 6, 6]], scores, 0.5).take(scores).sum()

    assert jax.grad(best_scores)(jnp.array([1.0, 2, 3])).tolist() == [0, 1, 1]


def test_take_fills_the_padding():
    boxes, scores = np.broadcast_to([0.0, 0, 2, 2], (2, 3, 4)), np.array([[1.0, 3, 2]] * 2)
    result = jax.jit(xla_ops.batched_nms, static_argnums=3)(boxes, scores, np.eye(2, 3), 0.5)
    assert result.mask.tolist() == [[True, True, False]] * 2
    assert result.take(scores, fill=-7).tolist() == [[3, 1, -7], [3, 2, -7]]
    assert result.take(boxes).sum(-1).tolist() == [[4, 4, 0]] * 2
    assert xla_ops.nms([], [], 0.5, max_output_size=2).take([], 1).tolist() == [1, 1]
    with pytest.raises(ValueError, match=r"array must have shape \[2, K, ...\]"):
        result.take(scores[0])


def test_works_with_jit_disabled():
    with jax.disable_jit():
        pooled = xla_ops.roi_align(FEATURES, ROIS, 2)
    np.testing.assert_array_equal(pooled, xla_ops.roi_align(FEATURES, ROIS, 2))


def test_vmap_matches_a_loop():
    stack = np.stack([FEATURES, 2 * FEATURES])
    got = jax.vmap(lambda x: xla_ops.roi_align(x, ROIS, 2))(stack)
    np.testing.assert_array_equal(got, [xla_ops.roi_align(x, ROIS, 2) for x in stack])


@pytest.mark.parametrize(
    "flags, expected",
    [
        ("", False),
        ("--xla_gpu_deterministic_ops", True),
        ("--a=1 --xla_gpu_exclude_nondeterministic_ops=true", True),
        ("--xla_gpu_deterministic_ops=true --xla_gpu_deterministic_ops=false", False),
    ],
)
def test_deterministic_mode_follows_xla_flags(monkeypatch, flags, expected):
    monkeypatch.setenv("XLA_FLAGS", flags)
    assert lowering.deterministic_mode() is expected


def test_does_not_import_torch():
    program = "import sys, xla_ops; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", program], check=True)

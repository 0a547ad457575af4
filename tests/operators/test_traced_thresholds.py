"""A traced threshold gives what the same number gives when it is static."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import xla_ops

RNG = np.random.default_rng(0)
LOW = RNG.uniform(0, 20, (3, 40, 2))
BOXES = np.concatenate([LOW, LOW + RNG.uniform(4, 12, LOW.shape)], -1).astype(np.float32)
TURNED = np.concatenate([BOXES[..., :2], BOXES[..., 2:] - BOXES[..., :2], 9 * BOXES[..., :1]], -1)
SCORES, CLASSES = RNG.random((3, 40), np.float32), RNG.integers(2, size=(3, 40), dtype=np.int32)
ROWS = np.float32([[0.1, 0.3, 0.2], [0.5, 0.05, 0.01], [0.25, 0.6, 0.4]])
CALLS = {
    "nms": lambda f, b, s, c, t: f(b, s, t[0], score_threshold=t[1], valid=c > 0),
    "batched_nms": lambda f, b, s, c, t: f(b, s, c, t[0], max_output_size=30),
    "nms_rotated": lambda f, b, s, c, t: f(b, s, t[0], score_threshold=t[1]),
    "soft_nms": lambda f, b, s, c, t: f(b, s, t[0], min_score=t[2]),
    "soft_nms gaussian": lambda f, b, s, c, t: f(b, s, sigma=t[1], method="gaussian"),
}


@pytest.mark.parametrize("name", CALLS)
def test_each_image_may_have_its_own(front, name):
    if front.name == "torch":
        pytest.skip("PyTorch's thresholds are numbers")
    call = functools.partial(CALLS[name], front.function(name.split()[0], "NCHW"))
    arrays = TURNED if "rotated" in name else BOXES, SCORES, CLASSES
    found = jax.jit(jax.vmap(call))(*arrays, ROWS)
    whole = jax.jit(call)(*arrays, ROWS[2])
    assert len({*found.count.tolist()}) > 1 or "gaussian" in name
    for i, row in enumerate(ROWS.tolist()):
        expected = jax.jit(lambda *xs, row=row: call(*xs, row))(*(x[i] for x in arrays))
        for got in (found, whole)[: 1 + (i == 2)]:
            for a, b in zip(got, expected, strict=True):
                np.testing.assert_allclose(a[i], b, rtol=1e-6)


@pytest.mark.ci
def test_sigma_gets_its_gradient_and_a_bad_one_gives_nan():
    def total(sigma):
        return xla_ops.soft_nms(
            BOXES[0, :2] * 0 + BOXES[0, 0], [0.9, 0.5], sigma=sigma, method="gaussian"
        ).scores.sum()

    np.testing.assert_allclose(jax.grad(total)(0.5), 0.5 * np.exp(-2) * 4, rtol=1e-5)
    assert jnp.isnan(jax.jit(total)(-1.0))


def test_match_boxes():
    match = jax.jit(functools.partial(xla_ops.match_boxes, np.float32([[0.9, 0.5, 0.1]])))
    assert match(0.7, 0.3).tolist() == [0, -2, -1]
    assert match(0.4, 0.05).tolist() == [0, 0, -2]
    assert match(0.3, 0.7).tolist() == [-(2**31)] * 3


def test_a_threshold_is_one_number():
    with pytest.raises(ValueError, match="iou_threshold must be one number"):
        jax.jit(xla_ops.nms)(BOXES, SCORES, ROWS[0])

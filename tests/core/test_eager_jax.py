"""Outside `jax.jit`, a call is one program, and NMS needs none for a new count of boxes."""

import contextlib

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from support.data import assert_same_bits

import xla_ops


@contextlib.contextmanager
def compilations():
    seen = []

    def listen(event, *_, **__):
        seen.extend([event] * event.endswith("backend_compile_duration"))

    jax.monitoring.register_event_duration_secs_listener(listen)
    yield seen
    jax.monitoring.unregister_event_duration_listener(listen)


def scene(count, columns=4):
    rng = np.random.default_rng(count)
    boxes = np.hstack(
        [rng.uniform(1, 9, (count, 2, 2)).cumsum(1).reshape(-1, 4), rng.random((count, 1))]
    )
    arrays = boxes[:, :columns], rng.random(count)
    classes = rng.integers(3, size=count, dtype=np.int32)
    return jax.device_put([*map(np.float32, arrays), classes], jax.devices("cpu")[0])


SUPPRESSIONS = {
    "nms": (4, lambda b, s, _: xla_ops.nms(b, s, 0.5, score_threshold=0.1)),
    "batched_nms": (4, lambda b, s, c: xla_ops.batched_nms(b, s, c, 0.5, max_output_size=9)),
    "nms_rotated": (5, lambda b, s, c: xla_ops.nms_rotated(b, s, 0.5, c)),
    "soft_nms": (4, lambda b, s, _: xla_ops.soft_nms(b, s)),
}


@pytest.mark.parametrize("name", SUPPRESSIONS)
def test_nms_compiles_only_for_a_count_that_repeats(name):
    columns, suppress = SUPPRESSIONS[name]
    scenes = [scene(count, columns) for count in (0, 131, 137, 139, 139, 139, 139, 139)]
    with compilations() as compiled:
        results = [suppress(*arrays) for arrays in scenes[:5]]
        assert not compiled
        results += [suppress(*arrays) for arrays in scenes[5:]]
        assert len(compiled) == 1
    for arrays, result in zip(scenes, results, strict=True):
        expected = jax.jit(suppress)(*arrays)
        assert all(isinstance(x, jax.Array) for x in jax.tree.leaves(result))
        jax.tree.map(lambda *xs: assert_same_bits(*map(np.asarray, xs)), result, expected)


def test_a_function_of_many_steps_is_one_program():
    boxes, others = scene(149)[0], scene(151)[0]
    with compilations() as compiled:
        for _ in range(3):
            xla_ops.generalized_box_iou(boxes, boxes2=others)
    assert len(compiled) == 1


def test_settings_that_compare_equal_are_not_confused():
    features, rois = jnp.ones((1, 1, 4, 4)), jnp.array([[0.0, 0, 0, 2, 2]])
    assert xla_ops.roi_align(features, rois, (2, 2)).shape == (1, 1, 2, 2)
    with pytest.raises((TypeError, ValueError)):
        xla_ops.roi_align(features, rois, (2.0, 2))

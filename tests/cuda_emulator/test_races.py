"""No kernel has a race, and each atomic and barrier is reached by a case that fails without it."""

import dataclasses
import re
from pathlib import Path

import jax
import numpy as np
import pytest
from support import deform
from support.data import assert_close, normal, random_integers, random_rois
from support.fronts import TorchFront
from support.platforms import CPUS, EMULATORS, TSAN

FFI = Path(__file__).parents[2] / "ffi"
FAST, REPEATABLE = TSAN
# A comment that starts so, on the line above, says why no case can fail.
EXCUSE = "// No test fails without it:"


def pooling(op, channels=4, boxes=3, dtype=np.float32, layout="NCHW", side=6, scale=1):
    def run(front, rng):
        shape = 1, channels, side, side
        features, rois = normal(rng, shape, dtype), random_rois(rng, boxes, shape, dtype=dtype)
        rois[:2, 1:] = 1, 1, 4, 4
        if op.endswith("rotated"):
            rois = np.hstack([rois[:, :1], abs(rois[:, 1:]) + 1, rois[:, 1:2]])
        result = front.call(op, features, rois, 2, layout=layout)
        grad = scale * np.ones_like(result)
        return result, front.vjp(op, grad, features, rois, 2, layout=layout)[0]

    return run


def crowded_tile(front, rng):
    """More boxes than a block lists at once, and more than it weighs at once."""
    features, rois = normal(rng, (1, 4, 4, 4)), np.float32([[0, 0, 0, 3, 3]] * 1040)
    rois[12:1030, 0] = -1
    return front.vjp("roi_align", normal(rng, (1040, 4, 1, 1)), features, rois, 1)[0]


def deformable(front, _):
    grad, args = deform.problem((1, 8, 3, 3), 36)
    gradients = front.vjp("deform_conv2d", grad, *args, wrt=deform.trained(args))
    return front.call("deform_conv2d", *args), gradients


def attention(front, rng):
    """More samples for a head than it has lanes, but so few for each pixel that they are sorted."""
    value, locations = normal(rng, (1, 64, 1, 32)), rng.random((1, 70, 1, 1, 9, 2), np.float32)
    arguments = value, [(8, 8)], locations, normal(rng, (1, 70, 1, 1, 9))
    gradients = front.vjp("ms_deform_attn", normal(rng, (1, 70, 32)), *arguments, wrt=[0, 2, 3])
    return front.call("ms_deform_attn", *arguments), gradients


def suppression_to_a_limit(front, rng):
    """The first chunk keeps 3 boxes, and then `finish` keeps some in each of several parts."""
    boxes, scores = boxes_on_a_grid(rng, 3, 2200)
    boxes[1100::30] = boxes_on_a_grid(rng, 12, 25)[0]
    return front.padded_nms(boxes, scores, 0.5, max_output_size=20).indices


def scaled_weights(front, _):
    grad, args = deform.problem((1, 8, 3, 3), 36, dtype=np.float16)
    args[1:3] = (x.astype(np.float32) for x in args[1:3])
    return front.vjp("deform_conv2d", grad, *args, wrt=[1])


def warping(front, rng):
    features, grid = normal(rng, (1, 2, 3, 3)), normal(rng, (1, 20, 15, 2))
    return front.vjp("grid_sample", normal(rng, (1, 2, 20, 15)), features, grid, wrt=[0, 1])


def boxes_on_a_grid(rng, distinct, repeated):
    cells = np.concatenate([np.arange(distinct), rng.integers(distinct, size=repeated)])
    low = np.stack(np.divmod(cells, 130), 1)
    return np.hstack([low, low + 1]).astype(np.float32), -np.arange(len(low), dtype=np.float32)


def suppression(distinct, repeated):
    return lambda front, rng: front.nms(*boxes_on_a_grid(rng, distinct, repeated), 0.5)


def soft_suppression(front, rng):
    return front.call("soft_nms", *boxes_on_a_grid(rng, 4, 2), 0.5)


def candidates(count):
    def run(front, rng):
        boxes, scores = boxes_on_a_grid(rng, 2, count - 2)[0], rng.random((count, 2), np.float32)
        return front.call("multiclass_nms", boxes[None], scores[None], 0.5, max_candidates=600)

    return run


def overlaps(front, rng):
    boxes = rng.uniform(2, 4, (5, 5)).astype(np.float32)
    return front.call("box_iou_rotated", boxes, boxes), front.call(
        "paired_iou_rotated", boxes, boxes
    )


def assignment(front, rng):
    return front.call("linear_sum_assignment", normal(rng, (6, 40)))


def sampling(front, rng):
    return front.call("furthest_point_sample", normal(rng, (1030, 3)), 3)


def points_in_many_boxes(front, rng):
    boxes = np.hstack([normal(rng, (300, 3)), np.full((300, 4), 0.3, np.float32)])
    return front.call("points_in_boxes", normal(rng, (256, 3)), boxes)


def sliced_product(front, rng):
    return front.out_dtype(
        "mm", "int32", *(random_integers(rng, s, np.uint8) for s in ((20, 1024), (1024, 4)))
    )


# Each name starts with the folder whose kernels it is tried on first.
CASES = {
    "roi_align": (FAST, pooling("roi_align", 16)),
    "roi_align few channels": (FAST, pooling("roi_align")),
    "roi_align shared tile": (FAST, pooling("roi_align", 16, boxes=64)),
    "roi_align shared tile NHWC": (FAST, pooling("roi_align", 16, boxes=64, layout="NHWC")),
    "roi_align crowded tile": (REPEATABLE, crowded_tile),
    "roi_align_rotated": (FAST, pooling("roi_align_rotated", layout="NHWC")),
    "roi_pool": (FAST, pooling("roi_pool")),
    "roi_pool float64": (REPEATABLE, pooling("roi_pool", dtype=np.float64)),
    "roi_pool infinite": (REPEATABLE, pooling("roi_pool", scale=np.inf)),
    "ps_roi": (FAST, pooling("ps_roi_align")),
    "deform_conv2d": (FAST, deformable),
    "deform_conv2d scaled weights": (FAST, scaled_weights),
    "ms_deform_attn": (FAST, attention),
    "ms_deform_attn sorted": (REPEATABLE, attention),
    "grid_sample": (FAST, warping),
    "nms two chunks": (FAST, suppression(130, 930)),
    # Too large for ThreadSanitizer, but a wrong result shows the race.
    "nms many kept": (EMULATORS[0], suppression(16900, 1700)),
    "nms to a limit": (FAST, suppression_to_a_limit),
    "soft_nms": (FAST, soft_suppression),
    "multiclass_nms": (FAST, candidates(1100)),
    "multiclass_nms in shares": (FAST, candidates(2100)),
    "box_iou_rotated": (FAST, overlaps),
    "linear_sum_assignment": (FAST, assignment),
    "neighbours": (FAST, sampling),
    "points_in_boxes": (FAST, points_in_many_boxes),
    "out_dtype": (FAST, sliced_product),
}


def check(case, weakened="nothing"):
    def results(platform):
        with platform.active():
            return CASES[case][1](TorchFront(platform), np.random.default_rng(0))

    got = results(dataclasses.replace(CASES[case][0], weakened=weakened))
    for ours, expected in zip(*map(jax.tree.leaves, (got, results(CPUS[0]))), strict=True):
        assert_close(ours.astype(np.float32), expected.astype(np.float32))


def sites():
    for path in sorted(FFI.glob("*/*.cu*")):
        lines = path.read_text().splitlines()
        for number, (above, line) in enumerate(zip(["", *lines], lines, strict=False), 1):
            if calls := re.findall(r"\b(?:atomic[A-Z]\w*|__sync\w*)\(", line):
                assert len(calls) == 1, f"{path}:{number} must be two lines, to weaken each alone"
                yield f"{path.relative_to(FFI)}:{number}", EXCUSE in above


@pytest.mark.ci
@pytest.mark.parametrize("case", CASES)
def test_no_race(case):
    check(case)


@pytest.mark.rest
@pytest.mark.parametrize("site", [site for site, is_excused in sites() if not is_excused])
def test_a_case_fails_without(site):
    for case in sorted(CASES, key=lambda case: case.split()[0] != site.partition("/")[0]):
        try:
            check(case, weakened=site)
        except (AssertionError, RuntimeError):
            return check(case)
    pytest.fail(f"add a case that needs {site}, or say on the line above: {EXCUSE} ...")

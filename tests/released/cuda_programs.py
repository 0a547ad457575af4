"""Programs for CUDA, each of which holds the size of its kernels' workspace.

Run as a script on a build with CUDA, it stores them for the present version. That needs no card.
Cases may be added, and never changed. Their arrays are large enough that one more byte for each
element or box does not fit in a workspace's spare 8 KB.
"""

import functools
import itertools
import os
import sys
import zipfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import jax
import jax.numpy as jnp
import numpy as np
from support.data import compute_type, normal, random_integers, random_rois

import xla_ops

FOLDER = Path(__file__).parent / "cuda"
# type, layout, deterministic
VARIANTS = [
    ("float32", "NCHW", False),
    ("float32", "NHWC", True),
    ("float16", "NCHW", True),
    ("bfloat16", "NHWC", False),
    ("float16", "NCHW", False),
    ("float64", "NCHW", True),
]


def _map(rng, shape, dtype, layout):
    return normal(rng, shape if layout == "NCHW" else (shape[0], *shape[2:], shape[1]), dtype)


def _pooling(name, count, channels):
    def case(rng, dtype, layout):
        shape = (2, channels, 24, 192 // channels * 8)
        rois = random_rois(rng, count, (2, channels, 6, 6), dtype=compute_type(dtype))
        if name == "roi_align_rotated":
            rois = np.hstack([rois[:, :1], abs(rois[:, 1:]), 50 * rois[:, 1:2]])

        def pool(x, rois):
            if name == "multiscale_roi_align":
                return xla_ops.multiscale_roi_align([x, x], rois, 2, [1, 0.5], layout=layout)
            return getattr(xla_ops, name)(x, rois, 2, layout=layout)

        return pool, [_map(rng, shape, dtype, layout), rois]

    return case


def _deformed(rng, dtype, layout):
    maps = [_map(rng, (2, c, 22, 24), dtype, layout) for c in (16, 18, 9)]

    def convolve(x, offset, mask, weight, bias):
        return xla_ops.deform_conv2d(x, offset, weight, bias, 1, 1, 1, mask, layout=layout)

    return convolve, [*maps, normal(rng, (64, 16, 3, 3), dtype), normal(rng, 64, dtype)]


def _attention(rng, dtype, _):
    def attend(value, locations, weights):
        return xla_ops.ms_deform_attn(value, [(20, 24), (5, 6)], locations, weights)

    samples = [rng.random((2, 30, 2, 2, 3, *last)).astype(dtype) for last in ([2], [])]
    return attend, [normal(rng, (2, 510, 2, 16), dtype), *samples]


def _attention_with_array(rng, dtype, layout):
    def attend(value, locations, weights):
        return xla_ops.ms_deform_attn(value, jnp.array([(20, 24), (5, 6)]), locations, weights)

    return attend, _attention(rng, dtype, layout)[1]


def _selection(name, *settings, **keywords):
    def case(rng, dtype, _):
        low = rng.uniform(0, 20, (9000, 2))
        sides, angles = rng.uniform(20, 30, (9000, 2)), rng.uniform(0, 90, (9000, 1))
        boxes = np.hstack([low, sides, angles] if "rotated" in name else [low, low + sides])

        def select(boxes, scores):
            return getattr(xla_ops, name)(boxes, scores, *settings, **keywords).indices

        return select, [boxes.astype(dtype), rng.random(9000).astype(dtype)]

    return case


def _product(name, *shapes):
    def case(rng, *_):
        arrays = [random_integers(rng, shape, "int8") for shape in shapes]
        return lambda *arrays: xla_ops.out_dtype(name, "int32", *arrays), arrays

    return case


def _overlaps(rng, dtype, _):
    return xla_ops.box_iou_rotated, [rng.uniform(1, 20, (100, 5)).astype(dtype) for _ in "ab"]


def _sampling(rng, dtype, layout):
    grid = rng.uniform(-1.1, 1.1, (2, 20, 20, 2)).astype(dtype)
    return functools.partial(xla_ops.grid_sample, layout=layout), [
        _map(rng, (2, 16, 22, 24), dtype, layout),
        grid,
    ]


def _detections(rng, dtype, _):
    low = rng.uniform(0, 20, (9000, 2))

    def detect(boxes, scores):
        return xla_ops.multiclass_nms(boxes, scores, 0.3, max_output_size=9).indices

    return detect, [np.hstack([low, low + 25]).astype(dtype), rng.random((9000, 2)).astype(dtype)]


def _assignment(rng, dtype, _):
    return lambda cost: xla_ops.linear_sum_assignment(cost).columns, [
        rng.random((3, 9000)).astype(dtype)
    ]


def _pasting(rng, dtype, _, threshold=None):
    low = rng.uniform(0, 20, (5, 2))
    arrays = [rng.random((5, 1, 28, 28)).astype(dtype), np.hstack([low, low + 25]).astype(dtype)]
    return lambda masks, boxes: xla_ops.paste_masks(
        masks, boxes, (50, 60), threshold=threshold
    ), arrays


def _paired(rng, dtype, layout):
    return xla_ops.paired_iou_rotated, _overlaps(rng, dtype, layout)[1]


def _on_points(function):
    return lambda rng, dtype, _: (function, [rng.uniform(0, 4, (1100, 3)).astype(dtype)])


def _solids(function):
    return lambda rng, dtype, _: (
        function,
        [rng.uniform(1, 4, (40, 7)).astype(dtype) for _ in "ab"],
    )


def _dcnv3(rng, dtype, _):
    return xla_ops.dcnv3, [normal(rng, (2, 22, 24, c), dtype) for c in (16, 36, 18)]


def _cuboids(rng, count, dtype):
    low = rng.uniform(0, 6, (count, 3))
    return np.hstack([low, low + rng.uniform(3, 6, (count, 3))]).astype(dtype)


def _volume_pooling(rng, dtype, layout):
    def pool(x, boxes):
        return xla_ops.roi_align_volumetric(x, [boxes], 2, layout=layout)

    return pool, [_map(rng, (1, 8, 10, 11, 12), dtype, layout), _cuboids(rng, 150, dtype)]


def _volume_overlaps(rng, dtype, _):
    return xla_ops.box_iou_volumetric, [_cuboids(rng, 100, dtype) for _ in "ab"]


def _volume_selection(rng, dtype, _):
    def select(boxes, scores):
        return xla_ops.nms_volumetric(boxes, scores, 0.3, max_output_size=9).indices

    return select, [_cuboids(rng, 9000, dtype), rng.random(9000).astype(dtype)]


def _on_masks(function):
    return lambda rng, dtype, _: (
        function,
        [rng.random((100, 30, 31)) < 0.5, rng.random(100).astype(dtype)],
    )


_ON_MASKS = {
    "mask_iou": lambda masks, _: xla_ops.mask_iou(masks, masks),
    "mask_nms": lambda masks, scores: xla_ops.mask_nms(masks, scores, 0.35).indices,
}
_ON_POINTS = {
    "furthest_point_sample": lambda x: xla_ops.furthest_point_sample(x, 9),
    "ball_query": lambda x: xla_ops.ball_query(x, x[:4], 1.0, 9).indices,
    "knn": lambda x: xla_ops.knn(x, x[:4], 9).distances,
    "voxelize": lambda x: xla_ops.voxelize(x, (1, 1, 1), (0, 0, 0, 4, 4, 4), 3, 50).voxels,
    "points_in_boxes": lambda x: xla_ops.points_in_boxes(x, x[:14].reshape(6, 7)),
}
_POOLING = "roi_align", "roi_pool", "ps_roi_align", "ps_roi_pool"
# name: (case, whether it has a gradient, the variants that it has)
_KINDS = {
    **{
        f"{name}-{count}": (_pooling(name, count, channels), True, VARIANTS)
        for name in (*_POOLING, "roi_align_rotated", "multiscale_roi_align")
        for count, channels in ((150, 64), (9000, 4))
    },
    "deform_conv2d": (_deformed, True, VARIANTS),
    "ms_deform_attn": (_attention, True, VARIANTS),
    "nms": (_selection("nms", 0.3), False, VARIANTS[::5]),
    "nms_rotated": (_selection("nms_rotated", 0.3, max_output_size=9), False, VARIANTS[::5]),
    "soft_nms": (_selection("soft_nms", max_output_size=3), False, VARIANTS[::5]),
    "box_iou_rotated": (_overlaps, False, VARIANTS[:1]),
    "paired_iou_rotated": (_paired, True, VARIANTS[:1]),
    "grid_sample": (_sampling, True, VARIANTS),
    "multiclass_nms": (_detections, False, VARIANTS[::5]),
    "linear_sum_assignment": (_assignment, False, VARIANTS[::5]),
    "paste_masks": (_pasting, False, VARIANTS[:1]),
    "paste_binary_masks": (functools.partial(_pasting, threshold=0.5), False, VARIANTS[:1]),
    "ms_deform_attn_dynamic": (_attention_with_array, True, VARIANTS[:3]),
    **{name: (_on_points(call), False, VARIANTS[::5]) for name, call in _ON_POINTS.items()},
    "box_iou_3d": (_solids(xla_ops.box_iou_3d), False, VARIANTS[:1]),
    "paired_iou_3d": (_solids(xla_ops.paired_iou_3d), True, VARIANTS[:1]),
    "dcnv3": (_dcnv3, True, VARIANTS),
    "roi_align_volumetric": (_volume_pooling, True, VARIANTS),
    "box_iou_volumetric": (_volume_overlaps, False, VARIANTS[:1]),
    "nms_volumetric": (_volume_selection, False, VARIANTS[::5]),
    **{name: (_on_masks(call), False, VARIANTS[:1]) for name, call in _ON_MASKS.items()},
    "mm": (_product("mm", (100, 100), (100, 100)), False, VARIANTS[:1]),
    "conv2d": (_product("conv2d", (2, 16, 20, 20), (64, 16, 3, 3)), False, VARIANTS[:1]),
}
CASES = {
    "-".join([kind, dtype, layout, *itertools.repeat("deterministic", deterministic)]): (
        (case, has_gradient, jnp.dtype(dtype), layout, deterministic)
    )
    for kind, (case, has_gradient, variants) in _KINDS.items()
    for dtype, layout, deterministic in variants
}


def program(name):
    """A function that gives a list of arrays, and its arguments."""
    case, has_gradient, dtype, layout, _ = CASES[name]
    function, arrays = case(np.random.default_rng(0), dtype, layout)

    def results(*arrays):
        if not has_gradient:
            return [function(*arrays)]
        result, pullback = jax.vjp(function, *arrays)
        grad = (jnp.arange(result.size) % 7 - 3).astype(dtype).reshape(result.shape)
        return [function(*arrays), *pullback(grad)]

    return results, arrays


def store(path):
    jax.config.update("jax_traceback_in_locations_limit", 0)  # They hold this machine's paths.
    jax.config.update("jax_default_matmul_precision", "highest")
    path.parent.mkdir(exist_ok=True)
    with zipfile.ZipFile(path, "x", zipfile.ZIP_DEFLATED) as archive:
        for name, (*_, dtype, _, deterministic) in CASES.items():
            os.environ["XLA_FLAGS"] = f"--xla_gpu_deterministic_ops={int(deterministic)}"
            function, arrays = program(name)
            checks = xla_ops.disabled_export_checks()
            with jax.enable_x64(dtype == np.float64):
                export = jax.export.export(
                    jax.jit(function), platforms=["cuda"], disabled_checks=checks
                )
                archive.writestr(name, export(*arrays).serialize())


if __name__ == "__main__":
    jax.devices()  # XLA reads its flags once, and must not find those above.
    store(FOLDER / f"{xla_ops.__version__}.zip")

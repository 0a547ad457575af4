"""The table of examples. Each is run under every transform and export of both frameworks."""

import importlib
from pathlib import Path

import numpy as np
import pytest
import torch

import xla_ops
from support.data import random_integers, random_rois
from support.example import Operator
from torch_bridge import ops, out_dtype


def _map_and_rois(rng, images, size):
    shape = (images, 4, 4, 5)
    rois = random_rois(rng, images * size + 1, shape, 0.5, np.float64)
    rois[0] = [images - 1, 0.6, 1.2, 8.4, 6.8]
    rois[-1, 0] = -1
    return [rng.standard_normal(shape), rois]


def _map_and_boxes(rng, images, size):
    features, rois = _map_and_rois(rng, images, size)
    return [features, rois[:-1, 1:].reshape(images, size, 4)]


def _pooling(name, **kwargs):
    """A row for `[N, K, 4]` boxes, and one for `[K, 5]`. All operators share the code for those."""

    def through(module):
        return lambda x, boxes, **more: getattr(module, name)(x, boxes, 2, 0.5, **kwargs, **more)

    functions = through(xla_ops), through(ops)
    return [
        Operator(name, _map_and_boxes, *functions, trained=(0,)),
        Operator(f"{name}-rois", _map_and_rois, *functions, (0,), shared=(1,), splits=False),
    ]


def _pyramid(rng, images, size):
    fine, boxes = _map_and_boxes(rng, images, size)
    boxes[:, 1] = [1.2, 0.8, 3.4, 3.2]
    return [fine, boxes, rng.standard_normal((images, 4, 2, 3))]


def _multiscale(module):
    def function(fine, boxes, coarse, **more):
        settings = 2, [0.5, 0.25], -1, False, 4, 2
        return module.multiscale_roi_align([fine, coarse], boxes, *settings, **more)

    return function


def _convolution(rng, images, size):
    """Input, offset, weight, bias and mask, with two groups of each kind."""
    shapes = [(images, 4, 3, size), (images, 8, 2, size), (6, 2, 2, 1), 6, (images, 4, 2, size)]
    return [0.7 * rng.standard_normal(shape) for shape in shapes]


def _deform(module):
    return lambda *xs, **more: module.deform_conv2d(*xs[:4], mask=xs[4], **more)


def _detections(rng, images, size):
    low = rng.uniform(0, 4, (images, 4 * size, 2))
    boxes = np.concatenate([low, low + rng.uniform(2, 5, low.shape)], -1)
    scores = rng.random(low.shape[:2])
    return [boxes, scores, rng.integers(2, size=scores.shape, dtype=np.int32), scores < 0.9]


def _one_image(count):
    return lambda rng, _, size: [array[0] for array in _detections(rng, 1, size)[:count]]


def _turned(boxes):
    """Rotated boxes from upright ones."""
    low, high = boxes[..., :2], boxes[..., 2:]
    return np.concatenate([(low + high) / 2, high - low, 97 * low[..., :1]], -1)


def _rotated(make, *places):
    return lambda *sizes: [_turned(a) if i in places else a for i, a in enumerate(make(*sizes))]


def _rotated_align(module):
    return lambda x, boxes, **more: module.roi_align_rotated(x, boxes, 2, 0.5, **more)


def _two_sets(rng, images, size):
    return [_turned(_detections(rng, images, count)[0]) for count in (size, 2)]


def _attention(rng, images, size):
    samples = images, size, 2, 2, 3
    value = rng.standard_normal((images, 14, 2, 4))
    return [value, rng.uniform(-0.2, 1.2, (*samples, 2)), rng.random(samples)]


def _attend(module):
    return lambda value, *rest, **more: module.ms_deform_attn(
        value, [(3, 4), (2, 1)], *rest, **more
    )


def _product(name, shapes, *settings):
    """`shapes(images, size)` gives those of the input, the weight and perhaps the bias."""

    def make(rng, images, size):
        return [*map(random_integers, [rng] * 3, shapes(images, size), ("uint8", "int8", "int32"))]

    overload = getattr(torch.ops.aten, name).default
    return Operator(
        f"out_dtype-{name}",
        make,
        lambda *arrays, **more: xla_ops.out_dtype(name, "int32", *arrays, *settings, **more),
        lambda *tensors: out_dtype(overload, torch.int32, *tensors, *settings),
        shared=(1, 2),
        maps_any_argument=False,
    )


OPERATORS = [
    *_pooling("roi_align"),
    _pooling("roi_pool")[0],
    _pooling("ps_roi_align", sampling_ratio=2)[0],
    _pooling("ps_roi_pool")[0],
    Operator("multiscale_roi_align", _pyramid, _multiscale(xla_ops), _multiscale(ops), (0, 2)),
    Operator(
        "deform_conv2d", _convolution, _deform(xla_ops), _deform(ops), (0, 1, 2, 3, 4), (2, 3)
    ),
    Operator(
        "deform_conv2d-v1",
        lambda *sizes: _convolution(*sizes)[:3],
        xla_ops.deform_conv2d,
        ops.deform_conv2d,
        trained=(0, 1, 2),
        shared=(2,),
    ),
    Operator(
        "padded_nms",
        lambda *sizes: _detections(*sizes)[:2],
        lambda *arrays, **more: xla_ops.nms(*arrays, 0.3, **more).indices,
        lambda *tensors: ops.padded_nms(*tensors, 0.3).indices,
    ),
    Operator(
        "padded_nms-classes",
        _detections,
        lambda b, s, c, v, **more: (
            xla_ops.batched_nms(b, s, c, 0.3, valid=v, max_output_size=7, **more).indices
        ),
        lambda b, s, c, v: ops.padded_nms(b, s, 0.3, idxs=c, valid=v, max_output_size=7).indices,
    ),
    Operator(
        "roi_align_rotated",
        _rotated(_map_and_boxes, 1),
        _rotated_align(xla_ops),
        _rotated_align(ops),
        (0,),
    ),
    Operator("ms_deform_attn", _attention, _attend(xla_ops), _attend(ops), (0, 1, 2)),
    Operator(
        "box_iou_rotated",
        _two_sets,
        xla_ops.box_iou_rotated,
        ops.box_iou_rotated,
        (0, 1),
        typed_like=None,
        has_own_gradient=False,
    ),
    Operator(
        "padded_nms_rotated",
        _rotated(lambda *sizes: _detections(*sizes)[:3], 0),
        lambda b, s, c, **more: xla_ops.nms_rotated(b, s, 0.3, c, **more).indices,
        lambda b, s, c: ops.padded_nms_rotated(b, s, 0.3, idxs=c).indices,
    ),
    Operator(
        "padded_soft_nms",
        lambda *sizes: _detections(*sizes)[:2],
        lambda *arrays, **more: xla_ops.soft_nms(*arrays, min_score=0.1, **more).scores,
        lambda *tensors: ops.padded_soft_nms(*tensors, min_score=0.1).scores,
        (0, 1),
        typed_like=1,
        has_own_gradient=False,
    ),
    Operator(
        "nms_rotated",
        _rotated(_one_image(2), 0),
        None,
        lambda *t: ops.nms_rotated(*t, 0.3),
        has_fixed_shape=False,
    ),
    Operator(
        "soft_nms",
        _one_image(2),
        None,
        lambda *t: ops.soft_nms(*t, method="gaussian", min_score=0.1)[0],
        has_fixed_shape=False,
    ),
    _product("mm", lambda images, size: [(images, size), (size, 5)]),
    _product("linear", lambda images, size: [(images, size, 6), (5, 6), 5]),
    _product("conv2d", lambda images, size: [(images, 4, 5, size), (6, 2, 3, 2), 6], 2, 1, 1, 2),
    Operator("nms", _one_image(2), None, lambda *t: ops.nms(*t, 0.3), has_fixed_shape=False),
    Operator(
        "batched_nms",
        _one_image(3),
        None,
        lambda *t: ops.batched_nms(*t, 0.3),
        has_fixed_shape=False,
    ),
]
for _path in sorted(Path(__file__).parents[1].glob("operators/test_*.py")):
    if "\nEXAMPLES = " in _path.read_text():
        OPERATORS += importlib.import_module(f"operators.{_path.stem}").EXAMPLES


def operator_named(name):
    return next(op for op in OPERATORS if op.name == name)


def each_operator(*needs):
    """Parametrises a test over the operators for which all the named fields are set."""
    chosen = [op for op in OPERATORS if all(getattr(op, need) for need in needs)]
    return pytest.mark.parametrize("op", chosen, ids=lambda op: op.name)


def argument_subsets(count):
    """Masks over the arguments: each alone, all but each, and all."""
    alone = {tuple(i == j for j in range(count)) for i in range(count)}
    masks = alone | {tuple(not chosen for chosen in mask) for mask in alone} | {(True,) * count}
    return sorted(mask for mask in masks if any(mask))


def stacked_inputs(op, mask, count=3):
    """The arguments of `count` calls which differ in the masked ones, and those stacked."""
    draws = [op.arrays(seed) for seed in range(count)]
    calls = [[(draw if m else draws[0])[i] for i, m in enumerate(mask)] for draw in draws]
    columns = zip(zip(*calls, strict=True), mask, strict=True)
    return calls, [np.stack(column, 1) if m else column[0] for column, m in columns]

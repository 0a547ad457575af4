"""Calls of mmcv's operators and of one small model. Each gives its results and gradients.

As a script beside a compiled mmcv, it stores them in `accelerate/compiled_mmcv.npz`.
"""

import functools
import importlib
import sys
from pathlib import Path

import numpy as np
import torch

sys.path.append(str(Path(__file__).parents[1]))
from support import openmmlab

STORED = Path(__file__).parents[1] / "accelerate/compiled_mmcv.npz"
CASES = {}


def case(**variants):
    def enter(function):
        for name, args in variants.items():
            CASES[f"{function.__name__}-{name}"] = functools.partial(function, *args)

    return enter


def run(name):
    rng = np.random.RandomState(0)  # Its numbers are the same in every version of NumPy.

    def rand(*shape):
        return torch.tensor(rng.rand(*shape), dtype=torch.float32)

    results = CASES[name](ops=importlib.import_module("mmcv.ops"), rand=rand)
    return [np.asarray(x.detach() if torch.is_tensor(x) else x) for x in results]


def with_gradients(function, *tensors):
    result = function(*(tensor.requires_grad_() for tensor in tensors))
    weights = (torch.arange(result.numel(), device=result.device) % 5 - 1.5).view_as(result)
    return [result, *torch.autograd.grad(result, tensors, weights)]


def upright(rand, count=60):
    """The first two have an IoU of exactly 0.5."""
    boxes = (rand(count, 2, 2).cumsum(1) * 12).flatten(1)
    boxes[:2] = torch.tensor([[40.0, 40, 44, 42], [40, 40, 42, 42]])
    return boxes


def turned(rand, count=40):
    boxes = rand(count, 5) * torch.tensor([20, 20, 12, 8, 6]) + torch.tensor([0, 0, 0.5, 0.5, -3])
    boxes[:2] = torch.tensor([[50.0, 50, 4, 2, 0], [49, 50, 2, 2, 0]])
    return boxes


def rois_of(rand, boxes):
    return torch.cat([(rand(len(boxes), 1) * 2).floor(), boxes], 1)


@case(plain=[0.5], offset=[0.4, 1], limited=[0.3, 0, 0.4, 5])
def nms(*settings, ops, rand):
    return ops.nms(upright(rand), rand(60), *settings)


@case(linear=["linear", 0], gaussian=["gaussian", 1], naive=["naive", 0], naive_offset=["naive", 1])
def soft_nms(method, offset, ops, rand):
    return ops.soft_nms(upright(rand), rand(60), 0.5, 0.3, 0.1, method, offset)


@case(
    plain=[dict(type="nms", iou_threshold=0.2)],
    limited=[dict(iou_threshold=0.2, max_num=7, score_threshold=0.3, offset=1)],
    split=[dict(iou_threshold=0.2, split_thr=10, max_num=20)],
    agnostic=[dict(iou_threshold=0.2, class_agnostic=True)],
    agnostic_split=[dict(iou_threshold=0.2, class_agnostic=True, split_thr=10)],
    soft=[dict(type="soft_nms", iou_threshold=0.2, min_score=0.2)],
    rotated=[dict(type="nms_rotated", iou_threshold=0.1)],
    none=[None],
)
def batched_nms(config, ops, rand):
    boxes = (turned if "rotated" in str(config) else upright)(rand, 60)
    return ops.batched_nms(boxes, rand(60), (rand(60) * 3).long(), config)


@case(at_an_iou=[0.5], low=[0.1])
def nms_match(threshold, ops, rand):
    groups = ops.nms_match(torch.cat([upright(rand), rand(60, 1)], 1), threshold)
    return [torch.cat(groups), [*map(len, groups)]]


@case(at_an_iou=[0.5, False, True], anticlockwise=[0.2, False, False], labels=[0.2, True, True])
def nms_rotated(threshold, has_labels, clockwise, ops, rand):
    labels = (rand(40) * 3).floor() if has_labels else None
    return ops.nms_rotated(turned(rand), rand(40), threshold, labels, clockwise)


@case(iou=["iou", False, True], iof=["iof", False, False], aligned=["iof", True, True])
def box_iou_rotated(*settings, ops, rand):
    return [ops.box_iou_rotated(turned(rand, 16), turned(rand, 16), *settings)]


@case(
    aligned=[2, "avg", True],
    adaptive=[0, "avg", False],
    max=[2, "max", True],
    adaptive_max=[0, "max", False],
)
def roi_align(*settings, ops, rand):
    rois = rois_of(rand, upright(rand, 9) - 2)
    layer = ops.RoIAlign((2, 3), 0.5, *settings)
    return with_gradients(lambda maps: layer(maps, rois), rand(2, 2, 9, 11) - 0.5)


@case(default=[], clockwise=[2, True, True], unaligned=[0, False, True])
def roi_align_rotated(*settings, ops, rand):
    rois = rois_of(rand, turned(rand, 9))
    return with_gradients(
        lambda maps: ops.roi_align_rotated(maps, rois, (2, 3), 0.5, *settings), rand(2, 2, 9, 11)
    )


# A fresh layer's offsets are 0, which puts samples exactly one pixel off the map.
@case(fresh=[0, 1, 1, 1, 1, 1], grouped=[3, 2, 2, 2, 2, 2])
def deform_conv2d(reach, stride, padding, dilation, groups, deform_groups, ops, rand):
    offset = (rand(2, 18 * deform_groups, 4 // stride + 1, 5 // stride + 1) - 0.5) * reach
    return with_gradients(
        lambda *xs: ops.deform_conv2d(*xs, stride, padding, dilation, groups, deform_groups),
        *(rand(2, 4, 5, 6), offset, rand(2, 4 // groups, 3, 3)),
    )


@case(fresh=[0, 1, (5, 6)], grouped=[3, 2, (5, 6)], as_in_dyhead=[3, 1, (7, 8)])
def modulated_deform_conv2d(reach, groups, size, ops, rand):
    offset, mask = (rand(2, 18 * groups, *size) - 0.5) * reach, rand(2, 9 * groups, *size)
    return with_gradients(
        lambda *xs: ops.modulated_deform_conv2d(*xs, 1, 1, 1, groups, groups),
        *(rand(2, 4, 5, 6), offset, mask, rand(2, 4 // groups, 3, 3), rand(2)),
    )


def quadrilaterals(rand, count):
    """Few are rectangles, and some are concave. The first two have an IoU of exactly 0.5."""
    square = torch.tensor([[0.0, 0], [4, 0], [4, 4], [0, 4]])
    quads = (square + rand(count, 4, 2) * 3 + rand(count, 1, 2) * 14).flatten(1)
    quads[:2] = torch.tensor([[40.0, 40, 44, 40, 44, 42, 40, 42], [40, 40, 42, 40, 42, 42, 40, 42]])
    return quads


@case(iou=["iou", False], iof=["iof", False], aligned=["iou", True])
def box_iou_quadri(*settings, ops, rand):
    return [ops.box_iou_quadri(quadrilaterals(rand, 30), quadrilaterals(rand, 30), *settings)]


@case(at_an_iou=[0.5, False], labels=[0.2, True])
def nms_quadri(threshold, has_labels, ops, rand):
    labels = (rand(150) * 3).floor() if has_labels else None
    return ops.nms_quadri(quadrilaterals(rand, 150), rand(150), threshold, labels)


@case(centre=[1], corners=[5])
def rotated_feature_align(points, ops, rand):
    boxes = turned(rand, 60).view(2, 5, 6, 5) * torch.tensor([0.8, 0.8, 1, 1, 1]) - 3
    return with_gradients(
        lambda maps: ops.rotated_feature_align(maps, boxes, 0.5, points), rand(2, 3, 5, 6)
    )


@case(one_orientation=[1], four=[4])
def active_rotated_filter(count, ops, rand):
    indices = (rand(count * 9, 8).argsort(0) + 1).view(count, 3, 3, 8).int().contiguous()
    return with_gradients(lambda x: ops.active_rotated_filter(x, indices), rand(2, 3, count, 3, 3))


@case(collect=["collect", (7, 9)], distribute=["distribute", (3, 4)])
def psa_mask(kind, size, ops, rand):
    return with_gradients(ops.PSAMask(kind, size), rand(2, size[0] * size[1], 4, 5))


@case(mask_rcnn_with_dcnv2=[])
def model(ops, rand):
    narrow = {"in_channels": 16, "num_classes": 8}
    detector = openmmlab.build(
        "mmdet/dcnv2/mask-rcnn_r50-mdconv-c3-c5_fpn_1x_coco",
        backbone=dict(base_channels=4, stem_channels=4),
        neck=dict(in_channels=[16, 32, 64, 128], out_channels=16),
        rpn_head=dict(in_channels=16, feat_channels=16),
        roi_head=dict(
            bbox_roi_extractor=dict(out_channels=16),
            mask_roi_extractor=dict(out_channels=16),
            bbox_head=dict(fc_out_channels=16, **narrow),
            mask_head=dict(conv_out_channels=8, **narrow),
        ),
    )
    # PyTorch's own initial weights may differ between its versions.
    for name, parameter in detector.named_parameters():
        noise = rand(*parameter.shape) - 0.5
        is_scale = parameter.dim() == 1 and name.endswith("weight")
        parameter.data = (
            noise / 4 + is_scale if parameter.dim() == 1 else noise * 3 / noise[0].numel() ** 0.5
        )
    return openmmlab.results_of(detector).values()


if __name__ == "__main__":
    np.savez_compressed(STORED, **{f"{n} {i}": x for n in CASES for i, x in enumerate(run(n))})

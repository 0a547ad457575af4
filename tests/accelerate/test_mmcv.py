"""mmcv-lite on our kernels, against a compiled mmcv, or loops where that has no CPU kernel."""

import importlib
import itertools
import math

import numpy as np
import pytest
import torch
from reference.attention import attend
from support import mmcv_cases
from support.mmcv_cases import with_gradients

import torch_bridge

pytest.importorskip("mmcv")


@pytest.fixture(autouse=True)
def ops():
    torch.manual_seed(0)
    with torch_bridge.accelerate():
        yield importlib.import_module("mmcv.ops")


@pytest.mark.parametrize("name", mmcv_cases.CASES)
def test_results_and_gradients_are_those_of_a_compiled_mmcv(name):
    stored, got = np.load(mmcv_cases.STORED), mmcv_cases.run(name)
    assert len(got) == sum(key.split()[0] == name for key in stored)
    for place, ours in enumerate(got):
        theirs = stored[f"{name} {place}"]
        assert ours.dtype == theirs.dtype and ours.shape == theirs.shape and np.any(theirs)
        share = 2e-4 if name.startswith("model") else 1e-5
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=share * np.abs(theirs).max())


def test_roi_pool_rounds_each_bin(ops):
    rois = torch.tensor(
        [[1, 1.3, 2.6, 13.1, 9.9], [0, -7, 5, 30, 6], [0, 5, 5, 3, 9], [1, 40, 2, 50, 8]]
    )

    def pool(maps):
        result = maps.new_zeros(len(rois), 2, 2, 3)
        for (k, (image, *box)), p, q in itertools.product(
            enumerate(rois.tolist()), range(2), range(3)
        ):
            x1, y1, x2, y2 = (side / 2 for side in np.add(box, [0, 0, 1, 1]))
            rows, columns = (
                slice(max(math.floor(low + i * step), 0), max(math.ceil(low + (i + 1) * step), 0))
                for low, i, step in ((y1, p, (y2 - y1) / 2), (x1, q, (x2 - x1) / 3))
            )
            if x2 > x1 and y2 > y1 and (window := maps[int(image), :, rows, columns]).numel():
                result[k, :, p, q] = window.amax((1, 2))
        return result

    maps, layer = torch.randn(2, 2, 9, 11), ops.RoIPool((2, 3), 0.5)
    torch.testing.assert_close(
        with_gradients(lambda x: layer(x, rois), maps), with_gradients(pool, maps)
    )


def test_masked_convolution(ops):
    layer, maps, mask = (
        ops.MaskedConv2d(2, 3, 3, padding=1),
        torch.randn(1, 2, 5, 6),
        torch.randn(1, 5, 6),
    )
    torch.testing.assert_close(layer(maps, mask), layer(maps) * (mask > 0))


@pytest.mark.parametrize("reduction", ["none", "mean", "sum"])
@pytest.mark.parametrize("kind", ["Sigmoid", "Softmax"])
def test_focal_loss(ops, kind, reduction):
    weight, target = torch.rand(4), torch.tensor([0, 3, 1, 1, 4 if kind == "Sigmoid" else -1])
    is_target, weights = (
        target[:, None] == torch.arange(4),
        torch.cat([weight, torch.ones(1)])[target],
    )

    def loss(logits):
        p = logits.sigmoid() if kind == "Sigmoid" else logits.softmax(1)
        losses = -0.3 * (1 - p) ** 1.5 * p.log() * is_target * weights[:, None]
        if kind == "Sigmoid":
            losses = losses - 0.7 * p**1.5 * (1 - p).log() * ~is_target * weights[:, None]
        rows = losses if kind == "Sigmoid" else losses.sum(1)
        return {"none": rows, "sum": rows.sum(), "mean": rows.sum() / 5}[reduction]

    layer, logits = getattr(ops, f"{kind}FocalLoss")(1.5, 0.3, weight, reduction), torch.randn(5, 4)
    torch.testing.assert_close(
        with_gradients(lambda x: layer(x, target), logits), with_gradients(loss, logits)
    )
    assert all(
        x.isfinite().all()
        for x in with_gradients(lambda x: layer(x, target), logits.detach() * 1e4)
    )


def test_differentiable_iou_has_the_values_and_slopes_of_box_iou_rotated(ops):
    first = torch.rand(1, 6, 5, dtype=torch.float64) + torch.tensor([0, 0, 2, 1, 0])
    second, step = first + torch.rand_like(first) / 2, torch.randn_like(first) * 1e-6

    def iou(boxes):
        return ops.box_iou_rotated(boxes[0], second[0], aligned=True)

    got = ops.diff_iou_rotated_2d(first.requires_grad_(), second)[0]
    torch.testing.assert_close(got, iou(first))
    slopes = (torch.autograd.grad(got.sum(), first)[0] * step).sum((0, 2))
    torch.testing.assert_close(
        slopes, (iou(first + step) - iou(first - step)) / 2, rtol=1e-5, atol=0
    )


def test_attention_by_its_function_and_by_its_cpu_form(ops):
    module = importlib.import_module("mmcv.ops.multi_scale_deform_attn")
    shapes, starts = torch.tensor([[3, 4], [2, 2]]), torch.tensor([0, 12])
    arrays = torch.rand(2, 16, 2, 4), torch.rand(2, 5, 2, 2, 3, 2), torch.rand(2, 5, 2, 2, 3)
    expected = with_gradients(lambda v, *xs: attend(v, shapes.tolist(), *xs), *arrays)
    for function in (
        lambda v, *xs: module.MultiScaleDeformableAttnFunction.apply(v, shapes, starts, *xs, 64),
        lambda v, *xs: module.multi_scale_deformable_attn_pytorch(v, shapes, *xs),
    ):
        torch.testing.assert_close(
            with_gradients(function, *arrays), expected, rtol=1e-4, atol=1e-5
        )


def test_no_boxes(ops):
    maps, none = torch.rand(1, 2, 4, 4), torch.zeros(0)
    for layer in (ops.RoIAlign(2), ops.RoIAlign(2, pool_mode="max"), ops.RoIPool(2)):
        assert layer(maps, none.view(0, 5)).shape == (0, 2, 2, 2)
    for function in (ops.nms, ops.soft_nms):
        assert function(none.view(0, 4), none, 0.5)[0].shape == (0, 5)
    assert ops.soft_nms(none.view(0, 4), none, method="naive")[0].shape == (0, 5)
    assert ops.box_iou_rotated(none.view(0, 5), torch.rand(3, 5)).shape == (0, 3)


def test_another_function_imports_and_says_that_it_is_not_served(ops):
    with pytest.raises(NotImplementedError, match=r"mmcv._ext.carafe_forward is not served"):
        ops.carafe(torch.rand(1, 2, 4, 4), torch.rand(1, 9, 8, 8), 3, 1, 2)

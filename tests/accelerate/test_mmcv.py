"""mmcv-lite on our kernels, against a compiled mmcv, or loops where that has no CPU kernel."""

import importlib
import itertools
import math
import pickle
import sys
from unittest import mock

import numpy as np
import pytest
import torch
from reference.attention import attend
from support import mmcv_cases
from support.mmcv_cases import with_gradients
from support.scripts import run_python
from torch.utils._python_dispatch import TorchDispatchMode

import torch_bridge
from torch_bridge._accelerate.for_mmcv import convolutions

pytest.importorskip("mmcv")


@pytest.fixture(autouse=True)
def ops():
    torch.manual_seed(0)
    with torch_bridge.accelerate():
        yield importlib.import_module("mmcv.ops")


@pytest.mark.cases(quick=12)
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


def layers(ops):
    """Each that has a `Function`, as a function of tensors, with those."""
    maps, logits, target = torch.randn(2, 4, 6, 7), torch.randn(5, 4), torch.tensor([0, 3, 1, 1, 2])
    rois = torch.tensor([[1, 1.3, 2.6, 13.1, 9.9], [0, -7, 5, 30, 6], [0, 1, 1, 4, 12]])
    turned = torch.cat([rois.abs(), torch.rand(3, 1)], 1)
    offset, weight = torch.randn(2, 18, 3, 9).round(), torch.randn(6, 2, 3, 3)
    window, modulation = ((2, 1), (1, 3), (1, 2), 2), torch.rand(2, 9, 3, 9)
    masked, mask = ops.MaskedConv2d(4, 3, 3, padding=1), torch.randn(1, 6, 7)
    return {
        "align": (lambda x: ops.roi_align(x, rois, (2, 3), 0.5), maps),
        "max": (lambda x: ops.RoIAlign((2, 3), 0.5, 0, "max")(x, rois), maps),
        "unaligned max": (lambda x: ops.RoIAlign(2, 0.5, 3, "max", False)(x, rois), maps),
        "pool": (lambda x: ops.RoIPool((2, 3), 0.5)(x, rois), maps),
        "rotated": (lambda x: ops.RoIAlignRotated((2, 3), 0.5)(x, turned), maps),
        "deformable": (lambda *xs: ops.deform_conv2d(*xs, *window), maps, offset, weight),
        "modulated": (
            lambda *xs: ops.modulated_deform_conv2d(*xs, *window),
            *(maps, offset, modulation, weight, torch.randn(6)),
        ),
        "unbiased": (
            lambda *xs: ops.modulated_deform_conv2d(*xs, None, *window),
            *(maps, offset, modulation, weight),
        ),
        "masked": (lambda x: masked(maps[:1], mask).detach() * x, torch.ones(1)),
        "sigmoid": (lambda x: ops.SigmoidFocalLoss(1.5, 0.3, maps[0, :, 0, 0])(x, target), logits),
        "softmax": (lambda x: ops.SoftmaxFocalLoss(1.5, 0.3)(x, target), logits),
    }


@pytest.mark.filterwarnings("ignore")
def test_a_trace_runs_mmcvs_own_python_with_the_same_results(ops):
    for name, (layer, *tensors) in layers(ops).items():
        with torch.no_grad():
            traced = layer if name == "masked" else torch.jit.trace(layer, tuple(tensors))
        assert name == "masked" or "PythonOp" in {node.kind()[6:] for node in traced.graph.nodes()}
        others = [tensor.detach().flip(-1) for tensor in tensors]
        expected = with_gradients(layer, *others)
        with mock.patch.object(torch.jit, "is_tracing", return_value=name == "masked"):
            got = with_gradients(traced, *others)
        torch.testing.assert_close(got, expected, rtol=1e-4, atol=1e-5, msg=name)


def test_a_subclass_or_a_patch_of_a_function_is_heeded(ops, monkeypatch):
    function = sys.modules["mmcv.ops.roi_align"].RoIAlignFunction
    maps, args = torch.rand(1, 2, 5, 5), (torch.tensor([[0.0, 0, 0, 3, 4]]), 2, 1.0, 0, "avg", True)
    result, gradient = with_gradients(lambda x: ops.roi_align(x, *args), maps)

    class Doubled(function):
        @staticmethod
        def forward(ctx, *args):
            return 2 * function.forward(ctx, *args)

    got = with_gradients(lambda x: Doubled.apply(x, *args), maps)
    torch.testing.assert_close(got, [2 * result, gradient])
    monkeypatch.setattr(function, "backward", staticmethod(lambda *_: (maps, *[None] * 6)))
    torch.testing.assert_close(with_gradients(lambda x: ops.roi_align(x, *args), maps)[1], maps)


def test_aliases_pickle(ops):
    for alias in (ops.roi_align, ops.deform_conv2d, ops.sigmoid_focal_loss):
        assert pickle.loads(pickle.dumps(alias)) is alias
    function = sys.modules["mmcv.ops.roi_align"].RoIAlignFunction
    assert pickle.loads(pickle.dumps(function.apply)) == function.apply


@pytest.mark.parametrize("name", ["align", "modulated", "sigmoid"])
def test_a_layer_compiles_whole(ops, name):
    layer, *tensors = layers(ops)[name]
    compiled = torch.compile(layer, backend="aot_eager", fullgraph=True)
    torch.testing.assert_close(with_gradients(compiled, *tensors), with_gradients(layer, *tensors))


@pytest.mark.parametrize("kind", ["nms", "soft_nms"])
@pytest.mark.parametrize("split", [50, 10000])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16], ids=str)
def test_batched_nms_of_half_types_keeps_what_float32_does(ops, kind, split, dtype):
    boxes = (torch.rand(120, 2, 2).cumsum(1) * 500).flatten(1).to(dtype)
    scores, labels = ((torch.randperm(120) + 8) / 128).bfloat16(), torch.arange(120) % 3 * 39
    settings = dict(type=kind, iou_threshold=0.4, split_thr=split)
    found, kept = ops.batched_nms(boxes.float(), scores.float(), labels, settings)
    got = ops.batched_nms(boxes, scores, labels, settings)
    expected = found.to(torch.promote_types(dtype, scores.dtype)), kept
    torch.testing.assert_close(got, expected, rtol=0, atol=0)


def test_equal_scores_are_in_the_order_of_pytorchs_sort(ops):
    """mmcv's kernels call it, and it is not stable."""
    corner, scores = torch.arange(100.0)[:, None].expand(-1, 2) * 9, torch.arange(100.0) % 3
    upright, order = torch.cat([corner, corner + 1], 1), scores.sort(descending=True).indices
    turned = torch.cat([corner, torch.ones(100, 3)], 1)
    assert torch.equal(ops.nms(upright, scores, 0.5)[1], order)
    assert torch.equal(ops.nms_rotated(turned, scores, 0.5)[1], order)
    assert torch.equal(
        torch.cat(ops.nms_match(torch.cat([upright, scores[:, None]], 1), 0.5)), order
    )


@pytest.mark.parametrize("method", ["naive", "linear", "gaussian"])
def test_soft_nms_keeps_the_best_box_whatever_its_score(ops, method):
    boxes, scores = torch.tensor([[0.0, 0, 1, 1], [5, 5, 6, 6]]), torch.tensor([0.1, 0.2])
    assert ops.soft_nms(boxes, scores, min_score=0.5, method=method)[1].tolist() == [1]


@pytest.mark.ci
def test_a_compiled_soft_nms_keeps_its_order_of_equal_scores(tmp_path):
    script = """
import sys, types, mmcv, torch, torch_bridge
sys.modules["mmcv._ext"] = compiled = types.ModuleType("mmcv._ext")
compiled.__getattr__ = lambda name: getattr(object, name) if name.startswith("_") else None
compiled.softnms = lambda *_, **__: torch.tensor([1, 0])
handle = torch_bridge.accelerate(replace_compiled=True)
from mmcv.ops import soft_nms
boxes, scores = torch.tensor([[0.0, 0, 1, 1], [5, 5, 6, 6]]), torch.ones(2)
assert soft_nms(boxes, scores)[1].tolist() == [1, 0] and "mmcv._ext.softnms" in handle.left
assert soft_nms(boxes.double(), scores.double())[1].tolist() == [0, 1]
"""
    status, _, errors = run_python(tmp_path, "-c", script)
    assert status == 0, errors


class Launches(TorchDispatchMode):
    count = 0

    def __torch_dispatch__(self, op, types, args, kwargs=None):
        self.count += not (op.is_view or op is torch.ops.aten.scalar_tensor.default)
        return op(*args, **(kwargs or {}))


def test_the_focal_loss_launches_few_operators_and_saves_one_array(ops):
    logits, target, saved = torch.randn(9, 4, requires_grad=True), torch.arange(9) % 5, []
    hooks = torch.autograd.graph.saved_tensors_hooks(lambda x: saved.append(x) or x, lambda x: x)
    with Launches() as launches, hooks:
        losses = ops.sigmoid_focal_loss(logits, target, 2.0, 0.25, None, "none")
        (slopes,) = torch.autograd.grad(losses, logits, logits, create_graph=True)
    assert launches.count <= 15 and saved[0].nbytes == logits.nbytes
    with pytest.raises(RuntimeError, match="no second derivative"):
        slopes.sum().backward()
    offset = torch.zeros(1, 18, 4, 4, requires_grad=True)
    with Launches() as launches:
        convolutions._with_no_slope_at_minus_one(offset, (3, 3), [(1, 1)] * 3)
    assert launches.count <= 6


def test_the_focal_loss_under_a_transform(ops):
    def loss(logits):
        return ops.sigmoid_focal_loss(logits, torch.arange(6) % 5, 0.5, 0.25, None, "sum")

    logits = torch.randn(6, 4) * torch.tensor([1, 1, 30, 1e4])
    expected = torch.autograd.grad(loss(logits.requires_grad_()), logits)[0]
    torch.testing.assert_close(torch.func.grad(loss)(logits), expected)


def test_no_boxes(ops):
    maps, none = torch.rand(1, 2, 4, 4), torch.zeros(0)
    for layer in (ops.RoIAlign(2), ops.RoIAlign(2, pool_mode="max"), ops.RoIPool(2)):
        assert layer(maps, none.view(0, 5)).shape == (0, 2, 2, 2)
    for function in (ops.nms, ops.soft_nms):
        assert function(none.view(0, 4), none, 0.5)[0].shape == (0, 5)
    assert ops.soft_nms(none.view(0, 4), none, method="naive")[0].shape == (0, 5)
    assert ops.box_iou_rotated(none.view(0, 5), torch.rand(3, 5)).shape == (0, 3)


def test_another_function_imports_and_says_that_it_is_not_served(ops):
    with pytest.raises(NotImplementedError, match=r"mmcv._ext.tin_shift_forward is not served"):
        ops.tin_shift(torch.rand(1, 2, 4, 4), torch.zeros(1, 2).int())

"""In another process, since importing Ultralytics changes settings of PyTorch and OpenCV."""

import importlib.util
import itertools
import os
import subprocess
import sys
import warnings
from unittest import mock

import pytest
import torch
import torchvision

import torch_bridge


def compare(function, tolerance=0):
    expected = function()
    with torch_bridge.accelerate(), torch.profiler.profile() as profile:
        got = function()
    torch.testing.assert_close(got, expected, rtol=tolerance, atol=tolerance, equal_nan=True)
    return {event.name for event in profile.events()}


def check_nms():
    from ultralytics.utils.nms import non_max_suppression

    table = torch.rand(3, 4 + 5 + 2, 300) ** 2
    table[:, :4] = (torch.rand(3, 4, 300) * 64).round()
    table[1, 4:9] = 0
    flags = [False, True]
    for multi_label, agnostic, classes, most in itertools.product(
        flags, flags, [None, [1, 4]], [40, 9999]
    ):
        settings = 0.3, 0.45, classes, agnostic, multi_label, 100, 5, 0.05, most
        calls = compare(lambda s=settings: non_max_suppression(table, *s, return_idxs=True))
        assert "xla_ops::multiclass_nms" in calls
        assert most == 40 or "torchvision::nms" not in calls
    for other in (dict(rotated=True), dict(end2end=True), dict(conf_thres=1), dict(max_det=0)):
        compare(lambda other=other: non_max_suppression((table,), nc=5, **other))


def check_nms_at_its_edges():
    from ultralytics.utils.nms import TorchNMS, non_max_suppression

    def check(table, **settings):
        return compare(lambda: non_max_suppression(table, **settings, return_idxs=True))

    # Small whole boxes have IoUs such as 3/5, and the shift by class rounds fractional ones.
    whole = torch.cat([torch.randint(1, 7, (2, 4, 900)) * 2, torch.randint(9, (2, 80, 900)) / 8], 1)
    fractional = torch.rand(2, 84, 900)
    fractional[:, :4] *= 3
    for table, multi_label, max_det in itertools.product(
        [whole, fractional, fractional.double(), whole.half()], [False, True], [5, 300]
    ):
        settings = dict(conf_thres=0.9, iou_thres=0.6, multi_label=multi_label, max_det=max_det)
        assert "torchvision::nms" not in check(table, **settings)
        check(table, **settings, max_nms=200)
    check(fractional.double() * torch.tensor([1, 0])[:, None, None])
    check(fractional.where(torch.rand_like(fractional) > 0.001, torch.nan))
    with mock.patch.object(torchvision.ops, "nms", lambda _, scores, __: scores.argsort()):
        check(fractional)
    with mock.patch.dict(sys.modules):
        del sys.modules["torchvision"]
        assert "xla_ops::nms" in check(whole, iou_thres=0.6)
    boxes = torch.randint(3, (200, 2, 2)).cumsum(1).flatten(1).float()  # Some have no area.
    compare(lambda: TorchNMS.nms(boxes, torch.arange(200.0) % 7, 0.5))
    compare(lambda: TorchNMS.nms(torch.empty(0), torch.empty(0), 0.5))


def check_rotated_nms():
    from ultralytics.utils.metrics import batch_probiou, box_iou
    from ultralytics.utils.nms import TorchNMS

    def check(boxes, threshold, **settings):
        scores, settings = (
            torch.rand(len(boxes)).round(decimals=2),
            dict(iou_func=batch_probiou) | settings,
        )
        calls = compare(lambda: TorchNMS.fast_nms(boxes, scores.clone(), threshold, **settings))
        return "aten::triu_" not in calls

    scattered = torch.rand(600, 5) * torch.tensor([600, 600, 50, 50, 6]) + 1
    clusters = scattered[torch.randint(20, (600,))] + torch.randn(600, 5) * torch.tensor(
        [3, 3, 2, 2, 0.1]
    )
    odd = clusters.clone()
    odd[:30, 2:4] *= 10 ** (8 * torch.rand(30, 2) - 6)
    odd[30:40, 3], odd[40:50] = 0, odd[50:60]
    apart = clusters + 7680 * torch.randint(15, (600, 1)) * torch.tensor([1, 1, 0, 0, 0])
    for boxes, threshold in itertools.product([scattered, clusters, odd, apart], [0.3, 0.7, 1]):
        assert check(boxes, threshold)
    assert check(clusters.double(), 0.45)
    check(scattered, 0.02)
    assert not check(clusters, 0.0)
    assert not check(clusters.where(torch.rand(600, 5) > 0.01, torch.nan), 0.5)
    assert not check(scattered[:, :4], 0.5, iou_func=box_iou)
    check(clusters, 0.5, use_triu=False)


def check_masks():
    from ultralytics.utils.ops import process_mask, process_mask_native

    def check(function, *args):
        """Rounding decides a pixel whose logit is 0."""
        expected = function(*args)
        with torch_bridge.accelerate(), torch.profiler.profile() as profile:
            got = function(*args)
        assert (got.shape, got.dtype) == (expected.shape, expected.dtype)
        assert (got != expected).sum() <= 1e-5 * expected.sum()
        return "aten::mul_" not in {event.name for event in profile.events()}

    protos, weights = torch.randn(8, 64, 80), torch.randn(40, 8)
    boxes = torch.rand(40, 2, 2).cumsum(1).flatten(1) * 300 - 30
    boxes[:9], boxes[9, 2], boxes[10, 3] = boxes[:9].round(), -50, torch.inf
    for shape in [(256, 320), (240, 320), (250, 320), (333, 211), (401, 777)]:
        assert check(process_mask, protos, weights, boxes, shape, True)
        assert check(process_mask_native, protos, weights, boxes, shape)
    assert not check(process_mask, protos, weights, boxes, (256, 320))
    assert not check(
        process_mask, protos.where(protos < 3, torch.nan), weights, boxes, (256, 320), True
    )
    check(process_mask_native, protos, weights[:0], boxes[:0], (256, 320))


def check_predictions():
    from support.models import unsettled
    from ultralytics import YOLO

    image = torch.randint(256, (240, 320, 3), dtype=torch.uint8).numpy()
    for task, field, skipped in (("obb", "obb", "aten::triu_"), ("seg", "masks", "aten::gt_")):
        model = YOLO(f"yolo11n-{task}.yaml")
        unsettled(model.model)

        def predict(model=model, field=field):
            result = model.predict(image, imgsz=320, conf=1e-6, max_det=40, verbose=False)[0]
            return getattr(result, field).data

        assert len(predict()) and skipped not in compare(predict)


def check_models():
    from support.models import unsettled
    from ultralytics.nn.modules.transformer import MSDeformAttn
    from ultralytics.nn.tasks import DetectionModel
    from ultralytics.utils.nms import non_max_suppression

    yolo, images = (
        unsettled(DetectionModel("yolo11n.yaml", nc=3, verbose=False)),
        torch.rand(2, 3, 64, 96),
    )
    with torch.no_grad():
        table = yolo(images)
    assert all(map(len, non_max_suppression(table, 1e-5)))
    assert "xla_ops::multiclass_nms" in compare(lambda: non_max_suppression(table, 1e-5))
    layer = unsettled(MSDeformAttn(32, 2, 4, 3))
    inputs = torch.randn(2, 5, 32), torch.rand(2, 5, 1, 4), torch.randn(2, 16, 32), [(3, 4), (2, 2)]

    def step():
        result = layer(*inputs)
        return result, torch.autograd.grad(result.square().sum(), [*layer.parameters()])

    assert "xla_ops::ms_deform_attn" in compare(step, 1e-5)


@pytest.mark.ci
@pytest.mark.skipif(not importlib.util.find_spec("ultralytics"), reason="it needs Ultralytics")
def test_results_and_gradients_are_stocks(tmp_path):
    paths = os.pathsep.join(sys.path)
    settings = dict(YOLO_OFFLINE="1", YOLO_CONFIG_DIR=str(tmp_path), PYTHONPATH=paths)
    subprocess.run([sys.executable, __file__], env=os.environ | settings, check=True)


if __name__ == "__main__":
    warnings.filterwarnings("error", r"accelerate\(\) leaves")
    torch.manual_seed(0)
    check_nms()
    check_nms_at_its_edges()
    check_rotated_nms()
    check_masks()
    check_models()
    check_predictions()

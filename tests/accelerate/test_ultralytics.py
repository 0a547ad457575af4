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
    check_models()

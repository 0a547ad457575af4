"""detectron2 with nothing compiled, against a compiled one and torchvision's convolution."""

import importlib
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from support import detectron2_cases
from support.mmcv_cases import with_gradients
from support.scripts import run_python
from torch.testing import assert_close
from torchvision.ops import deform_conv2d

import torch_bridge

# `make test-all` puts a compiled detectron2 there, and its Python alone in `source`.
COMPILED = Path(__file__).parents[2] / "build/detectron2"
pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")


def accelerated_from(folder, monkeypatch):
    monkeypatch.syspath_prepend(folder)
    torch.manual_seed(0)
    with torch_bridge.accelerate() as handle:
        yield handle
    for name in [name for name in sys.modules if name.partition(".")[0] == "detectron2"]:
        del sys.modules[name]


@pytest.fixture
def empty_package(tmp_path, monkeypatch):
    (tmp_path / "detectron2").mkdir()
    (tmp_path / "detectron2/__init__.py").touch()
    yield from accelerated_from(tmp_path, monkeypatch)


@pytest.fixture
def package(monkeypatch):
    if not (COMPILED / "source").exists():
        pytest.skip("it needs `make build/detectron2/source`")
    yield from accelerated_from(COMPILED / "source", monkeypatch)


def assert_as_stored(got, file, share):
    stored = np.load(file)
    assert set(got) == set(stored)
    for key, theirs in stored.items():
        theirs = torch.from_numpy(theirs)
        assert_close(got[key], theirs, rtol=0, atol=share * theirs.abs().max().item(), msg=key)


def test_rotated_operators_give_what_the_compiled_ones_give(empty_package):
    stored = Path(__file__).with_name("compiled_detectron2.npz")
    assert_as_stored(detectron2_cases.operators(), stored, 1e-5)


@pytest.mark.filterwarnings("ignore")
def test_rotated_operators_are_in_torch_ops_until_the_undo(empty_package):
    extension, registered = importlib.import_module("detectron2._C"), torch.ops.detectron2
    maps, rois = torch.rand(1, 2, 6, 6), torch.tensor([[0.0, 3, 3, 4, 2, 30], [0, 2, 3, 4, 4, 0]])
    for name, args in {
        "box_iou_rotated": (rois[:, 1:], rois[:1, 1:]),
        "roi_align_rotated_forward": (maps, rois, 1.0, 2, 3, 0),
        "roi_align_rotated_backward": (torch.rand(2, 2, 2, 3), rois, 1.0, 2, 3, *maps.shape, 0),
    }.items():
        assert_close(getattr(registered, name)(*args), getattr(extension, name)(*args))
    traced = torch.jit.trace(lambda x: registered.nms_rotated(x, x[:, 0], 0.1), rois[:, 1:])
    assert "detectron2::nms_rotated" in str(traced.graph)
    assert traced(rois[:, 1:] * torch.tensor([-9, 1, 1, 1, 1])).tolist() == [1, 0]
    assert registered.nms_rotated(rois[:0, 1:], rois[:0, 0], 0.5).tolist() == []
    with pytest.raises(ValueError, match="boxes1"):
        registered.box_iou_rotated(rois, rois)
    empty_package.undo()
    with pytest.raises(NotImplementedError, match="undone"):
        registered.box_iou_rotated(rois[:, 1:], rois[:, 1:])


@pytest.mark.ci
@pytest.mark.parametrize("is_broken", [False, True])
def test_layers_that_have_gone_on_without_the_extension_are_reported(tmp_path, is_broken):
    (tmp_path / "detectron2/layers").mkdir(parents=True)
    (tmp_path / "detectron2/layers/deform_conv.py").touch()
    if is_broken:
        (tmp_path / "detectron2/_C.so").write_text("built for another PyTorch")
    script = f"""
import detectron2.layers.deform_conv, torch, torch_bridge
reason = torch_bridge.accelerate().left["detectron2.layers.deform_conv.DeformConv"]
assert {"replace_compiled" if is_broken else "imported before"!r} in reason, reason
assert hasattr(torch.ops.detectron2, "nms_rotated") != {is_broken}
"""
    status, _, errors = run_python(tmp_path, "-c", script)
    assert status == 0, errors


def convolution_arrays():
    """Input, offset, mask, weight and bias, for two groups of each kind."""
    shapes = (2, 4, 6, 7), (2, 24, 3, 9), (2, 12, 3, 9), (6, 2, 3, 2), (6,)
    return [torch.randn(shape) for shape in shapes]


WINDOW = (2, 1), (1, 2), (1, 2)


def test_the_extensions_convolutions(empty_package):
    """detectron2's `Function`s call them so on a GPU."""
    extension, none = importlib.import_module("detectron2._C"), torch.empty(0)
    x, offset, mask, weight, bias = arrays = convolution_arrays()
    result = deform_conv2d(*(a.requires_grad_() for a in (x, offset, weight)), None, *WINDOW)
    grad, settings = torch.randn_like(result), (2, 3, 1, 2, 2, 1, 2, 1, 2, 2)
    expected = [result, *torch.autograd.grad(result, (x, offset, weight), grad)]
    got = [*map(torch.zeros_like, expected)]
    with torch.no_grad():
        extension.deform_conv_forward(x, weight, offset, got[0], none, none, *settings, 2)
        extension.deform_conv_backward_input(x, offset, grad, *got[1:3], weight, none, *settings, 2)
        extension.deform_conv_backward_filter(x, offset, grad, got[3], none, none, *settings, 1, 2)
    assert_close(got, expected, rtol=1e-4, atol=1e-4)
    result = deform_conv2d(x, offset, weight, bias.requires_grad_(), *WINDOW, mask.requires_grad_())
    expected = [result, *torch.autograd.grad(result, [arrays[n] for n in (0, 3, 4, 1, 2)], grad)]
    got, given = [*map(torch.zeros_like, expected)], (x, weight, bias, none, offset, mask)
    settings = 3, 2, 2, 1, 1, 2, 1, 2, 2, 2, True
    with torch.no_grad():
        extension.modulated_deform_conv_forward(*given, got[0], none, *settings)
        extension.modulated_deform_conv_backward(*given, none, *got[1:], grad, *settings)
    assert_close(got, expected, rtol=1e-4, atol=1e-4)


@pytest.mark.rest
def test_the_package_runs_a_rotated_detector_as_when_compiled(package, tmp_path):
    stored = tmp_path / "stored.npz"
    script = detectron2_cases.__file__, "rotated_detector", stored
    subprocess.run([COMPILED / "bin/python", "-I", *script], check=True)
    got = detectron2_cases.rotated_detector()
    assert len(got["scores"]) > 5 and got["loss_box_reg"] > 0
    assert_as_stored(got, stored, 1e-3)


@pytest.mark.rest
@pytest.mark.parametrize("is_modulated", [False, True])
def test_the_package_trains_deformable_convolutions(package, monkeypatch, is_modulated):
    def run():
        stages = "MODEL.RESNETS.DEFORM_ON_PER_STAGE", [False, True, True, True]
        groups = "MODEL.RESNETS.DEFORM_NUM_GROUPS", 2
        return detectron2_cases.detector(
            *stages, *groups, "MODEL.RESNETS.DEFORM_MODULATED", is_modulated
        )

    def by_torchvision(layer, x, offset, mask=None):
        window = layer.stride, layer.padding, layer.dilation
        return layer.norm(deform_conv2d(x, offset, layer.weight, layer.bias, *window, mask))

    got, layers = run(), sys.modules["detectron2.layers"]
    assert got["backbone.bottom_up.res3.0.conv2_offset.weight"] > 0
    package.undo()
    for layer in (layers.DeformConv, layers.ModulatedDeformConv):
        monkeypatch.setattr(layer, "forward", by_torchvision)
    assert_close(got, run(), rtol=1e-3, atol=1e-4)


@pytest.mark.rest
def test_the_package_has_its_functions_on_the_cpu(package):
    module = importlib.import_module("detectron2.layers.deform_conv")
    x, offset, _, weight, _ = convolution_arrays()
    got = with_gradients(lambda *xs: module.deform_conv(*xs, *WINDOW, 2, 2), x, offset, weight)
    expected = with_gradients(lambda *xs: deform_conv2d(*xs, None, *WINDOW), x, offset, weight)
    assert_close(got, expected, rtol=1e-4, atol=1e-4)
    assert "detectron2.layers.deform_conv._DeformConv" in package.covered


@pytest.mark.rest
def test_the_package_logs_and_evaluates_under_the_command(package, tmp_path):
    script = """
from detectron2.evaluation.fast_eval_api import COCOeval_opt
from detectron2.utils.collect_env import collect_env_info
from pycocotools.coco import COCO
assert "torch_bridge.accelerate()" in collect_env_info()
truth, box = COCO(), dict(image_id=1, category_id=1, bbox=[0, 0, 10, 10])
truth.dataset = dict(info={}, images=[dict(id=1)], categories=[dict(id=1)])
truth.dataset["annotations"] = [dict(box, id=1, area=100, iscrowd=0)]
truth.createIndex()
scores = COCOeval_opt(truth, truth.loadRes([dict(box, bbox=[0, 0, 10, 7.2], score=1)]), "bbox")
scores.evaluate(), scores.accumulate(), scores.summarize()
assert abs(scores.stats[0] - 0.5) < 1e-6
"""
    (tmp_path / "evaluate.py").write_text(script)
    status, _, errors = run_python(tmp_path, "-m", "torch_bridge", "evaluate.py")
    assert status == 0, errors

"""What works with `torchvision.ops` works with `torch_bridge.ops`."""

import io

import pytest
import torch
import torchvision
from torchvision.models import detection

from torch_bridge import ops
from torch_bridge.ops._torchvision import REEXPORTED

pytestmark = pytest.mark.filterwarnings("ignore:.*deprecated", "ignore::torch.jit.TracerWarning")
MAPS, BOXES, SCORES = torch.rand(2, 4, 8, 8), torch.rand(9, 4).cumsum(1) * 2, torch.rand(9)
ROIS, TURNED = torch.cat([torch.ones(9, 1), BOXES], 1), torch.rand(9, 5) * 6
OFFSET, POINTS = torch.rand(2, 18, 6, 6), torch.rand(2, 3, 2, 1, 2, 2)
SOLIDS = torch.rand(9, 7) * 6
FUNCTIONS = {
    "nms": (BOXES, SCORES, 0.3),
    "batched_nms": (BOXES, SCORES, torch.arange(9) % 2, 0.3),
    "nms_rotated": (TURNED, SCORES, 0.1),
    "soft_nms": (BOXES, SCORES),
    "box_iou_rotated": (TURNED, TURNED[:4]),
    "paired_iou_rotated": (TURNED, TURNED[0]),
    "roi_align": (MAPS, [BOXES, BOXES[:2]], (2, 3), 0.5, 2, True),
    "roi_align_rotated": (MAPS, TURNED.expand(2, 9, 5), 2),
    "roi_pool": (MAPS, ROIS, 2),
    "ps_roi_align": (MAPS, ROIS, 2),
    "ps_roi_pool": (MAPS, ROIS, (1, 2)),
    "multiscale_roi_align": ([MAPS, MAPS * 2], [BOXES, BOXES], 2, [1.0, 0.5], 2, True, 2.5, 1),
    "deform_conv2d": (MAPS, OFFSET, torch.rand(2, 2, 3, 3)),
    "grid_sample": (MAPS, POINTS[:, :, :, 0, 0], "bicubic"),
    "ms_deform_attn": (MAPS[:, :, :2], torch.tensor([[2, 2]]), POINTS, POINTS[..., 0]),
    "furthest_point_sample": (TURNED[:, :3], 4),
    "points_in_boxes": (TURNED[:, :3], SOLIDS),
    "box_iou_3d": (SOLIDS, SOLIDS[:4]),
    "paired_iou_3d": (SOLIDS, SOLIDS[0]),
    "paste_masks": (torch.rand(9, 1, 4, 4), BOXES, (7, 9)),
}
MODULES = {
    "RoIAlign": ((2, 1.0, 2), (MAPS, ROIS)),
    "RoIPool": (((2, 3), 1.0), (MAPS, ROIS)),
    "PSRoIAlign": ((2, 1.0, 2), (MAPS, ROIS)),
    "PSRoIPool": ((2, 1.0), (MAPS, ROIS)),
    "RoIAlignRotated": ((2, 1.0, 2), (MAPS, [TURNED, TURNED])),
    "DeformConv2d": ((4, 2, 3), (MAPS, OFFSET, OFFSET[:, :9])),
    "MultiScaleRoIAlign": (
        (["a", "b"], 2, 2),
        ({"a": MAPS, "b": MAPS[..., ::2, ::2]}, [BOXES * 9] * 2, [(64, 60)]),
    ),
}


def test_every_other_name_is_torchvisions():
    assert set(torchvision.ops.__all__) - set(ops.__all__) == REEXPORTED
    for name in (*REEXPORTED, "boxes", "misc"):
        assert getattr(ops, name) is getattr(torchvision.ops, name)
    assert not hasattr(ops, "no_such_name")


def reloaded(scripted):
    torch.jit.save(scripted, file := io.BytesIO())
    return torch.jit.load(io.BytesIO(file.getvalue()))


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_scripts(name):
    function, args = getattr(ops, name), FUNCTIONS[name]
    torch.testing.assert_close(torch.jit.script(function)(*args), function(*args), rtol=0, atol=0)


@pytest.mark.parametrize("name", MODULES)
def test_a_module_scripts_and_fx_traces(name):
    settings, args = MODULES[name]
    module = getattr(ops, name)(*settings)
    scripted, expected = reloaded(torch.jit.script(module)), module(*args)
    for form in (scripted, torch.fx.symbolic_trace(module)):
        assert torch.equal(form(*args), expected)


def test_fx_traces_a_function_that_is_reached_through_the_package():
    traced = torch.fx.symbolic_trace(lambda x, b: ops.roi_pool(x, [b[ops.nms(b, b[:, 0], 0.5)]], 2))
    assert torch.equal(
        traced(MAPS, BOXES), ops.roi_pool(MAPS, [BOXES[ops.nms(BOXES, BOXES[:, 0], 0.5)]], 2)
    )


@pytest.mark.parametrize(
    "name", ["roi_align", "roi_pool", "ps_roi_align", "ps_roi_pool", "deform_conv2d"]
)
def test_jit_trace_with_a_gradient(name):
    def function(maps):
        return getattr(ops, name)(maps, *FUNCTIONS[name][1:])

    traced, maps = (
        torch.jit.trace(function, MAPS.clone().requires_grad_()),
        (MAPS**2).requires_grad_(),
    )
    got, expected = (torch.autograd.grad(f(maps).square().sum(), maps) for f in (traced, function))
    torch.testing.assert_close(got, expected)


@pytest.mark.ci
def test_a_stock_detector_takes_our_pooler_and_scripts():
    def detector(library):
        torch.manual_seed(0)
        backbone = torch.nn.Conv2d(3, 4, 8, 8)
        backbone.out_channels = 4
        anchors = detection.rpn.AnchorGenerator(((16, 32),), ((1.0,),))
        pool = library.MultiScaleRoIAlign(["0"], 2, 2)
        return (
            detection.FasterRCNN(
                backbone, 3, 64, 64, rpn_anchor_generator=anchors, box_roi_pool=pool
            )
            .double()
            .eval()
        )

    images = [torch.rand(3, 64, 64).double()]
    expected = detector(torchvision.ops)(images)
    torch.testing.assert_close(detector(ops)(images), expected)
    torch.testing.assert_close(torch.jit.script(detector(ops))(images)[1], expected)


def test_quantized_inputs():
    boxes, scores, maps, rois = (
        torch.quantize_per_tensor(x, scale, 10, torch.quint8)
        for x, scale in (
            (BOXES, 0.25),
            (torch.randperm(9).float(), 1),
            (MAPS[:1], 0.01),
            (ROIS * (torch.arange(5) > 0), 0.25),
        )
    )
    assert torch.equal(ops.nms(boxes, scores, 0.31), torchvision.ops.nms(boxes, scores, 0.31))
    got, expected = (library.roi_align(maps, rois, 3, 1.0, 2) for library in (ops, torchvision.ops))
    assert (got.dtype, got.q_scale(), got.q_zero_point()) == (torch.quint8, 0.01, 10)
    # A mean that lies half way between two steps may round to either.
    torch.testing.assert_close(got.int_repr(), expected.int_repr(), rtol=0, atol=1)


def test_batched_nms_of_empty_lists():
    kept = ops.batched_nms(*[torch.tensor([])] * 3, 0.5)
    assert kept.shape == (0,) and kept.dtype == torch.int64

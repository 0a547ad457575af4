import sys

import numpy as np
import pytest
import torch
import torchvision
from support.deform import problem
from support.fronts import map_arrays
from support.mmcv_cases import with_gradients
from torchvision.models import detection

import torch_bridge
from benchmarks.operators import workloads

TV = torch.ops.torchvision
FEATURES, ROIS = torch.randn(2, 8, 9, 11), torch.tensor([[1.0, 2, 3, 8, 7], [0, 0, 1, 6, 6]])


@pytest.mark.parametrize(
    "op", ["roi_align", "roi_pool", "ps_roi_align", "ps_roi_pool", "deform_conv2d"]
)
def test_operators_run_on_our_kernels_with_contiguous_results(targets, op):
    args = map_arrays(torch.tensor, problem()[1]) if op == "deform_conv2d" else [FEATURES, ROIS, 2]
    input = args[0].contiguous(memory_format=torch.channels_last).requires_grad_()

    def run():
        result = getattr(torchvision.ops, op)(input, *args[1:])
        return result, torch.autograd.grad(result, input, result.detach())

    expected = run()
    with torch_bridge.accelerate():
        got = run()
    assert targets == {op, f"{op}_backward"} and got[0].is_contiguous()
    torch.testing.assert_close(
        got, expected, rtol=1e-5, atol=1e-6 * expected[1][0].abs().max().item()
    )


@pytest.mark.skipif(not hasattr(TV, "box_iou_rotated"), reason="a later torchvision has it")
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
def test_rotated_iou(targets, dtype):
    boxes = torch.from_numpy(workloads.rotated("iou_rotated")[0][:200]).to(dtype)
    expected = torchvision.ops.box_iou(boxes, boxes[:90], "cxcywhr")
    with torch_bridge.accelerate():
        torch.testing.assert_close(torchvision.ops.box_iou(boxes, boxes[:90], "cxcywhr"), expected)
    assert targets == {"box_iou_rotated"}


def deform(position, shape):
    args = map_arrays(torch.tensor, problem()[1])
    args[position] = torch.ones(shape)
    return torchvision.ops.deform_conv2d(*args)


@pytest.mark.parametrize(
    "call, words",
    [
        (lambda: TV.nms(torch.ones(4), torch.ones(3), 0.5), "boxes should be a 2d tensor, got 1D"),
        (lambda: TV.nms(torch.ones(3, 5), torch.ones(3), 0.5), "4 elements in dimension 1, got 5"),
        (lambda: TV.nms(torch.ones(3, 4), torch.ones(3, 2), 0.5), "scores should be a 1d tensor"),
        (lambda: TV.nms(torch.ones(3, 4), torch.ones(4), 0.5), "same number of elements"),
        (lambda: TV.roi_align(FEATURES, ROIS[:, 1:], 1, 2, 2, 2, False), "rois must have shape as"),
        (lambda: TV.ps_roi_pool(FEATURES, ROIS[:, 1:], 1, 2, 2), "Tensor rois should have shape"),
        (lambda: TV.ps_roi_align(FEATURES, ROIS, 1, 3, 3, 2), "multiple of pooling height"),
        (lambda: deform(1, (2, 19, 7, 8)), r"offset.shape\[1\] is not valid"),
        (lambda: deform(1, (1, 18, 7, 8)), "invalid batch size of offset"),
        (lambda: deform(1, (2, 18, 7, 7)), "offset output dims"),
        (lambda: deform(7, (2, 8, 7, 8)), r"mask.shape\[1\] is not valid"),
        (lambda: deform(7, (1, 9, 7, 8)), "invalid batch size of mask"),
        (lambda: deform(7, (2, 9, 7, 7)), "mask output dims"),
    ],
)
def test_errors_keep_torchvisions_words(call, words):
    with pytest.raises(RuntimeError, match=words):
        call()
    with torch_bridge.accelerate(), pytest.raises(RuntimeError, match=words):
        call()


def small_detector(kind):
    torch.manual_seed(0)
    backbone = detection.backbone_utils.resnet_fpn_backbone(
        backbone_name="resnet18", weights=None, trainable_layers=5
    )
    limits = dict(
        rpn_post_nms_top_n_test=40, box_detections_per_img=10, box_batch_size_per_image=16
    )
    return kind(backbone, num_classes=4, min_size=128, max_size=160, **limits).double()


# In float64, so that no rounding decides which boxes survive.
@pytest.mark.cases(quick=0, ci=1)
@pytest.mark.parametrize("kind", [detection.FasterRCNN, detection.MaskRCNN])
def test_detectors_give_the_same_detections_losses_and_gradients(targets, kind):
    model = small_detector(kind)
    images = [torch.rand(3, 128, 160, dtype=torch.float64)]
    truth = {
        "boxes": torch.tensor([[10.0, 12, 60, 70], [20, 5, 150, 120]], dtype=torch.float64),
        "labels": torch.tensor([1, 3]),
        "masks": torch.rand(2, 128, 160) < 0.5,
    }

    def run():
        with torch.no_grad():
            (detections,) = model.eval()(images)
        torch.manual_seed(1)
        losses = model.train()(images, [truth])
        return (
            detections,
            losses,
            torch.autograd.grad(sum(losses.values()), list(model.parameters())),
        )

    expected = run()
    with torch_bridge.accelerate():
        got = run()
    of_masks = {"paste_masks", "roi_align"} if kind is detection.MaskRCNN else set()
    assert targets == {"nms", "multiscale_roi_align", "multiscale_roi_align_backward"} | of_masks
    assert len(got[0]["boxes"]) == 10
    torch.testing.assert_close(got, expected)


def test_batched_nms_of_half_boxes_compares_class_ids():
    """Stock's shift by class rounds bfloat16 boxes apart, or onto one another."""
    torch.manual_seed(0)
    boxes, scores = (torch.rand(200, 4).cumsum(1) * 30).bfloat16(), torch.randperm(200).bfloat16()
    classes = torch.randint(70, 74, (200,))
    expected = torchvision.ops.batched_nms(boxes.double(), scores.double(), classes, 0.3)
    with torch_bridge.accelerate():
        assert torch.equal(torchvision.ops.batched_nms(boxes, scores, classes, 0.3), expected)


def whole_boxes(count, dtype=torch.float32):
    """With equal scores, and IoUs such as 3/5. A few are empty."""
    boxes = torch.randint(9, (count, 2, 2)).cumsum(1).flatten(1)
    return boxes.to(dtype), torch.randint(9, (count,)).to(dtype)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
@pytest.mark.parametrize("threshold", [0.6, 0.3, 1 / 3, 0.7, 0.5, 0, -1, np.float32(0.6), np.inf])
def test_nms_of_whole_boxes_and_equal_scores(same, dtype, threshold):
    def run():
        few, many = whole_boxes(300, dtype), whole_boxes(1500, dtype)
        few[0][:3, 2], few[1][5] = torch.tensor([torch.nan, torch.inf, -9]), torch.nan
        return [
            torchvision.ops.nms(*few, threshold),
            torchvision.ops.batched_nms(*many, torch.randint(-1, 3, (1500,)), threshold),
            # Stock's shift by class rounds these.
            torchvision.ops.batched_nms(
                many[0][:900] / 7, many[1][:900], torch.randint(3, (900,)) * 9000, threshold
            ),
        ]

    assert "nms" in same(run)


class Strict(torch.Tensor):
    """As MONAI's `MetaTensor`, it overrides a method with one that takes less."""

    def new_empty(self, size, dtype=None):
        return super().new_empty(size, dtype=dtype)


torch.manual_seed(0)
FAR = torch.tensor([[0, 0, 0, 1e9, 1e9]])
PYRAMID = {"a": torch.rand(1, 2, 16, 16), "b": torch.rand(1, 2, 8, 8)}
BOXES, MASKS = torch.rand(20, 4).cumsum(1) * 8, torch.rand(20, 1, 4, 4)


def pool_levels(boxes):
    pool = torchvision.ops.MultiScaleRoIAlign(
        [*PYRAMID], 2, 2, canonical_scale=8, canonical_level=2
    )
    return pool(PYRAMID, [boxes], [(32, 32)])


def paste(masks=MASKS, boxes=BOXES):
    return detection.roi_heads.paste_masks_in_image(masks, boxes, (32, 32))


UNUSUAL = {
    "no boxes": lambda: torchvision.ops.batched_nms(torch.empty(0), None, None, None),
    "subclass": lambda: torchvision.ops.nms(BOXES.as_subclass(Strict), BOXES[:, 0], 0.5),
    "subclass of maps": lambda: torchvision.ops.roi_pool(FEATURES.as_subclass(Strict), ROIS, 2),
    "subclass of masks": lambda: paste(MASKS.as_subclass(Strict)),
    "float16": lambda: with_gradients(
        lambda x: torchvision.ops.roi_align(x, ROIS.half(), 3, 0.3), FEATURES.half()
    ),
    "far box": lambda: with_gradients(
        lambda x: torchvision.ops.roi_align(x, FAR, 2, 1.0, 2), FEATURES.clone()
    ),
    "no bins": lambda: torchvision.ops.roi_align(FEATURES, ROIS, 0),
    "many samples": lambda: torchvision.ops.roi_align(FEATURES[:, :1], ROIS[:1], 1, 1.0, 1025),
    "whole boxes of masks": lambda: paste(boxes=BOXES.long()),
    "float64 masks": lambda: paste(MASKS.double()),
    "oblong masks": lambda: paste(MASKS[:, :, :3]),
}


@pytest.mark.parametrize("name", UNUSUAL)
def test_unusual_input_is_left_to_stock(same, name):
    assert not same(UNUSUAL[name], tolerance=0)


def test_our_own_operators_take_a_subclass():
    got = torch_bridge.ops.roi_align(FEATURES.as_subclass(Strict), ROIS, 2)
    assert type(got) is Strict and torch.equal(got, torch_bridge.ops.roi_align(FEATURES, ROIS, 2))


def test_boxes_that_are_not_finite(same):
    boxes = torch.cat([BOXES, torch.tensor([[0, 0, torch.nan, 9]])])
    assert same(lambda: pool_levels(boxes)) == {"roi_align"}
    if hasattr(TV, "box_iou_rotated"):
        turned = torch.nn.functional.pad(boxes, (0, 1))
        assert not same(lambda: torchvision.ops.box_iou(turned, turned, "cxcywhr"))


def test_a_list_of_bfloat16_boxes_never_pools_from_another_image():
    boxes = [ROIS[:1, 1:].bfloat16()] * 258  # torchvision numbers them in that type.
    with torch_bridge.accelerate(), pytest.raises(RuntimeError, match="BFloat16"):
        torchvision.ops.roi_align(torch.ones(258, 1, 4, 4).bfloat16(), boxes, 1)


def test_a_bad_batch_index_raises_where_stock_reads_outside_the_tensor():
    with torch_bridge.accelerate(), pytest.raises(RuntimeError, match="batch index 1"):
        torchvision.ops.roi_align(FEATURES[:1], ROIS, 2)


@pytest.mark.parametrize(
    ("module", "name", "change", "call"),
    [
        ("ops.poolers", "roi_align", torch.neg, lambda: pool_levels(BOXES)),
        ("ops.poolers", "box_area", torch.sqrt, lambda: pool_levels(BOXES)),
        ("models.detection.roi_heads", "paste_mask_in_image", torch.round, paste),
        (
            "ops.boxes",
            "nms",
            lambda kept: kept[:2],
            lambda: torchvision.ops.batched_nms(*whole_boxes(1500), torch.arange(1500) % 2, 0.5),
        ),
    ],
)
def test_a_function_that_the_user_has_patched_is_not_skipped(
    same, monkeypatch, module, name, change, call
):
    assert same(call)
    stock = getattr(owner := sys.modules[f"torchvision.{module}"], name)
    monkeypatch.setattr(owner, name, lambda *args, **kwargs: change(stock(*args, **kwargs)))
    same(call)


def test_deterministic_roi_align_needs_no_python_form(targets):
    """What a GPU calls in deterministic mode."""
    with torch_bridge.accelerate():
        got = sys.modules["torchvision.ops.roi_align"]._roi_align(
            FEATURES, ROIS, 0.5, 2, 3, -1, True
        )
    assert targets == {"roi_align"}
    torch.testing.assert_close(
        got, torchvision.ops.roi_align(FEATURES, ROIS, (2, 3), 0.5, -1, True)
    )


def test_stock_keeps_what_ours_would_do_otherwise():
    pool = torchvision.ops.MultiScaleRoIAlign(
        ["a", "b"], 2, 2, canonical_scale=8, canonical_level=2
    )
    skipping_a_level = {"a": torch.rand(1, 2, 16, 16), "b": torch.rand(1, 2, 4, 4)}
    boxes, masks = torch.rand(20, 4).cumsum(1) * 8, torch.rand(20, 1, 4, 4, requires_grad=True)

    def run():
        pasted = detection.roi_heads.paste_masks_in_image(masks, boxes, (32, 32))
        return pool(skipping_a_level, [boxes], [(32, 32)]), torch.autograd.grad(pasted.sum(), masks)

    expected = run()
    with torch_bridge.accelerate():
        torch.testing.assert_close(run(), expected)


@pytest.mark.rest
@pytest.mark.filterwarnings("ignore")
def test_a_detector_still_scripts():
    model, images = small_detector(detection.MaskRCNN).eval(), [torch.rand(3, 128, 160).double()]
    with torch.no_grad():
        with torch_bridge.accelerate():
            got = (scripted := torch.jit.script(model))(images)
        torch.testing.assert_close(got, scripted(images))
    assert "xla_ops" not in str(scripted.inlined_graph)


@pytest.mark.parametrize("name", ["roi_align", "roi_pool", "ps_roi_align", "ps_roi_pool"])
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_a_repeated_training_call_has_stocks_values_and_strides(same, name, layout):
    def step():
        maps = torch.randn(2, 8, 6, 7).contiguous(memory_format=layout).requires_grad_()
        rois = torch.tensor([[1, 0.5, 1, 5, 4.5]], requires_grad=True)
        pooled = getattr(torchvision.ops, name)(maps, rois, 2)
        of_maps, of_rois = torch.autograd.grad(
            pooled.square().sum(), (maps, rois), allow_unused=True
        )
        return pooled, of_maps, of_rois is None, pooled.stride(), of_maps.stride()

    assert same(lambda: (step(), step())) == {name, f"{name}_backward"}

"""`accelerate()` against stock on a card. `--device cpu` rehearses it."""

import pytest
import torch
import torchvision
from support.mmcv_cases import with_gradients
from torchvision.models import detection

import torch_bridge
from torch_bridge._accelerate import attention


@pytest.fixture(autouse=True)
def _in_float32():
    torch.manual_seed(0)
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        yield


@pytest.fixture(scope="module")
def family():
    return pytest.importorskip("transformers.models.mask2former.modeling_mask2former")


def step_of(name, device):
    """Many boxes lie on one another, so the order of atomics would show."""
    maps = torch.randn(2, 36, 20, 24, device=device)
    if name == "deform_conv2d":
        rest = torch.randn(2, 18, 18, 22, device=device), torch.randn(8, 36, 3, 3, device=device)
        return lambda: with_gradients(torchvision.ops.deform_conv2d, maps, *rest)
    boxes = [*(torch.rand(2, 200, 2, 2, device=device).cumsum(2) * 8 + 1).flatten(2)]
    size = {"output_size": 3} | ({"sampling_ratio": 2} if "align" in name else {})
    return lambda: with_gradients(lambda x: getattr(torchvision.ops, name)(x, boxes, **size), maps)


@pytest.mark.filterwarnings("error:.*deterministic")
@pytest.mark.parametrize("warn_only", [False, True])
@pytest.mark.parametrize(
    "name", ["roi_align", "roi_pool", "ps_roi_align", "ps_roi_pool", "deform_conv2d"]
)
def test_deterministic_mode_repeats_stocks_gradients(device, name, warn_only):
    step = step_of(name, device)
    expected = step()
    torch.use_deterministic_algorithms(True, warn_only=warn_only)  # The fixture puts it back.
    with torch_bridge.accelerate() as handle:
        first, second = step(), step()
        assert f"torchvision.ops.{name}" in handle.covered
    torch.testing.assert_close(first, second, rtol=0, atol=0)
    torch.testing.assert_close(first, expected, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
@pytest.mark.parametrize("threshold", [0.6, 0.3, 0.7, 0.5])
def test_nms_of_whole_boxes_and_equal_scores(device, dtype, threshold):
    boxes = torch.randint(9, (26_000, 2, 2)).cumsum(1).flatten(1).to(device, dtype)
    scores, classes = torch.randint(9, (2, 26_000), device=device)

    def run():
        return (
            torchvision.ops.nms(boxes[:900], scores[:900].to(dtype), threshold),
            torchvision.ops.batched_nms(boxes, scores.to(dtype), classes, threshold),
        )

    expected = run()
    with torch_bridge.accelerate():
        torch.testing.assert_close(run(), expected)


@pytest.mark.parametrize("place", [0.5, torch.nan, torch.inf])
def test_attention_at_any_location(family, device, place):
    arrays = attention.sample(lambda *shape: torch.rand(shape, device=device))
    arrays[2][0, 1, 1, 0, 2, 0] = place
    expected = family.multi_scale_deformable_attention(*arrays)
    with torch_bridge.accelerate():
        got = family.multi_scale_deformable_attention(*arrays)
    torch.testing.assert_close(got, expected, rtol=1e-4, atol=1e-4, equal_nan=True)


def test_a_detector_gives_stocks_detections_losses_and_gradients(device):
    """In float64, so that no rounding decides which boxes survive."""
    backbone = detection.backbone_utils.resnet_fpn_backbone(backbone_name="resnet18", weights=None)
    limits = dict(rpn_post_nms_top_n_test=40, box_detections_per_img=9, box_batch_size_per_image=16)
    model = detection.MaskRCNN(backbone, 4, min_size=96, max_size=96, **limits).to(device).double()
    images = [torch.rand(3, 96, 96, dtype=torch.float64, device=device)]
    truth = {
        "boxes": images[0].new_tensor([[10, 12, 60, 70]]),
        "labels": torch.tensor([1], device=device),
        "masks": images[0][:1] < 0.5,
    }

    def run():
        with torch.no_grad():
            detections = model.eval()(images)
        torch.manual_seed(1)
        losses = model.train()(images, [truth])
        trained = [*model.backbone.fpn.parameters()]
        return detections, losses, torch.autograd.grad(sum(losses.values()), trained)

    expected = run()
    with torch_bridge.accelerate():
        torch.testing.assert_close(run(), expected)

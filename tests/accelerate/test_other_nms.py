"""MONAI, kornia and supervision, against their own code."""

import itertools

import numpy as np
import pytest
import torch

import torch_bridge

pytestmark = pytest.mark.rest

# Small whole boxes have IoUs such as 3/5, which float32 rounds up, and 7/10, which it rounds down.
THRESHOLDS = [0.0, 0.3, 0.5, 0.6, 0.7]


def whole_boxes(count, rank=2):
    return torch.randint(2, 6, (count, 2, rank)).cumsum(1).flatten(1).float()


def tied_scores(count):
    return torch.rand(count).round(decimals=1)


@pytest.mark.parametrize(("rank", "target"), [(2, "nms"), (3, "nms_volumetric")])
def test_monai(same, rank, target):
    monai = pytest.importorskip("monai.data")
    nms, boxes, scores = monai.box_utils.non_max_suppression, whole_boxes(90, rank), tied_scores(90)
    kinds = torch.Tensor.float, torch.Tensor.double, torch.Tensor.numpy, monai.MetaTensor
    for kind, threshold in itertools.product(kinds, THRESHOLDS):
        assert target in same(lambda k=kind, t=threshold: nms(k(2 * boxes), k(scores), t), 0)
        same(lambda k=kind, t=threshold: nms(k(boxes / 4), k(scores), t), 0)
    assert target in same(lambda: nms(boxes / 9 + torch.rand(90, 1), scores, 0.35, 5), 0)
    assert not same(lambda: nms(boxes / 1e5, scores, 0.3), 0) & {target}
    assert not same(lambda: nms(boxes, scores, 0.3, -1, monai.box_utils.box_giou), 0)
    labels = torch.arange(90) % 3
    assert target in same(lambda: monai.box_utils.batched_nms(2 * boxes, scores, labels, 0.3), 0)
    same(lambda: nms(boxes[:0], scores[:0], 0.3), 0)


def test_monai_still_refuses_an_inverted_box(targets):
    nms = pytest.importorskip("monai.data.box_utils").non_max_suppression
    with torch_bridge.accelerate(), pytest.raises(ValueError, match="must be non-negative"):
        nms(whole_boxes(9).flip(1), tied_scores(9), 0.5)


def test_monais_retinanet(same):
    pytest.importorskip("monai")
    from monai.apps.detection.networks.retinanet_detector import RetinaNetDetector
    from monai.apps.detection.utils.anchor_utils import AnchorGeneratorWithAnchorShape

    class Network(torch.nn.Conv3d):
        spatial_dims, num_classes, size_divisible, num_anchors = 3, 2, 4, 1
        cls_key, box_reg_key = "classes", "boxes"

        def forward(self, volumes):
            classes, boxes = super().forward(volumes).split([2, 6], 1)
            return {"classes": [classes], "boxes": [boxes]}

    anchors = AnchorGeneratorWithAnchorShape([1], [[8, 8, 8]])
    detector, volume = (
        RetinaNetDetector(Network(1, 8, 4, 4), anchors).eval(),
        torch.rand(1, 16, 16, 16),
    )
    with torch.no_grad():
        assert "nms_volumetric" in same(lambda: detector([volume]), 0)


def test_kornia(same):
    nms = pytest.importorskip("kornia.geometry").nms
    boxes, scores = whole_boxes(90), tied_scores(90)
    for dtype, threshold in itertools.product([torch.float32, torch.float64], THRESHOLDS):
        assert "nms" in same(lambda d=dtype, t=threshold: nms(boxes.to(d), scores, t), 0)
    for other in (boxes.half(), boxes.long(), boxes.flip(1), boxes.where(boxes < 10, torch.inf)):
        same(lambda other=other: nms(other, scores, 0.5), 0)
    same(lambda: nms(boxes[:0], scores[:0], 0.5), 0)


@pytest.mark.parametrize("count", [1, 40, 200])
def test_supervision(same, count):
    sv = pytest.importorskip("supervision")
    boxes, masks = whole_boxes(count).numpy(), (torch.rand(count, 3, 4) < 0.7).numpy()
    fields = dict(
        confidence=tied_scores(count).numpy(),
        class_id=np.arange(count) % 2,
        tracker_id=np.arange(count),
    )

    def kept(threshold, mask=None, **settings):
        found = sv.Detections(boxes, mask, **fields)
        return same(lambda: found.with_nms(threshold, **settings).tracker_id, 0)

    for threshold, is_agnostic in itertools.product(THRESHOLDS, [False, True]):
        assert "nms" in kept(threshold, class_agnostic=is_agnostic)
        assert "mask_nms" in kept(threshold, masks, class_agnostic=is_agnostic)
    kept(0.5, masks[::-1])
    assert not kept(0.5, overlap_metric=sv.OverlapMetric.IOS)

"""A small detector of each of torchvision's kinds, and photographs for them."""

import functools

import numpy as np
import skimage
import torch
from torch import nn
from torchvision.models import detection
from torchvision.models.detection import anchor_utils, faster_rcnn, keypoint_rcnn, mask_rcnn
from torchvision.models.detection.backbone_utils import BackboneWithFPN
from torchvision.ops import MultiScaleRoIAlign

from support.models import unsettled

KINDS = ["FasterRCNN", "MaskRCNN", "KeypointRCNN", "RetinaNet", "FCOS", "SSD", "SSDlite"]
NAMES = ["0", "1", "2"]
CLASSES, MOST = 4, 24


def _anchors(sizes, ratios):
    return anchor_utils.AnchorGenerator([[size] for size in sizes], [ratios] * 4)


def _rcnn(kind, backbone, norm):
    pool = functools.partial(MultiScaleRoIAlign, NAMES, sampling_ratio=2, canonical_scale=48)
    options = dict(
        rpn_anchor_generator=_anchors([16, 32, 64, 96], [0.5, 1, 2]),
        box_roi_pool=pool(3),
        box_head=faster_rcnn.TwoMLPHead(72, 16),
        box_predictor=faster_rcnn.FastRCNNPredictor(16, CLASSES),
        rpn_pre_nms_top_n_test=40,
        rpn_post_nms_top_n_test=30,
        rpn_pre_nms_top_n_train=50,
        rpn_post_nms_top_n_train=36,
        box_detections_per_img=MOST,
        box_score_thresh=0.1,
        # The samplers take everything.
        rpn_batch_size_per_image=10**5,
        box_batch_size_per_image=10**3,
        box_fg_iou_thresh=0.3,
        box_bg_iou_thresh=0.2,
    )
    if norm:
        options["box_head"] = faster_rcnn.FastRCNNConvFCHead((8, 3, 3), [8], [16], norm)
    if kind == "MaskRCNN":
        options["mask_head"] = mask_rcnn.MaskRCNNHeads(8, [8], 1, norm)
        options["mask_predictor"] = mask_rcnn.MaskRCNNPredictor(8, 8, CLASSES)
    if kind == "KeypointRCNN":
        options["keypoint_roi_pool"] = pool(4)
        options["keypoint_head"] = keypoint_rcnn.KeypointRCNNHeads(8, [8])
        options["keypoint_predictor"] = keypoint_rcnn.KeypointRCNNPredictor(8, 2)
    return getattr(detection, kind)(backbone, min_size=100, max_size=200, **options)


def _one_stage(kind, backbone):
    options = dict(detections_per_img=MOST, topk_candidates=9)
    if kind.startswith("SSD"):
        boxes, backbone.out_channels = anchor_utils.DefaultBoxGenerator([[2]] * 4), [8] * 4
        if kind == "SSDlite":
            options["head"] = detection.ssdlite.SSDLiteHead(
                [8] * 4, [4] * 4, CLASSES, nn.BatchNorm2d
            )
        return detection.ssd.SSD(backbone, boxes, (96, 80), CLASSES, **options)
    if kind == "FCOS":
        options["anchor_generator"] = _anchors([4, 8, 16, 32], [1])
        options["head"] = detection.fcos.FCOSHead(8, 1, CLASSES, num_convs=0)
    else:
        options["anchor_generator"] = _anchors([16, 32, 64, 96], [0.5, 1, 2])
    model = getattr(detection, kind)(backbone, CLASSES, 100, 200, **options)
    for head in model.head.children():
        head.conv = head.conv[:1]
    return model


def small_detector(kind, norm=None):
    torch.manual_seed(0)
    stages = [nn.Conv2d(3, 8, 5, 4, 2), nn.Conv2d(8, 8, 3, 2, 1), nn.Conv2d(8, 8, 3, 2, 1)]
    body = nn.Sequential(*[nn.Sequential(conv, nn.BatchNorm2d(8), nn.Tanh()) for conv in stages])
    backbone = BackboneWithFPN(body, dict(zip(NAMES, NAMES, strict=True)), [8] * 3, 8)
    if kind.endswith("RCNN"):
        model = unsettled(_rcnn(kind, backbone, norm))
        scoring = *model.rpn.head.modules(), *model.roi_heads.box_predictor.modules()
    else:
        model = unsettled(_one_stage(kind, backbone))
        scoring = model.head.modules()
    for layer in scoring:  # So that scores lie apart, and boxes move.
        if isinstance(layer, (nn.Conv2d, nn.Linear)):
            nn.init.normal_(layer.weight, std=0.1 if isinstance(layer, nn.Conv2d) else 0.8)
    return model


def photographs(size=(70, 90)):
    pictures = (getattr(skimage.data, n)() for n in ("astronaut", "coffee", "chelsea", "rocket"))
    small = [skimage.transform.resize(picture, size) for picture in pictures]
    return torch.tensor(np.stack(small), dtype=torch.float32).permute(0, 3, 1, 2).contiguous()


# Images of these sizes fill a canvas of 96 x 128.
SIZES = torch.tensor([[96, 100], [70, 128], [81, 90], [96, 128]])


def cut_to_sizes(detector, images):
    """The list that stock takes for a padded batch. It is made to resize nothing."""
    detector.transform.resize = lambda image, target: (image, target)
    return [image[:, :h, :w] for image, (h, w) in zip(images, SIZES.tolist(), strict=True)]

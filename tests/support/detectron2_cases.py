"""Calls of detectron2's rotated operators, and small models. They give results and gradients.

It imports nothing of ours. As a script beside a compiled detectron2, it stores the results of
the function named first in the file named second. `accelerate/compiled_detectron2.npz` has those
of `operators`.
"""

import importlib
import sys

import numpy as np
import torch

ROTATED = [
    *("MODEL.PROPOSAL_GENERATOR.NAME", "RRPN", "MODEL.RPN.BBOX_REG_WEIGHTS", (1.0,) * 5),
    *("MODEL.ANCHOR_GENERATOR.NAME", "RotatedAnchorGenerator", "MODEL.ROI_HEADS.NAME", "RROIHeads"),
    *("MODEL.ANCHOR_GENERATOR.ANGLES", [[-30, 45]], "MODEL.ROI_BOX_HEAD.POOLER_TYPE"),
    *("ROIAlignRotated", "MODEL.ROI_BOX_HEAD.BBOX_REG_WEIGHTS", (10.0, 10.0, 5.0, 5.0, 1.0)),
]
# Every candidate is sampled, so that no random choice is made.
_SMALL = {
    "DEVICE": "cpu",
    "RESNETS.STEM_OUT_CHANNELS": 4,
    "RESNETS.WIDTH_PER_GROUP": 4,
    "RESNETS.RES2_OUT_CHANNELS": 16,
    "FPN.OUT_CHANNELS": 8,
    "PIXEL_STD": [60.0] * 3,
    "RPN.BATCH_SIZE_PER_IMAGE": 100000,
    "RPN.POST_NMS_TOPK_TRAIN": 30,
    "RPN.POST_NMS_TOPK_TEST": 30,
    "ROI_BOX_HEAD.FC_DIM": 16,
    "ROI_HEADS.NUM_CLASSES": 3,
}


def _source():
    rng = np.random.RandomState(0)  # Its numbers are the same in every version of NumPy.
    return lambda *shape: torch.tensor(rng.rand(*shape), dtype=torch.float32)


def operators():
    extension, rand = importlib.import_module("detectron2._C"), _source()
    boxes = rand(40, 5) * torch.tensor([20, 20, 12, 8, 720]) + torch.tensor([0, 0, 0.5, 0.5, -360])
    # Their IoU is exactly 0.5.
    boxes[:2] = torch.tensor([[50.0, 50, 4, 2, 0], [49, 50, 2, 2, 0]])
    scores, results = rand(40), {"iou": extension.box_iou_rotated(boxes[:16], boxes[1:13])}
    for threshold in (0, 0.2, 0.5, 0.5 + 1e-9):
        results[f"nms {threshold}"] = torch.ops.detectron2.nms_rotated(boxes, scores, threshold)
    rois = torch.cat([(rand(9, 1) * 2).floor(), boxes[1:10]], 1)
    rois[1, 3] = 0
    for ratio in (0, 2):
        maps, grad, settings = rand(2, 2, 9, 11), rand(9, 2, 2, 3), (rois, 0.5, 2, 3)
        results[f"crops {ratio}"] = extension.roi_align_rotated_forward(maps, *settings, ratio)
        results[f"gradient {ratio}"] = extension.roi_align_rotated_backward(
            grad, *settings, *maps.shape, ratio
        )
    return results


def detector(*changes):
    """The detections, losses and gradients of a Faster R-CNN."""
    from detectron2 import config, model_zoo, modeling, structures
    from detectron2.utils.events import EventStorage

    settings, rand = config.get_cfg(), _source()
    settings.merge_from_file(model_zoo.get_config_file("Base-RCNN-FPN.yaml"))
    small = [x for key, value in _SMALL.items() for x in (f"MODEL.{key}", value)]
    settings.merge_from_list([*small, *changes])
    model = modeling.build_model(settings)
    for parameter in model.parameters():
        noise = rand(*parameter.shape) - 0.5
        parameter.data = noise / 4 if noise.dim() == 1 else noise * 2 / noise[0].numel() ** 0.5
    # Each has a good anchor. Otherwise rounding would choose among equally poor ones.
    boxes = torch.tensor([[31.0, 25, 42, 24, 41], [20, 40, 25, 30, -20]])
    truth = structures.Instances((64, 64), gt_classes=torch.tensor([0, 2]))
    upright = structures.Boxes(torch.cat([boxes[:, :2] - 15, boxes[:, :2] + 12], 1))
    truth.gt_boxes = structures.RotatedBoxes(boxes) if "RRPN" in changes else upright
    batch = [{"image": rand(3, 64, 64) * 255, "instances": truth}]
    with torch.no_grad():
        found = model.eval()(batch)[0]["instances"]
    with EventStorage():
        losses = model.train()(batch)
    sum(losses.values()).backward()
    gradients = {n: p.grad.norm() for n, p in model.named_parameters() if p.grad is not None}
    return {"scores": found.scores, "boxes": found.pred_boxes.tensor, **losses, **gradients}


def rotated_detector():
    return detector(*ROTATED)


if __name__ == "__main__":
    np.savez_compressed(sys.argv[2], **{k: x.detach() for k, x in globals()[sys.argv[1]]().items()})

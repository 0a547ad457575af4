"""Box utilities in plain JAX. Pickles of 0.2.0 name this module for the functions below."""

from xla_ops._boxes.losses import generalized_box_iou_loss
from xla_ops._boxes.overlaps import (
    box_area,
    box_iou,
    clip_boxes_to_image,
    generalized_box_iou,
)

__all__ = [
    "box_area",
    "box_iou",
    "clip_boxes_to_image",
    "generalized_box_iou",
    "generalized_box_iou_loss",
]

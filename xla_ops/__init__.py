"""Detection operators for JAX, with the names and arguments of `torchvision.ops`."""

import importlib
from types import ModuleType

from xla_ops import _requirements, extend  # noqa: F401  (the first checks them)
from xla_ops._ops.box_iou_3d import box_iou_3d, paired_iou_3d
from xla_ops._ops.box_iou_rotated import box_iou_rotated
from xla_ops._ops.box_iou_volumetric import box_iou_volumetric
from xla_ops._ops.boxes.coding import decode_boxes, encode_boxes
from xla_ops._ops.boxes.formats import box_convert
from xla_ops._ops.boxes.losses import (
    complete_box_iou_loss,
    distance_box_iou_loss,
    generalized_box_iou_loss,
    set_loss,
    sigmoid_focal_loss,
)
from xla_ops._ops.boxes.overlaps import (
    box_area,
    box_iou,
    clip_boxes_to_image,
    complete_box_iou,
    distance_box_iou,
    generalized_box_iou,
)
from xla_ops._ops.boxes.training import balanced_sample, grid_anchors, masks_to_boxes, match_boxes
from xla_ops._ops.convolution import conv_general_dilated
from xla_ops._ops.dcnv3 import dcnv3
from xla_ops._ops.deform_conv2d import deform_conv2d
from xla_ops._ops.grid_sample import affine_grid, grid_sample
from xla_ops._ops.linear_sum_assignment import Assignment, linear_sum_assignment
from xla_ops._ops.mask_iou import mask_iou
from xla_ops._ops.ms_deform_attn import ms_deform_attn
from xla_ops._ops.multiclass_nms import Detections, multiclass_nms
from xla_ops._ops.multiscale_roi_align import multiscale_roi_align
from xla_ops._ops.neighbours import Balls, Neighbours, ball_query, furthest_point_sample, knn
from xla_ops._ops.nms import NmsResult, batched_nms, mask_nms, nms, nms_rotated, nms_volumetric
from xla_ops._ops.out_dtype import out_dtype
from xla_ops._ops.paired_iou_rotated import paired_iou_rotated
from xla_ops._ops.paste_masks import paste_masks
from xla_ops._ops.points_in_boxes import points_in_boxes
from xla_ops._ops.ps_roi import ps_roi_align, ps_roi_pool
from xla_ops._ops.roi_align import roi_align
from xla_ops._ops.roi_align_rotated import roi_align_rotated
from xla_ops._ops.roi_align_volumetric import roi_align_volumetric
from xla_ops._ops.roi_pool import roi_pool
from xla_ops._ops.soft_nms import SoftNmsResult, soft_nms
from xla_ops._ops.voxelize import Voxels, voxelize
from xla_ops._runtimes import runtime_library
from xla_ops.extend.jax.export import disabled_export_checks
from xla_ops.extend.pickles import publish

__version__ = "0.4.0"

__all__ = [
    "Assignment",
    "Balls",
    "Detections",
    "Neighbours",
    "NmsResult",
    "SoftNmsResult",
    "Voxels",
    "affine_grid",
    "balanced_sample",
    "ball_query",
    "batched_nms",
    "box_area",
    "box_convert",
    "box_iou",
    "box_iou_3d",
    "box_iou_rotated",
    "box_iou_volumetric",
    "clip_boxes_to_image",
    "complete_box_iou",
    "complete_box_iou_loss",
    "conv_general_dilated",
    "dcnv3",
    "decode_boxes",
    "deform_conv2d",
    "disabled_export_checks",
    "distance_box_iou",
    "distance_box_iou_loss",
    "encode_boxes",
    "furthest_point_sample",
    "generalized_box_iou",
    "generalized_box_iou_loss",
    "grid_anchors",
    "grid_sample",
    "knn",
    "linear_sum_assignment",
    "mask_iou",
    "mask_nms",
    "masks_to_boxes",
    "match_boxes",
    "ms_deform_attn",
    "multiclass_nms",
    "multiscale_roi_align",
    "nms",
    "nms_rotated",
    "nms_volumetric",
    "out_dtype",
    "paired_iou_3d",
    "paired_iou_rotated",
    "paste_masks",
    "points_in_boxes",
    "ps_roi_align",
    "ps_roi_pool",
    "roi_align",
    "roi_align_rotated",
    "roi_align_volumetric",
    "roi_pool",
    "runtime_library",
    "set_loss",
    "sigmoid_focal_loss",
    "soft_nms",
    "voxelize",
]

publish(__name__)


def __getattr__(name: str) -> ModuleType:
    if name == "nn":  # It imports Flax, so only when asked for.
        return importlib.import_module("xla_ops.nn")
    raise AttributeError(f"module 'xla_ops' has no attribute {name!r}")

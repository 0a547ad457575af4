"""Functions and modules with the signatures of `torchvision.ops`. They need no torchvision.

Any other name of `torchvision.ops` is re-exported.
"""

import torch

from torch_bridge.ops import _torchscript
from torch_bridge.ops._box_iou_3d import box_iou_3d, paired_iou_3d
from torch_bridge.ops._box_iou_rotated import box_iou_rotated
from torch_bridge.ops._box_iou_volumetric import box_iou_volumetric
from torch_bridge.ops._dcnv3 import dcnv3
from torch_bridge.ops._deform_conv import DeformConv2d, deform_conv2d
from torch_bridge.ops._grid_sample import grid_sample
from torch_bridge.ops._linear_sum_assignment import Assignment, linear_sum_assignment
from torch_bridge.ops._mask_iou import mask_iou
from torch_bridge.ops._mask_nms import mask_nms, padded_mask_nms
from torch_bridge.ops._ms_deform_attn import MSDeformAttnFunction, ms_deform_attn
from torch_bridge.ops._multiclass_nms import Detections, multiclass_nms
from torch_bridge.ops._multiscale_roi_align import MultiScaleRoIAlign, multiscale_roi_align
from torch_bridge.ops._neighbours import Balls, Neighbours, ball_query, furthest_point_sample, knn
from torch_bridge.ops._nms import NmsResult, batched_nms, nms, padded_nms
from torch_bridge.ops._nms_rotated import nms_rotated, padded_nms_rotated
from torch_bridge.ops._nms_volumetric import nms_volumetric, padded_nms_volumetric
from torch_bridge.ops._paired_iou_rotated import paired_iou_rotated
from torch_bridge.ops._paste_masks import paste_masks
from torch_bridge.ops._points_in_boxes import points_in_boxes
from torch_bridge.ops._ps_roi import PSRoIAlign, PSRoIPool, ps_roi_align, ps_roi_pool
from torch_bridge.ops._roi_align import RoIAlign, roi_align
from torch_bridge.ops._roi_align_rotated import RoIAlignRotated, roi_align_rotated
from torch_bridge.ops._roi_align_volumetric import roi_align_volumetric
from torch_bridge.ops._roi_pool import RoIPool, roi_pool
from torch_bridge.ops._soft_nms import SoftNmsResult, padded_soft_nms, soft_nms
from torch_bridge.ops._torchvision import from_torchvision as __getattr__  # noqa: F401
from torch_bridge.ops._voxelize import Voxels, voxelize
from xla_ops.extend.pickles import publish

__all__ = [
    "Assignment",
    "Balls",
    "DeformConv2d",
    "Detections",
    "MSDeformAttnFunction",
    "MultiScaleRoIAlign",
    "Neighbours",
    "NmsResult",
    "PSRoIAlign",
    "PSRoIPool",
    "RoIAlign",
    "RoIAlignRotated",
    "RoIPool",
    "SoftNmsResult",
    "Voxels",
    "ball_query",
    "batched_nms",
    "box_iou_3d",
    "box_iou_rotated",
    "box_iou_volumetric",
    "dcnv3",
    "deform_conv2d",
    "furthest_point_sample",
    "grid_sample",
    "knn",
    "linear_sum_assignment",
    "mask_iou",
    "mask_nms",
    "ms_deform_attn",
    "multiclass_nms",
    "multiscale_roi_align",
    "nms",
    "nms_rotated",
    "nms_volumetric",
    "padded_mask_nms",
    "padded_nms",
    "padded_nms_rotated",
    "padded_nms_volumetric",
    "padded_soft_nms",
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
    "soft_nms",
    "voxelize",
]
publish(__name__)

for _name in filter(str.islower, __all__):
    if _torchscript.make_scriptable(globals()[_name]):
        torch.fx.wrap(_name)

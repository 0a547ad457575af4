"""The records of our own operators, with their settings and the parts of their reference forms.

It serves those who bring the operators to another framework or format, as `torch_bridge` does.
"""

# ruff: noqa: F401
from xla_ops._ops.box_iou_3d import BOX_IOU_3D, PAIRED_IOU_3D
from xla_ops._ops.box_iou_rotated import BOX_IOU_ROTATED
from xla_ops._ops.box_iou_volumetric import BOX_IOU_VOLUMETRIC, volumetric_iou
from xla_ops._ops.dcnv3 import DCNV3
from xla_ops._ops.deform_conv2d import DEFORM_CONV2D, DeformWindow
from xla_ops._ops.grid_sample import GRID_SAMPLE, Sampling
from xla_ops._ops.linear_sum_assignment import LINEAR_SUM_ASSIGNMENT
from xla_ops._ops.mask_iou import MASK_IOU, mask_overlaps
from xla_ops._ops.ms_deform_attn import MS_DEFORM_ATTN, MS_DEFORM_ATTN_DYNAMIC
from xla_ops._ops.ms_deform_attn.reference import Levels, levels_in
from xla_ops._ops.multiclass_nms import MULTICLASS_NMS
from xla_ops._ops.multiclass_nms import reference as multiclass
from xla_ops._ops.multiscale_roi_align import MULTISCALE_ROI_ALIGN, area_bounds, check_map_count
from xla_ops._ops.neighbours import BALL_QUERY, FURTHEST_POINT_SAMPLE, KNN
from xla_ops._ops.neighbours.reference import distances_to
from xla_ops._ops.nms import MASK_NMS, NMS, NMS_ROTATED, NMS_VOLUMETRIC
from xla_ops._ops.nms.selection import Suppression, upright_iou
from xla_ops._ops.out_dtype import float_convolution, products, promotion
from xla_ops._ops.out_dtype.products import INT_CONVOLUTION, INT_MATMUL
from xla_ops._ops.out_dtype.settings import Product, Window
from xla_ops._ops.paired_iou_rotated import PAIRED_IOU_ROTATED, broadcast_pairs
from xla_ops._ops.paste_masks import PASTE_BINARY_MASKS, PASTE_MASKS
from xla_ops._ops.points_in_boxes import POINTS_IN_BOXES
from xla_ops._ops.ps_roi import PS_ROI_ALIGN, PS_ROI_POOL
from xla_ops._ops.roi import Pooling, check_index_type
from xla_ops._ops.roi.placement import Boxes
from xla_ops._ops.roi_align import ROI_ALIGN
from xla_ops._ops.roi_align_rotated import ROI_ALIGN_ROTATED
from xla_ops._ops.roi_align_volumetric import ROI_ALIGN_VOLUMETRIC
from xla_ops._ops.roi_pool import ROI_POOL, ROI_POOL_AT, ROI_POOL_VALUES
from xla_ops._ops.roi_pool.reference import round_away_from_zero
from xla_ops._ops.rotated import rotated_columns, rotated_iou
from xla_ops._ops.soft_nms import SOFT_NMS, Decay
from xla_ops._ops.soft_nms.derivative import lowered_scores
from xla_ops._ops.voxelize import VOXELIZE
from xla_ops._ops.voxelize.reference import as_numbers, from_voxels, to_voxels
from xla_ops.extend.operator import Operator

operators = {x.name: x for x in globals().values() if isinstance(x, Operator)}

"""Functions and modules with the signatures of `torchvision.ops`. Needs no torchvision."""

from torch_bridge.ops._deform_conv import DeformConv2d, deform_conv2d
from torch_bridge.ops._multiscale_roi_align import MultiScaleRoIAlign, multiscale_roi_align
from torch_bridge.ops._nms import NmsResult, batched_nms, nms, padded_nms
from torch_bridge.ops._ps_roi import PSRoIAlign, PSRoIPool, ps_roi_align, ps_roi_pool
from torch_bridge.ops._roi_align import RoIAlign, roi_align
from torch_bridge.ops._roi_pool import RoIPool, roi_pool

__all__ = [
    "DeformConv2d",
    "MultiScaleRoIAlign",
    "NmsResult",
    "PSRoIAlign",
    "PSRoIPool",
    "RoIAlign",
    "RoIPool",
    "batched_nms",
    "deform_conv2d",
    "multiscale_roi_align",
    "nms",
    "padded_nms",
    "ps_roi_align",
    "ps_roi_pool",
    "roi_align",
    "roi_pool",
]

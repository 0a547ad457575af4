"""Functions and modules with the signatures of `torchvision.ops`. Needs no torchvision."""

from torch_bridge.ops._nms import NmsResult, batched_nms, nms, padded_nms
from torch_bridge.ops._roi_align import RoIAlign, roi_align

__all__ = ["NmsResult", "RoIAlign", "batched_nms", "nms", "padded_nms", "roi_align"]

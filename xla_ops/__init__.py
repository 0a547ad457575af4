"""Detection operators for JAX, with the names and arguments of `torchvision.ops`."""

from xla_ops._nms import NmsResult, batched_nms, nms
from xla_ops._roi_align import roi_align

__version__ = "0.1.0"

__all__ = ["NmsResult", "batched_nms", "nms", "roi_align"]

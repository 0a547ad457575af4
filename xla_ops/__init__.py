"""Detection operators for JAX, with the names and arguments of `torchvision.ops`."""

import importlib
from types import ModuleType

from xla_ops._deform_conv import deform_conv2d
from xla_ops._multiscale_roi_align import multiscale_roi_align
from xla_ops._nms import NmsResult, batched_nms, nms
from xla_ops._ps_roi import ps_roi_align, ps_roi_pool
from xla_ops._roi_align import roi_align
from xla_ops._roi_pool import roi_pool

__version__ = "0.1.0"

__all__ = [
    "NmsResult",
    "batched_nms",
    "deform_conv2d",
    "multiscale_roi_align",
    "nms",
    "ps_roi_align",
    "ps_roi_pool",
    "roi_align",
    "roi_pool",
]


def __getattr__(name: str) -> ModuleType:
    if name == "nn":  # It imports Flax, so only when asked for.
        return importlib.import_module("xla_ops.nn")
    raise AttributeError(f"module 'xla_ops' has no attribute {name!r}")

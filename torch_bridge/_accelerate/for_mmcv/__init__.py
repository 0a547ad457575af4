"""An `mmcv._ext` for mmcv-lite.

Its layers write into their caller's tensors, and their backward passes come in several calls. So
each of their `autograd.Function`s is replaced whole, which saves copies and repeated work.
"""

import functools
import sys
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from torch_bridge._accelerate import attention
from torch_bridge._accelerate.for_mmcv import boxes, convolutions, losses, rois
from torch_bridge._accelerate.patches import PATCHES, Adapter
from torch_bridge._accelerate.site import Function, Site


def _attention_backward(*args: Tensor, im2col_step: int = 64) -> None:
    """It adds the three gradients to the three tensors that follow `grad`."""
    value, shapes, starts, locations, weights, grad = args[:6]
    found = attention.extension_backward(
        value, shapes, starts, locations, weights, grad, im2col_step
    )
    for total, gradient in zip(args[6:9], found, strict=True):
        total += gradient


def _serve(site: Site) -> None:
    if not (version := sys.modules["mmcv"].__version__).startswith("2."):
        return PATCHES.leave(site.adapter, "mmcv._ext", f"this is mmcv {version}")
    for function in (
        boxes.nms,
        boxes.softnms,
        boxes.nms_match,
        boxes.nms_rotated,
        boxes.box_iou_rotated,
    ):
        site.put(function.__name__, function)
    site.put("ms_deform_attn_forward", attention.extension_forward)
    site.put("ms_deform_attn_backward", _attention_backward)
    # mmengine's log of the environment asks for these.
    PATCHES.put(site.module, "get_compiler_version", lambda: "torch_bridge.accelerate()")
    return PATCHES.put(
        site.module, "get_compiling_cuda_version", lambda: torch.version.cuda or "not available"
    )


def _replace_function(site: Site, name: str, ours: Function) -> None:
    """With the module's and the package's names for its `apply`."""
    if not (fitted := site.fitted(f"{name}.forward", ours, skipped=1)):
        return
    owner = site.find(name)
    stock = owner.apply

    def apply(*args: Any, **kwargs: Any) -> Any:
        return (fitted if PATCHES.is_active else stock)(*args, **kwargs)

    PATCHES.put(owner, "apply", staticmethod(apply))
    for module in filter(None, (site.module, sys.modules.get("mmcv.ops"))):
        for alias, value in [*vars(module).items()]:
            if getattr(value, "__self__", None) is owner:
                PATCHES.put(module, alias, apply)
    PATCHES.cover(f"{site.module.__name__}.{name}")


def _replacing(**functions: Function) -> Callable[[Site], None]:
    def adapt(site: Site) -> None:
        for name, ours in functions.items():
            _replace_function(site, name, ours)

    return adapt


def _swapping(name: str, ours: Function, samples: Any) -> Callable[[Site], None]:
    return functools.partial(Site.swap, name=name, ours=ours, samples=samples)


_MODULES = {
    "nms": _swapping("batched_nms", boxes.batched_nms, boxes.batched_nms_samples),
    "diff_iou_rotated": _swapping("diff_iou_rotated_2d", boxes.paired_iou, lambda _: []),
    "multi_scale_deform_attn": _swapping(
        "multi_scale_deformable_attn_pytorch",
        attention.attend,
        lambda rand: [attention.sample(rand)],
    ),
    "roi_align": _replacing(RoIAlignFunction=rois.align),
    "roi_pool": _replacing(RoIPoolFunction=rois.pool),
    "roi_align_rotated": _replacing(RoIAlignRotatedFunction=rois.align_rotated),
    "deform_conv": _replacing(DeformConv2dFunction=convolutions.deformable),
    "modulated_deform_conv": _replacing(ModulatedDeformConv2dFunction=convolutions.modulated),
    "masked_conv": _replacing(MaskedConv2dFunction=convolutions.masked),
    "focal_loss": _replacing(
        SigmoidFocalLossFunction=losses.sigmoid_focal, SoftmaxFocalLossFunction=losses.softmax_focal
    ),
}
ADAPTER = Adapter(
    "mmcv",
    "2.1.0",
    {"mmcv._ext": _serve} | {f"mmcv.ops.{name}": adapt for name, adapt in _MODULES.items()},
    "mmcv._ext",
)

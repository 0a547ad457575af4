"""An `mmcv._ext` for mmcv-lite.

Its layers write into their caller's tensors, and their backward passes come in several calls. So
the usual call of each `autograd.Function` takes a short way, which saves copies and repeated work.
A subclass, a patched class and `torch.jit.trace` run mmcv's own Python, on `extension`.
"""

import functools
import sys
from typing import Any

import torch

from torch_bridge._accelerate import attention
from torch_bridge._accelerate.for_mmcv import (
    boxes,
    composed,
    convolutions,
    cuboids,
    extension,
    features,
    losses,
    points,
    rois,
)
from torch_bridge._accelerate.imports import StandIn
from torch_bridge._accelerate.patches import PATCHES, Adapter
from torch_bridge._accelerate.shortcuts import shortening
from torch_bridge._accelerate.site import Site
from torch_bridge._typing import Function


def _softnms(compiled: Function, corners: torch.Tensor, *args: Any, **kwargs: Any) -> Any:
    """The compiled one keeps all that it takes, which is float32.

    Its order of equal scores depends on its earlier swaps, and lowering can make any scores equal.
    """
    is_its_own = all(x.dtype == torch.float32 for x in (corners, *args[:1]))
    return (compiled if is_its_own else boxes.softnms)(corners, *args, **kwargs)


def _serve(site: Site) -> None:
    if not (version := sys.modules["mmcv"].__version__).startswith("2."):
        return PATCHES.leave(site.adapter, "mmcv._ext", f"this is mmcv {version}")
    compiled = vars(site.module).get("softnms")
    for name, function in extension.FUNCTIONS.items():
        site.put(name, function)
    if isinstance(site.module, StandIn):
        for name, function in composed.FUNCTIONS.items():
            site.put(name, extension.untraced(function))
    if compiled:
        PATCHES.put(site.module, "softnms", functools.partial(_softnms, compiled))
        PATCHES.report.covered.discard(name := f"{site.module.__name__}.softnms")
        PATCHES.report.left[name] = "in float32, the compiled one orders equal scores its own way"
    # mmengine's log of the environment asks for these.
    PATCHES.put(site.module, "get_compiler_version", lambda: "torch_bridge.accelerate()")
    return PATCHES.put(
        site.module, "get_compiling_cuda_version", lambda: torch.version.cuda or "not available"
    )


_shortening = functools.partial(shortening, "mmcv.ops")


def _unless_compiled(adapt: Function) -> Function:
    return lambda site: isinstance(sys.modules.get("mmcv._ext"), StandIn) and adapt(site)


def _replacing(functions: dict[str, Function]) -> Function:
    """For Python that asks for a GPU, or that would take many steps."""

    def adapt(site: Site) -> None:
        for name, ours in functions.items():
            site.replace(name, ours)

    return adapt


_MODULES = {
    "furthest_point_sample": _unless_compiled(
        _replacing({"FurthestPointSampling.forward": points.furthest_point_sample})
    ),
    "knn": _unless_compiled(_replacing({"KNN.forward": points.knn})),
    "points_in_boxes": _unless_compiled(
        _replacing(
            {
                "points_in_boxes_part": cuboids.points_in_boxes_part,
                "points_in_boxes_all": cuboids.points_in_boxes_all,
            }
        )
    ),
    "carafe": _unless_compiled(
        _shortening(CARAFEFunction=features.carafe, CARAFENaiveFunction=features.carafe)
    ),
    "deform_roi_pool": _unless_compiled(
        _shortening(DeformRoIPoolFunction=features.deform_roi_pool)
    ),
    "riroi_align_rotated": _unless_compiled(
        _shortening(RiRoIAlignRotatedFunction=features.riroi_align_rotated)
    ),
    "nms": lambda site: site.swap("batched_nms", boxes.batched_nms, lambda _: []),
    "diff_iou_rotated": _replacing(
        {"diff_iou_rotated_2d": boxes.paired_iou, "diff_iou_rotated_3d": cuboids.paired_iou}
    ),
    "multi_scale_deform_attn": lambda site: attention.swap_attention(
        site, "multi_scale_deformable_attn_pytorch"
    ),
    "roi_align": _shortening(RoIAlignFunction=rois.align),
    "roi_pool": _shortening(RoIPoolFunction=rois.pool),
    "roi_align_rotated": _shortening(RoIAlignRotatedFunction=rois.align_rotated),
    "deform_conv": _shortening(DeformConv2dFunction=convolutions.deformable),
    "modulated_deform_conv": _shortening(ModulatedDeformConv2dFunction=convolutions.modulated),
    "masked_conv": _shortening(MaskedConv2dFunction=convolutions.masked),
    "focal_loss": _shortening(
        SigmoidFocalLossFunction=losses.sigmoid_focal, SoftmaxFocalLossFunction=losses.softmax_focal
    ),
}
ADAPTER = Adapter(
    "mmcv",
    "2.1.0",
    {"mmcv._ext": _serve} | {f"mmcv.ops.{name}": adapt for name, adapt in _MODULES.items()},
    "mmcv._ext",
)

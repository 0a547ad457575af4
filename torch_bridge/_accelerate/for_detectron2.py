"""A `detectron2._C` for its source tree.

Release 0.6 calls most rotated operators through that module, and later versions through
`torch.ops.detectron2`. Its deformable convolutions are mmcv's, with their settings in a row.
"""

import functools
import importlib
import sys
from typing import Any

import numpy as np
import torch
from torch import Tensor

from torch_bridge import ops
from torch_bridge._accelerate.for_mmcv import convolutions, extension
from torch_bridge._accelerate.imports import StandIn
from torch_bridge._accelerate.patches import PATCHES, Adapter
from torch_bridge._accelerate.shortcuts import shortening
from torch_bridge._accelerate.site import Site
from torch_bridge._accelerate.suppression import as_sorted
from torch_bridge._typing import Function
from xla_ops.extend.checks import Size2d

_EXTENSION = "detectron2._C"


def nms_rotated(boxes: Tensor, scores: Tensor, threshold: float) -> Tensor:
    """Its threshold is a float64. The CPU drops an IoU that equals it, and a GPU keeps that."""
    real = np.float64 if boxes.dtype == torch.float64 else np.float32
    nearest = float(real(threshold))
    if nearest > threshold or (boxes.is_cpu and nearest == threshold):
        nearest = float(np.nextafter(real(nearest), real(-np.inf))) if nearest else -1
    return ops.nms_rotated(boxes.detach(), as_sorted(scores), nearest)


def box_iou_rotated(boxes1: Tensor, boxes2: Tensor) -> Tensor:
    return ops.box_iou_rotated(boxes1.detach(), boxes2.detach()).float()


def roi_align_rotated_forward(
    input: Tensor, rois: Tensor, scale: float, height: int, width: int, ratio: int
) -> Tensor:
    return ops.roi_align_rotated(input, rois, (height, width), scale, ratio).contiguous()


def roi_align_rotated_backward(grad: Tensor, rois: Tensor, scale: float, *sizes: int) -> Tensor:
    return torch.ops.xla_ops._roi_align_rotated_backward(grad, rois, scale, *sizes).contiguous()


_POOLED = "Tensor rois, float spatial_scale, int pooled_height, int pooled_width"
_SCHEMAS: dict[Function, str] = {
    nms_rotated: "Tensor dets, Tensor scores, float iou_threshold",
    box_iou_rotated: "Tensor boxes1, Tensor boxes2",
    roi_align_rotated_forward: f"Tensor input, {_POOLED}, int sampling_ratio",
    roi_align_rotated_backward: (
        f"Tensor grad, {_POOLED}, int batch_size, int channels, int height, int width,"
        " int sampling_ratio"
    ),
}

_PLAIN = "kW kH dW dH padW padH dilationW dilationH group deformable_group"
_MODULATED = """kernel_h kernel_w stride_h stride_w pad_h pad_w dilation_h dilation_w group
    deformable_group with_bias"""
# By each name, mmcv's function and its names for the last arguments.
_CONVOLUTIONS = {
    "deform_conv_forward": (extension.deform_conv_forward, f"{_PLAIN} im2col_step"),
    "deform_conv_backward_input": (extension.deform_conv_backward_input, f"{_PLAIN} im2col_step"),
    "deform_conv_backward_filter": (
        extension.deform_conv_backward_parameters,
        f"{_PLAIN} scale im2col_step",
    ),
    "modulated_deform_conv_forward": (extension.modulated_deform_conv_forward, _MODULATED),
    "modulated_deform_conv_backward": (extension.modulated_deform_conv_backward, _MODULATED),
}


def _by_name(function: Function, names: list[str], *args: object) -> None:
    function(*args[: -len(names)], **dict(zip(names, args[-len(names) :], strict=True)))


@functools.cache
def _define_operators(stand_in: StandIn) -> torch.library.Library:
    """They stay, since a thread may be inside one. After the undo they raise as the module does."""
    library = torch.library.Library("detectron2", "FRAGMENT")

    def call(name: str, *args: object) -> Tensor:
        return getattr(stand_in, name)(*args)

    for function, parameters in _SCHEMAS.items():
        library.define(f"{(name := function.__name__)}({parameters}) -> Tensor")
        library.impl(name, functools.partial(call, name), "CompositeImplicitAutograd")
    return library


def _serve(site: Site) -> None:
    for function in _SCHEMAS:
        site.put(function.__name__, function)
    for name, (function, names) in _CONVOLUTIONS.items():
        site.put(name, functools.partial(_by_name, function, names.split()))
    if not isinstance(site.module, StandIn):
        PATCHES.report.left["torch.ops.detectron2"] = "the compiled extension has defined them"
        return
    _define_operators(site.module)
    # Its log of the environment asks for these.
    PATCHES.put(site.module, "get_compiler_version", lambda: "torch_bridge.accelerate()")
    PATCHES.put(site.module, "get_cuda_version", lambda: torch.version.cuda or "not available")
    PATCHES.put(site.module, "has_cuda", lambda: False)


def _deformable(
    input: Tensor,
    offset: Tensor,
    weight: Tensor,
    stride: Size2d,
    padding: Size2d,
    dilation: Size2d,
    groups: int,
    deformable_groups: int,
    im2col_step: int,
) -> Tensor:
    settings: Any = stride, padding, dilation, groups, deformable_groups, False, im2col_step
    return convolutions.deformable(input, offset.type_as(input), weight, *settings)


def _modulated(
    input: Tensor,
    offset: Tensor,
    mask: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Size2d,
    padding: Size2d,
    dilation: Size2d,
    groups: int,
    deformable_groups: int,
) -> Tensor:
    settings: Any = stride, padding, dilation, groups, deformable_groups
    return convolutions.modulated(input, offset.type_as(input), mask, weight, bias, *settings)


_shorten = shortening("detectron2.layers", _DeformConv=_deformable, _ModulatedDeformConv=_modulated)


def _adapt_convolutions(site: Site) -> None:
    """Its own `Function`s refuse the CPU. Without `_C`, it has put dummies in the layers' place."""
    if "_C" in vars(site.module):
        return _shorten(site)
    try:
        importlib.import_module(_EXTENSION)  # It defines the rotated operators.
    except ImportError:
        return site.leave("DeformConv", f"{_EXTENSION} does not load, and needs replace_compiled")
    return site.leave("DeformConv", "detectron2.layers was imported before accelerate()")


def _adapt_evaluation(site: Site) -> None:
    """Its fast COCO evaluation is compiled. Its base class, of pycocotools, gives the same."""
    if isinstance(sys.modules.get(_EXTENSION), StandIn):
        for name in ("evaluate", "accumulate"):
            PATCHES.put(site.module.COCOeval_opt, name, getattr(site.module.COCOeval, name))


ADAPTER = Adapter(
    "detectron2",
    "0.6",
    {
        _EXTENSION: _serve,
        "detectron2.layers.deform_conv": _adapt_convolutions,
        "detectron2.evaluation.fast_eval_api": _adapt_evaluation,
    },
    _EXTENSION,
)

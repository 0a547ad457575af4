"""torchvision's Python around its kernels."""

import contextlib
import sys
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from torch_bridge import _torch_private as private
from torch_bridge import ops
from torch_bridge._accelerate import torchvision_kernels as kernels
from torch_bridge._accelerate.choice import FULL_FLOATS, Choice, is_exported
from torch_bridge._accelerate.patches import PATCHES, Adapter
from torch_bridge._accelerate.site import Site
from torch_bridge._accelerate.suppression import as_torchvision_compares, kept_by_class
from torch_bridge._patching import patched
from torch_bridge._typing import Args
from torch_bridge.ops import deform_conv2d
from xla_ops.extend.checks import Size2d

if TYPE_CHECKING:
    from torchvision.ops.poolers import LevelMapper


def _boxes(rand: Callable[..., Tensor], count: int, size: float) -> Tensor:
    return (rand(count, 2, 2).cumsum(1) * size / 2).flatten(1)


def _batched_nms(boxes: Tensor, scores: Tensor, idxs: Tensor, iou_threshold: float) -> Tensor:
    """Stock moves each class's boxes apart, which in a half type rounds them onto one another.

    It also branches on their number, and for many loops over the classes. No export can hold that.
    """
    is_stuck = is_exported() and (isinstance(size := boxes.numel(), torch.SymInt) or size > 4000)
    if not is_stuck and boxes.dtype not in (torch.float16, torch.bfloat16):
        return NotImplemented
    threshold = as_torchvision_compares(iou_threshold, boxes)
    return ops.batched_nms(boxes, scores, idxs.to(boxes.device), threshold)


def _nms_of_each_class(boxes: Tensor, scores: Tensor, idxs: Tensor, iou_threshold: float) -> Tensor:
    if boxes.dtype != scores.dtype or boxes.dtype not in FULL_FLOATS:
        return NotImplemented
    threshold = as_torchvision_compares(iou_threshold, boxes)
    return kept_by_class(boxes, scores, idxs.to(boxes.device), threshold)


def _adapt_boxes(site: Site) -> None:
    def samples(rand: Callable[..., Tensor]) -> Iterable[Args]:
        return [(_boxes(rand, 20, 9), rand(20), torch.arange(20) % 2, 0.2)]

    # For few boxes stock makes one call of `nms`, which is on our kernel already.
    unpatched = site.unpatched("nms")
    loop = "_batched_nms_vanilla.__wrapped__"
    site.swap(loop, _nms_of_each_class, samples, unpatched, shown_as="batched_nms")
    site.swap("batched_nms", _batched_nms, lambda _: [], unpatched, is_exportable=True)


def _pool_levels(
    x_filtered: list[Tensor],
    boxes: list[Tensor],
    output_size: Any,
    sampling_ratio: int,
    scales: Any,
    mapper: "LevelMapper",
) -> Tensor:
    # Stock numbers the levels by their place in the list, and a subclass may choose otherwise.
    is_usual = (
        type(mapper).__module__ == "torchvision.ops.poolers"
        and mapper.eps == 1e-6
        and scales == [2.0**-level for level in range(mapper.k_min, mapper.k_max + 1)]
    )
    # The type of the boxes decides how their levels are rounded.
    first, corners = x_filtered[0], torch.cat([part.detach() for part in boxes])
    real = torch.float64 if first.dtype == torch.float64 else torch.float32
    if not (
        is_usual and corners.dtype == real and (is_exported() or (corners.abs() < 2**22).all())
    ):
        return NotImplemented
    settings = sampling_ratio, False, mapper.s0, mapper.lvl0
    return ops.multiscale_roi_align(x_filtered, boxes, output_size, scales, *settings).contiguous()


def _adapt_poolers(site: Site) -> None:
    def samples(rand: Callable[..., Tensor]) -> Iterable[Args]:
        maps, mapper = [rand(1, 2, 8, 8), rand(1, 2, 4, 4)], site.module.LevelMapper(1, 2, 4, 2)
        return [(maps, [_boxes(rand, 9, 16)], (2, 2), 2, [0.5, 0.25], mapper)]

    skipped = "roi_align", "box_area", "_convert_to_roi_format", "LevelMapper.__call__"
    unpatched = site.unpatched(*skipped)
    site.swap("_multiscale_roi_align", _pool_levels, samples, unpatched, is_exportable=True)


def _align_repeatably(
    input: Tensor,
    rois: Tensor,
    spatial_scale: float,
    pooled_height: int,
    pooled_width: int,
    sampling_ratio: int,
    aligned: bool,
) -> Tensor:
    # Stock's Python form passes a gradient to the boxes too.
    if private.needs_derivative((rois,)) or not kernels.has_served_types((input, rois)):
        return NotImplemented
    size = pooled_height, pooled_width
    settings = float(spatial_scale), sampling_ratio, bool(aligned)
    return ops.roi_align(input, rois, size, *settings).contiguous()


def _adapt_deterministic_align(site: Site) -> None:
    """In deterministic mode on a GPU, torchvision compiles a slow Python form. Ours needs none."""
    if not callable(compiling := site.find("_roi_align")):
        return site.leave("_roi_align", "no such function is there")

    def stock(*args: object) -> Tensor:
        try:
            return compiling(*args)
        finally:
            if PATCHES.is_active:  # It has put its compiled form in our place.
                site.module._roi_align = choice

    choice = Choice(_align_repeatably, stock, is_traceable=True)
    return site.put("_roi_align", choice)


def _deform(
    input: Tensor,
    offset: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Size2d,
    padding: Size2d,
    dilation: Size2d,
    mask: Tensor | None,
) -> Tensor:
    """Above its kernel, stock asks for every gradient, and under autocast makes float32 copies."""
    is_widened = input.is_cuda and torch.is_autocast_enabled("cuda")
    if not (is_widened or kernels.has_served_types((input, offset, weight))):
        return NotImplemented
    if not input.dim() == offset.dim() == weight.dim() == 4:
        return NotImplemented
    settings = stride, padding, dilation
    return deform_conv2d(input, offset, weight, bias, *settings, mask).contiguous()


def _adapt_deform(site: Site) -> None:
    def samples(rand: Callable[..., Tensor]) -> Iterable[Args]:
        arrays = rand(1, 2, 4, 5), rand(1, 8, 5, 3), rand(2, 1, 2, 2), rand(2)
        return [(*arrays, (1, 2), 1, 1, rand(1, 4, 5, 3))]

    site.swap("deform_conv2d", _deform, samples, lambda *_: kernels.is_ours("deform_conv2d"))


def _paste(masks: Tensor, boxes: Tensor, img_shape: tuple[int, int], padding: int) -> Tensor:
    # Stock cuts the boxes to whole pixels, so the type in which it scales them shows.
    real = torch.float64 if masks.dtype == torch.float64 else torch.float32
    is_trained = private.needs_derivative((masks,)) and not is_exported()
    if boxes.dtype != real or masks.dim() != 4 or is_trained:
        return NotImplemented
    return ops.paste_masks(masks, boxes.detach(), img_shape, padding=padding)


def _adapt_heads(site: Site) -> None:
    site.swap(
        "paste_masks_in_image",
        _paste,
        lambda rand: [(rand(3, 1, 4, 4), _boxes(rand, 3, 9), (9, 11))],
        site.unpatched("expand_masks", "expand_boxes", "paste_mask_in_image"),
        is_exportable=True,
    )


def exportable_rcnn() -> contextlib.AbstractContextManager[object]:
    """Stock's decoding asks whether there are any boxes, which an export cannot know."""
    coder = getattr(
        sys.modules.get(home := "torchvision.models.detection._utils"), "BoxCoder", None
    )
    if coder is None or (stock := coder.decode).__module__ != home:
        return contextlib.nullcontext()

    def decode(self: Any, rel_codes: Tensor, boxes: list[Tensor]) -> Tensor:
        if not (is_exported() and rel_codes.dim() == 2):
            return stock(self, rel_codes, boxes)
        return self.decode_single(rel_codes, torch.cat(boxes)).unflatten(1, (-1, 4))

    return patched((coder, "decode", decode))


_MODULES = {
    "_autograd_registrations": kernels.move_alerts,
    "ops": kernels.adapt_kernels,
    "ops.boxes": _adapt_boxes,
    "ops.deform_conv": _adapt_deform,
    "ops.poolers": _adapt_poolers,
    "ops.roi_align": _adapt_deterministic_align,
    "models.detection.roi_heads": _adapt_heads,
}


def _adapt(site: Site) -> None:
    """The package imports all of those, and their functions run only once it has finished."""
    for name, adapt in _MODULES.items():
        if module := sys.modules.get(f"torchvision.{name}"):
            adapt(Site(site.adapter, module))


ADAPTER = Adapter("torchvision", "0.29", {"torchvision": _adapt})

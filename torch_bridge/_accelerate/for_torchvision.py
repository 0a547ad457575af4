"""torchvision's kernels, and the Python around them."""

import functools
import warnings
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from xla_ops_ffi import ArgumentError

from torch_bridge import _torch_private as private
from torch_bridge import ops
from torch_bridge._accelerate.patches import PATCHES, Adapter
from torch_bridge._accelerate.site import Site, either, has_kernels_for
from torch_bridge._accelerate.torchvision_errors import torchvisions_words
from torch_bridge._core.launch import CUDA_HANDLERS
from torch_bridge._core.stock import namesake_of, stock_operators
from xla_ops._door import registry


def _switchable(op: Any, stock: Any) -> Callable[..., Any]:
    name, direct = op.overloadpacket.__name__, registry.overloads[namesake_of(op)].direct

    def kernel(keyset: Any, *args: Any) -> Any:
        if not (PATCHES.is_active and has_kernels_for(args[0])):
            return stock.call_boxed(keyset, *args)
        try:
            results = direct.on_kernel(args)
        except ArgumentError as error:
            words = torchvisions_words(name, args, str(error))
            raise RuntimeError(f"{words} ({error})" if words else str(error)) from None
        if isinstance(results, Tensor):
            return results.contiguous()
        return tuple(result.contiguous() for result in results)

    return kernel


@functools.cache
def _register_kernels() -> tuple[torch.library.Library, dict[str, str | None]]:
    """For good, since removing a kernel crashes a thread that is inside it. Gives each failure."""
    library, failures = torch.library.Library("torchvision", "IMPL"), dict[str, str | None]()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"(?s).*Overriding a previously registered kernel")
        for op in stock_operators():
            failures[name := op.overloadpacket.__name__] = None
            for device in ("CPU", "CUDA") if CUDA_HANDLERS else ("CPU",):
                if private.has_kernel(op, device):
                    kernel = _switchable(op, torch.library.get_kernel(op, device))
                    try:
                        library.impl(op, kernel, device, with_keyset=True)
                    except RuntimeError:
                        failures[name] = "another library has replaced its kernel"
    return library, failures


def _adapt_kernels(site: Site) -> None:
    for name, failure in _register_kernels()[1].items():
        if failure:
            site.leave(name, failure)
        elif not name.startswith("_"):
            PATCHES.cover(f"torchvision.ops.{name}")


def _boxes(rand: Callable[..., Tensor], count: int, size: float) -> Tensor:
    return (rand(count, 2, 2).cumsum(1) * size / 2).flatten(1)


def _batched_nms(boxes: Tensor, scores: Tensor, idxs: Tensor, iou_threshold: float) -> Any:
    if not has_kernels_for(boxes):
        return NotImplemented
    return ops.batched_nms(boxes, scores, idxs.to(boxes.device), iou_threshold)


def _adapt_boxes(site: Site) -> None:
    site.swap(
        "batched_nms",
        _batched_nms,
        lambda rand: [(_boxes(rand, 20, 9), rand(20), torch.arange(20) % 2, 0.2)],
    )


def _pool_levels(
    x_filtered: list[Tensor],
    boxes: list[Tensor],
    output_size: Any,
    sampling_ratio: int,
    scales: Any,
    mapper: Any,
) -> Any:
    # Stock numbers the levels by their place in the list, and a subclass may choose otherwise.
    is_usual = (
        type(mapper).__name__ == "LevelMapper"
        and mapper.eps == 1e-6
        and scales == [2.0**-level for level in range(mapper.k_min, mapper.k_max + 1)]
    )
    if not (is_usual and has_kernels_for(x_filtered[0])):
        return NotImplemented
    settings = sampling_ratio, False, mapper.s0, mapper.lvl0
    return ops.multiscale_roi_align(x_filtered, boxes, output_size, scales, *settings).contiguous()


def _adapt_poolers(site: Site) -> None:
    def samples(rand: Callable[..., Tensor]) -> Any:
        maps, mapper = [rand(1, 2, 8, 8), rand(1, 2, 4, 4)], site.module.LevelMapper(1, 2, 4, 2)
        return [(maps, [_boxes(rand, 9, 16)], (2, 2), 2, [0.5, 0.25], mapper)]

    site.swap("_multiscale_roi_align", _pool_levels, samples)


def _align_on_kernel(
    input: Tensor,
    rois: Tensor,
    spatial_scale: float,
    pooled_height: int,
    pooled_width: int,
    sampling_ratio: int,
    aligned: bool,
) -> Any:
    if not has_kernels_for(input):
        return NotImplemented
    settings = spatial_scale, pooled_height, pooled_width, sampling_ratio, aligned
    return torch.ops.torchvision.roi_align(input, rois, *settings)


def _adapt_deterministic_align(site: Site) -> None:
    """In deterministic mode on a GPU, torchvision compiles a slow Python form. Ours needs none."""
    if callable(stock := site.find("_roi_align")):
        site.put("_roi_align", either(_align_on_kernel, stock))
    else:
        site.leave("_roi_align", "no such function is there")


def _paste(masks: Tensor, boxes: Tensor, img_shape: Any, padding: int) -> Any:
    if not has_kernels_for(masks) or private.needs_derivative((masks,)):  # Ours has no gradient.
        return NotImplemented
    return ops.paste_masks(masks, boxes, img_shape, padding=padding)


def _adapt_heads(site: Site) -> None:
    site.swap(
        "paste_masks_in_image",
        _paste,
        lambda rand: [(rand(3, 1, 4, 4), _boxes(rand, 3, 9), (9, 11))],
    )


ADAPTER = Adapter(
    "torchvision",
    "0.29",
    {
        "torchvision.ops": _adapt_kernels,
        "torchvision.ops.boxes": _adapt_boxes,
        "torchvision.ops.poolers": _adapt_poolers,
        "torchvision.ops.roi_align": _adapt_deterministic_align,
        "torchvision.models.detection.roi_heads": _adapt_heads,
    },
)

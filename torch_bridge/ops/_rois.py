"""What the RoI operators share on the PyTorch side."""

import operator
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from torch_bridge._aten.exact import compute_dtype
from torch_bridge._launch import INTEGER_DTYPES, Launch, is_channels_last, spec_of
from xla_ops._checks import (
    bad_argument,
    bad_shape,
    check_float,
    image_shape,
    pair,
)
from xla_ops._kernel import Kernel, Params

Boxes = Tensor | Sequence[Tensor]


def size_pair(op: str, name: str, size: Any) -> tuple[int, int]:
    if type(size) is int:
        return size, size
    return pair(op, name, size, lambda n: n if isinstance(n, torch.SymInt) else operator.index(n))


def as_rois(op: str, boxes: Boxes, features: Tensor, columns: int = 4) -> Tensor:
    """`[K, 5]` rois from themselves, a list with one `[L, 4]` tensor an image, or `[N, K, 4]`."""
    if isinstance(boxes, Tensor):
        if boxes.dim() != 3:
            return boxes
        if boxes.shape[0] != features.shape[0] or boxes.shape[2] != columns:
            wanted = f"[K, {columns + 1}] or [{features.shape[0]}, K, {columns}]"
            raise bad_shape(op, "boxes", wanted, boxes.shape)
        corners = boxes.to(compute_dtype(features, boxes))
        images = torch.arange(boxes.shape[0], dtype=corners.dtype, device=boxes.device)
        return torch.cat([images[:, None, None].expand_as(boxes[..., :1]), corners], 2).flatten(
            0, 1
        )
    if not isinstance(boxes, (list, tuple)) or not all(isinstance(b, Tensor) for b in boxes):
        raise bad_argument(op, "boxes", "be a tensor or a list of tensors", type(boxes).__name__)
    dtype = compute_dtype(features, *boxes)
    rois = [features.new_empty((0, columns + 1), dtype=dtype)]
    for image, part in enumerate(boxes):
        if part.dim() != 2 or part.shape[1] != columns:
            raise bad_shape(op, "each entry of a list of boxes", f"[L, {columns}]", part.shape)
        rois.append(torch.nn.functional.pad(part.to(dtype), (1, 0), value=image))
    return torch.cat(rois)


def grouped_like(boxes: Boxes, pooled: Tensor) -> Tensor:
    """Gives the results of `[N, K, 4]` boxes their two leading axes."""
    if isinstance(boxes, Tensor) and boxes.dim() == 3:
        return pooled.unflatten(0, boxes.shape[:2])
    return pooled


def run_roi_kernel(
    launch: Launch,
    op: str,
    kernel: Kernel,
    rois: Tensor,
    arrays: list[Tensor],
    params: Params,
    roi_columns: int = 5,
) -> list[Tensor]:
    """Runs a kernel on maps or a pooled gradient, in their layout and the compute type."""
    first = arrays[0]
    if rois.dim() != 2:
        raise bad_shape(op, "rois", f"[K, {roi_columns}]", rois.shape)
    params["channels_last"] = channels_last = is_channels_last(first)
    params["raise_on_bad_index"] = True
    if "map_shapes" in params:
        params["map_shapes"] = [
            (images, *image_shape(channels, height, width, channels_last))
            for images, channels, height, width in params["map_shapes"]
        ]
    if rois.dtype in INTEGER_DTYPES:
        rois = rois.to(compute_dtype(first))
    elif rois.dtype is torch.float64 and first.dtype is not torch.float64:
        check_float(op, "input", spec_of(first))
        wide = [array.double() if array.is_floating_point() else array for array in arrays]
        results = launch(kernel, [rois, *wide], params)
        return [r.to(first.dtype) if r.is_floating_point() else r for r in results]
    return launch(kernel, [rois, *arrays], params)


def in_layout_of(features: Any, grad: Tensor) -> Tensor:
    """A backward operator's result has its gradient's layout, which should be the input's."""
    if not is_channels_last(features):
        return grad.contiguous()
    return grad.permute(0, 2, 3, 1).contiguous().permute(0, 3, 1, 2)

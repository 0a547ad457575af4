"""`torch.vmap` of the RoI operators: the batch becomes more boxes, and more images if need be."""

import torch
from torch import Tensor

from torch_bridge._core.autograd import Arguments
from torch_bridge._core.direct import Results
from torch_bridge._core.namespace import DTYPE_NAMES, compute_dtype
from torch_bridge._core.vmap import Batch, Mapped
from torch_bridge._torch_private import OpOverload
from xla_ops.extend.builtin import check_index_type
from xla_ops.extend.checks import bad_shape


def _stacked_rois(batch: Batch, rois: Tensor | Mapped) -> Tensor:
    stacked = batch.stack(rois)
    if stacked.dim() != 3 or stacked.shape[2] not in (5, 6, 7):
        raise bad_shape(
            "vmap", "rois", "[K, 5], [K, 6] if rotated, or [K, 7] in a volume", stacked.shape[1:]
        )
    return stacked


def _on_own_images(rois: Tensor, images: int, features: Tensor) -> Tensor:
    """Points each element's boxes at its images. Padding stays so, and bad indices stay bad."""
    check_index_type("vmap", DTYPE_NAMES[rois.dtype], images)
    rois = rois.to(compute_dtype(rois, features))
    index, count = rois[..., :1].trunc(), rois.shape[0]
    element = torch.arange(count, dtype=rois.dtype, device=rois.device)[:, None, None]
    element = torch.where(index < images, element, count - 1)
    index = torch.where(index < 0, index, index + element * images)
    return torch.cat([index, rois[..., 1:]], 2).flatten(0, 1)


def vmap_pooling(op: OpOverload, batch: Batch, args: Arguments) -> Results:
    input, rois, *settings = args  # The input is one map, or a list of them.
    rois, maps = _stacked_rois(batch, rois), input if isinstance(input, list) else [input]
    flat = rois.flatten(0, 1)
    if any(isinstance(level, Mapped) for level in maps):
        first = batch.stack(maps[0])
        flat = _on_own_images(rois, first.shape[1], first)
        maps = [batch.fold(level) for level in maps]
    results = op(maps if isinstance(input, list) else maps[0], flat, *settings)
    return batch.unfold(results, rois.shape[1])


def vmap_backward(op: OpOverload, batch: Batch, args: Arguments) -> Results:
    """For a backward operator, whose tensors all have a row a box."""
    folded, images = args._make(map(batch.fold, args)), args.batch_size
    rois = _on_own_images(_stacked_rois(batch, args.rois), images, folded.grad)
    return batch.unfold(op(*folded._replace(rois=rois, batch_size=batch.size * images)), images)

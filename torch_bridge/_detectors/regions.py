"""Runs an R-CNN's heads on padded boxes."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor, nn

from torch_bridge import _torch_private as private
from torch_bridge import ops
from torch_bridge._detectors.canvas import Canvas
from torch_bridge._detectors.skipped import skipped_hooks
from torch_bridge._typing import PyTree

if TYPE_CHECKING:
    from torchvision.models.detection.roi_heads import RoIHeads
    from torchvision.ops import MultiScaleRoIAlign

_BATCH_NORMS = nn.BatchNorm1d, nn.BatchNorm2d


def _scales(pool: "MultiScaleRoIAlign", maps: list[Tensor], canvas: Canvas) -> list[float]:
    """Stock's pooler keeps those of its first call, from the height of the images then."""
    if pool.scales is not None:
        return [*pool.scales]
    height = private.when_large(canvas.resized[0])
    return [2.0 ** round(math.log2(private.when_large(x.shape[2]) / height)) for x in maps]


def _normalised(norm: Any, rows: Tensor, is_used: Tensor) -> Tensor:
    """Batch norm with the statistics of the used rows alone."""
    x = rows.to(torch.promote_types(rows.dtype, torch.float32)).reshape(*rows.shape[:2], -1)
    weight = is_used[:, None, None].to(x.dtype)
    count = weight.sum() * x.shape[2]
    mean = (x * weight).sum((0, 2)) / count.clamp(min=1)
    x = x - mean[:, None]
    spread = (x.square() * weight).sum((0, 2))
    x = x * (spread / count.clamp(min=1) + norm.eps).rsqrt()[:, None]
    if norm.track_running_stats:
        norm.num_batches_tracked.add_(1)
        step = 1 / norm.num_batches_tracked if norm.momentum is None else norm.momentum
        new = (norm.running_mean, mean), (norm.running_var, spread / (count - 1).clamp(min=1))
        for running, value in new:
            running.add_((value.detach() - running) * (count > 1) * step)
    x = x * norm.weight[:, None] + norm.bias[:, None] if norm.affine else x
    return x.to(rows.dtype).view(rows.shape)


def _mixes_rows(layer: nn.Module) -> bool:
    return isinstance(layer, (*_BATCH_NORMS, nn.SyncBatchNorm)) and layer.training


def _run(head: nn.Module, rows: Tensor, is_used: Tensor) -> PyTree:
    if not any(_mixes_rows(layer) for layer in head.modules()):
        return head(rows)
    forward, name = getattr(head.forward, "__func__", None), type(head).__name__
    hooks = skipped_hooks(head, name)
    if isinstance(head, _BATCH_NORMS) and forward is nn.BatchNorm2d.forward and not hooks:
        return _normalised(head, rows, is_used)
    if forward is not nn.Sequential.forward or hooks:
        raise NotImplementedError(
            f"fixed_shape_loss: padded boxes would enter the batch statistics of"
            f" {name}, unless {', '.join(hooks) or 'its forward'} were skipped. Put its batch norms"
            " in eval mode, or use a plain BatchNorm2d in a Sequential"
        )
    for layer in head:  # type: ignore[attr-defined]
        rows = _run(layer, rows, is_used)
    return rows


@dataclass
class Regions:
    heads: "RoIHeads"
    features: dict[str, Tensor]
    canvas: Canvas

    def predict(self, task: str, boxes: Tensor, is_used: Tensor) -> PyTree:
        """The "box", "mask" or "keypoint" head's `[N K, ...]` outputs, for `[N, K, 4]` boxes."""
        pool = getattr(self.heads, f"{task}_roi_pool")
        maps = [level for name, level in self.features.items() if name in pool.featmap_names]
        scales = _scales(pool, maps, self.canvas)
        settings = pool.sampling_ratio, False, pool.canonical_scale, pool.canonical_level
        rows = ops.multiscale_roi_align(
            maps, boxes, pool.output_size, scales, *settings, valid=is_used
        ).flatten(0, 1)
        for part in ("head", "predictor"):
            rows = _run(getattr(self.heads, f"{task}_{part}"), rows, is_used.flatten())
        return rows

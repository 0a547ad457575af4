"""Ultralytics' deformable attention, NMS and masks."""

import contextlib
import sys
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor

from torch_bridge import _torch_private as private
from torch_bridge import ops
from torch_bridge._accelerate.attention import Shapes, attend, sample
from torch_bridge._accelerate.choice import is_exported, is_plain
from torch_bridge._accelerate.for_ultralytics.masks import swap_masks
from torch_bridge._accelerate.for_ultralytics.rotated import swap_fast_nms
from torch_bridge._accelerate.patches import Adapter
from torch_bridge._accelerate.site import Site
from torch_bridge._accelerate.suppression import as_torchvision_compares, swap_sorting_nms
from torch_bridge._core.as_node import first_rows
from torch_bridge._typing import Args, Ints


def _attend(
    value: Tensor,
    value_spatial_shapes: Shapes,
    sampling_locations: Tensor,
    attention_weights: Tensor,
) -> Any:
    """Its levels and their points share one axis."""
    points = (
        x.unflatten(3, (len(value_spatial_shapes), -1))
        for x in (sampling_locations, attention_weights)
    )
    return attend(value, value_spatial_shapes, *points)


def _adapt_attention(site: Site) -> None:
    def samples(rand: Callable[..., Tensor]) -> Iterable[Args]:
        value, shapes, *points = sample(rand)
        return [(value, shapes, *(x.flatten(3, 4) for x in points))]

    site.swap("multi_scale_deformable_attn_pytorch", _attend, samples, is_traceable=True)


def _wanted(scores: Tensor, classes: Ints | None, multi_label: bool) -> Tensor:
    """With one label a box, a box whose best class is not wanted is dropped."""
    labels = torch.arange(scores.shape[2], device=scores.device)
    is_wanted = torch.isin(labels, torch.as_tensor(classes, device=scores.device))
    return is_wanted.expand_as(scores) if multi_label else is_wanted[scores.max(2).indices]


def _has_ties(scores: Tensor) -> bool:
    """Among those of real candidates, which are in order. Padding is 0."""
    return bool(((scores[:, 1:] == scores[:, :-1]) & (scores[:, 1:] > 0)).any())


def _detections(
    prediction: Any,
    conf_thres: float,
    iou_thres: float,
    classes: Ints | None,
    agnostic: bool,
    multi_label: bool,
    max_det: int,
    nc: int,
    max_time_img: object,
    max_nms: int,
    max_wh: float,
    rotated: bool,
    end2end: bool,
    return_idxs: bool,
) -> Any:
    """From `[B, 4 + nc + extra, N]`, rows of (corners, score, class, extra) for each image.

    It suppresses among the best few candidates, and fetches more only if too few are kept. An
    export can ask nothing of the values, so it takes all at once.
    """
    table = prediction[0] if isinstance(prediction, (list, tuple)) else prediction
    is_in_range = 0 <= conf_thres <= 1 and 0 <= iou_thres <= 1 and min(max_det, max_nms) > 0
    is_blind = is_exported() and private.is_compiled_stand_in(table)
    is_served = is_in_range and (is_blind or is_plain(table)) and table.dim() == 3
    if rotated or end2end or not is_served:
        return NotImplemented
    end = 4 + nc if nc else table.shape[1]
    if table.shape[2] == 6 or not (4 < end <= table.shape[1] and table.numel()):
        return NotImplemented
    # Stock drops a box if any of its scores is NaN.
    if not is_blind and (private.needs_derivative((table,)) or table[:, 4:end].sum().isnan()):
        return NotImplemented
    centres, reach = table[:, :2], table[:, 2:4] / 2
    corners = torch.cat([centres - reach, centres + reach], 1).mT
    scores, extra = table[:, 4:end].mT, table[:, end:].mT
    with private.no_modes() if is_blind else contextlib.nullcontext():
        least = torch.tensor(conf_thres, dtype=table.dtype, device="cpu").item()
    settings: Any = dict(
        score_threshold=least,
        multi_label=bool(multi_label),
        valid=None if classes is None else _wanted(scores, classes, multi_label),
    )
    most = torch.sym_min(max_nms, scores.shape[1] * (scores.shape[2] if multi_label else 1))
    fetched = most if is_blind else min(4 * max_det, most)
    while True:
        best = ops.multiclass_nms(corners, scores, 1.0, max_output_size=fetched, **settings)
        rows = torch.cat([best.boxes, best.scores[..., None], best.labels[..., None].float()], 2)
        # Stock moves each class's boxes apart, and that rounding decides some pairs.
        apart = rows[..., :4] + rows[..., 5:] * (0 if agnostic else max_wh)
        threshold = as_torchvision_compares(iou_thres, apart)
        limits: Any = dict(max_output_size=torch.sym_min(max_det, fetched), valid=best.indices >= 0)
        kept = ops.padded_nms(apart, rows[..., 4], threshold, **limits)
        if is_blind or fetched == most or ((kept.count == max_det) | (best.count < fetched)).all():
            break
        fetched = min(8 * fetched, most)
    # With too many candidates stock sorts them, and on the CPU that shuffles equal scores.
    may_sort = not is_blind and table.is_cpu and most == max_nms
    if may_sort and (fetched == most or _has_ties(best.scores)):
        candidates = scores if multi_label else scores.amax(2, keepdim=True)
        if (candidates > conf_thres).sum((1, 2)).max() > max_nms:
            return NotImplemented
    indices, counts = kept.take(best.indices), kept.count.tolist()
    rows = kept.take(rows)
    if width := extra.shape[2]:
        rows = torch.cat([rows, extra.gather(1, indices[..., None].expand(-1, -1, width))], 2)

    def trimmed(batch: Tensor, width: int) -> list[Tensor]:
        """Copies, since callers scale each image's boxes in place."""
        if is_blind:
            return [first_rows(x, n) for x, n in zip(batch, counts, strict=True)]
        none = torch.zeros(0, width, device=table.device)
        return [x[:n].clone() if n else none for x, n in zip(batch, counts, strict=True)]

    images = trimmed(rows, rows.shape[2])
    return (images, trimmed(indices, 1)) if return_idxs else images


def _detection_samples(rand: Callable[..., Tensor]) -> Iterable[Args]:
    table = rand(2, 8, 20)
    table[1, 4:7] = 0
    rest = 3, 9, 100, 7680, False, False, True
    return [
        (table,),
        (table, 0.5, 0.2, [0, 2], False, True, 9, *rest),
        (table, 0.5, 0.2, [0, 2], True, False, 9, *rest),
    ]


def _adapt_nms(site: Site) -> None:
    is_unpatched = site.unpatched("xywh2xyxy")

    def calls_torchvision(*_: object) -> bool:
        """Stock takes torchvision's `nms` if that has been imported, and otherwise `TorchNMS`."""
        theirs = Site(site.adapter, sys.modules.get("torchvision"))
        return is_unpatched() and theirs.unpatched("ops.nms", homes=("torchvision.",))()

    name = "non_max_suppression"
    site.swap(name, _detections, _detection_samples, calls_torchvision, is_exportable=True)
    swap_sorting_nms(site, "TorchNMS.nms")
    swap_fast_nms(site)


ADAPTER = Adapter(
    "ultralytics",
    "8.4.190",
    {
        "ultralytics.nn.modules.utils": _adapt_attention,
        "ultralytics.utils.nms": _adapt_nms,
        "ultralytics.utils.ops": swap_masks,
    },
)

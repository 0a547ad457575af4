"""Padded targets: their checks, and which anchors or proposals learn from them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import torch
from torch import Tensor
from torch.nn import functional

from torch_bridge._detectors.boxes import ious, sides, take
from torch_bridge._detectors.canvas import Canvas

if TYPE_CHECKING:
    from torchvision.models.detection._utils import BalancedPositiveNegativeSampler, Matcher

CALLER = "fixed_shape_loss"
BACKGROUND, IGNORED = -1, -2


@dataclass
class GroundTruth:
    """On the canvas. Each padded row holds a unit box and label 0, whatever it was given."""

    boxes: Tensor
    labels: Tensor
    valid: Tensor
    given: Mapping[str, Tensor]
    # Whether the batch has a bad target, which a captured graph cannot raise for.
    is_bad: Tensor

    def refuse(self, is_wrong: Tensor, name: str, wanted: str) -> None:
        is_wrong = is_wrong & self.valid
        if not torch.compiler.is_compiling() and is_wrong.any():
            image, row = is_wrong.nonzero()[0].tolist()
            got = self.given[name][image, row].tolist()
            raise ValueError(f"{CALLER}: {name}[{image}, {row}] must {wanted}, got {got}")
        self.is_bad = self.is_bad | is_wrong.any()

    def labels_below(self, classes: int) -> Tensor:
        is_wrong = (self.labels < 0) | (self.labels >= classes)
        self.refuse(is_wrong, "labels", f"be from 0 to {classes - 1}")
        return torch.where(is_wrong, 0, self.labels)

    def field(self, name: str, *shape: int | str) -> Tensor:
        return _field(self.given, name, *self.given["boxes"].shape[:2], *shape)


def _field(targets: Mapping[str, Tensor], name: str, *shape: int | str) -> Tensor:
    """A string in `shape` names a size that is free. A batch with no rows is given one."""
    array = targets.get(name)
    if (
        not isinstance(array, Tensor)
        or array.dim() != len(shape)
        or any(not isinstance(n, str) and n != m for n, m in zip(shape, array.shape, strict=True))
    ):
        got = list(array.shape) if isinstance(array, Tensor) else type(array).__name__
        wanted = ", ".join(map(str, shape))
        raise ValueError(f'{CALLER}: targets["{name}"] must be a tensor [{wanted}], got {got}')
    return array if array.shape[1] else array.new_zeros(array.shape[0], 1, *array.shape[2:])


def truth_of(targets: Mapping[str, Tensor], canvas: Canvas) -> GroundTruth:
    if not isinstance(targets, Mapping):
        raise TypeError(
            f"{CALLER}: targets must be one dict of padded tensors, got {type(targets).__name__}"
        )
    boxes = _field(targets, "boxes", canvas.pixels.shape[0], "G", 4)
    labels, valid = (_field(targets, n, *targets["boxes"].shape[:2]) for n in ("labels", "valid"))
    if not boxes.is_floating_point() or labels.is_floating_point() or valid.dtype != torch.bool:
        raise TypeError(
            f"{CALLER}: boxes must be floats, labels integers and valid bool, got"
            f" {boxes.dtype}, {labels.dtype} and {valid.dtype}"
        )
    boxes, labels = canvas.from_image(boxes.detach()), torch.where(valid, labels.long(), 0)
    is_box = (sides(boxes) > 0).all(-1) & boxes.isfinite().all(-1)
    unit = torch.arange(4, device=boxes.device) // 2
    boxes = torch.where((valid & is_box)[..., None], boxes, unit.to(boxes.dtype))
    is_bad = valid.new_zeros(()) if canvas.fits is None else ~canvas.fits.all()
    truth = GroundTruth(boxes, labels, valid, targets, is_bad)
    truth.refuse(~is_box, "boxes", "be finite, with x1 < x2 and y1 < y2")
    return truth


def qualities(truth: GroundTruth, boxes: Tensor) -> Tensor:
    """`[N, G, A]` IoUs, and -1 for padded targets."""
    return torch.where(truth.valid[..., None], ious(truth.boxes, boxes), -1)


def matches(matcher: "Matcher", quality: Tensor) -> Tensor:
    """`[N, A]`: for each box the row of its target, `BACKGROUND` or `IGNORED`."""
    best, rows = quality.max(1)
    is_matched = best >= matcher.high_threshold
    if matcher.allow_low_quality_matches:
        is_matched |= (quality >= quality.amax(2, keepdim=True).clamp(min=0)).any(1)
    return torch.where(
        is_matched, rows, torch.where(best < matcher.low_threshold, BACKGROUND, IGNORED)
    )


def most_positives(sampler: "BalancedPositiveNegativeSampler") -> int:
    return int(sampler.batch_size_per_image * sampler.positive_fraction)


def sample(
    sampler: "BalancedPositiveNegativeSampler", is_positive: Tensor, is_negative: Tensor
) -> tuple[Tensor, Tensor]:
    """`[N, S]` indices at random, with the positives first, and flags of those that are used."""
    images, count = is_positive.shape
    size = min(sampler.batch_size_per_image, count)
    # By box and then by image, so that more padded targets at the end change no draw.
    luck = torch.rand(count, images, dtype=torch.float32, device=is_positive.device).T
    first = torch.where(is_positive, luck, -1).topk(min(most_positives(sampler), size), 1)
    second = torch.where(is_negative, luck, -1).topk(size, 1)
    slot, taken = torch.arange(size, device=luck.device), (first.values >= 0).sum(1, keepdim=True)
    place = torch.where(slot < taken, slot, slot - taken + first.values.shape[1])
    values, indices = (take(torch.cat(pair, 1), place) for pair in zip(first, second, strict=True))
    return indices, values >= 0


def focal_losses(logits: Tensor, labels: Tensor, is_object: Tensor) -> Tensor:
    """`[N, A]` sums over the classes of `-alpha (1 - p)^2 log(p)`, for the right answer's `p`."""
    classes = torch.arange(logits.shape[2], device=logits.device)
    is_label = (labels[..., None] == classes) & is_object[..., None]
    wrong = torch.where(is_label, -logits, logits).to(
        torch.promote_types(logits.dtype, torch.float)
    )
    losses = wrong.sigmoid().square() * functional.softplus(wrong)
    return torch.where(is_label, 0.25 * losses, 0.75 * losses).sum(2)


def mean_of(losses: Tensor, is_used: Tensor) -> Tensor:
    """It is 0 if none is used."""
    return torch.where(is_used, losses, 0).sum() / is_used.sum().clamp(min=1)

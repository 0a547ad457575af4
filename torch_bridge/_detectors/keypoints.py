"""Keypoint R-CNN's keypoints."""

import torch
from torch import Tensor
from torch.nn import functional

from torch_bridge._detectors.boxes import sides, take
from torch_bridge._detectors.regions import Regions
from torch_bridge._detectors.truth import GroundTruth, mean_of


def _bicubic(length: Tensor, side: int, pixels: int) -> Tensor:
    """`[K, pixels, side]` weights that resize to each length. Later pixels repeat the last."""
    pixel = torch.arange(pixels, dtype=length.dtype, device=length.device)
    length = length[:, None]
    at = torch.full_like(length, side) / length * (pixel.minimum(length - 1) + 0.5) - 0.5
    cells, start = torch.arange(side, dtype=at.dtype, device=at.device), at.floor()[..., None]
    weights = at.new_zeros(())
    for tap in (-1, 0, 1, 2):
        d = (at[..., None] - start - tap).abs()
        # Keys' kernel with a = -0.75.
        weight = (1.25 * d - 2.25) * d * d + 1 if tap in (0, 1) else -0.75 * (d - 1) * (d - 2) ** 2
        weights = weights + weight * ((start + tap).clamp(0, side - 1) == cells)
    return weights


def detect(regions: Regions, boxes: Tensor, is_used: Tensor) -> dict[str, Tensor]:
    """Each keypoint is the peak of its heat map, once that is resized to its box's pixels."""
    heat, canvas = regions.predict("keypoint", boxes, is_used), regions.canvas
    real = torch.promote_types(heat.dtype, torch.float32)
    boxes = boxes.flatten(0, 1).to(real)
    size = sides(boxes).clamp(min=1)
    pixels = size.detach().ceil()
    across, down = (
        _bicubic(pixels[:, i], heat.shape[3 - i], canvas.resized[1 - i]) for i in (0, 1)
    )
    peaks = []
    for maps in heat.to(real).unbind(1):  # In turn, since each is as large as the image for a time.
        wide = maps.detach() @ across.mT
        row = (down @ wide).amax(2).argmax(1, keepdim=True)
        column = (take(down, row) @ wide).argmax(2)
        # With no matrix product, so that OpenVINO keeps the weights' positions in float32.
        score = (take(down, row).mT * maps * take(across, column)).sum((1, 2))[:, None]
        peaks.append(torch.cat([column.to(real), row.to(real), score.to(real)], 1))
    found = torch.stack(peaks, 1)
    pixel = found[..., :2].minimum(pixels[:, None] - 1)
    points = canvas.to_image((pixel + 0.5) * (size / pixels)[:, None] + boxes[:, None, :2])
    points = functional.pad(points, (0, 1), value=1).unflatten(0, is_used.shape)
    scores = found[..., 2].unflatten(0, is_used.shape)
    return {
        "keypoints": torch.where(is_used[..., None, None], points, 0),
        "keypoints_scores": torch.where(is_used[..., None], scores, 0),
    }


def loss(
    regions: Regions, truth: GroundTruth, boxes: Tensor, rows: Tensor, is_used: Tensor
) -> Tensor:
    """The cross entropy of each heat map, with the cell that holds its keypoint."""
    heat = regions.predict("keypoint", boxes, is_used)
    side, given = heat.shape[3], truth.field("keypoints", heat.shape[1], 3)
    if not given.is_floating_point():
        raise TypeError(f"fixed_shape_loss: keypoints must be floats, got {given.dtype}")
    is_lost = (given[..., 2] > 0) & ~given.isfinite().all(-1)
    truth.refuse(is_lost.any(-1), "keypoints", "be finite where they are visible")
    given, boxes = take(given, rows), boxes[:, :, None]
    points = regions.canvas.from_image(given[..., :2])
    cells = ((points - boxes[..., :2]) * (side / sides(boxes))).floor()
    cells = torch.where(points == boxes[..., 2:], side - 1, cells)
    counts = is_used[..., None] & (given[..., 2] > 0) & ((cells >= 0) & (cells < side)).all(-1)
    wanted = torch.where(counts, cells[..., 1] * side + cells[..., 0], 0).long()
    errors = functional.cross_entropy(
        heat.flatten(0, 1).flatten(1), wanted.flatten(), reduction="none"
    )
    return mean_of(errors, counts.flatten())

"""A batch of images as a detector's backbone takes it."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from torch_bridge import _torch_private as private


@dataclass
class Canvas:
    # Normalised, resized, and padded with zeros.
    pixels: Tensor
    # The (height, width) that the images had, and that they have before the last padding.
    given: Any
    resized: Any
    # float32 `[N or 1, 2]`: the (height, width) of each image on the canvas.
    sizes: Tensor
    # `[N]` flags, if the images have sizes of their own: whether that size is possible.
    fits: Tensor | None

    def clipped(self, boxes: Tensor) -> Tensor:
        """For `[N, ..., 4]` boxes."""
        limits = self.sizes.flip(1).repeat(1, 2).to(boxes.dtype)
        return boxes.clamp(min=0).minimum(limits.view(-1, *[1] * (boxes.dim() - 2), 4))

    def _scaled(self, points: Tensor, old: Any, new: Any) -> Tensor:
        if self.fits is not None:
            return points
        ratio = (_as_tensor(new, points) / _as_tensor(old, points)).flip(0)
        return points * ratio.repeat(points.shape[-1] // 2).to(points.dtype)

    def from_image(self, points: Tensor) -> Tensor:
        """For rows of one or more (x, y)."""
        return self._scaled(points, self.given, self.resized)

    def to_image(self, points: Tensor) -> Tensor:
        return self._scaled(points, self.resized, self.given)

    def maps_from(self, backbone: Any) -> dict[str, Tensor]:
        features = backbone(self.pixels)
        return {"0": features} if isinstance(features, Tensor) else features


def _as_tensor(size: Any, like: Tensor, dtype: torch.dtype = torch.float32) -> Tensor:
    return torch.stack([like.new_full((), side, dtype=torch.int64) for side in size]).to(dtype)


def is_inside(sizes: Tensor, size: Any) -> Tensor:
    """`[N, H, W]` flags of the pixels that lie in each image."""
    rows, columns = (torch.arange(size[i], device=sizes.device) < sizes[:, i, None] for i in (0, 1))
    return rows[:, :, None] & columns[:, None]


def _resized_size(transform: Any, images: Tensor) -> list[Any]:
    sides, limits = images.shape[2:], (transform.min_size[-1], transform.max_size)
    if transform.fixed_size is not None:
        return [*transform.fixed_size[::-1]]
    if not (torch.compiler.is_exporting() and any(isinstance(n, torch.SymInt) for n in sides)):
        scale = min(limits[0] / min(sides), limits[1] / max(sides))
        return [int(side * scale) for side in sides]
    # In a tensor, since ONNX would do arithmetic on sizes in float32, and be a pixel off at times.
    given, wanted = (_as_tensor(size, images, torch.float64) for size in (sides, limits))
    scale = (wanted / torch.stack([given.amin(0), given.amax(0)])).amin(0)
    size = [side.item() for side in (given * scale).long().unbind()]
    for side in size:
        private.check(side > 1)
    return size


def _checked_sizes(caller: str, images: Tensor, sizes: Any) -> tuple[Tensor, Tensor]:
    if not isinstance(sizes, Tensor):
        sizes = torch.as_tensor(sizes)
    if sizes.shape != (images.shape[0], 2) or sizes.is_floating_point():
        raise ValueError(
            f"{caller}: image_sizes must be integers of shape [{images.shape[0]}, 2], got"
            f" {sizes.dtype} {list(sizes.shape)}"
        )
    sizes = sizes.to(images.device, torch.float32)
    fits = ((sizes >= 1) & (sizes <= _as_tensor(images.shape[2:], images))).all(1)
    if not torch.compiler.is_compiling() and not fits.all():
        raise ValueError(
            f"{caller}: each of image_sizes must be a (height, width) from 1 to"
            f" {tuple(images.shape[2:])}, got {sizes[~fits][0].long().tolist()}"
        )
    return sizes, fits


def on_canvas(caller: str, transform: Any, images: Any, sizes: Any, resize: bool = True) -> Canvas:
    if not isinstance(images, Tensor) or images.dim() != 4 or not images.is_floating_point():
        raise ValueError(f"{caller}: images must be one floating tensor [N, C, H, W]")
    pixels, given, fits = transform.normalize(images), images.shape[2:], None
    size = _resized_size(transform, images) if resize and sizes is None else given
    if sizes is None:
        pixels = functional.interpolate(pixels, size, mode="bilinear")
        sizes = _as_tensor(size, images)[None]
    else:
        sizes, fits = _checked_sizes(caller, images, sizes)
        pixels = torch.where(is_inside(sizes, given)[:, None], pixels, 0)
    step = transform.size_divisible
    below, right = ((side + step - 1) // step * step - side for side in size)
    return Canvas(functional.pad(pixels, (0, right, 0, below)), given, size, sizes, fits)

"""A batch of images as a detector's backbone takes it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from torch_bridge import _torch_private as private
from torch_bridge._typing import Ints

if TYPE_CHECKING:
    from torchvision.models.detection.transform import GeneralizedRCNNTransform


@dataclass
class Canvas:
    # Normalised, resized, and padded with zeros.
    pixels: Tensor
    # The (height, width) that the images had, and that they have before the last padding.
    given: Any
    resized: Ints
    # float32 `[N or 1, 2]`: the (height, width) of each image on the canvas.
    sizes: Tensor
    # `[N]` flags, if the images have sizes of their own: whether that size is possible.
    fits: Tensor | None
    # If each image drew one of several sizes: those, and `[N]` numbers of the ones drawn.
    choices: Sequence[Ints] = ()
    chosen: Tensor | None = None

    def clipped(self, boxes: Tensor) -> Tensor:
        """For `[N, ..., 4]` boxes."""
        limits = self.sizes.flip(1).repeat(1, 2).to(boxes.dtype)
        return boxes.clamp(min=0).minimum(limits.view(-1, *[1] * (boxes.dim() - 2), 4))

    def _scaled(self, points: Tensor, old: Tensor, new: Tensor) -> Tensor:
        if self.fits is not None:
            return points
        ratio = (new / old).flip(-1).repeat(1, points.shape[-1] // 2).to(points.dtype)
        return points * ratio.view(-1, *[1] * (points.dim() - 2), points.shape[-1])

    def from_image(self, points: Tensor) -> Tensor:
        """For rows of one or more (x, y)."""
        return self._scaled(points, _as_tensor(self.given, points), self.sizes)

    def to_image(self, points: Tensor) -> Tensor:
        return self._scaled(points, self.sizes, _as_tensor(self.given, points))

    def maps_from(self, backbone: nn.Module) -> dict[str, Tensor]:
        features = backbone(self.pixels)
        return {"0": features} if isinstance(features, Tensor) else features


def _as_tensor(size: Ints, like: Tensor, dtype: torch.dtype = torch.float32) -> Tensor:
    return torch.stack([like.new_full((), side, dtype=torch.int64) for side in size]).to(dtype)


def is_inside(sizes: Tensor, size: Ints) -> Tensor:
    """`[N, H, W]` flags of the pixels that lie in each image."""
    rows, columns = (torch.arange(size[i], device=sizes.device) < sizes[:, i, None] for i in (0, 1))
    return rows[:, :, None] & columns[:, None]


def _resized_size(
    transform: "GeneralizedRCNNTransform", images: Tensor, min_size: int
) -> list[Any]:
    sides, limits = images.shape[2:], (min_size, transform.max_size)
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


def _checked_sizes(caller: str, images: Tensor, sizes: Tensor) -> tuple[Tensor, Tensor]:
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


def _drawn_sizes(transform: "GeneralizedRCNNTransform", images: Tensor) -> tuple[list[int], Tensor]:
    """Some `min_size`s in rising order, and the number of the one that each image draws."""
    offered, count = transform.min_size, images.shape[0]
    if torch.compiler.is_compiling():  # A graph has room for the largest, drawn or not.
        return sorted(offered), torch.randint(len(offered), (count,), device=images.device)
    drawn = [transform.torch_choice(offered) for _ in range(count)]
    used = sorted({*drawn})
    return used, torch.tensor([*map(used.index, drawn)], device=images.device)


def _padded(pixels: Tensor, size: Ints, step: int) -> Tensor:
    """To the first multiples of `step` that hold `size`."""
    rows, columns = ((side + step - 1) // step * step for side in size)
    return functional.pad(pixels, (0, columns - pixels.shape[3], 0, rows - pixels.shape[2]))


def _at_random_sizes(transform: "GeneralizedRCNNTransform", pixels: Tensor) -> Canvas:
    min_sizes, chosen = _drawn_sizes(transform, pixels)
    choices, canvas = [_resized_size(transform, pixels, n) for n in min_sizes], pixels.new_zeros(())
    for number, size in enumerate(choices):
        resized = functional.interpolate(pixels, size, mode="bilinear")
        resized = _padded(resized, choices[-1], transform.size_divisible)
        canvas = torch.where(chosen[:, None, None, None] == number, resized, canvas)
    sizes = torch.stack([_as_tensor(size, pixels) for size in choices])[chosen]
    return Canvas(canvas, pixels.shape[2:], choices[-1], sizes, None, choices, chosen)


def on_canvas(
    caller: str, transform: "GeneralizedRCNNTransform", images: Tensor, sizes: Tensor | None
) -> Canvas:
    if not isinstance(images, Tensor) or images.dim() != 4 or not images.is_floating_point():
        raise ValueError(f"{caller}: images must be one floating tensor [N, C, H, W]")
    pixels, given, fits = transform.normalize(images), images.shape[2:], None
    resize = sizes is None and not (transform.training and transform._skip_resize)
    if resize and transform.training and len({*transform.min_size}) > 1:
        return _at_random_sizes(transform, pixels)
    size = _resized_size(transform, images, transform.min_size[-1]) if resize else given
    if sizes is None:
        pixels = functional.interpolate(pixels, size, mode="bilinear")
        sizes = _as_tensor(size, images)[None]
    else:
        sizes, fits = _checked_sizes(caller, images, sizes)
        pixels = torch.where(is_inside(sizes, given)[:, None], pixels, 0)
    return Canvas(_padded(pixels, size, transform.size_divisible), given, size, sizes, fits)

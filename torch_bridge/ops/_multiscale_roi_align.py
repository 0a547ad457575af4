"""`multiscale_roi_align` for PyTorch."""

import math
from collections.abc import Sequence
from typing import Any, Self

import torch
from torch import Tensor, nn
from xla_ops_ffi import ArgumentError

from torch_bridge._core.autograd import Arguments, Derivatives
from torch_bridge._core.library import Overload, define
from torch_bridge._core.namespace import DTYPE_NAMES, compute_dtype
from torch_bridge.ops._pooling import define_backward, in_layout_of
from torch_bridge.ops._roi_vmap import vmap_pooling
from torch_bridge.ops._rois import Boxes, as_rois, grouped_like, size_pair
from torch_bridge.ops._torchvision import torchvision_op
from xla_ops.extend.builtin import (
    MULTISCALE_ROI_ALIGN,
    Pooling,
    area_bounds,
    check_index_type,
    check_map_count,
)
from xla_ops.extend.checks import Size2d, bad_argument, check_float
from xla_ops.extend.launch import Launch

OP = "multiscale_roi_align"


def _pooling(
    map_shapes: Sequence[tuple[int, ...]],
    is_double: bool,
    scales: Sequence[float],
    height: int,
    width: int,
    sampling_ratio: int,
    aligned: bool,
    canonical_scale: float,
    canonical_level: float,
) -> Pooling:
    check_map_count(len(map_shapes), len(scales))
    scales = tuple(scales)
    bounds = area_bounds(scales, canonical_scale, canonical_level, is_double)
    return Pooling(tuple(map_shapes), (height, width), 1.0, sampling_ratio, aligned, scales, bounds)


def _is_double(launch: Launch, rois: Tensor, values: Sequence[Tensor]) -> bool:
    return "float64" in map(launch.xp.type_name, (rois, *values[:1]))


def _forward(launch: Launch, features: Sequence[Tensor], rois: Tensor, *settings: Any) -> Tensor:
    shapes = [level.shape for level in features]
    pooling = _pooling(shapes, _is_double(launch, rois, features), *settings)
    if features[0].ndim == 4:  # The launch refuses any other.
        check_index_type(OP, launch.xp.type_name(rois), shapes[0][0])
    return launch(MULTISCALE_ROI_ALIGN, pooling, rois, *features)[0]


def _backward(launch: Launch, args: Arguments) -> list[Tensor]:
    grad, rois, *settings, images, channels, heights, widths = args
    for sides in (heights, widths):
        check_map_count(len(sides), len(args.scales))
    shapes = [(images, channels, *plane) for plane in zip(heights, widths, strict=True)]
    pooling = _pooling(shapes, _is_double(launch, rois, [grad]), *settings)
    return [*launch(MULTISCALE_ROI_ALIGN.transpose, pooling, rois, grad)]


def _map_gradients(args: Arguments, _: object, grad: Tensor) -> dict[str, list[Tensor]]:
    images, channels, heights, widths = zip(*(level.shape for level in args.features), strict=True)
    sizes = dict(batch_size=images[0], channels=channels[0], heights=[*heights], widths=[*widths])
    grad = in_layout_of(args.features[0], grad)
    return {"features": _backward_op.by_name(args, grad=grad, **sizes)}


_SETTINGS = (
    "float[] scales, SymInt pooled_height, SymInt pooled_width, int sampling_ratio, bool aligned,"
    " float canonical_scale, float canonical_level"
)
_forward_op: Overload = define(
    f"multiscale_roi_align(Tensor[] features, Tensor rois, {_SETTINGS}) -> Tensor",
    _forward,
    derivatives=Derivatives(
        _map_gradients,
        lambda args, _, dots: _forward_op.by_name(args, features=dots.features),
        keeps=("rois",),
    ),
    vmap=vmap_pooling,
)
_backward_op = define_backward(
    f"_multiscale_roi_align_backward(Tensor grad, Tensor rois, {_SETTINGS},"
    " SymInt batch_size, SymInt channels, SymInt[] heights, SymInt[] widths) -> Tensor[]",
    _backward,
    lambda args, *cotangents: _forward_op.by_name(args, features=cotangents),
)


def _in_one_type(features: Sequence[Tensor]) -> list[Tensor]:
    """Autocast leaves some levels of a pyramid in float32, such as those that end in a norm."""
    if all(level.dtype == features[0].dtype for level in features):
        return list(features)
    for level in features:
        check_float(OP, "input", DTYPE_NAMES[level.dtype])
    return [level.to(compute_dtype(*features)) for level in features]


@torch.fx.wrap
def multiscale_roi_align(
    features: Sequence[Tensor],
    boxes: Boxes,
    output_size: Size2d,
    scales: Sequence[float],
    sampling_ratio: int = -1,
    aligned: bool = False,
    canonical_scale: float = 224,
    canonical_level: float = 4,
    *,
    valid: Tensor | Sequence[Tensor] | None = None,
) -> Tensor:
    """`roi_align` on a feature pyramid: each box reads the one map that suits its size.

    Args:
        features: A list of maps, finest first, with one batch size and channel count. The result
            has the first one's type.
        boxes: `[K, 5]` rows of `(batch index, x1, y1, x2, y2)`; or a list with one `[L, 4]` tensor
            an image; or `[N, K, 4]`. Batch index -1 marks padding. They get no gradient.
        output_size: The bins of a box, `(PH, PW)` or one number for both.
        scales: Each map's `spatial_scale`. Its level is `-log2(scale)`.
        sampling_ratio: Samples along each side of a bin. 0 or less takes about one a pixel.
        aligned: Shifts boxes by half a pixel, so that pixel `i` covers `[i, i + 1)`.
        canonical_scale: The side of a square box that reads `canonical_level`. A box of twice the
            side reads the next level.
        canonical_level: The level that such a box reads.
        valid: One flag a box. The others are padding.

    Returns:
        `[K, C, PH, PW]`, or `[N, K, C, PH, PW]` for boxes with a batch axis, in the input's type.
        Padding gives zeros. A box that is not finite gives NaN.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument. A batch index
            outside the batch raises on the CPU, and gives NaN on a GPU.

    Examples:
        >>> maps = [torch.zeros((1, 1, 32, 32)), torch.ones((1, 1, 16, 16))]
        >>> boxes = torch.tensor([[0.0, 0, 0, 64, 64], [0, 0, 0, 240, 240]])
        >>> ops.multiscale_roi_align(maps, boxes, 1, [1 / 8, 1 / 16], 2).flatten().tolist()
        [0.0, 1.0]
    """
    if not isinstance(features, (list, tuple)):
        raise bad_argument(OP, "features", "be a list of maps", type(features).__name__)
    check_map_count(len(features), len(scales))
    rois = as_rois(OP, boxes, features[0])
    if valid is not None:
        flags = valid if isinstance(valid, Tensor) else torch.cat(list(valid))
        shape = boxes.shape[:-1] if isinstance(boxes, Tensor) else rois.shape[:-1]
        if flags.dtype != torch.bool or flags.shape != shape:
            got = f"{flags.dtype} {list(flags.shape)}"
            raise bad_argument(OP, "valid", f"be boolean with shape {list(shape)}", got)
        rois = torch.where(flags.flatten()[:, None], rois, -1.0)
    size = size_pair(OP, "output_size", output_size)
    settings = sampling_ratio, aligned, canonical_scale, canonical_level
    pooled = _forward_op.op(_in_one_type(features), rois, list(scales), *size, *settings)
    dtype = features[0].dtype
    return grouped_like(boxes, pooled if pooled.dtype == dtype else pooled.to(dtype))


@torch.fx.wrap
def _named_maps(x: dict[str, Tensor], names: list[str]) -> list[Tensor]:
    features: list[Tensor] = []
    for name, level in x.items():  # TorchScript has no comprehension with a condition.
        if name in names:
            features.append(level)
    if len(features) == 0:
        raise ArgumentError(f"MultiScaleRoIAlign: x must hold one of {names}, got {list(x.keys())}")
    return features


@torch.fx.wrap
def _scales_of(features: list[Tensor], image_shapes: list[tuple[int, int]]) -> list[float]:
    if len(image_shapes) == 0:
        raise ArgumentError("MultiScaleRoIAlign: image_shapes must not be empty, got []")
    tallest = max([shape[0] for shape in image_shapes])
    return [2.0 ** round(math.log(level.shape[-2] / tallest, 2.0)) for level in features]


class MultiScaleRoIAlign(nn.Module):
    """A module: `layer(maps, boxes, image_shapes)` calls `multiscale_roi_align` on a dict of maps.

    `image_shapes` has each image's `(height, width)`. The first call settles each map's scale: its
    height over that of the tallest image, rounded to a power of two.

    Args:
        featmap_names: The keys of the maps to pool from.
        output_size: The bins of a box, `(PH, PW)` or one number for both.
        sampling_ratio: Samples along each side of a bin. 0 or less takes about one a pixel.
        canonical_scale: The side of a square box that reads `canonical_level`.
        canonical_level: The level that such a box reads.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> maps = {"fine": torch.ones(1, 8, 16, 16), "coarse": torch.ones(1, 8, 8, 8)}
        >>> layer = ops.MultiScaleRoIAlign(["fine", "coarse"], 7, 2)
        >>> layer(maps, [torch.tensor([[0.0, 0, 30, 30]])], [(64, 64)]).shape
        torch.Size([1, 8, 7, 7])
    """

    scales: list[float] | None

    def __new__(cls, *_: object, **__: object) -> Self:
        # torchvision's detectors take only instances of its class. It is slow to import, so it
        # becomes our base when the first of ours is made.
        if MultiScaleRoIAlign.__base__ is nn.Module and (
            stock := torchvision_op("MultiScaleRoIAlign")
        ):
            MultiScaleRoIAlign.__bases__ = (stock,)
        return super().__new__(cls)

    def __init__(
        self,
        featmap_names: list[str],
        output_size: Size2d,
        sampling_ratio: int,
        *,
        canonical_scale: int = 224,
        canonical_level: int = 4,
    ) -> None:
        nn.Module.__init__(self)
        self.featmap_names = featmap_names
        self.output_size = size_pair("MultiScaleRoIAlign", "output_size", output_size)
        self.sampling_ratio = sampling_ratio
        self.canonical_scale = canonical_scale
        self.canonical_level = canonical_level
        self.scales = None

    __new__.__wrapped__ = __init__  # type: ignore[attr-defined]  # For `inspect.signature`.

    def forward(
        self,
        x: dict[str, Tensor],
        boxes: Tensor | list[Tensor],
        image_shapes: list[tuple[int, int]],
    ) -> Tensor:
        features = _named_maps(x, self.featmap_names)
        scales = self.scales
        if scales is None:
            scales = _scales_of(features, image_shapes)
            self.scales = scales
        return multiscale_roi_align(
            features,
            boxes,
            self.output_size,
            scales,
            self.sampling_ratio,
            False,
            self.canonical_scale,
            self.canonical_level,
        )

    def extra_repr(self) -> str:
        names = ("featmap_names", "output_size", "sampling_ratio")
        return ", ".join(f"{name}={getattr(self, name)}" for name in names)

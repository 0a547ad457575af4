"""`multiscale_roi_align` for PyTorch."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from jax import Array
from torch import Tensor, nn

import xla_ops
from torch_bridge._aten.exact import compute_dtype
from torch_bridge._aten.kernels import FORMS
from torch_bridge._aten.rois import BILINEAR_MEAN
from torch_bridge._autograd import Derivatives
from torch_bridge._launch import Launch, spec_of
from torch_bridge._library import define
from torch_bridge.ops._roi_vmap import vmap_pooling, vmap_spreading
from torch_bridge.ops._rois import (
    Boxes,
    as_rois,
    grouped_like,
    in_layout_of,
    run_roi_kernel,
    size_pair,
)
from xla_ops._checks import Size2d, bad_argument, check_float
from xla_ops._kernel import Params
from xla_ops._multiscale_roi_align import (
    MULTISCALE,
    MULTISCALE_BACKWARD,
    OP,
    area_bounds,
    check_map_count,
)


def _params(
    features: Tensor,
    rois: Tensor,
    scales: list[float],
    rows: int,
    columns: int,
    sampling_ratio: int,
    aligned: bool,
    canonical_scale: float,
    canonical_level: float,
) -> Params:
    in_double = torch.float64 in (features.dtype, rois.dtype)
    return {
        "scales": scales,
        "area_bounds": area_bounds(tuple(scales), canonical_scale, canonical_level, in_double),
        "output_size": (rows, columns),
        "sampling_ratio": sampling_ratio,
        "aligned": aligned,
    }


def _forward(launch: Launch, features: list[Tensor], rois: Tensor, *settings: Any) -> Tensor:
    check_map_count(len(features), len(settings[0]))
    params = _params(features[0], rois, *settings)
    return run_roi_kernel(launch, OP, MULTISCALE, rois, features, params)[0]


def _backward(launch: Launch, grad: Tensor, rois: Tensor, *args: Any) -> list[Tensor]:
    *settings, images, channels, heights, widths = args
    for sides in (heights, widths):
        check_map_count(len(sides), len(settings[0]))
    shapes = [(images, channels, *sides) for sides in zip(heights, widths, strict=True)]
    params = _params(grad, rois, *settings) | {"map_shapes": shapes}
    return run_roi_kernel(launch, OP, MULTISCALE_BACKWARD, rois, [grad], params)


def _map_gradients(args: list[Any], grad: Tensor) -> dict[int, list[Tensor]]:
    features, *rest = args
    heights, widths = ([level.shape[axis] for level in features] for axis in (2, 3))
    grad = in_layout_of(features[0], grad)
    return {0: _backward_op(grad, *rest, *features[0].shape[:2], heights, widths)}


_SETTINGS = (
    "float[] scales, SymInt pooled_height, SymInt pooled_width, int sampling_ratio, bool aligned,"
    " float canonical_scale, float canonical_level"
)


def _in_jax(maps: Any, rois: Array, scales: Any, rows: int, columns: int, *rest: Any) -> Array:
    return xla_ops.multiscale_roi_align(maps, rois, (rows, columns), scales, *rest)


FORMS[MULTISCALE], FORMS[MULTISCALE_BACKWARD] = BILINEAR_MEAN.forward, BILINEAR_MEAN.backward

_forward_op: Any = define(
    f"{OP}(Tensor[] features, Tensor rois, {_SETTINGS}) -> Tensor",
    _forward,
    Derivatives(_map_gradients, lambda args, dots: _forward_op(dots[0], *args[1:]), keeps=(1,)),
    vmap=vmap_pooling,
    in_jax=_in_jax,
)

_backward_op: Any = define(
    f"_{OP}_backward(Tensor grad, Tensor rois, {_SETTINGS},"
    " SymInt batch_size, SymInt channels, SymInt[] heights, SymInt[] widths) -> Tensor[]",
    _backward,
    Derivatives(
        lambda args, *cotangents: {0: _forward_op(cotangents, *args[1:-4])},
        lambda args, dots: _backward_op(dots[0], *args[1:]),
        keeps=(1,),
    ),
    vmap=vmap_spreading(batch_size_at=-4),
)


def _in_one_type(features: Sequence[Tensor]) -> list[Tensor]:
    """Autocast leaves some levels of a pyramid in float32, such as those that end in a norm."""
    if all(level.dtype == features[0].dtype for level in features):
        return list(features)
    for level in features:
        check_float(OP, "input", spec_of(level))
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
        scales: Each map's `spatial_scale`. Its level is `-log2(scale)`.
        canonical_scale: The side of a square box that reads `canonical_level`. A box of twice the
            side reads the next level.
        valid: One flag a box. The others are padding.

    The other arguments and the result are as in `roi_align`.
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
    pooled = _forward_op(_in_one_type(features), rois, list(scales), *size, *settings)
    return grouped_like(boxes, pooled.to(features[0].dtype))


class MultiScaleRoIAlign(nn.Module):
    """`multiscale_roi_align` on the named maps of a dict.

    The first call settles each map's scale: its height over that of the tallest image, rounded to
    a power of two.
    """

    def __init__(
        self,
        featmap_names: list[str],
        output_size: Size2d,
        sampling_ratio: int,
        *,
        canonical_scale: int = 224,
        canonical_level: int = 4,
    ) -> None:
        super().__init__()
        self.featmap_names = featmap_names
        self.output_size = size_pair("MultiScaleRoIAlign", "output_size", output_size)
        self.sampling_ratio = sampling_ratio
        self.canonical_scale = canonical_scale
        self.canonical_level = canonical_level
        self.scales: list[float] | None = None

    def forward(
        self, x: Mapping[str, Tensor], boxes: Boxes, image_shapes: Sequence[tuple[int, int]]
    ) -> Tensor:
        features = [level for name, level in x.items() if name in self.featmap_names]
        if not features:
            raise bad_argument(
                "MultiScaleRoIAlign", "x", f"hold one of {self.featmap_names}", list(x)
            )
        if self.scales is None:
            if not image_shapes:
                raise bad_argument(
                    "MultiScaleRoIAlign", "image_shapes", "not be empty", image_shapes
                )
            tallest = max(shape[0] for shape in image_shapes)
            self.scales = [2.0 ** round(math.log2(level.shape[-2] / tallest)) for level in features]
        canonical = self.canonical_scale, self.canonical_level
        return multiscale_roi_align(
            features, boxes, self.output_size, self.scales, self.sampling_ratio, False, *canonical
        )

    def extra_repr(self) -> str:
        names = ("featmap_names", "output_size", "sampling_ratio")
        return ", ".join(f"{name}={getattr(self, name)}" for name in names)

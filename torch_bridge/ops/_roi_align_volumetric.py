"""`roi_align_volumetric` for PyTorch."""

import torch
from torch import Tensor

from torch_bridge._core.autograd import Arguments, Derivatives
from torch_bridge._core.library import Overload, define
from torch_bridge.ops._pooling import define_backward, in_layout_of
from torch_bridge.ops._roi_vmap import vmap_pooling
from torch_bridge.ops._rois import Boxes, as_rois, as_size, grouped_like
from xla_ops.extend.builtin import ROI_ALIGN_VOLUMETRIC, Pooling, check_index_type
from xla_ops.extend.checks import Size3d, triple
from xla_ops.extend.launch import Launch

OP = ROI_ALIGN_VOLUMETRIC.name
_SETTINGS = (
    "float spatial_scale, SymInt pooled_depth, SymInt pooled_height, SymInt pooled_width,"
    " int sampling_ratio, bool aligned"
)
_SIZES = "batch_size", "channels", "depth", "height", "width"


def _pooling(args: Arguments, shape: tuple[int, ...]) -> Pooling:
    bins = args.pooled_depth, args.pooled_height, args.pooled_width
    return Pooling((shape,), bins, args.spatial_scale, args.sampling_ratio, args.aligned)


def _pool(launch: Launch, *given: object) -> Tensor:
    args: Arguments = _op.arguments(*given)
    if args.input.ndim == 5:  # The launch refuses any other.
        check_index_type(OP, launch.xp.type_name(args.rois), args.input.shape[0])
    return launch(ROI_ALIGN_VOLUMETRIC, _pooling(args, args.input.shape), args.rois, args.input)[0]


def _spread(launch: Launch, args: Arguments) -> Tensor:
    pooling = _pooling(args, tuple(getattr(args, name) for name in _SIZES))
    return launch(ROI_ALIGN_VOLUMETRIC.transpose, pooling, args.rois, args.grad)[0]


def _gradient(args: Arguments, _: object, grad: Tensor) -> dict[str, Tensor]:
    sizes = dict(zip(_SIZES, args.input.shape, strict=True))
    return {"input": _backward_op.by_name(args, grad=in_layout_of(args.input, grad), **sizes)}


_backward_op = define_backward(
    f"_{OP}_backward(Tensor grad, Tensor rois, {_SETTINGS}, SymInt {', SymInt '.join(_SIZES)})"
    " -> Tensor",
    _spread,
    lambda args, cotangent: _op.by_name(args, input=cotangent),
)
_op: Overload = define(
    f"{OP}(Tensor input, Tensor rois, {_SETTINGS}) -> Tensor",
    _pool,
    derivatives=Derivatives(
        _gradient, lambda args, _, dots: _op.by_name(args, input=dots.input), ("rois",)
    ),
    vmap=vmap_pooling,
)


@torch.fx.wrap
def roi_align_volumetric(
    input: Tensor,
    boxes: Boxes,
    output_size: Size3d,
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
    aligned: bool = False,
) -> Tensor:
    """Crops each box from a volume and resamples it trilinearly to a fixed size.

    Args:
        input: `[N, C, D, H, W]`. A `channels_last_3d` input gives such a result.
        boxes: `[K, 7]` rows of `(batch index, x1, y1, z1, x2, y2, z2)`; or a list with one `[L, 6]`
            tensor a volume; or `[N, K, 6]`. x runs along `W`, and z along `D`. Batch index -1
            marks padding. They get no gradient.
        output_size: The bins of a box, `(PD, PH, PW)` or one number for all.
        spatial_scale: Takes box coordinates to the volume's.
        sampling_ratio: Samples along each side of a bin. 0 or less takes about one a voxel.
        aligned: Shifts boxes by half a voxel, so that voxel `i` covers `[i, i + 1)`.

    Returns:
        `[K, C, PD, PH, PW]`, or `[N, K, C, PD, PH, PW]` for boxes with a batch axis, in the input's
        type. Padding gives zeros. A box that is not finite gives NaN.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument. A batch index
            outside the batch raises on the CPU, and gives NaN on a GPU.

    Examples:
        >>> volume, box = torch.arange(8.0).reshape(1, 1, 2, 2, 2), [0.0, 0, 0, 0, 2, 2, 2]
        >>> ops.roi_align_volumetric(volume, torch.tensor([box]), 1, aligned=True).item()
        3.5
    """
    bins, rois = triple(OP, "output_size", output_size, as_size), as_rois(OP, boxes, input, 6)
    return grouped_like(boxes, _op(input, rois, spatial_scale, *bins, sampling_ratio, aligned))

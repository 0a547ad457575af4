"""`ps_roi_align` and `ps_roi_pool` for PyTorch."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from torch_bridge import _torch_private as private
from torch_bridge._core.autograd import Arguments, Derivatives
from torch_bridge._core.direct import Direct
from torch_bridge._core.library import Overload, define
from torch_bridge.ops._modules import RoiModule
from torch_bridge.ops._pooling import (
    BINS,
    MAP_SIZES,
    define_backward,
    input_gradient,
    pool,
    pool_backward,
)
from torch_bridge.ops._roi_vmap import vmap_pooling
from torch_bridge.ops._rois import Boxes, as_rois, grouped_like, size_pair
from xla_ops.extend.arrays import Spec
from xla_ops.extend.builtin import PS_ROI_ALIGN, PS_ROI_POOL
from xla_ops.extend.checks import Size2d, check_shape
from xla_ops.extend.launch import Launch
from xla_ops.extend.operator import Operator


def _define(operator: Operator, settings: str) -> Callable[..., Tensor]:
    name = operator.name

    def forward(launch: Launch, input: Tensor, *args: Any) -> tuple[Tensor, Tensor]:
        """With the input channel of each result, which follows from the shape."""
        pooled, xp = pool(operator, launch, input, *args), launch.xp
        channels = xp.arange(input.shape[1], input, "int32")
        return pooled, xp.tiled(channels.reshape(pooled.shape[1:]), pooled.shape)

    def backward(launch: Launch, args: Arguments) -> Tensor:
        mapping = Spec(args.channel_mapping.shape, "int32")
        check_shape(name, "channel_mapping", mapping, args.grad.shape)
        return pool_backward(operator.transpose, launch, args)

    backward_op = define_backward(
        f"_{name}_backward(Tensor grad, Tensor rois, Tensor channel_mapping, {settings},"
        f" {MAP_SIZES}) -> Tensor",
        backward,
        lambda args, cotangent: op.by_name(args, input=cotangent)[0],
        "channel_mapping",
    )
    derivatives = Derivatives(
        lambda args, kept, grad, _: input_gradient(
            backward_op, args, grad, channel_mapping=kept[0]
        ),
        lambda args, _, dots: (op.by_name(args, input=dots.input)[0], None),
        keeps=("rois",),
        keeps_results=(1,),
    )
    schema = f"{name}(Tensor input, Tensor rois, {settings}) -> (Tensor, Tensor)"
    op: Overload = define(schema, forward, derivatives=derivatives, vmap=vmap_pooling)

    # The public functions drop the channel mapping, so a direct call does not make one.
    values = Direct(
        name,
        functools.partial(pool, operator),
        private.schema_of(op.op).arguments,
        op.arguments,
        Derivatives(
            lambda args, _, grad: input_gradient(
                backward_op, args, grad, channel_mapping=grad.detach()
            ),
            derivatives.tangents,
            derivatives.keeps,
        ),
    )

    def pooled(*args: object) -> Tensor:
        result = None if torch.compiler.is_dynamo_compiling() else values(args)
        return op.op(*args)[0] if result is None else result

    return pooled


_align_op = _define(PS_ROI_ALIGN, f"{BINS}, int sampling_ratio")
_pool_op = _define(PS_ROI_POOL, BINS)


@torch.fx.wrap
def ps_roi_align(
    input: Tensor,
    boxes: Boxes,
    output_size: Size2d,
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
) -> Tensor:
    """R-FCN's position-sensitive `roi_align`, in which each bin has channels of its own.

    Result `(c, p, q)` reads channel `(c * PH + p) * PW + q`. Boxes are always aligned.

    Args:
        input: `[N, C, H, W]`. A `channels_last` input gives a `channels_last` result.
        boxes: `[K, 5]` rows of `(batch index, x1, y1, x2, y2)`; or a list with one `[L, 4]` tensor
            an image; or `[N, K, 4]`. Batch index -1 marks padding. They get no gradient.
        output_size: The bins of a box, `(PH, PW)` or one number for both.
        spatial_scale: Takes box coordinates to the map's.
        sampling_ratio: Samples along each side of a bin. 0 or less takes about one a pixel.

    Returns:
        `[K, C / (PH * PW), PH, PW]`, or `[N, K, C / (PH * PW), PH, PW]` for boxes with a batch
        axis, in the input's type. Padding gives zeros. A box that is not finite gives NaN.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument. A batch index
            outside the batch raises on the CPU, and gives NaN on a GPU.

    Examples:
        >>> maps = torch.ones((1, 4, 6, 6)) * torch.arange(4.0).reshape(4, 1, 1)
        >>> ops.ps_roi_align(maps, torch.tensor([[0.0, 1, 1, 5, 5]]), 2).tolist()
        [[[[0.0, 1.0], [2.0, 3.0]]]]
    """
    size = size_pair("ps_roi_align", "output_size", output_size)
    rois = as_rois("ps_roi_align", boxes, input)
    return grouped_like(boxes, _align_op(input, rois, spatial_scale, *size, sampling_ratio))


@torch.fx.wrap
def ps_roi_pool(
    input: Tensor, boxes: Boxes, output_size: Size2d, spatial_scale: float = 1.0
) -> Tensor:
    """R-FCN's position-sensitive pooling: the mean of each bin's whole pixels, or 0 for none.

    Result `(c, p, q)` reads channel `(c * PH + p) * PW + q`.

    Args:
        input: `[N, C, H, W]`. A `channels_last` input gives a `channels_last` result.
        boxes: `[K, 5]` rows of `(batch index, x1, y1, x2, y2)`; or a list with one `[L, 4]` tensor
            an image; or `[N, K, 4]`. Batch index -1 marks padding. They get no gradient.
        output_size: The bins of a box, `(PH, PW)` or one number for both.
        spatial_scale: Takes box coordinates to the map's.

    Returns:
        `[K, C / (PH * PW), PH, PW]`, or `[N, K, C / (PH * PW), PH, PW]` for boxes with a batch
        axis, in the input's type. Padding gives zeros. A box that is not finite gives NaN.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument. A batch index
            outside the batch raises on the CPU, and gives NaN on a GPU.

    Examples:
        >>> maps = torch.ones((1, 4, 6, 6)) * torch.arange(4.0).reshape(4, 1, 1)
        >>> ops.ps_roi_pool(maps, torch.tensor([[0.0, 1, 1, 5, 5]]), 2).tolist()
        [[[[0.0, 1.0], [2.0, 3.0]]]]
    """
    size = size_pair("ps_roi_pool", "output_size", output_size)
    rois = as_rois("ps_roi_pool", boxes, input)
    return grouped_like(boxes, _pool_op(input, rois, spatial_scale, *size))


class PSRoIAlign(RoiModule):
    """A module: `layer(input, rois)` calls `ps_roi_align`, which has the shapes and errors.

    Args:
        output_size: The bins of a box, `(PH, PW)` or one number for both.
        spatial_scale: Takes box coordinates to the map's.
        sampling_ratio: Samples along each side of a bin. 0 or less takes about one a pixel.

    Examples:
        >>> layer = ops.PSRoIAlign(2, 1.0, 2)
        >>> layer(torch.ones(1, 8, 6, 6), torch.tensor([[0.0, 0, 0, 4, 4]])).shape
        torch.Size([1, 2, 2, 2])
    """

    def __init__(self, output_size: Size2d, spatial_scale: float, sampling_ratio: int) -> None:
        super().__init__(
            output_size=output_size,
            spatial_scale=spatial_scale,
            sampling_ratio=sampling_ratio,
        )

    def forward(self, input: Tensor, rois: Tensor | list[Tensor]) -> Tensor:
        return ps_roi_align(input, rois, self.output_size, self.spatial_scale, self.sampling_ratio)


class PSRoIPool(RoiModule):
    """A module: `layer(input, rois)` calls `ps_roi_pool`, which has the shapes and errors.

    Args:
        output_size: The bins of a box, `(PH, PW)` or one number for both.
        spatial_scale: Takes box coordinates to the map's.

    Examples:
        >>> layer = ops.PSRoIPool(2, 1.0)
        >>> layer(torch.ones(1, 8, 6, 6), torch.tensor([[0.0, 0, 0, 4, 4]])).shape
        torch.Size([1, 2, 2, 2])
    """

    def __init__(self, output_size: Size2d, spatial_scale: float) -> None:
        super().__init__(output_size=output_size, spatial_scale=spatial_scale)

    def forward(self, input: Tensor, rois: Tensor | list[Tensor]) -> Tensor:
        return ps_roi_pool(input, rois, self.output_size, self.spatial_scale)

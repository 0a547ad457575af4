"""`roi_pool` for PyTorch."""

import functools

import torch
from torch import Tensor

from torch_bridge._core.autograd import Arguments, Derivatives
from torch_bridge._core.library import Overload, define
from torch_bridge._core.namespace import TORCH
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
from xla_ops.extend.builtin import ROI_POOL, ROI_POOL_AT, ROI_POOL_VALUES
from xla_ops.extend.checks import Size2d

_pool, _values = functools.partial(pool, ROI_POOL), functools.partial(pool, ROI_POOL_VALUES)


def _at_argmax(input: Tensor, args: Arguments, argmax: Tensor) -> Tensor:
    return ROI_POOL_AT.reference(TORCH, None, args.rois.detach(), input, argmax)[0]


def _argmax_again(args: Arguments) -> Tensor:
    return _forward_op(*args._replace(input=args.input.detach()))[1]


# A bin is input[argmax]. So its gradient is added at argmax, and its tangent is read from there.
_backward_op = define_backward(
    f"_roi_pool_backward(Tensor grad, Tensor rois, Tensor argmax, {BINS}, {MAP_SIZES}) -> Tensor",
    lambda launch, args: pool_backward(ROI_POOL_AT.transpose, launch, args, args.argmax),
    lambda args, cotangent: _at_argmax(cotangent, args, args.argmax),
    "argmax",
)
_forward_op: Overload = define(
    f"roi_pool(Tensor input, Tensor rois, {BINS}) -> (Tensor, Tensor)",
    _pool,
    derivatives=Derivatives(
        lambda args, kept, grad, _: input_gradient(_backward_op, args, grad, argmax=kept[0]),
        lambda args, kept, dots: (_at_argmax(dots.input, args, kept[0]), None),
        keeps=("rois",),
        keeps_results=(1,),
    ),
    vmap=vmap_pooling,
    # XLA drops the second call if nothing reads the argmax.
    in_jax=lambda *args: (_values(*args), _pool(*args)[1]),
)
_values_op: Overload = define(
    f"roi_pool_values(Tensor input, Tensor rois, {BINS}) -> Tensor",
    _values,
    derivatives=Derivatives(
        lambda args, _, grad: input_gradient(_backward_op, args, grad, argmax=_argmax_again(args)),
        lambda args, _, dots: _at_argmax(dots.input, args, _argmax_again(args)),
        keeps=("input", "rois"),
    ),
    vmap=vmap_pooling,
)


@torch.fx.wrap
def roi_pool(
    input: Tensor, boxes: Boxes, output_size: Size2d, spatial_scale: float = 1.0
) -> Tensor:
    """Rounds each box to whole pixels, and takes the maximum of each of its bins.

    NaN pixels are skipped, and a bin with no other pixel gives 0. The first maximum in row-major
    order gets the gradient.

    Args:
        input: `[N, C, H, W]`. A `channels_last` input gives a `channels_last` result.
        boxes: `[K, 5]` rows of `(batch index, x1, y1, x2, y2)`; or a list with one `[L, 4]` tensor
            an image; or `[N, K, 4]`. Batch index -1 marks padding. They get no gradient.
        output_size: The bins of a box, `(PH, PW)` or one number for both.
        spatial_scale: Takes box coordinates to the map's.

    Returns:
        `[K, C, PH, PW]`, or `[N, K, C, PH, PW]` for boxes with a batch axis, in the input's type.
        Padding gives zeros. A box that is not finite gives NaN.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument. A batch index
            outside the batch raises on the CPU, and gives NaN on a GPU.

    Examples:
        >>> image = torch.arange(16.0).reshape(1, 1, 4, 4)
        >>> ops.roi_pool(image, torch.tensor([[0.0, 0, 0, 3, 3]]), 2).tolist()
        [[[[5.0, 7.0], [13.0, 15.0]]]]
    """
    size = size_pair("roi_pool", "output_size", output_size)
    args = input, as_rois("roi_pool", boxes, input), spatial_scale, *size
    # `jit.trace` checks that it records the same again under `no_grad`.
    training = (input.requires_grad and torch.is_grad_enabled()) or torch.jit.is_tracing()
    return grouped_like(boxes, _forward_op(*args)[0] if training else _values_op(*args))


class RoIPool(RoiModule):
    """A module: `layer(input, rois)` calls `roi_pool`, which has the shapes and errors.

    Args:
        output_size: The bins of a box, `(PH, PW)` or one number for both.
        spatial_scale: Takes box coordinates to the map's.

    Examples:
        >>> layer = ops.RoIPool(2, 1.0)
        >>> layer(torch.ones(1, 8, 6, 6), torch.tensor([[0.0, 0, 0, 4, 4]])).shape
        torch.Size([1, 8, 2, 2])
    """

    def __init__(self, output_size: Size2d, spatial_scale: float) -> None:
        super().__init__(output_size=output_size, spatial_scale=spatial_scale)

    def forward(self, input: Tensor, rois: Tensor | list[Tensor]) -> Tensor:
        return roi_pool(input, rois, self.output_size, self.spatial_scale)

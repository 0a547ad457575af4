"""`roi_pool` for PyTorch."""

import functools
from typing import Any

import torch
from torch import Tensor

from torch_bridge._core.autograd import Derivatives
from torch_bridge._core.library import define
from torch_bridge._core.namespace import TORCH
from torch_bridge.ops._modules import RoiModule
from torch_bridge.ops._pooling import BINS, MAP_SIZES, define_backward, input_gradient, pool, spread
from torch_bridge.ops._roi_vmap import vmap_pooling
from torch_bridge.ops._rois import Boxes, as_rois, grouped_like, size_pair
from xla_ops._door import Size2d, registry

_RECORD: Any = registry.operators["roi_pool"]
_VALUES, _READER = registry.operators["roi_pool_values"], _RECORD.derivative.reader
_BACKWARD = _READER.derivative.transpose
_pool, _values = functools.partial(pool, _RECORD), functools.partial(pool, _VALUES)


def _at_argmax(input: Tensor, args: Any, argmax: Tensor) -> Tensor:
    return _READER.plain(TORCH, None, args.rois.detach(), input, argmax)[0]


def _argmax_again(args: Any) -> Tensor:
    return _forward_op(*args._replace(input=args.input.detach()))[1]


_backward_op = define_backward(
    f"_roi_pool_backward(Tensor grad, Tensor rois, Tensor argmax, {BINS}, {MAP_SIZES}) -> Tensor",
    lambda launch, args: spread(_BACKWARD, launch, args, args.argmax),
    lambda args, cotangent: _at_argmax(cotangent, args, args.argmax),
    "argmax",
)
_forward_op: Any = define(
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
_values_op: Any = define(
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

    The arguments and the result are as in `roi_align`. NaN pixels are skipped, and a bin with no
    other pixel gives 0. The first maximum in row-major order gets the gradient.
    """
    size = size_pair("roi_pool", "output_size", output_size)
    args = input, as_rois("roi_pool", boxes, input), spatial_scale, *size
    # `jit.trace` checks that it records the same again under `no_grad`.
    training = (input.requires_grad and torch.is_grad_enabled()) or torch.jit.is_tracing()
    return grouped_like(boxes, _forward_op(*args)[0] if training else _values_op(*args))


class RoIPool(RoiModule):
    """`roi_pool` as a module."""

    def __init__(self, output_size: Size2d, spatial_scale: float) -> None:
        super().__init__(output_size=output_size, spatial_scale=spatial_scale)

    def forward(self, input: Tensor, rois: Tensor | list[Tensor]) -> Tensor:
        return roi_pool(input, rois, self.output_size, self.spatial_scale)

"""Defines a RoI operator and its backward operator. Each is the other's transpose."""

import functools
from collections.abc import Callable

from torch import Tensor

from torch_bridge._core.autograd import Arguments, Derivatives, Unkept
from torch_bridge._core.direct import Results
from torch_bridge._core.launch import is_channels_last
from torch_bridge._core.library import Overload, define
from torch_bridge.ops._roi_vmap import vmap_backward, vmap_pooling
from xla_ops.extend.arrays import Array
from xla_ops.extend.builtin import Pooling, check_index_type
from xla_ops.extend.launch import Launch
from xla_ops.extend.operator import Operator

# The parts of schemas.
BINS = "float spatial_scale, SymInt pooled_height, SymInt pooled_width"
MAP_SIZES = "SymInt batch_size, SymInt channels, SymInt height, SymInt width"


def pool(
    operator: Operator,
    launch: Launch,
    input: Tensor,
    rois: Tensor,
    spatial_scale: float,
    pooled_height: int,
    pooled_width: int,
    sampling_ratio: int = 0,
    aligned: bool = True,
) -> Array:
    if input.ndim == 4:  # The launch refuses any other.
        check_index_type(operator.public_names[0], launch.xp.type_name(rois), input.shape[0])
    size = pooled_height, pooled_width
    pooling = Pooling((input.shape,), size, spatial_scale, sampling_ratio, aligned)
    results = launch(operator, pooling, rois, input)
    return results[0] if len(results) == 1 else tuple(results)


def pool_backward(
    backward: Operator, launch: Launch, args: Arguments, *more_operands: Tensor
) -> Tensor:
    shape = args.batch_size, args.channels, args.height, args.width
    options = getattr(args, "sampling_ratio", 0), getattr(args, "aligned", True)
    pooling = Pooling(
        (shape,), (args.pooled_height, args.pooled_width), args.spatial_scale, *options
    )
    return launch(backward, pooling, args.rois, args.grad, *more_operands)[0]


def in_layout_of(features: Tensor | Unkept, grad: Tensor) -> Tensor:
    """A backward operator's result has its gradient's layout, which should be the input's."""
    if not is_channels_last(features):
        return grad.contiguous()
    return grad.movedim(1, -1).contiguous().movedim(-1, 1)


def input_gradient(
    backward_op: Overload, args: Arguments, grad: Tensor, **others: object
) -> dict[str, Tensor]:
    others["batch_size"], others["channels"], others["height"], others["width"] = args.input.shape
    return {"input": backward_op.by_name(args, grad=in_layout_of(args.input, grad), **others)}


def define_backward(
    schema: str, compute: Callable[..., Results], transpose: Callable[..., Tensor], *keeps: str
) -> Overload:
    """`compute(launch, args)` and `transpose(args, *cotangents)` get its named arguments."""
    derivatives = Derivatives(
        lambda args, _, *cotangents: {"grad": transpose(args, *cotangents)},
        lambda args, _, dots: op.by_name(args, grad=dots.grad),
        ("rois", *keeps),
    )
    op: Overload = define(
        schema,
        lambda launch, *args: compute(launch, op.arguments(*args)),
        derivatives=derivatives,
        vmap=vmap_backward,
    )
    return op


def define_align(operator: Operator, settings: str) -> Overload:
    """`settings` are the arguments that follow those of the bins."""
    backward_op = define_backward(
        f"_{operator}_backward(Tensor grad, Tensor rois, {BINS}, {MAP_SIZES}, {settings})"
        " -> Tensor",
        functools.partial(pool_backward, operator.transpose),
        lambda args, cotangent: op.by_name(args, input=cotangent),
    )
    derivatives = Derivatives(
        lambda args, _, grad: input_gradient(backward_op, args, grad),
        lambda args, _, dots: op.by_name(args, input=dots.input),
        ("rois",),
    )
    schema = f"{operator}(Tensor input, Tensor rois, {BINS}, {settings}) -> Tensor"
    op: Overload = define(
        schema, functools.partial(pool, operator), derivatives=derivatives, vmap=vmap_pooling
    )
    return op

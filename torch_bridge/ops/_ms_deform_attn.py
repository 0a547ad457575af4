"""`ms_deform_attn` for PyTorch."""

import itertools
from collections.abc import Sequence
from typing import Any

import torch
from jax import Array
from torch import Tensor

import xla_ops
from torch_bridge._aten import attention as aten
from torch_bridge._aten.exact import compute_dtype
from torch_bridge._aten.kernels import FORMS
from torch_bridge._autograd import smooth_derivatives
from torch_bridge._launch import Launch, as_floats, spec_of
from torch_bridge._library import define
from torch_bridge._vmap import Batch
from xla_ops._checks import bad_argument, check_float
from xla_ops._ms_deform_attn import (
    ATTENTION,
    ATTENTION_BACKWARD,
    OP,
    check_value,
    flat_shapes,
    level_params,
)

Shapes = Sequence[Sequence[int]] | Tensor


def _operands(value: Tensor, locations: Tensor, weights: Tensor) -> list[Tensor]:
    check_value(spec_of(value))
    operands = [value, as_floats(locations), as_floats(weights)]
    is_double = compute_dtype(*operands) == torch.float64
    return [operand.double() for operand in operands] if is_double else operands


def _forward(launch: Launch, *args: Any) -> Tensor:
    return launch(ATTENTION, _operands(*args[:3]), level_params(args[3]))[0].to(args[0].dtype)


def _backward(launch: Launch, grad: Tensor, *args: Any) -> tuple[Tensor, ...]:
    check_float(OP, "grad", spec_of(grad))
    operands = _operands(*args[:3])
    found = launch(
        ATTENTION_BACKWARD, [*operands, grad.to(operands[0].dtype)], level_params(args[3])
    )
    return tuple(gradient.to(arg.dtype) for gradient, arg in zip(found, args, strict=False))


def _vmap(op: Any, batch: Batch, *args: Any) -> Any:
    return batch.unfold(op(*map(batch.fold, args)), batch.stack(args[0]).shape[1])


def _in_jax(value: Array, locations: Array, weights: Array, sizes: Sequence[int]) -> Array:
    shapes = list(zip(sizes[::2], sizes[1::2], strict=True))
    return xla_ops.ms_deform_attn(value, shapes, locations, weights)


FORMS[ATTENTION], FORMS[ATTENTION_BACKWARD] = aten.forward, aten.backward

_of_forward, _of_backward = smooth_derivatives(
    3,
    lambda *args: _backward_op(*args),
    lambda tensors, dots, sizes: aten.tangent(tensors, dots, level_params(sizes)),
    lambda grad, tensors, dots, sizes: aten.gradient_tangents(
        grad, tensors, dots, level_params(sizes)
    ),
)
_ARGUMENTS = (
    "Tensor value, Tensor sampling_locations, Tensor attention_weights, int[] spatial_shapes"
)
_forward_op: Any = define(f"{OP}({_ARGUMENTS}) -> Tensor", _forward, _of_forward, _vmap, _in_jax)
_backward_op: Any = define(
    f"_{OP}_backward(Tensor grad, {_ARGUMENTS}) -> (Tensor, Tensor, Tensor)",
    _backward,
    _of_backward,
    _vmap,
)


@torch.fx.wrap
def ms_deform_attn(
    value: Tensor, spatial_shapes: Shapes, sampling_locations: Tensor, attention_weights: Tensor
) -> Tensor:
    """Each head of each query adds up weighted bilinear samples from several feature maps.

    Args:
        value: `[B, S, M, D]`: the pixels of every level, row by row, for `M` heads.
        spatial_shapes: The `(H, W)` of each of the `L` levels. A tensor of them must be read, which
            makes a GPU wait and cannot be compiled into a graph.
        sampling_locations: `[B, Q, M, L, P, 2]` as `(x, y)`, with the map over `[0, 1]`. Around it
            are zeros.
        attention_weights: `[B, Q, M, L, P]`, used as they are.

    Returns:
        `[B, Q, M * D]` in the value's type. All three tensors get gradients.
    """
    return _forward_op(value, sampling_locations, attention_weights, flat_shapes(spatial_shapes))


class MSDeformAttnFunction:
    """Stands in for Deformable DETR's function of this name, and mmcv's."""

    @staticmethod
    def apply(
        value: Tensor,
        value_spatial_shapes: Shapes,
        value_level_start_index: Sequence[int] | Tensor,
        sampling_locations: Tensor,
        attention_weights: Tensor,
        im2col_step: int = 64,
    ) -> Tensor:
        """The levels must follow one another. `im2col_step` is not needed: any batch size works."""
        sizes, starts = flat_shapes(value_spatial_shapes), value_level_start_index
        # A compiled graph cannot read a tensor's values.
        if not (isinstance(starts, Tensor) and torch.compiler.is_compiling()):
            starts = starts.tolist() if isinstance(starts, Tensor) else list(starts)
            areas = [height * width for height, width in zip(sizes[::2], sizes[1::2], strict=True)]
            if starts != (expected := [0, *itertools.accumulate(areas)][:-1]):
                raise bad_argument(OP, "value_level_start_index", f"be {expected}", starts)
        return _forward_op(value, sampling_locations, attention_weights, sizes)

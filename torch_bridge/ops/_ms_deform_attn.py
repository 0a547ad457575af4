"""`ms_deform_attn` for PyTorch."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.fx.experimental.symbolic_shapes import has_static_value

from torch_bridge._core.nonlinear import define_nonlinear
from xla_ops.extend.builtin import MS_DEFORM_ATTN, MS_DEFORM_ATTN_DYNAMIC, Levels
from xla_ops.extend.checks import bad_argument, bad_shape

OP = "ms_deform_attn"
Shapes = Sequence[Sequence[int]] | Tensor
_op, _dynamic_op = define_nonlinear(MS_DEFORM_ATTN), define_nonlinear(MS_DEFORM_ATTN_DYNAMIC)


def _is_static(sizes: object) -> bool:
    if isinstance(sizes, (list, tuple)):
        return all(map(_is_static, sizes))
    if isinstance(sizes, (int, torch.SymInt)):
        return has_static_value(sizes)
    return not isinstance(sizes, Tensor)


def _as_tensor(sizes: Any, device: torch.device) -> Tensor:
    """Without reading a tensor or fixing a symbolic size, and without making a GPU wait."""
    if isinstance(sizes, Tensor):
        return sizes.to(device, non_blocking=device.type != "cpu")
    if isinstance(sizes, (int, torch.SymInt)):
        return torch.full((), sizes, dtype=torch.int64, device=device)
    return torch.stack(
        [_as_tensor(n, device) for n in (sizes.tolist() if hasattr(sizes, "tolist") else sizes)]
    )


def _level_table(shapes: Shapes, starts: Sequence[int] | Tensor | None, value: Tensor) -> Tensor:
    table = _as_tensor(shapes, value.device)
    if table.dim() != 2 or table.shape[1] != 2:
        raise bad_shape(OP, "spatial_shapes", "[L, 2]", table.shape)
    if starts is not None:
        starts = _as_tensor(starts, value.device)
        if starts.shape != table.shape[:1]:
            raise bad_shape(OP, "value_level_start_index", f"[{table.shape[0]}]", starts.shape)
        table = torch.cat([table, starts[:, None]], 1)
    return table.expand(*value.shape[:1], -1, -1)


def _attend_dynamically(
    shapes: Shapes, starts: Sequence[int] | Tensor | None, value: Tensor, *samples: Tensor
) -> Tensor:
    return _dynamic_op(value, *samples, _level_table(shapes, starts, value))


def attention_gradients(
    grad: Tensor,
    value: Tensor,
    shapes: Shapes,
    starts: Sequence[int] | Tensor | None,
    *samples: Tensor,
) -> tuple[Tensor, ...]:
    """For a caller that has its own `autograd.Function`."""
    table = _level_table(shapes, starts, value)
    return torch.ops.xla_ops._ms_deform_attn_dynamic_backward(grad, value, *samples, table)


@torch.fx.wrap
def ms_deform_attn(
    value: Tensor, spatial_shapes: Shapes, sampling_locations: Tensor, attention_weights: Tensor
) -> Tensor:
    """Each head of each query adds up weighted bilinear samples from several feature maps.

    Args:
        value: `[B, S, M, D]`: the pixels of every level, row by row, for `M` heads.
        spatial_shapes: The `(H, W)` of each of the `L` levels. They may be a tensor or symbolic. If
            those do not add up to `S`, the CPU raises and a GPU gives NaN.
        sampling_locations: `[B, Q, M, L, P, 2]` as `(x, y)`, with the map over `[0, 1]`. Around it
            are zeros.
        attention_weights: `[B, Q, M, L, P]`, used as they are.

    Returns:
        `[B, Q, M * D]` in the value's type. All three tensors get gradients.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> value = torch.arange(4.0).reshape(1, 4, 1, 1)  # One 2 x 2 map.
        >>> centre, weight = torch.full((1, 1, 1, 1, 1, 2), 0.5), torch.ones((1, 1, 1, 1, 1))
        >>> ops.ms_deform_attn(value, [(2, 2)], centre, weight).item()
        1.5
    """
    if not _is_static(spatial_shapes):
        return _attend_dynamically(
            spatial_shapes, None, value, sampling_locations, attention_weights
        )
    return _op(value, sampling_locations, attention_weights, Levels.flattened(spatial_shapes))


class MSDeformAttnFunction:
    """Stands in for Deformable DETR's function of this name, and mmcv's.

    `apply` takes the arguments of `ms_deform_attn`, and where each level starts in `value`.

    Examples:
        >>> value, shapes, starts = torch.ones(1, 4, 1, 1), torch.tensor([[2, 2]]), [0]
        >>> centre, weight = torch.full((1, 1, 1, 1, 1, 2), 0.5), torch.ones(1, 1, 1, 1, 1)
        >>> ops.MSDeformAttnFunction.apply(value, shapes, starts, centre, weight).item()
        1.0
    """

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
        shapes, starts = value_spatial_shapes, value_level_start_index
        if not _is_static((shapes, starts)):
            return _attend_dynamically(shapes, starts, value, sampling_locations, attention_weights)
        sizes = Levels.flattened(shapes)
        if list(starts) != (expected := Levels(sizes).starts[:-1]):
            raise bad_argument(OP, "value_level_start_index", f"be {expected}", list(starts))
        return _op(value, sampling_locations, attention_weights, sizes)

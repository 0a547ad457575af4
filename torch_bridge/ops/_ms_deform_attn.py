"""`ms_deform_attn` for PyTorch."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import grid_sample

from torch_bridge._core.namespace import compute_dtype
from torch_bridge._core.smooth import define_smooth
from xla_ops._door import bad_argument, registry

OP = "ms_deform_attn"
_RECORD = registry.operators[OP]
_Levels = _RECORD.settings
Shapes = Sequence[Sequence[int]] | Tensor


def _bind(_: Any, value: Tensor, locations: Tensor, weights: Tensor, sizes: Sequence[int]) -> Any:
    return _Levels(tuple(sizes)), value, locations, weights


def _as_grid_samples(opset: int, levels: Any, *operands: Tensor) -> list[Tensor]:
    value, locations, weights = (operand.to(compute_dtype(*operands)) for operand in operands)
    (images, _, heads, depth), (queries, _, _, points) = value.shape, weights.shape[1:]
    # Far from the map, and `grid_sample` need not know what to do with NaN or infinity.
    is_nan = locations.isnan()
    grids = 2 * torch.where(is_nan, 0, locations.clamp(-2, 3)) - 1
    weights = torch.where(is_nan[..., 0] | is_nan[..., 1], torch.nan, weights)
    total = value.new_zeros(images, heads, depth, queries)
    for level, (start, height, width) in enumerate(levels.each()):
        maps = value.narrow(1, start, height * width).permute(0, 2, 3, 1)
        grid = grids[:, :, :, level].transpose(1, 2).reshape(images * heads, queries, points, 2)
        maps = maps.reshape(images * heads, depth, height, width)
        samples = grid_sample(maps, grid, align_corners=False).unflatten(0, (images, heads))
        total = total + (samples * weights[:, :, :, level].transpose(1, 2)[:, :, None]).sum(4)
    return [total.permute(0, 3, 1, 2).flatten(2).to(operands[0].dtype)]


_RECORD.twins.onnx = _as_grid_samples
_ARGUMENTS = (
    "Tensor value, Tensor sampling_locations, Tensor attention_weights, int[] spatial_shapes"
)
_op = define_smooth(
    _RECORD,
    f"ms_deform_attn({_ARGUMENTS}) -> Tensor",
    f"_ms_deform_attn_backward(Tensor grad, {_ARGUMENTS}) -> (Tensor, Tensor, Tensor)",
    _bind,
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
    return _op(value, sampling_locations, attention_weights, _Levels.flattened(spatial_shapes))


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
        sizes, starts = _Levels.flattened(value_spatial_shapes), value_level_start_index
        # A compiled graph cannot read a tensor's values.
        if not (isinstance(starts, Tensor) and torch.compiler.is_compiling()):
            starts = starts.tolist() if isinstance(starts, Tensor) else list(starts)
            if starts != (expected := _Levels(sizes).starts[:-1]):
                raise bad_argument(OP, "value_level_start_index", f"be {expected}", starts)
        return _op(value, sampling_locations, attention_weights, sizes)

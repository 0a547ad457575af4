"""PyTorch's `grid_sample`, on our kernels."""

from jax import Array

from torch_bridge.lowering._table import lowers
from xla_ops.extend.builtin import GRID_SAMPLE
from xla_ops.extend.jax.launch import InJax

_MODES, _PADDINGS = ("bilinear", "nearest", "bicubic"), ("zeros", "border", "reflection")


@lowers("grid_sampler_2d grid_sampler_3d")
def _grid_sample(x: Array, grid: Array, mode: int, padding: int, align_corners: bool) -> Array:
    args = x, grid, _MODES[mode], _PADDINGS[padding], align_corners
    return InJax(GRID_SAMPLE.name).call(GRID_SAMPLE, *args)[0]

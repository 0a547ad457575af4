"""PyTorch's `grid_sample`, on our kernels."""

from typing import Any

from jax import Array

from torch_bridge.lowering._table import lowers
from xla_ops.extend.builtin import operators
from xla_ops.extend.jax.launch import InJax

_RECORD = operators["grid_sample"]
_MODES, _PADDINGS = ("bilinear", "nearest", "bicubic"), ("zeros", "border", "reflection")
_launch = InJax(_RECORD.name)


@lowers("grid_sampler_2d grid_sampler_3d")
def _grid_sample(x: Array, grid: Array, mode: int, padding: int, align_corners: bool) -> Any:
    sampling = _RECORD.settings(x.ndim - 2, _MODES[mode], _PADDINGS[padding], align_corners)
    return _launch(_RECORD, sampling, x, grid)[0]

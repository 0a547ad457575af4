"""PyTorch's `grid_sample`, on the CPU."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.fx.experimental.symbolic_shapes import statically_known_true

from torch_bridge import _torch_private as private
from torch_bridge import ops
from torch_bridge._accelerate.choice import FULL_FLOATS, has_values
from torch_bridge._accelerate.patches import PATCHES, Adapter
from torch_bridge._accelerate.site import Site
from torch_bridge._core.handler_call import PLAIN_TENSORS
from torch_bridge._typing import Args, AutogradContext

# Stock is as fast for a smaller result.
LEAST_RESULT = 2**15
# For fewer points an image, it is faster unless there is a backward pass.
LEAST_POINTS = 32
_REACH = 2.0**20
# PyTorch's numbers. "nearest" is left to it, since it rounds a position otherwise than we do.
_MODES, _PADDINGS = {"bilinear": 0, "bicubic": 2}, {"zeros": 0, "border": 1, "reflection": 2}


def _may_pay(
    input: Tensor, grid: Tensor, mode: object, padding_mode: object, align_corners: object
) -> bool:
    """A tiny call gets no further than this."""
    if type(input) not in PLAIN_TENSORS or type(grid) not in PLAIN_TENSORS:
        return True
    return input.dim() > 3 and input.shape[1] * grid.numel() >= 2 * LEAST_RESULT


def _is_on_pixels(points: np.ndarray, input: Tensor) -> bool:
    """As an identity warp is. The last bit of a position then chooses between two slopes."""
    few = points.reshape(-1, points.shape[-1])[:: points.size // 512 | 1]
    positions = (few + 1) * (np.array(input.shape[:1:-1]) / 2) - 0.5
    return bool((np.abs(positions - positions.round()) < 1e-3).mean() > 1 / 16)


def _suits(input: Tensor, grid: Tensor, align_corners: bool, has_slopes: bool) -> bool:
    """Ours has its own rule for what is not finite."""
    points = grid.detach().numpy()
    if not (points.size and points.min() > -_REACH and points.max() < _REACH):
        return False
    return align_corners or not (has_slopes and _is_on_pixels(points, input))


# Under `torch.compile` the values are not known until the graph runs, so these operators choose.
@torch.library.custom_op("xla_ops_accelerate::grid_sample", mutates_args=())
def _when_run(
    input: Tensor, grid: Tensor, mode: str, padding_mode: str, align_corners: bool
) -> Tensor:
    if PATCHES.is_active and _suits(input, grid, align_corners, False):
        return ops.grid_sample(input, grid, mode, padding_mode, align_corners).contiguous()  # type: ignore[arg-type]
    return torch.grid_sampler(input, grid, _MODES[mode], _PADDINGS[padding_mode], align_corners)


@torch.library.custom_op("xla_ops_accelerate::_grid_sample_backward", mutates_args=())
def _gradients_when_run(
    grad: Tensor, input: Tensor, grid: Tensor, mode: str, padding_mode: str, align_corners: bool
) -> tuple[Tensor, Tensor]:
    if PATCHES.is_active and _suits(input, grid, align_corners, True):
        settings: Any = mode, padding_mode, align_corners
        backward = torch.ops.xla_ops._grid_sample_backward
    else:
        settings = _MODES[mode], _PADDINGS[padding_mode], align_corners, [True, True]
        backward = getattr(torch.ops.aten, f"grid_sampler_{input.dim() - 2}d_backward")
    of_input, of_grid = backward(grad, input, grid, *settings)
    return of_input.contiguous(), of_grid.contiguous()


def _remember(ctx: AutogradContext, inputs: Args, output: Tensor) -> None:
    ctx.save_for_backward(*inputs[:2])
    ctx.settings = inputs[2:]


_when_run.register_fake(lambda x, grid, *_: x.new_empty((*x.shape[:2], *grid.shape[1:-1])))
_gradients_when_run.register_fake(lambda _, *args: tuple(x.new_empty(x.shape) for x in args[:2]))
_when_run.register_autograd(
    lambda ctx, grad: (*_gradients_when_run(grad, *ctx.saved_tensors, *ctx.settings), *[None] * 3),
    setup_context=_remember,
)


def _is_faster(input: Tensor, grid: Tensor) -> bool:
    """Forward alone, ours does not make up for copying a channels-last result to stock's layout."""
    has_few_points = statically_known_true(math.prod(grid.shape[1:-1]) < LEAST_POINTS)
    return private.needs_derivative((input, grid)) or (input.is_contiguous() and not has_few_points)


def _in_graph(input: Tensor, grid: Tensor, *settings: str | bool) -> Tensor:
    is_small = statically_known_true(input.shape[1] * grid.numel() < 2 * LEAST_RESULT)
    wastes_a_gradient = private.needs_derivative((grid,)) and not input.requires_grad
    if is_small or wastes_a_gradient or private.is_in_forward_mode():
        return NotImplemented
    return _when_run(input, grid, *settings) if torch.compiler.is_compiling() else NotImplemented


def _grid_sample(
    input: Tensor, grid: Tensor, mode: str, padding_mode: str, align_corners: object
) -> Tensor:
    rank = grid.dim() - 2
    is_known = mode in _MODES and padding_mode in _PADDINGS and rank in (2, 3)
    if not (is_known and input.is_cpu and grid.is_cpu and input.dim() == grid.dim()):
        return NotImplemented
    if grid.shape[-1] != rank or input.shape[0] != grid.shape[0] or (mode, rank) == ("bicubic", 3):
        return NotImplemented
    if torch.is_autocast_enabled("cpu"):
        halves = torch.float16, torch.bfloat16
        input, grid = (x.float() if x.dtype in halves else x for x in (input, grid))
    if input.dtype != grid.dtype or input.dtype not in FULL_FLOATS:
        return NotImplemented
    if not (isinstance(align_corners, bool | None) and _is_faster(input, grid)):
        return NotImplemented
    settings: Any = mode, padding_mode, bool(align_corners)
    if not has_values(input):
        return _in_graph(input, grid, *settings)
    if not _suits(input, grid, settings[2], private.needs_derivative((grid,))):
        return NotImplemented
    if align_corners is None:  # For stock's warning.
        torch.nn.functional.grid_sample(input.detach()[:0], grid.detach()[:0])
    return ops.grid_sample(input, grid, *settings).contiguous()


def _adapt(site: Site) -> None:
    site.swap(
        "grid_sample",
        _grid_sample,
        lambda rand: [(rand(1, 2, 3, 4), rand(1, 8, 5, 2) * 3 - 1.5, "bilinear", "zeros", False)],
        _may_pay,
        is_traceable=True,
    )


ADAPTER = Adapter("torch", "2.14", {"torch.nn.functional": _adapt})

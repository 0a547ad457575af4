"""Deformable attention, under the signatures that several libraries share."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn.functional import pad

from torch_bridge import ops
from torch_bridge._accelerate.choice import has_values, is_exported
from torch_bridge._accelerate.site import Site
from torch_bridge.ops._ms_deform_attn import attention_gradients

# The (height, width) of each level.
Shapes = Tensor | Sequence[tuple[int, int]]
SAMPLE_SHAPES = [(3, 4), (2, 1)]
OFF_THE_MAP = -2.0
# With fewer channels a head, stock is faster.
_LEAST_DEPTH = 4


def sample(rand: Callable[..., Tensor]) -> tuple[Tensor, Shapes, Tensor, Tensor]:
    """Some of its points are off the map."""
    locations = rand(2, 3, 2, 2, 4, 2) * 1.4 - 0.2
    return rand(2, 14, 2, 4), SAMPLE_SHAPES, locations, rand(2, 3, 2, 2, 4)


def _without_nan(locations: Tensor) -> Tensor:
    """To CUDA kernels and to Inductor's, such a point is off the map."""
    return locations.nan_to_num(OFF_THE_MAP, OFF_THE_MAP, OFF_THE_MAP)


def attend(
    value: Tensor,
    value_spatial_shapes: Shapes,
    sampling_locations: Tensor,
    attention_weights: Tensor,
) -> Tensor:
    """In place of a loop over `F.grid_sample`, and in the type that such a loop gives."""
    if value.dim() != 4 or value.shape[3] < _LEAST_DEPTH:
        return NotImplemented
    if value.is_cpu and has_values(value):
        if not sampling_locations.detach().sum(dtype=torch.float32).isfinite():
            return NotImplemented
    elif not (value.is_cpu and is_exported()):  # There NaN gives NaN, as it does in eager stock.
        sampling_locations = _without_nan(sampling_locations)
    result = ops.ms_deform_attn(value, value_spatial_shapes, sampling_locations, attention_weights)
    least = torch.float32 if torch.is_autocast_enabled(value.device.type) else value.dtype
    return result.to(
        torch.promote_types(torch.promote_types(least, value.dtype), attention_weights.dtype)
    )


def swap_attention(site: Site, name: str) -> None:
    site.swap(name, attend, lambda rand: [sample(rand)], is_traceable=True)


def by_level(points: Tensor, counts: Sequence[int], fill: float) -> Tensor:
    """Splits axis 3 into levels and their points. A level with fewer than another is padded."""
    if len(set(counts)) == 1:
        return points.unflatten(3, (len(counts), counts[0]))
    rest, most = (0, 0) * (points.dim() - 4), max(counts)
    levels = points.split(list(counts), 3)
    return torch.stack([pad(x, (*rest, 0, most - x.shape[3]), value=fill) for x in levels], 3)


def extension_forward(
    value: Tensor,
    shapes: Tensor,
    starts: Tensor,
    locations: Tensor,
    weights: Tensor,
    im2col_step: int,
) -> Tensor:
    return ops.MSDeformAttnFunction.apply(value, shapes, starts, _without_nan(locations), weights)


def extension_backward(
    value: Tensor,
    shapes: Tensor,
    starts: Tensor,
    locations: Tensor,
    weights: Tensor,
    grad: Tensor,
    im2col_step: int,
) -> list[Tensor]:
    return [*attention_gradients(grad, value, shapes, starts, _without_nan(locations), weights)]

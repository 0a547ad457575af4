"""transformers' deformable attention and matchers. Each family of models has its own copy."""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor

from torch_bridge._accelerate.assignment import assign, is_large
from torch_bridge._accelerate.attention import (
    OFF_THE_MAP,
    Shapes,
    attend,
    by_level,
    sample,
    swap_attention,
)
from torch_bridge._accelerate.choice import Choice
from torch_bridge._accelerate.patches import Adapter
from torch_bridge._accelerate.site import Site
from torch_bridge._typing import Args, Function


def _forward(
    self: object,
    value: Tensor,
    value_spatial_shapes: Shapes,
    value_spatial_shapes_list: Shapes,
    level_start_index: object,
    sampling_locations: Tensor,
    attention_weights: Tensor,
    im2col_step: object,
) -> Tensor:
    return attend(value, value_spatial_shapes_list, sampling_locations, attention_weights)


def _forward_samples(rand: Callable[..., Tensor]) -> Iterable[Args]:
    value, shapes, *points = sample(rand)
    return [(None, value, torch.tensor(shapes), shapes, torch.tensor([0, 12]), *points, 64)]


def _at_pixel_centres(locations: Tensor, shapes: Shapes) -> Tensor:
    """The "discrete" method reads pixel `trunc(location * size + 0.5)`, kept on the map."""
    sizes = torch.as_tensor(shapes, device=locations.device).flip(1)[:, None]
    pixels = (locations.detach() * sizes + 0.5).long().clamp(min=0).minimum(sizes - 1)
    return (pixels.to(torch.promote_types(locations.dtype, torch.float32)) + 0.5) / sizes


def _attend_v2(
    value: Tensor,
    value_spatial_shapes: Shapes,
    sampling_locations: Tensor,
    attention_weights: Tensor,
    num_points_list: list[int],
    method: str,
) -> Tensor:
    if method not in ("default", "discrete"):
        return NotImplemented
    locations = by_level(sampling_locations, num_points_list, OFF_THE_MAP)
    if method == "discrete":
        locations = _at_pixel_centres(locations, value_spatial_shapes)
    weights = by_level(attention_weights.flatten(3), num_points_list, 0)
    return attend(value, value_spatial_shapes, locations, weights)


def _v2_samples(rand: Callable[..., Tensor]) -> Iterable[Args]:
    value, shapes, locations, weights = sample(rand)
    arrays = value, shapes, locations.flatten(3, 4), weights.flatten(3)
    return [(*arrays, [3, 5], "default"), (*arrays, [4, 4], "discrete")]


def _assigning(stock: Function) -> Function:
    choice = Choice(assign, stock, is_large)
    return lambda cost_matrix, maximize=False: choice(cost_matrix, maximize)


def _adapt(site: Site) -> None:
    names = vars(site.module)
    if "MultiScaleDeformableAttention" in names:
        site.swap(
            "MultiScaleDeformableAttention.forward", _forward, _forward_samples, is_traceable=True
        )
    if "multi_scale_deformable_attention" in names:
        swap_attention(site, "multi_scale_deformable_attention")
    if "multi_scale_deformable_attention_v2" in names:
        site.swap("multi_scale_deformable_attention_v2", _attend_v2, _v2_samples, is_traceable=True)
    stock: Any = names.get("linear_sum_assignment")
    if getattr(stock, "__module__", "").startswith("scipy."):
        site.put("linear_sum_assignment", _assigning(stock))


ADAPTER = Adapter(
    "transformers",
    "5.27",
    {"transformers.models.*.modeling_*": _adapt, "transformers.loss.loss_*": _adapt},
)

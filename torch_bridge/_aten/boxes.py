"""Reads the boxes of a RoI operator: which map and image each lies on, and where."""

import itertools
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from torch_bridge._aten.exact import compute_dtype
from xla_ops._checks import split_image_shape
from xla_ops._kernel import Dim, Params


class Boxes:
    """Each attribute has a row for each box. One that is on no map gets harmless values."""

    def __init__(self, rois: Tensor, arrays: Sequence[Tensor], params: Params) -> None:
        """`arrays` are the maps, or a gradient if `params` has the maps' shapes."""
        rois = rois.detach().to(compute_dtype(rois, arrays[0]))
        self.shapes: list[tuple[Dim, ...]] = [tuple(array.shape) for array in arrays]
        if "map_shapes" in params:
            last = params["channels_last"]
            self.shapes = [(s[0], *split_image_shape(s, last)) for s in params["map_shapes"]]
        index, corners = rois[:, 0], rois[:, 1:5]
        has_image = (index > -1) & (index.clamp(min=0) < torch.full_like(index, self.shapes[0][0]))
        is_padding = (index <= -1) & (index > -2)
        self.level = torch.zeros_like(index, dtype=torch.int64)
        if len(self.shapes) > 1:
            area = (corners[:, 2] - corners[:, 0]) * (corners[:, 3] - corners[:, 1])
            self.level = sum(((area >= b).long() for b in params["area_bounds"]), self.level - 1)
            has_no_map = (self.level < 0) | (self.level >= len(self.shapes))
            is_padding = is_padding | has_image & (corners.abs() < torch.inf).all(1) & has_no_map
        scales = params["scales"] if "scales" in params else [params["spatial_scale"]]
        corners = corners * self.of_level(scales, rois.dtype)[:, None]
        self.on_map = has_image & ~is_padding & (corners.abs() <= 2**24).all(1)
        if rois.shape[1] == 6:
            self.on_map = self.on_map & (rois[:, 5].abs() < torch.inf)
            self.degrees = torch.where(self.on_map, rois[:, 5], 0)[:, None]
        # Scaled, as (x1, y1, x2, y2), or as a rotated box's centre and sides.
        self.corners = torch.where(self.on_map[:, None], corners, 0)
        self.image = torch.where(self.on_map, index, 0).long()
        # The result of a box that is on no map.
        self.fill = torch.where(self.on_map | is_padding, 0, torch.full_like(index, torch.nan))

    def of_level(self, values: Sequence[Any], dtype: torch.dtype = torch.int64) -> Tensor:
        chosen = torch.full_like(self.level, values[0], dtype=dtype)
        for level, value in enumerate(values[1:], 1):
            chosen = torch.where(self.level == level, torch.full_like(chosen, value), chosen)
        return chosen

    def starts(self) -> list[Dim]:
        """Where the pixels of each map begin among those of all, and where the last ends."""
        return [0, *itertools.accumulate(n * h * w for n, _, h, w in self.shapes)]

    def filled(self, pooled: Tensor) -> Tensor:
        return torch.where(self.on_map[:, None, None, None], pooled, self.fill[:, None, None, None])

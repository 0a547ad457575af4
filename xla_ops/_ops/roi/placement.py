"""Reads the boxes of a RoI operator: which map and image each lies on, and where."""

import math
from collections.abc import Sequence

from xla_ops._ops.roi import MOST_IMAGES, Pooling
from xla_ops.extend.arrays import INDEX, Array, Namespace
from xla_ops.extend.checks import in_compute_type


class Boxes:
    """Each attribute has a row for each box. One that is on no map gets harmless values."""

    def __init__(self, xp: Namespace, rois: Array, pooling: Pooling) -> None:
        most_images = MOST_IMAGES[xp.type_name(rois)] if rois.dtype.itemsize == 2 else None
        self.xp, (rois,), shapes = xp, in_compute_type(xp, rois), pooling.map_shapes
        index, corners = rois[:, 0], rois[:, 1 : 7 if rois.shape[1] == 7 else 5]
        has_image = (index > -1) & (xp.clip(index, 0) < xp.full((), shapes[0][0], index))
        if most_images:  # An exported graph cannot raise.
            has_image = has_image & (xp.full((), shapes[0][0], index) <= most_images)
        is_padding = (index <= -1) & (index > -2)
        self.level = xp.astype(xp.zeros_like(index), INDEX)
        if len(shapes) > 1:
            area = xp.product(corners[:, 2] - corners[:, 0], corners[:, 3] - corners[:, 1])
            bounds = (bound for bound in pooling.area_bounds if not math.isnan(bound))
            reached = (xp.astype(area >= bound, INDEX) for bound in bounds)
            self.level = sum(reached, self.level - 1)
            has_no_map = (self.level < 0) | (self.level >= len(shapes))
            is_padding = is_padding | has_image & (abs(corners) < math.inf).all(1) & has_no_map
        scale = self.of_level(pooling.scales or [pooling.spatial_scale], index)
        corners = xp.product(corners, scale[:, None])
        self.on_map = has_image & ~is_padding & (abs(corners) <= 2**24).all(1)
        if rois.shape[1] == 6:
            self.on_map = self.on_map & (abs(rois[:, 5]) < math.inf)
            self.degrees = xp.where(self.on_map, rois[:, 5], 0)[:, None]
        # Scaled, as the low corner and the high one, or as a rotated box's centre and sides.
        self.corners = xp.where(self.on_map[:, None], corners, 0)
        self.image = xp.astype(xp.where(self.on_map, index, 0), INDEX)
        self._fill = xp.where(self.on_map | is_padding, 0, xp.full_like(index, math.nan))

    def of_level(self, values: Sequence[float], like: Array) -> Array:
        chosen = self.xp.full(self.level.shape, values[0], like)
        for level, value in enumerate(values[1:], 1):
            chosen = self.xp.where(self.level == level, self.xp.full((), value, like), chosen)
        return chosen

    def leave_out(self, flags: Array, fill: float) -> None:
        """`filled` gives `fill` for those of these that were on a map."""
        self._fill = self.xp.where(flags & self.on_map, fill, self._fill)
        self.on_map = self.on_map & ~flags

    def filled(self, pooled: Array) -> Array:
        """With zeros for padding, and NaN for any other box that is on no map."""
        on_map, fill = (
            x[(slice(None), *[None] * (pooled.ndim - 1))] for x in (self.on_map, self._fill)
        )
        return self.xp.where(on_map, pooled, fill)

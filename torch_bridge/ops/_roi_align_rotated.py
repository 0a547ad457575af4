"""`roi_align_rotated` for PyTorch."""

import torch
from torch import Tensor

from torch_bridge.ops._modules import RoiModule
from torch_bridge.ops._pooling import BINS, MAP_SIZES, define_align
from torch_bridge.ops._rois import Boxes, as_rois, grouped_like, size_pair
from xla_ops._door import Size2d, registry

OP = "roi_align_rotated"
_op = define_align(
    registry.operators[OP],
    f"roi_align_rotated(Tensor input, Tensor rois, {BINS}, int sampling_ratio) -> Tensor",
    f"_roi_align_rotated_backward(Tensor grad, Tensor rois, {BINS}, {MAP_SIZES},"
    " int sampling_ratio) -> Tensor",
)


@torch.fx.wrap
def roi_align_rotated(
    input: Tensor,
    boxes: Boxes,
    output_size: Size2d,
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
) -> Tensor:
    """Aligned `roi_align` in each box's own axes, so that the crops come out upright.

    `boxes` is `[K, 6]` rows of `(batch index, cx, cy, w, h, degrees)`, anticlockwise on the screen;
    or a list with one `[L, 5]` tensor an image; or `[N, K, 5]`. The rest is as for `roi_align`.
    """
    rows, columns = size_pair(OP, "output_size", output_size)
    rois = as_rois(OP, boxes, input, columns=5)
    return grouped_like(boxes, _op(input, rois, spatial_scale, rows, columns, sampling_ratio))


class RoIAlignRotated(RoiModule):
    """`roi_align_rotated` as a module."""

    def __init__(self, output_size: Size2d, spatial_scale: float, sampling_ratio: int) -> None:
        super().__init__(
            output_size=output_size, spatial_scale=spatial_scale, sampling_ratio=sampling_ratio
        )

    def forward(self, input: Tensor, rois: Tensor | list[Tensor]) -> Tensor:
        return roi_align_rotated(
            input, rois, self.output_size, self.spatial_scale, self.sampling_ratio
        )

"""`roi_align_rotated` for PyTorch."""

import torch
from torch import Tensor

from torch_bridge.ops._modules import RoiModule
from torch_bridge.ops._pooling import define_align
from torch_bridge.ops._rois import Boxes, as_rois, grouped_like, size_pair
from xla_ops.extend.builtin import ROI_ALIGN_ROTATED
from xla_ops.extend.checks import Size2d

OP = "roi_align_rotated"
_op = define_align(ROI_ALIGN_ROTATED, "int sampling_ratio")


@torch.fx.wrap
def roi_align_rotated(
    input: Tensor,
    boxes: Boxes,
    output_size: Size2d,
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
) -> Tensor:
    """Aligned `roi_align` in each box's own axes, so that the crops come out upright.

    Args:
        input: `[N, C, H, W]`. A `channels_last` input gives a `channels_last` result.
        boxes: `[K, 6]` rows of `(batch index, cx, cy, w, h, degrees)`, anticlockwise on the screen;
            or a list with one `[L, 5]` tensor an image; or `[N, K, 5]`. They get no gradient.
        output_size: The bins of a box, `(PH, PW)` or one number for both.
        spatial_scale: Takes box coordinates to the map's.
        sampling_ratio: Samples along each side of a bin. 0 or less takes about one a pixel.

    Returns:
        `[K, C, PH, PW]`, or `[N, K, C, PH, PW]` for boxes with a batch axis, in the input's type.
        Padding gives zeros. A box that is not finite gives NaN.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument. A batch index
            outside the batch raises on the CPU, and gives NaN on a GPU.

    Examples:
        >>> image = torch.arange(16.0).reshape(1, 1, 4, 4)
        >>> ops.roi_align_rotated(image, torch.tensor([[0.0, 2, 2, 4, 4, 90]]), 2).tolist()
        [[[[10.5, 2.5], [12.5, 4.5]]]]
    """
    rows, columns = size_pair(OP, "output_size", output_size)
    rois = as_rois(OP, boxes, input, columns=5)
    return grouped_like(boxes, _op(input, rois, spatial_scale, rows, columns, sampling_ratio))


class RoIAlignRotated(RoiModule):
    """A module: `layer(input, rois)` calls `roi_align_rotated`, which has the shapes and errors.

    Args:
        output_size: The bins of a box, `(PH, PW)` or one number for both.
        spatial_scale: Takes box coordinates to the map's.
        sampling_ratio: Samples along each side of a bin. 0 or less takes about one a pixel.

    Examples:
        >>> layer = ops.RoIAlignRotated(2, 1.0, 2)
        >>> layer(torch.ones(1, 8, 6, 6), torch.tensor([[0.0, 3, 3, 4, 2, 30]])).shape
        torch.Size([1, 8, 2, 2])
    """

    def __init__(self, output_size: Size2d, spatial_scale: float, sampling_ratio: int) -> None:
        super().__init__(
            output_size=output_size, spatial_scale=spatial_scale, sampling_ratio=sampling_ratio
        )

    def forward(self, input: Tensor, rois: Tensor | list[Tensor]) -> Tensor:
        return roi_align_rotated(
            input, rois, self.output_size, self.spatial_scale, self.sampling_ratio
        )

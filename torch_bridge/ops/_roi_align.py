"""`roi_align` for PyTorch."""

import torch
from torch import Tensor

from torch_bridge._core.library import take_quantized
from torch_bridge.ops._modules import RoiModule
from torch_bridge.ops._pooling import define_align
from torch_bridge.ops._rois import Boxes, as_rois, grouped_like, size_pair
from xla_ops.extend.builtin import ROI_ALIGN
from xla_ops.extend.checks import Size2d

_op = define_align(ROI_ALIGN, "int sampling_ratio, bool aligned")
take_quantized(_op)


@torch.fx.wrap
def roi_align(
    input: Tensor,
    boxes: Boxes,
    output_size: Size2d,
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
    aligned: bool = False,
) -> Tensor:
    """Crops each box from a feature map and resamples it bilinearly to a fixed size.

    Args:
        input: `[N, C, H, W]`. A `channels_last` input gives a `channels_last` result.
        boxes: `[K, 5]` rows of `(batch index, x1, y1, x2, y2)`; or a list with one `[L, 4]` tensor
            an image; or `[N, K, 4]`. Batch index -1 marks padding. They get no gradient.
        output_size: The bins of a box, `(PH, PW)` or one number for both.
        spatial_scale: Takes box coordinates to the map's.
        sampling_ratio: Samples along each side of a bin. 0 or less takes about one a pixel.
        aligned: Shifts boxes by half a pixel, so that pixel `i` covers `[i, i + 1)`.

    Returns:
        `[K, C, PH, PW]`, or `[N, K, C, PH, PW]` for boxes with a batch axis, in the input's type.
        Padding gives zeros. A box that is not finite gives NaN.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument. A batch index
            outside the batch raises on the CPU, and gives NaN on a GPU.

    Examples:
        >>> image = torch.arange(16.0).reshape(1, 1, 4, 4)
        >>> ops.roi_align(image, torch.tensor([[0.0, 0, 0, 4, 4]]), 2, aligned=True).tolist()
        [[[[2.5, 4.5], [10.5, 12.5]]]]
    """
    rows, columns = size_pair("roi_align", "output_size", output_size)
    rois = as_rois("roi_align", boxes, input)
    pooled = _op(input, rois, spatial_scale, rows, columns, sampling_ratio, aligned)
    return pooled if rois is boxes else grouped_like(boxes, pooled)


class RoIAlign(RoiModule):
    """A module: `layer(input, rois)` calls `roi_align`, which has the shapes and errors.

    Args:
        output_size: The bins of a box, `(PH, PW)` or one number for both.
        spatial_scale: Takes box coordinates to the map's.
        sampling_ratio: Samples along each side of a bin. 0 or less takes about one a pixel.
        aligned: Shifts boxes by half a pixel, so that pixel `i` covers `[i, i + 1)`.

    Examples:
        >>> layer = ops.RoIAlign(2, 1.0, 2)
        >>> layer(torch.ones(1, 8, 6, 6), torch.tensor([[0.0, 0, 0, 4, 4]])).shape
        torch.Size([1, 8, 2, 2])
    """

    def __init__(
        self, output_size: Size2d, spatial_scale: float, sampling_ratio: int, aligned: bool = False
    ) -> None:
        super().__init__(
            output_size=output_size,
            spatial_scale=spatial_scale,
            sampling_ratio=sampling_ratio,
            aligned=aligned,
        )

    def forward(self, input: Tensor, rois: Tensor | list[Tensor]) -> Tensor:
        return roi_align(
            input, rois, self.output_size, self.spatial_scale, self.sampling_ratio, self.aligned
        )

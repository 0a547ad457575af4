"""`dcnv3` for PyTorch."""

from __future__ import annotations

import torch
from torch import Tensor

from torch_bridge._core.nonlinear import define_nonlinear
from torch_bridge.ops._rois import size_pair
from xla_ops.extend.builtin import DCNV3
from xla_ops.extend.checks import Size2d

_op = define_nonlinear(DCNV3)


@torch.fx.wrap
def dcnv3(
    input: Tensor,
    offset: Tensor,
    mask: Tensor,
    kernel_size: Size2d = 3,
    stride: Size2d = 1,
    padding: Size2d = 1,
    dilation: Size2d = 1,
    offset_scale: float = 1.0,
    remove_center: bool = False,
) -> Tensor:
    """The core of DCNv3 and DCNv4: each group of channels adds up weighted samples of a window.

    Args:
        input: `[N, H, W, G * C]`, for `G` groups.
        offset: `[N, OH, OW, G * K * 2]` as `(dx, dy)` in pixels, for the `K` taps of a window. Taps
            go column by column. `OH` and `OW` are those of a convolution.
        mask: `[N, OH, OW, G * K]`, the weights of the samples. They are used as they are.
        kernel_size: `(KH, KW)`, or one number for both, as in the next three.
        stride: The distance between windows.
        padding: The zeros on each side of the map.
        dilation: The distance between taps.
        offset_scale: Multiplies each sample's distance from the centre of its window.
        remove_center: Leaves out the middle tap, so that `K` is `KH * KW - 1`.

    Returns:
        `[N, OH, OW, G * C]` in the input's type. Samples are bilinear, with zeros around the map.
        The input, the offset and the mask get gradients.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> image, mask = torch.ones((1, 2, 2, 1)), torch.ones((1, 2, 2, 9))
        >>> ops.dcnv3(image, torch.zeros((1, 2, 2, 18)), mask)[0, 0, 0].tolist()
        [4.0]
    """
    sizes = dict(kernel_size=kernel_size, stride=stride, padding=padding, dilation=dilation)
    pairs = [size_pair("dcnv3", name, size) for name, size in sizes.items()]
    return _op(input, offset, mask, *pairs, offset_scale, bool(remove_center))

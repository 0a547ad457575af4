"""`deform_conv2d` for PyTorch."""

import math
from dataclasses import replace

import torch
from torch import Tensor, nn

from torch_bridge._core.nonlinear import define_nonlinear
from torch_bridge.ops._deform_conv_vmap import vmap_backward, vmap_forward
from torch_bridge.ops._rois import size_pair
from xla_ops.extend.arrays import Dim, Namespace
from xla_ops.extend.builtin import DEFORM_CONV2D, DeformWindow
from xla_ops.extend.checks import Size2d, bad_argument
from xla_ops.extend.operator import Bound

OP = "deform_conv2d"


def _bind(
    xp: Namespace,
    input: Tensor,
    weight: Tensor,
    offset: Tensor,
    mask: Tensor,
    bias: Tensor,
    stride_h: Dim,
    stride_w: Dim,
    pad_h: Dim,
    pad_w: Dim,
    dilation_h: Dim,
    dilation_w: Dim,
    groups: Dim,
    offset_groups: Dim,
    use_mask: bool,
) -> Bound:
    if groups != (found := DeformWindow.count_groups(input.shape, weight.shape)):
        raise bad_argument(OP, "groups", f"be the {found} that input and weight have", groups)
    if offset_groups != (found := _count_offset_groups(offset, weight)):
        raise bad_argument(OP, "offset_groups", f"be the {found} that offset has", offset_groups)
    stride, padding, dilation = (stride_h, stride_w), (pad_h, pad_w), (dilation_h, dilation_w)
    window = DeformWindow(stride, padding, padding, dilation, use_mask, True, xp.allows_tf32())
    grouped = weight.reshape(groups, weight.shape[0] // groups, *weight.shape[1:])
    return window, input, offset, grouped, mask if use_mask else None, bias


def _count_offset_groups(offset: Tensor, weight: Tensor) -> int:
    """0 if the shapes make no sense, which the kernel's checks then explain."""
    if offset.ndim != 4 or weight.ndim != 4 or weight.shape[2] * weight.shape[3] == 0:
        return 0
    return offset.shape[1] // (2 * weight.shape[2] * weight.shape[3])


# Its schema is torchvision's.
_op = define_nonlinear(replace(DEFORM_CONV2D, bind=_bind), (vmap_forward, vmap_backward))


@torch.fx.wrap
def deform_conv2d(
    input: Tensor,
    offset: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Size2d = (1, 1),
    padding: Size2d = (0, 0),
    dilation: Size2d = (1, 1),
    mask: Tensor | None = None,
) -> Tensor:
    """A convolution whose taps each sample bilinearly at a learned offset from their place.

    Args:
        input: `[N, C, H, W]`. A `channels_last` input gives a `channels_last` result.
        offset: `[N, offset_groups * KH * KW * 2, OH, OW]`. For tap `t = (g * KH + i) * KW + j` of
            offset group `g`, channel `2t` moves the sample down and `2t + 1` to the right.
        weight: `[O, C / groups, KH, KW]`.
        bias: `[O]`.
        stride: One number, or (rows, columns). So are `padding` and `dilation`.
        padding: The zeros on each side of the input.
        dilation: The spacing of the taps.
        mask: `[N, offset_groups * KH * KW, OH, OW]`. Channel `t` multiplies the sample (v2).

    Returns:
        `[N, O, OH, OW]` in the input's type.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> image = torch.arange(16.0).reshape(1, 1, 4, 4)
        >>> one_down = torch.ones((1, 2, 4, 4)) * torch.tensor([1.0, 0]).reshape(2, 1, 1)
        >>> ops.deform_conv2d(image, one_down, torch.ones((1, 1, 1, 1)))[0, 0, 0].tolist()
        [4.0, 5.0, 6.0, 7.0]
    """
    groups = DeformWindow.count_groups(input.shape, weight.shape)
    return _op(
        input,
        weight,
        offset,
        input.new_zeros(input.shape[0], 1) if mask is None else mask,
        input.new_zeros(weight.shape[0]) if bias is None else bias,
        *size_pair(OP, "stride", stride),
        *size_pair(OP, "padding", padding),
        *size_pair(OP, "dilation", dilation),
        groups,
        _count_offset_groups(offset, weight),
        mask is not None,
    )


class DeformConv2d(nn.Module):
    """A module: `layer(input, offset, mask=None)` calls `deform_conv2d`.

    It has a `weight` and a `bias`, which start as those of `nn.Conv2d` do.

    Args:
        in_channels: Of the input.
        out_channels: Of the result.
        kernel_size: One number, or (rows, columns). So are `stride`, `padding` and `dilation`.
        stride: The step between outputs.
        padding: The zeros on each side of the input.
        dilation: The spacing of the taps.
        groups: Splits the channels, as in an ordinary convolution.
        bias: Whether it has one.

    Raises:
        ValueError: For a wrong shape, type or value. The message names the argument.

    Examples:
        >>> layer = ops.DeformConv2d(2, 4, 3, padding=1)
        >>> layer(torch.ones(1, 2, 5, 5), torch.zeros(1, 18, 5, 5)).shape
        torch.Size([1, 4, 5, 5])
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Size2d,
        stride: Size2d = 1,
        padding: Size2d = 0,
        dilation: Size2d = 1,
        groups: int = 1,
        bias: bool = True,
    ) -> None:
        super().__init__()
        for name, channels in (("in_channels", in_channels), ("out_channels", out_channels)):
            if groups < 1 or channels % groups:
                raise bad_argument(
                    "DeformConv2d", name, f"be divisible by groups ({groups})", channels
                )
        self.in_channels, self.out_channels, self.groups = in_channels, out_channels, groups
        self.kernel_size = size_pair("DeformConv2d", "kernel_size", kernel_size)
        self.stride = size_pair("DeformConv2d", "stride", stride)
        self.padding = size_pair("DeformConv2d", "padding", padding)
        self.dilation = size_pair("DeformConv2d", "dilation", dilation)
        self.weight = nn.Parameter(
            torch.empty(out_channels, in_channels // groups, *self.kernel_size)
        )
        self.bias: nn.Parameter | None
        self.register_parameter("bias", nn.Parameter(torch.empty(out_channels)) if bias else None)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        bound = max(math.prod(self.weight.shape[1:]), 1) ** -0.5
        for parameter in (self.weight, self.bias):
            if parameter is not None:
                nn.init.uniform_(parameter, -bound, bound)

    def forward(self, input: Tensor, offset: Tensor, mask: Tensor | None = None) -> Tensor:
        return deform_conv2d(
            input, offset, self.weight, self.bias, self.stride, self.padding, self.dilation, mask
        )

    def extra_repr(self) -> str:
        shown = {"kernel_size": self.kernel_size, "stride": self.stride}
        usual = {"padding": (0, 0), "dilation": (1, 1), "groups": 1}
        shown |= {name: getattr(self, name) for name in usual if getattr(self, name) != usual[name]}
        parts = [f"{name}={value}" for name, value in shown.items()]
        parts += ["bias=False"] if self.bias is None else []
        return ", ".join([str(self.in_channels), str(self.out_channels), *parts])

"""`deform_conv2d` for PyTorch."""

import math
from typing import Any

import torch
from jax import Array
from torch import Tensor, nn

import xla_ops
from torch_bridge._aten import deform_conv as aten
from torch_bridge._aten.kernels import FORMS
from torch_bridge._autograd import smooth_derivatives
from torch_bridge._launch import INTEGER_DTYPES, Launch, is_channels_last, spec_of
from torch_bridge._library import define
from torch_bridge.ops._deform_conv_vmap import vmap_backward, vmap_forward
from torch_bridge.ops._rois import size_pair
from xla_ops._checks import Size2d, bad_argument, check_float
from xla_ops._deform_conv import DEFORM_CONV, DEFORM_CONV_BACKWARD, OP, count_groups, window_params
from xla_ops._kernel import Params


def _kernel_call(
    input: Tensor,
    weight: Tensor,
    offset: Tensor,
    mask: Tensor,
    bias: Tensor,
    stride_h: int,
    stride_w: int,
    pad_h: int,
    pad_w: int,
    dilation_h: int,
    dilation_w: int,
    groups: int,
    offset_groups: int,
    use_mask: bool,
) -> tuple[list[Tensor], Params]:
    """The kernel's operands and parameters, from the operator's arguments."""
    check_float(OP, "input", spec_of(input))
    if groups != (found := count_groups(spec_of(input), spec_of(weight), False)):
        raise bad_argument(OP, "groups", f"be the {found} that input and weight have", groups)
    if offset_groups != (found := _count_offset_groups(offset, weight)):
        raise bad_argument(OP, "offset_groups", f"be the {found} that offset has", offset_groups)
    padding = pad_h, pad_w
    params = window_params((stride_h, stride_w), padding, padding, (dilation_h, dilation_w)) | {
        "channels_last": is_channels_last(input),
        "has_mask": use_mask,
        "has_bias": True,
        "allow_tf32": torch.backends.cuda.matmul.fp32_precision == "tf32",
    }
    grouped = weight.unflatten(0, (groups, weight.shape[0] // groups))
    operands = [input, offset, grouped, *([mask] if use_mask else []), bias]
    in_double = any(operand.dtype == torch.float64 for operand in operands)
    for i, operand in enumerate(operands):
        if operand.dtype in INTEGER_DTYPES or (in_double and operand.is_floating_point()):
            operands[i] = operand.to(torch.float64 if in_double else torch.float32)
    return operands, params


def _count_offset_groups(offset: Tensor, weight: Tensor) -> int:
    """0 if the shapes make no sense, which the kernel's checks then explain."""
    if offset.dim() != 4 or weight.dim() != 4 or weight.shape[2] * weight.shape[3] == 0:
        return 0
    return offset.shape[1] // (2 * weight.shape[2] * weight.shape[3])


def _forward(launch: Launch, *args: Any) -> Tensor:
    return launch(DEFORM_CONV, *_kernel_call(*args))[0].to(args[0].dtype)


def _backward(launch: Launch, grad: Tensor, *args: Any) -> tuple[Tensor, ...]:
    check_float(OP, "grad", spec_of(grad))
    operands, params = _kernel_call(*args)
    results = launch(DEFORM_CONV_BACKWARD, [*operands, grad.to(operands[0].dtype)], params)
    input, offset, weight, *mask, bias = results
    gradients = (
        input,
        weight.flatten(0, 1),
        offset,
        mask[0] if mask else torch.zeros_like(args[3]),
        bias,
    )
    return tuple(gradient.to(arg.dtype) for gradient, arg in zip(gradients, args, strict=False))


def _tangent(tensors: Any, dots: Any, *settings: Any) -> Tensor:
    return aten.tangent(aten.Operands(*tensors), aten.Operands(*dots), aten.Settings(*settings))


def _gradient_tangents(grad: Tensor, tensors: Any, dots: Any, *settings: Any) -> Any:
    operands = aten.Operands(*tensors), aten.Operands(*dots)
    return aten.gradient_tangents(grad, *operands, aten.Settings(*settings))


def _in_jax(x: Array, weight: Array, offset: Array, mask: Array, bias: Array, *rest: Any) -> Array:
    window = rest[0:2], rest[2:4], rest[4:6]
    return xla_ops.deform_conv2d(x, offset, weight, bias, *window, mask if rest[-1] else None)


FORMS[DEFORM_CONV], FORMS[DEFORM_CONV_BACKWARD] = aten.forward, aten.backward

_of_forward, _of_backward = smooth_derivatives(
    5, lambda *args: _backward_op(*args), _tangent, _gradient_tangents
)
_ARGUMENTS = (
    "Tensor input, Tensor weight, Tensor offset, Tensor mask, Tensor bias, SymInt stride_h,"
    " SymInt stride_w, SymInt pad_h, SymInt pad_w, SymInt dilation_h, SymInt dilation_w,"
    " SymInt groups, SymInt offset_groups, bool use_mask"
)

_forward_op: Any = define(
    f"{OP}({_ARGUMENTS}) -> Tensor",
    _forward,
    _of_forward,
    vmap=vmap_forward,
    in_jax=_in_jax,
)

_backward_op: Any = define(
    f"_{OP}_backward(Tensor grad, {_ARGUMENTS}) -> (Tensor, Tensor, Tensor, Tensor, Tensor)",
    _backward,
    _of_backward,
    vmap=vmap_backward,
)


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
    """
    groups = count_groups(spec_of(input), spec_of(weight), False)
    return _forward_op(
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
    """`deform_conv2d` with a `weight` and a `bias`, which start as those of `nn.Conv2d` do."""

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
        window = self.stride, self.padding, self.dilation
        return deform_conv2d(input, offset, self.weight, self.bias, *window, mask)

    def extra_repr(self) -> str:
        shown = {"kernel_size": self.kernel_size, "stride": self.stride}
        usual = {"padding": (0, 0), "dilation": (1, 1), "groups": 1}
        shown |= {name: getattr(self, name) for name in usual if getattr(self, name) != usual[name]}
        parts = [f"{name}={value}" for name, value in shown.items()]
        parts += ["bias=False"] if self.bias is None else []
        return ", ".join([str(self.in_channels), str(self.out_channels), *parts])

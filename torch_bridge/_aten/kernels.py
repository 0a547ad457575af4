"""Each kernel in plain ATen, behind the interface of `launch`."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from torch_bridge import _torch_private as private
from torch_bridge._aten import deform_conv, nms, products, rois
from torch_bridge._aten.bins import Bilinear, WholePixels
from torch_bridge._aten.exact import compute_dtype
from torch_bridge._launch import checked_results
from xla_ops import _multiscale_roi_align, _ps_roi, _roi_align, _roi_pool
from xla_ops._deform_conv import DEFORM_CONV, DEFORM_CONV_BACKWARD
from xla_ops._kernel import Kernel, Params
from xla_ops._nms import NMS
from xla_ops._products import INT_CONVOLUTION, INT_MATMUL

Form = Callable[[Sequence[Tensor], Params], list[Tensor]]


def _deform_call(
    operands: Sequence[Tensor], params: Params
) -> tuple[deform_conv.Operands, deform_conv.Settings]:
    input, offset, weight, *mask, bias = (t.to(compute_dtype(*operands)) for t in operands)
    window = [params[f"{name}_{axis}"] for name in ("stride", "pad", "dilation") for axis in "hw"]
    groups = weight.shape[0], offset.shape[1] // (2 * weight.shape[3] * weight.shape[4])
    return (
        deform_conv.Operands(input, weight.flatten(0, 1), offset, mask[0] if mask else bias, bias),
        deform_conv.Settings(*window, *groups, bool(mask)),  # type: ignore[call-arg]
    )


def _deform(operands: Sequence[Tensor], params: Params) -> list[Tensor]:
    return [deform_conv.deform_conv2d(*_deform_call(operands, params)).to(operands[0].dtype)]


def _deform_gradients(operands: Sequence[Tensor], params: Params) -> list[Tensor]:
    *inputs, grad = operands
    wide, settings = _deform_call(inputs, params)
    found = deform_conv.gradients(grad.to(wide.input.dtype), wide, settings)
    mask = [found.mask] if settings.use_mask else []
    gradients = found.input, found.offset, found.weight.view(inputs[2].shape), *mask, found.bias
    return [gradient.to(input.dtype) for gradient, input in zip(gradients, inputs, strict=True)]


_ALIGN = rois.WeightedMean(lambda params: Bilinear(params["sampling_ratio"], params["aligned"]))
_PS_ALIGN = rois.WeightedMean(lambda params: Bilinear(params["sampling_ratio"], True), True)
_PS_POOL = rois.WeightedMean(lambda _: WholePixels(1), True)

FORMS: dict[Kernel, Form] = {
    NMS: nms.suppress,
    _roi_align.ROI_ALIGN: _ALIGN.forward,
    _roi_align.ROI_ALIGN_BACKWARD: _ALIGN.backward,
    _multiscale_roi_align.MULTISCALE: _ALIGN.forward,
    _multiscale_roi_align.MULTISCALE_BACKWARD: _ALIGN.backward,
    _ps_roi.PS_ROI_ALIGN: _PS_ALIGN.forward,
    _ps_roi.PS_ROI_ALIGN_BACKWARD: _PS_ALIGN.backward,
    _ps_roi.PS_ROI_POOL: _PS_POOL.forward,
    _ps_roi.PS_ROI_POOL_BACKWARD: _PS_POOL.backward,
    _roi_pool.ROI_POOL: rois.maxima,
    _roi_pool.ROI_POOL_VALUES: lambda operands, params: rois.maxima(operands, params)[:1],
    _roi_pool.ROI_POOL_BACKWARD: rois.scatter_to_maxima,
    DEFORM_CONV: _deform,
    DEFORM_CONV_BACKWARD: _deform_gradients,
    INT_MATMUL: products.multiply,
    INT_CONVOLUTION: products.convolve,
}


def launch_in_aten(kernel: Kernel, operands: Sequence[Tensor], params: Params) -> list[Tensor]:
    checked_results(kernel, operands, params)
    with private.autocast_disabled():
        results = FORMS[kernel](operands, params)
    last = params.get("channels_last")
    return [
        r.contiguous(memory_format=torch.channels_last) if last and r.dim() == 4 else r.contiguous()
        for r in results
    ]

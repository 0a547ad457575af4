"""The functions of `mmcv._ext`, under its names. Most write into tensors that their caller made."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad

from torch_bridge import _torch_private as private
from torch_bridge._accelerate import attention
from torch_bridge._accelerate.for_mmcv import boxes, convolutions, losses, rois
from torch_bridge._typing import Function, Kwargs

FUNCTIONS: dict[str, Function] = {
    "nms": boxes.nms,
    "softnms": boxes.softnms,
    "nms_match": boxes.nms_match,
    "nms_rotated": boxes.nms_rotated,
    "box_iou_rotated": boxes.box_iou_rotated,
    "ms_deform_attn_forward": attention.extension_forward,
}


def untraced(function: Function) -> Function:
    """A trace records the `Function` around it, and sees no more of it than of compiled code."""

    @functools.wraps(function)
    def call(*args: object, **kwargs: object) -> None:
        if not torch.jit.is_tracing():
            return function(*args, **kwargs)
        # Under a trace, a size is a tensor.
        with private.tracing_paused():
            return function(*args, **{k: _untraced_size(x) for k, x in kwargs.items()})

    return call


def _served(function: Function) -> Function:
    return FUNCTIONS.setdefault(function.__name__, untraced(function))


def _untraced_size(setting: object) -> object:
    return setting.item() if isinstance(setting, Tensor) else setting


def add_gradients(
    function: Callable[..., Tensor], at: Sequence[Tensor], grad: Tensor, totals: Sequence[Tensor]
) -> None:
    with torch.enable_grad():
        result = function(*(leaves := [x.detach().requires_grad_() for x in at]))
    found = torch.autograd.grad(result, leaves, grad.to(result.dtype), materialize_grads=True)
    for total, gradient in zip(totals, found, strict=True):
        total += gradient


@_served
def ms_deform_attn_backward(*args: Tensor, im2col_step: int = 64) -> None:
    """It adds the three gradients to the three tensors that follow `grad`."""
    value, shapes, starts, locations, weights, grad = args[:6]
    found = attention.extension_backward(
        value, shapes, starts, locations, weights, grad, im2col_step
    )
    for total, gradient in zip(args[6:9], found, strict=True):
        total += gradient


def _align_settings(given: Kwargs) -> tuple[tuple[int, int], float, int]:
    size = given["aligned_height"], given["aligned_width"]
    return size, given["spatial_scale"], given["sampling_ratio"]


@_served
def roi_align_forward(
    input: Tensor, boxes: Tensor, output: Tensor, best_y: Tensor, best_x: Tensor, **given: Any
) -> None:
    settings = _align_settings(given)
    if given["pool_mode"]:
        output.copy_(rois.align(input, boxes, *settings, "avg", given["aligned"]))
    else:
        found = rois.largest_samples(input, boxes, *settings, given["aligned"])
        for written, result in zip((output, best_y, best_x), found, strict=True):
            written.copy_(result)


@_served
def roi_align_backward(
    grad: Tensor, boxes: Tensor, best_y: Tensor, best_x: Tensor, total: Tensor, **given: Any
) -> None:
    if given["pool_mode"]:
        settings = *_align_settings(given), "avg", given["aligned"]
        add_gradients(lambda x: rois.align(x, boxes, *settings), [total], grad, [total])
    else:
        add_gradients(lambda x: rois.samples_at(x, boxes, best_y, best_x), [total], grad, [total])


@_served
def roi_pool_forward(
    input: Tensor, boxes: Tensor, output: Tensor, argmax: Tensor, **given: Any
) -> None:
    bins = rois.bins_as_boxes(input, boxes, output.shape[2:], given["spatial_scale"])
    found = torch.ops.xla_ops.roi_pool(input, bins.view(-1, 5), 1.0, 1, 1)
    for written, result in zip((output, argmax), found, strict=True):
        written.copy_(rois.by_box(result, bins))


@_served
def roi_pool_backward(
    grad: Tensor, boxes: Tensor, argmax: Tensor, total: Tensor, **_: object
) -> None:
    """An empty bin has an `argmax` of -1."""
    places = *rois.planes_of(total, boxes), argmax.long().clamp(min=0)
    total.flatten(2).index_put_(places, torch.where(argmax < 0, 0, grad), accumulate=True)


def _align_rotated(input: Tensor, boxes: Tensor, given: Kwargs) -> Tensor:
    names = "spatial_scale", "sampling_ratio", "aligned", "clockwise"
    size = given["pooled_height"], given["pooled_width"]
    return rois.align_rotated(input, boxes, size, *(given[name] for name in names))


@_served
def roi_align_rotated_forward(input: Tensor, boxes: Tensor, output: Tensor, **given: Any) -> None:
    output.copy_(_align_rotated(input, boxes, given))


@_served
def roi_align_rotated_backward(grad: Tensor, boxes: Tensor, total: Tensor, **given: Any) -> None:
    add_gradients(lambda x: _align_rotated(x, boxes, given), [total], grad, [total])


def _deformable(given: Kwargs, input: Tensor, offset: Tensor, weight: Tensor) -> Tensor:
    window = ((given[f"{name}H"], given[f"{name}W"]) for name in ("d", "pad", "dilation"))
    settings: Any = *window, given["group"], given["deformable_group"], False, given["im2col_step"]
    return convolutions.deformable(input, offset, weight, *settings)


@_served
def deform_conv_forward(
    input: Tensor, weight: Tensor, offset: Tensor, output: Tensor, *_: Tensor, **given: Any
) -> None:
    output.copy_(_deformable(given, input, offset, weight))


@_served
def deform_conv_backward_input(*args: Tensor, **given: Any) -> None:
    input, offset, grad, of_input, of_offset, weight = args[:6]
    convolve = functools.partial(_deformable, given, weight=weight.detach())
    add_gradients(convolve, [input, offset], grad, [of_input, of_offset])


@_served
def deform_conv_backward_parameters(*args: Tensor, **given: Any) -> None:
    input, offset, grad, total = args[:4]
    convolve = functools.partial(_deformable, given, input.detach(), offset.detach())
    add_gradients(convolve, [total], grad * given["scale"], [total])  # It is linear in the weight.


def _modulated(given: Kwargs, *arrays: Tensor) -> Tensor:
    window = ((given[f"{name}_h"], given[f"{name}_w"]) for name in ("stride", "pad", "dilation"))
    bias = arrays[4] if given["with_bias"] else None
    args: Any = *arrays[:4], bias, *window, given["group"], given["deformable_group"]
    return convolutions.modulated(*args)


@_served
def modulated_deform_conv_forward(*args: Tensor, **given: Any) -> None:
    input, weight, bias, _, offset, mask, output, _ = args
    output.copy_(_modulated(given, input, offset, mask, weight, bias))


@_served
def modulated_deform_conv_backward(*args: Tensor, **given: Any) -> None:
    input, weight, bias, _, offset, mask, _ = args[:7]
    of_input, of_weight, of_bias, of_offset, of_mask, grad = args[7:]
    add_gradients(
        functools.partial(_modulated, given),
        [input, offset, mask, weight, bias],
        grad,
        [of_input, of_offset, of_mask, of_weight, of_bias],
    )


@_served
def masked_im2col_forward(
    features: Tensor, rows: Tensor, columns: Tensor, patches: Tensor, **given: Any
) -> None:
    height, width = given["kernel_h"], given["kernel_w"]
    padded = pad(features[0], (given["pad_w"], width, given["pad_h"], height))
    windows = padded.unfold(1, height, 1).unfold(2, width, 1)[:, rows, columns]
    patches.copy_(windows.movedim(1, -1).flatten(0, 2))


@_served
def masked_col2im_forward(
    values: Tensor, rows: Tensor, columns: Tensor, output: Tensor, **_: object
) -> None:
    output[0, :, rows, columns] = values.to(output.dtype)


def _focal_settings(weight: Tensor, given: Kwargs) -> tuple[float, float, Tensor | None]:
    return given["gamma"], given["alpha"], weight if weight.numel() else None


@_served
def sigmoid_focal_loss_forward(
    input: Tensor, target: Tensor, weight: Tensor, output: Tensor, **given: Any
) -> None:
    output.copy_(losses.sigmoid_terms(input, target, *_focal_settings(weight, given))[0])


@_served
def sigmoid_focal_loss_backward(
    input: Tensor, target: Tensor, weight: Tensor, slopes: Tensor, **given: Any
) -> None:
    settings = _focal_settings(weight, given)
    slopes.copy_(losses.sigmoid_terms(input, target, *settings, with_slopes=True)[1])


def _softmax_focal(logits: Tensor, target: Tensor, weight: Tensor, given: Kwargs) -> Tensor:
    return losses.softmax_focal(logits, target, *_focal_settings(weight, given), "none")


def _as_logits(chances: Tensor) -> Tensor:
    return chances.clamp(min=torch.finfo(chances.dtype).tiny).log()


@_served
def softmax_focal_loss_forward(
    chances: Tensor, target: Tensor, weight: Tensor, output: Tensor, **given: Any
) -> None:
    output.copy_(_softmax_focal(_as_logits(chances), target, weight, given))


@_served
def softmax_focal_loss_backward(
    chances: Tensor, target: Tensor, weight: Tensor, row: Tensor, total: Tensor, **given: Any
) -> None:
    loss = functools.partial(_softmax_focal, target=target, weight=weight, given=given)
    add_gradients(loss, [_as_logits(chances)], torch.ones_like(row), [total])

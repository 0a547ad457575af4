"""DCNv3 by `grid_sample`, a tap at a time."""

import itertools

import numpy as np
import torch


def dcnv3(
    input,
    offset,
    mask,
    kernel_size=3,
    stride=1,
    padding=1,
    dilation=1,
    offset_scale=1.0,
    remove_center=False,
):
    kernel, stride, padding, dilation = (
        np.broadcast_to(size, 2).tolist() for size in (kernel_size, stride, padding, dilation)
    )
    taps = [(row, column) for column, row in itertools.product(*map(range, kernel[::-1]))]
    if remove_center:
        taps.remove((kernel[0] // 2, kernel[1] // 2))
    offset, mask = offset.unflatten(3, (-1, len(taps), 2)), mask.unflatten(3, (-1, len(taps)))
    maps = input.unflatten(3, (mask.shape[3], -1)).permute(0, 3, 4, 1, 2)
    places, total = torch.meshgrid(*map(torch.arange, mask.shape[1:3]), indexing="ij"), 0
    for k, tap in enumerate(taps):
        grid = []
        for axis in (1, 0):
            centre = dilation[axis] * (kernel[axis] - 1) // 2
            origin = places[axis][..., None] * stride[axis] - padding[axis] + centre
            at = origin + offset_scale * (
                tap[axis] * dilation[axis] - centre + offset[..., k, 1 - axis]
            )
            grid.append((2 * at + 1) / input.shape[1 + axis] - 1)
        grid = torch.stack(grid, -1).movedim(3, 1).flatten(0, 1)
        samples = torch.nn.functional.grid_sample(maps.flatten(0, 1), grid, align_corners=False)
        total = (
            total + samples.unflatten(0, maps.shape[:2]).permute(0, 3, 4, 1, 2) * mask[..., k, None]
        )
    return total.flatten(3)


def result_and_gradients(grad, *arrays, **window):
    tensors = [torch.from_numpy(array.astype(np.float64)).requires_grad_() for array in arrays]
    result = dcnv3(*tensors, **window)
    gradients = torch.autograd.grad(result, tensors, torch.from_numpy(grad.astype(np.float64)))
    return result.detach().numpy(), [gradient.numpy() for gradient in gradients]

"""Deformable attention by `grid_sample`."""

import numpy as np
import torch


def attend(value, shapes, locations, weights):
    total = 0
    for level, pixels in enumerate(value.split([h * w for h, w in shapes], 1)):
        maps = pixels.unflatten(1, tuple(shapes[level])).permute(0, 3, 4, 1, 2)
        grid = 2 * locations[:, :, :, level].transpose(1, 2) - 1
        samples = torch.nn.functional.grid_sample(
            maps.flatten(0, 1), grid.flatten(0, 1), align_corners=False
        ).unflatten(0, maps.shape[:2])
        total = total + torch.einsum("bmdqp,bqmp->bqmd", samples, weights[:, :, :, level])
    return total.flatten(2)


def result_and_gradients(grad, value, shapes, locations, weights):
    tensors = [
        torch.from_numpy(array.astype(np.float64)).requires_grad_()
        for array in (value, locations, weights)
    ]
    result = attend(tensors[0], shapes, *tensors[1:])
    gradients = torch.autograd.grad(result, tensors, torch.from_numpy(grad.astype(np.float64)))
    return result.detach().numpy(), [gradient.numpy() for gradient in gradients]

"""One job, written for each framework: suppress, crop the survivors, and take a gradient.

Both give the kept indices, the crops, and the gradient of half the crops' sum of squares.
"""

from types import ModuleType

import jax
import torch
from torch import Tensor

import xla_ops

IOU_THRESHOLD = 0.1
MOST_CROPS = 32
CROP_SIDE = 48
SAMPLING_RATIO = 2


@jax.jit
def in_jax(image: jax.Array, boxes: jax.Array, scores: jax.Array) -> tuple[jax.Array, ...]:
    """Shapes are fixed under `jit`, so the indices are padded with -1 and the crops with zeros."""
    kept = xla_ops.nms(boxes, scores, IOU_THRESHOLD, max_output_size=MOST_CROPS)

    def loss(image: jax.Array) -> tuple[jax.Array, jax.Array]:
        crops = xla_ops.roi_align(
            image, [kept.take(boxes)], CROP_SIDE, 1.0, SAMPLING_RATIO, True, valid=kept.mask
        )
        return 0.5 * (crops**2).sum(), crops

    gradient, crops = jax.grad(loss, has_aux=True)(image)
    return kept.indices, crops, gradient


def in_torch(
    operators: ModuleType, image: Tensor, boxes: Tensor, scores: Tensor
) -> tuple[Tensor, ...]:
    """`operators` is `torch.ops.xla_ops` or `torch.ops.torchvision`: their schemas are the same."""
    kept = operators.nms(boxes, scores, IOU_THRESHOLD)[:MOST_CROPS]
    rois = torch.nn.functional.pad(boxes[kept], (1, 0)).to(image.dtype)
    image = image.detach().requires_grad_()
    crops = operators.roi_align(image, rois, 1.0, CROP_SIDE, CROP_SIDE, SAMPLING_RATIO, True)
    (gradient,) = torch.autograd.grad(0.5 * (crops**2).sum(), image)
    return kept, crops.detach(), gradient

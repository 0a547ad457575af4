"""Random deform_conv2d calls."""

import numpy as np

from support.data import normal


def problem(
    shape=(2, 4, 7, 8),
    outputs=5,
    kernel=(3, 3),
    stride=1,
    padding=1,
    dilation=1,
    groups=1,
    offset_groups=1,
    mask=True,
    bias=True,
    dtype=np.float32,
):
    """A gradient for the result, and the positional arguments. A third of the offsets are whole."""
    rng, samples = np.random.default_rng(0), offset_groups * kernel[0] * kernel[1]
    reach = np.multiply(dilation, np.subtract(kernel, 1)) + 1
    size = (np.add(shape[2:], np.multiply(2, padding)) - reach) // stride + 1
    offset = 2 * rng.standard_normal((shape[0], 2 * samples, *size))
    offset = np.where(rng.random(offset.shape) < 0.3, offset.round(), offset)
    return normal(rng, (shape[0], outputs, *size), dtype), [
        normal(rng, shape, dtype),
        offset.astype(dtype),
        normal(rng, (outputs, shape[1] // groups, *kernel), dtype),
        normal(rng, outputs, dtype) if bias else None,
        stride,
        padding,
        dilation,
        normal(rng, (shape[0], samples, *size), dtype) if mask else None,
    ]


def trained(args):
    return [i for i, arg in enumerate(args) if isinstance(arg, np.ndarray)]

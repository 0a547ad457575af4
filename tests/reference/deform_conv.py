"""deform_conv2d in plain NumPy: positions in the compute type, and sums in float64."""

import numpy as np

from reference.roi_align import real_type


@np.errstate(invalid="ignore")
def deform_conv2d(grad, input, offset, weight, bias, stride, padding, dilation, mask):
    """The result, and the gradients of input, offset, weight, bias and mask for `grad`."""
    real = real_type(*(a for a in (input, offset, weight, bias, mask) if a is not None))
    (stride_y, stride_x), (pad_y, pad_x), (step_y, step_x) = (
        np.broadcast_to(size, 2) for size in (stride, padding, dilation)
    )
    images, channels, height, width = input.shape
    outputs, group_channels, rows, columns = weight.shape
    groups, taps, size = channels // group_channels, rows * columns, offset.shape[2:]
    offset_groups = offset.shape[1] // (2 * taps)
    per_sample = (images, offset_groups, 1, taps, *size)  # The 1 is for the group's channels.

    moves = offset.astype(real).reshape(images, offset_groups, 1, taps, 2, *size)
    i, j = np.indices((rows, columns)).reshape(2, taps, 1, 1)
    oy, ox = np.indices(size)
    y = (oy * stride_y - pad_y + i * step_y).astype(real) + moves[:, :, :, :, 0]
    x = (ox * stride_x - pad_x + j * step_x).astype(real) + moves[:, :, :, :, 1]
    poison = np.where(np.isnan(y) | np.isnan(x), np.nan, 0)
    y, x = (np.where(np.isnan(poison), -3, at.clip(-3, 2**24)).astype(np.float64) for at in (y, x))
    top, left = np.floor(y).astype(int), np.floor(x).astype(int)
    scale = np.ones(per_sample) if mask is None else mask.astype(np.float64).reshape(per_sample)

    maps = input.astype(np.float64).reshape(images, offset_groups, -1, height, width)
    n, g, c = (index[..., None, None, None] for index in np.indices(maps.shape[:3]))
    kernel = weight.astype(np.float64).reshape(groups, outputs // groups, -1)
    by_group = (images, groups, -1, size[0] * size[1])
    grad = grad.astype(np.float64).reshape(by_group)
    sample_grad = (kernel.transpose(0, 2, 1) @ grad).reshape(*maps.shape[:3], taps, *size)

    value, slope_y, slope_x, input_grad = poison, poison, poison, np.zeros(maps.shape)
    for below, right in np.ndindex(2, 2):
        on_map = (
            (top + below >= 0)
            & (top + below < height)
            & (left + right >= 0)
            & (left + right < width)
        )
        where = n, g, c, (top + below).clip(0, height - 1), (left + right).clip(0, width - 1)
        pixel = np.where(on_map, maps[where], 0)
        share_y, share_x = (
            (y - top if below else 1 - (y - top)),
            (x - left if right else 1 - (x - left)),
        )
        value = value + share_y * share_x * pixel
        slope_y = slope_y + (2 * below - 1) * share_x * pixel
        slope_x = slope_x + (2 * right - 1) * share_y * pixel
        np.add.at(input_grad, where, np.where(on_map, share_y * share_x * scale * sample_grad, 0))

    samples = (value * scale).reshape(by_group)
    result = (kernel @ samples).reshape(images, outputs, *size)
    slopes = [(slope * scale * sample_grad).sum(2) for slope in (slope_y, slope_x)]
    return result + (0 if bias is None else bias.astype(np.float64)[:, None, None]), [
        input_grad.reshape(input.shape),
        np.stack(slopes, 3).reshape(offset.shape),
        (grad @ samples.transpose(0, 1, 3, 2)).sum(0).reshape(weight.shape),
        grad.sum((0, 3)).ravel(),
        (value * sample_grad).sum(2).reshape(images, -1, *size),
    ]

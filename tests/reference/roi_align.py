"""roi_align in plain NumPy: geometry in the compute type, and sums in float64."""

import math

import numpy as np


def real_type(*arrays):
    return np.float64 if any(array.dtype == np.float64 for array in arrays) else np.float32


def axis_matrix(low, high, bins, extent, sampling_ratio, aligned):
    """[bins, extent]: each pixel's share of each bin. `low` and `high` are scaled already."""
    real = type(low)
    shift = real(0.5 if aligned else 0)
    start = low - shift
    length = (high - shift) - start
    size = (length if aligned else max(length, real(1))) / real(bins)
    grid = sampling_ratio if sampling_ratio > 0 else math.ceil(size)
    matrix = np.zeros((bins, extent))
    for p in range(bins if grid > 0 else 0):
        samples = np.arange(grid).astype(real)
        at = (start + real(p) * size) + ((samples + real(0.5)) * size) / real(grid)
        at = at[(at >= -1) & (at <= extent)].clip(0, extent - 1).astype(np.float64)
        below = at.astype(int)
        np.add.at(matrix[p], below, (1 - (at - below)) / grid)
        np.add.at(matrix[p], np.minimum(below + 1, extent - 1), (at - below) / grid)
    return matrix


def scaled_boxes(rois, images, scale, real):
    """Yields (row, image, corners) for a box on the map, and (row, None, its result) otherwise."""
    for k, (index, *corners) in enumerate(rois.astype(real)):
        with np.errstate(all="ignore"):
            corners = np.array(corners) * real(scale)
        if np.trunc(index) == -1:
            yield k, None, 0
        elif not (0 <= np.trunc(index) < images and (np.abs(corners) <= 2**24).all()):
            yield k, None, np.nan
        else:
            yield k, int(index), corners


def roi_align_and_gradient(
    features, rois, grad, output_size, spatial_scale=1.0, sampling_ratio=-1, aligned=False
):
    """The result, and the input's gradient if `grad` is the result's. Both in float64."""
    images, channels, height, width = features.shape
    rows, columns = np.broadcast_to(output_size, 2)
    pooled, gradient = np.zeros((len(rois), channels, rows, columns)), np.zeros(features.shape)
    for k, image, box in scaled_boxes(rois, images, spatial_scale, real_type(features, rois)):
        if image is None:
            pooled[k] = box
            continue
        down = axis_matrix(box[1], box[3], rows, height, sampling_ratio, aligned)
        across = axis_matrix(box[0], box[2], columns, width, sampling_ratio, aligned)
        pooled[k] = down @ features[image].astype(np.float64) @ across.T
        if grad is not None:
            gradient[image] += down.T @ grad[k].astype(np.float64) @ across
    return pooled, gradient


def roi_align(features, rois, *args, **kwargs):
    return roi_align_and_gradient(features, rois, None, *args, **kwargs)[0]

"""The other RoI operators in plain NumPy. Each gives its result, and the gradient for `grad`."""

import math

import numpy as np

from reference.roi_align import axis_matrix, real_type, roi_align_and_gradient, scaled_boxes


def bin_slices(low, high, bins, extent, position_sensitive):
    real = type(low)
    start, end = (int(math.copysign(math.floor(abs(float(v)) + 0.5), v)) for v in (low, high))
    size = real(max(end - start + (not position_sensitive), 1)) / real(bins)
    edges = [(math.floor(real(p) * size), math.ceil(real(p + 1) * size)) for p in range(bins)]
    return [slice(*np.clip(np.add(start, pair), 0, extent - position_sensitive)) for pair in edges]


def roi_pool(features, rois, grad, output_size, spatial_scale=1.0):
    """Also gives the argmax."""
    images, channels, height, width = features.shape
    shape = (len(rois), channels, *np.broadcast_to(output_size, 2))
    pooled, argmax, gradient = np.zeros(shape), np.full(shape, -1), np.zeros(features.shape)
    places, wide = np.arange(height * width).reshape(height, width), features.astype(np.float64)
    for k, image, box in scaled_boxes(rois, images, spatial_scale, real_type(features, rois)):
        if image is None:
            pooled[k] = box
            continue
        for p, ys in enumerate(bin_slices(box[1], box[3], shape[2], height, False)):
            for q, xs in enumerate(bin_slices(box[0], box[2], shape[3], width, False)):
                inside = places[ys, xs].ravel()
                if inside.size == 0:
                    continue
                values = wide[image, :, ys, xs].reshape(channels, inside.size)
                is_best = values == np.fmax.reduce(values, 1, keepdims=True)
                (c,) = is_best.any(1).nonzero()
                first = is_best[c].argmax(1)
                pooled[k, c, p, q], argmax[k, c, p, q] = values[c, first], inside[first]
                gradient[image, c, *divmod(inside[first], width)] += grad[k, c, p, q]
    return pooled, gradient, argmax


def position_sensitive(matrix, features, rois, grad, output_size, spatial_scale):
    images, channels, height, width = features.shape
    rows, columns = np.broadcast_to(output_size, 2)
    grouped = (images, channels // (rows * columns), rows, columns, height, width)
    maps, gradient = features.astype(np.float64).reshape(grouped), np.zeros(grouped)
    pooled = np.zeros((len(rois), *grouped[1:4]))
    for k, image, box in scaled_boxes(rois, images, spatial_scale, real_type(features, rois)):
        if image is None:
            pooled[k] = box
            continue
        down, across = matrix(box[1], box[3], rows, height), matrix(box[0], box[2], columns, width)
        weights = np.einsum("py,qx->pqyx", down, across)
        pooled[k] = np.einsum("pqyx,cpqyx->cpq", weights, maps[image])
        gradient[image] += weights * grad[k, ..., None, None].astype(np.float64)
    return pooled, gradient.reshape(features.shape)


def ps_roi_align(features, rois, grad, output_size, spatial_scale=1.0, sampling_ratio=-1):
    def matrix(*axis):
        return axis_matrix(*axis, sampling_ratio, aligned=True)

    return position_sensitive(matrix, features, rois, grad, output_size, spatial_scale)


def ps_roi_pool(features, rois, grad, output_size, spatial_scale=1.0):
    def matrix(low, high, bins, extent):
        means = np.zeros((bins, extent))
        for p, pixels in enumerate(bin_slices(low, high, bins, extent, True)):
            means[p, pixels] = 1 / max(pixels.stop - pixels.start, 1)
        return means

    return position_sensitive(matrix, features, rois, grad, output_size, spatial_scale)


def multiscale_roi_align(
    features, rois, grad, output_size, scales, canonical_scale=224, canonical_level=4, **kwargs
):
    real = real_type(features[0], rois)
    _, x1, y1, x2, y2 = rois.astype(real).T
    first, last = (int(-math.log2(scale)) for scale in (scales[0], scales[-1]))
    with np.errstate(all="ignore"):
        steps = np.log2(np.sqrt((x2 - x1) * (y2 - y1)) / real(canonical_scale))
        chosen = np.floor(real(canonical_level) + steps + real(1e-6)).clip(first, last) - first
    chosen[~np.isfinite(rois.astype(real)).all(1) | (len(features) == 1)] = 0
    pooled, gradients = np.zeros(grad.shape), []
    for number, (level, scale) in enumerate(zip(features, scales, strict=True)):
        mine = chosen == number
        pooled[mine], gradient = roi_align_and_gradient(
            level, rois[mine], grad[mine], output_size, scale, **kwargs
        )
        gradients.append(gradient)
    return pooled, gradients

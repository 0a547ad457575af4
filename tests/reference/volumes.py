"""Volumes and masks in plain NumPy."""

import numpy as np

from reference.roi_align import axis_matrix, real_type, scaled_boxes


@np.errstate(all="ignore")
def box_iou(first, second):
    real = real_type(first, second)
    a, b = first.astype(real)[..., :, None, :], second.astype(real)[..., None, :, :]
    sides = np.minimum(a[..., 3:], b[..., 3:]) - np.maximum(a[..., :3], b[..., :3])
    overlap = sides.clip(0).prod(-1)
    return overlap / (sum((x[..., 3:] - x[..., :3]).prod(-1) for x in (a, b)) - overlap)


def mask_iou(first, second, real=np.float32):
    a, b = first[..., :, None, :, :], second[..., None, :, :, :]
    return (a & b).sum((-1, -2)).astype(real) / (a | b).sum((-1, -2)).clip(1).astype(real)


def suppress(iou_with, scores, threshold, idxs=None, valid=None):
    """`iou_with(i)` is that of one with all. The scores have no NaN."""
    alive, kept = np.ones(len(scores), bool) if valid is None else valid.copy(), []
    for i in np.argsort(-scores, stable=True):
        if alive[i]:
            kept.append(i)
            iou = iou_with(i)
            alive &= ~((iou > iou.dtype.type(threshold)) & (idxs is None or idxs == idxs[i]))
    return kept


def roi_align_and_gradient(
    volumes, rois, grad, output_size, spatial_scale=1.0, sampling_ratio=-1, aligned=False
):
    """The result, and the input's gradient if `grad` is the result's. Both in float64."""
    bins, gradient = np.broadcast_to(output_size, 3), np.zeros(volumes.shape)
    pooled = np.zeros((len(rois), volumes.shape[1], *bins))
    for k, image, box in scaled_boxes(rois, len(volumes), spatial_scale, real_type(volumes, rois)):
        if image is None:
            pooled[k] = box
            continue
        axes = zip(box[2::-1], box[:2:-1], bins, volumes.shape[2:], strict=True)
        weights = [axis_matrix(*axis, sampling_ratio, aligned) for axis in axes]
        volume, pull = volumes[image].astype(np.float64), grad[k].astype(np.float64)
        pooled[k] = np.einsum("czyx,iz,jy,kx->cijk", volume, *weights, optimize=True)
        gradient[image] += np.einsum("cijk,iz,jy,kx->czyx", pull, *weights, optimize=True)
    return pooled, gradient

"""Rotated boxes by Shapely and plain loops, in float64."""

import math

import numpy as np
import pytest


def shapely():
    """Only when it is needed, since a machine with a GPU may lack it."""
    return pytest.importorskip("shapely")


def polygons(boxes):
    x, y, w, h, degrees = np.moveaxis(np.asarray(boxes, np.float64)[..., None], -2, 0)
    cos, sin = np.cos(np.radians(degrees % 360)), np.sin(np.radians(degrees % 360))
    u, v = w * [-0.5, 0.5, 0.5, -0.5], h * [-0.5, -0.5, 0.5, 0.5]
    return shapely().polygons(np.stack([x + u * cos + v * sin, y - u * sin + v * cos], -1))


def iou(first, second):
    return paired(np.asarray(first)[:, None], second)


def paired(first, second, mode="iou", grid=1e-9):
    a, b = polygons(first), polygons(second)
    # On a grid, or GEOS loses overlaps whose edges nearly coincide.
    overlap = shapely().area(shapely().intersection(a, b, grid_size=grid))
    return overlap / (shapely().area(a) + (shapely().area(b) - overlap) * (mode == "iou"))


def nms(ious, scores, threshold, idxs=None):
    kept = []
    for i in np.argsort(-scores.astype(np.float64), kind="stable"):
        rivals = kept if idxs is None else [k for k in kept if idxs[k] == idxs[i]]
        if not (ious[i, rivals] > threshold).any():
            kept.append(i)
    return kept


def align_weights(roi, plane, size, scale, ratio):
    """`[PH, PW, H, W]`: each pixel's share of each bin."""
    x, y, w, h = (float(number) * scale for number in roi[1:5])
    cos, sin = math.cos(math.radians(roi[5])), math.sin(math.radians(roi[5]))
    grids = [
        ratio if ratio > 0 else max(math.ceil(n / p), 0) for n, p in ((h, size[0]), (w, size[1]))
    ]
    v, u = (
        ((np.arange(p * g) + 0.5) / max(p * g, 1) - 0.5).reshape(p, g) * n
        for n, p, g in zip((h, w), size, grids, strict=True)
    )
    v, u = v[:, None, :, None], u[None, :, None]

    def shares(at, extent):
        near = 1 - np.abs(at.clip(0, extent - 1)[..., None] - np.arange(extent))
        return near.clip(0) * ((at >= -1) & (at <= extent))[..., None]

    down = shares(y - 0.5 - u * sin + v * cos, plane[0])
    across = shares(x - 0.5 + u * cos + v * sin, plane[1])
    return np.einsum("pqijy,pqijx->pqyx", down, across) / max(grids[0] * grids[1], 1)


def align(features, rois, size, scale=1.0, ratio=-1):
    result = np.zeros((len(rois), features.shape[1], *size))
    for k, roi in enumerate(rois):
        weights = align_weights(roi, features.shape[2:], size, scale, ratio)
        result[k] = np.tensordot(
            features[int(roi[0])].astype(np.float64), weights, ([1, 2], [2, 3])
        )
    return result


def align_gradient(grad, shape, rois, scale=1.0, ratio=-1):
    result = np.zeros(shape)
    for terms, roi in zip(grad.astype(np.float64), rois, strict=True):
        weights = align_weights(roi, shape[2:], grad.shape[2:], scale, ratio)
        result[int(roi[0])] += np.tensordot(terms, weights, 2)
    return result

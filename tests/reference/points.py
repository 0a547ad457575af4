"""The operators on one point cloud, by full searches and plain loops."""

import numpy as np
from support.data import compute_type

from reference import rotated


def _widened(points):
    return points.astype(compute_type(points.dtype))


def _taking_part(points, valid):
    return np.flatnonzero(np.isfinite(points[:, :3]).all(1) & (True if valid is None else valid))


def _squared(points, to):
    with np.errstate(over="ignore"):
        x, y, z = ((points - to) ** 2).T
        return (x + y) + z


def _padded(values, length, padding):
    return np.r_[values[:length], np.full(max(length - len(values), 0), padding, values.dtype)]


def furthest_point_sample(points, count, valid=None):
    points, taken = _widened(points), []
    part = _taking_part(points, valid)
    gaps = np.full(len(part), np.inf, points.dtype)
    for _ in range(min(count, len(part))):
        taken.append(best := gaps.argmax())
        gaps = np.minimum(gaps, _squared(points[part], points[part[best]]))
        gaps[best] = -1
    return _padded(part[taken], count, -1)


def _candidates(points, queries, valid):
    """For each query: the points that it may find, and their squared distances."""
    points, queries = _widened(points), _widened(queries)
    part = _taking_part(points, valid)
    for query in queries:
        own = part if np.isfinite(query).all() else part[:0]
        yield own, _squared(points[own], query)


def knn(points, queries, k, valid=None):
    indices, distances = [], []
    for part, squared in _candidates(points, queries, valid):
        order = np.argsort(squared, kind="stable")
        indices.append(_padded(part[order], k, -1))
        distances.append(_padded(np.sqrt(squared[order]), k, np.inf))
    return np.stack(indices), np.stack(distances)


def ball_query(points, queries, radius, k, min_radius=0, valid=None):
    found = []
    for part, squared in _candidates(points, queries, valid):
        low, high = np.array([min_radius, radius], squared.dtype) ** 2
        found.append(_padded(part[(squared == 0) | (low <= squared) & (squared < high)], k, -1))
    return np.stack(found), (np.stack(found) >= 0).sum(1)


def voxelize(points, voxel_size, bounds, max_points, max_voxels, valid=None):
    """With the index of each of the voxels' points."""
    wide = _widened(points)
    size, (low, high) = np.array(voxel_size, wide.dtype), np.array(bounds, wide.dtype).reshape(2, 3)
    members = {}
    for i in _taking_part(wide, valid):
        with np.errstate(over="ignore"):
            cell = np.floor((wide[i, :3] - low) / size)
        if ((cell >= 0) & (cell < np.round((high - low) / size))).all():
            members.setdefault(tuple(cell), []).append(i)
    coordinates, sources = np.full((max_voxels, 3), -1), np.full((max_voxels, max_points), -1)
    for voxel, (cell, own) in zip(range(max_voxels), members.items(), strict=False):
        coordinates[voxel], sources[voxel] = cell, _padded(np.array(own), max_points, -1)
    voxels = np.concatenate([points, np.zeros((1, points.shape[1]), points.dtype)])[sources]
    return (voxels, coordinates, (sources >= 0).sum(1), min(len(members), max_voxels)), sources


def footprints(boxes):
    """By their corners, so that this does not share the operators' change of convention."""
    x, y, _, dx, dy, _, yaw = np.moveaxis(np.asarray(boxes, np.float64)[..., None], -2, 0)
    corners = x + 1j * y + (dx * [-1, 1, 1, -1] + 1j * dy * [-1, -1, 1, 1]) / 2 * np.exp(1j * yaw)
    return rotated.shapely().polygons(np.stack([corners.real, corners.imag], -1))


def points_in_boxes(points, boxes):
    points, boxes = np.float64(points), np.float64(boxes)
    holds = rotated.shapely().contains_xy(footprints(boxes), points[:, :1], points[:, 1:2])
    holds &= abs(points[:, 2:] - boxes[:, 2]) <= boxes[:, 5] / 2
    return np.where(holds.any(1), holds.argmax(1), -1)


def paired_iou_3d(first, second):
    shapely, (first, second) = rotated.shapely(), map(np.float64, (first, second))
    area = shapely.area(
        shapely.intersection(footprints(first), footprints(second), grid_size=1e-13)
    )
    low, high = ([b[..., 2] + side * b[..., 5] for b in (first, second)] for side in (-0.5, 0.5))
    overlap = area * (np.minimum(*high) - np.maximum(*low)).clip(0)
    return overlap / (first[..., 3:6].prod(-1) + second[..., 3:6].prod(-1) - overlap)

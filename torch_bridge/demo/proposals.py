"""Candidate boxes without a trained model: windows that are brighter than all four sides."""

import itertools

import numpy as np

MOST_CANDIDATES = 6000
# Of the best score.
LEAST_SHARE = 0.3


def _windows(height: int, width: int) -> np.ndarray:
    found = []
    for share, aspect in itertools.product(np.geomspace(0.1, 0.6, 12), (0.8, 1, 1.25)):
        size = np.maximum(share * min(height, width) * np.array([aspect, 1 / aspect]), 1)
        xs, ys = (
            np.arange(0, n - s + 1, max(s / 12, 1))
            for n, s in zip((width, height), size, strict=True)
        )
        corners = np.stack(np.meshgrid(xs, ys), -1).reshape(-1, 2)
        found.append(np.hstack([corners, corners + size]))
    return np.concatenate(found)


def propose(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The best `[K, 4]` boxes of an `[H, W, 3]` image, and their scores."""
    height, width, _ = image.shape
    integral = np.pad(image.mean(2, float).cumsum(0).cumsum(1), (1, 0))

    def brightness(*sides: np.ndarray) -> np.ndarray:
        x1, y1, x2, y2 = np.stack(sides, 1).round().clip(0, [width, height] * 2).astype(int).T
        total = integral[y2, x2] - integral[y1, x2] - integral[y2, x1] + integral[y1, x1]
        area = (x2 - x1) * (y2 - y1)
        return np.where(area > 0, total / np.maximum(area, 1), 1)

    boxes = _windows(height, width)
    x1, y1, x2, y2 = boxes.T
    dx, dy = (x2 - x1) / 8, (y2 - y1) / 8
    strips = (
        (x1 - dx, y1, x1, y2),
        (x2, y1, x2 + dx, y2),
        (x1, y1 - dy, x2, y1),
        (x1, y2, x2, y2 + dy),
    )
    scores = brightness(x1, y1, x2, y2) - np.max([brightness(*strip) for strip in strips], 0)
    best = np.argsort(-scores)[:MOST_CANDIDATES]
    best = np.sort(best[scores[best] >= min(LEAST_SHARE * scores.max(), scores.max())])
    return boxes[best].astype(np.float32), scores[best].astype(np.float32)

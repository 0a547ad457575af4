"""Candidate boxes without a trained model: windows whose colour differs from their surroundings."""

import itertools

import numpy as np

MOST_CANDIDATES = 6000


def _windows(height: int, width: int) -> np.ndarray:
    found = []
    for share, aspect in itertools.product(np.geomspace(0.12, 0.6, 6), (0.7, 1, 1.4)):
        size = np.maximum(share * min(height, width) * np.array([aspect, 1 / aspect]), 1)
        xs, ys = (
            np.arange(0, n - s + 1, s / 6) for n, s in zip((width, height), size, strict=True)
        )
        corners = np.stack(np.meshgrid(xs, ys), -1).reshape(-1, 2)
        found.append(np.hstack([corners, corners + size]))
    return np.concatenate(found)


def propose(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The best `[K, 4]` boxes of an `[H, W, 3]` image, and their scores."""
    height, width, _ = image.shape
    # With a channel of ones, a box's sums include its area.
    with_ones = np.dstack([image, np.ones((height, width))])
    integral = np.pad(with_ones.cumsum(0).cumsum(1), ((1, 0), (1, 0), (0, 0)))

    def sums(boxes: np.ndarray) -> np.ndarray:
        x1, y1, x2, y2 = boxes.clip(0, [width, height] * 2).astype(int).T
        return integral[y2, x2] - integral[y1, x2] - integral[y2, x1] + integral[y1, x1]

    def mean(sums: np.ndarray) -> np.ndarray:
        return sums[:, :3] / np.maximum(sums[:, 3:], 1)

    boxes = _windows(height, width)
    margin = (boxes[:, 2:] - boxes[:, :2]) / 4
    inside = sums(boxes)
    around = sums(boxes + np.hstack([-margin, margin])) - inside
    scores = np.linalg.norm(mean(inside) - mean(around), axis=1)
    best = np.sort(np.argsort(-scores)[:MOST_CANDIDATES])
    return boxes[best].astype(np.float32), scores[best].astype(np.float32)

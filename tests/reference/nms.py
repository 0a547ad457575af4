"""Non-maximum suppression in plain NumPy."""

import numpy as np

from reference.roi_align import real_type


@np.errstate(all="ignore")
def nms(boxes, scores, iou_threshold, idxs=None, score_threshold=None, valid=None):
    real = real_type(boxes, scores)
    (x1, y1, x2, y2), scores = boxes.astype(real).T, scores.astype(real)
    area = (x2 - x1) * (y2 - y1)
    alive = np.ones(len(scores), bool) if valid is None else valid.copy()
    if score_threshold is not None:
        alive &= scores > real(score_threshold)
    kept = []
    for i in np.lexsort((np.where(np.isnan(scores), 0, -scores), ~np.isnan(scores))):
        if not alive[i]:
            continue
        kept.append(i)
        width = np.maximum(np.minimum(x2[i], x2) - np.maximum(x1[i], x1), 0)
        height = np.maximum(np.minimum(y2[i], y2) - np.maximum(y1[i], y1), 0)
        dropped = width * height / (area[i] + area - width * height) > real(iou_threshold)
        alive &= ~(dropped if idxs is None else dropped & (idxs == idxs[i]))
    return np.array(kept, np.int64)


def soft_nms(boxes, scores, iou_threshold=0.3, sigma=0.5, min_score=1e-3, method="linear"):
    """A plain loop in the compute type. NaN ranks first, and a NaN IoU changes nothing."""
    real = np.float64 if np.float64 in (boxes.dtype, scores.dtype) else np.float32
    boxes, left, kept = boxes.astype(real), dict(enumerate(scores.astype(real))), {}
    while not all(score < real(min_score) for score in left.values()):
        best = min(left, key=lambda i: (0, 0, i) if np.isnan(left[i]) else (1, -left[i], i))
        kept[best] = left.pop(best)
        with np.errstate(all="ignore"):
            low, high = np.maximum(boxes[best], boxes)[:, :2], np.minimum(boxes[best], boxes)[:, 2:]
            overlap, areas = (high - low).clip(0).prod(1), (boxes[:, 2:] - boxes[:, :2]).prod(1)
            for i, iou in enumerate(overlap / (areas[best] + areas - overlap)):
                if i in left and iou > 0 and method == "gaussian":
                    left[i] *= np.exp(-iou * iou / real(sigma))
                elif i in left and iou > 0 and iou >= real(iou_threshold):
                    left[i] *= 1 - iou
        left = {i: score for i, score in left.items() if not score < real(min_score)}
    return list(kept), np.array(list(kept.values()), real)

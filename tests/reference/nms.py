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

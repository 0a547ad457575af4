"""torchvision's words for a bad argument. Its users' code and tests match on them."""

from typing import Any


def torchvisions_words(name: str, args: tuple[Any, ...], reason: str) -> str | None:
    if "must be on the same device" in reason:
        return "tensors should be on the same device"
    if name == "nms":
        boxes, scores, _ = args
        if boxes.dim() != 2:
            return f"boxes should be a 2d tensor, got {boxes.dim()}D"
        if boxes.shape[1] != 4:
            return f"boxes should have 4 elements in dimension 1, got {boxes.shape[1]}"
        if scores.dim() != 1:
            return f"scores should be a 1d tensor, got {scores.dim()}D"
        if len(scores) != len(boxes):
            return "boxes and scores should have same number of elements in dimension 0"
    if name == "box_iou_rotated":
        ranks = [(label, boxes.dim()) for label, boxes in zip("12", args, strict=True)]
        return next((f"boxes{i} should be a 2d tensor, got {n}D" for i, n in ranks if n != 2), None)
    if "rois must have shape" in reason:
        prefix = "rois must" if name == "roi_align" else "Tensor rois should"
        return f"{prefix} have shape as Tensor[K, 5]"
    if "the channels of input must be a multiple" in reason:
        return "input channels must be a multiple of pooling height * pooling width"
    if name != "deform_conv2d":
        return None
    if "the dilated kernel" in reason:
        return "Calculated output size too small"
    if "the channels of offset" in reason or "offset_groups must" in reason:
        return "offset.shape[1] is not valid"
    input, _, offset, mask = args[:4]
    for label, tensor in (("offset", offset), ("mask", mask)):
        if f"{label} must have shape" in reason and tensor.dim() == 4:
            if label == "mask" and 2 * mask.shape[1] != offset.shape[1]:
                return "mask.shape[1] is not valid"
            same_batch = len(tensor) == len(input)
            return f"{label} output dims" if same_batch else f"invalid batch size of {label}"
    return None

"""torchvision's detectors in fixed shapes. Each kind has a module with `detect` and `losses`.

They run the stock model's layers, and replace only the Python between them.
"""

from typing import Any

from torch_bridge._detectors import fcos, rcnn, retinanet, ssd

# By the parts that tell each kind, so that torchvision need not be imported.
_KINDS = (
    (rcnn, ("rpn", "roi_heads")),
    (fcos, ("head", "anchor_generator", "center_sampling_radius")),
    (ssd, ("head", "anchor_generator", "neg_to_pos_ratio")),
    (retinanet, ("head", "anchor_generator", "proposal_matcher")),
)
_REPLACED_PARTS = (
    *("transform", "anchor_generator", "proposal_matcher", "roi_heads", "rpn"),
    *("fg_bg_sampler", "box_roi_pool", "mask_roi_pool", "keypoint_roi_pool"),
)


def kind_of(caller: str, detector: Any) -> Any:
    for kind, parts in _KINDS:
        if all(hasattr(detector, part) for part in ("transform", "backbone", *parts)):
            return kind
    raise TypeError(
        f"{caller} takes torchvision's Faster, Mask or Keypoint R-CNN, RetinaNet, FCOS or SSD,"
        f" got {type(detector).__name__}"
    )


def _overrides(part: Any) -> list[str]:
    classes = type(part).__mro__
    stock = [cls for cls in classes if cls.__module__.startswith("torchvision.")]
    methods = {name for cls in stock for name, value in vars(cls).items() if callable(value)}
    return [
        f"{cls.__name__}.{name}"
        for cls in classes
        if cls not in stock and not cls.__module__.startswith(("torch.", "torch_bridge.", "built"))
        for name in vars(cls)
        if name in methods and (name == "__call__" or not name.startswith("__"))
    ]


def bypassed_methods(owner: Any) -> list[str]:
    """Those that a subclass overrides, and that fixed shapes would never call."""
    found = _overrides(owner)
    for part in filter(None, (getattr(owner, name, None) for name in _REPLACED_PARTS)):
        found += bypassed_methods(part)
    for layer in owner.head.modules() if hasattr(owner, "head") else ():
        if not getattr(layer, "compute_loss", _overrides).__module__.startswith("torch"):
            found.append(f"{type(layer).__name__}.compute_loss")
    return found

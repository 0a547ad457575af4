"""torchvision's detectors in fixed shapes. Each kind has a module with `detect` and `losses`.

They run the stock model's layers, and replace only the Python between them. `SKIPPED` lists that.
"""

from types import ModuleType

from torch import nn

from torch_bridge._detectors import fcos, rcnn, retinanet, ssd
from torch_bridge._detectors.skipped import skipped_code

# By the parts that tell each kind, so that torchvision need not be imported.
_KINDS = (
    (rcnn, ("rpn", "roi_heads")),
    (fcos, ("head", "anchor_generator", "center_sampling_radius")),
    (ssd, ("head", "anchor_generator", "neg_to_pos_ratio")),
    (retinanet, ("head", "anchor_generator", "proposal_matcher")),
)
_SKIPPED = {"": ("", "forward"), "transform": ("GeneralizedRCNNTransform", "forward postprocess")}


def kind_of(caller: str, detector: nn.Module) -> ModuleType:
    for kind, parts in _KINDS:
        if all(hasattr(detector, part) for part in ("transform", "backbone", *parts)):
            return kind
    raise TypeError(
        f"{caller} takes torchvision's Faster, Mask or Keypoint R-CNN, RetinaNet, FCOS or SSD,"
        f" got {type(detector).__name__}"
    )


def check_stock(caller: str, detector: nn.Module, is_training: bool) -> None:
    if names := skipped_code(detector, _SKIPPED | kind_of(caller, detector).SKIPPED, is_training):
        raise TypeError(
            f"{caller} does torchvision's own steps between the layers, and would never call"
            f" {', '.join(names)}"
        )

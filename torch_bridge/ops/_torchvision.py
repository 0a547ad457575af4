"""The rest of `torchvision.ops`, so that a program need only change its import."""

import contextlib
import importlib
from typing import Any

# What torchvision 0.29 has and we do not. Without torchvision, asking for one says what to install.
REEXPORTED = frozenset(
    """
    Conv2dNormActivation Conv3dNormActivation DropBlock2d DropBlock3d FeaturePyramidNetwork
    FrozenBatchNorm2d MLP Permute SqueezeExcitation StochasticDepth box_area box_convert box_iou
    clip_boxes_to_image complete_box_iou complete_box_iou_loss distance_box_iou
    distance_box_iou_loss drop_block2d drop_block3d generalized_box_iou generalized_box_iou_loss
    masks_to_boxes remove_small_boxes sigmoid_focal_loss stochastic_depth
    """.split()  # noqa: SIM905
)


def torchvision_op(name: str) -> Any:
    """None if it is not installed, or was built for another PyTorch."""
    with contextlib.suppress(ImportError, RuntimeError):
        return getattr(importlib.import_module("torchvision.ops"), name, None)
    return None


def from_torchvision(name: str) -> Any:
    if not name.startswith("_") and (found := torchvision_op(name)) is not None:
        return found
    if name in REEXPORTED:  # `from ... import` would hide the words of an AttributeError.
        raise ModuleNotFoundError(
            f"torch_bridge.ops.{name} is torchvision's, which does not import:"
            " pip install torchvision"
        )
    raise AttributeError(f"module 'torch_bridge.ops' has no attribute {name!r}")

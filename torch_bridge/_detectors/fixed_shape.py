"""A torchvision detector with results and targets of fixed shape."""

import math
from collections.abc import Mapping
from typing import Self

import torch
from torch import Tensor, nn

from torch_bridge._detectors import check_stock, kind_of, masks
from torch_bridge._detectors.canvas import on_canvas
from torch_bridge._detectors.truth import truth_of


class _Wrapper(nn.Module):
    def __new__(cls, *_: object, **__: object) -> Self:
        # Dynamo must run the check, not trace it. Saying so imports the compiler, so it waits.
        torch.compiler.assume_constant_result(check_stock)
        return super().__new__(cls)


class FixedShapeDetector(_Wrapper):
    """See `fixed_shape`."""

    def __init__(self, detector: nn.Module, max_detections: int | None, paste_masks: bool) -> None:
        super().__init__()
        self.detector, self.max_detections, self.paste_masks = detector, max_detections, paste_masks
        self.eval()

    def forward(self, images: Tensor, image_sizes: Tensor | None = None) -> dict[str, Tensor]:
        if self.training:
            raise RuntimeError("fixed_shape: the module only detects. Train with fixed_shape_loss")
        check_stock("fixed_shape", self.detector, False)
        # A loss module may share the detector, and has its own use for the modes.
        training = [m for m in self.detector.modules() if m.training and self.detector.training]
        for module in training:
            module.training = False
        try:
            return self._detect(images, image_sizes)
        finally:
            for module in training:
                module.training = True

    def _detect(self, images: Tensor, image_sizes: Tensor | None) -> dict[str, Tensor]:
        kind = kind_of("fixed_shape", self.detector)
        canvas = on_canvas("fixed_shape", self.detector.transform, images, image_sizes)
        heads = getattr(self.detector, "roi_heads", self.detector)
        limit = heads.detections_per_img if self.max_detections is None else self.max_detections
        found = kind.detect(self.detector, canvas, limit)
        found["boxes"] = canvas.to_image(found["boxes"])
        if "masks" in found and self.paste_masks:
            found["masks"] = masks.pasted(found["masks"], found["boxes"], canvas)
        if canvas.fits is not None:
            found["count"] = torch.where(canvas.fits, found["count"], -1)
            found["boxes"] = torch.where(canvas.fits[:, None, None], found["boxes"], math.nan)
            found["scores"] = torch.where(canvas.fits[:, None], found["scores"], math.nan)
        return found


class FixedShapeLoss(_Wrapper):
    """See `fixed_shape_loss`."""

    def __init__(self, detector: nn.Module) -> None:
        super().__init__()
        self.detector = detector
        if not detector.training:  # Or norm layers that were frozen on purpose would thaw.
            self.train()

    def forward(
        self, images: Tensor, targets: Mapping[str, Tensor], image_sizes: Tensor | None = None
    ) -> dict[str, Tensor]:
        if self.training != self.detector.training:
            raise RuntimeError(
                "fixed_shape_loss: this module and its detector are in different modes, as after"
                " fixed_shape(detector). Call this module's train(), or its eval() for losses that"
                " update no batch norm"
            )
        check_stock("fixed_shape_loss", self.detector, True)
        kind = kind_of("fixed_shape_loss", self.detector)
        canvas = on_canvas("fixed_shape_loss", self.detector.transform, images, image_sizes)
        truth = truth_of(targets, canvas)
        losses = kind.losses(self.detector, canvas, truth)
        # A product, so that the gradients are NaN too.
        return {name: x * torch.where(truth.is_bad, math.nan, 1) for name, x in losses.items()}


def fixed_shape(
    detector: nn.Module, *, max_detections: int | None = None, paste_masks: bool = True
) -> FixedShapeDetector:
    """A torchvision detector as a module that compiles, exports and converts to JAX.

    It shares the detector's weights, and puts it in eval mode.

    Args:
        detector: A Faster, Mask or Keypoint R-CNN, RetinaNet, FCOS, SSD or SSDlite.
        max_detections: `D`. The detector's `detections_per_img` by default.
        paste_masks: Otherwise each mask stays in its box's frame, as `[N, D, 1, 28, 28]`.

    Returns:
        A module `(images, image_sizes=None)`, for images `[N, C, H, W]`. `image_sizes`, `[N, 2]`,
        has each (height, width) in a padded batch of images that are resized already. It gives a
        dict of `boxes` `[N, D, 4]`, `scores` and `labels` `[N, D]`, and `count` `[N]`. With those
        heads it also has `masks` `[N, D, 1, H, W]`, `keypoints` `[N, D, K, 3]` and
        `keypoints_scores` `[N, D, K]`. All are padded with zeros.

    Raises:
        TypeError: For any other kind of module, and for an override, a hook or a replaced function
            that this module would never call.

    Examples:
        >>> from torchvision.models.detection import ssdlite320_mobilenet_v3_large as ssdlite
        >>> model = torch_bridge.fixed_shape(ssdlite(weights_backbone=None), max_detections=5)
        >>> model(torch.rand(1, 3, 64, 64))["boxes"].shape
        torch.Size([1, 5, 4])
    """
    check_stock("fixed_shape", detector, False)
    return FixedShapeDetector(detector, max_detections, paste_masks)


def fixed_shape_loss(detector: nn.Module) -> FixedShapeLoss:
    """A torchvision detector's training losses, as a module that compiles and converts to JAX.

    It shares the detector's weights, and puts it in training mode. If something else changes the
    detector's mode, call this module's `train()` or `eval()` before its next use.

    Args:
        detector: Any that `fixed_shape` takes.

    Returns:
        A module `(images, targets, image_sizes=None)` that gives the detector's own dict of losses.
        `targets` is a dict of `boxes` `[N, G, 4]`, `labels` `[N, G]` and `valid` `[N, G]`, which is
        false for padding. A Mask R-CNN also needs `masks` `[N, G, H, W]`, and a Keypoint R-CNN
        `keypoints` `[N, G, K, 3]`. A bad target raises `ValueError`, or gives NaN once compiled.

    Raises:
        TypeError: For an override, a hook or a replaced function that this module would never call.

    Examples:
        >>> from torchvision.models.detection import ssdlite320_mobilenet_v3_large as ssdlite
        >>> losses = torch_bridge.fixed_shape_loss(ssdlite(weights_backbone=None))
        >>> boxes, labels = torch.tensor([[[8.0, 8, 40, 40]]] * 2), torch.tensor([[1], [1]])
        >>> targets = {"boxes": boxes, "labels": labels, "valid": labels > 0}
        >>> sorted(losses(torch.rand(2, 3, 64, 64), targets))
        ['bbox_regression', 'classification']
    """
    check_stock("fixed_shape_loss", detector, True)
    return FixedShapeLoss(detector)

"""What the RoI modules share."""

from typing import Any

from torch import Tensor, nn

import torch_bridge
from torch_bridge.ops._rois import Boxes


class RoiModule(nn.Module):
    """Keeps a RoI function's settings as attributes, and shows them as torchvision does."""

    def __init__(self, function: str, **settings: Any) -> None:
        super().__init__()
        self._function, self._settings = function, tuple(settings)
        for name, value in settings.items():
            setattr(self, name, value)

    def forward(self, input: Tensor, rois: Boxes) -> Tensor:
        # By name, since `register_with_torch2jax` replaces the function.
        function = getattr(torch_bridge.ops, self._function)
        return function(input, rois, *[getattr(self, name) for name in self._settings])

    def extra_repr(self) -> str:
        return ", ".join(f"{name}={getattr(self, name)}" for name in self._settings)

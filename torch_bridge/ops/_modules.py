"""What the RoI modules share."""

from typing import Any

from torch import Tensor, nn

from torch_bridge.ops._rois import Boxes


class RoiModule(nn.Module):
    """Keeps a RoI function's settings as attributes, and shows them as torchvision does."""

    def __init__(self, function: Any, **settings: Any) -> None:
        super().__init__()
        self._function, self._settings = function, tuple(settings)
        for name, value in settings.items():
            setattr(self, name, value)

    def forward(self, input: Tensor, rois: Boxes) -> Tensor:
        return self._function(input, rois, *[getattr(self, name) for name in self._settings])

    def extra_repr(self) -> str:
        return ", ".join(f"{name}={getattr(self, name)}" for name in self._settings)

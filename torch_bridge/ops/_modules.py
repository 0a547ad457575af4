"""What the RoI modules share."""

from typing import TYPE_CHECKING, Any

from torch import nn


class RoiModule(nn.Module):
    """Keeps a RoI function's settings as attributes, and shows them as torchvision does."""

    if TYPE_CHECKING:  # TorchScript would believe them.
        output_size: Any
        spatial_scale: Any
        sampling_ratio: Any
        aligned: Any

    def __init__(self, **settings: Any) -> None:
        super().__init__()
        self._settings = tuple(settings)
        for name, value in settings.items():
            setattr(self, name, value)

    def extra_repr(self) -> str:
        return ", ".join(f"{name}={getattr(self, name)}" for name in self._settings)

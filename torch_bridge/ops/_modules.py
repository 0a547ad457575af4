"""What the RoI modules share."""

from typing import TYPE_CHECKING

from torch import nn

from xla_ops.extend.checks import Size2d


class RoiModule(nn.Module):
    """Keeps a RoI function's settings as attributes, and shows them as torchvision does."""

    if TYPE_CHECKING:  # TorchScript would believe them.
        output_size: Size2d
        spatial_scale: float
        sampling_ratio: int
        aligned: bool

    def __init__(self, **settings: object) -> None:
        super().__init__()
        self._settings = tuple(settings)
        for name, value in settings.items():
            setattr(self, name, value)

    def extra_repr(self) -> str:
        return ", ".join(f"{name}={getattr(self, name)}" for name in self._settings)

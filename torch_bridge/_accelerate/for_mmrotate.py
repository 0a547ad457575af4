"""Lets mmrotate's SASM train on the CPU. Its operators are mmcv's."""

from torch_bridge._accelerate.patches import PATCHES, Adapter
from torch_bridge._accelerate.site import Site

_LOSS = "BCConvexGIoULossFuction.forward"


def _stay_on_the_device(site: Site) -> None:
    """It calls `.cuda()` on two terms that are already where its arguments are."""
    if not site.unpatched(_LOSS)():
        return
    forward = site.find(_LOSS)
    code = forward.__code__
    names = tuple("contiguous" if name == "cuda" else name for name in code.co_names)
    PATCHES.on_end(lambda: setattr(forward, "__code__", code))
    forward.__code__ = code.replace(co_names=names)
    PATCHES.cover(f"{site.module.__name__}.{_LOSS}")


ADAPTER = Adapter(
    "mmrotate", "1.0.0rc1", {"mmrotate.models.losses.convex_giou_loss": _stay_on_the_device}
)

"""kornia's NMS."""

from torch_bridge._accelerate.patches import Adapter
from torch_bridge._accelerate.suppression import swap_sorting_nms

ADAPTER = Adapter(
    "kornia", "0.10", {"kornia.geometry.bbox": lambda site: swap_sorting_nms(site, "nms")}
)

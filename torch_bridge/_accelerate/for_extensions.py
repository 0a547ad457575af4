"""The attention extension that Deformable DETR's descendants compile, and GroundingDINO's."""

import importlib

from torch_bridge._accelerate.attention import extension_backward, extension_forward, swap_attention
from torch_bridge._accelerate.patches import PATCHES, Adapter
from torch_bridge._accelerate.site import Site


def _serve(site: Site) -> None:
    site.put("ms_deform_attn_forward", extension_forward)
    site.put("ms_deform_attn_backward", extension_backward)


def _adapt_grounding_dino(site: Site) -> None:
    """It carries on without its extension, if it is imported first, and has a form for the CPU."""
    if "_C" not in vars(site.module):
        PATCHES.put(site.module, "_C", importlib.import_module("groundingdino._C"))
    swap_attention(site, "multi_scale_deformable_attn_pytorch")


_NAME = "MultiScaleDeformableAttention"
DEFORMABLE_DETR = Adapter(_NAME, "", {_NAME: _serve}, _NAME)
GROUNDING_DINO = Adapter(
    "groundingdino",
    "0.4",
    {
        "groundingdino._C": _serve,
        "groundingdino.models.GroundingDINO.ms_deform_attn": _adapt_grounding_dino,
    },
    "groundingdino._C",
)

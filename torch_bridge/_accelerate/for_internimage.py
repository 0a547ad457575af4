"""The extensions that DCNv3 and DCNv4 compile."""

import importlib
import importlib.util
import math
from typing import Any

import torch
from torch import Tensor

from torch_bridge import ops
from torch_bridge._accelerate.imports import StandIn
from torch_bridge._accelerate.patches import PATCHES, Adapter
from torch_bridge._accelerate.site import Site
from xla_ops.extend.checks import bad_shape


class _Window:
    """From the extensions' settings. The first eight are pairs, for rows and for columns."""

    def __init__(self, settings: tuple[Any, ...], remove_center: int) -> None:
        *sizes, self.groups, self.depth, self.scale = settings
        self.pairs = [sizes[i : i + 2] for i in range(0, 8, 2)]
        self.remove_center = bool(remove_center)
        self.taps = math.prod(self.pairs[0]) - self.remove_center

    def arguments(self, input: Tensor, offset: Tensor, mask: Tensor) -> tuple[Any, ...]:
        for name, x, each in (("input", input, self.depth), ("mask", mask, self.taps)):
            if x.shape[3:] != (self.groups * each,):
                raise bad_shape("dcnv3", name, f"[N, H, W, {self.groups} * {each}]", x.shape)
        # They skip a sample at NaN, as we do one at infinity.
        offset = offset.nan_to_num(math.inf, math.inf, -math.inf)
        return input, offset, mask, *self.pairs, float(self.scale), self.remove_center

    def gradients(self, grad: Tensor, input: Tensor, offset: Tensor, mask: Tensor) -> list[Tensor]:
        found = torch.ops.xla_ops._dcnv3_backward(grad, *self.arguments(input, offset, mask))
        # They also skip one at exactly -1, where the outer taps of a new layer lie.
        found[1].masked_fill_(self._positions(offset).flatten(3) == -1, 0)
        return [*found]

    def _positions(self, offset: Tensor) -> Tensor:
        """`[N, OH, OW, G, 2 K]`."""
        origins, taps = [], []
        for count, kernel, stride, padding, dilation in zip(
            offset.shape[1:3], *self.pairs, strict=True
        ):
            centre = dilation * (kernel - 1) // 2
            origins.append(torch.arange(count, device=offset.device) * stride + (centre - padding))
            taps.append(torch.arange(kernel, device=offset.device) * dilation - centre)
        steps = torch.cartesian_prod(taps[1], taps[0])
        if self.remove_center:
            steps = torch.cat([steps[: self.taps // 2], steps[self.taps // 2 + 1 :]])
        pixels = torch.stack(torch.meshgrid(origins[1], origins[0], indexing="xy"), 2)
        real = torch.promote_types(offset.dtype, torch.float32)
        shifts = offset.unflatten(3, (self.groups, -1)) + steps.flatten().to(real)
        return shifts.mul_(self.scale).add_(pixels.to(real).repeat(1, 1, self.taps)[:, :, None])

    def unpacked(self, packed: Tensor) -> list[Tensor]:
        """DCNv4 has each group's offsets and then its mask, and after them all some padding."""
        if packed.dim() != 4 or packed.shape[3] < (used := 3 * self.groups * self.taps):
            wanted = f"[N, OH, OW, at least {self.groups} * {self.taps} * 3]"
            raise bad_shape("dcnv4", "offset_mask", wanted, packed.shape)
        groups = packed[..., :used].unflatten(3, (self.groups, -1))
        return [x.flatten(3) for x in groups.split([2 * self.taps, self.taps], 4)]


def _v3_forward(input: Tensor, offset: Tensor, mask: Tensor, *rest: Any) -> Tensor:
    """After the settings come `im2col_step` and, since version 1.1, `remove_center`."""
    return ops.dcnv3(*_Window(rest[:11], any(rest[12:])).arguments(input, offset, mask))


def _v3_backward(input: Tensor, offset: Tensor, mask: Tensor, *rest: Any) -> list[Tensor]:
    """The result's gradient follows the settings."""
    return _Window(rest[:11], any(rest[13:])).gradients(rest[11], input, offset, mask)


def _v4_window(settings: tuple[Any, ...], remove_center: int, softmax: bool) -> _Window:
    if softmax:
        raise NotImplementedError("DCNv4.ext: torch_bridge.accelerate() does not serve softmax")
    return _Window(settings, remove_center)


def _v4_forward(input: Tensor, packed: Tensor, *rest: Any) -> Tensor:
    """The settings are followed by `im2col_step`, `remove_center`, two sizes and `softmax`."""
    window = _v4_window(rest[:11], rest[12], rest[15])
    return ops.dcnv3(*window.arguments(input, *window.unpacked(packed)))


def _v4_backward(input: Tensor, packed: Tensor, *rest: Any) -> list[Tensor]:
    """The result's gradient follows `im2col_step`."""
    window = _v4_window(rest[:11], rest[13], rest[16])
    of_input, *parts = window.gradients(rest[12], input, *window.unpacked(packed))
    joined = torch.cat([x.unflatten(3, (window.groups, -1)) for x in parts], 4).flatten(3)
    return [of_input, torch.nn.functional.pad(joined, (0, packed.shape[3] - joined.shape[3]))]


def _serve_v3(site: Site) -> None:
    site.put("dcnv3_forward", _v3_forward)
    site.put("dcnv3_backward", _v3_backward)
    if isinstance(site.module, StandIn) and importlib.util.find_spec("pkg_resources"):
        _give_a_version(importlib.import_module("pkg_resources"))


def _give_a_version(resources: Any) -> None:
    """InternImage asks `pkg_resources` for its extension's, as it is imported."""
    stock, ours = (
        resources.get_distribution,
        resources.Distribution(project_name="DCNv3", version="1.1"),
    )
    PATCHES.put(
        resources, "get_distribution", lambda dist: ours if dist == "DCNv3" else stock(dist)
    )


def _serve_v4(site: Site) -> None:
    site.put("dcnv4_forward", _v4_forward)
    site.put("dcnv4_backward", _v4_backward)


DCNV3 = Adapter("DCNv3", "1.1", {"DCNv3": _serve_v3}, "DCNv3")
# The package imports this first, which asks for a GPU's properties at once.
_ATTENTION = "DCNv4.functions.flash_deform_attn_func"
DCNV4 = Adapter("DCNv4", "1.0.0", {"DCNv4.ext": _serve_v4}, "DCNv4.ext", needs_gpu=(_ATTENTION,))

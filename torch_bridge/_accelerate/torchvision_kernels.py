"""Our kernels under `torch.ops.torchvision`, where scripted and compiled programs reach them."""

import functools
import itertools
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from xla_ops_ffi import ArgumentError

from torch_bridge import _torch_private as private
from torch_bridge._accelerate.choice import PLAIN
from torch_bridge._accelerate.gpus import has_kernels_for
from torch_bridge._accelerate.patches import PATCHES
from torch_bridge._accelerate.site import Site
from torch_bridge._accelerate.suppression import as_torchvision_compares
from torch_bridge._core import launch
from torch_bridge._core.registry import registry
from torch_bridge._core.stock import namesake_of, stock_operators

# What torchvision's Python says is not repeatable, before it calls each of these on a GPU.
_ALERTS = {
    "_deform_conv2d_backward": "compute_grad_input",
    **{
        f"_{name}_backward": f"{name}_backward_kernel"
        for name in ("roi_align", "roi_pool", "ps_roi_align", "ps_roi_pool")
    },
}
_alert = private.alerts.alert_not_deterministic


def _alert_unless_ours(caller: str) -> None:
    if caller not in _ALERTS.values():
        _alert(caller)


def move_alerts(_: Site) -> None:
    """Our backward kernels are repeatable, so the alert waits until stock's is about to run."""
    if launch.CUDA_HANDLERS:
        PATCHES.put(private.alerts, "alert_not_deterministic", _alert_unless_ours)


def has_served_types(tensors: Sequence[Tensor]) -> bool:
    """Stock computes float16 in float16, and we do not. It refuses bfloat16 and mixed types."""
    return any(x.dtype != torch.float16 and x.is_floating_point() for x in tensors)


def is_out_of_reach(rois: Tensor, scale: float) -> bool:
    """Whether a finite box lies where ours gives NaN. Asking would make a GPU wait."""
    if not (rois.is_cpu and rois.dim() == 2 and rois.is_floating_point() and rois.numel()):
        return False
    if rois.numel() <= 40:  # An operator would take longer.
        largest = max(map(abs, itertools.chain(*rois.tolist())))
    else:
        largest = torch.linalg.vector_norm(rois.detach(), torch.inf).item()
    return 2**24 <= largest * scale < torch.inf


def _nms_arguments(args: tuple[Any, ...]) -> tuple[Any, ...] | None:
    boxes, scores, threshold = args
    # Its CUDA kernel takes mixed types, and computes in that of the boxes.
    is_narrow = boxes.dtype == torch.float16 or scores.dtype.itemsize > max(boxes.dtype.itemsize, 4)
    if boxes.is_cuda and is_narrow:
        return None
    return boxes, scores, as_torchvision_compares(threshold, boxes)


def _rotated_iou_arguments(args: tuple[Any, ...]) -> tuple[Any, ...] | None:
    is_usual = all(x.dim() == 2 and (x.is_cuda or x.detach().sum().isfinite()) for x in args)
    return args if is_usual else None


def _usual_arguments(
    tensors: int, scale_at: int | None, args: tuple[Any, ...]
) -> tuple[Any, ...] | None:
    if args[0].dtype == torch.float16 and not has_served_types(args[:tensors]):
        return None
    return None if scale_at and is_out_of_reach(args[1], abs(args[scale_at])) else args


def switchable(op: Any, stock: Any) -> Callable[..., Any]:
    name, direct = op.overloadpacket.__name__, registry[namesake_of(op)].direct
    declared = private.schema_of(op).arguments
    tensors = sum(str(argument.type) == "Tensor" for argument in declared)  # They come first.
    scale_at = next((i for i, a in enumerate(declared) if a.name == "spatial_scale"), None)
    # From stock's arguments to ours, or to None if they are left to stock.
    translate = {"nms": _nms_arguments, "box_iou_rotated": _rotated_iou_arguments}.get(
        name, functools.partial(_usual_arguments, tensors, scale_at)
    )

    def attempt(args: tuple[Any, ...]) -> Any:
        for tensor in args[:tensors]:
            if type(tensor) not in PLAIN:
                return None
        if not (has_kernels_for(args[0]) and (ours := translate(args))):
            return None
        try:
            return direct.on_kernel(ours)
        except ArgumentError as error:
            if "has batch index" in str(error):  # Stock would read outside the tensor.
                raise
        return None

    @private.hidden_from_dynamo
    def kernel(keyset: Any, *args: Any) -> Any:
        if (results := attempt(args) if PATCHES.is_active else None) is None:
            is_moved = private.alerts.alert_not_deterministic is _alert_unless_ours
            if is_moved and name in _ALERTS and args[0].is_cuda:
                _alert(_ALERTS[name])
            return stock.call_boxed(keyset, *args)
        if isinstance(results, Tensor):
            return results.contiguous()
        return tuple(result.contiguous() for result in results)

    return kernel


@functools.cache
def _register() -> tuple[torch.library.Library, dict[str, str | None]]:
    """For good, since removing a kernel crashes a thread that is inside it. Gives each failure."""
    library, failures = torch.library.Library("torchvision", "IMPL"), dict[str, str | None]()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"(?s).*Overriding a previously registered kernel")
        for op in stock_operators():
            failures[name := op.overloadpacket.__name__] = None
            for device in ("CPU", "CUDA") if launch.CUDA_HANDLERS else ("CPU",):
                if private.has_kernel(op, device):
                    kernel = switchable(op, torch.library.get_kernel(op, device))
                    try:
                        library.impl(op, kernel, device, with_keyset=True)
                    except RuntimeError:
                        failures[name] = "another library has replaced its kernel"
    return library, failures


def is_ours(name: str) -> bool:
    return not _register()[1][name]


def adapt_kernels(site: Site) -> None:
    for name, failure in _register()[1].items():
        if failure:
            site.leave(name, failure)
        elif not name.startswith("_"):
            PATCHES.cover(f"torchvision.ops.{name}")

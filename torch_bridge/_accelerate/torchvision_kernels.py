"""Our kernels under `torch.ops.torchvision`, where scripted and compiled programs reach them."""

import functools
import math
import sys
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from xla_ops_ffi import ArgumentError

from torch_bridge import _torch_private as private
from torch_bridge._accelerate.gpus import has_kernels_for
from torch_bridge._accelerate.patches import PATCHES
from torch_bridge._accelerate.site import Site
from torch_bridge._accelerate.suppression import as_torchvision_compares
from torch_bridge._core import launch
from torch_bridge._core.direct import Results
from torch_bridge._core.handler_call import PLAIN_TENSORS
from torch_bridge._core.registry import registry
from torch_bridge._core.stock import namesake_of, stock_operators
from torch_bridge._typing import Args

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
    if not (rois.is_cpu and rois.ndim == 2 and rois.is_floating_point()):
        return False
    if rois.numel() <= 40:  # An operator would take longer, and a length bounds every entry.
        for row in rois.tolist():
            if math.hypot(*row) * scale >= 2**24:
                break
        else:
            return False
    return 2**24 <= torch.linalg.vector_norm(rois.detach(), math.inf).item() * scale < math.inf


def _nms_arguments(args: Args) -> Args | None:
    boxes, scores, threshold = args
    # Its CUDA kernel takes mixed types, and computes in that of the boxes.
    is_narrow = boxes.dtype == torch.float16 or scores.dtype.itemsize > max(boxes.dtype.itemsize, 4)
    if boxes.is_cuda and is_narrow:
        return None
    return boxes, scores, as_torchvision_compares(threshold, boxes)


def _rotated_iou_arguments(args: Args) -> Args | None:
    is_usual = all(x.dim() == 2 and (x.is_cuda or x.detach().sum().isfinite()) for x in args)
    return args if is_usual else None


class Switch:
    """The kernels for one of torchvision's operators on one device. Each runs ours or stock's."""

    def __init__(self, op: private.OpOverload, device: str) -> None:
        self._name, self._direct = op.overloadpacket.__name__, registry[namesake_of(op)].direct
        self._stock = torch.library.get_kernel(op, device)
        self._stock_autograd = torch.library.get_kernel(op, f"Autograd{device}")
        declared = private.schema_of(op).arguments
        self._tensors = sum(str(argument.type) == "Tensor" for argument in declared)  # They lead.
        self._scale_at = next((i for i, a in enumerate(declared) if a.name == "spatial_scale"), 0)
        self._is_pooling = bool(self._scale_at) and self._name not in _ALERTS
        # From stock's arguments to ours, or to None if they are left to stock.
        self._translate = {"nms": _nms_arguments, "box_iou_rotated": _rotated_iou_arguments}.get(
            self._name, self._usual_arguments
        )

    def _usual_arguments(self, args: Args) -> Args | None:
        if args[0].dtype is torch.float16 and not has_served_types(args[: self._tensors]):
            return None
        is_far = self._scale_at and is_out_of_reach(args[1], abs(args[self._scale_at]))
        return None if is_far else args

    def _attempt(self, run: Callable[[Args], Results | None], args: Args) -> Results | None:
        for tensor in args[: self._tensors]:
            if type(tensor) not in PLAIN_TENSORS:
                return None
        if not (PATCHES.is_active and has_kernels_for(args[0]) and (ours := self._translate(args))):
            return None
        try:
            results = run(ours)
        except ArgumentError as error:
            if "has batch index" in str(error):  # Stock would read outside the tensor.
                raise
            return None
        if isinstance(results, Tensor):
            return results.contiguous()
        return results and tuple([result.contiguous() for result in results])

    @private.hidden_from_dynamo
    def on_device(self, keyset: torch.DispatchKeySet, *args: Any) -> Results:
        if (results := self._attempt(self._direct.on_kernel, args)) is not None:
            return results
        is_moved = private.alerts.alert_not_deterministic is _alert_unless_ours
        if is_moved and self._name in _ALERTS and args[0].is_cuda:
            _alert(_ALERTS[self._name])
        return self._stock.call_boxed(keyset, *args)

    @private.hidden_from_dynamo
    def with_autograd(self, keyset: torch.DispatchKeySet, *args: Any) -> Results:
        """In place of stock's in Python, which would take a second trip through the dispatcher."""
        if private.only_device_is_left(keyset):
            # Our gradient has the layout of the map, and stock's is contiguous.
            is_same = self._is_pooling and args[0].is_contiguous()
            if is_same and (results := self._attempt(self._direct.with_autograd, args)) is not None:
                return results
            if not private.needs_derivative(args[: self._tensors]):
                return self.on_device(keyset, *args)
        return self._stock_autograd.call_boxed(keyset, *args)


@functools.cache
def _register() -> tuple[torch.library.Library, dict[str, str | None]]:
    """For good, since removing a kernel crashes a thread that is inside it. Gives each failure."""
    library, failures = torch.library.Library("torchvision", "IMPL"), dict[str, str | None]()
    # Older torchvisions have theirs in C++, which is quicker than ours.
    has_python_autograd = "torchvision._autograd_registrations" in sys.modules
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"(?s).*Overriding a previously registered kernel")
        for op in stock_operators():
            failures[name := op.overloadpacket.__name__] = None
            for device in ("CPU", "CUDA") if launch.CUDA_HANDLERS else ("CPU",):
                if not private.has_kernel(op, device):
                    continue
                switch = Switch(op, device)
                try:
                    library.impl(op, switch.on_device, device, with_keyset=True)
                    if has_python_autograd and private.has_kernel(op, "Autograd"):
                        library.impl(
                            op, switch.with_autograd, f"Autograd{device}", with_keyset=True
                        )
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

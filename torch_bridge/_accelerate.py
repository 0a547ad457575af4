"""Puts our kernels under stock torchvision."""

import threading
import warnings
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from xla_ops_ffi import ArgumentError

from torch_bridge import _torch_private as private
from torch_bridge._core.launch import CUDA_HANDLERS, launch
from torch_bridge._core.stock import namesake_of, stock_operators
from xla_ops._door import registry


def _torchvisions_words(name: str, args: tuple[Any, ...], reason: str) -> str | None:
    """What torchvision says of the same fault. Its users' code and tests match on that."""
    if "must be on the same device" in reason:
        return "tensors should be on the same device"
    if name == "nms":
        boxes, scores, _ = args
        if boxes.dim() != 2:
            return f"boxes should be a 2d tensor, got {boxes.dim()}D"
        if boxes.shape[1] != 4:
            return f"boxes should have 4 elements in dimension 1, got {boxes.shape[1]}"
        if scores.dim() != 1:
            return f"scores should be a 1d tensor, got {scores.dim()}D"
        if len(scores) != len(boxes):
            return "boxes and scores should have same number of elements in dimension 0"
    if name == "box_iou_rotated":
        ranks = [(label, boxes.dim()) for label, boxes in zip("12", args, strict=True)]
        return next((f"boxes{i} should be a 2d tensor, got {n}D" for i, n in ranks if n != 2), None)
    if "rois must have shape" in reason:
        prefix = "rois must" if name == "roi_align" else "Tensor rois should"
        return f"{prefix} have shape as Tensor[K, 5]"
    if "the channels of input must be a multiple" in reason:
        return "input channels must be a multiple of pooling height * pooling width"
    if name != "deform_conv2d":
        return None
    if "the dilated kernel" in reason:
        return "Calculated output size too small"
    if "the channels of offset" in reason or "offset_groups must" in reason:
        return "offset.shape[1] is not valid"
    input, _, offset, mask = args[:4]
    for label, tensor in (("offset", offset), ("mask", mask)):
        if f"{label} must have shape" in reason and tensor.dim() == 4:
            if label == "mask" and 2 * mask.shape[1] != offset.shape[1]:
                return "mask.shape[1] is not valid"
            same_batch = len(tensor) == len(input)
            return f"{label} output dims" if same_batch else f"invalid batch size of {label}"
    return None


def _replacement(op: Any) -> Callable[..., Any]:
    name, compute = op.overloadpacket.__name__, registry.overloads[namesake_of(op)].compute

    def kernel(*args: Any) -> Any:
        try:
            results = compute(launch, *args)
        except ArgumentError as error:
            words = _torchvisions_words(name, args, str(error))
            raise RuntimeError(f"{words} ({error})" if words else str(error)) from None
        if isinstance(results, Tensor):
            return results.contiguous()
        return tuple(result.contiguous() for result in results)

    return kernel


class Acceleration:
    """One request for our kernels. They stay until every request is undone."""

    _lock = threading.Lock()
    _requests = 0
    _library: torch.library.Library | None = None

    def __init__(self) -> None:
        self._active = False

    def __enter__(self) -> "Acceleration":
        with self._lock:
            if not self._active:
                if Acceleration._requests == 0:
                    Acceleration._library = _override_torchvision()
                Acceleration._requests += 1
                self._active = True
        return self

    def __exit__(self, *_: object) -> None:
        self.undo()

    def undo(self) -> None:
        """Withdraws this request. Doing so twice is harmless."""
        with self._lock:
            if self._active:
                self._active = False
                Acceleration._requests -= 1
                if Acceleration._requests == 0:
                    private.unregister(Acceleration._library)


def _override_torchvision() -> torch.library.Library:
    try:
        import torchvision  # noqa: F401  (defines the operators)
    except ModuleNotFoundError:
        raise ModuleNotFoundError(
            "accelerate() needs torchvision: pip install torchvision"
        ) from None
    library = torch.library.Library("torchvision", "IMPL")
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", r"(?s).*Overriding a previously registered kernel")
            for op in stock_operators():
                for device in ("CPU", "CUDA") if CUDA_HANDLERS else ("CPU",):
                    library.impl(op, _replacement(op), device)
    except RuntimeError:  # Another library has overridden one: leave none of ours behind.
        private.unregister(library)
        raise
    return library


def accelerate() -> Acceleration:
    """Runs stock torchvision on our kernels, until `.undo()` or the end of a `with` block.

    It covers `nms`, `deform_conv2d`, the four RoI operators and rotated `box_iou`, forward and
    backward, in every thread. torchvision's Python stays as it is, and results stay contiguous.
    """
    return Acceleration().__enter__()

"""The one way from tensors to an XLA FFI handler, on the CPU and on CUDA."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch
import xla_ops_ffi
from torch import Tensor
from torch.utils.dlpack import to_dlpack

from torch_bridge import _torch_private as private
from torch_bridge._typing import Args

if TYPE_CHECKING:
    from xla_ops_ffi import Attribute, Capsule

# Axes from major to minor. None is the usual order.
Layout = tuple[int, ...] | None
# A subclass may override anything that we call.
PLAIN_TENSORS = (Tensor, torch.nn.Parameter)
CHANNELS_LAST: dict[int, Layout] = {4: (0, 2, 3, 1), 5: (0, 2, 3, 4, 1)}
MEMORY_FORMATS = {CHANNELS_LAST[4]: torch.channels_last, CHANNELS_LAST[5]: torch.channels_last_3d}
_PLATFORMS = {"cpu": "cpu", "cuda": "cuda", "gpu": "cuda"}

xla_ops_ffi.adopt_openmp_of(private.NATIVE_LIBRARY)
signature_of = functools.partial(xla_ops_ffi.signature, to_dlpack, PLAIN_TENSORS, (torch.dtype,))
stream_of = private.current_cuda_stream


def platform_of(device: torch.device) -> str:
    return device.type


def by_platform(caller: str, given: Capsule | Mapping[str, Capsule]) -> dict[str, Capsule]:
    """Checks handlers, each in any form that `jax.ffi.register_ffi_target` takes."""
    if not isinstance(given, Mapping) or "execute" in given:
        given = {"cpu": given}  # type: ignore[dict-item]
    handlers = {}
    for name, handler in given.items():
        if not (platform := _PLATFORMS.get(name.lower())):
            continue
        if isinstance(handler, Mapping):  # By stage of execution.
            if {stage for stage in handler if handler[stage] is not None} != {"execute"}:
                raise ValueError(
                    f"{caller}: only XLA runs a handler in stages, got {', '.join(handler)}"
                )
            handler = handler["execute"]
        if type(handler).__name__ != "PyCapsule":
            raise TypeError(
                f"{caller}: a handler must be a capsule, such as jax.ffi.pycapsule makes, got"
                f" {handler!r}"
            )
        xla_ops_ffi.is_capturable(handler)
        handlers[platform] = handler
    if not handlers:
        raise ValueError(f'{caller}: there must be a handler for "cpu" or "cuda", got {[*given]}')
    return handlers


def in_memory_order(x: Tensor, layout: Layout) -> Tensor:
    return x if layout is None else x.permute(layout)


def in_usual_order(x: Tensor, layout: Layout) -> Tensor:
    return x if layout is None else x.permute(np.argsort(layout).tolist())


class Result(NamedTuple):
    shape: Sequence[int]
    dtype: torch.dtype
    layout: Layout = None

    def allocator(self, device: torch.device) -> Callable[[], Tensor]:
        shape, dtype, layout = self
        if layout is None:  # PyTorch parses separate sizes faster than a tuple.
            sizes: Args = (*shape,) or ((),)
            return functools.partial(torch.empty, *sizes, dtype=dtype, device=device)
        if form := MEMORY_FORMATS.get(layout):
            return functools.partial(
                torch.empty, shape, dtype=dtype, device=device, memory_format=form
            )
        return functools.partial(torch.empty_permuted, shape, layout, dtype=dtype, device=device)


class HandlerCall:
    """All of a call that follows from its operands' sizes, strides, types and device.

    Args:
        operands: Examples of those. They are not kept.
        layouts: One for each operand.
        aliases: From an operand's place to that of the result that starts as its copy.
        permutes_sizes: Whether the handler gets sizes in the order of memory. XLA's does not.
    """

    def __init__(
        self,
        device: torch.device,
        operands: Sequence[Tensor],
        layouts: Sequence[Layout],
        results: Sequence[Result],
        attributes: dict[str, Attribute],
        aliases: Mapping[int, int],
        permutes_sizes: bool = False,
    ) -> None:
        self.device, self.platform = device, platform_of(device)
        every_layout = [*layouts, *[result.layout for result in results]]
        self._frame = xla_ops_ffi.CallFrame(to_dlpack, attributes, every_layout, permutes_sizes)
        self._allocators = [result.allocator(device) for result in results]
        # The allocator reuses memory in the order of the stream, so it may be freed at once.
        self._scratch = functools.partial(torch.empty, dtype=torch.uint8, device=device)
        self._aliases, self._attributes, self._results = [*aliases.items()], attributes, results
        self._copies = [
            (place, Result(x.shape, x.dtype, layouts[place]).allocator(device))
            for place, x in enumerate(operands)
            if place not in aliases and x.device == device and not self._fits(x, layouts[place])
        ]

    def _fits(self, tensor: Tensor, layout: Layout) -> bool:
        return in_memory_order(tensor, layout).is_contiguous()

    def run(self, handler: Capsule, operands: list[Tensor]) -> list[Tensor]:
        """The list of operands may be changed, and the tensors are not."""
        results = []
        for allocate in self._allocators:
            results.append(allocate())
        for place, allocate in self._copies:
            operands[place] = allocate().copy_(operands[place].detach())
        for place, result in self._aliases:
            operands[place] = results[result].copy_(operands[place].detach())
        if self.platform == "cpu":
            threads, stream = torch.get_num_threads(), None
        else:
            threads, stream = 1, stream_of(self.device)
        self._frame.run(handler, operands, results, threads, stream, self._scratch)
        return results


def _described(array: Tensor | Result) -> str:
    return f"{str(array.dtype).removeprefix('torch.')}{[*array.shape]}"


def span_of(view: Tensor) -> int:
    """From its first element to its last."""
    return 1 + sum((n - 1) * step for n, step in zip(view.shape, view.stride(), strict=True))


class ViewCall(HandlerCall):
    """For a handler that takes the memory under its first operand, as one axis."""

    def __init__(
        self,
        device: torch.device,
        operands: Sequence[Tensor],
        layouts: Sequence[Layout],
        results: Sequence[Result],
        attributes: dict[str, Attribute],
        permutes_sizes: bool,
    ) -> None:
        self._span = span_of(operands[0])
        operands, layouts = [self._memory(operands[0]), *operands[1:]], [None, *layouts[1:]]
        super().__init__(device, operands, layouts, results, attributes, {}, permutes_sizes)

    def _memory(self, view: Tensor) -> Tensor:
        return view.detach().as_strided((self._span,), (1,))

    def run(self, handler: Capsule, operands: list[Tensor]) -> list[Tensor]:
        return super().run(handler, [self._memory(operands[0]), *operands[1:]])


class ForeignCall(HandlerCall):
    """For handlers that are not ours, which may rely on all that XLA promises."""

    def _fits(self, tensor: Tensor, layout: Layout) -> bool:
        return super()._fits(tensor, layout) and tensor.data_ptr() % xla_ops_ffi.ALIGNMENT == 0

    def run(self, handler: Capsule, operands: list[Tensor]) -> list[Tensor]:
        try:
            return self._run_on_device(handler, operands)
        except xla_ops_ffi.ArgumentError as error:  # XLA's messages give only a place.
            arrays = ([*map(_described, each)] for each in (operands, self._results))
            attributes = [f"{name}={value!r}" for name, value in self._attributes.items()]
            parts = zip(("operands", "results", "attributes"), (*arrays, attributes), strict=True)
            given = "; ".join(f"{kind} {', '.join(each)}" for kind, each in parts if each)
            error.add_note(f"The handler was given: {given}")
            raise

    def _run_on_device(self, handler: Capsule, operands: list[Tensor]) -> list[Tensor]:
        is_capturable = xla_ops_ffi.is_capturable(handler)
        if self.device.type != "cuda":
            return super().run(handler, operands)
        with torch.cuda.device(self.device):
            if not is_capturable and torch.cuda.is_current_stream_capturing():
                raise RuntimeError(
                    "a CUDA graph cannot hold a handler without the trait kCmdBufferCompatible"
                )
            return super().run(handler, operands)

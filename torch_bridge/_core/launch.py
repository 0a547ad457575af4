"""The ways in which an operator runs on tensors: its handler, its fake, and its reference form."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn, TypeVar

import numpy as np
import torch
import xla_ops_ffi
from torch import Tensor
from torch.fx.experimental.symbolic_shapes import guard_or_false, guard_or_true

from torch_bridge import _torch_private as private
from torch_bridge._core import handler_call
from torch_bridge._core.autograd import Unkept
from torch_bridge._core.handler_call import (
    CHANNELS_LAST,
    ForeignCall,
    HandlerCall,
    Layout,
    Result,
    ViewCall,
    in_memory_order,
    in_usual_order,
    signature_of,
    span_of,
)
from torch_bridge._core.namespace import DTYPE_NAMES, DTYPES, TORCH
from xla_ops.extend.arrays import Form, Spec
from xla_ops.extend.checks import bad_argument
from xla_ops.extend.cuda import Cuda
from xla_ops.extend.installation import (
    HAS_KERNELS,
    NO_CUDA,
    NO_ROCM,
    PURE,
    serves_card,
    warn_of_pure_python,
    warn_once,
    why_card_refuses,
)
from xla_ops.extend.launch import Launch
from xla_ops.extend.operator import (
    AxisOrder,
    Operand,
    Operator,
    Settings,
    full_layout,
    repeated,
)

if TYPE_CHECKING:
    from xla_ops_ffi import Attribute, Capsule

_Array = TypeVar("_Array")
CPU_HANDLERS = xla_ops_ffi.handlers()["cpu"]
CUDA_HANDLERS = xla_ops_ffi.handlers().get("cuda", {})
# Other packages' handlers, by target and platform.
_FOREIGN_HANDLERS: dict[str, dict[str, Capsule]] = {}
# What earlier calls worked out, by their signatures.
PREPARED: dict[Hashable, Any] = {}
_MOST_PREPARED = 2048
# Only CPU kernels can.
_RAISING = {"raise_on_bad_index": True, "raise_on_failure": True}


def spec_of(tensor: Tensor) -> Spec:
    return Spec(tensor.shape, DTYPE_NAMES[tensor.dtype])


def is_channels_last(tensor: Tensor | Unkept) -> bool:
    strides = tensor.stride()
    return len(strides) >= 4 and bool(strides[-1] > 1 and strides[1] == 1)


def runs_channels_last(operator: Operator, operands: Sequence[Tensor]) -> bool:
    return operator.layout_at is not None and is_channels_last(operands[operator.layout_at])


def moved(
    described: Sequence[Operand], arrays: Sequence[_Array], move: Callable[[_Array], _Array]
) -> list[_Array]:
    """Applies `move` to those arrays that a layout applies to."""
    pairs = zip(repeated(described, len(arrays)), arrays, strict=True)
    return [move(x) if array.has_layout else x for array, x in pairs]


def refuse_varying_length(operator: Operator, reason: str) -> NoReturn:
    raise RuntimeError(
        f"{operator}: the result's length depends on the values, {reason}: use padded_{operator}"
    )


class InTorch(Launch):
    xp = TORCH

    def trimmed(self, operator: Operator, count: Tensor, *results: Tensor) -> list[Tensor]:
        """Without their padding. The first is the indices."""
        places = (results[0] >= 0).nonzero()[:, 0]
        return [result[places] for result in results]


def assume_same_length(first: Tensor, second: Tensor) -> None:
    """Two selections by mask have lengths that a trace cannot compare. The graph checks them."""
    is_same = first.shape[0] == second.shape[0]
    if guard_or_true(is_same) and not guard_or_false(is_same):
        private.check(is_same)


def match_lengths(operator: Operator, settings: Settings, operands: Sequence[Tensor]) -> None:
    sharing: dict[str, list[Tensor]] = {}
    for i, (operand, x) in enumerate(
        zip(repeated(operator.operands, len(operands)), operands, strict=True)
    ):
        if x.ndim and isinstance(x.shape[0], torch.SymInt) and i not in operator.unbatched:
            axis = "..." if x.ndim > operand.rank(settings) else operand.own_axes[0]
            for other in sharing.setdefault(axis, []):  # A trace does not chain equalities.
                assume_same_length(other, x)
            sharing[axis].append(x)


def _checked_shapes(
    operator: Operator, settings: Settings, operands: Sequence[Tensor]
) -> Sequence[Spec]:
    devices = sorted({str(operand.device) for operand in operands})
    if len(devices) > 1:
        raise bad_argument(operator.target, "all tensors", "be on the same device", devices)
    match_lengths(operator, settings, operands)
    return operator.shapes(settings, *operator.with_nones([*map(spec_of, operands)]))


def _layouts(
    described: Sequence[Operand],
    stated: Sequence[AxisOrder] | None,
    specs: Sequence[Spec],
    is_last: bool,
) -> Sequence[Layout]:
    if not is_last:
        orders = zip(stated or [None] * len(specs), specs, strict=True)
        return [full_layout(order, len(x.shape)) if order else None for order, x in orders]
    pairs = zip(repeated(described, len(specs)), specs, strict=True)
    return [CHANNELS_LAST[len(x.shape)] if array.has_layout else None for array, x in pairs]


def _results(operator: Operator, specs: Sequence[Spec], is_last: bool) -> list[Result]:
    layouts = _layouts(operator.results, operator.output_layouts, specs, is_last)
    return [Result(x.shape, DTYPES[x.dtype], o) for x, o in zip(specs, layouts, strict=True)]


def _checked_results(operator: Operator, settings: Settings, xs: Sequence[Tensor]) -> list[Result]:
    specs = _checked_shapes(operator, settings, xs)
    return _results(operator, specs, runs_channels_last(operator, xs))


class _Allocating(InTorch):
    def run(
        self, operator: Operator, settings: Settings, operands: Sequence[Tensor]
    ) -> list[Tensor]:
        results = _checked_results(operator, settings, operands)
        return [result.allocator(operands[0].device)() for result in results]

    def trimmed(self, operator: Operator, count: Tensor, *results: Tensor) -> list[Tensor]:
        if count.device.type == "meta":
            refuse_varying_length(operator, "which meta tensors do not have")
        length = torch.library.get_ctx().new_dynamic_size()
        return [result.new_empty(length) for result in results]


# By an operator's name, where PyTorch has a better form than the reference.
ATEN_FORMS: dict[str, Form] = {}


def in_aten(operator: Operator, settings: Settings, operands: Sequence[Tensor]) -> Sequence[Tensor]:
    trained = operator.trained(len(operands))
    operands = [x if i in trained else x.detach() for i, x in enumerate(operands)]
    if form := ATEN_FORMS.get(operator.name):
        return form(TORCH, settings, *operator.with_nones(operands))
    return operator.run_reference(TORCH, settings, *operands)


def _in_layout(tensor: Tensor, layout: Layout) -> Tensor:
    if layout is None:
        return tensor.contiguous()
    if form := handler_call.MEMORY_FORMATS.get(layout):
        return tensor.contiguous(memory_format=form)
    return in_usual_order(in_memory_order(tensor, layout).contiguous(), layout)


class _InAten(InTorch):
    needs_integer_labels = False

    def run(
        self, operator: Operator, settings: Settings, operands: Sequence[Tensor]
    ) -> list[Tensor]:
        layouts = [result.layout for result in _checked_results(operator, settings, operands)]
        with private.autocast_disabled():
            return [*map(_in_layout, in_aten(operator, settings, operands), layouts)]


def add_handlers(target: str, given: Mapping[str, Capsule]) -> None:
    """For an operator of another package."""
    if target in CPU_HANDLERS or target in _FOREIGN_HANDLERS:
        raise ValueError(f"{target}: another handler has that name")
    _FOREIGN_HANDLERS[target] = handler_call.by_platform(target, given)


def handler_of(target: str, platform: str) -> Capsule:
    if target in _FOREIGN_HANDLERS:
        return _FOREIGN_HANDLERS[target][platform]
    return (CPU_HANDLERS if platform == "cpu" else CUDA_HANDLERS)[target]


def remember(key: Hashable, value: object) -> None:
    if len(PREPARED) >= _MOST_PREPARED:
        PREPARED.clear()
    PREPARED[key] = value


def _attributes(operator: Operator, settings: Settings, is_last: bool) -> dict[str, Attribute]:
    of_launch = {**_RAISING, "channels_last": is_last, "output_mask": operator.output_mask}
    known = of_launch | settings.attributes()
    return {
        name: np.asarray(value) if isinstance(value, (tuple, list)) else value
        for name in operator.attributes
        if (value := known.get(name)) is not None
    }


def _why_no_handler(operator: Operator, device: torch.device) -> str | None:
    if not HAS_KERNELS:
        return PURE
    if (handlers := _FOREIGN_HANDLERS.get(operator.target)) is None:
        reason = device.type == "cuda" and why_no_kernels(device)
        return f"xla-ops {reason}" if reason else None
    is_rocm = device.type == "cuda" and torch.version.hip
    is_served = handler_call.platform_of(device) in handlers and not is_rocm
    return None if is_served else f"{operator} has no handler for {device.type}"


def _takes_library(operator: Operator, settings: Settings, operands: Sequence[Tensor]) -> bool:
    if not operator.library or handler_call.platform_of(operands[0].device) == "cpu":
        return False
    return operator.library.takes(settings, *operator.with_nones([*map(spec_of, operands)]))


class Plan(NamedTuple):
    """What a handler is given besides its operands. On CUDA the last result may be a workspace."""

    layouts: Sequence[Layout]
    results: list[Result]
    attributes: dict[str, Attribute]


def plan(
    operator: Operator,
    settings: Settings,
    specs: Sequence[Spec],
    platform: str,
    is_last: bool,
) -> Plan:
    """Checks a call, whose sizes may be symbolic."""
    results = _results(operator, operator.shapes(settings, *operator.with_nones(specs)), is_last)
    attributes = _attributes(operator, settings, is_last)
    if platform != "cpu":
        cuda = Cuda(is_last, torch.are_deterministic_algorithms_enabled(), TORCH.smaller)
        attributes |= cuda.attributes(operator)
        results += [Result(x.shape, torch.uint8) for x in cuda.workspace(operator, settings, specs)]
    layouts = _layouts(operator.operands, operator.input_layouts, specs, is_last)
    return Plan(layouts, results, attributes)


def has_handler(operator: Operator, settings: Settings, xs: Sequence[Tensor]) -> bool:
    return not (_why_no_handler(operator, xs[0].device) or _takes_library(operator, settings, xs))


def prepare(operator: Operator, settings: Settings, xs: Sequence[Tensor]) -> HandlerCall | None:
    """Checks a call. None if no handler is to run it."""
    device, is_last = xs[0].device, runs_channels_last(operator, xs)
    specs, platform = [*map(spec_of, xs)], handler_call.platform_of(device)
    layouts, results, attributes = plan(operator, settings, specs, platform, is_last)
    if not has_handler(operator, settings, xs):
        return None
    aliases = operator.input_output_aliases or {}
    if operator.reads_view and platform == "cpu":
        first = in_memory_order(xs[0], layouts[0])
        if (
            not first.is_contiguous()
            and span_of(first[0]) < 2**31
            and (first[0].is_contiguous() or operator.reads_view(settings, *specs))
        ):
            view = {"sizes": first.shape, "strides": first.stride()}
            attributes |= {name: np.array(sizes, np.float64) for name, sizes in view.items()}
            return ViewCall(device, xs, layouts, results, attributes, permutes_sizes=is_last)
    kind = ForeignCall if operator.target in _FOREIGN_HANDLERS else HandlerCall
    return kind(device, xs, layouts, results, attributes, aliases, permutes_sizes=is_last)


def without_handler(operator: Operator, settings: Settings, xs: Sequence[Tensor]) -> list[Tensor]:
    if reason := _why_no_handler(operator, xs[0].device):
        results = launch_in_aten.run(operator, settings, xs)
        if HAS_KERNELS:
            warn_once(f"{reason}, so the slower reference form runs on {xs[0].device}")
        else:
            warn_of_pure_python()
        return results
    assert operator.library
    return [*operator.library.form(TORCH, settings, *operator.with_nones(xs))]


def cut(count: Tensor, results: Sequence[Tensor]) -> None:
    length = int(count.item())
    for result in results:
        result.resize_(length)


class OnKernel(InTorch):
    """Through DLPack, and with no copy of what is dense."""

    reads_memory = True

    def run(self, operator: Operator, settings: Settings, xs: Sequence[Tensor]) -> list[Tensor]:
        if not (found := signature_of(tuple(xs))):
            return self.run_prepared(prepare(operator, settings, xs), operator, settings, xs)
        key = operator, settings, found[0], torch.are_deterministic_algorithms_enabled()
        if (call := PREPARED.get(key, key)) is key:
            remember(key, call := prepare(operator, settings, xs))
        return self.run_prepared(call, operator, settings, xs)

    def run_prepared(
        self, call: HandlerCall | None, operator: Operator, settings: Settings, xs: Sequence[Tensor]
    ) -> list[Tensor]:
        if call:
            results = call.run(handler_of(operator.target, call.platform), [*xs])
            return results[:-1] if operator.workspace and call.platform != "cpu" else results
        return without_handler(operator, settings, xs)

    def trimmed(self, operator: Operator, count: Tensor, *results: Tensor) -> list[Tensor]:
        cut(count, results)
        return [*results]


launch, allocate, launch_in_aten = OnKernel(), _Allocating(), _InAten()


@functools.cache
def why_no_kernels(gpu: torch.device) -> str | None:
    if torch.version.hip:  # It calls its devices "cuda" too.
        return NO_ROCM
    if not CUDA_HANDLERS:
        return NO_CUDA
    major, minor = torch.cuda.get_device_capability(gpu)
    if not serves_card(xla_ops_ffi.CUDA_ARCHITECTURES, 10 * major + minor):
        return f"was not built for sm_{major}{minor} (reinstall it on this machine)"
    return why_card_refuses(torch.cuda.current_device() if gpu.index is None else gpu.index)

"""The ways in which an operator runs on tensors: its handler, its fake, and its reference form."""

import functools
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import torch
import xla_ops_ffi
from torch import Tensor
from torch.fx.experimental.symbolic_shapes import guard_or_false, guard_or_true
from torch.utils.dlpack import to_dlpack

from torch_bridge import _torch_private as private
from torch_bridge._core.namespace import DTYPE_NAMES, DTYPES, TORCH
from xla_ops.extend.arrays import Spec
from xla_ops.extend.checks import bad_argument
from xla_ops.extend.cuda import Cuda
from xla_ops.extend.installation import NO_CUDA, NO_ROCM, serves_card, warn_once, why_card_refuses
from xla_ops.extend.launch import Launch
from xla_ops.extend.operator import Form, Operator, Settings, repeated

CPU_HANDLERS = xla_ops_ffi.handlers()["cpu"]
CUDA_HANDLERS = xla_ops_ffi.handlers().get("cuda", {})
xla_ops_ffi.adopt_openmp_of(private.NATIVE_LIBRARY)

_CHANNELS_LAST = {4: torch.channels_last, 5: torch.channels_last_3d}
# Only CPU kernels can.
_RAISING = {"raise_on_bad_index": True, "raise_on_failure": True}


def spec_of(tensor: Tensor) -> Spec:
    return Spec(tensor.shape, DTYPE_NAMES[tensor.dtype])


def is_channels_last(tensor: Tensor) -> bool:
    strides = tensor.stride()
    return len(strides) >= 4 and bool(strides[-1] > 1 and strides[1] == 1)


def runs_channels_last(operator: Operator, operands: Sequence[Tensor]) -> bool:
    return operator.layout_at is not None and is_channels_last(operands[operator.layout_at])


def moved(described: Sequence[Any], arrays: Sequence[Any], move: Any) -> list[Any]:
    """Applies `move` to those arrays that a layout applies to."""
    results, last = [], described[-1]
    for array, x in itertools.zip_longest(described, arrays, fillvalue=last):
        results.append(move(x) if array.has_layout else x)
    return results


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


def _match_lengths(operator: Operator, settings: Settings, operands: Sequence[Tensor]) -> None:
    sharing: dict[str, list[Tensor]] = {}
    for operand, x in zip(repeated(operator.operands, len(operands)), operands, strict=True):
        if x.ndim and isinstance(x.shape[0], torch.SymInt):
            axis = "..." if x.ndim > operand.rank(settings) else operand.own_axes[0]
            for other in sharing.setdefault(axis, []):  # A trace does not chain equalities.
                assume_same_length(other, x)
            sharing[axis].append(x)


def _checked_shapes(operator: Operator, settings: Settings, operands: Sequence[Tensor]) -> Any:
    devices = sorted({str(operand.device) for operand in operands})
    if len(devices) > 1:
        raise bad_argument(operator.target, "all tensors", "be on the same device", devices)
    _match_lengths(operator, settings, operands)
    return operator.shapes(settings, *operator.with_nones([*map(spec_of, operands)]))


def _empty(operator: Operator, specs: Sequence[Spec], like: Tensor, is_last: bool) -> list[Tensor]:
    results: list[Tensor] = []
    for spec in specs:
        shape, dtype = spec.shape, DTYPES[spec.dtype]
        if is_last and operator.results[min(len(results), len(operator.results) - 1)].has_layout:
            form = _CHANNELS_LAST[len(shape)]
            results.append(torch.empty(shape, dtype=dtype, device=like.device, memory_format=form))
        elif shape:  # PyTorch parses separate sizes faster than a tuple.
            results.append(like.new_empty(*shape, dtype=dtype))
        else:
            results.append(like.new_empty(size=(), dtype=dtype))
    return results


class _Allocating(InTorch):
    def run(self, operator: Operator, settings: Any, operands: Sequence[Tensor]) -> list[Tensor]:
        specs = _checked_shapes(operator, settings, operands)
        return _empty(operator, specs, operands[0], runs_channels_last(operator, operands))

    def trimmed(self, operator: Operator, count: Tensor, *results: Tensor) -> list[Tensor]:
        if count.device.type == "meta":
            refuse_varying_length(operator, "which meta tensors do not have")
        length = torch.library.get_ctx().new_dynamic_size()
        return [result.new_empty(length) for result in results]


# By an operator's name, where PyTorch has a better form than the reference.
ATEN_FORMS: dict[str, Form] = {}


def in_aten(operator: Operator, settings: Any, operands: Sequence[Tensor]) -> Sequence[Tensor]:
    trained = operator.trained(len(operands))
    operands = [x if i in trained else x.detach() for i, x in enumerate(operands)]
    if form := ATEN_FORMS.get(operator.name):
        return form(TORCH, settings, *operator.with_nones(operands))
    return operator.run_reference(TORCH, settings, *operands)


class _InAten(InTorch):
    needs_integer_labels = False

    def run(self, operator: Operator, settings: Any, operands: Sequence[Tensor]) -> list[Tensor]:
        _checked_shapes(operator, settings, operands)
        with private.autocast_disabled():
            results = in_aten(operator, settings, operands)
        is_last = runs_channels_last(operator, operands)
        return [
            x.contiguous(memory_format=_CHANNELS_LAST[x.ndim])
            if is_last and result.has_layout
            else x.contiguous()
            for result, x in zip(repeated(operator.results, len(results)), results, strict=True)
        ]


def to_channels_last(tensor: Tensor) -> Tensor:
    """PyTorch keeps the channels second whatever the memory holds, and kernels do not."""
    return tensor.permute(0, 2, 3, 1) if tensor.ndim == 4 else tensor.movedim(1, -1)


def _attributes(operator: Operator, settings: Any, is_last: bool) -> dict[str, Any]:
    known = settings.attributes()
    if not operator.asks_launch:
        return known
    return {**known, **_RAISING, "channels_last": is_last, "output_mask": operator.output_mask}


class _OnKernel(InTorch):
    """Through DLPack, and with no copy of what is dense."""

    reads_memory = True

    # A tiny call spends most of its time here, hence the plain loops.
    def run(self, operator: Operator, settings: Any, operands: Sequence[Tensor]) -> list[Tensor]:
        first, at = operands[0], operator.layout_at
        is_last = at is not None and is_channels_last(operands[at])
        specs: list[Any] = []
        for operand in operands:
            specs.append(Spec(operand.shape, DTYPE_NAMES[operand.dtype]))
        for place in operator.omitted:
            specs.insert(place, None)
        shapes, is_on_cpu = operator.shapes(settings, *specs), _is_on_cpu(first)
        if not is_on_cpu and operator.library and operator.library.takes(settings, *specs):
            return [*operator.library.form(TORCH, settings, *operator.with_nones(operands))]
        results = written = _empty(operator, shapes, first, is_last)
        if is_last:
            operands = moved(operator.operands, operands, to_channels_last)
            written = moved(operator.results, results, to_channels_last)
        inputs, outputs = [], [*map(to_dlpack, written)]
        for operand in operands:
            inputs.append(to_dlpack(operand.contiguous()))
        known = _attributes(operator, settings, is_last)
        if is_on_cpu:
            handler, threads = CPU_HANDLERS[operator.target], torch.get_num_threads()
            xla_ops_ffi.call(handler, inputs, outputs, operator.attributes, known, threads, 0)
            return results
        cuda = Cuda(is_last, torch.are_deterministic_algorithms_enabled())
        # The allocator reuses it only in the order of this stream, so it may be freed at once.
        for spec in cuda.workspace(operator, settings, [*filter(None, specs)]):
            outputs.append(to_dlpack(first.new_empty(spec.shape, dtype=torch.uint8)))
        handler, more = CUDA_HANDLERS[operator.target], cuda.attributes(operator)
        names = tuple(sorted([*operator.attributes, *more]))
        xla_ops_ffi.call(handler, inputs, outputs, names, known | more, 1, _stream_of(first.device))
        return results

    def trimmed(self, operator: Operator, count: Tensor, *results: Tensor) -> list[Tensor]:
        length = int(count.item())
        for result in results:
            result.resize_(length)
        return [*results]


@dataclass(slots=True)
class Repeat:
    """Runs a CPU handler again, on other arguments of the same sizes, strides and types."""

    operator: Operator
    attributes: dict[str, Any]
    # Of the operands among the arguments.
    places: list[int]
    results: list[tuple[Any, torch.dtype]]
    is_single: bool

    def suits(self, args: Sequence[Any]) -> bool:
        return _is_on_cpu(args[self.places[0]])

    def __call__(self, args: Sequence[Any]) -> Any:
        operator, first, inputs, results = self.operator, args[self.places[0]], [], []
        for place in self.places:
            inputs.append(to_dlpack(args[place]))
        for shape, dtype in self.results:
            results.append(first.new_empty(*shape, dtype=dtype))
        outputs, threads = [*map(to_dlpack, results)], torch.get_num_threads()
        handler = CPU_HANDLERS[operator.target]
        xla_ops_ffi.call(handler, inputs, outputs, operator.attributes, self.attributes, threads, 0)
        return results[0] if self.is_single else tuple(results)


class Recording(_OnKernel):
    def __init__(self) -> None:
        self._runs: list[Any] = []

    def run(self, operator: Operator, settings: Any, operands: Sequence[Tensor]) -> list[Tensor]:
        results = super().run(operator, settings, operands)
        self._runs.append((operator, settings, operands, results))
        return results

    def as_repeat(self, args: Sequence[Any], returned: Any) -> Repeat | None:
        """None unless the call did no more than hand its dense arguments to one CPU handler."""
        if len(self._runs) != 1:
            return None
        ((operator, settings, operands, results),), given = self._runs, [*map(id, args)]
        is_single = isinstance(returned, Tensor)
        if (
            not (is_single or type(returned) is tuple)
            or [*map(id, [returned] if is_single else returned)] != [*map(id, results)]
            or not all(given.count(id(x)) == 1 and x.is_contiguous() for x in operands)
            or runs_channels_last(operator, operands)
            or not _is_on_cpu(operands[0])
        ):
            return None
        places = [given.index(id(x)) for x in operands]
        # `new_empty` takes a scalar's shape as one argument.
        specs = [(tuple(x.shape) or ((),), x.dtype) for x in results]
        return Repeat(operator, _attributes(operator, settings, False), places, specs, is_single)


_is_on_cpu: Any = Tensor.is_cpu.__get__  # type: ignore[attr-defined]


def _stream_of(device: torch.device) -> int:
    return torch.cuda.current_stream(device).cuda_stream


launch, allocate, launch_in_aten = _OnKernel(), _Allocating(), _InAten()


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


def launch_for(first: Any) -> Launch:
    """By an operator's first argument: a tensor on the CPU or a GPU, or a list of those."""
    tensor = first[0] if isinstance(first, list) and first else first
    if getattr(tensor, "is_cuda", False) and (reason := why_no_kernels(tensor.device)):
        warn_once(f"xla-ops {reason}, so the slower reference form runs on {tensor.device}")
        return launch_in_aten
    return launch

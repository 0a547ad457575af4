"""Rewrites operators as the generic node, while a program is lowered for another runtime."""

import contextlib
import contextvars
import functools
from collections.abc import Container, Iterator, Sequence
from pathlib import Path
from typing import Any, cast
from urllib.parse import quote

import torch
import xla_ops_ffi
from torch import Tensor
from torch.fx.experimental.symbolic_shapes import has_static_value

from torch_bridge import _torch_private as private
from torch_bridge._core import handler_call, launch
from torch_bridge._core.description import attribute_entry, entry, joined
from torch_bridge._core.handler_call import in_memory_order, in_usual_order
from torch_bridge._core.library import Compute, Overload, typed_arguments
from torch_bridge._core.namespace import DTYPE_NAMES
from torch_bridge._core.node import NODE
from xla_ops.extend.operator import Operator, Role, Settings, repeated


def _origin(operator: Operator, platform: str) -> str:
    library, symbol = xla_ops_ffi.symbol_of(operator.handlers[platform])
    namespace = operator.name.partition("::")[0]
    return entry("foreign", namespace=namespace, library=quote(Path(library).name), symbol=symbol)


def first_rows(x: Tensor, count: int) -> Tensor:
    """For a count that a trace has read from a tensor."""
    private.check(count >= 0)
    private.check(count <= x.shape[0])
    return x.narrow(0, 0, count)


class ForLibtorch(launch.InTorch):
    """The sizes of the results are computed in the graph, from the operator's record."""

    def _platform(self, operator: Operator, settings: Settings, xs: Sequence[Tensor]) -> str | None:
        """None if no handler is to run it."""
        is_served = xs[0].device.type in ("cpu", "cuda")
        is_served = is_served and launch.has_handler(operator, settings, xs)
        return handler_call.platform_of(xs[0].device) if is_served else None

    def _without_handler(
        self, operator: Operator, settings: Settings, xs: Sequence[Tensor]
    ) -> list[Tensor]:
        is_other = xs[0].device.type not in ("cpu", "cuda")
        return (launch.launch_in_aten.run if is_other else launch.without_handler)(
            operator, settings, xs
        )

    def run(self, operator: Operator, settings: Settings, xs: Sequence[Tensor]) -> list[Tensor]:
        if not operator.has_kernel:
            return launch.launch_in_aten.run(operator, settings, xs)
        launch.match_lengths(operator, settings, xs)
        if (platform := self._platform(operator, settings, xs)) is None:
            return self._without_handler(operator, settings, xs)
        operands, read_as = [*xs], dict[int, str]()
        specs = [*map(launch.spec_of, xs)]
        for i, operand in enumerate(repeated(operator.operands, len(xs))):
            if operand.role is Role.LABELS and xs[i].is_floating_point():
                operands[i] = torch.where(xs[i] == 0, 0, xs[i])  # -0 has other bits.
                read_as[i] = specs[i].dtype = f"int{8 * xs[i].element_size()}"
        is_last = launch.runs_channels_last(operator, xs)
        layouts, results, attributes = launch.plan(operator, settings, specs, platform, is_last)

        # With channels last, our handlers take the sizes in the order of memory too.
        entries, sizes = [], []
        for i, (x, order) in enumerate(zip(operands, layouts, strict=True)):
            fields: dict[str, object] = {"order": None if is_last else order, "as": read_as.get(i)}
            entries.append(entry("operand", type=DTYPE_NAMES[x.dtype], **fields))
        sources = {result: i for i, result in (operator.input_output_aliases or {}).items()}
        for i, (shape, dtype, order) in enumerate(results):
            shape = [shape[axis] for axis in order or range(len(shape))]
            sizes += [n for n in shape if not has_static_value(n)]
            known = [int(n) if has_static_value(n) else "?" for n in shape]
            fields = {"order": None if is_last else order, "alias": sources.get(i)}
            entries.append(entry("result", type=DTYPE_NAMES[dtype], shape=known, **fields))
        entries += map(attribute_entry, attributes, attributes.values())
        if platform != "cpu":
            entries.append(entry("platform", name=platform))
        if operator.handlers:
            entries.append(_origin(operator, platform))

        dense = [*map(in_memory_order, operands, layouts)]
        made = NODE(dense, sizes or None, operator.target, joined(entries))
        made = [in_usual_order(x, result.layout) for x, result in zip(made, results, strict=True)]
        return made[:-1] if operator.workspace and platform != "cpu" else made

    def trimmed(self, operator: Operator, count: Tensor, *results: Tensor) -> list[Tensor]:
        length = cast(int, count.item())
        return [first_rows(result, length) for result in results]


class ForOnnx(ForLibtorch):
    """For the CPU, wherever the model was when it was exported."""

    # ONNX cannot turn floats into their bits, so the node does.
    needs_integer_labels = False

    def _platform(self, operator: Operator, settings: Settings, xs: Sequence[Tensor]) -> str | None:
        return "cpu" if "cpu" in (operator.handlers or ["cpu"]) else None

    def _without_handler(
        self, operator: Operator, settings: Settings, xs: Sequence[Tensor]
    ) -> list[Tensor]:
        return launch.launch_in_aten.run(operator, settings, xs)


_asked = contextvars.ContextVar[tuple[ForLibtorch, Container[object]] | None]("asked", default=None)


def are_kernels_asked_for() -> bool:
    """Whether this thread is in an export that gives other libraries' functions our kernels."""
    return _asked.get() is not None


def rewrite(op: private.OpOverload, compute: Compute, only_if_asked: bool) -> None:
    """From now on, `compute(launch, *args)` stands for it when a program is lowered."""

    def as_node(*args: object, **kwargs: object) -> object:
        way, kept = _asked.get() or (None, ())
        if way is None and not only_if_asked and private.is_compiling_ahead_of_time():
            way = ForLibtorch()
        return NotImplemented if way is None or op in kept else compute(way, *args, **kwargs)

    private.rewrite_when_lowered(op, as_node)


def compute_in_graph(ours: Overload, way: ForLibtorch, /, *args: object, **kwargs: object) -> Any:
    return ours.compute(way, *typed_arguments(ours.op, ours.arguments, *args, **kwargs))


def rewrite_ours(ours: Overload) -> None:
    rewrite(ours.op, functools.partial(compute_in_graph, ours), only_if_asked=False)


@contextlib.contextmanager
def kernels_asked_for(way: ForLibtorch, kept: Container[object]) -> Iterator[None]:
    """The operators in `kept` stay as they are."""
    token = _asked.set((way, kept))
    try:
        yield
    finally:
        _asked.reset(token)

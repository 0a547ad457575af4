"""`jax.ffi.ffi_call` for tensors."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

import jax
import numpy as np
import torch
from jax.experimental.layout import Layout as JaxLayout
from torch import Tensor
from torch.fx.experimental.proxy_tensor import get_proxy_mode

from torch_bridge import _torch_private as private
from torch_bridge._core import handler_call
from torch_bridge._core.handler_call import ForeignCall, Layout, Result, by_platform
from torch_bridge._core.namespace import DTYPES

if TYPE_CHECKING:
    from xla_ops_ffi import Attribute, Capsule

GivenLayout = Sequence[int] | JaxLayout | None
_USE_EXTEND = "Define an operator with xla_ops.extend"
_NOT_COMPILED = f"it is an ffi_call. {_USE_EXTEND}"


def _layout(name: str, given: GivenLayout, rank: int) -> Layout:
    if isinstance(given, JaxLayout):
        if given.tiling:
            raise ValueError(f"ffi_call: {name} may have no tiling, got {given}")
        given = given.major_to_minor
    if given is None:
        return None
    if not isinstance(given, Sequence) or sorted(given) != [*range(rank)]:
        raise ValueError(f"ffi_call: {name} must name each of {rank} axes once, got {given}")
    return None if [*given] == sorted(given) else tuple(map(int, given))


def _layouts(name: str, given: Sequence[GivenLayout] | None, ranks: list[int]) -> list[Layout]:
    if given is None:
        return [None] * len(ranks)
    if len(given) != len(ranks):
        raise ValueError(f"ffi_call: {name} must have {len(ranks)} entries, got {len(given)}")
    return [_layout(f"{name}[{i}]", given[i], rank) for i, rank in enumerate(ranks)]


def _result(given: jax.ShapeDtypeStruct) -> Result:
    if not (hasattr(given, "shape") and hasattr(given, "dtype")):
        raise TypeError(f"ffi_call: each result must have a shape and a dtype, got {given!r}")
    dtype = given.dtype
    name = str(dtype)[len("torch.") :] if isinstance(dtype, torch.dtype) else np.dtype(dtype).name
    # PyTorch names integers of under 8 bits, but gives each a byte, where XLA packs them.
    if name not in DTYPES or name.removeprefix("u") in ("int1", "int2", "int4"):
        raise TypeError(f"ffi_call: PyTorch has no tensors of {name}")
    return Result(tuple(map(operator.index, given.shape)), DTYPES[name])


def _check_aliases(
    aliases: Mapping[int, int], operands: Sequence[Result], results: Sequence[Result]
) -> None:
    for source, target in aliases.items():
        start = f"ffi_call: input_output_aliases has {source}: {target}"
        if not (0 <= source < len(operands) and 0 <= target < len(results)):
            raise ValueError(f"{start}, for {len(operands)} inputs and {len(results)} results")
        if [*aliases.values()].count(target) > 1:
            raise ValueError(f"{start}, and gives that result to another input too")
        if operands[source] != results[target]:
            both = f"{tuple(operands[source])} and {tuple(results[target])}"
            raise ValueError(f"{start}, which differ in shape, type or layout: {both}")


def _operand(place: int, given: object) -> Tensor:
    if not isinstance(given, Tensor):
        raise TypeError(f"ffi_call: input {place} must be a tensor, got {type(given).__name__}")
    tensor = given if private.is_ordinary(given) else given.resolve_conj().resolve_neg()
    if not private.is_ordinary(tensor):
        raise NotImplementedError(
            f"ffi_call: input {place} must be a dense tensor with values, on the CPU or CUDA, got"
            f" {type(given).__name__} of {given.layout} on {given.device}"
        )
    return tensor


class _NoDerivative(torch.autograd.Function):
    """As in JAX, the call works and asking for its derivative fails."""

    @staticmethod
    def forward(_: object, run: Callable[..., list[Tensor]], *xs: Tensor) -> tuple[Tensor, ...]:
        return tuple(run(*xs))

    @staticmethod
    def backward(*_: object) -> NoReturn:
        raise RuntimeError(f"ffi_call: a handler has no derivative. {_USE_EXTEND}")

    jvp: Any = backward


def ffi_call(
    handler: Capsule | Mapping[str, Capsule],
    results: jax.ShapeDtypeStruct | Sequence[jax.ShapeDtypeStruct],
    *,
    input_layouts: Sequence[GivenLayout] | None = None,
    output_layouts: GivenLayout | Sequence[GivenLayout] = None,
    input_output_aliases: Mapping[int, int] | None = None,
) -> Callable[..., Any]:
    """Runs a stateless XLA FFI handler on tensors, as `jax.ffi.ffi_call` does on arrays.

    Args:
        handler: The capsule of a CPU handler, or a dict of capsules by `"cpu"` and `"cuda"`.
        results: The shape and type of the result, or a list or tuple of those.
        input_layouts: For each input, the axes from major to minor, or None for the usual order.
        output_layouts: The same for the result, or for each of them. Results keep those strides.
        input_output_aliases: From an input's index to a result's, where the handler needs both in
            one buffer. The result starts as a copy, so the input is not changed.

    Returns:
        A function `(*tensors, **attributes)`, which gives tensors in the form of `results`.

    Raises:
        ValueError: For a handler with state, or a wrong layout or alias. The function raises it
            too if the handler refuses its arguments, and `RuntimeError` for any other failure.

    Examples:
        >>> from jaxlib import lapack
        >>> name = lapack.prepare_lapack_call("potrf_ffi", np.float32)
        >>> handler = next(h for n, h, _ in lapack.registrations()["cpu"] if n == name)
        >>> results = jax.ShapeDtypeStruct((1, 1), "float32"), jax.ShapeDtypeStruct((), "int32")
        >>> cholesky = torch_bridge.ffi_call(handler, results)
        >>> cholesky(torch.tensor([[9.0]]), uplo=np.uint8(ord("L")))
        (tensor([[3.]]), tensor(0, dtype=torch.int32))
    """
    if torch.compiler.is_dynamo_compiling():
        return torch.compiler.disable(ffi_call, reason=_NOT_COMPILED)(
            handler,
            results,
            input_layouts=input_layouts,
            output_layouts=output_layouts,
            input_output_aliases=input_output_aliases,
        )
    handlers, aliases = by_platform("ffi_call", handler), dict(input_output_aliases or {})
    several: Any = results if isinstance(results, Sequence) else [results]
    orders: Any = output_layouts if several is results else [output_layouts]
    specs = [*map(_result, several)]
    orders = _layouts("output_layouts", orders, [len(spec.shape) for spec in specs])
    specs = [spec._replace(layout=order) for spec, order in zip(specs, orders, strict=True)]

    def on_tensors(given: Sequence[object], attributes: dict[str, Attribute]) -> Sequence[Tensor]:
        if torch.jit.is_tracing() or private.is_transformed() or get_proxy_mode() is not None:
            raise NotImplementedError(f"ffi_call cannot be traced or transformed. {_USE_EXTEND}")
        operands = [_operand(place, x) for place, x in enumerate(given)]
        device = operands[0].device if operands else torch.get_default_device()
        if any(x.device != device for x in operands):
            devices = [str(x.device) for x in operands]
            raise ValueError(f"ffi_call: all tensors must be on the same device, got {devices}")
        if (platform := handler_call.platform_of(device)) not in handlers:
            raise NotImplementedError(
                f"ffi_call: the handler is for {' and '.join(handlers)}, and the tensors are on"
                f' {device}. Pass a dict of handlers, such as {{"cpu": ..., "cuda": ...}}'
            )
        layouts = _layouts("input_layouts", input_layouts, [x.ndim for x in operands])
        pairs = zip(operands, layouts, strict=True)
        _check_aliases(aliases, [Result(tuple(x.shape), x.dtype, o) for x, o in pairs], specs)
        call = ForeignCall(device, operands, layouts, specs, attributes, aliases)

        def run(*tensors: Tensor) -> list[Tensor]:
            return call.run(handlers[platform], [*tensors])

        needs_derivative = private.needs_derivative(operands)
        return _NoDerivative.apply(run, *operands) if needs_derivative else run(*operands)

    @private.hidden_from_dynamo
    def function(*tensors: Tensor, **attributes: Attribute) -> Tensor | Sequence[Tensor]:
        run = on_tensors
        if torch.compiler.is_dynamo_compiling():
            run = torch.compiler.disable(on_tensors, reason=_NOT_COMPILED)
        found = run(tensors, attributes)
        if several is not results:
            return found[0]
        return tuple(found) if isinstance(results, tuple) else [*found]

    return function

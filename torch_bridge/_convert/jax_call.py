"""A JAX function of arrays as a PyTorch operator, under autograd, `torch.func` and tracing."""

import functools
import uuid
import weakref
from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
import torch
from torch import Tensor
from torch.autograd import forward_ad

from torch_bridge import _torch_private as private
from torch_bridge._convert.jaxprs import partial_of, with_overflow
from torch_bridge._convert.sharing import place_of, to_array, to_tensor
from torch_bridge._core.autograd import is_float
from torch_bridge._core.namespace import DTYPE_NAMES, DTYPES
from torch_bridge._typing import Args, AutogradContext, Ints
from torch_bridge.lowering._table import jax_dtype, register

_NARROWER = {torch.int64: torch.int32, torch.uint64: torch.uint32}


def _narrowed_array(tensor: Tensor) -> jax.Array:
    if tensor.dtype in _NARROWER and jax.dtypes.canonicalize_dtype("int64") != "int64":
        wide, tensor = tensor, tensor.to(_NARROWER[tensor.dtype])
        if not torch.equal(wide.view(torch.int64), tensor.long()):
            name = DTYPE_NAMES[wide.dtype]
            raise OverflowError(
                f"from_jax: an input of {name} does not fit 32 bits. Set jax_enable_x64"
            )
    return to_array(tensor)


class FlatFunction:
    """A function from arrays to a list of arrays, with its transforms as more of the same."""

    def __init__(self, function: Callable[..., Sequence[jax.Array]], has_x64: bool) -> None:
        self.function, self._has_x64 = function, has_x64
        # Unused inputs are kept, or a function that reads none would run on JAX's default device.
        self._compiled = jax.jit(self._checked, static_argnums=0, keep_unused=True)
        self.pullback = functools.cache(self._pullback)
        self.pushforward = functools.cache(self._pushforward)
        self.batched = functools.cache(self._batched)

    def _checked(
        self, narrowed: tuple[bool, ...], *arrays: jax.Array
    ) -> tuple[list[jax.Array], jax.Array | None]:
        if any(narrowed):
            results, wraps = with_overflow(
                jax.make_jaxpr(self.function)(*arrays), narrowed, *arrays
            )
        else:
            results, wraps = [*self.function(*arrays)], None
        # Each result gets memory of its own, since PyTorch may write to it.
        return [*map(jnp.copy, results)], wraps

    def run(self, tensors: Sequence[Tensor]) -> tuple[Tensor, ...]:
        place = place_of(tensors)
        narrowed = () if self._has_x64 else tuple([x.dtype in _NARROWER for x in tensors])
        with jax.enable_x64(self._has_x64):
            arrays = [
                _narrowed_array(x.to(place) if x.is_cpu and not x.dim() else x) for x in tensors
            ]
            results, wraps = self._compiled(narrowed, *arrays)
            if wraps:
                raise OverflowError(
                    "from_jax: what the function computes from an input of 64-bit integers does"
                    " not fit 32 bits. Set jax_enable_x64"
                )
            return tuple([to_tensor(array, place) for array in results])

    def empty_results(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        with jax.enable_x64(self._has_x64):
            results = jax.eval_shape(self.function, *map(spec_of, tensors))
        place = place_of(tensors)
        return [
            tensors[0].new_empty(r.shape, dtype=DTYPES[r.dtype.name], device=place) for r in results
        ]

    def _pullback(self, needed: tuple[bool, ...], used: tuple[int, ...]) -> "FlatFunction":
        """(*inputs, *cotangents of the `used` results) -> the gradients that are needed."""

        def gradients(*arrays: jax.Array) -> Sequence[jax.Array]:
            function, varied = partial_of(self.function, arrays[: len(needed)], needed)

            def of_used(*varied: jax.Array) -> list[jax.Array]:
                results = function(*varied)
                return [results[i] for i in used]

            # PyTorch's complex gradients are the conjugates of JAX's.
            found = jax.vjp(of_used, *varied)[1]([c.conj() for c in arrays[len(needed) :]])
            return [gradient.conj() for gradient in found]

        return FlatFunction(gradients, self._has_x64)

    def _pushforward(self, moving: tuple[bool, ...]) -> "FlatFunction":
        """(*inputs, *tangents of the `moving` ones) -> the tangents of the inexact results."""

        def tangents(*arrays: jax.Array) -> Sequence[jax.Array]:
            function, varied = partial_of(self.function, arrays[: len(moving)], moving)
            found = jax.jvp(function, varied, [*arrays[len(moving) :]])[1]
            return [tangent for tangent in found if tangent.dtype != jax.dtypes.float0]

        return FlatFunction(tangents, self._has_x64)

    def _batched(self, axes: tuple[int | None, ...]) -> "FlatFunction":
        return FlatFunction(jax.vmap(self.function, axes), self._has_x64)

    @functools.cached_property
    def name(self) -> str:
        """For a compiled graph. It is unique, since such graphs are cached on disk."""
        name = uuid.uuid4().hex
        _IN_GRAPHS[name] = self
        return name


_IN_GRAPHS: weakref.WeakValueDictionary[str, FlatFunction] = weakref.WeakValueDictionary()


def spec_of(tensor: Tensor) -> jax.ShapeDtypeStruct:
    return jax.ShapeDtypeStruct([*map(int, tensor.shape)], jax_dtype(tensor.dtype))


def _gradients(
    flat: FlatFunction,
    inputs: Sequence[Tensor],
    needed: Sequence[bool],
    cotangents: Sequence[Tensor | None],
) -> list[Tensor | None]:
    # Zeros for a result that nothing used would turn its infinite slopes into NaN.
    used = {i: c for i, c in enumerate(cotangents) if is_float(c)}
    if not used:
        return [None] * len(needed)
    found = iter(call(flat.pullback(tuple(needed), tuple(used)), [*inputs, *used.values()]))
    return [next(found) if need else None for need in needed]


class _Differentiable(torch.autograd.Function):
    @staticmethod
    def forward(flat: FlatFunction, *tensors: Tensor) -> tuple[Tensor, ...]:
        return _record(flat, tensors) if is_traced(tensors) else flat.run(tensors)

    @staticmethod
    def setup_context(ctx: AutogradContext, inputs: Args, output: Sequence[Tensor]) -> None:
        ctx.flat, *tensors = inputs
        ctx.has_tangent = [*map(is_float, output)]
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(*tensors)  # So PyTorch notices a later write to one.
        ctx.save_for_forward(*tensors)

    @staticmethod
    def backward(ctx: AutogradContext, *cotangents: Tensor) -> tuple[Tensor | None, ...]:
        needed = ctx.needs_input_grad[1:]
        return None, *_gradients(ctx.flat, ctx.saved_tensors, needed, cotangents)

    @staticmethod
    def jvp(ctx: AutogradContext, _: None, *tangents: Tensor) -> tuple[Tensor | None, ...]:
        flat = ctx.flat.pushforward(tuple(map(is_float, tangents)))
        with private.outer_tangents_enabled():
            inputs = [forward_ad.unpack_dual(x).primal for x in ctx.saved_tensors]
            found = iter(call(flat, [*inputs, *filter(is_float, tangents)]))
        return tuple(next(found) if is_so else None for is_so in ctx.has_tangent)

    @staticmethod
    def vmap(
        _: object, axes: Sequence[int | None], flat: FlatFunction, *tensors: Tensor
    ) -> tuple[Sequence[Tensor], Ints]:
        results = call(flat.batched(tuple(axes[1:])), tensors)
        return results, (0,) * len(results)


def is_traced(tensors: Sequence[Tensor]) -> bool:
    is_recorded = torch.jit.is_tracing() or private.has_dispatch_mode()
    return bool(tensors) and (is_recorded or any(map(private.is_compiled_stand_in, tensors)))


def call(flat: FlatFunction, tensors: Sequence[Tensor]) -> tuple[Tensor, ...]:
    if not (private.is_transformed() or private.is_in_forward_mode()):
        if is_traced(tensors):
            return _record(flat, tensors)
        if not private.needs_derivative(tuple(tensors)):
            return flat.run(tensors)
    return _Differentiable.apply(flat, *tensors)


def _record(flat: FlatFunction, tensors: Sequence[Tensor]) -> tuple[Tensor, ...]:
    """A graph has only the function's name, so something else that it holds keeps that alive."""
    if (mode := private.fake_mode_of(tensors)) is not None:
        vars(mode).setdefault("jax_functions", set()).add(flat)
        return tuple(_in_graph(list(tensors), flat.name, None))
    with private.no_modes(), private.tracing_paused():
        keeper = torch.zeros(1, device="cpu")
        vars(keeper.untyped_storage())["jax_function"] = flat
    return tuple(_in_graph(list(tensors), flat.name, keeper))


# A CUDA graph would record none of JAX's work, which runs on its own streams.
@torch.library.custom_op("xla_ops_jax::call", mutates_args=(), tags=(torch.Tag.cudagraph_unsafe,))
def _in_graph(tensors: list[Tensor], name: str, keeper: Tensor | None) -> list[Tensor]:
    if name not in _IN_GRAPHS:
        raise RuntimeError("from_jax: a graph can run only where its function is alive")
    return list(_IN_GRAPHS[name].run(tensors))


def _keep_inputs(ctx: AutogradContext, inputs: Args, output: Sequence[Tensor]) -> None:
    tensors, name, _ = inputs
    ctx.flat = _IN_GRAPHS[name]
    ctx.set_materialize_grads(False)
    ctx.needed = [tensor.requires_grad for tensor in tensors]
    ctx.save_for_backward(*tensors)


def _gradients_in_graph(
    ctx: AutogradContext, cotangents: Sequence[Tensor | None]
) -> tuple[list[Tensor | None], None, None]:
    return _gradients(ctx.flat, ctx.saved_tensors, ctx.needed, cotangents), None, None


_in_graph.register_fake(lambda tensors, name, _: _IN_GRAPHS[name].empty_results(tensors))
_in_graph.register_autograd(_gradients_in_graph, setup_context=_keep_inputs)
register(torch.ops.xla_ops_jax.call)(lambda arrays, name, _: _IN_GRAPHS[name].function(*arrays))

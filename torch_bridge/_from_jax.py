"""A JAX function as a differentiable PyTorch callable."""

import contextlib
import functools
import uuid
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import torch
from torch import Tensor

from torch_bridge import _torch_private as private
from torch_bridge._launch import DTYPE_NAMES, DTYPES

_PLAIN: dict[type, type] = {torch.SymInt: int, torch.SymFloat: float, torch.SymBool: bool}
_DOUBLES = (torch.float64, torch.complex128)


def _is_inexact(array: Any) -> bool:
    return jnp.issubdtype(array.dtype, jnp.inexact)


def _with_types_for(tensors: Sequence[Tensor]) -> Any:
    is_wide = any(tensor.dtype in _DOUBLES for tensor in tensors)
    return jax.enable_x64() if is_wide else contextlib.nullcontext()


def _shared(tensor: Tensor) -> jax.Array:
    """JAX copies what is not aligned for it. On a GPU, DLPack orders the two streams."""
    if tensor.dtype == torch.int64 and jax.dtypes.canonicalize_dtype("int64") != "int64":
        wide, tensor = tensor, tensor.int()
        if not torch.equal(wide, tensor.long()):
            raise OverflowError("from_jax: an int64 input does not fit 32 bits. Set jax_enable_x64")
    return jax.dlpack.from_dlpack(tensor.detach().resolve_conj().resolve_neg().contiguous())


class _Flat:
    """A function from arrays to a list of arrays, with its derivatives as more of the same."""

    def __init__(self, function: Callable[..., Sequence[jax.Array]]) -> None:
        self.function = function
        # Each result gets memory of its own, since PyTorch may write to it.
        self._compiled = jax.jit(lambda *arrays: [jnp.copy(r) for r in function(*arrays)])
        self.pullback = functools.cache(self._pullback)

    def run(self, tensors: Sequence[Tensor]) -> tuple[Tensor, ...]:
        with _with_types_for(tensors):
            return tuple(map(torch.from_dlpack, self._compiled(*map(_shared, tensors))))

    def empty_results(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        with _with_types_for(tensors):
            types = [jax.dtypes.canonicalize_dtype(DTYPE_NAMES[t.dtype]) for t in tensors]
            specs = map(jax.ShapeDtypeStruct, [[*map(int, t.shape)] for t in tensors], types)
            results = jax.eval_shape(self._compiled, *specs)
        return [tensors[0].new_empty(r.shape, dtype=DTYPES[r.dtype.name]) for r in results]

    def _pullback(self, needed: tuple[bool, ...]) -> "_Flat":
        """(*inputs, *cotangents of the floating results) -> the gradients that are needed."""

        def gradients(*arrays: jax.Array) -> Sequence[jax.Array]:
            inputs, cotangents = arrays[: len(needed)], arrays[len(needed) :]

            def of_needed(*varied: jax.Array) -> list[jax.Array]:
                given = iter(varied)
                args = [next(given) if need else x for x, need in zip(inputs, needed, strict=True)]
                return [result for result in self.function(*args) if _is_inexact(result)]

            varied = [x for x, need in zip(inputs, needed, strict=True) if need]
            # PyTorch's complex gradients are the conjugates of JAX's.
            found = jax.vjp(of_needed, *varied)[1]([c.conj() for c in cotangents])
            return [gradient.conj() for gradient in found]

        return _Flat(gradients)

    @functools.cached_property
    def name(self) -> str:
        """For a compiled graph. It is unique, since such graphs are cached on disk."""
        name = uuid.uuid4().hex
        _IN_GRAPHS[name] = self
        return name


_IN_GRAPHS: dict[str, _Flat] = {}


def _gradients(flat: _Flat, inputs: Any, needed: Any, cotangents: Any) -> list[Any]:
    floats = [c for c in cotangents if c is not None and (c.is_floating_point() or c.is_complex())]
    found = iter(_call(flat.pullback(tuple(needed)), [*inputs, *floats]))
    return [next(found) if need else None for need in needed]


class _Differentiable(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, flat: _Flat, *tensors: Tensor) -> tuple[Tensor, ...]:
        ctx.flat = flat
        ctx.save_for_backward(*tensors)  # So PyTorch notices a later write to one.
        return flat.run(tensors)

    @staticmethod
    def backward(ctx: Any, *cotangents: Tensor) -> tuple[Any, ...]:
        needed = ctx.needs_input_grad[1:]
        return None, *_gradients(ctx.flat, ctx.saved_tensors, needed, cotangents)


def _call(flat: _Flat, tensors: Sequence[Tensor]) -> Sequence[Tensor]:
    if tensors and private.is_compiled_stand_in(tensors[0]):
        return _in_graph(list(tensors), flat.name)
    if private.needs_derivative(tuple(tensors)):
        return _Differentiable.apply(flat, *tensors)
    return flat.run(tensors)


@torch.library.custom_op("xla_ops_jax::call", mutates_args=())
def _in_graph(tensors: list[Tensor], name: str) -> list[Tensor]:
    if name not in _IN_GRAPHS:
        raise RuntimeError("from_jax: a graph can run only in the process that made its function")
    return list(_IN_GRAPHS[name].run(tensors))


def _keep_inputs(ctx: Any, inputs: Any, output: Any) -> None:
    tensors, ctx.name_of_function = inputs
    ctx.needed = [tensor.requires_grad for tensor in tensors]
    ctx.save_for_backward(*tensors)


def _gradients_in_graph(ctx: Any, cotangents: Any) -> tuple[Any, None]:
    flat = _IN_GRAPHS[ctx.name_of_function]
    return _gradients(flat, ctx.saved_tensors, ctx.needed, cotangents), None


_in_graph.register_fake(lambda tensors, name: _IN_GRAPHS[name].empty_results(tensors))
_in_graph.register_autograd(_gradients_in_graph, setup_context=_keep_inputs)


def from_jax(function: Callable[..., Any]) -> Callable[..., Any]:
    """Wraps a JAX function of pytrees, so that it takes and gives tensors.

    It is compiled with `jax.jit`. Leaves that are not tensors are static. The backward pass runs
    the function again, and is itself differentiable.
    """

    @functools.lru_cache(64)
    def specialised(structure: Any, static: tuple[Any, ...], _: Any) -> tuple[_Flat, list[Any]]:
        """It takes the shapes and types too, on which the result's structure may depend."""
        result_structure: list[Any] = []

        def flat(*arrays: jax.Array) -> list[jax.Array]:
            given = iter(arrays)
            args, kwargs = structure.unflatten(
                next(given) if kind is Tensor else x for kind, x in static
            )
            results, found = jax.tree.flatten(function(*args, **kwargs))
            result_structure[:] = [found]
            return [*map(jnp.asarray, results)]

        return _Flat(flat), result_structure

    @private.as_one_graph_call
    def in_torch(*args: Any, **kwargs: Any) -> Any:
        leaves, structure = jax.tree.flatten((args, kwargs))
        # A compiled graph is specialised on its numbers, as `jit` is on the static ones.
        leaves = [_PLAIN[type(x)](x) if type(x) in _PLAIN else x for x in leaves]
        tensors = [leaf for leaf in leaves if isinstance(leaf, Tensor)]
        static: Any = tuple(
            (Tensor, None) if isinstance(x, Tensor) else (type(x), x) for x in leaves
        )
        shapes = tuple((*map(int, tensor.shape), tensor.dtype) for tensor in tensors)
        try:
            flat, result_structure = specialised(structure, static, shapes)
        except TypeError as error:
            raise TypeError(f"from_jax: each leaf must be a tensor or hashable ({error})") from None
        results = _call(flat, tensors)
        return result_structure[0].unflatten(results)

    in_torch.__doc__ = function.__doc__
    return in_torch

"""A JAX function as a differentiable PyTorch callable."""

import contextlib
import functools
import pkgutil
import sys
import types
import uuid
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import torch
from torch import Tensor, nn

from torch_bridge import _torch_private as private
from torch_bridge._convert.containers import Static
from torch_bridge._convert.sharing import place_of, shared, taken
from torch_bridge._core.namespace import DTYPE_NAMES, DTYPES
from torch_bridge.lowering._table import register

_PLAIN: dict[type, type] = {torch.SymInt: int, torch.SymFloat: float, torch.SymBool: bool}
_DOUBLES = (torch.float64, torch.complex128)
_NARROWER = {torch.int64: torch.int32, torch.uint64: torch.uint32}
_PARAMETER_HOLDERS = (nn.ParameterDict, nn.ParameterList)


def _with_types_for(tensors: Sequence[Tensor]) -> Any:
    is_wide = any(tensor.dtype in _DOUBLES for tensor in tensors)
    return jax.enable_x64() if is_wide else contextlib.nullcontext()


def _shared(tensor: Tensor) -> jax.Array:
    if tensor.dtype in _NARROWER and jax.dtypes.canonicalize_dtype("int64") != "int64":
        wide, tensor = tensor, tensor.to(_NARROWER[tensor.dtype])
        if not torch.equal(wide.view(torch.int64), tensor.long()):
            name = DTYPE_NAMES[wide.dtype]
            raise OverflowError(
                f"from_jax: an input of {name} does not fit 32 bits. Set jax_enable_x64"
            )
    return shared(tensor)


class _Flat:
    """A function from arrays to a list of arrays, with its derivatives as more of the same."""

    def __init__(self, function: Callable[..., Sequence[jax.Array]]) -> None:
        self.function = function
        # Each result gets memory of its own, since PyTorch may write to it. Unused inputs are
        # kept, or a function that reads none would run on JAX's default device.
        self._compiled = jax.jit(
            lambda *arrays: [jnp.copy(r) for r in function(*arrays)], keep_unused=True
        )
        self.pullback = functools.cache(self._pullback)

    def run(self, tensors: Sequence[Tensor]) -> tuple[Tensor, ...]:
        with _with_types_for(tensors):
            place = place_of(tensors)
            arrays = [_shared(x.to(place) if x.is_cpu and not x.dim() else x) for x in tensors]
            return tuple([taken(array, place) for array in self._compiled(*arrays)])

    def empty_results(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        with _with_types_for(tensors):
            dtypes = [jax.dtypes.canonicalize_dtype(DTYPE_NAMES[t.dtype]) for t in tensors]
            specs = map(jax.ShapeDtypeStruct, [[*map(int, t.shape)] for t in tensors], dtypes)
            results = jax.eval_shape(self._compiled, *specs)
        place = place_of(tensors)
        return [
            tensors[0].new_empty(r.shape, dtype=DTYPES[r.dtype.name], device=place) for r in results
        ]

    def _pullback(self, needed: tuple[bool, ...], used: tuple[int, ...]) -> "_Flat":
        """(*inputs, *cotangents of the `used` results) -> the gradients that are needed."""

        def gradients(*arrays: jax.Array) -> Sequence[jax.Array]:
            inputs, cotangents = arrays[: len(needed)], arrays[len(needed) :]

            def of_needed(*varied: jax.Array) -> list[jax.Array]:
                given = iter(varied)
                args = [next(given) if need else x for x, need in zip(inputs, needed, strict=True)]
                results = self.function(*args)
                return [results[i] for i in used]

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
    # Zeros for a result that nothing used would turn its infinite slopes into NaN.
    used = {
        i: c
        for i, c in enumerate(cotangents)
        if c is not None and (c.is_floating_point() or c.is_complex())
    }
    if not used:
        return [None] * len(needed)
    found = iter(_call(flat.pullback(tuple(needed), tuple(used)), [*inputs, *used.values()]))
    return [next(found) if need else None for need in needed]


class _Differentiable(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, flat: _Flat, *tensors: Tensor) -> tuple[Tensor, ...]:
        ctx.flat = flat
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(*tensors)  # So PyTorch notices a later write to one.
        return flat.run(tensors)

    @staticmethod
    def backward(ctx: Any, *cotangents: Tensor) -> tuple[Any, ...]:
        needed = ctx.needs_input_grad[1:]
        return None, *_gradients(ctx.flat, ctx.saved_tensors, needed, cotangents)


def _call(flat: _Flat, tensors: Sequence[Tensor]) -> Sequence[Tensor]:
    if any(map(private.is_compiled_stand_in, tensors)) or torch.jit.is_tracing():
        return _in_graph(list(tensors), flat.name)
    if private.needs_derivative(tuple(tensors)):
        return _Differentiable.apply(flat, *tensors)
    return flat.run(tensors)


# A CUDA graph would record none of JAX's work, which runs on its own streams.
@torch.library.custom_op("xla_ops_jax::call", mutates_args=(), tags=(torch.Tag.cudagraph_unsafe,))
def _in_graph(tensors: list[Tensor], name: str) -> list[Tensor]:
    if name not in _IN_GRAPHS:
        raise RuntimeError("from_jax: a graph can run only in the process that made its function")
    return list(_IN_GRAPHS[name].run(tensors))


def _keep_inputs(ctx: Any, inputs: Any, output: Any) -> None:
    tensors, ctx.name_of_function = inputs
    ctx.set_materialize_grads(False)
    ctx.needed = [tensor.requires_grad for tensor in tensors]
    ctx.save_for_backward(*tensors)


def _gradients_in_graph(ctx: Any, cotangents: Any) -> tuple[Any, None]:
    flat = _IN_GRAPHS[ctx.name_of_function]
    return _gradients(flat, ctx.saved_tensors, ctx.needed, cotangents), None


_in_graph.register_fake(lambda tensors, name: _IN_GRAPHS[name].empty_results(tensors))
_in_graph.register_autograd(_gradients_in_graph, setup_context=_keep_inputs)
register(torch.ops.xla_ops_jax.call)(lambda arrays, name: _IN_GRAPHS[name].function(*arrays))


def key_kind_of(array: Any) -> Any:
    """The generator of a PRNG key, or else None."""
    is_key = jnp.issubdtype(array.dtype, jax.dtypes.prng_key)
    return jax.random.key_impl(array) if is_key else None


def as_bits(array: jax.Array) -> jax.Array:
    return jax.random.key_data(array) if key_kind_of(array) else array


def from_bits(array: jax.Array, key_kind: Any) -> jax.Array:
    return jax.random.wrap_key_data(array, impl=key_kind) if key_kind else array


def _unpacked(leaf: Any) -> Any:
    if isinstance(leaf, nn.ParameterDict):
        return {name: _unpacked(part) for name, part in leaf.items()}
    return [*map(_unpacked, leaf)] if isinstance(leaf, nn.ParameterList) else leaf


def _on_tensors(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.lru_cache(64)
    def specialised(structure: Any, forms: tuple[Any, ...]) -> tuple[_Flat, list[Any]]:
        """A leaf's form is `Static`, or its kind of key, its type and its shape."""
        result_form: list[Any] = []

        def flat(*arrays: jax.Array) -> list[jax.Array]:
            given = iter(arrays)
            args, kwargs = structure.unflatten(
                form.value if isinstance(form, Static) else from_bits(next(given), form[0])
                for form in forms
            )
            results, found = jax.tree.flatten(function(*args, **kwargs))
            results = [*map(jnp.asarray, results)]
            result_form[:] = found, [*map(key_kind_of, results)]
            return [*map(as_bits, results)]

        return _Flat(flat), result_form

    @private.as_one_graph_call
    def in_torch(*args: Any, **kwargs: Any) -> Any:
        leaves, structure = jax.tree.flatten((args, kwargs))
        if any(type(leaf) in _PARAMETER_HOLDERS for leaf in leaves):
            leaves, structure = jax.tree.flatten(jax.tree.map(_unpacked, (args, kwargs)))
        tensors: list[Tensor] = []
        forms: list[Any] = []
        for leaf in leaves:
            key_kind = None
            if not isinstance(leaf, Tensor) and isinstance(leaf, jax.Array):
                place = place_of([x for x in leaves if isinstance(x, Tensor)])
                key_kind, leaf = key_kind_of(leaf), torch.from_dlpack(as_bits(leaf)).to(place)
            if isinstance(leaf, Tensor):
                tensors.append(leaf)
                forms.append((key_kind, leaf.dtype, *map(int, leaf.shape)))
            else:  # A compiled graph is specialised on its numbers, as `jit` is on static ones.
                forms.append(Static(_PLAIN[type(leaf)](leaf) if type(leaf) in _PLAIN else leaf))
        try:
            flat, result_form = specialised(structure, tuple(forms))
        except TypeError as error:
            raise TypeError(f"from_jax: each leaf must be a tensor or hashable ({error})") from None
        results = _call(flat, tensors)
        found, key_kinds = result_form
        pairs = zip(results, key_kinds, strict=True)
        return found.unflatten([from_bits(shared(x), kind) if kind else x for x, kind in pairs])

    return in_torch


class FromJax:
    """See `from_jax`."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function, self._in_torch = function, _on_tensors(function)
        self.__name__, self.__doc__ = getattr(function, "__name__", "from_jax"), function.__doc__

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._in_torch(*args, **kwargs)

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def __deepcopy__(self, _: Any) -> "FromJax":
        return self

    def __reduce__(self) -> Any:
        """By name where it can be. Pickle itself cannot find a function under a decorator."""
        home = getattr(self._function, "__module__", "")
        found, name = getattr(sys.modules.get(home), self.__name__, None), f"{home}:{self.__name__}"
        if found is self:
            return _ByName(name).__reduce__()
        return FromJax, (_ByName(name) if found is self._function else self._function,)


class _ByName(str):
    """It is unpickled as the object that it names."""

    def __reduce__(self) -> Any:
        return pkgutil.resolve_name, (str(self),)


def from_jax(function: Callable[..., Any]) -> Callable[..., Any]:
    """Wraps a JAX function of pytrees, so that it takes and gives tensors.

    It is compiled with `jax.jit`. JAX arrays and PRNG keys may be passed too, and other leaves are
    static. The backward pass runs the function again, and is itself differentiable.

    Args:
        function: Any that `jax.jit` takes.

    Returns:
        A function with the same arguments and results, with tensors for the arrays.

    Examples:
        >>> x = torch.zeros(2, requires_grad=True)
        >>> torch_bridge.from_jax(jnp.sin)(x).sum().backward()
        >>> x.grad.tolist()
        [1.0, 1.0]
    """
    return FromJax(function)

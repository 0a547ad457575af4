"""A JAX function of pytrees as a differentiable PyTorch callable."""

import functools
import pkgutil
import sys
import types
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import torch
from jax.extend.core import ClosedJaxpr, jaxpr_as_fun
from jax.tree_util import PyTreeDef
from torch import Tensor, nn

from torch_bridge import _torch_private as private
from torch_bridge._convert import jaxprs
from torch_bridge._convert.containers import Static
from torch_bridge._convert.graph.nodes import DOUBLES
from torch_bridge._convert.jax_call import FlatFunction, call, is_traced
from torch_bridge._convert.sharing import place_of, to_array
from torch_bridge._typing import Args, Function, PyTree
from torch_bridge.lowering._table import jax_dtype

_PLAIN: dict[type, type] = {torch.SymInt: int, torch.SymFloat: float, torch.SymBool: bool}
_PARAMETER_HOLDERS = (nn.ParameterDict, nn.ParameterList)
# The generator of a PRNG key, or None for any other array.
KeyKind = Any


def key_kind_of(array: jax.Array) -> KeyKind:
    is_key = jnp.issubdtype(array.dtype, jax.dtypes.prng_key)
    return jax.random.key_impl(array) if is_key else None


def as_bits(array: jax.Array) -> jax.Array:
    return jax.random.key_data(array) if key_kind_of(array) else array


def from_bits(array: jax.Array, key_kind: KeyKind) -> jax.Array:
    return jax.random.wrap_key_data(array, impl=key_kind) if key_kind else array


def _unpacked(leaf: object) -> PyTree:
    if isinstance(leaf, nn.ParameterDict):
        return {name: _unpacked(part) for name, part in leaf.items()}
    return [*map(_unpacked, leaf)] if isinstance(leaf, nn.ParameterList) else leaf


def _static(leaf: object) -> Static:
    leaf = _PLAIN[type(leaf)](leaf) if type(leaf) in _PLAIN else leaf
    try:
        hash(leaf)
    except TypeError as error:
        wanted = "be a tensor or hashable, so convert a NumPy array with torch.as_tensor"
        raise TypeError(f"from_jax: each leaf must {wanted} ({error})") from None
    return Static(leaf)


def _autocast_type(tensors: Sequence[Tensor]) -> torch.dtype | None:
    kind = getattr(place_of(tensors), "type", "cpu")
    is_on = torch.amp.is_autocast_available(kind) and torch.is_autocast_enabled(kind)
    return torch.get_autocast_dtype(kind) if is_on else None


def _traced_once(
    function: Function, forms: Sequence[Args], low: torch.dtype | None
) -> Callable[..., Sequence[jax.Array]]:
    """Derivatives come from the same trace as values, whatever Python's state is by then."""
    dtypes = [form[1] for form in forms]
    if torch.float32 in dtypes:  # Autocast mixes the two types, which much of JAX refuses.
        dtypes = [torch.float32 if dtype == low else dtype for dtype in dtypes]
    specs = map(jax.ShapeDtypeStruct, [form[2:] for form in forms], map(jax_dtype, dtypes))
    traced = jax.make_jaxpr(function)(*specs)
    copies = [x if isinstance(x, jax.Array) else np.array(x) for x in traced.consts]
    traced = ClosedJaxpr(traced.jaxpr, copies)

    def run(*arrays: jax.Array) -> Sequence[jax.Array]:
        # In a graph that JAX runs, integers have the width of that graph's.
        pairs = zip(arrays, traced.in_avals, strict=True)
        given = [x.astype(t.dtype) if jnp.issubdtype(x.dtype, jnp.integer) else x for x, t in pairs]
        if low is not None:
            return jaxprs.autocast(traced, jax_dtype(low), *given)
        return [*map(jnp.asarray, jaxpr_as_fun(traced)(*given))]

    return run


def _on_tensors(function: Function) -> Function:
    in_graphs: set[FlatFunction] = set()  # Compiled code may call them for as long as this lasts.

    @functools.lru_cache(64)
    def specialised(
        structure: PyTreeDef, forms: Args, has_x64: bool, low: torch.dtype | None, _: object
    ) -> Args:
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

        with jax.enable_x64(has_x64):
            run = _traced_once(flat, [f for f in forms if not isinstance(f, Static)], low)
        return FlatFunction(run, has_x64), *result_form

    @private.as_one_graph_call
    def in_torch(*args: object, **kwargs: object) -> PyTree:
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
                forms.append(_static(leaf))
        dtypes = {x.dtype for x in tensors}
        has_x64 = jax_dtype(torch.int64) == jnp.int64 or not dtypes.isdisjoint(DOUBLES)
        precision = jax.config.jax_default_matmul_precision  # type: ignore[attr-defined]
        settings = has_x64, _autocast_type(tensors), precision
        flat, found, key_kinds = specialised(structure, tuple(forms), *settings)
        if is_traced(tensors):
            in_graphs.add(flat)
        results = call(flat, tensors)
        if torch.int32 not in dtypes or torch.int64 in dtypes:  # PyTorch's type for indices.
            results = tuple([x.long() if x.dtype == torch.int32 else x for x in results])
        pairs = zip(results, key_kinds, strict=True)
        return found.unflatten([from_bits(to_array(x), kind) if kind else x for x, kind in pairs])

    return in_torch


class FromJax:
    """See `from_jax`."""

    def __init__(self, function: Function) -> None:
        self._function, self._in_torch = function, _on_tensors(function)
        self.__name__, self.__doc__ = getattr(function, "__name__", "from_jax"), function.__doc__

    def __call__(self, /, *args: object, **kwargs: object) -> PyTree:
        return self._in_torch(*args, **kwargs)

    def __get__(self, instance: object, owner: object = None) -> Function:
        return self if instance is None else types.MethodType(self, instance)

    def __deepcopy__(self, _: object) -> "FromJax":
        return self

    def __reduce__(self) -> tuple[Function, Args]:
        """By name where it can be. Pickle itself cannot find a function under a decorator."""
        home = getattr(self._function, "__module__", "")
        found, name = getattr(sys.modules.get(home), self.__name__, None), f"{home}:{self.__name__}"
        if found is self:
            return _ByName(name).__reduce__()
        return FromJax, (_ByName(name) if found is self._function else self._function,)


class _ByName(str):
    """It is unpickled as the object that it names."""

    def __reduce__(self) -> tuple[Function, Args]:
        return pkgutil.resolve_name, (str(self),)


def from_jax(function: Function) -> Function:
    """Wraps a JAX function of pytrees, so that it takes and gives tensors.

    It is compiled with `jax.jit`. JAX arrays and PRNG keys may be passed too, and other leaves are
    static. It has derivatives of any order, works under `torch.func`, and follows autocast.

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

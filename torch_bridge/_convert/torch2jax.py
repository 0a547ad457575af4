"""Teaches the torch2jax package our operators and torchvision's."""

import contextlib
import functools
import importlib
import inspect
import itertools
import sys
import types
from collections.abc import Iterator
from typing import Any

import jax
import torch

import xla_ops
from torch_bridge import ops
from torch_bridge._core.registry import registry
from torch_bridge._typing import Function, PyTree
from xla_ops.extend.builtin import operators


def _without_padding(
    name: str, *args: object, **kwargs: object
) -> jax.Array | tuple[jax.Array, ...]:
    *results, count = getattr(xla_ops, name)(*args, **kwargs)
    if isinstance(count, jax.core.Tracer):
        raise TypeError(
            f"{name}: the result's length depends on the values, which jit forbids:"
            f" use padded_{name.removeprefix('batched_')}"
        )
    kept = tuple(result[:count] for result in results)
    return kept if len(kept) > 1 else kept[0]


def _padded(name: str) -> Function:
    """A padded function has the arguments of its schema, in another order."""
    signature = inspect.signature(getattr(ops, name))
    in_jax = registry[getattr(torch.ops.xla_ops, name).default].in_jax

    def function(*args: object, **kwargs: object) -> Any:
        assert in_jax
        (call := signature.bind(*args, **kwargs)).apply_defaults()
        return signature.return_annotation(*in_jax(**call.arguments))

    return function


def _jax_functions() -> Iterator[tuple[str, Function]]:
    for operator in operators.values():
        for name in operator.public_names:
            if operator.has_varying_length:
                yield name, functools.partial(_without_padding, name)
            else:
                yield name, getattr(xla_ops, name)
        if operator.has_varying_length:
            yield f"padded_{operator}", _padded(f"padded_{operator}")


def _overridable(function: Function, wrapper_type: type) -> Function:
    """These functions ask their arguments what only a tensor knows, before torch2jax sees them."""

    @functools.wraps(function)
    def dispatch(*args: object, **kwargs: object) -> PyTree:
        firsts = [*args, *kwargs.values()][:1]
        wrapped = [
            x
            for x in (firsts[0] if firsts and type(firsts[0]) is list else firsts)
            if type(x) is wrapper_type
        ]
        if not wrapped:
            return function(*args, **kwargs)
        return torch.overrides.handle_torch_function(dispatch, wrapped, *args, **kwargs)

    return dispatch


@functools.cache
def register_with_torch2jax() -> None:
    """Lets `torch2jax.t2j` convert models that use `torch_bridge.ops` or `torchvision.ops`.

    Each function is replaced, in every loaded module, by one that acts the same on tensors.

    Examples:
        >>> import torch2jax
        >>> torch_bridge.register_with_torch2jax()
        >>> crop = torch2jax.t2j(lambda image, rois: ops.roi_align(image, rois, 2))
        >>> crop(jnp.ones((1, 1, 4, 4)), jnp.array([[0.0, 0, 0, 3, 3]])).shape
        (1, 1, 2, 2)
    """
    try:
        import torch2jax
    except ModuleNotFoundError:
        raise ModuleNotFoundError(
            'this needs torch2jax: pip install "xla-ops[torch2jax]"'
        ) from None
    wrapper = torch2jax.Torchish

    def on_wrappers(function: Function, *args: object, **kwargs: object) -> PyTree:
        args, kwargs = jax.tree.map(lambda x: x.value if type(x) is wrapper else x, (args, kwargs))
        return jax.tree.map(wrapper, function(*args, **kwargs))

    sources = [ops]
    with contextlib.suppress(ModuleNotFoundError):
        sources.append(importlib.import_module("torchvision.ops"))
    replacements = {}
    for source, (name, in_jax) in itertools.product(sources, dict(_jax_functions()).items()):
        if function := getattr(source, name, None):
            replacements[function] = _overridable(function, wrapper)
            enter = torch2jax.implements(replacements[function], Torchishify_output=False)
            enter(functools.partial(on_wrappers, in_jax))
    for module in list(sys.modules.values()):
        names = vars(module) if type(module) is types.ModuleType else {}
        for name, value in list(names.items()):
            if type(value) is types.FunctionType and value in replacements:
                names[name] = replacements[value]

"""Decompositions, with the interface of `torch._decomp`. None of PyTorch's tables is changed."""

import collections
import functools
import inspect
from collections.abc import Callable, Iterable, MutableMapping
from typing import Any, TypeVar, cast

import torch

from torch_bridge import _torch_private as private
from torch_bridge._core.launch import launch_in_aten
from torch_bridge._core.overloads import overloads_of
from torch_bridge._core.registry import registry as ours
from torch_bridge._torch_private import OpOverload

__all__ = ["decomposition_table", "get_decompositions", "register_decomposition"]

Decomposition = Callable[..., Any]
Operators = OpOverload | private.OpOverloadPacket | Iterable[object]
Registry = MutableMapping[OpOverload, Decomposition]
Function = TypeVar("Function", bound=Decomposition)

decomposition_table: dict[OpOverload, Decomposition] = cast(
    dict, torch.export.default_decompositions().materialize()
)
"""The default registry: a function for each overload, which takes it to core ATen.

It starts with PyTorch's entries and ours. Pass it to `ExportedProgram.run_decompositions`.

Examples:
    >>> torch.ops.xla_ops.nms.default in torch_bridge.decomp.decomposition_table
    True
"""
ours.follow(
    lambda ours: decomposition_table.update(
        {ours.op: functools.partial(ours.compute, launch_in_aten)}
    )
)

_meta_libraries: dict[str, torch.library.Library] = {}


def _with_out_arguments_of(op: OpOverload, function: Decomposition) -> Decomposition:
    """Lets a function with one `out` take the schema's out arguments, under their own names."""
    names = [argument.name for argument in private.schema_of(op).arguments if argument.is_out]
    if names in ([], ["out"]) or "out" not in (signature := inspect.signature(function)).parameters:
        return function

    @functools.wraps(function)
    def with_named_outs(*args: object, **kwargs: object) -> object:
        outs = tuple(kwargs.pop(name, None) for name in names)
        if all(out is None for out in outs):
            return function(*args, **kwargs)
        if any(out is None for out in outs):
            raise TypeError(f"{op} takes all of {', '.join(names)}, or none")
        return function(*args, **kwargs, out=outs if len(outs) > 1 else outs[0])

    kept = [parameter for name, parameter in signature.parameters.items() if name != "out"]
    kept += [inspect.Parameter(n, inspect.Parameter.KEYWORD_ONLY, default=None) for n in names]
    kept.sort(key=lambda parameter: parameter.kind)
    with_named_outs.__signature__ = signature.replace(parameters=kept)  # type: ignore[attr-defined]
    return with_named_outs


def _is_view(op: OpOverload) -> bool:
    aliases = [argument.alias_info for argument in private.schema_of(op).arguments]
    return any(alias is not None and not alias.is_write for alias in aliases)


def register_decomposition(
    aten_op: Operators, registry: Registry | None = None, *, disable_meta: bool = False
) -> Callable[[Function], Function]:
    """A decorator that enters a function as the decomposition of some operators.

    Args:
        aten_op: An overload, a packet (for all of its overloads), or a nested list of them.
        registry: `decomposition_table` by default. An overload may be entered in it only once.
        disable_meta: Otherwise the function also becomes the meta kernel of each operator that has
            none and is not composite.

    Returns:
        The decorator, which gives the function back.

    Raises:
        RuntimeError: If an overload is entered twice, or a view would get a meta kernel.

    Examples:
        >>> table = {}
        >>> @torch_bridge.decomp.register_decomposition(torch.ops.aten.silu.default, table)
        ... def silu(x):
        ...     return x * x.sigmoid()
    """
    table = decomposition_table if registry is None else registry

    def register(function: Function) -> Function:
        ops = list(overloads_of(aten_op))
        without_meta = [op for op in ops if not disable_meta and private.lacks_meta_kernel(op)]
        for i, op in enumerate(ops):
            if op in table or op in ops[:i]:
                raise RuntimeError(f"duplicate registrations for {op}")
        for op in filter(_is_view, without_meta):
            raise RuntimeError(
                f"{op} is a view operator, so a decomposition cannot be its meta kernel: the result"
                " would not share the input's storage. Pass disable_meta=True"
            )
        table.update({op: _with_out_arguments_of(op, function) for op in ops})
        for op in without_meta:
            if op.namespace not in _meta_libraries:
                _meta_libraries[op.namespace] = torch.library.Library(op.namespace, "IMPL")
            _meta_libraries[op.namespace].impl(op, table[op], "Meta")
        return function

    return register


def get_decompositions(aten_ops: Operators) -> dict[OpOverload, Decomposition]:
    """Looks operators up in `decomposition_table`, and then among all of PyTorch's decompositions.

    Args:
        aten_ops: Overloads and packets. Those with no decomposition are ignored.

    Returns:
        A function for each overload.

    Examples:
        >>> gelu = torch.ops.aten.gelu
        >>> gelu.default in torch_bridge.decomp.get_decompositions([gelu])
        True
    """
    known = collections.ChainMap(decomposition_table, private.all_decompositions())
    return {op: known[op] for op in overloads_of(aten_ops) if op in known}

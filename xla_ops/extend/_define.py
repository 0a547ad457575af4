"""Defines an operator on another package's handlers."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import importlib
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import jax
import xla_ops_ffi

from xla_ops.extend._declaration import Attributes, Declaration
from xla_ops.extend._rules import Code, Forms
from xla_ops.extend.arrays import Array, Spec
from xla_ops.extend.checks import bad_argument
from xla_ops.extend.installation import is_target_taken
from xla_ops.extend.jax.arrays import as_array
from xla_ops.extend.jax.launch import InJax
from xla_ops.extend.jax.lowering import register_target
from xla_ops.extend.operator import AxisOrder, Operand, Operator, Role
from xla_ops.extend.registry import definitions

if TYPE_CHECKING:
    from xla_ops_ffi import Capsule


def _is_tensor(x: object) -> bool:
    """Dynamo cannot ask a symbolic number for an attribute."""
    return not isinstance(x, (int, float)) and hasattr(x, "__torch_function__")


class CustomOperator:
    """What `define` makes. It gives tensors for tensors, and JAX arrays for any other arrays.

    Attributes:
        record: The `Operator` that describes it to both frameworks.
        declaration: Its arguments and the shapes of its results.

    Examples:
        >>> isinstance(xla_ops.roi_align, xla_ops.extend.CustomOperator)
        False
    """

    __name__: str

    def __init__(self, record: Operator, declaration: Declaration) -> None:
        self.record, self.declaration = record, declaration
        self._namespace, _, self._name = record.name.partition("::")

    def __call__(self, *args: Array, **kwargs: object) -> Array:
        for name, x in zip(self.declaration.operands, args, strict=False):
            if x is None:
                raise bad_argument(self.record.name, name, "be an array", None)
        # A schema cannot hold every default, and PyTorch would take a tensor as its number.
        kwargs = self.declaration.defaults | kwargs
        for name in self.declaration.attributes:
            if _is_tensor(kwargs.get(name)):
                raise bad_argument(self.record.name, name, "be static", "a tensor")
        if any(_is_tensor(x) for x in (*args, *kwargs.values())):
            import torch

            import torch_bridge  # noqa: F401  (defines it there)

            return getattr(getattr(torch.ops, self._namespace), self._name).default(*args, **kwargs)
        try:
            bound = self.declaration.signature.bind(*args, **kwargs)
        except TypeError as error:
            raise TypeError(f"{self.record.name}{self.declaration.signature}: {error}") from None
        given = *map(as_array, bound.args), *bound.kwargs.values()
        results = InJax(self.record.name).call(self.record, *given)
        return tuple(results) if len(results) > 1 else results[0]

    def __reduce__(self) -> str:
        return self.__name__

    def __repr__(self) -> str:
        return f"<operator {self.record.name}>"


def _capsules(name: str, handlers: Mapping[str, Any]) -> dict[str, Capsule]:
    if not isinstance(handlers, Mapping) or not handlers or handlers.keys() - {"cpu", "cuda"}:
        wanted = 'be a dict with the key "cpu", "cuda" or both'
        raise bad_argument(name, "handlers", wanted, repr(handlers))
    capsules: dict[str, Capsule] = {}
    for platform, handler in handlers.items():
        is_symbol = isinstance(handler, ctypes._CFuncPtr)  # type: ignore[attr-defined]
        if not is_symbol and type(handler).__name__ != "PyCapsule":
            wanted = "be a capsule, or a function of a ctypes library"
            raise bad_argument(name, f"the handler for {platform}", wanted, repr(handler))
        capsules[platform] = jax.ffi.pycapsule(handler) if is_symbol else handler
    return capsules


def _check_memory(record: Operator) -> None:
    counts = len(record.operands), len(record.results)
    for side, count in zip(("input_layouts", "output_layouts"), counts, strict=True):
        orders = getattr(record, side) or [None] * count
        if len(orders) != count or not all(
            x is None or (isinstance(x, Sequence) and sorted(x) == [*range(len(x))]) for x in orders
        ):
            wanted = f"have {count} entries, each None or an order of axes such as (1, 0)"
            raise bad_argument(record.name, side, wanted, orders)
    aliases = record.input_output_aliases or {}
    for places, count in zip(([*aliases], [*aliases.values()]), counts, strict=True):
        if len({*places} & {*range(count)}) != len(aliases):
            wanted = f"map places among {counts[0]} operands to places among {counts[1]} results"
            raise bad_argument(record.name, "input_output_aliases", wanted, aliases)


def _check_call(record: Operator, operands: Sequence[Spec], results: Sequence[Spec]) -> None:
    for orders, specs in ((record.input_layouts, operands), (record.output_layouts, results)):
        for order, spec in zip(orders or (), specs, strict=False):
            if len(order or ()) > len(spec.shape):
                raise bad_argument(record.name, "a layout", f"fit the shape {[*spec.shape]}", order)
    for place, other in (record.input_output_aliases or {}).items():
        if (operands[place].shape, operands[place].dtype) != (
            results[other].shape,
            results[other].dtype,
        ):
            both = f"{operands[place]} and {results[other]}"
            raise bad_argument(record.name, "aliases", "agree in shape and type", both)


def _register(record: Operator) -> None:
    if record.name in definitions:
        raise ValueError(f"{record.name}: an operator of this name is defined already")
    if is_target_taken(record.target) or record.target in (x.target for x in definitions.values()):
        raise ValueError(f"{record.name}: XLA has a target {record.target!r} already. Pass target=")
    if "torch" in sys.modules:  # So that `torch.ops` has it at once.
        with contextlib.suppress(ImportError):
            importlib.import_module("torch_bridge")
    definitions.add(record.name, record)
    register_target(record.target, record.handlers, not record.unbatched)
    for platform, handler in record.handlers.items():
        xla_ops_ffi.lend_handler(record.target, platform, handler)


def define(
    name: str,
    handlers: Mapping[str, object],
    *,
    axes: str | None = None,
    results: int | None = None,
    reference: Code | None = None,
    backward: Code | None = None,
    jvp: Code | None = None,
    target: str | None = None,
    input_layouts: Sequence[AxisOrder] | None = None,
    output_layouts: Sequence[AxisOrder] | None = None,
    input_output_aliases: Mapping[int, int] | None = None,
) -> Callable[[Code], CustomOperator]:
    """A decorator that makes an operator for JAX and PyTorch from XLA FFI handlers.

    The decorated function gets a `Spec` for each operand, and gives one for each result. Its
    keyword-only parameters are the handlers' attributes, and their annotations are the types.

    Args:
        name: `"namespace::name"`. PyTorch has the operator as `torch.ops.namespace.name`.
        handlers: A capsule or a `ctypes` function for `"cpu"`, `"cuda"` or both.
        axes: Such as `"... d, d -> ... d"`, where `...` is any batch axes, along which the kernel
            treats each element alone. With it, `vmap` makes one call and a batch can be sharded.
        results: How many there are, if that is over one and there is no `axes`.
        reference: `reference(xp, *operands, **attributes)` computes the same in array code. It
            gives the derivatives that have no rule, and runs where there is no handler.
        backward: `backward(xp, grad, *operands, **attributes)` gives a gradient or None for each
            operand. An operator that takes the same without `xp` will do. Leading axes that the
            operand lacks are summed. A rule with a parameter `result` also gets that.
        jvp: `jvp(xp, tangents, *operands, **attributes)` gives a tangent for each result.
        target: The name of XLA's custom call, which is `name` by default.
        input_layouts: For each operand, its last axes from major to minor, or None.
        output_layouts: The same for each result.
        input_output_aliases: The results that start as operands, by those operands' places. The
            caller's arrays are never changed.

    Returns:
        The decorator, which gives a `CustomOperator`.

    Raises:
        ValueError: For a mistake in the definition, or a name that is taken.

    Examples:
        >>> from xla_ops_ffi import handlers
        >>> iou = {"cpu": handlers()["cpu"]["xla_ops_paired_iou_rotated_v1"]}
        >>> @xla_ops.extend.define("mine::overlap", iou, axes="... 5, ... 5 -> ...")
        ... def overlap(first, second, *, over_first: bool = False):
        ...     return xla_ops.extend.Spec(first.shape[:-1], "float32")
        >>> box = torch.tensor([5.0, 5, 6, 2, 0])
        >>> overlap(box, box).item(), overlap(box.numpy(), box.numpy()).item()
        (1.0, 1.0)
    """
    parts = name.split("::") if isinstance(name, str) else []
    if len(parts) != 2 or not all(part.isidentifier() and part.isascii() for part in parts):
        raise bad_argument("define", "name", 'be "namespace::name"', repr(name))
    if not (target is None or (isinstance(target, str) and target and target[0] != "$")):
        raise bad_argument(name, "target", "be a name that does not start with $", repr(target))
    capsules = _capsules(name, handlers)

    def decorate(function: Code) -> CustomOperator:
        declared = Declaration(name, function, axes, results)
        forms = Forms(declared, reference=reference, backward=backward, jvp=jvp)

        def shapes(settings: Attributes, *operands: Spec) -> list[Spec]:
            _check_call(record, operands, found := declared.shapes(settings, *operands))
            return found

        described = zip(declared.operands, declared.operand_axes, strict=True)
        record: Operator = Operator(
            name,
            tuple(Operand(operand, axes, Role.ANY) for operand, axes in described),
            tuple(Operand(f"result{i}", x, Role.ANY) for i, x in enumerate(declared.result_axes)),
            shapes,
            forms.reference,
            declared.make_bind(),
            tuple(declared.attributes),
            derivative=forms.rules(),
            own_target=target or name,
            handlers=capsules,
            unbatched=declared.unbatched,
            input_layouts=input_layouts,
            output_layouts=output_layouts,
            input_output_aliases=dict(input_output_aliases or {}) or None,
        )
        _check_memory(record)
        _register(record)
        functools.update_wrapper(operator := CustomOperator(record, declared), function)
        return operator

    return decorate

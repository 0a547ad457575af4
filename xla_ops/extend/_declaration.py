"""What a definition says of an operator's arguments and results, and the checks that follow."""

import inspect
import numbers
import typing
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import jax.numpy as jnp
import numpy as np

from xla_ops.extend.arrays import INDEX, Array, Dim, Spec
from xla_ops.extend.checks import bad_argument, bad_shape
from xla_ops.extend.operator import Attribute, Bound, Settings

# For the kind of a NumPy type: the Python type that holds its values, and what it takes.
_KINDS: dict[str, tuple[type, type | tuple[type, ...]]] = {
    "b": (bool, (bool, np.bool_)),
    "i": (int, numbers.Integral),
    "u": (int, numbers.Integral),
    "f": (float, numbers.Real),
    "U": (str, str),
}


@dataclass(frozen=True)
class _AttributeType:
    dtype: np.dtype
    is_array: bool

    @classmethod
    def of(cls, op: str, parameter: inspect.Parameter) -> "_AttributeType":
        kind = parameter.annotation
        if is_array := typing.get_origin(kind) in (list, tuple, Sequence):
            kind = typing.get_args(kind)[0]
        is_known = kind in (bool, int, float, str) or kind in np.sctypeDict.values()
        if not is_known or np.dtype(kind).kind not in ("iuf" if is_array else _KINDS):
            wanted = (
                "be annotated as bool, int, float, str, a NumPy number type or a list of numbers"
            )
            got = "none" if kind is parameter.empty else parameter.annotation
            raise bad_argument(op, f"the attribute {parameter.name}", wanted, got)
        return cls(np.dtype(kind), is_array)

    @property
    def annotation(self) -> object:
        kind = _KINDS[self.dtype.kind][0]
        return list[kind] if self.is_array else kind  # type: ignore[valid-type]

    def _holds(self, x: Array) -> bool:
        if self.dtype.kind in "iu":
            return np.iinfo(self.dtype).min <= x <= np.iinfo(self.dtype).max
        with np.errstate(over="ignore"):
            return self.dtype.kind != "f" or np.isinf(self.dtype.type(x)) == (abs(x) == np.inf)

    def checked(self, op: str, name: str, value: Array) -> Attribute:
        kind, takes = _KINDS[self.dtype.kind]
        is_array = isinstance(value, (list, tuple)) or (
            type(value) is np.ndarray and value.ndim > 0
        )
        items = [*value] if is_array else [value]
        if is_array != self.is_array or not all(isinstance(x, takes) for x in items):
            wanted = f"be a static {'list of ' * self.is_array}{kind.__name__}"
            raise bad_argument(op, name, wanted, repr(value))
        if not all(map(self._holds, items)):
            raise bad_argument(op, name, f"fit {self.dtype}", value)
        return tuple(map(kind, items)) if is_array else kind(value)


@dataclass(unsafe_hash=True)
class Attributes(Settings):
    values: tuple[tuple[str, Attribute], ...]
    dtypes: tuple[np.dtype, ...]

    def attributes(self) -> dict[str, Attribute]:
        return {
            name: x if dtype.kind in "bU" else np.asarray(x, dtype)[()]
            for (name, x), dtype in zip(self.values, self.dtypes, strict=True)
        }


def _as_list(given: object) -> list[Array]:
    """One stands for a tuple of one."""
    return [*given] if isinstance(given, (tuple, list)) else [given]


class Declaration:
    """From the function of the results' shapes, and from `axes`."""

    def __init__(
        self, name: str, function: Callable[..., object], axes: str | None, results: int | None
    ) -> None:
        self.name, self._function = name, function
        self.signature = inspect.signature(function, eval_str=True)
        self.operands: list[str] = []
        self.attributes: dict[str, _AttributeType] = {}
        self.defaults: dict[str, object] = {}
        for p in self.signature.parameters.values():
            if p.name == "self" or p.name.startswith("_"):
                raise bad_argument(name, "a parameter", "not be self or start with _", p.name)
            if p.kind is p.KEYWORD_ONLY:
                self.attributes[p.name] = kind = _AttributeType.of(name, p)
                if p.default is not p.empty:
                    self.defaults[p.name] = kind.checked(
                        name, f"the default of {p.name}", p.default
                    )
            elif p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD) or p.default is not p.empty:
                wanted = "be an operand with no default, or an attribute after a bare *"
                raise bad_argument(name, f"the parameter {p.name}", wanted, p)
            else:
                self.operands.append(p.name)
        if not self.operands:
            raise bad_argument(name, "the function", "take at least one operand", self.signature)
        self.operand_axes, self.result_axes = self._parsed(axes, results)
        self._has_axes = axes is not None

    def _parsed(self, axes: str | None, results: int | None) -> tuple[list[str], list[str]]:
        if results is not None and not (isinstance(results, int) and results > 0):
            raise bad_argument(self.name, "results", "be their number, from 1 up", repr(results))
        if axes is None:
            return ["..."] * len(self.operands), ["..."] * (results or 1)
        sides = [
            [x.replace("...", "... ").strip() for x in s.split(",")] for s in str(axes).split("->")
        ]
        names = [n for side in sides for x in side for n in x.removeprefix("...").split()]
        counts = [len(self.operands), results or len(sides[-1])]
        if [*map(len, sides)] != counts or not all(n.isidentifier() or n.isdigit() for n in names):
            wanted = f'describe {counts[0]} operands and each result, as in "... d, d -> ... d"'
            raise bad_argument(self.name, "axes", wanted, repr(axes))
        return sides[0], sides[1]

    @property
    def unbatched(self) -> tuple[int, ...]:
        """A result with no batch axes, such as a sum over them, ties the batch together."""
        is_batched = self._has_axes and all(x.startswith("...") for x in self.result_axes)
        each = enumerate(self.operand_axes)
        return tuple(i for i, axes in each if not (is_batched and axes.startswith("...")))

    def make_bind(self) -> Callable[..., Bound]:
        """The record's `bind`, which takes the attributes after the operands."""
        parameters, kind = self.signature.parameters, inspect.Parameter.POSITIONAL_OR_KEYWORD
        declared = [inspect.Parameter(n, kind, annotation=Array) for n in ("_xp", *self.operands)]
        for name, attribute in self.attributes.items():
            default = self.defaults.get(name, inspect.Parameter.empty)
            declared.append(
                parameters[name].replace(annotation=attribute.annotation, default=default)
            )
        dtypes = tuple(attribute.dtype for attribute in self.attributes.values())

        def bind(xp: object, /, *args: Array, **keywords: object) -> Bound:
            given = self.defaults | keywords | dict(zip(parameters, args, strict=False))
            values = (
                (n, a.checked(self.name, n, given.get(n))) for n, a in self.attributes.items()
            )
            return Attributes(tuple(values), dtypes), *args[: len(self.operands)]

        bind.__signature__ = inspect.Signature(declared)  # type: ignore[attr-defined]
        return bind

    def shapes(self, settings: Attributes, *operands: Spec) -> list[Spec]:
        operands = tuple(Spec(tuple(x.shape), x.dtype) for x in operands)
        sizes: dict[str, object] = {}
        self._check_axes(sizes, dict(zip(self.operands, operands, strict=True)), self.operand_axes)
        given = self._function(*operands, **dict(settings.values))
        source, found = "the function of its shapes", _as_list(given)
        if not all(hasattr(x, "shape") and hasattr(x, "dtype") for x in found):
            raise bad_argument(self.name, source, "give a Spec for each result", repr(given))
        self.listed(source, found, len(self.result_axes), "result, as results= or axes= says")
        specs = [Spec(self._sizes(x.shape), self._type_name(x.dtype)) for x in found]
        self._check_axes(sizes, {f"result {i}": x for i, x in enumerate(specs)}, self.result_axes)
        return specs

    def _sizes(self, shape: Sequence[Dim]) -> tuple[Dim, ...]:
        """What is no number may be a symbolic size."""
        if not isinstance(shape, Iterable) or any(
            isinstance(n, numbers.Real) and (not isinstance(n, numbers.Integral) or n < 0)
            for n in shape
        ):
            wanted = "be a tuple of integers from 0 up"
            raise bad_argument(self.name, "a result's shape", wanted, repr(shape))
        return tuple(shape)

    def _type_name(self, dtype: np.dtype | str) -> str:
        try:
            return INDEX if str(dtype) == INDEX else jnp.dtype(dtype).name
        except TypeError:
            raise bad_argument(self.name, "a result's dtype", "be NumPy's", repr(dtype)) from None

    def listed(self, source: str, given: object, count: int, each: str) -> list[Array]:
        if given is None:
            raise bad_argument(self.name, source, f"return a value for each {each}", None)
        if len(found := _as_list(given)) != count:
            raise bad_argument(self.name, source, f"give {count}, one for each {each}", len(found))
        return found

    def _check_axes(
        self, sizes: dict[str, object], arrays: Mapping[str, Spec], described: Sequence[str]
    ) -> None:
        for (name, array), axes in zip(arrays.items(), described, strict=True):
            names, shape = axes.split(), array.shape
            found: Sequence[Dim | tuple[Dim, ...]] = shape
            if names[:1] == ["..."] and (batch := len(shape) - len(names) + 1) >= 0:
                found = shape[:batch], *shape[batch:]
            elif names[:1] == ["..."]:
                found = ()
            known = ", ".join(f"{n} = {sizes[n]}" for n in names if n in sizes)
            pairs = zip(names, found, strict=False)
            if self._has_axes and (
                len(found) != len(names)
                or any(x != (int(n) if n.isdigit() else sizes.setdefault(n, x)) for n, x in pairs)
            ):
                wanted = f"[{', '.join(names)}]" + f" with {known}" * bool(known)
                raise bad_shape(self.name, name, wanted, shape)

"""Schemas from annotations. `torch.library.infer_schema` cannot tell `int` from `SymInt`."""

import inspect
import json
import math
import typing
from collections.abc import Callable
from types import NoneType

from torch import Tensor

from xla_ops.extend.operator import Operator


def _type_of(annotation: object) -> str:
    origin, members = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is typing.Annotated:  # `Array` and `Dim` carry their names.
        return members[1]
    if origin is typing.Literal:
        return "str"
    if origin is None:
        return {Tensor: "Tensor", float: "float", int: "int", bool: "bool", str: "str"}[annotation]  # type: ignore[index]
    return _type_of(members[0]) + ("?" if NoneType in members else "[]")


def _literal(value: object) -> str | None:
    """None for what a schema cannot say."""
    if isinstance(value, (tuple, list)):
        items = [*map(_literal, value)]
        return None if None in items else f"[{', '.join(map(str, items))}]"
    if value is inspect.Parameter.empty or (isinstance(value, float) and not math.isfinite(value)):
        return None
    return json.dumps(value) if isinstance(value, str) else repr(value)


def parameters_of(function: Callable[..., object]) -> dict[str, str]:
    """All but the first by name, as a schema has them. Only the last ones can have defaults."""
    found, has_default = {}, True
    for parameter in [*inspect.signature(function, eval_str=True).parameters.values()][:0:-1]:
        default = _literal(parameter.default)
        has_default = has_default and default is not None
        declared = f"{_type_of(parameter.annotation)} {parameter.name}"
        found[parameter.name] = f"{declared}={default}" if has_default else declared
    return dict(reversed(found.items()))


def schema_of(operator: Operator, name: str = "", results: str = "") -> str:
    """With the arguments of its `bind`, and by default with its own name and results."""
    named = ", ".join(f"Tensor {result.name}" for result in operator.results)
    results = results or (named if len(operator.results) > 1 else "Tensor")
    return f"{name or operator}({', '.join(parameters_of(operator.bind).values())}) -> ({results})"

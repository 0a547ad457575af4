"""What `torch.jit.script` compiles in place of each public function, which it cannot read.

That is one call of an operator in `torch.ops.xla_ops_script`, whose kernel is the function itself.
"""

import functools
import inspect
import linecache
import typing
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from torch_bridge.ops._rois import Boxes
from xla_ops.extend.checks import Size2d, Size3d

_LIBRARY = torch.library.Library("xla_ops_script", "DEF")
# For an annotation: TorchScript's, and the type in a schema.
_TYPES: dict[object, tuple[str, str]] = {
    **{kind: (kind.__name__, kind.__name__) for kind in (Tensor, bool, int, str)},
    **{
        kind | None: (f"{kind.__name__} | None", f"{kind.__name__}?")
        for kind in (Tensor, bool, int)
    },
    float: ("float | int", "Union(float, int)"),
    float | None: ("float | None", "float?"),
    Size2d: ("BroadcastingList2[int]", "int[2]"),
    Size3d: ("BroadcastingList3[int]", "int[3]"),
    Boxes: ("Tensor | list[Tensor]", "Union(Tensor, Tensor[])"),
    Boxes | None: ("Tensor | None", "Tensor?"),
    Sequence[Tensor]: ("list[Tensor]", "Tensor[]"),
    Sequence[float]: ("list[float]", "float[]"),
    Sequence[Sequence[int]] | Tensor: ("Tensor", "Tensor"),
}
_RESULTS = {Tensor: "Tensor", tuple[Tensor, Tensor]: "Tensor, Tensor"}


def _types_of(parameter: inspect.Parameter) -> tuple[str, str]:
    is_choice = typing.get_origin(parameter.annotation) is typing.Literal
    return _TYPES[str if is_choice else parameter.annotation]


def _declaration(parameter: inspect.Parameter) -> str:
    head, default = f"{parameter.name}: {_types_of(parameter)[0]}", parameter.default
    default = default[0] if isinstance(default, tuple) else default  # One number stands for a pair.
    return head if default is parameter.empty else f"{head} = {default!r}"


def make_scriptable(function: Callable[..., object]) -> bool:
    """False for one that gives a named result. TorchScript has no keyword-only arguments."""
    name, signature = function.__name__, inspect.signature(function, eval_str=True)
    if (results := _RESULTS.get(signature.return_annotation)) is None:
        return False
    parameters = signature.parameters
    declared = ", ".join(f"{_types_of(p)[1]} {p.name}" for p in parameters.values())
    _LIBRARY.define(f"{name}({declared}) -> ({results})")

    def kernel(*args: object) -> object:
        return function(**dict(zip(parameters, args, strict=True)))

    _LIBRARY.impl(name, kernel, "CompositeImplicitAutograd")

    @functools.cache
    def scriptable() -> object:
        heads = map(_declaration, parameters.values())
        call = f"torch.ops.xla_ops_script.{name}({', '.join(parameters)})"
        source, file = f"def {name}({', '.join(heads)}):\n    return {call}\n", f"<script {name}>"
        linecache.cache[file] = len(source), None, source.splitlines(True), file
        names = {**vars(torch.jit.annotations), "torch": torch, "Tensor": Tensor}
        exec(compile(source, file, "exec"), names)
        return names[name]

    function.__prepare_scriptable__ = scriptable  # type: ignore[attr-defined]
    return True

"""Tells when a call may go straight to its kernel. The dispatcher takes a third of a tiny call."""

import functools
from collections.abc import Sequence
from typing import Any

import torch

from torch_bridge import _torch_private as private

_TENSORS = (torch.Tensor, torch.nn.Parameter)
# For each type in a schema, those that the dispatcher would pass on as they are.
_UNCHANGED: dict[str, tuple[type, ...]] = {
    "Tensor": _TENSORS,
    "float": (float,),
    "int": (int,),
    "SymInt": (int,),
    "bool": (bool,),
    "str": (str,),
    "ScalarType": (torch.dtype,),
}


class Shortcut:
    def __init__(self, arguments: Sequence[Any]) -> None:
        """From a schema's arguments."""
        self._arguments = arguments
        self._tensors_among = functools.cache(self._find_tensors)

    def _find_tensors(self, *types: type) -> list[int] | None:
        """None if the dispatcher would convert an argument of these types, or refuse them."""
        rest = self._arguments[len(types) :]
        if len(types) > len(self._arguments) or not all(a.has_default_value() for a in rest):
            return None
        for argument, given in zip(self._arguments, types, strict=False):
            declared = str(argument.real_type)
            name = declared.removeprefix("Optional[").removesuffix("]")
            is_left_out = given is type(None) and declared.startswith("Optional")
            if not (is_left_out or given in _UNCHANGED.get(name, ())):
                return None
        return [place for place, given in enumerate(types) if given in _TENSORS]

    def is_open(self, args: Sequence[Any]) -> bool:
        """Whether the dispatcher would do nothing but autograd, and then run the CPU kernel."""
        if (places := self._tensors_among(*map(type, args))) is None or private.is_watched():
            return False
        for place in places:  # noqa: SIM110  (a generator would take longer than the checks)
            if not private.is_ordinary_on_cpu(args[place]):
                return False
        return True

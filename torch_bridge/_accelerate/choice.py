"""Decides at each call whether our function runs, or the library's own, which we call stock.

Ours runs only on the kinds of argument that its annotations name, and only where nothing is
recording or transforming the call. Stock gets all the rest.
"""

import inspect
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.compiler import is_dynamo_compiling
from xla_ops_ffi import ArgumentError

from torch_bridge import _torch_private as private
from torch_bridge._accelerate import compile_cache
from torch_bridge._accelerate.gpus import has_kernels_for
from torch_bridge._accelerate.patches import PATCHES
from torch_bridge._core.as_node import are_kernels_asked_for
from torch_bridge._core.handler_call import PLAIN_TENSORS
from torch_bridge._typing import Args, Function, PyTree

FULL_FLOATS = (torch.float32, torch.float64)
_ACCEPTED: dict[object, type | tuple[type, ...]] = {
    float: (float, int),
    int: int,
    bool: (bool, int),
    str: str,
}


def has_values(tensor: Tensor) -> bool:
    return not (is_dynamo_compiling() or private.is_compiled_stand_in(tensor))


@private.constant_to_dynamo
def _is_exporting() -> bool:
    """If Dynamo 2.11 traced this call, it would be true under `torch.compile` too."""
    return torch.compiler.is_exporting()


@private.constant_to_dynamo
def is_exported() -> bool:
    """Whether an export that asks for our kernels is recording this call."""
    return torch.compiler.is_exporting() and are_kernels_asked_for()


def is_plain(tensor: Any) -> bool:
    """Whether it is a dense tensor with values, on a device where our kernels run."""
    return type(tensor) in PLAIN_TENSORS and private.is_ordinary(tensor) and has_kernels_for(tensor)


def _is_plain_to_dynamo(tensor: Any) -> bool:
    is_dense = (
        type(tensor) in PLAIN_TENSORS and tensor.layout == torch.strided and not tensor.is_nested
    )
    return is_dense and has_kernels_for(tensor)


def _is_stand_in(tensor: Any) -> bool:
    return private.is_compiled_stand_in(tensor) and has_kernels_for(tensor)


class Choice:
    """Calls ours, or stock if ours refuses the arguments or answers with `NotImplemented`.

    Args:
        wants: A first, cheap test of the arguments, such as of whether ours would be faster.
        is_traceable: Whether ours also takes the tensors without values of `torch.compile` and
            `FakeTensorMode`.
        is_exportable: Whether it takes those of an export with kernels, as a traceable one does.
    """

    def __init__(
        self,
        ours: Function,
        stock: Function,
        wants: Function | None = None,
        is_traceable: bool = False,
        is_exportable: bool = False,
    ) -> None:
        self.ours, self.stock, self._wants, self._is_traceable = ours, stock, wants, is_traceable
        self._is_exportable = is_traceable or is_exportable
        kinds = [*enumerate(p.annotation for p in inspect.signature(ours).parameters.values())]
        self._tensors = [place for place, kind in kinds if kind is Tensor]
        self._optional = [place for place, kind in kinds if kind == Tensor | None]
        self._lists = [place for place, kind in kinds if kind == list[Tensor]]
        self._settings = [(place, _ACCEPTED[kind]) for place, kind in kinds if kind in _ACCEPTED]

    def _takes(self, args: Args, is_fit: Callable[[object], bool]) -> bool:
        for place, accepted in self._settings:
            if not isinstance(args[place], accepted):
                return False
        for place in self._lists:
            tensors = args[place]
            if not (isinstance(tensors, (list, tuple)) and tensors and all(map(is_fit, tensors))):
                return False
        given = [place for place in self._optional if args[place] is not None]
        return all([is_fit(args[place]) for place in self._tensors + given])

    def _serves(self, args: Args) -> bool:
        if _is_exporting() and not is_exported():
            return False
        if is_dynamo_compiling():  # Its graph will name our operator, and so has its own cache key.
            return self._is_traceable and self._takes(args, _is_plain_to_dynamo)
        if torch.compiler.is_exporting():
            return self._is_exportable and self._takes(args, _is_stand_in)
        if not private.is_intercepted():
            return self._takes(args, is_plain)
        if not (self._is_traceable and self._takes(args, _is_stand_in)):
            return False
        return compile_cache.is_marked() if torch.compiler.is_compiling() else private.only_fakes()

    @private.hidden_from_dynamo
    def attempt(self, *args: object) -> PyTree:
        """Our result, or `NotImplemented`."""
        if not PATCHES.is_active or torch.jit.is_tracing():
            return NotImplemented
        if (self._wants and not self._wants(*args)) or not self._serves(args):
            return NotImplemented
        try:
            return self.ours(*args)
        except ArgumentError:
            return NotImplemented

    def __call__(self, *args: object) -> PyTree:
        result = self.attempt(*args)
        return self.stock(*args) if result is NotImplemented else result

"""Follows what each traced tensor is made of, through one or more runs of a module.

A tensor's *term* is a hash of the calls that made it, so two runs that give the same terms would
record the same graph. A tensor that neither inputs nor weights reach is a constant, whose value is
worked out when Python asks for it.
"""

import contextlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols
from torch.overrides import TorchFunctionMode

from torch_bridge import _torch_private as private
from torch_bridge._convert.capture.calls import (
    Form,
    is_random_call,
    leaves_of,
    mapped,
    memory_of,
    name_of,
    written_by,
)
from torch_bridge._core.autograd import is_float
from torch_bridge._typing import Args, Function, Kwargs, PyTree

# What may go into a tensor. The first is the same at each call but not known, as a weight is.
UNKNOWN, VARYING = 1, 2
# A path to a weight that is trained, along which autograd goes.
TRAINED = 4
SYMBOLS = (torch.SymInt, torch.SymFloat, torch.SymBool)
_READING = {"item", "tolist", "numpy", "__array__", "__bool__", "__int__", "__float__", "__index__"}
_READING |= {"equal", "allclose", "is_nonzero", "__contains__"}
# The shapes of their results depend on the values.
_SELECTING = re.compile("nonzero|argwhere|unique|masked_select|bincount|repeat_interleave")
_MAKING = re.compile("zeros|ones|empty|full|eye|arange|linspace|rand")
_TAKING_SIZES = re.compile(
    f"{_MAKING.pattern}|new_(?!tensor)|view|reshape|expand|repeat$|tile|split|chunk|narrow|unflatten"
    "|unfold|topk|roll|upsample|pool|pad|one_hot|__[gs]etitem__"
)
# The argument of which they read the shape and the type alone.
_TEMPLATES = {re.compile("new_|.*_like$"): 0, re.compile("(to|type_as|.*_as)$"): 1}


def gradient_bit(number: int) -> int:
    """As TRAINED, for the input of this number."""
    return 8 << number


def _layout(x: Tensor) -> str:
    with private.no_function_modes():
        return str((x.dtype, x.shape, x.stride(), x.storage_offset()))


@dataclass(slots=True)
class _Fact:
    """Of a tensor, or of the writes to a storage."""

    # It keeps its id from being used again.
    owner: Tensor
    term: int
    sources: int
    # The run that made it, or None for an input or a weight.
    run: int | None


class Values(TorchFunctionMode):
    def __init__(self, inputs: Sequence[Tensor], weights: Sequence[Tensor]) -> None:
        super().__init__()
        self._run = 0
        self._tensors = {
            id(x): _Fact(x, i, UNKNOWN | TRAINED * x.requires_grad, None)
            for i, x in enumerate(weights)
        }
        for i, x in enumerate(inputs):
            sources = VARYING | gradient_bit(i) * x.is_floating_point()
            self._tensors[id(x)] = _Fact(x, hash(("input", i)), sources, None)
        self._given = [*map(memory_of, (*inputs, *weights))]
        self._writes: dict[int | None, _Fact] = {}
        # The term and the run of each number that a tensor gave.
        self._numbers: dict[str, tuple[int, int]] = {}
        self._waiting: list[tuple[Function, Args, Kwargs, list[Tensor]]] = []
        self._constants: dict[int, Tensor] | None = {}
        # The terms of this run's assertions.
        self.asserted: list[int] = []

    def start_run(self) -> None:
        self._run, self.asserted = self._run + 1, []
        for memory in self._given:
            self._writes.pop(memory, None)

    def _of_alias(self, x: Tensor) -> _Fact | None:
        """`torch.Tensor(x)` makes one in native code, which is seen only while it is recorded."""
        if not private.is_fake(x) or (memory := memory_of(x)) is None:
            return None
        for fact in self._tensors.values():
            if memory_of(fact.owner) == memory and _layout(fact.owner) == _layout(x):
                return self._tensors.setdefault(id(x), replace(fact, owner=x))
        return None

    def _read(self, x: Tensor) -> tuple[int, int]:
        """Its term and its sources."""
        memory = memory_of(x)
        if (fact := self._tensors.get(id(x)) or self._of_alias(x)) is None:
            is_real = memory is not None and not private.is_fake(x)
            term = id(x) if is_real else hash((str(x.shape), x.dtype))
            fact = self._tensors[id(x)] = _Fact(x, term, 0 if is_real else UNKNOWN, None)
        terms, sources = [], 0
        for part in filter(None, (fact, self._writes.get(memory))):
            is_stale = part.sources & VARYING and part.run not in (None, self._run)
            terms.append((part.term, bool(is_stale)))
            sources |= part.sources
        return hash(tuple(terms)), sources

    def describe(self, tree: PyTree) -> tuple[int, int]:
        """The term and the sources of any nested arguments."""
        terms: list[object] = []
        sources = 0
        for leaf in leaves_of(tree):
            if isinstance(leaf, Tensor):
                leaf, more = self._read(leaf)
                sources |= more
            elif isinstance(leaf, SYMBOLS):
                made = [
                    self._numbers.get(str(name), (0, self._run))
                    for name in free_unbacked_symbols(leaf)
                ]
                sources |= VARYING if made else UNKNOWN
                # Each run has its own names for them.
                leaf = (
                    re.sub(r"(?<=u)f?\d+", "", str(leaf)),
                    *sorted((term, run != self._run) for term, run in made),
                )
            elif isinstance(leaf, (np.ndarray, np.generic)):
                leaf = leaf.tobytes()
            else:
                is_plain = isinstance(leaf, (int, float, complex, str, torch.dtype))
                leaf = repr(leaf) if is_plain else type(leaf).__name__
            terms.append(leaf)
        return hash(tuple(terms)), sources

    def train(self, x: Tensor) -> None:
        self._read(x)
        if self._tensors[id(x)].run is not None:
            self._tensors[id(x)].sources |= UNKNOWN | TRAINED

    def is_constant(self, tree: PyTree) -> bool:
        return self.describe(tree)[1] == 0 and self._catch_up()

    def _real(self, x: object) -> object:
        if isinstance(x, Tensor) and private.is_fake(x):
            return (self._constants or {})[id(x)]
        return x

    @contextlib.contextmanager
    def _untraced(self) -> Iterator[None]:
        with private.no_modes(), private.grad_disabled_unrecorded():
            yield

    def _catch_up(self) -> bool:
        """Runs the calls on constants so far. Gives whether that has always worked."""
        calls, self._waiting = self._waiting, []
        for func, args, kwargs, result in calls if self._constants is not None else ():
            try:
                with self._untraced():
                    args, kwargs = mapped(self._real, (args, kwargs))
                    found = func(*args, **kwargs)
            except Exception:  # It has no real form here. A later write may depend on it.
                self._constants = None
                break
            pairs = zip(leaves_of(result), leaves_of(found), strict=False)
            self._constants.update({id(x): real for x, real in pairs})  # type: ignore[union-attr]
        return self._constants is not None

    def computed(self, func: Function, *args: object, **kwargs: object) -> Any:
        """On the values of constants."""
        with self._untraced():
            args, kwargs = mapped(self._real, (args, kwargs))
            return func(*args, **kwargs)

    def _as_size(self, x: object) -> object:
        is_whole = isinstance(x, Tensor) and x.dtype in (torch.int32, torch.int64) and not x.dim()
        return self.computed(int, x) if is_whole and self.is_constant(x) else x

    def _as_indices(self, index: object) -> tuple[object, ...]:
        """A constant mask selects a number of elements that is known."""
        is_mask = isinstance(index, Tensor) and index.dtype == torch.bool and index.dim() > 0
        if is_mask and self.is_constant(index):
            return self._fresh(self.computed(torch.nonzero, index, as_tuple=True))
        return (index,)

    def _with_known_sizes(self, name: str, args: Args, kwargs: Kwargs) -> tuple[Args, Kwargs]:
        if name in ("__getitem__", "__setitem__"):
            parts = args[1] if isinstance(args[1], tuple) else (args[1],)
            if any(isinstance(leaf, Tensor) for leaf in leaves_of(parts)):
                parts = tuple(i for part in parts for i in self._as_indices(part))
                args = args[0], mapped(self._as_size, parts), *args[2:]
            return args, kwargs
        first = 0 if _MAKING.match(name) and not name.endswith("_like") else 1
        if "split" in name and isinstance((*args, None)[1], Tensor) and self.is_constant(args[1]):
            args = args[0], self.computed(Tensor.tolist, args[1]), *args[2:]
        return (*args[:first], *mapped(self._as_size, args[first:])), mapped(self._as_size, kwargs)

    def _without_template(self, name: str, args: Args) -> Args:
        for pattern, place in _TEMPLATES.items():
            if pattern.match(name) and isinstance(like := (*args, None, None)[place], Tensor):
                form = like.shape if name != "to" and name != "type_as" else ()
                stand_in = Form(tuple(form), like.dtype, like.device)
                return *args[:place], stand_in, *args[place + 1 :]
        return args

    def __torch_function__(
        self, func: Function, types: object, args: Args = (), kwargs: Kwargs | None = None
    ) -> object:
        kwargs = kwargs or {}
        if torch.compiler.is_dynamo_compiling() or (name := name_of(func)) in _OF_SHAPES:
            return func(*args, **kwargs)
        if func is torch.ops.aten.alias.default:
            return func(*args, **kwargs)
        is_selecting = _SELECTING.match(name) or (name == "where" and len(args) == 1)
        if (name in _READING or is_selecting) and self.is_constant((args, kwargs)):
            return self._fresh(self.computed(func, *args, **kwargs))
        repeats = (*args[1:], kwargs.get("repeats"))[0]
        is_repeating = name == "repeat_interleave"
        if is_repeating and isinstance(repeats, Tensor) and self.is_constant(repeats):
            return self._repeated(args[0], repeats, (*args[2:], kwargs.get("dim"))[0])
        if _TAKING_SIZES.search(name):
            args, kwargs = self._with_known_sizes(name, args, kwargs)
        read = self._without_template(name, args)
        term, sources = self.describe((name, read, kwargs))
        sources |= VARYING * is_random_call(name, args, kwargs)
        result = func(*args, **kwargs)
        written = written_by(name, args, kwargs)
        made = [x for x in leaves_of(result) if isinstance(x, Tensor)]
        if any(memory_of(x) is None for x in made):  # Within `torch.vmap` and its like.
            sources |= UNKNOWN
        if name in _READING:
            self._numbers |= {
                str(x): (term, self._run) for x in leaves_of(result) if isinstance(x, SYMBOLS)
            }
        if "assert" in name:
            self.asserted.append(term)
        for x in written:
            self._writes[memory_of(x)] = _Fact(x, term, sources, self._run)
        for place, x in enumerate(made):
            is_cut = name == "without_gradient" or not is_float(x)
            own = sources & (UNKNOWN | VARYING) if is_cut else sources
            self._tensors.setdefault(id(x), _Fact(x, hash((term, place)), own, self._run))
        if sources == 0 and (made or written):
            self._waiting.append(
                (_with_templates(func), mapped(lambda x: x, read), dict(kwargs), made)
            )
        return result

    def _fresh(self, result: PyTree) -> PyTree:
        """A tensor that was worked out becomes a traced one, which may be written to."""
        if not any(isinstance(x, Tensor) for x in leaves_of(result)):
            return result
        with self:
            return mapped(
                lambda x: torch.tensor(self.computed(Tensor.numpy, x.cpu()), device=x.device),
                result,
            )

    def _repeated(self, x: Tensor, repeats: Tensor, dim: int | None) -> Tensor:
        count = x.numel() if dim is None else x.shape[dim]
        index = self._fresh(
            self.computed(lambda r: torch.repeat_interleave(r.expand(count)), repeats)
        )
        with self:
            return (x.flatten() if dim is None else x).index_select(dim or 0, index)


_OF_SHAPES = {"size", "dim", "numel", "stride", "untyped_storage", "is_floating_point", "__len__"}
_OF_SHAPES |= {"shape", "dtype", "device", "ndim", "layout", "is_complex", "is_contiguous"}
_OF_SHAPES |= {"requires_grad", "storage_offset"}


def _with_templates(func: Function) -> Function:
    def real(x: object) -> object:
        if not isinstance(x, Form):
            return x
        return torch.empty((), dtype=x.dtype, device=x.device).expand(x.shape)

    return lambda *args, **kwargs: func(*map(real, args), **kwargs)

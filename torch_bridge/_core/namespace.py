"""What reference forms compute with in PyTorch: eagerly, in a traced graph, and on any device.

`Namespace` in `xla_ops` describes each function.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.fx.experimental.proxy_tensor import get_proxy_mode

from torch_bridge import _torch_private as private
from torch_bridge._core.tape import broadcast, linear, pull_back, value_of
from xla_ops.extend.arrays import INDEX, Array, Dim

DTYPE_NAMES = {
    dtype: str(dtype).removeprefix("torch.")
    for dtype in vars(torch).values()
    if isinstance(dtype, torch.dtype)
}
DTYPES = {name: dtype for dtype, name in DTYPE_NAMES.items()} | {INDEX: torch.int64}


def compute_dtype(*tensors: Tensor) -> torch.dtype:
    return torch.float64 if any(t.dtype == torch.float64 for t in tensors) else torch.float32


def quotient(a: Tensor, b: Any) -> Tensor:
    """A GPU would multiply by the reciprocal of a Python number, which can move a bin's edge."""
    result = a / (b if isinstance(b, Tensor) else torch.full_like(a, b))
    if not (isinstance(b, int) and torch.onnx.is_in_onnx_export()):
        return result
    # OpenVINO does so for any divisor. In two parts, the product with it leaves an exact remainder.
    high = (result * 1024).floor() * (1 / 1024)
    rest = (a - high * b) - (result - high) * b
    return torch.where(rest.abs() < 1, result + rest * (1 / b), result)


def is_traced(tensor: Tensor) -> bool:
    return get_proxy_mode() is not None or private.is_fake(tensor)


def _tied(state: Sequence[Tensor], constants: Sequence[Tensor]) -> list[Tensor]:
    """The same values, with each float a function of all. PyTorch's loop gives a wrong gradient
    through a state that does not require one from the start."""
    floats = (x for x in (*state, *constants) if x.is_floating_point() and x.ndim)
    zero: Any = sum(x.narrow(0, 0, 0).sum() for x in floats)
    return [x - zero.to(x.dtype) if x.is_floating_point() and x.ndim else x for x in state]


def loop(
    proceeds: Callable[..., Tensor],
    step: Callable[..., tuple[Tensor, ...]],
    state: Sequence[Tensor],
    constants: Sequence[Tensor],
) -> Sequence[Tensor]:
    if is_traced(state[0]):
        state = state if torch.onnx.is_in_onnx_export() else _tied(state, constants)
        # The operator refuses inputs that share memory.
        own = (tuple(tensor.clone() for tensor in tensors) for tensors in (state, constants))
        return private.while_loop(proceeds, step, *own)
    while proceeds(*state, *constants):
        state = step(*state, *constants)
    return state


def _either(value: Tensor, a: Array, b: Array) -> Array:
    def share(x: Array, other: Array) -> Tensor:
        return (
            (value_of(x) == value).to(value.dtype) + (value_of(other) != value).to(value.dtype)
        ) / 2

    return broadcast(value, (a, lambda g: g * share(a, b)), (b, lambda g: g * share(b, a)))


class _Torch:
    quotient, loop, pull_back = staticmethod(quotient), staticmethod(loop), staticmethod(pull_back)
    smaller = staticmethod(torch.sym_min)

    def __getattr__(self, name: str) -> Any:
        return getattr(torch, name)

    def where(self, mask: Tensor, a: Any, b: Any) -> Array:
        pulls = (a, lambda g: self.where(mask, g, 0)), (b, lambda g: self.where(mask, 0, g))
        return broadcast(torch.where(mask, value_of(a), value_of(b)), *pulls)

    def minimum(self, a: Array, b: Array) -> Array:
        return _either(torch.minimum(value_of(a), value_of(b)), a, b)

    def maximum(self, a: Array, b: Array) -> Array:
        return _either(torch.maximum(value_of(a), value_of(b)), a, b)

    def exp(self, x: Array) -> Array:
        return broadcast(value_of(x).exp(), (x, lambda g: g * self.exp(x)))

    def log(self, x: Array) -> Array:
        return broadcast(value_of(x).log(), (x, lambda g: g / x))

    def astype(self, x: Array, dtype: Any) -> Array:
        dtype = DTYPES.get(dtype, dtype)
        return x if x.dtype == dtype else linear(x, lambda y: y.to(dtype), lambda g: g.to(x.dtype))

    def permute(self, x: Array, *axes: int) -> Array:
        back = sorted(range(len(axes)), key=axes.__getitem__)
        return linear(x, lambda y: y.permute(axes), lambda g: g.permute(back))

    def narrow(self, x: Array, axis: int, start: Dim, length: Dim) -> Array:
        def among_zeros(g: Tensor) -> Tensor:
            return g.new_zeros(x.shape).slice_scatter(g, axis, start, start + length)

        return linear(x, lambda y: y.narrow(axis, start, length), among_zeros)

    def pick(self, x: Array, axis: int, index: int) -> Array:
        return self.narrow(x, axis, index, 1).reshape((*x.shape[:axis], *x.shape[axis + 1 :]))

    def rows(self, table: Array, index: Tensor) -> Array:
        # Whole rows of one flat table, which is several times faster than `gather`.
        *batch, length, depth = table.shape
        count = math.prod(batch)
        places = (index + length * self.arange(count, index).view(*batch, 1)).flatten()
        found = linear(
            table.reshape(count * length, depth),
            lambda y: y.index_select(0, places),
            lambda g: g.new_zeros(count * length, depth).index_add(0, places, g),
        )
        return found.reshape(*batch, index.shape[-1], depth)

    def product(self, a: Array, b: Any) -> Array:
        return a * b

    def total(self, count: int, term: Callable[[Any], Array]) -> Array:
        return sum(map(term, range(1, count)), term(0))

    def matmul(self, a: Array, b: Array, allow_tf32: bool = False) -> Array:
        def turned(x: Array) -> Array:
            return linear(x, lambda y: y.mT, lambda g: g.mT)

        pulls = (a, lambda g: self.matmul(g, turned(b))), (b, lambda g: self.matmul(turned(a), g))
        return broadcast(value_of(a) @ value_of(b), *pulls)

    def fixed(self, x: Array) -> Tensor:
        return value_of(x).detach()

    def sort(self, x: Tensor) -> Tensor:
        return x.sort(-1)[0]

    def arange(self, count: Dim, beside: Array, dtype: str = INDEX) -> Tensor:
        return torch.arange(count, dtype=DTYPES[dtype], device=value_of(beside).device)

    def full(self, shape: Sequence[Dim], value: Any, like: Array) -> Tensor:
        return value_of(like).new_full(shape, value)

    def tiled(self, x: Tensor, shape: Sequence[Dim]) -> Tensor:
        return x.expand(shape).clone(memory_format=torch.contiguous_format)

    def extended(self, x: Array, axis: int, count: Dim, value: Any = 0) -> Array:
        pads = (0, 0) * (x.ndim - 1 - axis % x.ndim) + (0, count)
        return linear(
            x,
            lambda y: torch.nn.functional.pad(y, pads, value=value).contiguous(),
            lambda g: g.narrow(axis, 0, x.shape[axis]),
        )

    def add_rows(self, table: Tensor, index: Tensor, terms: Tensor) -> Tensor:
        terms = terms.flatten(0, -2)
        return table.scatter_add(0, index.flatten()[:, None].expand_as(terms), terms)

    # In one tile, since an exported loop cannot hold another.
    def map_tiles(self, function: Any, rows: Tensor, elements_each: Dim) -> Any:
        return function(rows)

    def fold_tiles(
        self, step: Any, state: Any, arrays: Sequence[Tensor], elements_each: Dim
    ) -> Any:
        return step(state, *arrays)

    def bits(self, x: Tensor) -> Tensor:
        return (x.detach() + 0).view(DTYPES[f"int{8 * x.element_size()}"])  # -0 + 0 is +0.

    def int8_product(self, a: Tensor, b: Tensor) -> Tensor:
        # cuBLAS needs aligned operands, with their depth side by side.
        a, b = (x.clone() if x.data_ptr() % 16 else x for x in (a.contiguous(), b.contiguous()))
        return private.int8_product(a, b.t())

    def allows_tf32(self) -> bool:
        return torch.backends.cuda.matmul.fp32_precision == "tf32"

    def type_name(self, x: Array) -> str:
        return DTYPE_NAMES[x.dtype]


TORCH: Any = _Torch()

"""What reference forms compute with in PyTorch: eagerly, in a traced graph, and on any device.

`Namespace` in `xla_ops` describes each function.
"""

import contextlib
import importlib
import math
from collections.abc import Callable, Iterator, Sequence
from types import ModuleType
from typing import cast

import torch
from torch import Tensor
from torch.fx.experimental.proxy_tensor import get_proxy_mode

from torch_bridge import _torch_private as private
from torch_bridge._core.autodiff import pull_back, push_forward
from xla_ops.extend.arrays import INDEX, Arrays, Dim, Form, Namespace

DTYPE_NAMES = {
    dtype: str(dtype).removeprefix("torch.")
    for dtype in vars(torch).values()
    if isinstance(dtype, torch.dtype)
}
DTYPES = {name: dtype for dtype, name in DTYPE_NAMES.items()} | {INDEX: torch.int64}


def compute_dtype(*tensors: Tensor) -> torch.dtype:
    return torch.float64 if any(t.dtype == torch.float64 for t in tensors) else torch.float32


def quotient(a: Tensor, b: Tensor | float) -> Tensor:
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


def tied(state: Sequence[Tensor], constants: Sequence[Tensor]) -> list[Tensor]:
    """The same values, with each float a function of all. PyTorch's loop gives a wrong gradient
    through a state that does not require one from the start."""
    floats = (x for x in (*state, *constants) if x.is_floating_point() and x.ndim)
    zero = cast(Tensor, sum(x.narrow(0, 0, 0).sum() for x in floats))
    return [x - zero.to(x.dtype) if x.is_floating_point() and x.ndim else x for x in state]


def loop(
    proceeds: Callable[..., Tensor],
    step: Callable[..., tuple[Tensor, ...]],
    state: Sequence[Tensor],
    constants: Sequence[Tensor],
) -> Sequence[Tensor]:
    if is_traced(state[0]):
        state = state if torch.onnx.is_in_onnx_export() else tied(state, constants)
        # The operator refuses inputs that share memory.
        own = (tuple(tensor.clone() for tensor in tensors) for tensors in (state, constants))
        return private.while_loop(proceeds, step, *own)
    while proceeds(*state, *constants):
        state = step(*state, *constants)
    return state


class _Torch:
    quotient, loop, pull_back = staticmethod(quotient), staticmethod(loop), staticmethod(pull_back)
    smaller, push_forward = staticmethod(torch.sym_min), staticmethod(push_forward)

    def __getattr__(self, name: str) -> Callable[..., Tensor]:
        return getattr(torch, name)

    @contextlib.contextmanager
    def standard(self, beside: Tensor) -> Iterator[ModuleType]:
        with contextlib.nullcontext() if beside.is_cpu else beside.device:
            yield importlib.import_module("torch_bridge._core.standard")

    def astype(self, x: Tensor, dtype: str | torch.dtype) -> Tensor:
        dtype = DTYPES[dtype] if isinstance(dtype, str) else dtype
        return x if x.dtype == dtype else x.to(dtype)

    def permute(self, x: Tensor, *axes: int) -> Tensor:
        return x.permute(axes)

    def pick(self, x: Tensor, axis: int, index: int) -> Tensor:
        return x.select(axis, index)

    def rows(self, table: Tensor, index: Tensor) -> Tensor:
        # Whole rows of one flat table, which is several times faster than `gather`.
        *batch, length, depth = table.shape
        count = math.prod(batch)
        places = (index + length * self.arange(count, index).view(*batch, 1)).flatten()
        found = table.reshape(count * length, depth).index_select(0, places)
        return found.reshape(*batch, index.shape[-1], depth)

    def product(self, a: Tensor, b: Tensor | float) -> Tensor:
        return a * b

    def total(self, count: int, term: Callable[[int], Tensor]) -> Tensor:
        return sum(map(term, range(1, count)), term(0))

    def matmul(self, a: Tensor, b: Tensor, allow_tf32: bool = False) -> Tensor:
        return a @ b

    def fixed(self, x: Tensor) -> Tensor:
        return x.detach()

    def sort(self, x: Tensor) -> Tensor:
        return x.sort(-1)[0]

    def argsort(self, x: Tensor) -> Tensor:
        if not is_traced(x):
            return x.argsort(dim=-1, stable=True)
        # Core ATen's sort is not stable, so each run of equal values is sorted again.
        rising, order = x.sort(-1)
        before = rising.index_select(-1, (self.arange(x.shape[-1], x) - 1).clamp(min=0))
        runs = (rising != before).to(order.dtype).cumsum(-1)
        return order.gather(-1, (runs * x.shape[-1] + order).sort(-1)[1])

    def arange(self, count: Dim, beside: Tensor, dtype: str = INDEX) -> Tensor:
        return torch.arange(count, dtype=DTYPES[dtype], device=beside.device)

    def full(self, shape: Sequence[Dim], value: float, like: Tensor) -> Tensor:
        return like.new_full(shape, value)

    def tiled(self, x: Tensor, shape: Sequence[Dim]) -> Tensor:
        return x.expand(shape).clone(memory_format=torch.contiguous_format)

    def extended(self, x: Tensor, axis: int, count: Dim, value: float = 0) -> Tensor:
        pads = (0, 0) * (x.ndim - 1 - axis % x.ndim) + (0, count)
        return torch.nn.functional.pad(x, pads, value=value).contiguous()

    def add_rows(self, table: Tensor, index: Tensor, terms: Tensor) -> Tensor:
        terms = terms.flatten(0, -2)
        return table.scatter_add(0, index.flatten()[:, None].expand_as(terms), terms)

    # In one tile, since an exported loop cannot hold another.
    def map_tiles(self, function: Form, rows: Tensor, elements_each: Dim) -> Arrays:
        return function(rows)

    def fold_tiles(
        self,
        step: Callable[..., Tensor],
        state: Tensor,
        arrays: Sequence[Tensor],
        elements_each: Dim,
    ) -> Tensor:
        return step(state, *arrays)

    def bits(self, x: Tensor) -> Tensor:
        return (x.detach() + 0).view(DTYPES[f"int{8 * x.element_size()}"])  # -0 + 0 is +0.

    def cotangent(self, x: Tensor) -> Tensor:
        return x.conj().resolve_conj()

    def int8_product(self, a: Tensor, b: Tensor) -> Tensor:
        # cuBLAS needs aligned operands, with their depth side by side.
        a, b = (x.clone() if x.data_ptr() % 16 else x for x in (a.contiguous(), b.contiguous()))
        return private.int8_product(a, b.t())

    def allows_tf32(self) -> bool:
        return torch.backends.cuda.matmul.fp32_precision == "tf32"

    def type_name(self, x: Tensor) -> str:
        return DTYPE_NAMES[x.dtype]


TORCH = cast(Namespace, _Torch())

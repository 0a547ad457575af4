"""ATen's products for either framework: their checks, and their integer forms on our kernels.

The arrays here need only `shape`, `reshape`, `swapaxes` and `+`.
"""

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from xla_ops._checks import MAX_EXTENT, bad_argument, exceeds_limit
from xla_ops._kernel import Dim, Kernel, Params, Spec

OP = "out_dtype"
AXES = "dhw"

Array = Any
# (kernel, operands, params) -> the one result
Run = Callable[[Kernel, list[Array], Params], Array]


def _matmul_result(operands: Sequence[Spec], params: Params) -> list[Spec]:
    columns = operands[1].shape[-2 if params["transposed"] else -1]
    return [Spec((*operands[0].shape[:-1], columns), params["dtype"])]


def out_extent(extent: Dim, kernel: Dim, params: Params, axis: str) -> Dim:
    stride, pad = params[f"stride_{axis}"], params[f"pad_{axis}"]
    reach = (kernel - 1) * params[f"dilation_{axis}"] + 1
    if params["transposed"]:
        return (extent - 1) * stride + reach - 2 * pad + params[f"output_pad_{axis}"]
    return (extent + 2 * pad - reach) // stride + 1


def _convolution_result(operands: Sequence[Spec], params: Params) -> list[Spec]:
    input, weight = operands[0].shape, operands[1].shape
    sides = [out_extent(input[i - 3], weight[i - 3], params, axis) for i, axis in enumerate(AXES)]
    if exceeds_limit(pixels := math.prod(sides)):
        raise bad_argument(OP, "the result", "have fewer than 2^31 pixels in a map", pixels)
    return [Spec((*input[:-4], weight[-6] * weight[-5], *sides), params["dtype"])]


# (input [M, K], weight [K, N] or transposed[, bias [N]]) -> ([M, N])
INT_MATMUL = Kernel("xla_ops_int_matmul_v1", ("transposed",), _matmul_result, core_rank=2)
# (input [N, C, D, H, W], weight [G, O / G, C / G, KD, KH, KW][, bias [O]]) -> ([N, O, ...])
INT_CONVOLUTION = Kernel(
    "xla_ops_int_convolution_v1",
    ("transposed", *(f"{name}_{axis}" for name in ("stride", "pad", "dilation") for axis in AXES)),
    _convolution_result,
    core_rank=5,
)


def bad_shapes(wanted: str, **arrays: Array) -> Exception:
    shapes = " and ".join(str(list(array.shape)) for array in arrays.values())
    return bad_argument(OP, " and ".join(arrays), wanted, shapes)


def check_broadcast(input: Array, other: Array) -> None:
    pairs = zip(reversed(input.shape), reversed(other.shape), strict=False)
    if not all(a == b or a == 1 or b == 1 for a, b in pairs):
        raise bad_shapes("have shapes that broadcast", input=input, other=other)


def check_mm(input: Array, mat2: Array) -> None:
    if input.ndim != 2 or mat2.ndim != 2 or input.shape[1] != mat2.shape[0]:
        raise bad_shapes("have shapes [M, K] and [K, N]", input=input, mat2=mat2)


def check_linear(input: Array, weight: Array, bias: Array | None) -> None:
    if input.ndim < 1 or weight.ndim not in (1, 2) or input.shape[-1] != weight.shape[-1]:
        raise bad_shapes("have shapes [..., K] and [N, K]", input=input, weight=weight)
    if bias is not None:
        shape = [*input.shape[:-1], *weight.shape[:-1]]
        pairs = zip(reversed(bias.shape), reversed(shape), strict=False)
        if bias.ndim > len(shape) or not all(size == whole or size == 1 for size, whole in pairs):
            raise bad_argument(OP, "bias", f"broadcast to {shape}", f"shape {list(bias.shape)}")


def integer_linear(run: Run, input: Array, weight: Array, bias: Array | None) -> Array:
    """The bias has the type of the sums."""
    if weight.ndim == 1:
        sums = integer_linear(run, input, weight[None], None)[..., 0]
        return sums if bias is None else sums + bias
    fused = bias is not None and bias.shape == weight.shape[:1]
    flat = input.ndim == 2
    rows = input if flat else input.reshape(math.prod(input.shape[:-1]), input.shape[-1])
    sums = run(INT_MATMUL, [rows, weight, bias] if fused else [rows, weight], {"transposed": True})
    sums = sums if flat else sums.reshape(*input.shape[:-1], weight.shape[0])
    return sums if bias is None or fused else sums + bias


@dataclass(frozen=True)
class Window:
    """The arguments of `aten.convolution` after its tensors."""

    stride: tuple[int, ...]
    padding: tuple[int, ...]
    dilation: tuple[int, ...]
    transposed: bool
    output_padding: tuple[int, ...]
    groups: int

    def params(self) -> Params:
        """For three spatial axes. Those that are missing come first."""
        params: Params = {"transposed": self.transposed}
        for name, sizes, neutral in (
            ("stride", self.stride, 1),
            ("pad", self.padding, 0),
            ("dilation", self.dilation, 1),
            ("output_pad", self.output_padding, 0),
        ):
            for axis, size in zip(AXES, (neutral, neutral, *sizes)[-3:], strict=True):
                params[f"{name}_{axis}"] = size
        return params


def _each_axis(name: str, sizes: Any, rank: int, least: int) -> tuple[int, ...]:
    try:
        given = [*map(operator.index, sizes if hasattr(sizes, "__len__") else [sizes])]
    except TypeError:
        given = []
    if len(given) not in (1, rank) or not all(least <= size <= MAX_EXTENT for size in given):
        wanted = f"be 1 or {rank} integers, at least {least} and below 2^31"
        raise bad_argument(OP, name, wanted, repr(sizes))
    return tuple(given * (rank // len(given)))


def check_conv2d(input: Array, weight: Array) -> None:
    if input.ndim not in (3, 4) or weight.ndim != 4:
        wanted = "have shapes [N, C, H, W] or [C, H, W], and [O, C / groups, KH, KW]"
        raise bad_shapes(wanted, input=input, weight=weight)


def checked_window(
    input: Array,
    weight: Array,
    bias: Array | None,
    stride: Any,
    padding: Any,
    dilation: Any,
    transposed: bool,
    output_padding: Any,
    groups: int,
) -> Window:
    rank, both = input.ndim - 2, {"input": input, "weight": weight}
    if rank not in (1, 2, 3) or weight.ndim != input.ndim:
        raise bad_shapes("both have 3, 4 or 5 axes", **both)
    window = Window(
        _each_axis("stride", stride, rank, 1),
        _each_axis("padding", padding, rank, 0),
        _each_axis("dilation", dilation, rank, 1),
        bool(transposed),
        _each_axis("output_padding", output_padding, rank, 0) if transposed else (0,) * rank,
        operator.index(groups),
    )
    if groups < 1:
        raise bad_argument(OP, "groups", "be at least 1", groups)
    channels, outputs = weight.shape[1] * groups, weight.shape[0]
    if transposed:
        channels, outputs = outputs, channels
    if input.shape[1] != channels or weight.shape[0] % groups != 0:
        form = "[C, O / groups, ...]" if transposed else "[O, C / groups, ...]"
        raise bad_shapes(f"have shapes [N, C, ...] and {form}, with groups={groups}", **both)
    if bias is not None and bias.shape != (outputs,):
        raise bad_shapes("have the same number of outputs", bias=bias, weight=weight)
    limits = map(max, window.stride, window.dilation)
    if any(map(operator.ge, window.output_padding, limits)):
        raise bad_argument(OP, "output_padding", "be below stride or dilation", output_padding)
    params = window.params()
    for extent, kernel, axis in zip(input.shape[2:], weight.shape[2:], AXES[-rank:], strict=True):
        if extent < 1 or kernel < 1 or out_extent(extent, kernel, params, axis) < 1:
            settings = f"padding {list(window.padding)} and dilation {list(window.dilation)}"
            raise bad_shapes(f"have sides that leave an output, with {settings}", **both)
    return window


def grouped_weight(weight: Array, window: Window) -> Array:
    """`[groups, O / groups, C / groups, ...]`, transposed or not."""
    grouped = weight.reshape(window.groups, weight.shape[0] // window.groups, *weight.shape[1:])
    return grouped.swapaxes(1, 2) if window.transposed else grouped


def integer_convolution(
    run: Run, input: Array, weight: Array, bias: Array | None, window: Window
) -> Array:
    ones, weight = (1,) * (5 - input.ndim), grouped_weight(weight, window)
    operands = [
        input.reshape(*input.shape[:2], *ones, *input.shape[2:]),
        weight.reshape(*weight.shape[:3], *ones, *weight.shape[3:]),
    ]
    sums = run(INT_CONVOLUTION, operands if bias is None else [*operands, bias], window.params())
    return sums.reshape(*sums.shape[:2], *sums.shape[2 + len(ones) :])

"""ATen's products for either framework: their checks, and their integer forms on our kernels.

The arrays here need only `shape`, `reshape`, `swapaxes` and `+`.
"""

import dataclasses
import math
import operator
from collections.abc import Sized
from typing import Any

from xla_ops._ops.out_dtype.reference import convolve, multiply
from xla_ops._ops.out_dtype.settings import AXES, Product, Window
from xla_ops.extend.arrays import Array, Arrays, Namespace, Spec
from xla_ops.extend.checks import MAX_EXTENT, Size2d, bad_argument, exceeds_limit, integer
from xla_ops.extend.launch import Launch
from xla_ops.extend.operator import Library, Operand, Operator, Role

OP = "out_dtype"


def _matmul_shapes(product: Product, input: Spec, weight: Spec, _: Spec | None) -> list[Spec]:
    return [
        Spec((*input.shape[:-1], weight.shape[-2 if product.transposed else -1]), product.dtype)
    ]


def _convolution_shapes(window: Window, input: Spec, weight: Spec, _: Spec | None) -> list[Spec]:
    sides = window.out_sides(input.shape, weight.shape)
    if exceeds_limit(pixels := math.prod(sides)):
        raise bad_argument(OP, "the result", "have fewer than 2^31 pixels in a map", pixels)
    return [Spec((*input.shape[:-4], weight.shape[-6] * weight.shape[-5], *sides), window.dtype)]


def _suits_cublas(product: Product, input: Spec, weight: Spec, _: Spec | None) -> bool:
    """Within the limits of `torch._int_mm`, and too short for a sum to overflow."""
    types, sizes = (input.dtype, weight.dtype, product.dtype), (*input.shape, *weight.shape)
    if types != ("int8", "int8", "int32") or [*map(type, sizes)] != [int] * 4:
        return False
    rows, depth = input.shape
    return rows > 16 and depth < 2**17 and all(size > 0 and size % 16 == 0 for size in weight.shape)


def _with_cublas(
    xp: Namespace, product: Product, input: Array, weight: Array, bias: Array | None
) -> Arrays:
    sums = xp.int8_product(input, weight if product.transposed else weight.T)
    return [sums if bias is None else sums + bias]


def _define(name: str, input: str, weight: str, output: str, **rest: Any) -> Operator:
    operands = (
        Operand("input", input, Role.INTEGERS),
        Operand("weight", weight, Role.INTEGERS, is_shared=True),
        Operand("bias", "O", Role.INTEGERS, is_shared=True),
    )
    results = (Operand("sums", output, Role.INTEGERS),)
    return Operator(name, operands, results, public_names=(OP,), **rest)


INT_MATMUL = _define(
    "int_matmul",
    "M K",
    "K O",
    "M O",
    shapes=_matmul_shapes,
    reference=multiply,
    library=Library(_suits_cublas, _with_cublas),
    attributes=("transposed",),
)
INT_CONVOLUTION = _define(
    "int_convolution",
    "N C D H W",
    "G O/G C/G KD KH KW",
    "N O OD OH OW",
    shapes=_convolution_shapes,
    reference=convolve,
    attributes=(
        "transposed",
        *(f"{name}_{axis}" for name in ("stride", "pad", "dilation") for axis in AXES),
    ),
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


def integer_linear(
    launch: Launch, dtype: str, input: Array, weight: Array, bias: Array | None
) -> Array:
    """`dtype` is the type of the sums and the bias."""
    if weight.ndim == 1:
        sums = integer_linear(launch, dtype, input, weight[None], None)[..., 0]
        return sums if bias is None else sums + bias
    fused = bias is not None and bias.shape == weight.shape[:1]
    flat = input.ndim == 2
    rows = input if flat else input.reshape(math.prod(input.shape[:-1]), input.shape[-1])
    (sums,) = launch(INT_MATMUL, Product(True, dtype), rows, weight, bias if fused else None)
    sums = sums if flat else sums.reshape(*input.shape[:-1], weight.shape[0])
    return sums if bias is None or fused else sums + bias


def _each_axis(name: str, sizes: Size2d, rank: int, least: int) -> tuple[int, ...]:
    try:
        given = [*map(operator.index, sizes if isinstance(sizes, Sized) else [sizes])]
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
    stride: Size2d,
    padding: Size2d,
    dilation: Size2d,
    transposed: bool,
    output_padding: Size2d,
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
        integer(OP, "groups", groups),
    )
    if not 1 <= groups <= MAX_EXTENT:
        raise bad_argument(OP, "groups", "be at least 1 and below 2^31", groups)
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
    for axis in range(-rank, 0):
        extent, kernel = input.shape[axis], weight.shape[axis]
        if extent < 1 or kernel < 1 or window.out_extent(axis, extent, kernel) < 1:
            settings = f"padding {list(window.padding)} and dilation {list(window.dilation)}"
            raise bad_shapes(f"have sides that leave an output, with {settings}", **both)
    return window


def grouped_weight(weight: Array, window: Window) -> Array:
    """`[groups, O / groups, C / groups, ...]`, transposed or not."""
    grouped = weight.reshape(window.groups, weight.shape[0] // window.groups, *weight.shape[1:])
    return grouped.swapaxes(1, 2) if window.transposed else grouped


def integer_convolution(
    launch: Launch, dtype: str, input: Array, weight: Array, bias: Array | None, window: Window
) -> Array:
    ones, weight = (1,) * (5 - input.ndim), grouped_weight(weight, window)
    input = input.reshape(*input.shape[:2], *ones, *input.shape[2:])
    weight = weight.reshape(*weight.shape[:3], *ones, *weight.shape[3:])
    (sums,) = launch(INT_CONVOLUTION, dataclasses.replace(window, dtype=dtype), input, weight, bias)
    return sums.reshape(*sums.shape[:2], *sums.shape[2 + len(ones) :])

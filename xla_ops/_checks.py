"""Argument checks that do not depend on the framework."""

import operator
from collections.abc import Callable, Sequence
from typing import Any, SupportsIndex

from xla_ops_ffi import ArgumentError

from xla_ops._kernel import Dim, Spec

FLOAT_TYPES = frozenset({"float16", "bfloat16", "float32", "float64"})
MAX_EXTENT = 2**31 - 1

Size2d = SupportsIndex | Sequence[SupportsIndex]


def bad_argument(op: str, name: str, wanted: str, got: object) -> ArgumentError:
    return ArgumentError(f"{op}: {name} must {wanted}, got {got}")


def bad_shape(op: str, name: str, wanted: str, shape: Sequence[Dim]) -> ArgumentError:
    return bad_argument(op, name, f"have shape {wanted}", list(shape))


def check_float(op: str, name: str, array: Spec) -> None:
    if array.dtype not in FLOAT_TYPES:
        raise bad_argument(op, name, "be float16, bfloat16, float32 or float64", array.dtype)


def check_shape(op: str, name: str, array: Spec, wanted: tuple[Dim, ...]) -> None:
    if array.shape != wanted:
        raise bad_shape(op, name, str(list(wanted)), array.shape)


def exceeds_limit(size: Dim) -> bool:
    """Whether a size is known not to fit 32 bits. The handler checks symbolic ones."""
    return isinstance(size, int) and size > MAX_EXTENT


def pair(
    op: str, name: str, size: Any, as_int: Callable[[Any], Any] = operator.index
) -> tuple[Dim, Dim]:
    """(height, width) from one integer or two."""
    try:
        if not isinstance(size, (tuple, list)) and getattr(size, "ndim", 0) == 0:
            return as_int(size), as_int(size)
        if len(size) in (1, 2):
            return as_int(size[0]), as_int(size[-1])
    except TypeError:
        pass
    raise bad_argument(op, name, "be an integer or a pair of integers", repr(size))


def is_channels_last(op: str, layout: str) -> bool:
    if layout not in ("NCHW", "NHWC"):
        raise bad_argument(op, "layout", 'be "NCHW" or "NHWC"', repr(layout))
    return layout == "NHWC"


def checked_implementation(op: str, implementation: str | None) -> str | None:
    if implementation not in (None, "ffi", "xla"):
        raise bad_argument(op, "implementation", 'be None, "ffi" or "xla"', repr(implementation))
    return implementation


def split_image_shape(shape: tuple[Dim, ...], channels_last: bool) -> tuple[Dim, Dim, Dim]:
    """(channels, height, width) of a feature map's shape."""
    return (shape[-1], shape[-3], shape[-2]) if channels_last else (shape[-3], shape[-2], shape[-1])


def image_shape(channels: Dim, height: Dim, width: Dim, channels_last: bool) -> tuple[Dim, ...]:
    return (height, width, channels) if channels_last else (channels, height, width)


def compute_type_of(arrays: Sequence[Spec]) -> str:
    return "float64" if any(array.dtype == "float64" for array in arrays) else "float32"

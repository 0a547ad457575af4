"""Argument checks that do not depend on the framework."""

import operator
from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal, SupportsIndex

from xla_ops_ffi import ArgumentError

from xla_ops.extend.arrays import Array, Dim, Namespace, Spec

FLOAT_TYPES = frozenset({"float16", "bfloat16", "float32", "float64"})
MAX_EXTENT = 2**31 - 1

Size2d = SupportsIndex | Sequence[SupportsIndex]
Size3d = Annotated[Size2d, 3]
Layout = Literal["NCHW", "NHWC"]
Implementation = Literal["ffi", "xla"] | None


def bad_argument(op: str, name: str, wanted: str, got: object) -> ArgumentError:
    return ArgumentError(f"{op}: {name} must {wanted}, got {got}")


def bad_shape(op: str, name: str, wanted: str, shape: Sequence[Dim]) -> ArgumentError:
    return bad_argument(op, name, f"have shape {wanted}", list(shape))


def check_float(op: str, name: str, dtype: str) -> None:
    if dtype not in FLOAT_TYPES:
        raise bad_argument(op, name, "be float16, bfloat16, float32 or float64", dtype)


def check_choice(op: str, name: str, value: object, choices: Sequence[str | None]) -> None:
    if value not in choices:
        *some, last = (f'"{choice}"' if choice else "None" for choice in choices)
        raise bad_argument(op, name, f"be {', '.join(some)} or {last}", repr(value))


def check_shape(op: str, name: str, array: Spec, wanted: tuple[Dim, ...]) -> None:
    if array.shape != wanted:
        raise bad_shape(op, name, str(list(array.as_given(wanted))), array.as_given(array.shape))


def exceeds_limit(size: Dim) -> bool:
    """Whether a size is known not to fit 32 bits. The handler checks symbolic ones."""
    return isinstance(size, int) and size > MAX_EXTENT


def check_length(op: str, name: str, length: Dim) -> None:
    if length < 0 or exceeds_limit(length):
        raise bad_argument(op, name, "be at least 0 and below 2^31", length)


def integer(op: str, name: str, value: Any) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise bad_argument(op, name, "be a static integer", repr(value)) from None


def pair(
    op: str, name: str, size: Any, as_int: Callable[[Array], Array] = operator.index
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


def triple(
    op: str, name: str, size: Any, as_int: Callable[[Array], Array] = operator.index
) -> tuple[Dim, ...]:
    """(depth, height, width) from one integer or three."""
    is_one = not isinstance(size, (tuple, list)) and getattr(size, "ndim", 0) == 0
    try:
        if is_one or len(size) == 3:
            return tuple([as_int(n) for n in ([size] * 3 if is_one else size)])
    except TypeError:
        pass
    raise bad_argument(op, name, "be an integer or three integers", repr(size))


def compute_type_of(*arrays: Spec) -> str:
    return "float64" if any(array.dtype == "float64" for array in arrays) else "float32"


def in_compute_type(xp: Namespace, *arrays: Array) -> list[Array]:
    """Arrays that are no floats stay as they are."""
    names = [*map(xp.type_name, arrays)]
    real = "float64" if "float64" in names else "float32"
    pairs = zip(arrays, names, strict=True)
    return [xp.astype(x, real) if name in FLOAT_TYPES else x for x, name in pairs]

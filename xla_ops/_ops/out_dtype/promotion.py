"""PyTorch's type promotion as `out_dtype` uses it, on the names of types."""

from collections.abc import Iterable

from xla_ops.extend.arrays import Spec
from xla_ops.extend.checks import bad_argument

BOOLEAN, INTEGER, FLOATING, COMPLEX = range(4)

_INTEGERS = ("uint8", "int8", "int16", "int32", "int64")
_DOUBLES = ("float64", "complex128")


def kind_of(dtype: str) -> int:
    if dtype == "bool":
        return BOOLEAN
    if dtype in _INTEGERS:
        return INTEGER
    if dtype.startswith(("float", "bfloat")):
        return FLOATING
    if dtype.startswith("complex"):
        return COMPLEX
    wanted = f"be bool, {', '.join(_INTEGERS)}, floating or complex"
    raise bad_argument("out_dtype", "each type", wanted, dtype)


def promoted_type(output: str, arrays: Iterable[Spec], number_kind: int = BOOLEAN) -> str:
    """The type in which the operator runs. A Python number has a kind, but no width."""
    operands = [Spec((1,), output), *arrays]
    kind = max(number_kind, *(kind_of(operand.dtype) for operand in operands))
    deciding = [operand for operand in operands if kind_of(operand.dtype) >= min(kind, FLOATING)]
    # An array with no axes counts only where no other is of its kind.
    names = {a.dtype for a in deciding if a.shape} or {a.dtype for a in deciding}
    if kind == BOOLEAN:
        return "bool"
    if kind == INTEGER:
        if names == {"uint8", "int8"}:
            return "int16"
        return max(names, key=_INTEGERS.index, default="int64")
    if kind == FLOATING:
        return "float64" if "float64" in names else "float32"
    return "complex128" if names.intersection(_DOUBLES) else "complex64"


def sum_type(output: str, promoted: str) -> str:
    """Sums wrap, so no bit above those of the output matters, unless it is bool."""
    return "int64" if (promoted if output == "bool" else output) == "int64" else "int32"

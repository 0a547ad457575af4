"""Arrays as operators describe them, and the few functions that reference forms use on them."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from types import ModuleType
from typing import Annotated, Any, Protocol

# An array of either framework, and an int or either's symbolic size, with their names in a schema.
Array = Annotated[Any, "Tensor"]
Dim = Annotated[int, "SymInt"]
Arrays = Sequence[Array]
Form = Callable[..., Arrays]
# As the type of a result, it stands for int32 in JAX and int64 in PyTorch.
INDEX = "index"


@dataclass(slots=True)
class Spec:
    """An array's shape, with channels first, and the name of its type, such as "float32".

    Attributes:
        shape: Its sizes, which may be symbolic.
        dtype: The name of its type. A result's may also be a NumPy type.
        moved_axis: Where `shape` has the channels that the caller has last, if it does.

    Examples:
        >>> xla_ops.extend.Spec((2, 3), "float32").shape
        (2, 3)
    """

    shape: tuple[Dim, ...]
    dtype: str
    moved_axis: int | None = None

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    def as_given(self, shape: Sequence[Dim]) -> tuple[Dim, ...]:
        """A shape like this one's, in the caller's order."""
        at = self.moved_axis
        return tuple(shape) if at is None else (*shape[:at], *shape[at + 1 :], shape[at])


class Namespace(Protocol):
    """A reference form's `xp`. It also has all that `jax.numpy` and `torch` name alike."""

    def standard(self, beside: Array) -> AbstractContextManager[ModuleType]:
        """The framework's namespace of the array API standard, on this array's device."""

    def astype(self, x: Array, dtype: object) -> Array: ...
    def permute(self, x: Array, *axes: int) -> Array: ...
    def narrow(self, x: Array, axis: int, start: Dim, length: Dim) -> Array: ...
    def extended(self, x: Array, axis: int, count: Dim, value: float = 0) -> Array: ...
    def pick(self, x: Array, axis: int, index: Array | int) -> Array: ...

    def rows(self, table: Array, index: Array) -> Array:
        """`[..., S, C]` from a `[..., P, C]` table and `[..., S]` indices, all in range."""

    def product(self, a: Array, b: Array | float) -> Array:
        """Never fused with an addition. One rounding can move a sample or a bin's edge."""

    def total(self, count: int, term: Callable[[Array | int], Array]) -> Array:
        """The sum of `term(0)` to `term(count - 1)`. The number may be traced."""

    def matmul(self, a: Array, b: Array, allow_tf32: bool = False) -> Array: ...

    def int8_product(self, a: Array, b: Array) -> Array:
        """In int32, of `[M, K]` and the transpose of `[N, K]`."""

    def fixed(self, x: Array) -> Array:
        """No gradient passes through it."""

    def quotient(self, a: Array, b: Array | float) -> Array:
        """Never a product with the reciprocal."""

    def sort(self, x: Array) -> Array: ...

    def argsort(self, x: Array) -> Array:
        """Along the last axis, with equal values in their own order. None may be NaN."""

    def arange(self, count: Dim, beside: Array, dtype: str = INDEX) -> Array: ...
    def full(self, shape: Sequence[Dim], value: float, like: Array) -> Array: ...
    def tiled(self, x: Array, shape: Sequence[Dim]) -> Array: ...

    def add_rows(self, table: Array, index: Array, terms: Array) -> Array:
        """A `[P, C]` table, with `[..., C]` terms added to the rows of their `[...]` indices."""

    def map_tiles(self, function: Form, rows: Array, elements_each: Dim) -> list[Array]:
        """`function(rows)`, perhaps a tile at a time. The last is filled up with rows of -1."""

    def fold_tiles(
        self, step: Callable[..., Array], state: Array, arrays: Sequence[Array], elements_each: Dim
    ) -> Array:
        """`step(state, *arrays)`, in the same way."""

    def bits(self, x: Array) -> Array:
        """Integers that are equal where these floats are."""

    def loop(
        self, proceeds: Callable[..., Array], step: Form, state: Arrays, constants: Arrays
    ) -> Sequence[Array]:
        """Both functions take `(*state, *constants)`, and capture no array or symbolic size.

        A step must be harmless once `proceeds` is false, since images in a batch end together.
        """

    def pull_back(self, function: Form, inputs: Arrays, cotangents: Arrays) -> Arrays:
        """The gradients of the inputs, for a function that gives a list."""

    def push_forward(self, function: Form, inputs: Arrays, tangents: Arrays) -> Arrays:
        """The tangents of its results."""

    def cotangent(self, x: Array) -> Array:
        """To or from the convention of JAX, where PyTorch has the conjugate."""

    def smaller(self, a: Dim, b: Dim) -> Dim: ...
    def allows_tf32(self) -> bool: ...
    def type_name(self, x: Array) -> str: ...
    def __getattr__(self, name: str) -> Callable[..., Array]: ...

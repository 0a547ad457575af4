"""The one description of a kernel that both front ends read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

# An int, or either framework's symbolic size.
Dim = Any
Params = dict[str, Any]


@dataclass(slots=True)
class Spec:
    """An array's shape and the name of its type, such as "float32"."""

    shape: tuple[Dim, ...]
    dtype: str


@dataclass(frozen=True, eq=False, repr=False)
class Kernel:
    """An FFI target. All its operands and results start with the same batch axes, if any."""

    # Exported programs store the target and the attribute names.
    target: str
    # The parameters that the handler reads. The others only shape the results.
    attributes: tuple[str, ...]
    # Checks the operands and parameters, and gives the results.
    results: Callable[[Sequence[Spec], Params], Sequence[Spec]]
    # The number of axes of the first operand after its batch axes.
    core_rank: int
    # Whether CUDA has a repeatable form beside its fastest, chosen by `deterministic`.
    has_deterministic_form: bool = False
    # The bytes that each batch element needs on CUDA. Sizes may be symbolic. Exported programs
    # store the result, so a released kernel may never need more.
    workspace: Callable[[Sequence[Spec], Params], Dim] | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "attributes", tuple(sorted(self.attributes)))  # As XLA has them.

    def __repr__(self) -> str:
        return self.target

    def batch_shape(self, operands: Sequence[Spec]) -> tuple[Dim, ...]:
        return operands[0].shape[: len(operands[0].shape) - self.core_rank]

    def attributes_of(self, params: Params) -> dict[str, Any]:
        return {name: value for name in self.attributes if (value := params.get(name)) is not None}

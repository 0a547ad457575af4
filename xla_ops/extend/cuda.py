"""What a call on CUDA has beyond one on the CPU: a workspace, and the deterministic mode."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from xla_ops.extend.arrays import Dim, Spec
from xla_ops.extend.operator import Operator, Settings

ITEM_BYTES = {"float16": 2, "bfloat16": 2, "float32": 4, "float64": 8}
# Each part of a workspace starts at a multiple of 256 bytes.
_ALIGNMENT_BYTES = 8192


def elements(array: Spec, rank: int = 4) -> Dim:
    """In one batch element."""
    return math.prod(array.shape[-rank:])


def size_in_bytes(array: Spec, rank: int = 4) -> Dim:
    return elements(array, rank) * ITEM_BYTES[array.dtype]


def compute_bytes(array: Spec) -> int:
    return max(ITEM_BYTES[array.dtype], 4)


@dataclass(frozen=True)
class Cuda:
    channels_last: bool
    deterministic: bool
    # The smaller of two sizes, which may be symbolic.
    least: Callable[[Dim, Dim], Dim] = min
    # A bit for each gradient that is wanted.
    output_mask: int = -1

    def wants(self, gradient: int) -> bool:
        return bool(self.output_mask >> gradient & 1)

    def scatter_bytes(self, array: Spec) -> int:
        """For each element of an array that atomics sum into (ffi/runtime/scatter.cuh)."""
        if self.deterministic:
            return 4 + 2 * compute_bytes(array)
        return 4 if ITEM_BYTES[array.dtype] == 2 else 0

    def attributes(self, operator: Operator) -> dict[str, bool]:
        return {"deterministic": self.deterministic} if operator.has_deterministic_form else {}

    def workspace(
        self, operator: Operator, settings: Settings, specs: Sequence[Spec]
    ) -> list[Spec]:
        """The last result, if the kernel needs it."""
        if operator.workspace is None:
            return []
        cuda = replace(self, output_mask=operator.output_mask) if operator.output_mask else self
        size = operator.workspace(cuda, settings, *operator.with_nones(specs)) + _ALIGNMENT_BYTES
        batch = specs[0].shape[: operator.batch_rank(settings, len(specs[0].shape))]
        return [Spec((*batch, size), "uint8")]

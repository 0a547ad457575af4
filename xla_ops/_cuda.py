"""What a call on CUDA has beyond one on the CPU: a workspace, and the deterministic mode."""

import math
from collections.abc import Sequence
from typing import Any

import jax

from xla_ops._kernel import Dim, Kernel, Params, Spec

ITEM_BYTES = {"float16": 2, "bfloat16": 2, "float32": 4, "float64": 8}
# Each part of a workspace starts at a multiple of 256 bytes.
_ALIGNMENT_BYTES = 8192


def least(a: Dim, b: Dim) -> Dim:
    return min(a, b) if isinstance(a, int) and isinstance(b, int) else jax.core.min_dim(a, b)


def elements(array: Spec, rank: int = 4) -> Dim:
    """In one batch element."""
    return math.prod(array.shape[-rank:])


def map_elements(params: Params) -> Dim:
    return sum(math.prod(shape) for shape in params["map_shapes"])


def size_in_bytes(array: Spec, rank: int = 4) -> Dim:
    return elements(array, rank) * ITEM_BYTES[array.dtype]


def compute_bytes(array: Spec) -> int:
    return max(ITEM_BYTES[array.dtype], 4)


def scatter_bytes(array: Spec, params: Params) -> int:
    """For each element of an array of this type that atomics sum into (ffi/runtime/scatter.cuh)."""
    if params["deterministic"]:
        return 4 + 2 * compute_bytes(array)
    return 4 if ITEM_BYTES[array.dtype] == 2 else 0


def cuda_call(
    kernel: Kernel, operands: Sequence[Spec], params: Params, deterministic: bool
) -> tuple[dict[str, Any], list[Spec]]:
    """The attributes, and the workspace to append to the results, if there is one."""
    attributes = kernel.attributes_of(params)
    if kernel.has_deterministic_form:
        attributes["deterministic"] = deterministic
    if kernel.workspace is None:
        return attributes, []
    size = kernel.workspace(operands, params | attributes) + _ALIGNMENT_BYTES
    return attributes, [Spec((*kernel.batch_shape(operands), size), "uint8")]

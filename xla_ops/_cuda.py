"""What a call on CUDA has beyond one on the CPU: a workspace, and the deterministic mode."""

from collections.abc import Callable, Sequence
from typing import Any

from xla_ops._kernel import Dim, Kernel, Params, Spec

# By target: the bytes that each batch element needs, from the operands and parameters. Sizes may be
# symbolic. Exported programs store the result, so a released kernel may never need more.
WORKSPACE_BYTES: dict[str, Callable[[Sequence[Spec], Params], Dim]] = {}


def cuda_call(
    kernel: Kernel, operands: Sequence[Spec], params: Params, deterministic: bool
) -> tuple[dict[str, Any], list[Spec]]:
    """The attributes, and the workspace to append to the results, if there is one."""
    attributes = kernel.attributes_of(params)
    if kernel.has_deterministic_form:
        attributes["deterministic"] = deterministic
    if kernel.target not in WORKSPACE_BYTES:
        return attributes, []
    size = WORKSPACE_BYTES[kernel.target](operands, params | attributes)
    return attributes, [Spec((*kernel.batch_shape(operands), size), "uint8")]

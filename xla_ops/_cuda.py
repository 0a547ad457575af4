"""What a call on CUDA has beyond one on the CPU: a workspace, and the deterministic mode."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import jax

from xla_ops._kernel import Dim, Kernel, Params, Spec

_ITEM_BYTES = {"float16": 2, "bfloat16": 2, "float32": 4, "float64": 8}
# Each part of a workspace starts at a multiple of 256 bytes.
_ALIGNMENT_BYTES = 8192


def _least(a: Dim, b: Dim) -> Dim:
    return min(a, b) if isinstance(a, int) and isinstance(b, int) else jax.core.min_dim(a, b)


def _elements(array: Spec, rank: int = 4) -> Dim:
    """In one batch element."""
    return math.prod(array.shape[-rank:])


def _map_elements(params: Params) -> Dim:
    return sum(math.prod(shape) for shape in params["map_shapes"])


def _roi_align(operands: Sequence[Spec], params: Params) -> Dim:
    """Copies of the maps with channels last, unless they would dwarf the result."""
    if params["channels_last"]:
        return 0
    rois, *maps = operands
    pooled = rois.shape[-2] * maps[0].shape[-3] * math.prod(params["output_size"])
    return _least(sum(map(_elements, maps)), 4 * pooled) * _ITEM_BYTES[maps[0].dtype]


def _roi_align_backward(operands: Sequence[Spec], params: Params) -> Dim:
    """Where each box lies, `grad` with channels last, and float32 sums of small half-type maps."""
    rois, grad = operands
    size = 64 * rois.shape[-2] + 16 * sum(shape[0] for shape in params["map_shapes"])
    if not params["channels_last"]:
        size += _elements(grad) * _ITEM_BYTES[grad.dtype]
    if _ITEM_BYTES[grad.dtype] == 2 and not params["deterministic"]:
        size += 4 * _least(_map_elements(params), 2**22)
    return size


def _nms(operands: Sequence[Spec], params: Params) -> Dim:
    """The sort, the kept boxes, and a bit for each pair in a chunk of 1024."""
    count = operands[0].shape[-2]
    return 96 * count + 128 * _least(count, 1024)


# By target: the bytes that each batch element needs, from the operands and parameters. Sizes may be
# symbolic. Exported programs store the result, so a released kernel may never need more.
WORKSPACE_BYTES: dict[str, Callable[[Sequence[Spec], Params], Dim]] = {
    "xla_ops_roi_align_v1": _roi_align,
    "xla_ops_roi_align_backward_v1": _roi_align_backward,
    "xla_ops_multiscale_roi_align_v1": _roi_align,
    "xla_ops_multiscale_roi_align_backward_v1": _roi_align_backward,
    "xla_ops_nms_v1": _nms,
}


def cuda_call(
    kernel: Kernel, operands: Sequence[Spec], params: Params, deterministic: bool
) -> tuple[dict[str, Any], list[Spec]]:
    """The attributes, and the workspace to append to the results, if there is one."""
    attributes = kernel.attributes_of(params)
    if kernel.has_deterministic_form:
        attributes["deterministic"] = deterministic
    if kernel.target not in WORKSPACE_BYTES:
        return attributes, []
    size = WORKSPACE_BYTES[kernel.target](operands, params | attributes) + _ALIGNMENT_BYTES
    return attributes, [Spec((*kernel.batch_shape(operands), size), "uint8")]

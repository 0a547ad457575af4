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


def _bytes(array: Spec, rank: int = 4) -> Dim:
    return _elements(array, rank) * _ITEM_BYTES[array.dtype]


def _compute_bytes(array: Spec) -> int:
    return max(_ITEM_BYTES[array.dtype], 4)


def _scatter_bytes(array: Spec, params: Params) -> int:
    """For each element of an array of this type that atomics sum into (ffi/runtime/scatter.cuh)."""
    if params["deterministic"]:
        return 4 + 2 * _compute_bytes(array)
    return 4 if _ITEM_BYTES[array.dtype] == 2 else 0


def _turned_maps(operands: Sequence[Spec], params: Params) -> Dim:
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
        size += _bytes(grad)
    if _ITEM_BYTES[grad.dtype] == 2 and not params["deterministic"]:
        size += 4 * _least(_map_elements(params), 2**22)
    return size


def _roi_pool_backward(operands: Sequence[Spec], params: Params) -> Dim:
    return _map_elements(params) * _scatter_bytes(operands[1], params)


def _ps_roi(operands: Sequence[Spec], params: Params) -> Dim:
    """A copy of the map with each bin's channels last, unless it would dwarf the result."""
    rois, features = operands
    pooled = rois.shape[-2] * features.shape[-1 if params["channels_last"] else -3]
    return _least(_elements(features), 16 * pooled) * _ITEM_BYTES[features.dtype]


def _ps_roi_backward(operands: Sequence[Spec], params: Params) -> Dim:
    grad, elements = operands[1], _map_elements(params)
    turned = _least(elements, 16 * _elements(grad)) * _ITEM_BYTES[grad.dtype]
    return turned + elements * _scatter_bytes(grad, params)


def _deform_operand(array: Spec, weight: Spec, params: Params) -> Dim:
    """A map's copies: with channels last, and in float32 if the weight has another type."""
    widened = _ITEM_BYTES[array.dtype] == 2 and array.dtype != weight.dtype
    return (0 if params["channels_last"] else _bytes(array)) + 4 * widened * _elements(array)


def _deform_conv(operands: Sequence[Spec], params: Params) -> Dim:
    """The input as the kernels read it, four numbers for each sample, and the reordered weight."""
    input, offset, weight = operands[:3]
    numbers = 2 * _elements(offset) + _elements(weight, 5)
    return _deform_operand(input, weight, params) + numbers * _compute_bytes(input)


def _deform_conv_backward(operands: Sequence[Spec], params: Params) -> Dim:
    """The same, `grad` as the kernels read it, and the sums behind each gradient."""
    input, offset, weight, *_, grad = operands
    size = _deform_conv(operands, params) + _deform_operand(grad, weight, params)
    size += 0 if params["channels_last"] else _bytes(input)
    for array in (input, offset, *operands[3 : 3 + params["has_mask"]]):
        size += _elements(array) * _scatter_bytes(array, params)
    rows = math.prod(
        grad.shape[-4:-1] if params["channels_last"] else [grad.shape[-4], *grad.shape[-2:]]
    )
    weights, outputs = _elements(weight, 5), weight.shape[-5] * weight.shape[-4]
    shares = rows // 256 + 1
    partial_sums = _least(shares * weights, weights + 2**23) + _least(shares, 256) * outputs
    return size + partial_sums * _compute_bytes(input)


def _nms(operands: Sequence[Spec], params: Params) -> Dim:
    """The sort, the kept boxes, and a bit for each pair in a chunk of 1024."""
    count = operands[0].shape[-2]
    return 96 * count + 128 * _least(count, 1024)


# By target: the bytes that each batch element needs, from the operands and parameters. Sizes may be
# symbolic. Exported programs store the result, so a released kernel may never need more.
WORKSPACE_BYTES: dict[str, Callable[[Sequence[Spec], Params], Dim]] = {
    "xla_ops_roi_align_v1": _turned_maps,
    "xla_ops_roi_align_backward_v1": _roi_align_backward,
    "xla_ops_multiscale_roi_align_v1": _turned_maps,
    "xla_ops_multiscale_roi_align_backward_v1": _roi_align_backward,
    "xla_ops_roi_pool_v1": _turned_maps,
    "xla_ops_roi_pool_values_v1": _turned_maps,
    "xla_ops_roi_pool_backward_v1": _roi_pool_backward,
    "xla_ops_ps_roi_align_v1": _ps_roi,
    "xla_ops_ps_roi_align_backward_v1": _ps_roi_backward,
    "xla_ops_ps_roi_pool_v1": _ps_roi,
    "xla_ops_ps_roi_pool_backward_v1": _ps_roi_backward,
    "xla_ops_deform_conv2d_v1": _deform_conv,
    "xla_ops_deform_conv2d_backward_v1": _deform_conv_backward,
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

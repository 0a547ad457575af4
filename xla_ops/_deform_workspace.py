"""The memory that the CUDA kernels of `deform_conv2d` need."""

import math
from collections.abc import Sequence

from xla_ops import _cuda
from xla_ops._kernel import Dim, Params, Spec


def _copies_bytes(array: Spec, weight: Spec, params: Params) -> Dim:
    """A map's copies: with channels last, and in float32 if the weight has another type."""
    widened = _cuda.ITEM_BYTES[array.dtype] == 2 and array.dtype != weight.dtype
    return (
        0 if params["channels_last"] else _cuda.size_in_bytes(array)
    ) + 4 * widened * _cuda.elements(array)


def forward_bytes(operands: Sequence[Spec], params: Params) -> Dim:
    """The input as the kernels read it, four numbers for each sample, and the reordered weight."""
    input, offset, weight = operands[:3]
    numbers = 2 * _cuda.elements(offset) + _cuda.elements(weight, 5)
    return _copies_bytes(input, weight, params) + numbers * _cuda.compute_bytes(input)


def backward_bytes(operands: Sequence[Spec], params: Params) -> Dim:
    """The same, `grad` as the kernels read it, and the sums behind each gradient."""
    input, offset, weight, *_, grad = operands
    size = forward_bytes(operands, params) + _copies_bytes(grad, weight, params)
    size += 0 if params["channels_last"] else _cuda.size_in_bytes(input)
    for array in (input, offset, *operands[3 : 3 + params["has_mask"]]):
        size += _cuda.elements(array) * _cuda.scatter_bytes(array, params)
    rows = math.prod(
        grad.shape[-4:-1] if params["channels_last"] else [grad.shape[-4], *grad.shape[-2:]]
    )
    weights, outputs = _cuda.elements(weight, 5), weight.shape[-5] * weight.shape[-4]
    shares = rows // 256 + 1
    partial_sums = (
        _cuda.least(shares * weights, weights + 2**23) + _cuda.least(shares, 256) * outputs
    )
    return size + partial_sums * _cuda.compute_bytes(input)

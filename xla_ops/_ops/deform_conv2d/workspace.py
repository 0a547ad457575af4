"""The memory that the CUDA kernels of `deform_conv2d` need."""

import math

from xla_ops._ops.deform_conv2d.window import DeformWindow
from xla_ops.extend.arrays import Dim, Spec
from xla_ops.extend.cuda import Cuda, compute_bytes, elements, size_in_bytes


def _turned_bytes(cuda: Cuda, array: Spec) -> Dim:
    return 0 if cuda.channels_last else size_in_bytes(array)


def forward_bytes(
    cuda: Cuda, _: DeformWindow, input: Spec, offset: Spec, weight: Spec, *rest: Spec
) -> Dim:
    """The input as the kernels read it, four numbers for each sample, and the reordered weight."""
    numbers = 2 * elements(offset) + elements(weight, 5)
    groups, outputs, *depth = weight.shape[-5:]
    exponents = groups * (outputs + math.prod(depth))
    return _turned_bytes(cuda, input) + numbers * compute_bytes(input) + exponents


def backward_bytes(
    cuda: Cuda,
    window: DeformWindow,
    input: Spec,
    offset: Spec,
    weight: Spec,
    mask: Spec,
    _: Spec,
    grad: Spec,
) -> Dim:
    """The same, `grad` as the kernels read it, and the sums behind each gradient."""
    size = forward_bytes(cuda, window, input, offset, weight)
    size += _turned_bytes(cuda, grad) + cuda.wants(0) * _turned_bytes(cuda, input)
    maps = {0: input, 1: offset, 3: mask}
    size += sum(
        elements(x) * cuda.scatter_bytes(x)
        for i, x in maps.items()
        if x is not None and cuda.wants(i)
    )
    images, outputs, height, width = grad.shape[-4:]
    weights, shares = elements(weight, 5), images * height * width // 256 + 1
    partial_sums = cuda.least(shares * weights, weights + 2**23) + cuda.least(shares, 256) * outputs
    return size + partial_sums * compute_bytes(input)

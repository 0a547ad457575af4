"""The memory that the CUDA kernels of `deform_conv2d` need."""

from xla_ops._core.arrays import Dim, Spec
from xla_ops._core.cuda import ITEM_BYTES, Cuda, compute_bytes, elements, size_in_bytes
from xla_ops._ops.deform_conv2d.window import Window


def _turned_bytes(cuda: Cuda, array: Spec) -> Dim:
    return 0 if cuda.channels_last else size_in_bytes(array)


def _copies_bytes(cuda: Cuda, array: Spec, weight: Spec) -> Dim:
    """A map's copies: with channels last, and in float32 if the weight has another type."""
    widened = ITEM_BYTES[array.dtype] == 2 and array.dtype != weight.dtype
    return _turned_bytes(cuda, array) + 4 * widened * elements(array)


def forward_bytes(
    cuda: Cuda, _: Window, input: Spec, offset: Spec, weight: Spec, *rest: Spec
) -> Dim:
    """The input as the kernels read it, four numbers for each sample, and the reordered weight."""
    numbers = 2 * elements(offset) + elements(weight, 5)
    return _copies_bytes(cuda, input, weight) + numbers * compute_bytes(input)


def backward_bytes(
    cuda: Cuda,
    window: Window,
    input: Spec,
    offset: Spec,
    weight: Spec,
    mask: Spec,
    _: Spec,
    grad: Spec,
) -> Dim:
    """The same, `grad` as the kernels read it, and the sums behind each gradient."""
    size = forward_bytes(cuda, window, input, offset, weight)
    size += _copies_bytes(cuda, grad, weight) + _turned_bytes(cuda, input)
    size += sum(elements(x) * cuda.scatter_bytes(x) for x in (input, offset, mask) if x)
    images, outputs, height, width = grad.shape[-4:]
    weights, shares = elements(weight, 5), images * height * width // 256 + 1
    partial_sums = cuda.least(shares * weights, weights + 2**23) + cuda.least(shares, 256) * outputs
    return size + partial_sums * compute_bytes(input)

"""`deform_conv2d`, a tap of the kernel at a time. No array is larger than one tap's samples."""

from xla_ops._ops.bilinear import as_table, sample
from xla_ops._ops.deform_conv2d.window import DeformWindow
from xla_ops.extend.arrays import Array, Namespace


def convolve(
    xp: Namespace,
    window: DeformWindow,
    input: Array,
    offset: Array,
    weight: Array,
    mask: Array | None,
    bias: Array | None,
) -> list[Array]:
    images, channels, height, width = input.shape
    groups, group_outputs, group_channels, rows, columns = weight.shape
    _, depth, out_height, out_width = offset.shape
    taps, pixels, outputs = rows * columns, out_height * out_width, groups * group_outputs
    sets = depth // (2 * taps)  # The offset groups.
    planes = input.reshape(images, sets, channels // sets, height * width)
    table = as_table(xp, xp.permute(planes, 0, 1, 3, 2))
    moves, pixel = offset.reshape(images, sets, taps, 2, pixels), xp.arange(pixels, input)

    def position(axis: int, out: Array, step: Array | int, move: Array) -> Array:
        at = out * window.stride[axis] - window.padding[axis] + step * window.dilation[axis]
        return xp.pick(move, 2, axis) + xp.astype(at, input.dtype)

    def of_tap(tap: Array | int) -> Array:
        move = xp.pick(moves, 2, tap)
        y = position(0, pixel // out_width, tap // columns, move)
        x = position(1, pixel % out_width, tap % columns, move)
        samples = sample(xp, table, height, width, y, x)
        if mask is not None:
            samples = samples * xp.pick(mask.reshape(images, sets, taps, pixels, 1), 2, tap)
        samples = xp.permute(samples, 0, 1, 3, 2).reshape(images, groups, group_channels, pixels)
        factors = xp.pick(weight.reshape(groups, group_outputs, group_channels, taps), 3, tap)
        return xp.matmul(factors, samples, window.allow_tf32)

    result = xp.total(taps, of_tap).reshape(images, outputs, out_height, out_width)
    return [result if bias is None else result + bias.reshape(outputs, 1, 1)]

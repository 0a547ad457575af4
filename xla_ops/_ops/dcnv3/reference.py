"""The window of `dcnv3`, and its reference form."""

from dataclasses import dataclass

from xla_ops._ops.bilinear import as_table, sample
from xla_ops.extend.arrays import Array, Arrays, Dim, Namespace
from xla_ops.extend.checks import bad_argument
from xla_ops.extend.operator import Attribute, Settings

OP = "dcnv3"
MAX_SIDE = 2**24
ATTRIBUTES = [f"{name}_{axis}" for name in ("kernel", "stride", "pad", "dilation") for axis in "hw"]


@dataclass(unsafe_hash=True)
class SampleWindow(Settings):
    # Each is for rows and for columns.
    kernel_size: tuple[int, int]
    stride: tuple[int, int]
    padding: tuple[int, int]
    dilation: tuple[int, int]
    offset_scale: float
    remove_center: bool

    def __post_init__(self) -> None:
        for name, least in (("kernel_size", 1), ("stride", 1), ("padding", 0), ("dilation", 1)):
            if not all(least <= size <= MAX_SIDE for size in getattr(self, name)):
                wanted = f"be at least {least} and at most 2^24"
                raise bad_argument(OP, name, wanted, getattr(self, name))
        if self.remove_center and (self.taps % 2 or self.taps == 0):
            wanted = "be odd and more than 1 x 1, with remove_center"
            raise bad_argument(OP, "kernel_size", wanted, self.kernel_size)

    @property
    def taps(self) -> int:
        return self.kernel_size[0] * self.kernel_size[1] - self.remove_center

    def attributes(self) -> dict[str, Attribute]:
        sizes = self.kernel_size + self.stride + self.padding + self.dilation
        return vars(self) | dict(zip(ATTRIBUTES, sizes, strict=True))

    def span(self, axis: int) -> int:
        """From the first tap to the last."""
        return self.dilation[axis] * (self.kernel_size[axis] - 1)

    def out_extent(self, axis: int, extent: Dim) -> Dim:
        if (padded := extent + 2 * self.padding[axis]) <= self.span(axis):
            wanted = f"fit the padded input's {padded} pixels"
            raise bad_argument(OP, "the dilated kernel", wanted, self.span(axis) + 1)
        return (padded - self.span(axis) - 1) // self.stride[axis] + 1


def sample_windows(
    xp: Namespace, window: SampleWindow, input: Array, offset: Array, mask: Array
) -> Arrays:
    (images, height, width, channels), (rows, columns) = input.shape, mask.shape[1:3]
    taps, queries = window.taps, rows * columns
    groups = mask.shape[3] // taps
    pixels = input.reshape(images, height * width, groups, channels // groups)
    table = as_table(xp, xp.permute(pixels, 0, 2, 1, 3))
    offset = xp.permute(offset.reshape(images, rows, columns, groups, taps, 2), 5, 4, 0, 3, 1, 2)
    mask = xp.permute(mask.reshape(images, queries, groups, taps), 3, 0, 2, 1)

    def position(axis: int, step: Array | int, shift: Array) -> Array:
        centre, count = window.span(axis) // 2, (rows, columns)[axis]
        origins = xp.arange(count, input) * window.stride[axis] + (centre - window.padding[axis])
        origins = xp.astype(origins, input.dtype).reshape(1, 1, *((rows, 1), (1, columns))[axis])
        distance = xp.product(shift + (step * window.dilation[axis] - centre), window.offset_scale)
        return (distance + origins).reshape(images, groups, queries)

    def of_tap(tap: Array | int) -> Array:
        place = tap + (tap >= taps // 2) if window.remove_center else tap
        dx, dy = (xp.pick(xp.pick(offset, 0, i), 0, tap) for i in (0, 1))
        y = position(0, place % window.kernel_size[0], dy)
        x = position(1, place // window.kernel_size[0], dx)
        weight = xp.pick(mask, 0, tap).reshape(images, groups, queries, 1)
        return sample(xp, table, height, width, y, x) * weight

    return [xp.permute(xp.total(taps, of_tap), 0, 2, 1, 3).reshape(images, rows, columns, channels)]

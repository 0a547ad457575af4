"""The settings of the integer products."""

from dataclasses import dataclass

from xla_ops.extend.arrays import Dim
from xla_ops.extend.operator import Attribute, Settings

AXES = "dhw"


@dataclass(unsafe_hash=True)
class Product(Settings):
    # Whether the weight is `[N, K]`.
    transposed: bool
    # The type of the sums.
    dtype: str


@dataclass(unsafe_hash=True)
class Window(Settings):
    """The arguments of `aten.convolution` after its tensors, and the type of the sums."""

    stride: tuple[int, ...]
    padding: tuple[int, ...]
    dilation: tuple[int, ...]
    transposed: bool
    output_padding: tuple[int, ...]
    groups: int
    dtype: str = "int32"

    def along(self, axis: int) -> tuple[int, ...]:
        """The stride, padding, dilation and output padding. Axes count from the end."""
        if -axis > len(self.stride):
            return 1, 0, 1, 0
        return self.stride[axis], self.padding[axis], self.dilation[axis], self.output_padding[axis]

    def attributes(self) -> dict[str, Attribute]:
        return {"transposed": self.transposed} | {
            f"{name}_{AXES[axis]}": size
            for axis in (-3, -2, -1)
            for name, size in zip(("stride", "pad", "dilation"), self.along(axis), strict=False)
        }

    def out_extent(self, axis: int, extent: Dim, kernel: Dim) -> Dim:
        stride, pad, dilation, output_pad = self.along(axis)
        reach = (kernel - 1) * dilation + 1
        if self.transposed:
            return (extent - 1) * stride + reach - 2 * pad + output_pad
        return (extent + 2 * pad - reach) // stride + 1

    def out_sides(self, input: tuple[Dim, ...], weight: tuple[Dim, ...]) -> list[Dim]:
        """From the shapes of the kernel's operands, which have three spatial axes."""
        return [self.out_extent(axis, input[axis], weight[axis]) for axis in (-3, -2, -1)]

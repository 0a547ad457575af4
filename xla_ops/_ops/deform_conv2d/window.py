"""The settings of `deform_conv2d`."""

from collections.abc import Sequence
from dataclasses import dataclass

from xla_ops.extend.arrays import Dim
from xla_ops.extend.checks import bad_argument, bad_shape
from xla_ops.extend.operator import Attribute, Settings

OP = "deform_conv2d"
MAX_SIDE = 2**24
# For rows and for columns.
Pair = tuple[Dim, ...]


@dataclass(unsafe_hash=True)
class DeformWindow(Settings):
    stride: Pair
    padding: Pair
    padding_after: Pair
    dilation: Pair
    has_mask: bool = False
    has_bias: bool = False
    allow_tf32: bool = False

    def __post_init__(self) -> None:
        for name, least in (("stride", 1), ("dilation", 1), ("padding", 0)):
            down, across = sizes = getattr(self, name)
            if not (least <= down <= MAX_SIDE and least <= across <= MAX_SIDE):
                raise bad_argument(OP, name, f"be at least {least} and at most 2^24", sizes)

    def attributes(self) -> dict[str, Attribute]:
        names = "stride_h", "stride_w", "pad_h", "pad_w", "dilation_h", "dilation_w"
        return vars(self) | dict(
            zip(names, self.stride + self.padding + self.dilation, strict=True)
        )

    def out_extent(self, axis: int, extent: Dim, kernel: Dim) -> Dim:
        padded = extent + self.padding[axis] + self.padding_after[axis]
        reach = (kernel - 1) * self.dilation[axis] + 1
        if reach > padded:
            wanted = f"fit the padded input's {padded} pixels"
            raise bad_argument(OP, "the dilated kernel", wanted, reach)
        return (padded - reach) // self.stride[axis] + 1

    @staticmethod
    def count_groups(input: Sequence[Dim], weight: Sequence[Dim]) -> Dim:
        """From the shapes of an NCHW input and an OIHW weight."""
        for name, shape in (("input", input), ("weight", weight)):
            if len(shape) != 4:
                raise bad_argument(OP, name, "have 4 axes", f"shape {list(shape)}")
        channels, outputs, each = input[1], weight[0], weight[1]
        if channels == 0 and each == 0:
            return 1
        if channels == 0 or each == 0 or channels % each or outputs % (channels // each):
            wanted = f"[O, {channels} / groups, KH, KW], with groups that divide O and {channels}"
            raise bad_shape(OP, "weight", wanted, weight)
        return channels // each

"""What the records of all RoI operators share."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass

from xla_ops.extend.arrays import Dim, Form, Spec
from xla_ops.extend.checks import bad_argument, bad_shape, check_shape, exceeds_limit
from xla_ops.extend.cuda import ITEM_BYTES, Cuda, elements, size_in_bytes
from xla_ops.extend.operator import (
    Operand,
    Operator,
    Role,
    Settings,
    Workspace,
    make_transposes,
)

MAX_SAMPLING_RATIO = 1024
# The largest batch whose every index a type can hold.
MOST_IMAGES = {"bfloat16": 2**8 + 1, "float16": 2**11 + 1, "float32": 2**24 + 1}
MAP = Operand("input", "N C H W", Role.DATA, has_layout=True)
POOLED = Operand("output", "K C PH PW", Role.DATA, like="input", has_layout=True)
GRAD = Operand("grad", "K C PH PW", Role.DATA, has_layout=True)
MAP_GRADIENT = Operand("input", "N C H W", Role.DATA, like="grad", has_layout=True)


@dataclass(unsafe_hash=True)
class Pooling(Settings):
    # `(N, C, H, W)` for each map, which a backward kernel cannot tell from its operands.
    map_shapes: tuple[tuple[Dim, ...], ...]
    output_size: tuple[Dim, ...]
    spatial_scale: float = 1.0
    sampling_ratio: int = 0
    aligned: bool = True
    # On a pyramid: each map's scale, and the least area of a box on each and past the last.
    scales: tuple[float, ...] | None = None
    area_bounds: tuple[float, ...] = ()

    @property
    def map_elements(self) -> Dim:
        return sum(map(math.prod, self.map_shapes))


def rois_of(columns: int) -> Operand:
    return Operand("rois", f"K {columns}", Role.FIXED)


def attributes_with(*names: str) -> tuple[str, ...]:
    return "channels_last", "raise_on_bad_index", *names


def check_index_type(op: str, dtype: str, images: Dim) -> None:
    """A rounded batch index would name another image."""
    if isinstance(images, int) and images > MOST_IMAGES.get(dtype, images):
        wanted = f"have a type that holds each batch index of {images} images, or be a list"
        got = f"{dtype}, which serves {MOST_IMAGES[dtype]}"
        raise bad_argument(op, "boxes", wanted, got)


def check_sampling_ratio(op: str, pooling: Pooling) -> None:
    if pooling.sampling_ratio > MAX_SAMPLING_RATIO:
        wanted = f"be at most {MAX_SAMPLING_RATIO}"
        raise bad_argument(op, "sampling_ratio", wanted, pooling.sampling_ratio)


def pooled_shapes(op: str, columns: int, pooling: Pooling, rois: Spec, input: Spec) -> list[Spec]:
    """Checks a call on one map, and gives its result with as many channels as the map."""
    # Written out flat, since a tiny PyTorch call spends a tenth of its time here.
    boxes, (channels, height, width) = tuple(rois.shape), tuple(input.shape)[-3:]
    rows, across = pooling.output_size
    if boxes[-1] != columns:
        raise bad_shape(op, "rois", f"[K, {columns}]", rois.shape)
    if height < 1 or width < 1:
        raise bad_argument(op, "the height and width of input", "be at least 1", (height, width))
    if rows < 1 or across < 1 or exceeds_limit(rows * across):
        wanted = "be at least 1, with a product below 2^31"
        raise bad_argument(op, "output_size", wanted, (rows, across))
    check_sampling_ratio(op, pooling)
    return [Spec((*boxes[:-1], channels, rows, across), input.dtype)]


def gradient_shapes(forward: Operator, pooling: Pooling, rois: Spec, grad: Spec) -> list[Spec]:
    op = forward.name
    maps = [Spec((*rois.shape[:-2], *shape), grad.dtype) for shape in pooling.map_shapes]
    for shape in pooling.map_shapes:
        images, channels, height, width = shape
        if any(size < 0 for size in shape):
            raise bad_argument(op, "the sizes of input", "not be negative", list(shape))
        # The handler checks this too, but only once the gradient has been allocated.
        if any(map(exceeds_limit, (images, channels, height * width))):
            name = "the images, the channels and the pixels of input"
            raise bad_argument(op, name, "be below 2^31", f"shape {list(shape)}")
    check_shape(op, "grad", grad, forward.shapes(pooling, rois, *maps)[0].shape)
    return maps


def turned_maps_bytes(cuda: Cuda, pooling: Pooling, rois: Spec, *maps: Spec) -> Dim:
    """Copies of the maps with channels last, unless they would dwarf the result."""
    if cuda.channels_last:
        return 0
    pooled = rois.shape[-2] * maps[0].shape[-3] * math.prod(pooling.output_size)
    return cuda.least(sum(map(elements, maps)), 4 * pooled) * ITEM_BYTES[maps[0].dtype]


def align_backward_bytes(cuda: Cuda, pooling: Pooling, rois: Spec, grad: Spec) -> Dim:
    """Where each box lies, `grad` with channels last, and float32 sums of half-type maps that
    are small or have few channels."""
    size = 64 * rois.shape[-2] + 16 * sum(shape[0] for shape in pooling.map_shapes)
    if not cuda.channels_last:
        size += size_in_bytes(grad)
    if ITEM_BYTES[grad.dtype] == 2 and not cuda.deterministic:
        channels = grad.shape[-3]
        has_few = type(channels) is int and channels < 12
        size += 4 * (pooling.map_elements if has_few else cuda.least(pooling.map_elements, 2**22))
    return size


def scattered_maps_bytes(cuda: Cuda, pooling: Pooling, _: Spec, grad: Spec, *rest: Spec) -> Dim:
    return pooling.map_elements * cuda.scatter_bytes(grad)


def define_mean(
    name: str,
    attributes: tuple[str, ...],
    forms: tuple[Form, Form],
    workspaces: tuple[Workspace | None, Workspace],
    shapes: Callable[..., list[Spec]] | None = None,
    columns: int = 5,
) -> Operator:
    """Its bins are weighted means of pixels. Each pair is for it and for its transpose."""
    rois, attributes = rois_of(columns), attributes_with(*attributes)
    shapes = shapes or functools.partial(pooled_shapes, name, columns)
    forward = Operator(
        name,
        (rois, MAP),
        (POOLED,),
        shapes,
        forms[0],
        attributes=attributes,
        workspace=workspaces[0],
    )
    backward = Operator(
        f"{name}_backward",
        (rois, GRAD),
        (MAP_GRADIENT,),
        functools.partial(gradient_shapes, forward),
        forms[1],
        attributes=attributes,
        workspace=workspaces[1],
        has_deterministic_form=True,
        public_names=(name,),
    )
    make_transposes(forward, backward, slice(1, None))
    return forward

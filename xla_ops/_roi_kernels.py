"""What the descriptions of all RoI kernels share.

Forward kernels take (rois, maps...) and backward kernels (rois, grad, ...). Rois are [..., K, 5]
and maps [..., N, C, H, W], or with channels last.
"""

import math
from collections.abc import Callable, Sequence

from xla_ops import _cuda
from xla_ops._checks import (
    FLOAT_TYPES,
    bad_argument,
    bad_shape,
    check_float,
    check_shape,
    exceeds_limit,
    split_image_shape,
)
from xla_ops._kernel import Dim, Params, Spec

ROI_ATTRIBUTES = ("channels_last", "raise_on_bad_index")
MAX_SAMPLING_RATIO = 1024


def pooled_spec(op: str, rois: Spec, features: Spec, params: Params, roi_columns: int = 5) -> Spec:
    """Checks a call on one map, and gives its pooled result with as many channels as the map."""
    # Written out flat, since a tiny PyTorch call spends a tenth of its time here.
    shape, rois_shape = tuple(features.shape), tuple(rois.shape)
    rows, columns = params["output_size"]
    if features.dtype not in FLOAT_TYPES or rois.dtype not in FLOAT_TYPES:
        check_float(op, "input", features)
        check_float(op, "rois", rois)
    if len(rois_shape) < 2 or rois_shape[-1] != roi_columns:
        raise bad_shape(op, "rois", f"[K, {roi_columns}]", rois_shape)
    if len(shape) != len(rois_shape) + 2:
        raise bad_argument(op, "input", "have 4 axes", f"shape {list(shape)}")
    if params["channels_last"]:
        plane, block = shape[-3:-1], (rows, columns, shape[-1])
    else:
        plane, block = shape[-2:], (shape[-3], rows, columns)
    if plane[0] < 1 or plane[1] < 1:
        raise bad_argument(op, "the height and width of input", "be at least 1", plane)
    if rows < 1 or columns < 1 or exceeds_limit(rows * columns):
        wanted = "be at least 1, with a product below 2^31"
        raise bad_argument(op, "output_size", wanted, (rows, columns))
    if params.get("sampling_ratio", 0) > MAX_SAMPLING_RATIO:
        wanted = f"be at most {MAX_SAMPLING_RATIO}"
        raise bad_argument(op, "sampling_ratio", wanted, params["sampling_ratio"])
    return Spec(rois_shape[:-1] + block, features.dtype)


def gradient_specs(
    op: str,
    operands: Sequence[Spec],
    params: Params,
    forward_spec: Callable[[str, Spec, Spec, Params], Spec] = pooled_spec,
) -> list[Spec]:
    """Checks a backward call. `map_shapes` has the last four axes of each map."""
    rois, grad = operands[:2]
    maps = [Spec((*rois.shape[:-2], *shape), grad.dtype) for shape in params["map_shapes"]]
    for features in maps:
        if any(size < 0 for size in features.shape[-4:]):
            raise bad_argument(op, "the sizes of input", "not be negative", list(features.shape))
        # The handler checks this too, but only once the gradient has been allocated.
        channels, height, width = split_image_shape(features.shape, params["channels_last"])
        if any(map(exceeds_limit, (features.shape[-4], channels, height * width))):
            name = "the images, the channels and the pixels of input"
            raise bad_argument(op, name, "be below 2^31", f"shape {list(features.shape)}")
        check_shape(op, "grad", grad, forward_spec(op, rois, features, params).shape)
    return maps


def turned_maps_bytes(operands: Sequence[Spec], params: Params) -> Dim:
    """Copies of the maps with channels last, unless they would dwarf the result."""
    if params["channels_last"]:
        return 0
    rois, *maps = operands
    pooled = rois.shape[-2] * maps[0].shape[-3] * math.prod(params["output_size"])
    return _cuda.least(sum(map(_cuda.elements, maps)), 4 * pooled) * _cuda.ITEM_BYTES[maps[0].dtype]


def align_backward_bytes(operands: Sequence[Spec], params: Params) -> Dim:
    """Where each box lies, `grad` with channels last, and float32 sums of small half-type maps."""
    rois, grad = operands
    size = 64 * rois.shape[-2] + 16 * sum(shape[0] for shape in params["map_shapes"])
    if not params["channels_last"]:
        size += _cuda.size_in_bytes(grad)
    if _cuda.ITEM_BYTES[grad.dtype] == 2 and not params["deterministic"]:
        size += 4 * _cuda.least(_cuda.map_elements(params), 2**22)
    return size


def scattered_maps_bytes(operands: Sequence[Spec], params: Params) -> Dim:
    return _cuda.map_elements(params) * _cuda.scatter_bytes(operands[1], params)

"""Handlers check what they index by, since stored programs reach them without our wrappers."""

import functools

import jax
import numpy as np
import pytest
import torch
import xla_ops_ffi
from support.operators import OPERATORS
from support.platforms import calls_going_to
from support.torch_calls import tensors_of, with_gradients
from torch.utils.dlpack import to_dlpack

TARGETS = sorted(xla_ops_ffi.handlers()["cpu"])
ALIGN = dict(aligned=False, channels_last=False, sampling_ratio=2, spatial_scale=1.0)
RAISES = "raise_on_failure"  # Optional, so that to leave it out is no error.
F32, I32 = torch.float32, torch.int32
ROIS, MAP, POOLED, ARGMAX = (3, 5), (2, 4, 6, 7), (3, 4, 2, 2), torch.zeros(3, 4, 2, 2, dtype=I32)
POOL = dict(channels_last=False, spatial_scale=1.0)
LEVELS = [MAP, (2, 4, 3, 4)]
PYRAMID = dict(aligned=False, channels_last=False, sampling_ratio=2)
PYRAMID |= dict(scales=(0.25, 0.125), area_bounds=(0.0, 100.0, 1e9))
WINDOW = dict(channels_last=False, has_mask=True, has_bias=True, pad_h=0, pad_w=0)
WINDOW |= dict(stride_h=1, stride_w=1, dilation_h=1, dilation_w=1)
DEFORM = [MAP, (2, 18, 4, 5), (2, 3, 2, 3, 3), (2, 9, 4, 5), (6,)]
VOLUMES = [(2, 4, 1, 6, 7), (6, 2, 1, 3, 3), (2, 6, 1, 4, 5)]
GROUPED = {name: size for name, size in WINDOW.items() if name[-2] == "_"}
GROUPED |= dict(groups=2, pad_d=0, stride_d=1, dilation_d=1)
ATTENTION = [(2, 8, 3, 4), (2, 5, 3, 2, 6, 2), (2, 5, 3, 2, 6)]
SHAPES = dict(level_shapes=(2.0, 3.0, 1.0, 2.0))


def integers(*shapes):
    return [torch.zeros(shape, dtype=I32) for shape in shapes]


# target: (operands, results, attributes) of a good call
GOOD_CALLS = {
    "xla_ops_roi_align_v1": ([ROIS, MAP], [POOLED], ALIGN),
    "xla_ops_roi_align_backward_v1": ([ROIS, POOLED], [MAP], ALIGN),
    "xla_ops_multiscale_roi_align_v1": ([ROIS, *LEVELS], [POOLED], PYRAMID),
    "xla_ops_multiscale_roi_align_backward_v1": ([ROIS, POOLED], LEVELS, PYRAMID),
    "xla_ops_roi_pool_v1": ([ROIS, MAP], [POOLED, ARGMAX], POOL),
    "xla_ops_roi_pool_values_v1": ([ROIS, MAP], [POOLED], POOL),
    "xla_ops_roi_pool_backward_v1": ([ROIS, POOLED, ARGMAX], [MAP], POOL),
    "xla_ops_ps_roi_align_v1": ([ROIS, MAP], [(3, 1, 2, 2)], ALIGN),
    "xla_ops_ps_roi_align_backward_v1": ([ROIS, (3, 1, 2, 2)], [MAP], ALIGN),
    "xla_ops_ps_roi_pool_v1": ([ROIS, MAP], [(3, 1, 2, 2)], POOL),
    "xla_ops_ps_roi_pool_backward_v1": ([ROIS, (3, 1, 2, 2)], [MAP], POOL),
    "xla_ops_deform_conv2d_v1": (DEFORM, [(2, 6, 4, 5)], WINDOW),
    "xla_ops_deform_conv2d_backward_v1": ([*DEFORM, (2, 6, 4, 5)], DEFORM, WINDOW),
    "xla_ops_int_matmul_v1": (
        integers((3, 4), (5, 4), (5,)),
        integers((3, 5)),
        dict(transposed=True),
    ),
    "xla_ops_int_convolution_v1": (
        integers((2, 4, 1, 6, 7), (2, 3, 2, 1, 3, 3), (6,)),
        integers((2, 6, 1, 4, 5)),
        WINDOW | dict(transposed=False, pad_d=0, stride_d=1, dilation_d=1),
    ),
    "xla_ops_convolution_v1": (VOLUMES[:2], VOLUMES[2:], GROUPED),
    "xla_ops_convolution_input_v1": (VOLUMES[1:], VOLUMES[:1], GROUPED),
    "xla_ops_convolution_weight_v1": (VOLUMES[::2], VOLUMES[1:2], GROUPED),
    "xla_ops_roi_align_rotated_v1": ([(3, 6), MAP], [POOLED], ALIGN),
    "xla_ops_roi_align_rotated_backward_v1": ([(3, 6), POOLED], [MAP], ALIGN),
    "xla_ops_ms_deform_attn_v1": (ATTENTION, [(2, 5, 12)], SHAPES),
    "xla_ops_ms_deform_attn_backward_v1": ([*ATTENTION, (2, 5, 12)], ATTENTION, SHAPES),
    "xla_ops_box_iou_rotated_v1": ([(2, 3, 5), (2, 4, 5)], [(2, 3, 4)], {}),
    "xla_ops_nms_rotated_v1": ([(2, 3, 5), (2, 3)], integers((2, 5), 2), dict(iou_threshold=0.5)),
    "xla_ops_soft_nms_v1": (
        [(2, 3, 4), (2, 3)],
        [*integers((2, 5), 2), (2, 5)],
        dict(iou_threshold=0.5, sigma=0.5, min_score=0.1, gaussian=True),
    ),
    "xla_ops_nms_v1": (
        [(2, 3, 4), (2, 3), torch.zeros(2, 3, dtype=I32), torch.ones(2, 3, dtype=torch.bool)],
        [torch.zeros(2, 5, dtype=I32), torch.zeros(2, dtype=I32)],
        dict(iou_threshold=0.5),
    ),
}


@functools.cache
def calls_of_the_examples():
    """The same for each target, as the table of examples reaches it."""
    found = {}

    def record(target, operands, results, attributes, _):
        operands, results = [x.clone() for x in operands], [x.zero_().clone() for x in results]
        attributes = {name: value for name, value in attributes.items() if name != RAISES}
        found.setdefault(target, (operands, results, attributes))

    with calls_going_to(record, CPU_HANDLERS={target: target for target in TARGETS}):
        for op in OPERATORS:
            if op.has_fixed_shape:
                with_gradients(op, op.torch, tensors_of(op, dtype="float32"))
    return found


def good_call(target):
    operands, results, attributes = GOOD_CALLS.get(target) or calls_of_the_examples()[target]
    tensors = [torch.zeros(t) if isinstance(t, tuple) else t for t in [*operands, *results]]
    return tensors, len(operands), attributes


def run(target, tensors, operand_count, attributes):
    typed = {name: np.asarray(value)[()] for name, value in attributes.items()}
    frame = xla_ops_ffi.CallFrame(to_dlpack, typed, [], False)
    operands, results = tensors[:operand_count], tensors[operand_count:]
    frame.run(xla_ops_ffi.handlers()["cpu"][target], operands, results, 1, None, torch.empty)


@pytest.mark.parametrize("target", TARGETS)
def test_each_buffer_is_checked(target):
    tensors, operand_count, attributes = good_call(target)
    run(target, tensors, operand_count, attributes)
    for i, tensor in enumerate(tensors):
        wrong_type = tensor.to(torch.int16 if tensor.is_floating_point() else F32)
        for wrong in (wrong_type, tensor[None], tensor[0], tensor.new_zeros(())):
            with pytest.raises(ValueError, match=f"{target}: .* must"):
                run(target, [*tensors[:i], wrong, *tensors[i + 1 :]], operand_count, attributes)
    with pytest.raises(ValueError, match="is missing"):
        run(target, tensors[:operand_count], operand_count, attributes)
    if attributes:
        with pytest.raises(ValueError, match=r"attribute \w+ is missing"):
            run(target, tensors, operand_count, {})


@pytest.mark.parametrize("output", [(4, 4, 2, 2), (3, 5, 2, 2), (3, 4, 0, 2)])
def test_roi_sizes_must_agree(output):
    tensors = [torch.zeros(shape) for shape in [(3, 5), (2, 4, 6, 7), output]]
    with pytest.raises(ValueError, match=r"must .* got"):
        run("xla_ops_roi_align_v1", tensors, 2, ALIGN)


def test_strided_and_misaligned_tensors_are_refused():
    tensors, count, attributes = good_call("xla_ops_roi_align_v1")
    with pytest.raises(ValueError, match="contiguous"):
        run("xla_ops_roi_align_v1", [torch.zeros(5, 3).T, *tensors[1:]], count, attributes)
    misaligned = torch.frombuffer(bytearray(61), dtype=F32, offset=1).view(3, 5)
    with pytest.raises(ValueError, match="multiple of its element size"):
        run("xla_ops_roi_align_v1", [misaligned, *tensors[1:]], count, attributes)


def test_a_handler_error_reaches_jax():
    results = [jax.ShapeDtypeStruct((3,), "int32"), jax.ShapeDtypeStruct((), "int32")]
    call = jax.ffi.ffi_call("xla_ops_nms_v1", results)
    with pytest.raises(Exception, match=r"scores must have shape \[3\], got \[2\]"):
        arrays = np.ones((3, 4), "float32"), np.ones(2, "float32")
        jax.block_until_ready(call(*arrays, iou_threshold=np.array(0.5)[()]))

"""What the kernels ask of a card, counted on nvcc's PTX. Counts are the same on every machine."""

import pytest
import torch
from support.platforms import PTX

from ptx_interpreter.counts import counting
from torch_bridge import ops

HOPPER, REPEATABLE, TURING = PTX


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def forward(platform, function, *args, **kwargs):
    with platform.active(), counting(platform.build) as counts:
        function(*args, **kwargs)
    return counts


def backward(platform, function, tensors, wrt=None):
    trained = [x.detach().requires_grad_(wrt is None or i in wrt) for i, x in enumerate(tensors)]
    with platform.active():
        result = function(*trained)
    return forward(platform, result.backward, torch.ones_like(result))


def attention():
    tensors = (
        torch.rand(1, 1280, 2, 32),
        torch.rand(1, 128, 2, 2, 4, 2),
        torch.rand(1, 128, 2, 2, 4),
    )
    return lambda value, *rest: ops.ms_deform_attn(value, [(32, 32), (16, 16)], *rest), tensors


def convolution(dtype=torch.float32):
    maps = (torch.rand(1, channels, 8, 8, dtype=dtype) for channels in (32, 18))
    return lambda *xs: ops.deform_conv2d(*xs, padding=1), (*maps, torch.rand(32, 32, 3, 3))


def rotated():
    features = torch.rand(1, 64, 8, 8).contiguous(memory_format=torch.channels_last)
    return lambda x: ops.roi_align_rotated(x, torch.tensor([[0, 4, 4, 5, 3, 20.0]]), 2), [features]


def sampling():
    return ops.grid_sample, (torch.rand(1, 3, 8, 8), torch.rand(1, 8, 8, 2))


@pytest.mark.rest
@pytest.mark.parametrize("call", [attention, convolution, rotated])
def test_atomics_touch_no_more_sectors_before_hopper(call):
    call = call()
    assert 0 < backward(TURING, *call).atomic_sectors == backward(HOPPER, *call).atomic_sectors


@pytest.mark.ci
@pytest.mark.parametrize("call", [attention, sampling])
def test_an_unwanted_gradient_takes_no_atomics(call):
    call = call()
    assert backward(HOPPER, *call, [1]).atomic_sectors == 0 < backward(HOPPER, *call).atomic_sectors


@pytest.mark.ci
def test_a_crops_gradient_costs_no_more_on_a_larger_map():
    def instructions(side):
        box = torch.tensor([[0, 1, 1, 40, 40.0]])
        crop = lambda image: ops.roi_align(image, box, 64)  # noqa: E731
        return backward(HOPPER, crop, [torch.rand(1, 3, side, side)]).instructions

    assert instructions(48) == instructions(400)


@pytest.mark.ci
def test_scattered_samples_add_four_channels_at_once_on_hopper():
    call = ops.grid_sample, (torch.rand(1, 8, 64, 64), 2 * torch.rand(1, 32, 32, 2) - 1)
    assert 3 * backward(HOPPER, *call).atomic_sectors < backward(TURING, *call).atomic_sectors


@pytest.mark.ci
def test_repeatable_attention_is_cheap():
    call = attention()
    repeatable, fast = backward(REPEATABLE, *call), backward(HOPPER, *call)
    assert repeatable.atomic_sectors == 0 and repeatable.instructions < 4 * fast.instructions


@pytest.mark.ci
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
def test_a_float32_weight_beside_a_half_input_takes_tensor_cores(dtype):
    function, tensors = convolution(dtype)
    assert forward(HOPPER, function, *tensors).matrix_products > 0
    assert all(backward(HOPPER, function, tensors, [i]).matrix_products > 0 for i in (0, 2))


def boxes(count):
    low = 500 * torch.rand(count, 2)
    return torch.cat([low, low + 30], 1)


@pytest.mark.ci
def test_capped_nms_launches_no_more_for_more_boxes():
    few, many = (
        forward(HOPPER, ops.padded_nms, boxes(n), torch.rand(n), 0.5, max_output_size=50).launches
        for n in (3000, 9000)
    )
    assert few == many


@pytest.mark.ci
def test_multiclass_nms_spreads_one_image_over_the_card():
    counts = forward(HOPPER, ops.multiclass_nms, boxes(4000)[None], torch.rand(1, 4000, 20), 0.5)
    assert counts.longest_blocks < counts.instructions / 5

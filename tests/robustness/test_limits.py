"""A size past a limit is refused before any memory is taken for the result."""

import pytest
import torch
from xla_ops_ffi import ArgumentError

from torch_bridge import ops, out_dtype
from torch_bridge._core import launch

ROIS, ARGMAX = torch.zeros(1, 5), torch.zeros(1, 1, 1, 1, dtype=torch.int32)
BACKWARD = {
    "roi_align": lambda op, grad, sizes: op(grad, ROIS, 1.0, 1, 1, *sizes, 2, False),
    "roi_pool": lambda op, grad, sizes: op(grad, ROIS, ARGMAX, 1.0, 1, 1, *sizes),
    "multiscale_roi_align": lambda op, grad, sizes: op(
        grad, ROIS, [1.0], 1, 1, 2, False, 224.0, 4.0, *sizes[:2], [sizes[2]], [sizes[3]]
    ),
}


@pytest.fixture(autouse=True)
def no_results(monkeypatch):
    monkeypatch.setattr(launch.Result, "allocator", lambda x, _: pytest.fail(f"allocated {x}"))


@pytest.mark.parametrize(
    "sizes", [(2**31, 1, 1, 1), (1, 1, 2**31, 1), (1, 1, 1, 2**31), (1, 1, 2**16, 2**15)], ids=str
)
@pytest.mark.parametrize("name", BACKWARD)
def test_gradient_of_too_large_a_map(name, sizes):
    op = getattr(torch.ops.xla_ops, f"_{name}_backward")
    with pytest.raises(ArgumentError, match=r"input must be below 2\^31"):
        BACKWARD[name](op, torch.ones(1, 1, 1, 1), sizes)


@pytest.mark.parametrize(
    ("stride", "padding", "transposed"),
    [([1, 1], [0, 2**30], False), ([1, 1], [2**15, 2**14], False), ([2**16] * 2, [0, 0], True)],
    ids=str,
)
def test_convolution_with_too_many_pixels(stride, padding, transposed):
    input, weight = (torch.ones(1, 1, side, side, dtype=torch.int8) for side in (2, 1))
    window = stride, padding, [1, 1], transposed, [0, 0], 1
    with pytest.raises(ArgumentError, match=r"result must have fewer than 2\^31 pixels"):
        out_dtype(torch.ops.aten.convolution.default, torch.int32, input, weight, None, *window)


def test_volumes_windows_and_masks_that_are_too_large():
    one, masks = torch.ones(1, 1, 1, 1), torch.ones((), dtype=torch.bool).expand(1, 2**16, 2**15)
    volume, rois = torch.ones(1, 8, 1, 1, 1), torch.zeros(1, 7)
    backward = torch.ops.xla_ops._roi_align_volumetric_backward
    calls = [
        lambda: ops.dcnv3(one, one, one, 1, padding=2**15),
        lambda: ops.mask_iou(masks, masks),
        lambda: ops.mask_nms(masks, torch.ones(1), 0.5),
        lambda: ops.roi_align_volumetric(volume, rois, (1024, 512, 512)),
        lambda: backward(volume, rois, 1.0, 1, 1, 1, 2, False, 1, 8, 1024, 1024, 1024),
    ]
    for call in calls:
        with pytest.raises(ArgumentError, match=r"(fewer than|below) 2\^3[01]"):
            call()

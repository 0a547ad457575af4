"""Few samples of a view are read where they lie, with the result of a copy."""

import numpy as np
import pytest
import torch
import xla_ops_ffi
from support.platforms import CPUS
from torch.profiler import profile
from torch.utils.dlpack import to_dlpack

from torch_bridge import ops


def last(x):
    return x.movedim(1, -1).contiguous().movedim(-1, 1)


VIEWS = {
    "expanded": lambda x: x[:1].expand_as(x),
    "grey as colour": lambda x: x[:, :1].expand_as(x),
    "one row": lambda x: x[..., :1, :].expand_as(x),
    "cropped": lambda x: x[..., 3:-2, 1:-4],
    "every other": lambda x: x[:, ::2, ..., ::2],
    "transposed": lambda x: x.transpose(-1, -2),
    "one column": lambda x: x[..., 5:6].transpose(0, 1)[:3],
    "cropped, channels last": lambda x: last(x)[..., 3:-2, 1:-4],
    "RGB of more, channels last": lambda x: last(x)[:, 1:4],
    "expanded, channels last": lambda x: last(x)[:1].expand_as(x),
    "expanded RGB, channels last": lambda x: last(x[:1, :3]).expand(3, *[-1] * (x.ndim - 1)),
    "some channels": lambda x: x[:, 2:18],
}


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16], ids=str)
@pytest.mark.parametrize(
    "mode, sides",
    [
        ("bilinear", (40, 31)),
        ("nearest", (40, 31)),
        ("bicubic", (40, 31)),
        ("bilinear", (9, 40, 12)),
    ],
)
@pytest.mark.parametrize("name", VIEWS)
def test_values_and_gradients_are_those_of_a_copy(name, mode, sides, dtype):
    torch.manual_seed(0)
    view = VIEWS[name](torch.randn(3, 21, *sides, dtype=dtype))
    points = 1100 if name.startswith("expanded") and len(sides) == 2 else 19
    grid = torch.rand(3, *[1] * (len(sides) - 1), points, len(sides), dtype=dtype) * 2.2 - 1.1

    def run(*tensors):
        tensors = [x.detach().requires_grad_() for x in tensors]
        result = ops.grid_sample(*tensors, mode)
        return result, *torch.autograd.grad(result, tensors, result.detach().contiguous().round())

    for cpu in CPUS:
        with cpu.active():
            torch.testing.assert_close(
                run(view, grid),
                run(last(view) if name.endswith("last") else view.contiguous(), grid),
                atol=1e-4,
                rtol=torch.finfo(dtype).eps * 2,
            )


@pytest.mark.parametrize("name", [name for name in VIEWS if name != "one column"])
def test_a_view_is_not_copied(name):
    view, grid = (
        VIEWS[name](torch.zeros(3, 21, 200, 200)),
        torch.zeros(3, 2, 2, 2, requires_grad=True),
    )
    with profile(profile_memory=True) as profiled:
        ops.grid_sample(view, grid).sum().backward()
    assert max(event.cpu_memory_usage for event in profiled.events()) < view.nbytes / 100


@pytest.mark.parametrize("strides", [(13, 4, 2, 1), (12, 4, 2, -1), (12, 4, 2), (12, 4, 2, np.nan)])
def test_the_handler_checks_a_view(strides):
    def run(strides):
        attributes = dict(mode=0, padding_mode=0, align_corners=False, channels_last=False)
        attributes |= dict(sizes=np.float64([2, 3, 2, 2]), strides=np.float64(strides))
        operands, results = [torch.zeros(24), torch.zeros(2, 1, 1, 2)], [torch.zeros(2, 3, 1, 1)]
        handler = xla_ops_ffi.handlers()["cpu"]["xla_ops_grid_sample_v1"]
        frame = xla_ops_ffi.CallFrame(to_dlpack, attributes, [], False)
        frame.run(handler, operands, results, 1, None, torch.empty)

    run((12, 4, 2, 1))
    with pytest.raises(ValueError, match="must"):
        run(strides)

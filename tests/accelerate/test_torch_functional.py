import functools
import itertools

import pytest
import torch
from support.mmcv_cases import with_gradients
from torch.fx.experimental.proxy_tensor import make_fx
from torch.nn import functional
from torch.nn.functional import grid_sample

import torch_bridge

MAPS, GRID = torch.rand(2, 3, 4, 5), torch.rand(2, 6, 7, 2) * 3 - 1.5
MODES, PADDINGS = ("bilinear", "nearest", "bicubic"), ("zeros", "border", "reflection")


def sample(maps=MAPS, grid=GRID, mode="bilinear", padding="zeros", align_corners=False):
    def call(*tensors):
        return grid_sample(*tensors, mode, padding, align_corners)

    return with_gradients(call, maps.detach(), grid.detach())


@pytest.mark.parametrize("rank", [2, 3])
@pytest.mark.parametrize("value", [0.3, 1e5, 1e38, torch.nan, torch.inf, -torch.inf])
def test_results_and_gradients_at_any_coordinate(same, at_any_size, rank, value):
    maps = torch.rand(2, *[4] * rank, 3).movedim(-1, 1).double()
    grid = torch.rand(2, *[5] * rank, rank).double() * 3 - 1.5
    grid.view(-1)[7] = value
    for settings in itertools.product(MODES[: 5 - rank], PADDINGS, [False, True]):
        if abs(value) < 1e6:
            served = same(functools.partial(sample, maps, grid, *settings))
            assert len(served) == (0 if settings[0] == "nearest" else 2)
        else:  # Stock's backward pass can crash here.
            assert not same(functools.partial(grid_sample, maps, grid, *settings))


@pytest.mark.parametrize("padding", PADDINGS)
@pytest.mark.parametrize("align_corners", [False, True])
def test_an_identity_warp_has_stocks_slopes(same, at_any_size, padding, align_corners):
    for side in range(2, 40):
        maps = torch.rand(1, 1, side, side + 1)
        grid = functional.affine_grid(torch.eye(2, 3)[None], maps.shape, align_corners)
        same(lambda maps=maps, grid=grid: sample(maps, grid, "bilinear", padding, align_corners))


def test_only_calls_that_gain_are_served(same):
    image, grids = torch.rand(1, 3, 256, 256), torch.rand(300, 7, 7, 2)
    assert not same(sample)
    assert same(lambda: sample(image.expand(300, -1, -1, -1), grids)[0])
    assert same(lambda: sample(image, grids.view(1, -1, 7, 2)))
    with torch.inference_mode():
        assert same(lambda: Sampler()(image, grids.view(1, -1, 7, 2)))
        last = image.to(memory_format=torch.channels_last)
        assert not same(lambda: Sampler()(last, grids.view(1, -1, 7, 2)))


class Marked(torch.Tensor):
    pass


@pytest.mark.parametrize(
    "call",
    [
        lambda: sample(MAPS.bfloat16(), GRID.bfloat16()),
        lambda: sample(grid=GRID[:, :0]),
        lambda: grid_sample(MAPS.as_subclass(Marked), GRID, align_corners=False),
        lambda: torch.vmap(lambda grid: grid_sample(MAPS, grid, align_corners=True))(GRID[None]),
        lambda: torch.func.grad(lambda x: grid_sample(x, GRID, align_corners=True).sum())(MAPS),
    ],
)
def test_unusual_input_is_left_to_stock(same, at_any_size, call):
    assert not same(call, tolerance=0)


class Sampler(torch.nn.Module):
    def forward(self, maps, grid):
        return functional.grid_sample(maps, grid, align_corners=False)


def test_types_layout_warnings_and_errors_are_stocks(same, at_any_size):
    with torch.autocast("cpu"), torch.device("cpu"):
        assert same(lambda: Sampler()(MAPS.bfloat16(), GRID.bfloat16()))
    with torch_bridge.accelerate():
        assert sample(MAPS.to(memory_format=torch.channels_last))[0].is_contiguous()
        assert Sampler()(MAPS.to("meta"), GRID.to("meta")).shape == (2, 3, 6, 7)
        with pytest.warns(UserWarning, match="align_corners"):
            grid_sample(MAPS, GRID)
        with pytest.raises(RuntimeError, match="same batch size"):
            Sampler()(MAPS, GRID[:1])
        with pytest.raises(TypeError, match=r"grid_sample\(\) missing 1"):
            grid_sample(MAPS)


@pytest.mark.filterwarnings("ignore:.*deprecated")
def test_what_is_saved_does_not_name_our_operators(at_any_size):
    with torch_bridge.accelerate():
        saved = [
            torch.jit.script(Sampler()).inlined_graph,
            torch.jit.trace(Sampler(), (MAPS, GRID)).graph,
            torch.export.export(Sampler(), (MAPS, GRID)).graph,
            torch.fx.symbolic_trace(Sampler()).graph,
            *(make_fx(Sampler(), tracing_mode=how)(MAPS, GRID).graph for how in ("real", "fake")),
        ]
    assert all("grid_sample" in text and "xla_ops" not in text for text in map(str, saved))

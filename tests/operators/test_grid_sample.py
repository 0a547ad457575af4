"""Right answers come from PyTorch's own function, in float64."""

import itertools

import jax
import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import strategies as st
from support import strategies
from support.data import assert_close, assert_same_bits, torch_threads
from support.example import Operator
from support.fronts import FLOAT_TYPES, LAYOUTS, JaxFront, TorchFront
from support.models import Lambda, assert_as_eager
from support.platforms import CPUS

import xla_ops
from torch_bridge import ops, to_jax

OP = "grid_sample"
PADDINGS = "zeros", "border", "reflection"
KINDS = [(2, "bilinear"), (2, "nearest"), (2, "bicubic"), (3, "bilinear"), (3, "nearest")]
EVERY_SETTING = [*itertools.product(PADDINGS, (False, True))]
each_kind = pytest.mark.parametrize(("rank", "mode"), KINDS)


@st.composite
def any_call(draw):
    rank, mode = draw(st.sampled_from(KINDS))
    images, sides = draw(strategies.sizes), [draw(strategies.sides) for _ in range(rank)]
    input = draw(strategies.tensors([images, draw(strategies.depths), *sides]))
    points = [draw(strategies.sizes) for _ in range(rank - 1)] + [draw(strategies.counts)]
    grid = draw(strategies.tensors([images, *points, rank], -2.5, 2.5))
    settings = mode, *draw(st.sampled_from(EVERY_SETTING))
    return strategies.Call(OP, [input, grid, *settings], {}, (0, 1), geometry=(1,))


def example(name, rank, *settings, **more):
    def arrays(rng, images, size):
        points = images, *[2] * (rank - 1), size, rank
        return [
            rng.standard_normal((images, 3, *[4, 3, 5][-rank:])),
            rng.uniform(-1.4, 1.4, points),
        ]

    def through(module):
        return lambda *arrays, **keywords: module.grid_sample(*arrays, *settings, **keywords)

    return Operator(name, arrays, through(xla_ops), through(ops), (0, 1), **more)


EXAMPLES = [
    example(OP, 2, calls=any_call(), onnx_node="GridSample"),
    example(f"{OP}-bicubic", 2, "bicubic", "reflection", True),
    example(f"{OP}-volume", 3, "bilinear", "border"),
]


def make(sides=(5, 7), channels=3, points=(4, 5), images=2, dtype=np.float64, reach=2.6):
    """Coordinates are odd multiples of 2^-10: exact in float32, and never at a kink."""
    rng, shape = np.random.default_rng(0), (images, *[1] * (len(sides) - 2), *points, len(sides))
    grid = (2 * np.round(512 * rng.uniform(-reach, reach, shape)) + 1) / 1024
    grid = grid.astype(np.float64 if dtype == np.float64 else np.float32)
    return rng.standard_normal((images, channels, *sides)).astype(dtype), grid


def check(front, input, grid, mode="bilinear", padding="zeros", aligned=False, layout="NCHW"):
    args = input, grid, mode, padding, aligned
    got = front.call(OP, *args, layout=layout)
    grad = np.random.default_rng(1).standard_normal(got.shape).astype(input.dtype)
    tensors = [torch.tensor(np.float64(x), requires_grad=True) for x in (input, grid)]
    expected = F.grid_sample(*tensors, *args[2:])
    assert_close(got, expected.detach().numpy(), input.dtype)
    wanted = torch.autograd.grad(expected, tensors, torch.tensor(np.float64(grad)))
    found = front.vjp(OP, grad, *args, wrt=(0, 1), layout=layout)
    for gradient, theirs, array in zip(found, wanted, args, strict=False):
        assert_close(gradient, theirs.numpy(), array.dtype)


@pytest.mark.parametrize(("padding", "aligned"), EVERY_SETTING)
@each_kind
def test_every_mode(front, rank, mode, padding, aligned):
    check(front, *make((3, 5, 7)[-rank:], dtype=np.float32), mode, padding, aligned)


@pytest.mark.parametrize("channels", [3, 18])
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", FLOAT_TYPES, ids=str)
def test_float_types(front, dtype, layout, channels):
    check(front, *make(channels=channels, dtype=dtype, reach=1.2), layout=layout)


@pytest.mark.parametrize("dtypes", [("float16", "float16"), ("float32", "float64")], ids=str)
def test_other_types_of_grid(front, dtypes):
    input, grid = make(reach=1.2)
    check(front, input.astype(dtypes[0]), grid.astype(dtypes[1]))


SIZES = {
    "many points": dict(points=(37, 31), channels=6, images=1),
    "one channel": dict(points=(600, 1), channels=1),
    "many channels": dict(channels=75),
    "few points": dict(sides=(30, 20), points=(1, 3), channels=9),
    "one column": dict(sides=(4, 1)),
    "one pixel": dict(sides=(1, 1)),
    "a volume": dict(sides=(2, 4, 3), points=(9, 9), channels=11),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("name", SIZES)
def test_sizes(front, name, layout):
    check(front, *make(**SIZES[name], dtype=np.float32, reach=1.3), layout=layout)


@pytest.mark.parametrize("padding", PADDINGS)
@pytest.mark.parametrize("mode", ["bilinear", "bicubic"])
def test_an_aligned_side_of_one_pixel(front, mode, padding):
    check(front, *make((1, 3)), mode, padding, aligned=True)


@pytest.mark.parametrize("sizes", [dict(images=0), dict(channels=0), dict(points=(3, 0))], ids=str)
def test_empty_axes(front, sizes):
    input, grid = make(**sizes, dtype=np.float32)
    got = front.call(OP, input, grid)
    assert got.shape == (*input.shape[:2], *grid.shape[1:3])
    of_input, of_grid = front.vjp(OP, np.ones_like(got), input, grid, wrt=(0, 1))
    assert (of_input.shape, of_grid.shape) == (input.shape, grid.shape)
    assert not of_input.any() and not of_grid.any()


def along_a_row(*xs):
    grid = np.float32([[x, 0] for x in xs])[None, None]
    return np.float32([1, 2, 4, 8]).reshape(1, 1, 1, 4), grid


def test_halves_go_to_the_even_pixel(front):
    got = front.call(OP, *along_a_row(-1, -0.5, 0, 0.5, 1), "nearest")
    assert got.ravel().tolist() == [1, 1, 4, 4, 0]


@pytest.mark.parametrize(
    ("padding", "slopes"),
    [("zeros", [2, 4, -16]), ("border", [0, 4, 0]), ("reflection", [0, 4, 0])],
)
def test_slopes_at_whole_positions(front, padding, slopes):
    args = *along_a_row(-0.75, -0.25, 0.75), "bilinear", padding
    (found,) = front.vjp(OP, np.ones((1, 1, 1, 3), np.float32), *args, wrt=(1,))
    assert found[0, 0, :, 0].tolist() == slopes


@pytest.mark.parametrize(
    ("padding", "ends"), [("zeros", [0, 0]), ("border", [8, 1]), ("reflection", [np.nan, np.nan])]
)
@pytest.mark.parametrize("mode", ["bilinear", "nearest", "bicubic"])
def test_coordinates_that_are_not_finite(front, mode, padding, ends):
    args = *along_a_row(np.nan, np.inf, -np.inf, 3e38, -3e38), mode, padding
    got = front.call(OP, *args)
    np.testing.assert_array_equal(got.ravel(), [np.nan, *ends, *ends])
    of_input, of_grid = front.vjp(OP, np.where(got == got, 1, got), *args, wrt=(0, 1))
    assert of_input.ravel().tolist() == ([2, 0, 0, 2] if padding == "border" else [0] * 4)
    assert not of_grid.any()


@pytest.mark.parametrize("mode", ["bilinear", "nearest", "bicubic"])
def test_a_huge_coordinate_is_reflected_onto_the_map(front, mode):
    got = front.call(OP, *along_a_row(4000.25, 2**31, -1e20, 1e37), mode, "reflection").ravel()
    assert got[0] == 4 and (got > 0).all() and (got < 9).all()


def test_a_pixel_that_no_sample_touches_does_not_leak(front):
    input, grid = along_a_row(-1, 1, 7)
    input[..., 1:3] = np.nan
    assert front.call(OP, input, grid).ravel().tolist() == [0.5, 4, 0]
    (slopes,) = front.vjp(OP, np.ones((1, 1, 1, 3), np.float32), input, grid, wrt=(1,))
    assert slopes[0, 0, :, 0].tolist() == [2, -16, 0]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("channels", [3, 40])
def test_any_number_of_threads_gives_the_same_bits(channels, layout):
    def outcome(kind):
        got = kind(CPUS[-1]).call(OP, *args, layout=layout)
        return got, *kind(CPUS[-1]).vjp(OP, got, *args, wrt=(0, 1), layout=layout)

    args = make((20, 30), channels, (150, 200), 1, np.float32, reach=1.1)
    expected = outcome(JaxFront)
    for count in (1, 2, 5):
        with torch_threads(count):
            list(map(assert_same_bits, outcome(TorchFront), expected))


@pytest.mark.parametrize(
    ("args", "words"),
    [
        ((np.ones((1, 2, 3)), np.ones((1, 2, 1))), "input must have 4 or 5 axes"),
        ((make()[0], np.ones((2, 4, 5, 3))), r"grid must have shape \[2, OH, OW, 2\]"),
        ((make()[0], make(images=3)[1]), r"grid must have shape \[2, OH, OW, 2\], got \[3,"),
        ((make((2, 3, 4))[0], make()[1]), r"grid must have shape \[2, OD, OH, OW, 3\]"),
        (make((0, 3)), r"each side of input must be from 1 to 2\^30"),
        ((*make((2, 3, 4)), "bicubic"), 'input must have 4 axes for mode="bicubic"'),
        ((*make(), "linear"), 'mode must be "bilinear", "nearest" or "bicubic"'),
        ((*make(), "nearest", "wrap"), 'padding_mode must be "zeros", "border" or "reflection"'),
        (make(dtype=np.uint8), "input must be float16, bfloat16, float32 or float64, got uint8"),
    ],
)
def test_bad_arguments(front, args, words):
    with pytest.raises(ValueError, match=words):
        front.call(OP, *args)


@pytest.mark.parametrize("aligned", [False, True])
@pytest.mark.parametrize("size", [(2, 3, 4, 7), (2, 3, 1, 5), (1, 2, 3, 4, 5)], ids=str)
@pytest.mark.filterwarnings("ignore:Since version 1.3.0")
def test_affine_grid(size, aligned):
    theta = torch.randn(size[0], len(size) - 2, len(size) - 1, requires_grad=True)
    expected = F.affine_grid(theta, size, aligned)
    got, pullback = jax.vjp(lambda t: xla_ops.affine_grid(t, size, aligned), theta.detach().numpy())
    assert_close(np.asarray(got), expected.detach().numpy())
    (wanted,) = torch.autograd.grad(expected, theta, expected)
    assert_close(np.asarray(pullback(got)[0]), wanted.numpy())


def test_affine_grid_names_what_is_wrong():
    with pytest.raises(ValueError, match=r"theta must have shape \[2, 2, 3\], got \[2, 3\]"):
        xla_ops.affine_grid(np.ones((2, 3)), (2, 1, 4, 4))
    with pytest.raises(ValueError, match=r"size must be \(N, C, H, W\)"):
        xla_ops.affine_grid(np.ones((2, 2, 3)), (4, 4))


def test_pytorchs_function_is_converted_to_the_kernel_and_keeps_forward_mode():
    model = Lambda(lambda _, x, grid: F.grid_sample(x, grid, align_corners=False))
    tensors = [*map(torch.from_numpy, arrays := make(dtype=np.float32))]
    assert_as_eager(model, *tensors)
    function = jax.tree_util.Partial(*to_jax(model, tensors))
    text = jax.jit(jax.grad(lambda *xs: function(*xs).sum())).lower(*arrays).as_text()
    assert "xla_ops_grid_sample_backward_v1" in text
    expected = torch.func.jvp(ops.grid_sample, tuple(tensors), tuple(tensors))[1]
    assert_close(np.asarray(jax.jvp(function, arrays, arrays)[1]), expected.numpy())


@pytest.mark.cases(quick=0, ci=["2-bilinear", "*-nearest"])
@each_kind
def test_onnx_follows_the_same_rules(rank, mode, tmp_path):
    from support.exports import check_onnx  # Every user of EXAMPLES would load ONNX otherwise.

    def every_setting(input, grid):
        return [ops.grid_sample(input, grid, mode, *setting) for setting in EVERY_SETTING]

    input, grid = make((3, 5, 7)[-rank:], dtype=np.float32, reach=6)
    grid.reshape(-1, rank)[:4, 0] = np.nan, np.inf, -np.inf, 4000.25
    assert ("GridSample" in check_onnx(tmp_path, every_setting, [input, grid])) == (rank == 2)

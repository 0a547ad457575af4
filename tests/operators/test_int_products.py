"""The integer kernels of `out_dtype`, on every platform. core/test_out_dtype.py has the rest."""

import itertools

import numpy as np
import pytest
from reference import products as reference
from support.data import random_integers

NARROW = ["int8", "uint8", "int16"]
TYPE_PAIRS = [*itertools.product(NARROW, repeat=2), ("int32", "int8"), ("uint8", "int64")]


def assert_equal(got, expected, dtype="int32"):
    np.testing.assert_array_equal(got, expected.astype(dtype), strict=True)


def check_matrices(front, input, weight, dtype="int32"):
    """As `linear` with a bias, and as `mm`."""
    bias = random_integers(np.random.default_rng(1), len(weight), dtype)
    expected = input.astype(np.int64) @ weight.astype(np.int64).T
    assert_equal(front.out_dtype("linear", dtype, input, weight, bias), expected + bias, dtype)
    assert_equal(front.out_dtype("mm", dtype, input, weight.T.copy()), expected, dtype)


def check_convolution(front, types, shape, weight, dtype="int32", **changes):
    settings = dict(stride=[1], padding=[0], dilation=[1], transposed=False, output_padding=[0])
    settings = settings | dict(groups=1) | changes
    rng = np.random.default_rng(0)
    outputs = weight[1] * settings["groups"] if settings["transposed"] else weight[0]
    arrays = map(random_integers, [rng] * 3, (shape, weight, outputs), (*types, dtype))
    args = *arrays, *settings.values()
    assert_equal(front.out_dtype("convolution", dtype, *args), reference.convolution(*args), dtype)


def test_sizes_that_cublas_takes(front):
    rng = np.random.default_rng(0)
    input, weight = (random_integers(rng, shape, "int8") for shape in [(17, 48), (32, 48)])
    check_matrices(front, input, weight)


@pytest.mark.parametrize("types", TYPE_PAIRS, ids="-".join)
def test_operand_types(front, types):
    rng = np.random.default_rng(0)
    for rows in (3, 15):
        check_matrices(front, *map(random_integers, [rng] * 2, [(rows, 133), (75, 133)], types))
    check_convolution(front, types, (2, 5, 7, 9), (9, 5, 3, 3), padding=[1])


@pytest.mark.parametrize("types", [("int8", "uint8"), ("int32", "int16"), ("int64",) * 2], ids=str)
def test_int64_sums(front, types):
    rng = np.random.default_rng(0)
    for rows in (1, 9):
        arrays = map(random_integers, [rng] * 2, [(rows, 21), (37, 21)], types)
        check_matrices(front, *arrays, "int64")
    check_convolution(front, types, (1, 4, 7, 9), (6, 2, 3, 2), "int64", groups=2, stride=[1, 2])


@pytest.mark.parametrize(
    "rows, depth, columns",
    [
        (1, 1, 1),
        (1, 4099, 70),
        (1, 35, 2100),
        (6, 64, 64),
        (7, 3, 129),
        (16, 2304, 17),
        (131, 96, 3),
        (205, 66, 140),
        (0, 5, 3),
        (4, 0, 3),
        (9, 0, 70),
        (4, 5, 0),
    ],
)
@pytest.mark.parametrize("types", [("int8", "int8"), ("int16", "uint8")], ids="-".join)
def test_matrix_sizes(front, types, rows, depth, columns):
    rng, shapes = np.random.default_rng(0), [(rows, depth), (columns, depth)]
    check_matrices(front, *map(random_integers, [rng] * 2, shapes, types))


@pytest.mark.parametrize(
    "left, right",
    [
        (np.int8(-128), np.int8(-128)),
        (np.uint8(255), np.int8(-128)),
        (np.int8(127), np.uint8(255)),
        (np.uint8(255), np.uint8(255)),
        (np.int16(-32768), np.int16(-32768)),
        (np.int16(32767), np.int16(-32768)),
    ],
    ids=str,
)
def test_extreme_values_do_not_saturate(front, left, right):
    for rows in (1, 7):
        check_matrices(front, np.full((rows, 259), left), np.full((5, 259), right))
    got = front.out_dtype(
        "conv2d", "int32", np.full((1, 30, 3, 3), left), np.full((2, 30, 3, 3), right)
    )
    assert_equal(got, np.full((1, 2, 1, 1), 270 * int(left) * int(right)))


@pytest.mark.cases(quick=1, ci=1)
def test_long_sums_wrap(front):
    depth = 2**17 + 3
    for rows in (1, 7):
        check_matrices(
            front, np.full((rows, depth), -128, "int8"), np.full((5, depth), -128, "int8")
        )


CONVOLUTIONS = {
    "one pixel": ((1, 1, 1, 1), (1, 1, 1, 1), {}),
    "pointwise": ((2, 40, 9, 15), (13, 40, 1, 1), {}),
    "long rows": ((1, 3, 3, 150), (12, 3, 3, 3), dict(padding=[1])),
    "stem": ((1, 3, 21, 140), (8, 3, 7, 7), dict(stride=[2], padding=[3])),
    "window": ((2, 4, 11, 13), (14, 4, 2, 3), dict(stride=[2, 3], padding=[0, 4], dilation=[3, 2])),
    "all padding": ((1, 2, 1, 1), (70, 2, 2, 2), dict(stride=[3], padding=[4])),
    "deep": ((1, 150, 5, 4), (7, 150, 3, 3), dict(padding=[1])),
    "many outputs": ((1, 2, 4, 4), (203, 2, 3, 3), {}),
    "large kernel": ((1, 2, 36, 37), (2, 2, 35, 35), {}),
    "groups": ((2, 12, 8, 9), (27, 4, 3, 3), dict(groups=3, padding=[1])),
    "depthwise": ((2, 50, 9, 10), (50, 1, 3, 3), dict(groups=50, padding=[1])),
    "depthwise twice": ((1, 9, 12, 13), (18, 1, 5, 5), dict(groups=9, stride=[2], padding=[2])),
    "1-d": ((2, 6, 90), (20, 3, 5), dict(groups=2, stride=[2], padding=[3], dilation=[2])),
    "3-d": ((1, 3, 4, 5, 6), (6, 3, 2, 3, 3), dict(stride=[1, 2, 1], padding=[1, 0, 1])),
    "transposed": ((2, 6, 5, 7), (6, 11, 3, 3), dict(transposed=True, groups=2, padding=[1])),
    "transposed window": (
        (1, 5, 4, 30),
        (5, 9, 3, 2),
        dict(
            transposed=True, stride=[2, 3], padding=[3, 0], dilation=[2, 1], output_padding=[1, 2]
        ),
    ),
    "transposed 3-d": ((1, 2, 3, 3, 4), (2, 3, 2, 2, 2), dict(transposed=True, stride=[2])),
    "no images": ((0, 2, 4, 4), (3, 2, 3, 3), {}),
    "no channels": ((2, 0, 4, 4), (3, 0, 3, 3), {}),
    "no outputs": ((2, 2, 4, 4), (0, 2, 3, 3), {}),
}


@pytest.mark.parametrize("name", CONVOLUTIONS)
@pytest.mark.parametrize("types", [("int8", "int8"), ("int16", "uint8")], ids="-".join)
def test_convolutions(front, types, name):
    shape, weight, settings = CONVOLUTIONS[name]
    check_convolution(front, types, shape, weight, **settings)

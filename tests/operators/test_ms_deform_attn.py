import functools

import jax
import numpy as np
import pytest
import torch
from reference.attention import result_and_gradients
from support.data import assert_close
from support.example import Operator
from support.exports import check_onnx
from support.fronts import FLOAT_TYPES
from support.torch_calls import Model

import torch_bridge
import xla_ops
from torch_bridge import ops

OP, TRAINED = "ms_deform_attn", (0, 2, 3)
SHAPES = [(6, 5), (3, 4), (1, 2)]


def make(images=2, queries=5, heads=2, depth=8, points=3, shapes=SHAPES, dtype=np.float64):
    rng, samples = np.random.default_rng(0), (images, queries, heads, len(shapes), points)
    value = rng.standard_normal((images, sum(h * w for h, w in shapes), heads, depth))
    arrays = value, rng.uniform(-0.3, 1.3, (*samples, 2)), rng.standard_normal(samples)
    value, locations, weights = (array.astype(dtype) for array in arrays)
    return [value, shapes, locations, weights]


def _with_shapes_as_an_array(rng, images, size):
    value, _, *samples = make(images, size, depth=4, points=2, shapes=[(3, 4), (2, 1)])
    return [rng.permuted(value), *map(rng.permuted, samples), np.int32([(3, 4), (2, 1)])]


@functools.partial(jax.jit, static_argnames="implementation")  # So that the shapes are traced.
def _attend_in_jax(value, at, weights, shapes, implementation=None):
    return xla_ops.ms_deform_attn(value, shapes, at, weights, implementation=implementation)


EXAMPLES = [
    Operator(
        f"{OP}-shapes",
        _with_shapes_as_an_array,
        _attend_in_jax,
        lambda value, at, weights, shapes: ops.ms_deform_attn(value, shapes, at, weights),
        (0, 1, 2),
        shared=(3,),
        onnx_node="GridSample",
    )
]


def check(front, args):
    got = front.call(OP, *args)
    grad = np.random.default_rng(1).standard_normal(got.shape).astype(args[0].dtype)
    expected, gradients = result_and_gradients(grad, *args)
    assert_close(got, expected, args[0].dtype)
    found = front.vjp(OP, grad, *args, wrt=TRAINED)
    for i, gradient, wanted in zip(TRAINED, found, gradients, strict=True):
        assert_close(gradient, wanted, args[i].dtype)


@pytest.mark.parametrize("dtype", FLOAT_TYPES, ids=str)
def test_float_types(front, dtype):
    check(front, make(dtype=dtype))


def test_each_depth_up_to_four_of_the_narrowest_vectors(front):
    for depth in range(1, 9):
        check(front, make(images=1, depth=depth))


@pytest.mark.parametrize(
    "dtypes", [("float16", "float32", "float16"), ("float64", "float32", "float16")]
)
def test_mixed_types(front, dtypes):
    args = make()
    for i, dtype in zip(TRAINED, dtypes, strict=True):
        args[i] = args[i].astype(dtype)
    check(front, args)


@pytest.mark.parametrize(
    "sizes",
    [
        dict(images=1, queries=70, heads=1, depth=32, points=4, dtype=np.float32),
        dict(heads=3, depth=1, points=7),
        dict(queries=2, depth=150, points=1, dtype=np.float32),
        dict(queries=1, depth=64, points=17, shapes=[(1, 1)], dtype=np.float32),
        dict(depth=16, shapes=[(2, 2)] * 16, points=2),
        dict(queries=70, depth=3, points=1, dtype=np.float16),
        dict(queries=19, depth=20, points=4, shapes=[(5, 6)], dtype=np.float32),
        dict(queries=7, depth=2, points=2, shapes=[(9, 8), (3, 2)]),
    ],
    ids=lambda sizes: f"depth{sizes['depth']}",
)
def test_sizes(front, sizes):
    check(front, make(**sizes))


@pytest.mark.parametrize("axis", ["images", "queries", "heads", "depth", "points"])
def test_empty_axes(front, axis):
    args = make(**{axis: 0}, dtype=np.float32)
    args[2].flat[:1] = np.nan
    got = front.call(OP, *args)
    assert got.shape == (*args[3].shape[:2], np.prod(args[0].shape[2:])) and not got.any()
    for i, gradient in zip(
        TRAINED, front.vjp(OP, np.ones_like(got), *args, wrt=TRAINED), strict=True
    ):
        np.testing.assert_array_equal(gradient, np.zeros_like(args[i]))


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_shapes_as_an_array(front, dtype):
    check(front, make(shapes=np.array(SHAPES, dtype), dtype=np.float32))


@pytest.mark.parametrize(
    "shapes",
    [
        [(6, 5), (3, 4), (1, 3)],
        [(6, 5), (3, 4), (1, 1)],
        [(-6, -5), (3, 4), (1, 2)],
        [(2**16, 2**16), (7, 6), (1, 2)],
    ],
    ids=["more", "fewer", "negative", "overflow"],
)
def test_an_array_of_wrong_shapes_raises_or_gives_nan(front, shapes):
    value, _, *samples = make(dtype=np.float32)
    args = value, np.int32(shapes), *samples
    if front.raises_on_bad_index:
        with pytest.raises(ValueError, match="add up to the 44 pixels of value, got"):
            front.call(OP, *args)
        return
    got = front.call(OP, *args)
    of_value, *of_samples = front.vjp(OP, np.ones_like(got), *args, wrt=TRAINED)
    assert not of_value.any() and all(np.isnan(x).all() for x in (got, *of_samples))


def test_each_mapped_element_may_have_its_own_shapes():
    value, _, *samples = make(dtype=np.float32)
    each = np.int32([SHAPES, np.flip(SHAPES), [(1, 1)] * 3])
    got = jax.vmap(lambda shapes: xla_ops.ms_deform_attn(value, shapes, *samples))(each)
    np.testing.assert_array_equal(
        got[:2], [xla_ops.ms_deform_attn(value, s, *samples) for s in each[:2]]
    )
    assert np.isnan(got[2]).all()


def layer(fine, coarse, at, weights):
    """As Deformable DETR builds its call."""
    shapes = torch.tensor([m.shape[2:] for m in (fine, coarse)], dtype=torch.long)
    starts = torch.cat([shapes.new_zeros(1), shapes.prod(1).cumsum(0)[:-1]])
    value = torch.cat([m.flatten(2) for m in (fine, coarse)], 2).mT.unflatten(2, (2, 4))
    return ops.MSDeformAttnFunction.apply(value, shapes, starts, at, weights, 64)


def layer_with_a_list(fine, coarse, at, weights):
    value = torch.cat([m.flatten(2) for m in (fine, coarse)], 2).mT.unflatten(2, (2, 4))
    return ops.ms_deform_attn(value, [m.shape[2:] for m in (fine, coarse)], at, weights)


def layer_inputs(side):
    shapes = (3, 8, side, side + 9), (3, 8, side + 3, side + 1), (3, 5, 2, 2, 3, 2), (3, 5, 2, 2, 3)
    return [*map(torch.rand, shapes)]


@pytest.mark.ci
@pytest.mark.parametrize("function", [layer, layer_with_a_list])
def test_one_graph_serves_every_image_size(function, tmp_path):
    torch.compiler.reset()
    compiled = torch.compile(function, dynamic=True, fullgraph=True, backend="aot_eager")
    for side, stance in ((10, "default"), (11, "fail_on_recompile"), (14, "fail_on_recompile")):
        inputs = layer_inputs(side)
        with torch.compiler.set_stance(stance):
            torch.testing.assert_close(compiled(*inputs), layer_with_a_list(*inputs))
    assert "GridSample" in check_onnx(tmp_path, function, layer_inputs(4), layer_inputs(7))
    converted, parameters = torch_bridge.to_jax(Model(function), (inputs,))
    assert_close(
        np.asarray(jax.jit(converted)(parameters, [x.numpy() for x in inputs])),
        function(*inputs).numpy(),
    )


def test_a_tensor_of_wrong_starts_is_refused():
    value, shapes, at, weights = map(torch.tensor, make())
    with pytest.raises(
        ValueError, match="value_level_start_index must be each level's first pixel"
    ):
        ops.MSDeformAttnFunction.apply(value, shapes, torch.tensor([0, 30, 41]), at, weights)


def one_sample_each(places):
    locations = np.float32(places).reshape(1, -1, 1, 1, 1, 2)
    value = np.float32([1, 2, 4, 8]).reshape(1, 4, 1, 1)
    return [value, [(2, 2)], locations, np.ones(locations.shape[:-1], np.float32)]


def test_whole_positions_have_right_hand_slopes(front):
    args = one_sample_each([[0.25, 0.25], [-0.25, 0.75], [0.75, 0.75]])
    assert front.call(OP, *args).ravel().tolist() == [1, 0, 8]
    _, slopes, _ = front.vjp(OP, np.ones((1, 3, 1), np.float32), *args, wrt=TRAINED)
    assert slopes.reshape(3, 2).tolist() == [[2, 6], [8, 0], [-16, -16]]


def test_nan_spoils_its_own_result_and_infinity_is_off_the_map(front):
    args = one_sample_each([[np.nan, 0.5], [9, np.nan], [np.inf, 0.5], [0.5, -3e38], [0.5, 0.5]])
    np.testing.assert_array_equal(front.call(OP, *args).ravel(), [np.nan, np.nan, 0, 0, 3.75])
    value, slopes, weights = front.vjp(OP, np.ones((1, 5, 1), np.float32), *args, wrt=TRAINED)
    assert value.ravel().tolist() == [0.25] * 4
    np.testing.assert_array_equal(slopes.ravel(), [*[np.nan] * 4, 0, 0, 0, 0, 5, 9])
    np.testing.assert_array_equal(weights.ravel(), [np.nan, np.nan, 0, 0, 3.75])


def test_a_pixel_that_no_sample_touches_does_not_leak(front):
    args = one_sample_each([[0.9, 0.9], [5, 5]])
    args[0][0, :3] = np.nan
    assert_close(front.call(OP, *args).ravel(), np.float32([8 * 0.7**2, 0]))


@pytest.mark.parametrize(
    ("position", "change", "words"),
    [
        (1, lambda _: [(6, 5), (3, 4), (1, 3)], "add up to the 44 pixels of value, got 45"),
        (1, lambda _: [(44, 1), (0, 4), (0, 2)], "sizes from 1 up"),
        (1, lambda _: [6, 5], r"list of \(height, width\)"),
        (1, lambda _: [(1, 1)] * 44, "1 to 16 pairs"),
        (0, lambda value: value[0], r"value must have shape \[B, S, M, D\]"),
        (2, lambda x: x[:, :, :, :2], r"sampling_locations must have shape \[2, Q, 2, 3, P, 2\]"),
        (3, lambda x: x[..., :2], r"attention_weights must have shape \[2, 5, 2, 3, 3\]"),
    ],
)
def test_bad_arguments(front, position, change, words):
    args = make()
    args[position] = change(args[position])
    with pytest.raises(ValueError, match=words):
        front.call(OP, *args)

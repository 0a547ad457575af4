"""`conv_general_dilated` is JAX's, under every transform, and runs our kernel where it can."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch
import xla_ops_ffi
from jax import lax
from support.data import assert_close, assert_same_bits, normal, torch_threads
from support.platforms import CPUS

import torch_bridge
import xla_ops

BOTH = xla_ops.conv_general_dilated, lax.conv_general_dilated


def drawn(seed):
    """Shapes reach several pieces, blocks of channels and every size of tile."""
    rng = np.random.default_rng(seed)
    rank, groups = rng.integers(1, 4), int(rng.choice([1, 1, 2, 7]))
    widths = [1, 1, 2, 3, 8, 21, 200 if groups == 1 and rank < 3 else 5]
    channels, outputs = rng.choice(widths, 2)
    kernel, steps, dilation = (rng.integers(1, end, rank).tolist() for end in (5, 4, 4))
    longest = [2500, 50, 10][rank - 1] if channels * outputs * groups < 300 else 8
    sides = [(k - 1) * d + rng.integers(1, longest) for k, d in zip(kernel, dilation, strict=True)]
    settings = dict(window_strides=steps, rhs_dilation=dilation, feature_group_count=groups)
    if seed % 3 == 0:
        settings |= dict(window_strides=[1] * rank, lhs_dilation=steps)
    reaches = np.multiply(np.subtract(kernel, 1), dilation) + (1 if seed % 3 == 0 else 3)
    settings["padding"] = [(int(rng.integers(r)), int(rng.integers(4))) for r in reaches]
    shapes = (rng.integers(1, 4), groups * channels, *sides), (groups * outputs, channels, *kernel)
    return settings, *(normal(rng, shape) for shape in shapes)


def with_gradients(function, input, weight):
    result, pull_back = jax.vjp(function, input, weight)
    cotangent = (jnp.arange(result.size) % 7 - 2.5).reshape(result.shape)
    return result, *pull_back(cotangent.astype(result.dtype))


def exactly(function, *arrays):
    with jax.enable_x64():
        return jax.tree.map(np.asarray, jax.jit(function)(*(np.float64(x) for x in arrays)))


def kernels_in(function, *arrays):
    return jax.jit(function).lower(*arrays).as_text().count("@xla_ops_convolution")


@pytest.mark.cases(quick=4)
@pytest.mark.parametrize("seed", range(24))
def test_values_and_gradients_are_xlas(seed):
    settings, *arrays = drawn(seed)
    dtype = np.dtype([np.float32, np.float64, jnp.bfloat16, np.float32, np.float16][seed % 5])
    arrays = [x.astype(dtype) for x in arrays]
    ours, xlas = (functools.partial(with_gradients, functools.partial(f, **settings)) for f in BOTH)
    expected = exactly(xlas, *arrays)
    with jax.enable_x64(dtype == np.float64):
        assert kernels_in(ours, *arrays) == 3
        compiled = jax.jit(ours)
        for cpu in CPUS:
            with cpu.active():
                got = [*map(np.asarray, compiled(*arrays))]
            jax.tree.map(lambda a, b: assert_close(a, b, dtype), got, [*expected])


@pytest.mark.parametrize("shapes", [(2, 200, 200, 1), (3, 40, 8, 8), (1, 96, 96, 96)], ids=str)
def test_any_number_of_threads_gives_the_same_bits(shapes):
    (images, channels, outputs, groups), rng = shapes, np.random.default_rng(0)
    sizes = (images, channels, 1, 30, 41), (outputs, channels // groups, 1, 3, 3)
    arrays = [torch.from_numpy(normal(rng, s)) for s in (*sizes, (images, outputs, 1, 15, 21))]
    axes = {"stride": (1, 2, 2), "pad": (0, 1, 1), "dilation": (1, 1, 1)}
    attributes = {
        f"{k}_{a}": np.int64(n) for k in axes for a, n in zip("dhw", axes[k], strict=True)
    }
    for i, name in enumerate(["_input", "_weight", ""]):
        handler = xla_ops_ffi.handlers()["cpu"][f"xla_ops_convolution{name}_v1"]
        call = torch_bridge.ffi_call(handler, jax.ShapeDtypeStruct(arrays[i].shape, "float32"))
        results = []
        for threads in (1, 7):
            with torch_threads(threads):
                operands = arrays[:i] + arrays[i + 1 :]
                results.append(call(*operands, groups=np.int64(groups), **attributes).numpy())
        assert_same_bits(*results)
        with pytest.raises(ValueError, match="shape"):
            call(*operands, groups=np.int64(2 if groups != 1 else 4), **attributes)


def as_flax_calls(function):
    layout = "NHWC", "HWIO", "NHWC"
    return lambda x, w: function(x, w, (2, 1), "SAME", None, None, layout, 3)


def second_derivative(f, x, w):
    return jax.hessian(lambda x, w: jnp.sin(f(x, w)).sum(), (0, 1))(x[:1, :3, :2], w)


TRANSFORMS = {
    "eager": lambda f, x, w: f(x, w),
    "jvp": lambda f, x, w: jax.jvp(f, (x, w), (x[::-1], w[::-1])),
    "hessian": second_derivative,
    "vmap of images": lambda f, x, w: jax.vmap(f, (2, None))(jnp.stack([x, 2 * x], 2), w),
    "vmap of weights": lambda f, x, w: jax.vmap(f, (None, 1))(x, jnp.stack([w, -w], 1)),
    "each example": lambda f, x, w: jax.vmap(lambda x: with_gradients(f, x[None], w))(x),
    "checkpoint": lambda f, x, w: with_gradients(jax.checkpoint(f), x, w),
    "export": lambda f, x, w: jax.export.export(jax.jit(functools.partial(with_gradients, f)))(
        x, w
    ).call(x, w),
}


def nhwc_arrays():
    rng = np.random.default_rng(0)
    return jnp.array(normal(rng, (2, 7, 6, 6))), jnp.array(normal(rng, (3, 2, 2, 3)))


@pytest.fixture
def flax_arrays():
    return nhwc_arrays()


@pytest.mark.cases(quick=1)
@pytest.mark.parametrize("name", TRANSFORMS)
def test_transforms(flax_arrays, name):
    got, expected = (TRANSFORMS[name](as_flax_calls(f), *flax_arrays) for f in BOTH)
    jax.tree.map(lambda a, b: assert_close(np.asarray(a), np.asarray(b)), got, expected)


def check_sharded(kind):
    mesh = jax.make_mesh((2,), ("images",), (getattr(jax.sharding.AxisType, kind),))
    x, w = nhwc_arrays()
    with jax.set_mesh(mesh):
        got = jax.jit(as_flax_calls(BOTH[0]))(jax.device_put(x, jax.P("images")), w)
    assert got.sharding.shard_shape(got.shape)[0] == 1
    assert_close(np.asarray(got), np.asarray(as_flax_calls(BOTH[1])(x, w)))


@pytest.mark.parametrize("kind", ["Auto", "Explicit"])
def test_sharded_images_stay_sharded(in_other_process, kind):
    in_other_process(check_sharded, kind)


def test_other_platforms_get_xlas_own(flax_arrays):
    step = jax.jit(functools.partial(with_gradients, as_flax_calls(BOTH[0])))
    text = step.trace(*flax_arrays).lower(lowering_platforms=("cuda",)).as_text()
    assert text.count("stablehlo.convolution") == 3 and "custom_call" not in text


@pytest.mark.parametrize(
    "dtype, shape, settings",
    [
        ("int32", (2, 4, 5), {}),
        ("complex64", (2, 4, 5), {}),
        ("bfloat16", (2, 4, 5), dict(preferred_element_type="float32")),
        ("float32", (0, 4, 5), {}),
        ("float32", (2, 4, 5), dict(batch_group_count=2)),
        ("float32", (2, 4, 5), dict(padding=[(-1, 0)])),
        ("float32", (2, 4, 5), dict(padding=[(4, 0)], lhs_dilation=[2])),
        ("float32", (2, 4, 5), dict(window_strides=[2], lhs_dilation=[3])),
    ],
)
def test_what_the_kernel_does_not_serve_is_left_to_xla(dtype, shape, settings):
    arrays = [
        (np.arange(np.prod(s)) % 5).reshape(s).astype(jnp.dtype(dtype)) for s in (shape, (6, 4, 3))
    ]
    settings = dict(window_strides=[1], padding=[(1, 1)]) | settings
    ours, xlas = (functools.partial(f, **settings) for f in BOTH)
    assert kernels_in(ours, *arrays) == 0
    np.testing.assert_array_equal(ours(*arrays), xlas(*arrays), strict=True)


def test_a_bad_call_gets_jaxs_error(flax_arrays):
    with pytest.raises(ValueError, match="feature"):
        xla_ops.conv_general_dilated(*flax_arrays, (1, 1), "SAME")


def test_a_flax_layer_takes_it(flax_arrays):
    nnx = pytest.importorskip("flax.nnx")
    ours, xlas = (
        nnx.Conv(6, 6, (3, 3), feature_group_count=6, conv_general_dilated=f, rngs=nnx.Rngs(0))
        for f in BOTH
    )
    assert kernels_in(lambda x: ours(x), flax_arrays[0]) == 1
    assert_close(*(np.asarray(layer(flax_arrays[0])) for layer in (ours, xlas)))


def test_a_converted_model_runs_it():
    model = torch.nn.Sequential(
        torch.nn.Conv2d(4, 8, 3, groups=4), torch.nn.ConvTranspose2d(8, 2, 3, 2, 1, 1, groups=2)
    )
    images = torch.randn(2, 4, 9, 9)
    function, params = torch_bridge.to_jax(model, images, verify=True)
    assert kernels_in(function, params, images.numpy()) == 2

"""Every operator under JAX's transforms. Those that need several devices are in test_sharding."""

import functools
import re
import warnings

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import xla_ops_ffi
from jax.test_util import check_grads
from support.data import assert_close
from support.operators import argument_subsets, each_operator, stacked_inputs

import xla_ops
from xla_ops.extend.installation import warn_once

each_implementation = pytest.mark.parametrize("implementation", ["ffi", "xla"])


@pytest.fixture(autouse=True)
def wide_types_and_strict_promotion():
    with jax.enable_x64(), jax.numpy_rank_promotion("raise"), jax.numpy_dtype_promotion("strict"):
        yield


def assert_trees_close(got, expected):
    for a, b in zip(jax.tree.leaves(got), jax.tree.leaves(expected), strict=True):
        if jnp.issubdtype(b.dtype, jnp.floating):
            assert_close(np.asarray(a), np.asarray(b))
        else:
            np.testing.assert_array_equal(a, b)


def with_gradients(op, function):
    """The result, and the gradients of a loss that is not linear in it."""

    def both(*arrays):
        if not op.trained:
            return function(*arrays), ()
        of_trained, trained = op.of_trained(function, arrays)
        result, pullback = jax.vjp(of_trained, *trained)
        return result, pullback(jnp.cos(result))

    return both


def kernel_calls(lowered):
    return re.findall(r"custom_call @(xla_ops_\w+)", lowered.as_text())


def lowered_for(platform, function, arrays):
    return jax.jit(function).trace(*arrays).lower(lowering_platforms=(platform,))


@pytest.mark.cases(quick=3)
@each_operator("jax")
def test_jit_scan_and_checkpoint(op):
    calls, stacked = stacked_inputs(op, [True] * len(op.arrays()))

    def scanned(*arrays):
        return jax.lax.scan(lambda _, xs: (None, jax.checkpoint(op.jax)(*xs)), None, arrays)[1]

    got = jax.jit(with_gradients(op, scanned))(*[array.swapaxes(0, 1) for array in stacked])
    expected = [with_gradients(op, op.jax)(*arrays) for arrays in calls]
    assert_trees_close(got, jax.tree.map(lambda *xs: np.stack(xs), *expected))


def curved(op, implementation, **sizes):
    """A function of the trained arguments with no linear stretch before or after the operator."""
    operator = functools.partial(op.jax, implementation=implementation)
    function, trained = op.of_trained(operator, op.arrays(**sizes))
    return (lambda *xs: jnp.sin(function(*map(jnp.sin, xs))).sum()), trained


def directional(function, mode):
    """The derivative along one fixed direction, as another function of the same arguments."""

    def derivative(*xs):
        steps = tuple(np.random.default_rng(x.size).standard_normal(x.shape) for x in xs)
        if mode == "f":
            return jax.jvp(function, xs, steps)[1]
        return sum(map(jnp.vdot, jax.grad(function, range(len(xs)))(*xs), steps))

    return derivative


@pytest.mark.cases(quick=1, ci=2)
@each_operator("jax", "trained")
def test_reverse_mode_of_any_order(op):
    function, trained = curved(op, "ffi")
    for _ in range(3):
        check_grads(jax.jit(function), trained, order=1, modes=["rev"], eps=1e-6)
        function = directional(function, "r")


@pytest.mark.cases(quick=1, ci=2)
@each_operator("jax", "trained")
@each_implementation
def test_both_modes_in_any_order(op, implementation):
    def second_derivative(implementation, modes):
        function, trained = curved(op, implementation)
        return jax.jit(functools.reduce(directional, modes, function))(*trained)

    expected = second_derivative("ffi", "rr")
    assert expected != 0
    for modes in ("rr", "rf", "fr", "ff")[implementation == "ffi" :]:
        np.testing.assert_allclose(second_derivative(implementation, modes), expected, rtol=1e-11)


@pytest.mark.cases(quick=1, ci=2)
@each_operator("jax", "trained")
def test_a_hessian_through_scan(op):
    function, trained = curved(op, None)

    def looped(*xs):
        return jax.lax.scan(lambda c, _: (function(*(c * x for x in xs)), None), 1.0, length=1)[0]

    second = [directional(directional(f, "r"), "f") for f in (looped, function)]
    np.testing.assert_allclose(*(jax.jit(f)(*trained) for f in second), rtol=1e-11)


@pytest.mark.cases(quick=1, ci=2)
@each_operator("jax", "trained")
def test_a_linearized_call_can_be_mapped_and_transposed(op):
    function, trained = curved(op, None)

    def gradients(*xs):
        linear = jax.vmap(jax.linearize(function, *xs)[1])
        return jax.linear_transpose(linear, *(x[None] for x in xs))(np.ones(1))

    expected = jax.jit(jax.grad(function, range(len(trained))))(*trained)
    assert_trees_close(jax.jit(gradients)(*trained), [x[None] for x in expected])


@pytest.mark.cases(quick=1, ci=2)
@each_operator("jax")
def test_vmap_over_any_arguments_is_one_call(op):
    function = with_gradients(op, op.jax)
    for mask in argument_subsets(len(op.arrays())):
        calls, stacked = stacked_inputs(op, mask)
        mapped = jax.jit(jax.vmap(function, [1 if m else None for m in mask]))
        expected = jax.tree.map(lambda *xs: np.stack(xs), *[function(*xs) for xs in calls])
        assert_trees_close(mapped(*stacked), expected)
        lowered = mapped.lower(*stacked)
        assert kernel_calls(lowered) == kernel_calls(jax.jit(function).lower(*calls[0])) != []
        assert "stablehlo.while" not in lowered.as_text()


@pytest.mark.cases(quick=1, ci=2)
@each_operator("jax")
@each_implementation
def test_nested_vmap(op, implementation):
    """The first argument varies along one axis and the second along the other, in either order."""
    draws = [op.arrays(seed) for seed in range(3)]
    firsts, seconds = np.stack([d[0] for d in draws]), np.stack([d[1] for d in draws[:2]])

    def function(first, second, implementation=implementation):
        call = functools.partial(op.jax, implementation=implementation)
        return with_gradients(op, call)(first, second, *draws[0][2:])

    grid = [function(first, second, "ffi") for first in firsts for second in seconds]
    expected = jax.tree.map(lambda *xs: np.stack(xs).reshape(3, 2, *xs[0].shape), *grid)
    for nested in (
        jax.vmap(jax.vmap(function, (None, 0)), (0, None)),
        jax.vmap(jax.vmap(function, (0, None)), (None, 0), 1),
    ):
        assert_trees_close(jax.jit(nested)(firsts, seconds), expected)


def test_vmap_over_boxes_does_not_copy_the_map():
    features, rois = np.ones((1, 8, 64, 64), np.float32), np.zeros((50, 2, 5), np.float32)
    pool = jax.vmap(lambda x, rois: xla_ops.roi_align(x, rois, 1), (None, 0))
    assert temporary_bytes(pool, features.shape, rois.shape) < features.nbytes


def run_exported(serialized, arrays):
    return jax.tree.map(np.asarray, jax.export.deserialize(serialized).call(*arrays))


@pytest.mark.cases(quick=1, ci=2)
@each_operator("jax")
def test_export_with_a_symbolic_batch(op, in_other_process):
    arrays = op.arrays(images=3, dtype=np.float32)
    images, boxes = jax.export.symbolic_shape("n, k")
    other = op.arrays(images=4)
    specs = [
        jax.ShapeDtypeStruct(
            a.shape if a.shape == b.shape else (boxes if i in op.shared else images, *a.shape[1:]),
            a.dtype,
        )
        for i, (a, b) in enumerate(zip(arrays, other, strict=True))
    ]
    with jax.enable_x64(False):
        for name in ("ffi", "xla"):
            function = jax.jit(with_gradients(op, functools.partial(op.jax, implementation=name)))
            checks = xla_ops.disabled_export_checks() if name == "ffi" else []
            exported = jax.export.export(function, disabled_checks=checks)(*specs)
            got = in_other_process(run_exported, exported.serialize(), arrays)
            assert_trees_close(got, with_gradients(op, op.jax)(*arrays))


@pytest.mark.cases(quick=1, ci=2)
@each_operator("jax")
def test_the_platform_decides_the_implementation(op):
    arrays = op.arrays(dtype=np.float32)

    def lowered(platform, implementation):
        function = functools.partial(op.jax, implementation=implementation)
        return lowered_for(platform, with_gradients(op, function), arrays)

    assert kernel_calls(lowered("cpu", None))
    assert not kernel_calls(lowered("cpu", "xla"))
    assert "custom_call" not in lowered("tpu", None).as_text()
    with pytest.raises(NotImplementedError, match=r"has kernels for cpu.*not for tpu"):
        lowered("tpu", "ffi")
    with pytest.raises(ValueError, match=r"implementation must be None, .*'cudnn'"):
        lowered("cpu", "cudnn")


@pytest.mark.cases(quick=1, ci=2)
@pytest.mark.skipif("cuda" in xla_ops_ffi.handlers(), reason="needs a build without CUDA")
def test_a_gpu_without_kernels_gets_the_portable_form_and_one_warning():
    def warnings_of(**keywords):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            arrays = np.ones((3, 4)), np.ones(3)
            assert not kernel_calls(
                lowered_for("cuda", lambda *xs: xla_ops.nms(*xs, 0.5, **keywords), arrays)
            )
        return [str(warning.message) for warning in caught]

    warn_once.cache_clear()
    assert warnings_of(implementation="xla") == []
    (message,) = warnings_of()
    assert "built without CUDA" in message
    assert warnings_of(max_output_size=2) == []


def temporary_bytes(function, *shapes):
    specs = [jax.ShapeDtypeStruct(shape, np.float32) for shape in shapes]
    return jax.jit(function).lower(*specs).compile().memory_analysis().temp_size_in_bytes


def test_portable_nms_needs_linear_memory():
    function = functools.partial(xla_ops.nms, iou_threshold=0.5, implementation="xla")
    assert temporary_bytes(function, (10**6, 4), (10**6,)) < 64 * 10**6


@pytest.mark.cases(quick=1, ci=2)
@pytest.mark.parametrize("name", ["roi_align", "roi_pool", "ps_roi_align", "ps_roi_pool"])
def test_portable_pooling_needs_memory_for_its_arrays_alone(name):
    def loss(features, rois):
        return jnp.square(getattr(xla_ops, name)(features, rois, 7, implementation="xla")).sum()

    arrays = 4 * 245 * (200 * 300 + 2000 * 49)
    # roi_pool also keeps an index for each result, with three parts while it scatters.
    copies = 6 if name == "roi_pool" else 3
    assert temporary_bytes(jax.grad(loss), (1, 245, 200, 300), (2000, 5)) < copies * arrays


def test_portable_deform_conv_holds_no_sample_for_every_tap():
    def loss(*arrays):
        return jnp.square(xla_ops.deform_conv2d(*arrays, padding=2, implementation="xla")).sum()

    shapes = (2, 128, 100, 100), (2, 50, 100, 100), (128, 128, 5, 5)
    every_sample = 4 * 25 * np.prod(shapes[0])
    assert temporary_bytes(jax.grad(loss, (0, 1, 2)), *shapes) < every_sample / 2


@pytest.mark.cases(quick=1, ci=2)
@pytest.mark.parametrize("name", ["roi_align", "roi_pool", "ps_roi_pool"])
@pytest.mark.parametrize("bins", [3, 7])
def test_portable_geometry_is_exact_under_jit(name, bins):
    """Lengths that are multiples of the bins show a division that was not exactly rounded."""
    features = np.random.default_rng(0).standard_normal((1, bins, 2, 200), np.float32)
    rois = np.float32([[0, x, 0, x + length, 1] for length in range(1, 400) for x in (0, 2, -2.5)])

    def pooled(implementation):
        function = functools.partial(getattr(xla_ops, name), implementation=implementation)
        return jax.jit(lambda *xs: function(*xs, (1, bins), 0.5))(features, rois)

    assert_trees_close(pooled("xla"), pooled("ffi"))

"""Every operator on four CPU devices. Their number is fixed at start-up, hence the new process."""

import functools
import re

import jax
import jax.numpy as jnp
import pytest
from jax.sharding import AxisType, NamedSharding, PartitionSpec
from support.operators import each_operator, operator_named
from test_jax_transforms import assert_trees_close, with_gradients

DEVICES = 4
SPLIT, WHOLE = PartitionSpec("batch"), PartitionSpec()


def mesh_of(kind):
    return jax.make_mesh((DEVICES,), ("batch",), (kind,))


def check(name, mode, implementation):
    op = operator_named(name)
    arrays = op.arrays(images=2 * DEVICES)
    specs = tuple(WHOLE if i in op.shared else SPLIT for i in range(len(arrays)))
    function, reference = functools.partial(op.jax, implementation=implementation), op.jax
    mesh = mesh_of(AxisType.Explicit if "explicit" in mode else AxisType.Auto)
    if "vmap" in mode:
        axes = [0 if spec == SPLIT else None for spec in specs]
        arrays = [
            a if axis is None else a.reshape(DEVICES, 2, *a.shape[1:])
            for a, axis in zip(arrays, axes, strict=True)
        ]
        function, reference = jax.vmap(function, axes), jax.vmap(reference, axes)
    if "shard_map" in mode:
        function = jax.shard_map(function, mesh=mesh, in_specs=specs, out_specs=SPLIT)
    expected = with_gradients(op, reference)(*arrays)
    with jax.set_mesh(mesh):
        placed = [
            jax.device_put(a, NamedSharding(mesh, spec))
            for a, spec in zip(arrays, specs, strict=True)
        ]
        compiled = jax.jit(with_gradients(op, function)).lower(*placed).compile()
        got = compiled(*placed)
    assert_trees_close(got, expected)
    assert got[0].sharding.is_equivalent_to(NamedSharding(mesh, SPLIT), got[0].ndim)
    assert not re.search("all-gather|all-to-all|collective-permute", compiled.as_text())
    if implementation == "ffi" and not set(op.shared) & set(op.trained):
        assert "all-reduce" not in compiled.as_text()


def check_shared_map():
    """Each device has boxes of its own on the same map, whose gradient is the sum over devices."""
    op = operator_named("roi_align-rois")
    features, rois = op.arrays(size=DEVICES)
    rois = rois[:-1]
    expected = with_gradients(op, op.jax)(features, rois)
    split = jax.shard_map(
        op.jax, mesh=mesh_of(AxisType.Auto), in_specs=(WHOLE, SPLIT), out_specs=SPLIT
    )
    assert_trees_close(with_gradients(op, split)(features, rois), expected)

    def mapped(features, rois):
        return jnp.reshape(jax.vmap(op.jax, (None, 0))(features, rois), expected[0].shape)

    for kind in (AxisType.Auto, AxisType.Explicit):
        with jax.set_mesh(mesh_of(kind)):
            placed = (
                jax.device_put(features, WHOLE),
                jax.device_put(rois.reshape(DEVICES, -1, 5), SPLIT),
            )
            assert_trees_close(jax.jit(with_gradients(op, mapped))(*placed), expected)


def check_other_axes():
    """A split that the kernel cannot follow costs a gather, and the values are still right."""
    op = operator_named("roi_align")
    features, boxes = op.arrays()
    expected = with_gradients(op, op.jax)(features, boxes)
    for kind in (AxisType.Auto, AxisType.Explicit):
        with jax.set_mesh(mesh_of(kind)):
            placed = jax.device_put(features, PartitionSpec(None, None, "batch"))
            assert_trees_close(jax.jit(with_gradients(op, op.jax))(placed, boxes), expected)


def check_two_mesh_axes():
    """The images are split over some of the devices, under `jit` and within `shard_map`."""
    op = operator_named("deform_conv2d")
    arrays = op.arrays(images=4)
    expected = with_gradients(op, op.jax)(*arrays)
    mesh = jax.make_mesh((2, 2), ("batch", "other"), (AxisType.Auto,) * 2)
    specs = tuple(WHOLE if i in op.shared else SPLIT for i in range(len(arrays)))
    partly = jax.shard_map(op.jax, mesh=mesh, in_specs=specs, out_specs=SPLIT, axis_names={"batch"})
    with jax.set_mesh(mesh):
        placed = jax.device_put(tuple(arrays), specs)
        for function in (op.jax, partly):
            compiled = jax.jit(with_gradients(op, function)).lower(*placed).compile()
            assert_trees_close(compiled(*placed), expected)
            assert "all-gather" not in compiled.as_text()


def in_float64(function, *args):
    with jax.enable_x64():
        function(*args)


@pytest.mark.cases(quick=1, ci=10)
@each_operator("jax", "splits")
@pytest.mark.parametrize("mode", ["auto", "explicit", "shard_map", "auto vmap", "explicit vmap"])
def test_splitting_the_batch_needs_no_gather(in_other_process, op, mode):
    for implementation in ("ffi",) if "vmap" in mode else ("ffi", "xla"):
        in_other_process(in_float64, check, op.name, mode, implementation)


@pytest.mark.cases(quick=1, ci=10)
@pytest.mark.parametrize(
    "call", [check_shared_map, check_other_axes, check_two_mesh_axes], ids=lambda f: f.__name__
)
def test_other_splits_give_right_values(in_other_process, call):
    in_other_process(in_float64, call)

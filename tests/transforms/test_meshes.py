"""The plain JAX functions and converted modules, with the batch split over four CPU devices."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch
from jax.sharding import AxisType
from support.operators import OPERATORS
from test_sharding import SPLIT, WHOLE, mesh_of
from torch import nn

import torch_bridge
import xla_ops
from torch_bridge import ops

RNG = np.random.default_rng(0)


def uniform(*shape):
    return RNG.random(shape, np.float32)


def boxes(*shape):
    return 9 * uniform(*shape, 4).cumsum(-1)


IDS = RNG.integers(3, size=(4, 3), dtype=np.int32)
VALID = np.array([[1, 1, 1], [1, 0, 0], [0, 0, 0], [1, 1, 0]], bool)
SET = uniform(4, 5, 4), uniform(4, 5, 4), IDS, uniform(4, 3, 4), VALID
ANCHORS, ROTATED = boxes(3), uniform(2, 5)
# (function, *arrays), with the batch first in each.
CALLS = {
    "affine_grid": (lambda x: xla_ops.affine_grid(x, (4, 1, 3, 4)), uniform(4, 2, 3)),
    "balanced_sample": (lambda x: xla_ops.balanced_sample(jax.random.key(0), x, 2, 0.5), IDS - 1),
    "box_area": (xla_ops.box_area, boxes(4, 3)),
    "box_convert": (lambda x: xla_ops.box_convert(x, "cxcywhr", "xyxyxyxy"), uniform(4, 5)),
    "box_iou_rotated": (lambda x: xla_ops.box_iou_rotated(x, ROTATED), uniform(4, 5)),
    "clip_boxes_to_image": (lambda x: xla_ops.clip_boxes_to_image(x, (5, 9)), boxes(4, 3)),
    "conv_general_dilated": (
        lambda x: xla_ops.conv_general_dilated(x, ANCHORS[:, None, None] / 9, (1, 1), "SAME"),
        uniform(4, 1, 3, 5),
    ),
    "decode_boxes": (lambda x: xla_ops.decode_boxes(x, ANCHORS), uniform(4, 3, 8)),
    "grid_anchors": (lambda x: xla_ops.box_iou(x, xla_ops.grid_anchors(9, [2], [8])), boxes(4, 3)),
    "mask_iou": (lambda x: xla_ops.mask_iou(x, x), uniform(4, 2, 5, 5) > 0.5),
    "masks_to_boxes": (xla_ops.masks_to_boxes, uniform(4, 5, 5) > 0.7),
    "match_boxes": (lambda x: xla_ops.match_boxes(x, 0.7, 0.3, True), uniform(4, 3, 6)),
    "nms": (lambda x, s: xla_ops.nms(x, s, 0.3).take(x), boxes(4, 6), uniform(4, 6)),
    "set_loss": (xla_ops.set_loss, *SET),
    "sigmoid_focal_loss": (xla_ops.sigmoid_focal_loss, uniform(4, 3), uniform(4, 3)),
}
for _name in ("encode_boxes", *(n for n in xla_ops.__all__ if n.endswith(("_iou", "_iou_loss")))):
    CALLS.setdefault(_name, (functools.partial(getattr(xla_ops, _name), ANCHORS), boxes(4, 3)))


class Indexing(nn.Module):
    def __init__(self):
        super().__init__()
        self.table, self.layer = nn.Embedding(3, 4), nn.TransformerEncoderLayer(4, 2, 8, 0.0)

    def forward(self, ids, corners):
        x = self.layer(self.table(ids).transpose(0, 1)).transpose(0, 1)
        noise = torch.rand(3, 4)[ids]
        pooled = ops.roi_align(x[:, None], corners, 2)
        return (
            x[torch.arange(4), ids[:, 0]],
            x[..., 0].scatter_add(1, ids, x[..., 1]),
            noise,
            pooled,
        )


def with_gradients(function):
    def loss(*arrays):
        floats = (x for x in jax.tree.leaves(function(*arrays)) if x.dtype.kind == "f")
        return sum((jnp.sin(x).sum() for x in floats), 0.0), function(*arrays)

    def both(first, *rest):
        if jax.tree.leaves(first)[0].dtype.kind != "f":
            return function(first, *rest)
        return jax.grad(loss, has_aux=True)(first, *rest)

    return jax.jit(both)


def assert_same(got, expected):
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, 1e-4, 1e-5), got, expected)


def check_function(name):
    function, *arrays = CALLS[name]
    expected = with_gradients(function)(*arrays)
    for kind in (AxisType.Auto, AxisType.Explicit):
        with jax.set_mesh(mesh_of(kind)):
            assert_same(with_gradients(function)(*jax.device_put(arrays, SPLIT)), expected)


@pytest.mark.cases(quick=["balanced_sample"])
@pytest.mark.parametrize("name", CALLS)
def test_a_function_on_both_kinds_of_mesh(in_other_process, name):
    in_other_process(check_function, name)


def test_no_public_function_is_left_out():
    examples = {op.name.partition("-")[0].removeprefix("padded_") for op in OPERATORS}
    functions = {name for name in xla_ops.__all__ if name.islower()}
    functions -= {"disabled_export_checks", "runtime_library"}
    assert functions <= examples | set(CALLS)


def check_module():
    batch = IDS, boxes(4, 2) / 9
    example = torch.tensor(IDS).long(), torch.tensor(batch[1])
    converted, params = torch_bridge.to_jax(Indexing(), example)

    def function(params, key, *batch):
        return converted(params, *batch, key=key)

    args = params, jax.random.key(0)
    expected, mesh = with_gradients(function)(*args, *batch), mesh_of(AxisType.Explicit)
    placed = (
        *jax.device_put(args, jax.NamedSharding(mesh, WHOLE)),
        *jax.device_put(batch, jax.NamedSharding(mesh, SPLIT)),
    )
    assert_same(jax.jit(function)(*placed), expected[1])
    with jax.set_mesh(mesh):
        assert_same(got := with_gradients(function)(*placed), expected)
    assert jax.typeof(got[1][0]).sharding.spec[0] == "batch"


@pytest.mark.ci
def test_a_converted_module_on_explicit_axes(in_other_process):
    in_other_process(check_module)


def check_set_loss(how):
    def total(scale, logits, found, *targets, **options):
        return sum(xla_ops.set_loss(scale * logits, scale * found, *targets, **options).values())

    def step(*batch, **options):
        return jax.lax.pmean(jax.value_and_grad(total)(1.0, *batch, **options), "batch")

    expected, images = jax.jit(jax.value_and_grad(total))(1.0, *SET), [x[:, None] for x in SET]
    mapped = functools.partial(jax.shard_map, mesh=mesh_of(AxisType.Explicit), in_specs=SPLIT)
    if how == "pmap":
        got = jax.pmap(step, "batch")(*images)
    elif how == "vmap":
        got = jax.jit(jax.vmap(functools.partial(step, axis_name="batch"), axis_name="batch"))(
            *images
        )
    elif how == "each its own":
        each = mapped(lambda *xs: total(1.0, *xs, axis_name=())[None], out_specs=SPLIT)
        got = jax.jit(each)(*jax.device_put(SET, jax.NamedSharding(mapped.keywords["mesh"], SPLIT)))
        expected = jax.jit(jax.vmap(functools.partial(total, 1.0)))(*images)
    else:
        with jax.set_mesh(mapped.keywords["mesh"]):
            function = mapped(step, out_specs=WHOLE, check_vma=how == "shard_map")
            got = jax.jit(function)(*jax.device_put(SET, SPLIT))
    assert_same(got, expected)


@pytest.mark.cases(quick=["shard_map"])
@pytest.mark.parametrize("how", ["shard_map", "unchecked", "pmap", "vmap", "each its own"])
def test_set_loss_is_that_of_the_whole_batch(in_other_process, how):
    in_other_process(check_set_loss, how)

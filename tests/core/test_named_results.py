"""The padded results unpack and cross every transform, and cannot be mistaken for an index."""

import copy
import io
import pickle
from unittest import mock

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch
from support.torch_calls import Model
from torch.fx.experimental.proxy_tensor import make_fx
from torch.nn.parallel import scatter_gather
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint
from torch.utils.data import default_collate

import torch_bridge
import xla_ops
from torch_bridge import ops

BOXES = np.float32([[0, 0, 10, 10], [1, 1, 10, 10], [20, 20, 30, 30]])
SCORES = np.float32([0.8, 0.9, 0.7])
TENSORS = [torch.from_numpy(BOXES), torch.from_numpy(SCORES)]
CALLS = {
    "nms": lambda f, boxes, scores: f(boxes, scores, 0.5),
    "soft_nms": lambda f, boxes, scores: f(boxes, scores),
    "multiclass_nms": lambda f, boxes, scores: f(boxes, scores[:, None], 0.5, max_output_size=3),
    "linear_sum_assignment": lambda f, boxes, _: f(boxes),
    "ball_query": lambda f, boxes, _: f(boxes[:, :3], boxes[:, :3], 2.0, 2),
    "knn": lambda f, boxes, _: f(boxes[:, :3], boxes[:, 1:], 2),
    "voxelize": lambda f, boxes, _: f(boxes, (9, 9, 9), (0, 0, 0, 36, 36, 36), 2, 3),
}
each_result = pytest.mark.parametrize("name", CALLS)


def in_jax(name):
    return lambda *arrays: CALLS[name](getattr(xla_ops, name), *arrays)


def in_torch(name):
    function = getattr(ops, f"padded_{name}" if name in ("nms", "soft_nms") else name)
    return lambda *tensors: CALLS[name](function, *tensors)


def assert_same(got, expected):
    assert got._fields == expected._fields
    for a, b in zip(got, expected, strict=True):
        np.testing.assert_allclose(a, b, rtol=1e-6)


@each_result
@pytest.mark.parametrize("xp", [np, jnp, torch], ids=lambda xp: xp.__name__)
def test_it_is_no_index(name, xp):
    result = in_torch(name)(*TENSORS) if xp is torch else in_jax(name)(BOXES, SCORES)
    array = xp.zeros((4,) * 5)
    if isinstance(result, tuple):  # Its floats are refused.
        with pytest.raises(IndexError, match="tensors used as indices must be"):
            array[result]
        return
    for index in (result, (result, slice(None)), (slice(None), result)):
        with pytest.raises((TypeError, IndexError), match=type(result).__name__):
            array[index]
    if xp is not jnp:
        with pytest.raises(TypeError, match="is no index"):
            array[result] = 1


@each_result
def test_its_fields_do_not_pass_for_its_rows(name):
    for result in (in_jax(name)(BOXES, SCORES), in_torch(name)(*TENSORS)):
        if not isinstance(result, tuple):
            for habit in (len, lambda kept: kept[:100]):
                with pytest.raises(TypeError, match="is no index and no array"):
                    habit(result)


@each_result
def test_it_unpacks_and_has_fields(name):
    for result in (in_jax(name)(BOXES, SCORES), in_torch(name)(*TENSORS)):
        (first, *_, last), field = result, result._fields[-1]
        assert first is result[0] is getattr(result, result._fields[0])
        assert last is getattr(result, field) and result._replace(**{field: 7})[-1] == 7
        assert repr(result).endswith(f"{field}={last!r})")
        for same in (pickle.loads(pickle.dumps(result)), copy.deepcopy(result)):
            assert_same(same, result)


def test_a_pickle_of_the_named_tuple_opens():
    stored = b"\x80\x02cxla_ops._ops.nms\nNmsResult\nK\x01K\x02\x86\x81."
    assert pickle.loads(stored)._asdict() == {"indices": 1, "count": 2}


@pytest.mark.cases(quick=2)
@each_result
def test_a_jax_program_that_returns_it_is_stored(name):
    converted, params = torch_bridge.to_jax(Model(in_torch(name)), (TENSORS,))
    for function in (in_jax(name), lambda *arrays: converted(params, [*arrays])):
        export = jax.export.export(
            jax.jit(function), disabled_checks=xla_ops.disabled_export_checks()
        )
        loaded = jax.export.deserialize(export(BOXES, SCORES).serialize())
        assert_same(loaded.call(BOXES, SCORES), in_jax(name)(BOXES, SCORES))


@each_result
def test_a_pytorch_program_that_returns_it_is_stored(name):
    torch.export.save(torch.export.export(Model(in_torch(name)), (TENSORS,)), file := io.BytesIO())
    file.seek(0)
    assert_same(torch.export.load(file).module()(TENSORS), in_torch(name)(*TENSORS))


def test_it_crosses_compile_vmap_and_from_jax():
    def unpacked(boxes, scores):
        indices, count = kept = ops.padded_nms(boxes, scores, 0.5)
        return kept, kept.take(boxes), indices + kept[1] * count

    expected = unpacked(*TENSORS)
    got = torch.compile(unpacked, fullgraph=True, backend="eager")(*TENSORS)
    assert_same(got[0], expected[0])
    assert_close(got[1:], expected[1:])
    assert_same(make_fx(in_torch("nms"))(*TENSORS)(*TENSORS), expected[0])
    mapped = torch.vmap(in_torch("nms"))(*(x[None] for x in TENSORS))
    assert mapped.indices.tolist() == [[1, 2, -1]]
    assert_same(torch_bridge.from_jax(in_jax("nms"))(*TENSORS), expected[0])


@each_result
@pytest.mark.filterwarnings("ignore:.*torch.jit.trace", "ignore::torch.jit.TracerWarning")
def test_a_trace_returns_it(name):
    traced, others = torch.jit.trace(in_torch(name), TENSORS), [x.flip(0) for x in TENSORS]
    assert_close(tuple(traced(*others)), tuple(in_torch(name)(*others)))


@each_result
def test_it_is_collated_and_gathered(name):
    result = in_torch(name)(*TENSORS)
    expected = result._make(torch.stack([x, x]) for x in result)
    assert_same(default_collate([result, result]), expected)
    # `DataParallel`'s last step, whose copy between cards is left out.
    with mock.patch.object(scatter_gather.Gather, "apply", lambda _, __, *xs: torch.stack(xs)):
        assert_same(scatter_gather.gather([result, result], 0), expected)


@pytest.mark.parametrize("name", ["soft_nms", "multiclass_nms"])
def test_its_gradients_reach_hooks_and_pass_a_checkpoint(name):
    class Last(torch.nn.Module):
        def forward(self, boxes, scores):
            return in_torch(name)(boxes, scores)

    module, seen, scores = Last(), [], TENSORS[1].clone().requires_grad_()
    module.register_full_backward_hook(lambda _, inputs, __: seen.append(inputs[1]))
    (expected,) = torch.autograd.grad(module(TENSORS[0], scores).scores.sum(), scores)
    assert_close(seen, [expected])
    checkpoint(Last(), TENSORS[0], scores, use_reentrant=True)[1].sum().backward()
    assert_close(scores.grad, expected)

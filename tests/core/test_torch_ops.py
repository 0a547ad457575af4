"""What is particular to the PyTorch front end."""

import ctypes
import inspect
import subprocess
import sys
import weakref

import jax
import numpy as np
import pytest
import torch
import torchvision
import xla_ops_ffi
from support.data import random_rois
from support.operators import operator_named
from support.platforms import Gpu, calls_going_to, cpu_tensors_as_cuda, cuda_modes
from support.torch_calls import Calls
from torch.utils._python_dispatch import TorchDispatchMode

from torch_bridge import ops
from torch_bridge._core import launch
from torch_bridge._core.registry import registry

SHAPE = (2, 6, 9, 11)
ROIS = torch.from_numpy(random_rois(np.random.default_rng(0), 5, SHAPE))


DIFFERENTIABLE = ["roi_align", "roi_pool", "ps_roi_align", "ps_roi_pool", "deform_conv2d"]


@pytest.mark.parametrize(
    "name", ["nms", *DIFFERENTIABLE, *(f"_{name}_backward" for name in DIFFERENTIABLE)]
)
def test_schemas_are_torchvisions(name):
    ours, theirs = (getattr(ns, name).default for ns in (torch.ops.xla_ops, torch.ops.torchvision))
    assert str(ours._schema).replace("xla_ops::", "torchvision::") == str(theirs._schema)


@pytest.mark.parametrize("name", [name for name in ops.__all__ if hasattr(torchvision.ops, name)])
def test_signatures_are_torchvisions(name):
    def parameters(module):
        signature = inspect.signature(getattr(module, name))
        return [(p.name, p.default, p.kind) for p in signature.parameters.values()]

    assert parameters(ops) == parameters(torchvision.ops)


def test_module_matches_torchvisions():
    ours, theirs = (module.RoIAlign((2, 3), 0.5, 2, True) for module in (ops, torchvision.ops))
    features, rois = torch.randn(SHAPE), torch.tensor([[1.0, 2, 3, 9, 8]])
    assert repr(ours) == repr(theirs)
    torch.testing.assert_close(ours(features, rois), theirs(features, rois))


class Buffers(ctypes.Structure):
    """XLA_FFI_Args and XLA_FFI_Rets. The fourth word of a buffer is its address."""

    _fields_ = (
        ("header", ctypes.c_void_p * 2),
        ("size", ctypes.c_int64),
        ("types", ctypes.c_void_p),
        ("buffers", ctypes.POINTER(ctypes.POINTER(ctypes.c_void_p * 4))),
    )

    def addresses(self):
        return [self.buffers[i].contents[3] for i in range(self.size)]


class CallFrame(ctypes.Structure):
    _fields_ = (("header", ctypes.c_void_p * 5), ("operands", Buffers), ("results", Buffers))


@pytest.fixture
def seen(monkeypatch):
    """The addresses in each call frame that reaches the handlers that JAX has registered."""
    frames, alive = [], []
    handler_type = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.POINTER(CallFrame))
    pointer_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    for target, capsule in xla_ops_ffi.handlers()["cpu"].items():
        address = pointer_in(capsule, None)
        assert address == pointer_in(launch.CPU_HANDLERS[target], None)

        def spy(frame, address=address):
            frames.append((frame.contents.operands.addresses(), frame.contents.results.addresses()))
            return handler_type(address)(frame)

        alive.append(handler_type(spy))
        monkeypatch.setitem(launch.CPU_HANDLERS, target, jax.ffi.pycapsule(alive[-1]))
    yield frames


@pytest.mark.parametrize("memory_format", [torch.contiguous_format, torch.channels_last])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_roi_align_handlers_see_the_tensors_own_memory(seen, memory_format, dtype):
    whole = torch.randn(3, *SHAPE[1:], dtype=dtype).contiguous(memory_format=memory_format)
    features = whole[1:].requires_grad_()
    pooled = ops.roi_align(features, ROIS, 3)
    grad = torch.randn_like(pooled)
    (gradient,) = torch.autograd.grad(pooled, features, grad)
    assert seen == [
        ([ROIS.data_ptr(), features.data_ptr()], [pooled.data_ptr()]),
        ([ROIS.data_ptr(), grad.data_ptr()], [gradient.data_ptr()]),
    ]
    assert all(t.is_contiguous(memory_format=memory_format) for t in (pooled, gradient))


def test_nms_handler_sees_the_tensors_own_memory(seen):
    tensors = torch.rand(9, 4).half(), torch.rand(9), torch.arange(9)
    kept = ops.batched_nms(*tensors, 0.5)
    assert seen[0][0] == [tensor.data_ptr() for tensor in tensors]
    assert seen[0][1][0] == kept.data_ptr()


@pytest.mark.parametrize(
    "view",
    [
        lambda x: x[:, ::2, 1:, ::2],
        lambda x: x.transpose(2, 3),
        lambda x: x[:1, :1].expand(SHAPE),
        lambda x: x.contiguous(memory_format=torch.channels_last)[:, 1:4],
        lambda x: torch.complex(x, x).conj().imag,
    ],
)
def test_views_give_the_result_of_their_copies(view):
    features, rois = view(torch.randn(SHAPE)), ROIS.T.contiguous().T
    expected = ops.roi_align(torch.empty(features.shape).copy_(features), ROIS, 3)
    torch.testing.assert_close(ops.roi_align(features, rois, 3), expected)


@pytest.mark.parametrize("size", [[3, 3], (3,), np.int64(3), np.array([3, 3]), torch.Size([3, 3])])
def test_sizes_as_users_pass_them(size):
    assert ops.roi_align(torch.randn(SHAPE), ROIS, size).shape == (5, 6, 3, 3)


def test_boxes_get_no_gradient():
    features, rois = torch.randn(SHAPE, requires_grad=True), ROIS.clone().requires_grad_()
    ops.roi_align(features, rois, 2).sum().backward()
    assert rois.grad is None and features.grad.any()
    assert not ops.nms(rois[:, 1:], rois[:, 0], 0.5).requires_grad


@pytest.mark.parametrize(
    "grad, sizes", [((4, 6, 2, 3), SHAPE), ((5, 6, 3, 3), SHAPE), ((5, 6, 2, 3), (2, 7, 9, 11))]
)
def test_raw_backward_checks_its_gradient(grad, sizes):
    with pytest.raises(RuntimeError, match="grad must have shape"):
        torch.ops.xla_ops._roi_align_backward(torch.ones(grad), ROIS, 1.0, 2, 3, *sizes, 2, False)


def test_mixed_devices_are_refused():
    with pytest.raises(RuntimeError, match="same device"):
        ops.roi_align(torch.ones(SHAPE, device="meta"), ROIS, 2)


def test_dispatch_modes_see_one_call():
    calls = []

    class Record(TorchDispatchMode):
        def __torch_dispatch__(self, op, types, args, kwargs=None):
            calls.append(op)
            return op(*args)

    features = torch.ones(SHAPE)
    with Record():
        ops.roi_align(features, ROIS, 2)
    assert calls == [torch.ops.xla_ops.roi_align.default]


def test_take_fills_the_padding():
    boxes, scores = torch.tensor([[0.0, 0, 2, 2]]).expand(2, 3, 4), torch.tensor([[1.0, 3, 2]] * 2)
    result = ops.padded_nms(boxes, scores, 0.5, idxs=torch.tensor([[0, 0, 0], [0, 0, 1]]))
    assert result.mask.tolist() == [[True, False, False], [True, True, False]]
    assert result.take(scores, fill=-7).tolist() == [[3, -7, -7], [3, 2, -7]]
    assert result.take(boxes).sum(-1).tolist() == [[4, 0, 0], [4, 4, 0]]
    empty = ops.padded_nms(boxes[0, :0], scores[0, :0], 0.5, max_output_size=2)
    assert empty.take(scores[0, :0], 1).tolist() == [1, 1]


@pytest.mark.ci
def test_needs_no_jax_backend_and_no_torchvision():
    program = """
import sys, jax, torch, torch_bridge
jax.config.update("jax_platforms", "absent")  # Starting a backend would now fail.
x = torch.ones(1, 1, 4, 4, requires_grad=True)
torch_bridge.ops.roi_align(x, [torch.tensor([[0, 0, 2, 2]])], 1).sum().backward()
torch_bridge.ops.nms(torch.ones(1, 4), torch.ones(1), 0.5)
assert "torchvision" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_deformable_detrs_argument_list():
    value, locations, weights = map(torch.from_numpy, operator_named("ms_deform_attn").arrays())
    shapes, apply = torch.tensor([[3, 4], [2, 1]]), ops.MSDeformAttnFunction.apply
    expected = ops.ms_deform_attn(value, [(3, 4), (2, 1)], locations, weights)
    assert torch.equal(apply(value, shapes, torch.tensor([0, 12]), locations, weights, 1), expected)
    compiled = torch.compile(apply, fullgraph=True, backend="aot_eager")
    assert torch.equal(compiled(value, [(3, 4), (2, 1)], [0, 12], locations, weights, 64), expected)
    with pytest.raises(
        ValueError, match=r"value_level_start_index must be .* got \[3, 4, 0, 2, 1, 11\]"
    ):
        apply(value, shapes, torch.tensor([0, 11]), locations, weights, 64)


def test_selections_of_variable_length_are_the_padded_ones_cut():
    boxes, scores, idxs = (
        torch.from_numpy(a[0]) for a in operator_named("padded_nms_rotated").arrays()
    )
    padded = ops.padded_nms_rotated(boxes, scores, 0.1, idxs=idxs)
    assert torch.equal(ops.nms_rotated(boxes, scores, 0.1, idxs), padded.indices[padded.mask])
    boxes, scores = (torch.from_numpy(a[0]) for a in operator_named("padded_nms").arrays())
    padded = ops.padded_soft_nms(boxes, scores, min_score=0.2)
    indices, lowered = ops.soft_nms(boxes, scores, min_score=0.2, max_output_size=2**40)
    assert 0 < len(indices) == padded.count < len(boxes)
    assert torch.equal(lowered, padded.scores[padded.mask])
    assert torch.equal(boxes[indices], padded.take(boxes)[padded.mask])


def test_a_raw_backward_refuses_a_complex_gradient():
    value, locations, weights = map(torch.from_numpy, operator_named("ms_deform_attn").arrays())
    grad = torch.ones(2, 3, 8, dtype=torch.complex64)
    with pytest.raises(ValueError, match="grad must be float16"):
        torch.ops.xla_ops._ms_deform_attn_backward(grad, value, locations, weights, [3, 4, 2, 1])


def test_a_repeated_call_reads_its_own_tensors_and_settings():
    """The second of two like calls skips the checks, so each difference must make it unlike."""
    maps, grid = torch.rand(2, 2, 2, 2), torch.rand(2, 2, 2, 2)
    calls = [(maps, maps), (maps, grid), (grid, maps), (maps.mT, grid), (maps, grid.mT)]
    calls += [(maps.contiguous(memory_format=torch.channels_last), grid), (maps[:1], grid[:1])]
    calls += [(maps.double(), grid.double()), (maps, grid, "nearest"), (maps.double(), grid)]
    for input, points, *mode in calls * 2:
        expected = torch.nn.functional.grid_sample(
            input, points.to(input), *mode, align_corners=False
        )
        torch.testing.assert_close(ops.grid_sample(input, points, *mode), expected)
    rois = torch.tensor([[0.0, 0, 0, 1, 1]])
    assert not torch.equal(ops.roi_align(maps, rois, 1), ops.roi_align(grid, rois, 1))
    with pytest.raises(ValueError, match="batch index 5"):
        ops.roi_align(maps, rois + 5, 1)


def test_a_plain_call_skips_the_dispatcher_and_any_other_does_not():
    x, pool = torch.ones(SHAPE), registry[torch.ops.xla_ops.roi_align.default]
    settings = 1.0, 2, 2, -1, False

    def is_open(args):
        return pool.direct(args) is not None

    assert is_open((x, ROIS, *settings)) and is_open((torch.nn.Parameter(x), ROIS, *settings))
    with torch.inference_mode(), torch.autocast("cpu"):
        assert is_open((x.clone(), ROIS, *settings))
    for odd in (
        x._neg_view(),
        x.to_sparse(),
        x.to("meta"),
        x.as_subclass(type("Sub", (torch.Tensor,), {})),
        [x],
    ):
        assert not is_open((odd, ROIS, *settings))
    assert not is_open((x, ROIS, 1, *settings[1:])) and not is_open((x, ROIS))
    for watcher in (Calls(), torch.device("cpu"), torch.profiler.profile()):
        with watcher:
            assert not is_open((x, ROIS, *settings))

    def under_transform(y):
        assert not is_open((x, ROIS, *settings))
        return y.sum()

    torch.func.grad(under_transform)(x)
    torch.jit.trace(under_transform, x, check_trace=False)
    assert torch.equal(ops.roi_align(x._neg_view(), ROIS, 2), -ops.roi_align(x, ROIS, 2))


@pytest.mark.ci
@pytest.mark.parametrize(
    "last_step",
    [
        lambda boxes, scores: ops.soft_nms(boxes, scores)[1],
        lambda boxes, scores: ops.multiclass_nms(boxes, scores[:, None], 0.5).scores,
    ],
    ids=["soft_nms", "multiclass_nms"],
)
def test_a_gradient_compiles_where_the_number_of_boxes_depends_on_data(last_step):
    def loss(boxes, scores):
        kept = ops.nms(boxes, scores, 0.9)
        return last_step(boxes[kept], scores[kept]).square().sum()

    compiled = torch.compile(loss, fullgraph=True, backend="aot_eager")
    scores = torch.tensor([0.8, 0.9, 0.7], requires_grad=True)
    for rows in ([[0, 0, 9, 9], [1, 2, 10, 11], [4, 5, 12, 13]], [[0, 0, 9, 9]] * 3):
        inputs = torch.tensor(rows, dtype=torch.float32, requires_grad=True), scores
        got, expected = (
            torch.autograd.grad(f(*inputs), inputs, materialize_grads=True)
            for f in (compiled, loss)
        )
        torch.testing.assert_close(got, expected)


@pytest.mark.parametrize(
    "call",
    [
        lambda boxes, scores: ops.nms(boxes, scores, 0.5),
        lambda boxes, scores: ops.batched_nms(boxes, scores, scores[scores > 0].long(), 0.5),
        lambda boxes, scores: ops.soft_nms(boxes, scores),
        lambda boxes, scores: ops.multiclass_nms(boxes, scores[:, None], 0.5),
        lambda boxes, scores: ops.paste_masks(scores.view(-1, 1, 1, 1), boxes, (9, 9)),
    ],
    ids=["nms", "batched_nms", "soft_nms", "multiclass_nms", "paste_masks"],
)
def test_operands_that_two_masks_select_are_exported(call):
    class Filtered(torch.nn.Module):
        def forward(self, boxes, scores, others):
            return call(boxes[scores > 0.5], others[others > 0.5])

    boxes = torch.tensor([[0.0, 0, 9, 9], [1, 1, 9, 9], [4, 5, 12, 13]])
    scores = torch.tensor([0.8, 0.9, 0.1])
    exported = torch.export.export(Filtered(), (boxes, scores, scores.clone())).module()
    for x in (scores, scores * 0, scores + 1):
        torch.testing.assert_close(exported(boxes, x, x), Filtered()(boxes, x, x))
    with pytest.raises(RuntimeError, match="Runtime assertion failed"):
        exported(boxes, scores, scores + 1)


def test_a_repeated_call_follows_the_modes_of_cuda():
    seen, maps, matmul = [], torch.ones(SHAPE), torch.backends.cuda.matmul
    offset, weight = torch.zeros(SHAPE[0], 2, *SHAPE[2:]), torch.ones(1, SHAPE[1], 1, 1)

    def note(handler, operands, results, attributes, threads):
        seen.append(attributes)

    with cpu_tensors_as_cuda(launch.CPU_HANDLERS), calls_going_to(note):
        for is_on in (False, True, False):
            with cuda_modes(Gpu("gpu", deterministic=is_on)):
                ops.roi_align(maps.clone().requires_grad_(), ROIS, 2).sum().backward()
            assert seen[-1]["deterministic"] == is_on
        before = matmul.fp32_precision
        try:
            for matmul.fp32_precision in ("ieee", "tf32", before):
                ops.deform_conv2d(maps, offset, weight)
        finally:
            matmul.fp32_precision = before
    assert seen[-3] == seen[-1] != seen[-2]


def test_prepared_calls_are_few_and_hold_no_tensor(monkeypatch):
    monkeypatch.setattr(launch, "PREPARED", {})
    monkeypatch.setattr(launch, "_MOST_PREPARED", 4)
    for side in range(2, 12):
        maps = torch.ones(1, 1, side, side).mT
        for _ in range(2):
            assert ops.roi_align(maps, torch.tensor([[0.0, 0, 0, 1, 1]]), 1) == 1
        alive, maps = weakref.ref(maps), None
        assert alive() is None and 0 < len(launch.PREPARED) <= 4

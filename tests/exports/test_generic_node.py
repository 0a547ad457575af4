"""Operators as the generic node, run from Python. Nothing here needs a compiler."""

import subprocess

import numpy as np
import pytest
import torch
import torchvision
from support.operators import each_operator, operator_named
from support.torch_calls import Model, dynamic_shapes, tensors_of, with_gradients
from torch.testing import assert_close

import torch_bridge
import xla_ops
from torch_bridge import ops
from torch_bridge._accelerate.patches import PATCHES
from torch_bridge._core import description
from torch_bridge._core.as_node import ForLibtorch
from torch_bridge._core.node import NODE
from torch_bridge._deploy import with_kernels
from xla_ops import _runtimes

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")


def rewritten(function, *examples):
    shapes = dynamic_shapes(*examples) if examples[1:] else None
    program = torch.export.export(Model(function), (examples[0],), dynamic_shapes=shapes)
    with with_kernels(ForLibtorch()):
        program = program.run_decompositions({})
    targets = [str(node.target) for node in program.graph.nodes]
    assert str(NODE) in targets and not [x for x in targets if x.startswith("xla_ops.")]
    return program.module()


def in_channels_last(tensors):
    return [x.contiguous(memory_format=torch.channels_last) if x.ndim == 4 else x for x in tensors]


@pytest.mark.cases(quick=1, ci=3)
@each_operator()
def test_the_node_gives_the_operators_bits(op, platform):
    """On the emulator, that takes a workspace whose size the graph computes."""
    inputs = [tensors_of(op, images=n, size=size, dtype="float32") for n, size in [(3, 7), (2, 9)]]
    module = rewritten(op.torch, *inputs)
    for tensors in inputs:
        assert_close(module(tensors), op.torch(*tensors), rtol=0, atol=0)


@pytest.mark.parametrize("name", ["roi_align-rois", "deform_conv2d", "grid_sample"])
def test_channels_stay_last(name):
    op = operator_named(name)
    tensors = in_channels_last(tensors_of(op))
    found, expected = rewritten(op.torch, tensors)(tensors), op.torch(*tensors)
    assert_close(found, expected, rtol=0, atol=0, check_stride=True)


def test_a_backward_operator():
    op = operator_named("grid_sample")
    tensors = tensors_of(op)
    tensors = [op.torch(*tensors), *tensors]

    def function(*tensors):
        return torch.ops.xla_ops._grid_sample_backward(*tensors, "bilinear", "zeros", False)

    assert_close(rewritten(function, tensors)(tensors), function(*tensors), rtol=0, atol=0)


def test_nothing_else_writes_the_node():
    op = operator_named("roi_align")
    tensors = tensors_of(op)
    program = torch.export.export(Model(op.torch), (tensors,)).run_decompositions({})
    assert "xla_ops.roi_align" in program.graph_module.code
    compiled = torch.compile(op.torch, backend="aot_eager", fullgraph=True)
    assert_close(with_gradients(op, compiled, tensors), with_gradients(op, op.torch, tensors))


def test_attributes_keep_their_types_and_bits():
    given = dict(a=True, b=-3, c=np.float32("nan"), d=np.arange(3, dtype="int16"), e="x; y=é")
    given |= dict(f=np.zeros(0), g=-0.0)
    text = description.joined(map(description.attribute_entry, given, given.values()))
    found = description.attributes_in(text)
    assert found.pop("e") == given.pop("e").encode()
    for name, value in given.items():
        np.testing.assert_array_equal(found[name], value, strict=True)
        assert found[name].tobytes() == np.asarray(value).tobytes()


@pytest.mark.ci
def test_onnx_is_standard_unless_kernels_are_asked_for():
    def function(maps, boxes, scores):
        kept = torchvision.ops.nms(boxes, scores, 0.5)
        return ops.roi_align(maps, [boxes[kept]], 2)

    def targets(**options):
        inputs = [torch.rand(1, 2, 8, 8), torch.rand(5, 4).cumsum(1), torch.rand(5)]
        graph = torch_bridge.onnx.export(Model(function), (inputs,), **options).model.graph
        return [node.attributes["target"].value for node in graph if node.domain]

    assert targets(kernels=True) == ["xla_ops_nms_v1", "xla_ops_roi_align_v1"]
    assert not PATCHES.is_active
    nms = torch.ops.torchvision.nms.default
    own = {nms: torch_bridge.onnx.translation_table()[nms]}
    assert targets(kernels=True, custom_translation_table=own) == ["xla_ops_roi_align_v1"]
    assert targets() == []


@pytest.fixture
def nothing_built(tmp_path, monkeypatch):
    if (_runtimes._INSTALLED / "libxla_ops_onnxruntime.so").exists():
        pytest.skip("this installation carries the library")
    monkeypatch.setenv("XLA_OPS_CACHE", str(tmp_path))
    return tmp_path


def test_missing_headers_give_the_command(nothing_built, monkeypatch):
    exists = _runtimes.Path.exists
    monkeypatch.setattr(_runtimes.Path, "exists", lambda x: "include" not in x.parts and exists(x))
    commands = {
        "onnxruntime": f"micromamba create --yes -p {nothing_built}/onnxruntime -c conda-forge",
        "openvino": 'pip install --upgrade "openvino"',
        "libtorch": 'pip install --upgrade "torch>=2.11"',
    }
    for name, command in commands.items():
        with pytest.raises(RuntimeError, match=command):
            xla_ops.runtime_library(name)


def test_a_missing_compiler_is_named(nothing_built, monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")
    with pytest.raises(RuntimeError, match="no-such-compiler was not found"):
        xla_ops.runtime_library("libtorch")
    with pytest.raises(ValueError, match="libtorch, onnxruntime, openvino"):
        xla_ops.runtime_library("torch")


def test_the_kernels_need_no_python():
    """Every symbol is bound at once, in a program that has none of Python's or jaxlib's."""
    environment = {"LD_PRELOAD": str(_runtimes._KERNELS), "LD_BIND_NOW": "1"}
    done = subprocess.run(["/bin/true"], env=environment, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")

"""Exports a function to ONNX, and runs that in ONNX Runtime."""

import sys

import onnx
import onnxruntime
import pytest
import torch
from torch.testing import assert_close
from torch.utils._pytree import tree_leaves

import torch_bridge.onnx
from support.torch_calls import Model, dynamic_shapes

# OpenVINO reports its use over the network whenever it can import this.
sys.modules["openvino_telemetry"] = None


def nodes_of(graph):
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            yield from nodes_of(attribute.g)


class Saved:
    def __init__(self, path):
        onnx.checker.check_model(path, full_check=True)
        model = onnx.load(path)
        assert not model.functions and {node.domain for node in nodes_of(model.graph)} == {""}
        self.types = [node.op_type for node in nodes_of(model.graph)]
        self.session = onnxruntime.InferenceSession(path)
        pytest.importorskip("openvino").Core().compile_model(path, "CPU")

    def __call__(self, *tensors):
        pairs = zip(self.session.get_inputs(), tensors, strict=True)
        return [
            *map(torch.from_numpy, self.session.run(None, {i.name: t.numpy() for i, t in pairs}))
        ]


def check_onnx(folder, function, example, *others, **options):
    """Exports on the first inputs and runs all. The axes on which the next differ are dynamic."""
    example, *others = ([*map(torch.as_tensor, inputs)] for inputs in (example, *others))
    shapes = dynamic_shapes(example, others[0]) if others else None
    path = folder / "model.onnx"
    torch_bridge.onnx.export(Model(function), (example,), path, dynamic_shapes=shapes, **options)
    assert list(folder.iterdir()) == [path]
    saved = Saved(path)
    for inputs in (example, *others):
        assert_close(saved(*inputs), tree_leaves(function(*inputs)), equal_nan=True)
    return saved.types

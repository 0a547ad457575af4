"""Exports a function to ONNX, and runs that in ONNX Runtime and OpenVINO."""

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
RUNTIMES = "onnxruntime", "openvino-f32", "openvino"


def nodes_of(graph):
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            yield from nodes_of(attribute.g)


class Runtimes:
    """A model in ONNX Runtime, and in OpenVINO both in float32 and as it chooses by itself."""

    def __init__(self, path):
        onnx.checker.check_model(path, full_check=True)
        model = onnx.load(path)
        assert not model.functions and {node.domain for node in nodes_of(model.graph)} == {""}
        self.types = [node.op_type for node in nodes_of(model.graph)]
        self._session = onnxruntime.InferenceSession(path)
        core = pytest.importorskip("openvino").Core()
        # With one thread each call reuses the buffers of the last, so stale values show.
        exact = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": 1}
        self._compiled = {
            "openvino-f32": core.compile_model(path, "CPU", exact),
            "openvino": core.compile_model(path, "CPU"),
        }

    def run(self, runtime, *tensors):
        arrays = [tensor.contiguous().numpy() for tensor in tensors]
        if runtime == "onnxruntime":
            names = [i.name for i in self._session.get_inputs()]
            results = self._session.run(None, dict(zip(names, arrays, strict=True)))
        else:
            results = self._compiled[runtime](arrays).to_tuple()
        return [*map(torch.tensor, results)]

    def check(self, inputs, expected, runtimes=RUNTIMES):
        for runtime in runtimes:
            # bfloat16 rounds the features of these nodes.
            rounds = runtime == "openvino" and {"Conv", "Gemm", "MatMul", "MaxRoiPool", "Resize"}
            tolerance = dict(rtol=0.02, atol=0.02) if rounds and rounds & set(self.types) else {}
            assert_close(
                self.run(runtime, *inputs),
                expected,
                equal_nan=True,
                msg=lambda text, runtime=runtime: f"In {runtime}: {text}",
                **tolerance,
            )


def check_onnx(folder, function, example, *others, runtimes=RUNTIMES, **options):
    """Exports on the first inputs and runs all. The axes on which the next differ are dynamic."""
    example, *others = ([*map(torch.as_tensor, inputs)] for inputs in (example, *others))
    shapes = dynamic_shapes(example, others[0]) if others else None
    path = folder / "model.onnx"
    torch_bridge.onnx.export(Model(function), (example,), path, dynamic_shapes=shapes, **options)
    assert list(folder.iterdir()) == [path]
    saved = Runtimes(path)
    for inputs in (example, *others):
        saved.check(inputs, tree_leaves(function(*inputs)), runtimes)
    return saved.types

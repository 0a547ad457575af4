"""ONNX Runtime and OpenVINO, each running a graph of one ONNX node."""

import sys
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch

from benchmarks.harness.timing import Run

Arrays = Mapping[str, np.ndarray]

# OpenVINO reports its use over the network whenever it can import this.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]


def onnx_peers(
    node: str,
    inputs: Arrays,
    constants: Arrays,
    result_dtype: type,
    opset: int = 19,
    **attributes: Any,
) -> dict[str, Callable[[], Run]]:
    """The node takes the inputs and constants in the order of their names."""

    def model() -> bytes:
        from onnx import helper, numpy_helper

        def described(name: str, dtype: Any, shape: Any) -> Any:
            element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
            return helper.make_tensor_value_info(name, element, shape)

        graph = helper.make_graph(
            [helper.make_node(node, sorted([*inputs, *constants]), ["result"], **attributes)],
            node,
            [described(name, array.dtype, array.shape) for name, array in inputs.items()],
            [described("result", result_dtype, None)],
            [numpy_helper.from_array(array, name) for name, array in constants.items()],
        )
        opsets = [helper.make_opsetid("", opset)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=9).SerializeToString()

    def onnxruntime() -> Run:
        return onnxruntime_run(model(), inputs)

    def openvino() -> Run:
        import openvino

        return openvino_run(openvino.Core().read_model(model()), dict(inputs))

    return {"onnxruntime": onnxruntime, "openvino": openvino}


def onnxruntime_run(model: bytes, inputs: Arrays) -> Run:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    return lambda: session.run(None, inputs)[0]


def openvino_run(model: Any, inputs: Any) -> Run:
    import openvino

    options = {
        "INFERENCE_NUM_THREADS": torch.get_num_threads(),
        "INFERENCE_PRECISION_HINT": "f32",
        # It would pin the calling thread, and so every contender, to one core.
        "ENABLE_CPU_PINNING": False,
    }
    request = openvino.Core().compile_model(model, "CPU", options).create_infer_request()
    return lambda: request.infer(inputs, share_inputs=True, share_outputs=True)[0]

"""Runs exported files in each runtime. It imports neither xla_ops nor JAX.

As a script, it does so in a process of its own, for `without_our_package`.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import torch

# OpenVINO reports its use over the network whenever it can import this.
sys.modules["openvino_telemetry"] = None


def _arrays(tensors):
    return [x.contiguous().numpy() for x in tensors]


def in_onnxruntime(library, path, threads=0):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 4
    if library:
        options.register_custom_ops_library(library)
    session = onnxruntime.InferenceSession(str(path), options)
    names = [i.name for i in session.get_inputs()]
    return lambda *xs: [
        *map(torch.tensor, session.run(None, dict(zip(names, _arrays(xs), strict=True))))
    ]


def openvino_with(library):
    import openvino

    core = openvino.Core()
    if library:
        core.add_extension(library)
    return core


def in_openvino(library, path, threads=0, precision="f32"):
    settings = {"INFERENCE_NUM_THREADS": threads}
    settings |= {"INFERENCE_PRECISION_HINT": precision} if precision else {}
    model = openvino_with(library).compile_model(str(path), "CPU", settings)
    return lambda *xs: [
        *map(torch.tensor, model.create_infer_request().infer(_arrays(xs)).to_tuple())
    ]


def in_libtorch(library, path):
    if library:
        torch.ops.load_library(library)
    package = torch._C._aoti.AOTIModelPackageLoader(str(path), "model", False, 1, -1)
    return lambda *xs: package.run([*xs])


LOADERS = {"onnxruntime": in_onnxruntime, "openvino": in_openvino, "libtorch": in_libtorch}


def outcome_of(function, *args):
    """Its results, or the message of its error."""
    try:
        return function(*args)
    except Exception as error:
        return str(error)


def library_for(runtime):
    import pytest

    import xla_ops

    pytest.importorskip("torch" if runtime == "libtorch" else runtime)
    try:
        return xla_ops.runtime_library(runtime)
    except RuntimeError as error:
        if "onnxruntime_c_api.h, which is not" not in str(error):
            raise
        pytest.skip(str(error))


def without_our_package(runtime, library, model, calls, **environment):
    """The outcome of each call."""
    with tempfile.TemporaryDirectory() as folder:
        torch.save(calls, file := Path(folder, "calls.pt"))
        command = [sys.executable, "-P", __file__, runtime, library, model, file]
        subprocess.run(command, check=True, env=os.environ | environment)
        return torch.load(file)


if __name__ == "__main__":
    runtime, library, model, file = sys.argv[1:]
    run = outcome_of(LOADERS[runtime], library, model)
    found = [run if isinstance(run, str) else outcome_of(run, *xs) for xs in torch.load(file)]
    assert not {"xla_ops_ffi", "jaxlib"} & {*sys.modules}
    torch.save(found, file)

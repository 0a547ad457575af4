"""A file for each runtime that uses every operator. `programs.py` stores them with a release."""

import contextlib
import platform
import zipfile

import torch
from support.operators import OPERATORS
from support.runtimes import openvino_with
from support.torch_calls import Model, dynamic_shapes, tensors_of
from torch.utils._pytree import tree_leaves

import torch_bridge
import xla_ops

FILES = {
    "onnxruntime": "kernels.onnx",
    "openvino": "kernels.xml",
    "libtorch": f"kernels-{platform.machine()}.pt2",
}
CALLS = "kernels_calls.pt"
# PyTorch 2.11 has no setting against -march=native, and __FILE__ holds this machine's paths.
COMPILER = """#!/usr/bin/env bash
exec g++ -Wno-builtin-macro-redefined -D__FILE__=__FILE_NAME__ "${@/#-march=native/-mtune=generic}"
"""


def _inputs_of(op):
    """Of two sizes, and then with no boxes or columns, and with no images, where it takes that."""
    inputs = [tensors_of(op, images=n, size=size, dtype="float32") for n, size in [(3, 7), (2, 9)]]
    between = tensors_of(op, images=3, size=9, dtype="float32")
    for full in inputs[:2]:
        empty = [
            a[*(slice(None if m == n else 0) for m, n in zip(a.shape, b.shape, strict=True))]
            for a, b in zip(full, between, strict=True)
        ]
        inputs.append(full)
        with contextlib.suppress(ValueError):  # A map must have pixels.
            op.torch(*empty)
            inputs[-1] = empty
    return inputs


def _every_operator(*tensors):
    given = iter(tensors)
    return tree_leaves([op.torch(*[next(given) for _ in op.arrays()]) for op in OPERATORS])


def store_calls(folder):
    """Gives what an export takes."""
    each = zip(*map(_inputs_of, OPERATORS), strict=True)
    calls = [[x.contiguous().clone() for x in tree_leaves(inputs)] for inputs in each]
    torch.save([(inputs, _every_operator(*inputs)) for inputs in calls], folder / CALLS)
    return Model(_every_operator), (calls[0],), dynamic_shapes(*calls[:2])


def store_onnx(folder):
    model, args, shapes = store_calls(folder)
    program = torch_bridge.onnx.export(model, args, kernels=True, dynamic_shapes=shapes)
    for node in program.model.graph:
        node.metadata_props.clear()  # They hold this machine's paths.
    program.save(folder / FILES["onnxruntime"])


def store_openvino(folder):
    """OpenVINO's own format, from the ONNX file."""
    import openvino

    core = openvino_with(xla_ops.runtime_library("openvino"))
    model = core.read_model(folder / FILES["onnxruntime"])
    openvino.save_model(model, folder / FILES["openvino"], compress_to_fp16=False)


def store_libtorch(folder):
    """By PyTorch's own two calls, for any processor of this kind, and without its sources."""
    model, args, shapes = store_calls(folder)
    program, whole = torch.export.export(model, args, dynamic_shapes=shapes), folder / "whole.pt2"
    compiler = folder / "g++"
    compiler.write_text(COMPILER)
    compiler.chmod(0o755)
    configs = {
        "cpp.cxx": (str(compiler.resolve()),),
        "cpp.vec_isa_ok": False,
        "aot_inductor.precompile_headers": False,
    }
    torch._inductor.aoti_compile_and_package(
        program, package_path=str(whole), inductor_configs=configs
    )
    with (
        zipfile.ZipFile(whole) as old,
        zipfile.ZipFile(folder / FILES["libtorch"], "w", zipfile.ZIP_DEFLATED) as new,
    ):
        for name in old.namelist():
            # libtorch 2.11 finds the metadata by the names of the sources.
            new.writestr(name, b"" if name.endswith(".cpp") else old.read(name))
    whole.unlink()
    compiler.unlink()


def store(folder):
    store_onnx(folder)
    store_openvino(folder)
    store_libtorch(folder)

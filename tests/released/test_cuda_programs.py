"""A released CUDA kernel never needs more workspace than the programs of its release give it."""

import dataclasses
import re
import zipfile

import jax
import numpy as np
import pytest
from cuda_emulator import library
from cuda_programs import FOLDER, program
from jax.extend.mlir import serialize_portable_artifact
from jax.extend.mlir.dialects import stablehlo
from support.data import assert_close

STORED = {
    f"{path.stem}-{entry.name}": entry
    for path in sorted(FOLDER.glob("*.zip"))
    for entry in zipfile.Path(path).iterdir()
}


def load(entry):
    return jax.export.deserialize(bytearray(entry.read_bytes()))


def on_the_emulator(exported, edit=lambda text: text):
    """The same program, with its calls sent to the CUDA kernels built for the host."""
    library.handlers("emulator")
    text = edit(exported.mlir_module()).replace("call @xla_ops_", "call @emulator_xla_ops_")
    module = serialize_portable_artifact(text, stablehlo.get_current_version())
    return dataclasses.replace(exported, platforms=("cpu",), mlir_module_serialized=module).call


@pytest.mark.cases(quick=0, ci=["*16-NCHW-deterministic", "*float32-NCHW", ""])
@pytest.mark.parametrize("name", STORED)
def test_a_stored_program_gives_the_cpus_results(name):
    function, arrays = program(STORED[name].name)
    calls = library.library("emulator").emulated_calls()
    with jax.enable_x64("float64" in name), jax.default_device(jax.devices("cpu")[0]):
        got = jax.block_until_ready(on_the_emulator(load(STORED[name]))(*arrays))
        expected = jax.jit(function)(*arrays)
    assert library.library("emulator").emulated_calls() > calls
    for ours, theirs in zip(map(np.asarray, got), map(np.asarray, expected), strict=True):
        if ours.dtype.kind in "ib":
            np.testing.assert_array_equal(ours, theirs, strict=True)
        else:
            assert_close(ours, theirs)


@pytest.mark.ci
def test_a_program_with_too_little_workspace_fails():
    entry = STORED["0.2.0-ms_deform_attn-float16-NCHW"]
    arrays = program(entry.name)[1]

    def one_byte_less_for_each_value(text):
        return re.sub(r"(\d+)xui8", lambda size: f"{int(size[1]) - arrays[0][0].size}xui8", text)

    with (
        jax.default_device(jax.devices("cpu")[0]),
        pytest.raises(jax.errors.JaxRuntimeError, match="workspace must have at least"),
    ):
        jax.block_until_ready(on_the_emulator(load(entry), one_byte_less_for_each_value)(*arrays))


@pytest.mark.ci
@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.zip")), ids=lambda path: path.stem)
def test_the_programs_call_every_target_of_their_release(path):
    def targets(files):
        return {t for f in files for t in re.findall(r"call @(xla_ops_\w+)", load(f).mlir_module())}

    assert targets(zipfile.Path(path).iterdir()) >= targets(
        [FOLDER.parent / path.stem / "program.jax"]
    )

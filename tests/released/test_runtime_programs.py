"""What was exported with our kernels runs in each runtime, in a process without our package."""

from pathlib import Path

import pytest
import runtime_programs
import torch
from runtime_programs import CALLS, FILES
from support.runtimes import in_libtorch, library_for, without_our_package
from torch.testing import assert_close

STORED = [
    pytest.param(runtime, path.parent, id=f"{runtime}-{path.parent.name}")
    for runtime, name in FILES.items()
    for path in sorted(Path(__file__).parent.glob(f"*/{name}"))
]
pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")
EXACTLY = dict(rtol=0, atol=0, equal_nan=True)


def check(runtime, folder, **tolerance):
    calls, expected = zip(*torch.load(folder / CALLS), strict=True)
    found = without_our_package(runtime, library_for(runtime), folder / FILES[runtime], calls)
    for results, wanted in zip(found, expected, strict=True):
        assert not isinstance(results, str), results
        assert_close(results, wanted, **tolerance)


@pytest.mark.ci
def test_todays_onnx_gives_the_kernels_bits(tmp_path):
    runtime_programs.store_onnx(tmp_path)
    runtime_programs.store_openvino(tmp_path)
    check("openvino", tmp_path, **EXACTLY)
    check("onnxruntime", tmp_path, **EXACTLY)


@pytest.mark.ci
def test_todays_package_gives_the_kernels_bits(tmp_path):
    runtime_programs.store_libtorch(tmp_path)
    check("libtorch", tmp_path, **EXACTLY)
    run = in_libtorch(None, tmp_path / FILES["libtorch"])  # Here torch_bridge serves it.
    for inputs, expected in torch.load(tmp_path / CALLS):
        assert_close(run(*inputs), expected, **EXACTLY)


@pytest.mark.ci
@pytest.mark.parametrize(("runtime", "folder"), STORED)
def test_what_a_release_exported(runtime, folder):
    check(runtime, folder, equal_nan=True)

"""The wheel with no kernels, whose stand-in for the compiled module is put first on the path."""

import os
import pickle
import sys
from pathlib import Path

import jax
import numpy as np
import pytest
import torch
from support.operators import OPERATORS
from support.scripts import run_python

ROOT = Path(__file__).parents[2]
PATH = os.pathsep.join([str(ROOT / "ffi/pure"), *sys.path])


def results_of(op):
    arrays, found = op.arrays(dtype=np.float32), []
    if op.jax:
        found.append(op.jax(*arrays))
    if op.torch:
        tensors = [torch.tensor(x, requires_grad=i in op.trained) for i, x in enumerate(arrays)]
        found.append((result := op.torch(*tensors)).detach())
        if op.trained:
            found += torch.autograd.grad(result.sum(), [tensors[i] for i in op.trained])
    return jax.tree.map(np.asarray, found)


@pytest.mark.ci
def test_every_operator_gives_what_its_kernel_gives(tmp_path):
    code = f"""if True:
        import os, pickle, sys, warnings
        sys.path.append({str(Path(__file__).parent)!r})
        import jax, torch
        del os.register_at_fork, os.fork  # As on Windows.
        import torch_bridge
        os.register_at_fork = lambda **_: None
        from test_pure_python import OPERATORS, results_of
        warnings.simplefilter("always", RuntimeWarning)
        with open("results", "wb") as file:
            pickle.dump([*map(results_of, OPERATORS)], file)
    """
    status, _, errors = run_python(tmp_path, "-c", code, PYTHONPATH=PATH)
    assert status == 0 and errors.count("installed as pure Python") == 1, errors
    for op, got in zip(OPERATORS, pickle.loads((tmp_path / "results").read_bytes()), strict=True):
        for ours, expected in zip(got, results_of(op), strict=True):
            np.testing.assert_allclose(ours, expected, 1e-4, 1e-5, err_msg=op.name, strict=True)


@pytest.mark.ci
def test_accelerate_supplies_what_is_missing_and_leaves_the_rest(tmp_path):
    pytest.importorskip("mmcv")
    code = """if True:
        import torch, torch_bridge
        handle = torch_bridge.accelerate()
        from mmcv import ops
        boxes = torch.tensor([[0.0, 0, 2, 2], [0, 0, 2, 3]])
        assert ops.nms(boxes, torch.tensor([1.0, 2]), 0.5)[1].tolist() == [1]
        assert "pure Python" in handle.left["torchvision"]
        assert all(name.startswith("mmcv.") for name in handle.covered)
    """
    status, _, errors = run_python(tmp_path, "-c", code, PYTHONPATH=PATH)
    assert status == 0, errors


@pytest.mark.ci
def test_the_demo_runs(tmp_path):
    status, output, errors = run_python(tmp_path, "-m", "torch_bridge.demo", PYTHONPATH=PATH)
    assert status == 0 and output.count(": yes") == 2, output + errors


def test_it_describes_itself(tmp_path):
    status, output, _ = run_python(tmp_path, "-m", "xla_ops", PYTHONPATH=PATH)
    assert status == 0 and "pure Python, with no kernels" in output

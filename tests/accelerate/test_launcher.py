"""Forks, and `python -m torch_bridge`."""

import pytest
from support.scripts import run_python

FORKING = """
import multiprocessing, sys, torch
is_late = sys.argv[1] == "late"
if not is_late:
    import torch_bridge
torch.set_num_threads(2)
image, grid = torch.rand(1, 3, 256, 256), torch.rand(1, 256, 256, 2)
expected = torch.nn.functional.grid_sample(image, grid, align_corners=False).numpy()
torch.rand(2_000_000).sum()  # The pool has started.

def work(depth):
    import torch_bridge
    # A permuted grid is copied on PyTorch's own threads, which a late import cannot mend.
    points = grid if is_late else grid.mT.contiguous().mT
    with torch_bridge.accelerate():
        got = torch.nn.functional.grid_sample(image, points, align_corners=False)
    for result in (got, torch_bridge.ops.grid_sample(image, points)):
        assert abs(result.numpy() - expected).max() < 1e-4
    if depth:
        fork(depth - 1)

def fork(depth):
    (child := multiprocessing.get_context("fork").Process(target=work, args=[depth])).start()
    child.join(60 + 30 * depth)
    child.kill()
    assert child.exitcode == 0

fork(1)
assert torch.ones(2_000_000).sum() == 2_000_000
"""


@pytest.mark.ci
@pytest.mark.parametrize("imported", ["early", "late"])
def test_forked_children_and_theirs_do_not_hang(tmp_path, imported):
    status, _, errors = run_python(tmp_path, "-c", FORKING, imported)
    assert status == 0, errors


@pytest.mark.cases(quick=0, ci=["script"])
@pytest.mark.parametrize("command", [["train.py"], ["-m", "train"]], ids=["script", "module"])
def test_the_command_covers_a_script_and_its_workers(tmp_path, command):
    (tmp_path / "beside.py").write_text("import MultiScaleDeformableAttention as extension")
    (tmp_path / "train.py").write_text("""
import multiprocessing, sys
from beside import extension
def work():
    print(extension.ms_deform_attn_forward.__name__, flush=True)
if __name__ == "__main__":
    print(*sys.argv[1:], flush=True)
    (worker := multiprocessing.get_context("spawn").Process(target=work)).start()
    worker.join()
    import torchvision
    sys.exit(3)
""")
    status, output, report = run_python(
        tmp_path, "-m", "torch_bridge", "--report", *command, "--report", "-m", "x"
    )
    assert (status, output) == (3, "--report -m x\nextension_forward\n"), report
    assert report.count("covered  torchvision.ops.nms\n") == 1 and "leaves" not in report


@pytest.mark.cases(quick=0, ci=["torch"])
@pytest.mark.parametrize("first", ["torch", "torch_bridge", "torchvision"])
def test_the_command_runs_a_script_as_python_does(tmp_path, first):
    (tmp_path / "train.py").write_text(f"""
import atexit, os, pickle, subprocess, sys
print(sys.argv, sys.path, __file__, __spec__, sys.flags, "torch" in sys.modules)
os.environ["OMP_NUM_THREADS"] = os.environ["MKL_NUM_THREADS"] = "1"
import numpy, random
numpy.random.seed(0), random.seed(0)
import {first}, torch
print(numpy.random.rand(), random.random())
print(torch.get_num_threads(), "torchvision" in sys.modules, type(torch.__loader__))
print(subprocess.check_output([sys.executable, "-c", "import sys; print('torch' in sys.modules)"]))
class Model: pass
atexit.register(lambda: print(pickle.dumps(Model())))
print(hasattr(torch.nn.functional.grid_sample, "__wrapped__"), file=sys.stderr)
""")
    status, output, errors = run_python(tmp_path, "-B", "train.py", "x")
    assert (status, errors) == (0, "False\n")
    assert run_python(tmp_path, "-Bm", "torch_bridge", "train.py", "x") == (0, output, "True\n")


@pytest.mark.cases(quick=0, ci=1)
@pytest.mark.parametrize("statement", ["import jax", "from jax.numpy import ones"])
def test_jax_variables_hold_until_the_scripts_own_import(tmp_path, statement):
    (tmp_path / "train.py").write_text(f"""
import importlib.util, os, torch, torchvision
assert torchvision.ops.nms(torch.ones(1, 4), torch.ones(1), 0.5).tolist() == [0]
assert importlib.util.find_spec("jax").origin
os.environ.update(JAX_ENABLE_X64="yes", JAX_NUM_CPU_DEVICES="3")
{statement}
os.environ["JAX_DEBUG_NANS"] = "1"
import jax, xla_ops
assert jax.numpy.ones(1).dtype == "float64" and len(jax.devices("cpu")) == 3
assert not jax.config.jax_debug_nans and xla_ops.nms([[0, 0, 1, 1]], [1.0], 0.5).count == 1
""")
    status, _, errors = run_python(tmp_path, "-m", "torch_bridge", "train.py")
    assert status == 0, errors

"""What needs a process of its own: registering, building, exiting and forking."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from support.sizes import SIZES

HERE = Path(__file__).parent
START = "import atexit, os, warnings, torch\nfrom torch_bridge import device\n"
START += "torch.cuda.is_available = lambda: False\n"  # So these tests are alike on every machine.


def start(code, **environment):
    command = [sys.executable, "-c", START + textwrap.dedent(code)]
    pipes = dict(stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    return subprocess.Popen(command, cwd=HERE.parents[1], env=os.environ | environment, **pipes)


def finish(process):
    try:
        return *process.communicate(timeout=400), process.returncode
    finally:
        process.kill()


@pytest.mark.cases(quick=0, ci=["quick", "ci"])
@pytest.mark.parametrize("size", SIZES)
def test_with_the_device_registered(size):
    command = [sys.executable, "-m", "pytest", "--jax-device", f"--size={size}", "-q", "--tb=short"]
    command.append(HERE / "registered")
    if size == "quick":  # It has no quick test, and takes long to load.
        command.append(f"--ignore={HERE / 'registered/test_operator_samples.py'}")
    done = subprocess.run(
        command, cwd=HERE.parents[1], capture_output=True, text=True, timeout=1800
    )
    assert done.returncode == 0 and "skipped" not in done.stdout, done.stdout[-8000:] + done.stderr


@pytest.mark.rest
def test_two_processes_build_at_once_and_a_third_needs_no_compiler(tmp_path):
    code = "device.register(); print(torch.ones(2, device='jax').sum().item())"
    cache = dict(TORCH_EXTENSIONS_DIR=str(tmp_path))
    for process in [start(code, **cache), start(code, **cache)]:
        assert finish(process)[::2] == ("2.0\n", 0)
    assert len(list(tmp_path.iterdir())) == 1
    assert finish(start(code, CXX="no-such-compiler", **cache))[::2] == ("2.0\n", 0)


@pytest.mark.cases(quick=0, ci=1)
@pytest.mark.parametrize(
    ("before", "words"),
    [
        ("torch.ones((), requires_grad=True).backward()", "too late"),
        ("torch.utils.rename_privateuse1_backend('jax')", 'another backend, named "jax"'),
        (
            "torch.utils.backend_registration._setup_privateuseone_for_python_backend()",
            "another backend has taken",
        ),
        ("os.environ.update(CXX='no-such-compiler', TORCH_EXTENSIONS_DIR='.none')", "or set CXX"),
        ("torch.cuda.is_available = lambda: True", "replace_cuda=True"),
        ("device.to_array(torch.ones(1))", "register() first"),
    ],
)
def test_what_prevents_it_is_explained(before, words):
    _, errors, status = finish(start(f"{before}\ndevice.register()"))
    assert status == 1 and words in errors.splitlines()[-1]


@pytest.mark.ci
def test_it_replaces_cuda_when_asked():
    code = "torch.cuda.is_available = lambda: True\ndevice.register(replace_cuda=True)"
    assert finish(start(code))[2] == 0


@pytest.mark.ci
def test_exit_with_work_events_and_graphs_alive():
    code = """
        atexit.register(lambda: print((x * 2).sum().item()))
        device.register()
        x = torch.ones(500, 500, device="jax", requires_grad=True)
        stream, event = torch.Stream("jax"), torch.Event("jax", enable_timing=True)
        with stream:
            y = x @ x @ x
            event.record()
        cycle = [y, event, torch.Generator("jax")]
        cycle.append(cycle)
        y.sum().backward(retain_graph=True)
    """
    assert finish(start(code)) == ("500000.0\n", "", 0)


@pytest.mark.ci
def test_a_forked_child_gets_an_error_and_not_a_hang():
    code = """
        device.register()
        x = torch.ones(2, device="jax")
        if os.fork():
            os.wait()
        else:
            try:
                x + 1
            except RuntimeError as error:
                print(error, flush=True)
            os._exit(0)
    """
    output, _, status = finish(start(code))
    assert status == 0 and "JAX does not survive fork" in output

"""What a build chooses, what it says of itself, and a jaxlib that does not take it."""

import contextlib
import os
import shutil
import subprocess
import sys
import sysconfig
import textwrap
import tomllib
import types
from pathlib import Path

import jax
import numpy as np
import pytest
import xla_ops_ffi
from packaging.requirements import Requirement
from support.platforms import cpu_programs_as_cuda

import xla_ops
from xla_ops import __main__
from xla_ops.extend.installation import cards_served, serves_card, warn_once, why_backend_refuses
from xla_ops.extend.jax import lowering

ROOT = Path(__file__).parents[2]
KNOWN = "75;80;86;87;89;90;100;110;103;120;121"
NO_CARD = ["75-virtual", "80-virtual", "90-virtual"]


def chosen_architectures(folder, cards):
    script = folder / "choose.cmake"
    script.write_text(
        f'cmake_minimum_required(VERSION 3.26)\ninclude("{ROOT}/ffi/cuda_architectures.cmake")\n'
        f'{cards}\nxla_ops_choose_architectures(chosen "{KNOWN}" "${{cards}}")\n'
        'message(STATUS "${chosen}")'
    )
    cmake = shutil.which("cmake", path=sysconfig.get_path("scripts")) or shutil.which("cmake")
    options = dict(env=os.environ | {"PATH": str(folder)}, capture_output=True, text=True)
    done = subprocess.run([cmake, "-P", script], check=True, **options)
    return done.stdout.split()[-1].split(";"), done.stderr


@pytest.mark.parametrize(
    "nvidia_smi, expected",
    [
        (None, NO_CARD),
        ("echo 'Failed to initialize NVML: version 580.9'; exit 18", NO_CARD),
        ("echo 9.0; echo 9.0", ["90-real", "90-virtual"]),
        ("echo 12.0; echo 8.6", ["120-real", "120-virtual", "86-real", "86-virtual"]),
        ("echo 13.0", ["121-real", "121-virtual"]),
        ("echo 7.0", NO_CARD),
    ],
    ids=["no driver", "no card", "twins", "two kinds", "newer than nvcc", "too old"],
)
def test_it_builds_for_the_cards_present(tmp_path, nvidia_smi, expected):
    if nvidia_smi:
        (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\n{nvidia_smi}\n")
        (tmp_path / "nvidia-smi").chmod(0o755)
    chosen, warnings = chosen_architectures(tmp_path, "xla_ops_find_cards(cards)")
    assert chosen == expected
    assert ("no kernels for sm_70" in warnings) == (nvidia_smi == "echo 7.0")


def test_a_release_builds_for_every_card(tmp_path):
    real = [f"{number}-real" for number in (75, 80, 90, 100, 110, 120)]
    assert chosen_architectures(tmp_path, "set(cards every)")[0] == [*real, "120-virtual"]


@pytest.mark.parametrize(
    "architectures, words",
    [
        ("75-virtual", "sm_75 and later, through PTX that the driver compiles"),
        ("75-real 90a-real", "machine code for sm_75, sm_90a"),
        (
            "120 86",
            "machine code for sm_120, sm_86; sm_86 and later, through PTX that the driver compiles",
        ),
    ],
)
def test_the_cards_that_a_build_serves(architectures, words):
    assert cards_served(architectures) == words


def test_it_says_why_cuda_was_left_out(monkeypatch, capsys):
    assert bool(xla_ops_ffi.CUDA_LEFT_OUT) != ("cuda" in xla_ops_ffi.handlers())
    monkeypatch.setattr(xla_ops_ffi, "CUDA_ARCHITECTURES", "")
    monkeypatch.setattr(xla_ops_ffi, "CUDA_LEFT_OUT", "no nvcc was found")
    __main__.main()
    assert "cards            none: no nvcc was found" in capsys.readouterr().out


@pytest.mark.parametrize("python", ["3.11", "3.14", "3.15", "3.16"])
def test_each_python_builds_on_one_jaxlib(python):
    required = tomllib.loads((ROOT / "pyproject.toml").read_text())["build-system"]["requires"]
    jaxlibs = [r for r in map(Requirement, required) if r.name == "jaxlib"]
    assert sum(r.marker.evaluate({"python_version": python}) for r in jaxlibs) == 1


def test_a_jaxlib_that_refuses_the_handlers_is_explained():
    # A handler that does not answer XLA's question passes for one of version 0.0.
    program = """
        import ctypes, jax, xla_ops_ffi
        old = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p)(lambda frame: None)
        handlers = dict.fromkeys(xla_ops_ffi.handlers()["cpu"], jax.ffi.pycapsule(old))
        xla_ops_ffi.handlers = lambda: {"cpu": handlers}
        import xla_ops
        print(xla_ops.nms([[0, 0, 1, 1]], [1], 0.5, implementation="xla").count)
        xla_ops.nms([[0, 0, 1, 1]], [1], 0.5)
    """
    command = [sys.executable, "-c", textwrap.dedent(program)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stdout == "1\n"
    assert f"RuntimeError: xla-ops was built on jaxlib {xla_ops_ffi.JAXLIB_VERSION}" in done.stderr
    assert "12 months" in done.stderr and "--no-build-isolation" in done.stderr


@pytest.mark.parametrize(
    ("architectures", "cards"),
    [
        ("", []),
        ("80-real", [80, 86]),
        ("86-virtual", [86, 90, 100, 103]),
        ("75-real 100", [75, 100, 103]),
        ("90a 100a-real", [90, 100]),
        ("100f", [100, 103]),
    ],
)
def test_which_cards_a_build_serves(architectures, cards):
    assert [n for n in (70, 75, 80, 86, 90, 100, 103) if serves_card(architectures, n)] == cards


@pytest.mark.parametrize(
    ("hip", "handlers", "card", "words"),
    [
        ("6.4", {"": 0}, (9, 0), "no kernels for ROCm"),
        (None, {}, (9, 0), "built without CUDA"),
        (None, {"": 0}, (8, 6), "not built for sm_86"),
        (None, {"": 0}, (10, 0), "cannot load its kernels on GPU 0 (the driver is too old."),
        (None, {"": 0}, (9, 0), None),
    ],
)
def test_a_gpu_with_no_kernels_runs_the_plain_form(monkeypatch, hip, handlers, card, words):
    """On a stand-in for a GPU's tensor."""
    import torch

    from torch_bridge._accelerate.gpus import has_kernels_for
    from torch_bridge._core import launch

    class OnGpu(torch.Tensor):
        is_cuda, is_cpu, device = True, False, torch.device("cuda:0")

    monkeypatch.setattr(torch.version, "hip", hip)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: card)
    monkeypatch.setattr(launch, "CUDA_HANDLERS", handlers)
    monkeypatch.setattr(launch.xla_ops_ffi, "CUDA_ARCHITECTURES", "90")
    failure = "the driver is too old" if card == (10, 0) else ""
    monkeypatch.setattr(xla_ops_ffi, "cuda_load_failure", lambda _: failure, raising=False)
    tensor = torch.ones(1).as_subclass(OnGpu)
    try:
        reason = launch._why_no_handler(types.SimpleNamespace(target="ours"), tensor.device)
        assert has_kernels_for(tensor) == (words is None)
    finally:
        launch.why_no_kernels.cache_clear()
    assert words in reason if words else reason is None


def test_pytorch_then_warns_once_and_gives_the_same_results(monkeypatch):
    import torch

    from torch_bridge import ops
    from torch_bridge._core import launch

    def results():
        maps = torch.linspace(0, 1, 72).view(1, 2, 6, 6).requires_grad_()
        rois = torch.tensor([[0.0, 1, 1, 5, 4], [0, 1, 1, 5, 4.1], [0, 0, 0, 1, 1]])
        pooled = ops.roi_align(maps, rois, 2)
        kept = ops.batched_nms(rois[:, 1:], rois[:, 4], rois[:, 0], 0.5)
        return pooled, *torch.autograd.grad(pooled.square().sum(), maps), kept

    expected = results()
    monkeypatch.setattr(launch, "PREPARED", {})
    monkeypatch.setattr(launch, "CPU_HANDLERS", {})
    monkeypatch.setattr(launch, "_why_no_handler", lambda *_: "xla-ops has no such card")
    with pytest.warns(RuntimeWarning, match="no such card, so the slower") as caught:
        torch.testing.assert_close([results(), results()], [expected] * 2)
    launch.warn_once.cache_clear()
    assert len(caught) == 1


@pytest.mark.skipif("cuda" not in xla_ops_ffi.handlers(), reason="needs a build with CUDA")
def test_kernels_do_not_load_on_a_card_that_is_not_there():
    assert xla_ops_ffi.cuda_load_failure(999).startswith("CUDA failed while")


def lowered_for_a_card(monkeypatch, kind, failure, **keywords):
    """On a stand-in for the backend of a machine whose second card gives this failure."""
    cards = [types.SimpleNamespace(platform="gpu", local_hardware_id=i) for i in range(2)]
    backend = types.SimpleNamespace(local_devices=lambda: cards)
    monkeypatch.setattr(
        lowering.installation, "why_backend_refuses", lambda _: why_backend_refuses(backend)
    )
    monkeypatch.setattr(xla_ops_ffi, "cuda_load_failure", lambda i: failure * i, raising=False)
    warn_once.cache_clear()
    with cpu_programs_as_cuda("emulator") if kind == "cpu" else contextlib.nullcontext():
        traced = jax.jit(lambda x: xla_ops.nms(x, x[:, 0], 0.5, **keywords)).trace(np.ones((3, 4)))
        return traced.lower(lowering_platforms=(kind,)).as_text()


@pytest.mark.parametrize(
    ("kind", "words"), [("rocm", "no kernels for ROCm"), ("cpu", r"GPU 1 \(too old.*driver")]
)
def test_jax_runs_the_plain_form_on_a_gpu_with_no_kernels(monkeypatch, kind, words):
    with pytest.warns(RuntimeWarning, match=words):
        assert "xla_ops_nms" not in lowered_for_a_card(monkeypatch, kind, "too old")
    with pytest.raises(NotImplementedError, match=words):
        lowered_for_a_card(monkeypatch, kind, "too old", implementation="ffi")


@pytest.mark.filterwarnings("error")
def test_jax_runs_the_kernels_where_they_load(monkeypatch):
    assert "xla_ops_nms" in lowered_for_a_card(monkeypatch, "cpu", "")


@pytest.mark.ci
@pytest.mark.parametrize(
    ("chosen", "expected"),
    [
        ({}, "False"),
        ({"XLA_PYTHON_CLIENT_PREALLOCATE": "true"}, "True"),
        ({"XLA_CLIENT_MEM_FRACTION": ".5"}, "None"),
    ],
    ids=["by default", "asked for", "a share"],
)
def test_jax_beside_pytorch_preallocates_only_if_asked(chosen, expected):
    program = """
        import jax, torch_bridge
        from jaxlib import xla_client
        print(xla_client.generate_pjrt_gpu_plugin_options().get("preallocate"))
    """
    others = {name: value for name, value in os.environ.items() if "_CLIENT_" not in name}
    command = [sys.executable, "-c", textwrap.dedent(program)]
    assert subprocess.check_output(command, env=others | chosen, text=True) == f"{expected}\n"

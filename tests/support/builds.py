"""Builds the kernels in other ways, when a test first needs that. As a script, it builds one."""

import fcntl
import functools
import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import jaxlib

TESTS = Path(__file__).parents[1]
SANITIZERS = "address,undefined,float-cast-overflow"
# name: (source folder, CMake options)
BUILDS = {
    "emulator": ("cuda_emulator", {}),
    "cpu_asan": (
        "kernel_server",
        dict(CXX_FLAGS=f"-O1 -g1 -fsanitize={SANITIZERS} -fno-sanitize-recover=all"),
    ),
    "aarch64": (
        "kernel_server",
        dict(
            SYSTEM_NAME="Linux",
            SYSTEM_PROCESSOR="aarch64",
            CXX_COMPILER="aarch64-linux-gnu-g++",
            CXX_FLAGS="-O3",
            EXE_LINKER_FLAGS="-static",
        ),
    ),
}


def _folder(name):
    # Handlers load only on the jaxlib of their headers, or a later one.
    return TESTS.parent / "build" / f"{name}-{jaxlib.__version__}"


@functools.cache
def _failure_of_building(name, *targets):
    (source, settings), folder = BUILDS[name], _folder(name)
    folder.mkdir(parents=True, exist_ok=True)
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    options = [f"-DCMAKE_{key}={value}" for key, value in settings.items()]
    options += ["-GNinja", f"-DPython_EXECUTABLE={sys.executable}"]
    jobs = str(len(os.sched_getaffinity(0)))
    commands = [
        ["cmake", "-S", TESTS / source, "-B", folder, *options],
        ["cmake", "--build", folder, "--parallel", jobs, "--target", *(targets or ["all"])],
    ]
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # pytest-xdist's workers all come here.
        for command in commands:
            done = subprocess.run(
                command, env=os.environ | {"PATH": path}, capture_output=True, text=True
            )
            if done.returncode != 0:
                return done.stdout + done.stderr
    return None


def built(name, target):
    if failure := _failure_of_building(name, target):
        raise RuntimeError(f"{name} does not build:\n{failure}")
    library = _folder(name) / f"lib{target}.so"
    return library if library.exists() else _folder(name) / target


if __name__ == "__main__":
    sys.exit(_failure_of_building(*sys.argv[1:]))

"""Builds the emulator when a test first needs it."""

import fcntl
import functools
import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import jaxlib

SOURCE = Path(__file__).parent
# Handlers load only on the jaxlib of their headers, or a later one.
BUILD = SOURCE.parents[1] / "build" / f"emulator-{jaxlib.__version__}"


@functools.cache
def _failure_of_building(target):
    BUILD.mkdir(parents=True, exist_ok=True)
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    jobs = str(len(os.sched_getaffinity(0)))
    commands = [
        [
            "cmake",
            "-S",
            SOURCE,
            "-B",
            BUILD,
            "-G",
            "Ninja",
            f"-DPython_EXECUTABLE={sys.executable}",
        ],
        ["cmake", "--build", BUILD, "--target", target, "--parallel", jobs],
    ]
    with (BUILD / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # pytest-xdist's workers all come here.
        for command in commands:
            done = subprocess.run(
                command, env=os.environ | {"PATH": path}, capture_output=True, text=True
            )
            if done.returncode != 0:
                return done.stdout + done.stderr
    return None


def built(target):
    """The file of "emulator", "asan" or "tsan"."""
    if failure := _failure_of_building(target):
        raise RuntimeError(f"the CUDA emulator does not build:\n{failure}")
    return BUILD / ("libemulator.so" if target == "emulator" else target)

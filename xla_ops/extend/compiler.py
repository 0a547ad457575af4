"""Compiles a C++ library on the user's machine, for what an install cannot know."""

import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path


def build_library(
    path: Path, arguments: Sequence[str], what: str, variable: str, beside: Sequence[Path] = ()
) -> None:
    """Another process that does the same at the same time never sees half a file.

    Args:
        what: Its name in an error.
        variable: The environment variable that moves its folder.
        beside: Files that it needs a copy of in that folder.
    """
    compiler = shlex.split(os.environ.get("CXX") or "c++")
    if not shutil.which(compiler[0]):
        raise RuntimeError(
            f"{what} needs a C++20 compiler on first use, and {compiler[0]} was not found."
            " Install g++, or set CXX"
        )
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        scratch = tempfile.TemporaryDirectory(dir=path.parent)
    except OSError as error:
        raise RuntimeError(
            f"{what} cannot keep its build ({error}). Set {variable} to a folder that you can"
            " write to"
        ) from None
    with scratch:
        draft = Path(scratch.name) / path.name
        options = "-std=c++20", "-O1", "-shared", "-fPIC", "-fvisibility=hidden", "-w"
        command = [*compiler, *options, *arguments, "-o", str(draft)]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(
                f"{what} did not build. Set CXX to a C++20 compiler that these headers support."
                f"\n{shlex.join(command)}\n{done.stderr[-4000:]}"
            )
        for file in (*(Path(shutil.copy(x, scratch.name)) for x in beside), draft):
            file.replace(path.with_name(file.name))

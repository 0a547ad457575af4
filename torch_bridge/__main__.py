"""Runs a script or a module under `accelerate()`, and the Python processes that it starts too."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from torch_bridge._accelerate import EXTENSIONS


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m torch_bridge", description=__doc__)
    parser.add_argument(
        "--replace-compiled", action="store_true", help="also stand in for compiled extensions"
    )
    parser.add_argument("--report", action="store_true", help="say at the end what was covered")
    parser.add_argument("-m", dest="is_module", action="store_true", help="the name is a module's")
    parser.add_argument(
        "command", nargs=argparse.PARSER, metavar="script", help="and its arguments"
    )
    options = parser.parse_args()
    if not (options.is_module or Path(options.command[0]).exists()):
        parser.error(f"there is no file {options.command[0]}")
    if sys.flags.ignore_environment or sys.flags.no_site:
        parser.error("it works through PYTHONPATH and sitecustomize, so leave out -E, -I and -S")
    return options


def _interpreter_options() -> list[str]:
    """Those before `-m torch_bridge`, which may also be spelt as `-umtorch_bridge`."""
    *options, last = sys.orig_argv[1 : len(sys.orig_argv) - len(sys.argv) + 1]
    flags = last.removesuffix("torch_bridge") or options.pop()
    return options if flags == "-m" else [*options, flags.removesuffix("m")]


def main() -> None:
    """A fresh interpreter takes this one's place, so the script starts and ends as it always does.

    `startup/sitecustomize.py` reads these settings there.
    """
    options, startup = _parse(), str(Path(__file__).with_name("_accelerate") / "startup")
    settings = {
        "PYTHONPATH": os.pathsep.join(filter(None, [startup, os.getenv("PYTHONPATH")])),
        "XLA_OPS_WORKER_PREFIX": sys.prefix,
        "XLA_OPS_EXTENSIONS": " ".join(EXTENSIONS),
        "XLA_OPS_REPLACE_COMPILED": "1" if options.replace_compiled else "",
        "XLA_OPS_REPORTING_PROCESS": str(os.getpid()) if options.report else "",
    }
    command = [*_interpreter_options(), *["-m"] * options.is_module, *options.command]
    if sys.platform == "win32":  # There, `execve` returns to the shell before the script ends.
        sys.exit(subprocess.call([sys.executable, *command], env=os.environ | settings))
    os.execve(sys.executable, [sys.executable, *command], os.environ | settings)


if __name__ == "__main__":
    main()

"""Runs a script or a module under `accelerate()`, and the Python processes that it starts too."""

import argparse
import os
import runpy
import sys
from pathlib import Path

from torch_bridge import accelerate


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
    return options


def _tell_workers(replace_compiled: bool) -> None:
    startup = str(Path(__file__).with_name("_accelerate") / "startup")
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [startup, os.getenv("PYTHONPATH")]))
    os.environ["XLA_OPS_WORKER_PREFIX"] = sys.prefix
    os.environ["XLA_OPS_REPLACE_COMPILED"] = "1" if replace_compiled else ""


def main() -> None:
    options = _parse()
    sys.argv = options.command
    _tell_workers(options.replace_compiled)
    handle = accelerate(replace_compiled=options.replace_compiled)
    try:
        if options.is_module:
            runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
        else:
            if not sys.flags.safe_path:
                sys.path[0] = str(Path(sys.argv[0]).resolve().parent)
            runpy.run_path(os.path.abspath(sys.argv[0]), run_name="__main__")
    finally:
        if options.report:
            print(handle, file=sys.stderr)


if __name__ == "__main__":
    main()

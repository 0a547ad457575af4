"""`python -m torch_bridge` puts this folder on `PYTHONPATH`, so each of its workers starts here."""

import importlib.machinery
import importlib.util
import os
import sys

_FOLDER = os.path.dirname(os.path.abspath(__file__))


def _run_the_one_that_this_hides() -> None:
    others = [folder for folder in sys.path if os.path.abspath(folder) != _FOLDER]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", others)
    if spec and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


def _accelerate() -> None:
    # Another Python may lack this package, and multiprocessing's tracker runs no model.
    is_tracker = any("multiprocessing.resource_tracker" in word for word in sys.orig_argv)
    if os.environ.get("XLA_OPS_WORKER_PREFIX") == sys.prefix and not is_tracker:
        # The working directory is not on the path yet, and the package may be there.
        if not importlib.util.find_spec("torch_bridge"):
            sys.path.append(os.path.abspath(os.path.join(_FOLDER, "../../..")))
        import torch_bridge

        torch_bridge.accelerate(replace_compiled=bool(os.environ.get("XLA_OPS_REPLACE_COMPILED")))


_run_the_one_that_this_hides()
_accelerate()

"""The worked example of docs/new_operator.md builds and runs."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_files_of_the_page_make_an_operator(tmp_path):
    for folder in ("ffi", "xla_ops", "torch_bridge"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    for file in ("CMakeLists.txt", "Makefile"):
        shutil.copy(ROOT / file, tmp_path)
    page = (ROOT / "docs/new_operator.md").read_text()
    for path, text in re.findall(r"```\w+\n(?://|#) (\S+)\n(.*?)```", page, re.S):
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_text(text)
    build = ["make", "build", f"PYTHON={sys.executable}", "CMAKE_ARGS=-DXLA_OPS_CUDA=ON"]
    subprocess.run([*build, "BUILD=built"], cwd=tmp_path, check=True)
    # An environment's own xla_ops comes later on the path.
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "built")}
    subprocess.run([sys.executable, "try_it.py"], cwd=tmp_path, env=environment, check=True)

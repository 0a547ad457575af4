"""What is missing or too old is reported in one line that says what to install."""

import subprocess
import sys

import pytest


def without(module):
    return f"import sys; sys.modules[{module!r}] = None"


@pytest.mark.cases(quick=1, ci=2)
@pytest.mark.parametrize(
    ("before", "use", "words"),
    [
        (
            "import jaxlib.version as v; v.__version__ = '0.9.2'",
            "import xla_ops",
            "jaxlib 0.10.2 or later, not 0.9.2",
        ),
        (without("torch"), "import torch_bridge", "xla-ops[torch]"),
        (
            "import torch; torch.__version__ = '2.9.1+cpu'",
            "import torch_bridge",
            "torch 2.11 or later",
        ),
        (without("flax"), "import xla_ops.nn", "xla-ops[flax]"),
        (without("flax"), "from torch_bridge import *; from_flax(None)", "from_flax needs flax"),
        (without("onnxscript"), "import torch_bridge.onnx", "xla-ops[onnx]"),
        (without("skimage"), "import torch_bridge.demo.__main__", "xla-ops[demo]"),
        (without("torchvision"), "from torch_bridge.ops import box_iou", "install torchvision"),
        (
            without("torch2jax"),
            "import torch_bridge as b; b.register_with_torch2jax()",
            "xla-ops[torch2jax]",
        ),
    ],
    ids=[
        "jaxlib",
        "torch",
        "old torch",
        "flax",
        "from_flax",
        "onnx",
        "demo",
        "torchvision",
        "torch2jax",
    ],
)
def test_the_last_line_says_what_to_install(before, use, words):
    done = subprocess.run(
        [sys.executable, "-c", f"{before}\n{use}"], capture_output=True, text=True
    )
    last = done.stderr.splitlines()[-1]
    assert done.returncode == 1 and words in last and "pip install" in last
    assert "direct cause" not in done.stderr

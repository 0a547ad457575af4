"""How `to_jax` says what it cannot convert."""

import inspect
import linecache
import re
import traceback
from collections.abc import Iterable, Sequence
from types import FrameType

from torch import fx

# Under this key of `meta["custom"]`, a node has the line of the model that made it.
LINE = "xla_ops_line"
_UNKNOWN = "an unknown line"
_OWN_FILES = re.compile(r"[/\\](torch|torch_bridge|torchvision[/\\]ops)[/\\]|contextlib\.py|^<eval")
# By the words of the problem that each answers.
_ADVICE = {
    "has no lowering": """
For a missing lowering, give one, or a decomposition with torch_bridge.decomp:

    @torch_bridge.lowering.register(torch.ops.namespace.name.default)
    def name(*args, **kwargs):  # The operator's arguments, with JAX arrays for tensors.
        ...
""",
    "depends on the data": """
Shapes are fixed under jit. Use torch.where for a mask, torch.cond for a branch, padded_nms for nms,
and torch_bridge.fixed_shape or fixed_shape_loss for a torchvision detector.
""",
}


def _models_line(frames: Iterable[tuple[FrameType, int]]) -> str:
    """The first that is not PyTorch's or ours."""
    for frame, number in frames:
        if not _OWN_FILES.search(file := frame.f_code.co_filename):
            return f"{file}:{number}: {linecache.getline(file, number).strip()}"
    return _UNKNOWN


def line_of(node: fx.Node) -> str:
    return node.meta.get("custom", {}).get(LINE, _UNKNOWN)


def line_being_run() -> str:
    return _models_line(traceback.walk_stack(inspect.currentframe()))


def line_that_raised(error: BaseException) -> str:
    return _models_line(reversed([*traceback.walk_tb(error.__traceback__)]))


def unsupported(problems: Sequence[str]) -> NotImplementedError:
    listed = "".join(f"- {problem}\n" for problem in problems)
    advice = "".join(text for words, text in _ADVICE.items() if words in listed)
    return NotImplementedError(f"to_jax cannot convert this module:\n{listed}{advice}".rstrip())

"""How `to_jax` says what it cannot convert."""

import inspect
import linecache
import re
import sys
import traceback
from collections.abc import Iterable, Sequence
from types import FrameType

from torch_bridge._convert.graph.nodes import UNKNOWN_LINE

_TRACING = ("torch_bridge._convert.capture", "torch_bridge.lowering")
_OWN_FILES = re.compile(r"[/\\](torch|torch_bridge|torchvision[/\\]ops)[/\\]|^<(eval|string)")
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


def is_models(frame: FrameType) -> bool:
    """Whether it is not Python's, PyTorch's or ours."""
    is_pythons = frame.f_globals.get("__name__", "").partition(".")[0] in sys.stdlib_module_names
    return not (is_pythons or _OWN_FILES.search(frame.f_code.co_filename))


def is_ours(frame: FrameType) -> bool:
    return frame.f_globals.get("__name__", "").startswith(_TRACING)


def line_at(frame: FrameType, number: int) -> str:
    file = frame.f_code.co_filename
    return f"{file}:{number}: {linecache.getline(file, number).strip()}"


def _models_line(frames: Iterable[tuple[FrameType, int]]) -> str:
    return next((line_at(*step) for step in frames if is_models(step[0])), UNKNOWN_LINE)


def line_being_run() -> str:
    return _models_line(traceback.walk_stack(inspect.currentframe()))


def line_that_raised(error: BaseException) -> str:
    """In a model of PyTorch's layers alone, it is that layer's line."""
    steps = [*traceback.walk_tb(error.__traceback__)][::-1]
    layers = (step for step in steps if step[0].f_code.co_name == "forward")
    if (line := _models_line(steps)) == UNKNOWN_LINE:
        return next((line_at(*step) for step in layers), line)
    return line


def unsupported(problems: Sequence[str]) -> NotImplementedError:
    listed = "".join(f"- {problem}\n" for problem in problems)
    advice = "".join(text for words, text in _ADVICE.items() if words in listed)
    return NotImplementedError(f"to_jax cannot convert this module:\n{listed}{advice}".rstrip())


def refusal(problem: str, advice: str) -> NotImplementedError:
    """For the line that is being run."""
    return unsupported([f"{problem}, at {line_being_run()}. {advice}"])


def depends_on_data(line: str) -> NotImplementedError:
    return unsupported([f"a shape or a branch depends on the data, at {line}"])

"""Branches on data, of which a graph can hold only one side.

That is right if the other side raises, which makes it a check, or if both compute the same, as
around a warning. Running the module down each side tells which it is.
"""

import collections
import dis
import inspect
import itertools
import traceback
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from types import TracebackType

from torch_bridge._convert.refusals import depends_on_data, is_ours, line_being_run

# Each takes a few runs, so the later turns of a loop go as this one does.
_TURNS_TOLD_APART = 3


@dataclass(frozen=True)
class Side:
    is_true: bool
    # What the other side raises, if it does.
    error: str | None = None


Sides = Mapping[Hashable, Side]


class Undecided(BaseException):
    """It is no Exception, so that the module cannot catch it."""

    def __init__(self, place: Hashable) -> None:
        self.place, self.line = place, line_being_run()


class Branches:
    """Those of one run."""

    def __init__(self, sides: Sides) -> None:
        self._sides, self._turns = sides, collections.Counter[Hashable]()

    def side(self) -> Side:
        """Of the branch that is being run. Its callers count too, since it may be in a helper."""
        frames = (f for f, _ in traceback.walk_stack(inspect.currentframe()) if not is_ours(f))
        code = tuple((frame.f_code, frame.f_lasti) for frame in itertools.islice(frames, 4))
        self._turns[code] += 1
        place = code, min(self._turns[code], _TURNS_TOLD_APART)
        if place not in self._sides:
            raise Undecided(place)
        return self._sides[place]


def _was_raised_by_the_module(error: Exception) -> bool:
    """By a `raise` or an `assert`, and not within an operator or the tracer."""
    steps: list[TracebackType] = []
    step = error.__traceback__
    while step:
        steps, step = [*steps, step], step.tb_next
    last = steps[-1]
    if is_ours(last.tb_frame) or any(
        s.tb_frame.f_code.co_name == "__torch_function__" for s in steps
    ):
        return False
    return dis.opname[last.tb_frame.f_code.co_code[last.tb_lasti]] == "RAISE_VARARGS"


def decide(run: Callable[[Sides], Hashable], sides: Sides) -> tuple[Hashable, Sides]:
    """Adds a side for each branch that `run` meets. Gives those after what it returns."""
    try:
        return run(sides), sides
    except Undecided as branch:
        place, line = branch.place, branch.line
    for is_true in (True, False):
        try:
            run({**sides, place: Side(is_true)})
        except Undecided:
            continue
        except Exception as error:
            if not _was_raised_by_the_module(error):
                raise depends_on_data(line) from None
            words = str(error).partition("FakeTensor(")[0].partition("\n")[0][:200]
            words = f"{type(error).__name__}: {words.replace('FakeTensor', 'Tensor')}"
            return decide(run, {**sides, place: Side(not is_true, words)})
    one, sides = decide(run, {**sides, place: Side(True)})
    other, sides = decide(run, {**sides, place: Side(False)})
    if one != other:
        raise depends_on_data(line)
    return other, sides

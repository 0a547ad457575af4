"""What a module may do outside PyTorch's operators while it is traced: seeds, NumPy and SciPy."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
import torch
from torch import Tensor
from torch.distributions import constraints

from torch_bridge import _torch_private as private
from torch_bridge import ops
from torch_bridge._convert.refusals import line_being_run, refusal
from torch_bridge._patching import Patch, Proxy
from torch_bridge._typing import Function

if TYPE_CHECKING:
    from torch_bridge._convert.capture.tracing import TraceState


def refuse_numpy(*_: object, **__: object) -> NoReturn:
    raise refusal("NumPy computes on a tensor", "Write that step with PyTorch's functions")


class NotNumpy:
    """What `numpy()` gives. It can only be indexed, and be given to SciPy's matching."""

    def __init__(self, tensor: Tensor) -> None:
        self.tensor = tensor

    def __getitem__(self, index: Any) -> "NotNumpy":
        return NotNumpy(self.tensor[index])

    __getattr__ = __array__ = __iter__ = __float__ = __int__ = __bool__ = __neg__ = refuse_numpy
    __add__ = __sub__ = __mul__ = __truediv__ = __pow__ = __matmul__ = __lt__ = __gt__ = (
        refuse_numpy
    )
    __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __le__ = __ge__ = refuse_numpy


def _assign(cost_matrix: Tensor | NotNumpy, maximize: bool = False) -> tuple[Tensor, Tensor]:
    cost = cost_matrix if isinstance(cost_matrix, Tensor) else cost_matrix.tensor
    rows, columns, count = ops.linear_sum_assignment(cost.detach(), bool(maximize))
    private.assert_value(count == rows.shape[0], "the cost matrix is infeasible, or holds NaN")
    return rows, columns


def _is_positive_definite(x: Tensor) -> Tensor:
    """PyTorch's own check returns early for a matrix that is not symmetric, which is a branch."""
    return constraints.symmetric.check(x) & (torch.linalg.cholesky_ex(x.detach()).info == 0)


def _under_each_name(
    module: str, name: str, replace: Callable[[Function], Function]
) -> list[Patch]:
    """The patches for a function, in each module that has imported it."""
    original = getattr(sys.modules.get(module), name, None)
    homes = (m for m in [*sys.modules.values()] if getattr(m, "__dict__", {}).get(name) is original)
    return [(home, name, replace(original)) for home in homes] if original else []


class ExternalCalls:
    def __init__(self, is_following: Callable[[], bool], notes: "TraceState") -> None:
        self._is_following, self._notes = is_following, notes

    def check_draw(self, generator: torch.Generator | None) -> None:
        """In JAX all random numbers come from the key."""
        advice = "Pass the same key= for the same numbers, or make them a buffer"
        if generator not in (None, torch.default_generator):
            raise refusal("it draws random numbers from a generator of its own", advice)
        if self._notes.seeding:
            raise refusal(
                f"it seeds the random numbers, at {self._notes.seeding}, and draws some", advice
            )

    def _matching(self, original: Function) -> Function:
        def match(cost_matrix: Any, maximize: bool = False) -> object:
            is_traced = self._is_following() and isinstance(cost_matrix, (Tensor, NotNumpy))
            return (_assign if is_traced else original)(cost_matrix, maximize)

        return match

    def _seeded_only(self, original: Function) -> Function:
        """No state would show the draws of a generator that lives for one call."""

        def make(seed: object = None) -> np.random.Generator:
            if seed is None and self._is_following():
                advice = "They would be the same at each call. Draw them with PyTorch"
                raise refusal("it draws random numbers from Python or NumPy", advice)
            return original(seed)

        return make

    def _noting(self, original: Function) -> Function:
        def seed(*args: object) -> torch.Generator:
            if not self._is_following():
                return original(*args)
            self._notes.seeding = line_being_run()
            return torch.default_generator

        return seed

    def patches(self) -> list[Patch]:
        generator, from_numpy = torch.default_generator, torch.from_numpy
        seeding = {
            n: self._noting(getattr(generator, n)) for n in ("manual_seed", "seed", "set_state")
        }

        def copied(array: np.ndarray) -> Tensor:
            """So that its values are known."""
            return (torch.tensor if self._is_following() else from_numpy)(array)

        return [
            (torch.random, "default_generator", Proxy(generator, **seeding)),
            (torch, "from_numpy", copied),
            (constraints.positive_definite, "check", _is_positive_definite),
            *_under_each_name("scipy.optimize", "linear_sum_assignment", self._matching),
            *_under_each_name("numpy.random", "default_rng", self._seeded_only),
        ]

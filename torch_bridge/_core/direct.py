"""Calls on ordinary CPU tensors, which skip the dispatcher. Python takes most of a tiny one."""

from collections.abc import Callable, Sequence
from typing import Any

from torch import Tensor

from torch_bridge import _torch_private as private
from torch_bridge._core.autograd import Derivatives, directly_differentiable
from torch_bridge._core.launch import Recording, Repeat, launch
from torch_bridge._core.shortcut import Shortcut

_MOST_REMEMBERED = 256


class Direct:
    """One operator's `compute(launch, *args)`, with its first derivative."""

    def __init__(
        self,
        name: str,
        compute: Callable[..., Any],
        declared: Sequence[Any],
        arguments: Any,
        derivatives: Derivatives | None,
        is_trimmed: bool = False,
    ) -> None:
        self._compute, self.shortcut, self._is_trimmed = compute, Shortcut(declared), is_trimmed
        self._repeats: dict[tuple[Any, ...], Repeat | None] = {}
        self._with_gradient = derivatives and directly_differentiable(
            name, self.on_kernel, arguments, derivatives
        )

    def __call__(self, args: tuple[Any, ...]) -> Any:
        """The results, or None if the call needs the dispatcher."""
        if not self.shortcut.is_open(args):
            return None
        if self._with_gradient and private.needs_derivative(args):
            return None if private.is_in_forward_mode() else self._with_gradient(*args)
        return self.on_kernel(args)

    def on_kernel(self, args: Sequence[Any]) -> Any:
        """`compute` reads only sizes, types and settings, so a repeated call skips it."""
        if self._is_trimmed:
            return self._compute(launch, *args)
        key = tuple([(x.shape, x.stride(), x.dtype) if isinstance(x, Tensor) else x for x in args])
        try:
            repeat = self._repeats[key]
        except KeyError:
            pass
        except TypeError:  # A list is no key.
            return self._compute(launch, *args)
        else:
            return repeat(args) if repeat and repeat.suits(args) else self._compute(launch, *args)
        if len(self._repeats) >= _MOST_REMEMBERED:
            self._repeats.clear()
        results = self._compute(recording := Recording(), *args)
        self._repeats[key] = recording.as_repeat(args, results)
        return results

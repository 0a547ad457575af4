"""What can be told of a call that a torch function mode sees."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import torch
from torch import Tensor

from torch_bridge import _torch_private as private
from torch_bridge._typing import Args, Function, Kwargs, PyTree

_AUGMENTED = ("add", "sub", "mul", "div", "truediv", "floordiv", "mod", "pow", "matmul")
_AUGMENTED += ("and", "or", "xor", "lshift", "rshift")  # type: ignore[assignment]
_WRITING = {"__setitem__", *(f"__i{name}__" for name in _AUGMENTED)}
# They end as a write does, and change no value.
_RESHAPING = {
    *("as_strided_", "resize_", "resize_as_", "set_", "share_memory_", "squeeze_", "swapaxes_"),
    *("swapdims_", "t_", "transpose_", "unsqueeze_", "requires_grad_"),
}
_DRAWING = re.compile(
    "rand|normal_?$|uniform|bernoulli|multinomial|exponential|poisson|cauchy|geometric|binomial"
    "|_standard_gamma|_sample_dirichlet"
)


class Form(NamedTuple):
    """Stands for a tensor whose values do not matter."""

    shape: tuple[int, ...]
    dtype: torch.dtype
    device: torch.device


def name_of(func: Any) -> str:
    """For a property, its own."""
    name = getattr(func, "__name__", "")
    is_property = name == "__get__" and hasattr(func.__self__, "__name__")
    return func.__self__.__name__ if is_property else name.partition(".")[0]


def leaves_of(tree: PyTree) -> Iterator[Any]:
    """Unlike a pytree, it looks into slices."""
    if isinstance(tree, (list, tuple)):
        for part in tree:
            yield from leaves_of(part)
    elif isinstance(tree, dict):
        yield from leaves_of([*tree.items()])
    elif isinstance(tree, slice):
        yield from leaves_of((tree.start, tree.stop, tree.step))
    else:
        yield tree


def mapped(function: Function, tree: PyTree) -> PyTree:
    """Applies it to each of `leaves_of` that no subclass of a tuple or a list holds."""
    if type(tree) in (list, tuple):
        return type(tree)(mapped(function, part) for part in tree)
    if type(tree) is dict:
        return {name: mapped(function, part) for name, part in tree.items()}
    if isinstance(tree, slice):
        return slice(*mapped(function, (tree.start, tree.stop, tree.step)))
    return function(tree)


def written_by(name: str, args: Args, kwargs: Kwargs) -> list[Tensor]:
    is_in_place = name.endswith("_") and not name.endswith("__") and name not in _RESHAPING
    if is_in_place or name in _WRITING:
        targets = args[0] if args else kwargs.get("tensor", kwargs.get("input"))
    else:
        targets = kwargs.get("out")
    return [leaf for leaf in leaves_of(targets) if isinstance(leaf, Tensor)]


def is_random_call(name: str, args: Args, kwargs: Kwargs) -> bool:
    """Whether it takes random numbers."""
    if "dropout" in name:
        return len(args) > 2 and bool(args[1]) and bool(args[2])
    return bool(_DRAWING.search(name))


def memory_of(tensor: Tensor) -> int | None:
    """The same for views of one storage. It is None for a tensor with none, as under `vmap`."""
    try:
        with private.no_function_modes():
            return id(tensor.untyped_storage())
    except (NotImplementedError, RuntimeError):
        return None


def overwrite(x: Tensor, values: Tensor) -> Tensor:
    """A write that the tracer sees and autograd does not."""
    with private.grad_disabled_unrecorded():
        return x.copy_(values)

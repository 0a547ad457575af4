"""What JAX's transforms need to know of a kernel."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

import jax

from xla_ops._kernel import Kernel, Params

Arrays = Sequence[jax.Array]
Portable = Callable[[Arrays, Params], Arrays]


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class LinearMap:
    """A kernel as a function of the operands that go between `before` and `after`."""

    kernel: Kernel = field(metadata={"static": True})
    before: Arrays
    after: Arrays = ()


@dataclass(frozen=True)
class Rules:
    # The kernel in plain JAX, for one batch element.
    portable: Portable
    # (operands, params) -> the results, and the map from the tangents of the `trained` operands to
    # those of the float results. None if nothing has a derivative.
    linearize: Callable[[Arrays, Params], tuple[Arrays, LinearMap]] | None = None
    trained: slice = field(default_factory=lambda: slice(None))
    # If the kernel is linear in some operands: those, and the kernel that is its transpose. That
    # one takes the same operands, with the cotangents in their place.
    transpose: tuple[slice, Kernel] | None = None
    # Whether row k of each result depends on row k of the first operand, and on no other row of it.
    per_box: bool = False
    # If the first axis after the batch axes holds independent images: the positions of the operands
    # that lack it, such as weights. A result in such a position is a sum over the images.
    shared: Callable[[Params], Collection[int]] | None = None


RULES: dict[Kernel, Rules] = {}

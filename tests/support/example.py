"""An example of an operator. A file in tests/operators lists its own as EXAMPLES."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Operator:
    name: str
    # (rng, images, size) -> arrays. `size` is the number of boxes an image, or a map's width.
    make: Callable
    # (*arrays, **keywords) -> one array, in each framework. None where it has no such operator.
    jax: Callable | None
    torch: Callable | None
    # The arguments that get a gradient.
    trained: tuple[int, ...] = ()
    # The arguments whose first axis is not the batch of images.
    shared: tuple[int, ...] = ()
    # Whether the result's first axis is the batch, over which the call can be split.
    splits: bool = True
    has_fixed_shape: bool = True
    # Whether `torch.vmap` makes one call whichever arguments are mapped, or only for the first.
    maps_any_argument: bool = True
    # The argument whose type a floating result has. None for the compute type.
    typed_like: int | None = 0
    # Whether its gradient needs an operator of ours, and not just the frameworks' own gather.
    has_own_gradient: bool = True
    # A strategy of random calls, for tests/robustness.
    calls: Any = None
    # The standard node that its ONNX form must have.
    onnx_node: str | None = None

    def arrays(self, seed=0, images=2, size=3, dtype=np.float64):
        made = self.make(np.random.default_rng(seed), images, size)
        return [array.astype(dtype) if array.dtype.kind == "f" else array for array in made]

    def of_trained(self, function, arrays):
        """The function of the trained arguments alone, and their values."""

        def partial(*trained):
            given = dict(enumerate(arrays)) | dict(zip(self.trained, trained, strict=True))
            return function(*given.values())

        return partial, tuple(arrays[i] for i in self.trained)

"""Names for the types that PyTorch's and JAX's own interfaces leave open."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import jax
import torch

from torch_bridge._torch_private import OpOverload as OpOverload

# Of any one call.
Args: TypeAlias = tuple[Any, ...]
Kwargs: TypeAlias = dict[str, Any]
Function: TypeAlias = Callable[..., Any]
# Nested containers of arrays or tensors.
PyTree: TypeAlias = Any
# The `ctx` of an `autograd.Function`, which takes any attribute.
AutogradContext: TypeAlias = Any
# A number in an operator's schema. The jax device may pass it as an array.
Scalar: TypeAlias = float | jax.Array
# The axes of a reduction.
Dims: TypeAlias = int | Sequence[int] | None
Ints: TypeAlias = Sequence[int]
# The operators on symbolic sizes are Python functions.
Target: TypeAlias = torch.fx.node.Target

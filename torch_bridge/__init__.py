"""The kernels of xla-ops for PyTorch. Importing this registers `torch.ops.xla_ops`."""

import importlib
import os
from typing import TYPE_CHECKING, Any

from torch_bridge import _requirements, ops  # noqa: F401  (the first checks them)
from torch_bridge._accelerate import Acceleration, accelerate
from torch_bridge._convert.from_flax import from_flax
from torch_bridge._core.as_node import rewrite_ours
from torch_bridge._core.custom import define_custom
from torch_bridge._core.ffi_call import ffi_call
from torch_bridge._core.registry import registry
from torch_bridge._detectors.fixed_shape import (  # noqa: F401  (pickles name the classes)
    FixedShapeDetector,
    FixedShapeLoss,
    fixed_shape,
    fixed_shape_loss,
)
from torch_bridge._out_dtype import out_dtype, replace_out_dtype
from xla_ops.extend.pickles import publish
from xla_ops.extend.registry import definitions

if TYPE_CHECKING:
    from torch_bridge._convert.from_jax import from_jax
    from torch_bridge._convert.to_jax import to_jax
    from torch_bridge._convert.torch2jax import register_with_torch2jax

__all__ = [
    "Acceleration",
    "accelerate",
    "ffi_call",
    "fixed_shape",
    "fixed_shape_loss",
    "from_flax",
    "from_jax",
    "ops",
    "out_dtype",
    "register_with_torch2jax",
    "replace_out_dtype",
    "to_jax",
]

# JAX would take 75% of a card, which it shares with PyTorch here. It reads this at its first use.
_SHARES = "XLA_CLIENT_MEM_FRACTION", "XLA_PYTHON_CLIENT_MEM_FRACTION"
if not any(map(os.environ.get, ("XLA_PYTHON_CLIENT_PREALLOCATE", *_SHARES))):
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

# These load PyTorch's compiler or ONNX, so only when asked for.
_SUBPACKAGES = ("decomp", "device", "libtorch", "lowering", "onnx")
_MODULES = {
    "from_jax": "_convert.from_jax",
    "to_jax": "_convert.to_jax",
    "register_with_torch2jax": "_convert.torch2jax",
}
publish(__name__)
definitions.follow(define_custom)
registry.follow(rewrite_ours)


def __getattr__(name: str) -> Any:
    if name in _SUBPACKAGES:
        return importlib.import_module(f"{__name__}.{name}")
    if name in _MODULES:
        globals()[name] = getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
        publish(__name__)
        return globals()[name]
    raise AttributeError(f"module 'torch_bridge' has no attribute {name!r}")

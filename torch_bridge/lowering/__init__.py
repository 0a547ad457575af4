"""The table of PyTorch operators as JAX functions, for `to_jax` and the jax device."""

from torch_bridge.lowering import (  # noqa: F401  (each fills the table)
    _attention,
    _creation,
    _ctc,
    _elementwise,
    _experts,
    _gradients,
    _guarded,
    _indexing,
    _layers,
    _linalg,
    _pooling,
    _reductions,
    _resampling,
    _resizing,
    _shapes,
    _special,
)
from torch_bridge.lowering._creation import next_key
from torch_bridge.lowering._table import register, table

__all__ = ["next_key", "register", "table"]

"""The kernels of xla-ops for PyTorch. Importing this registers `torch.ops.xla_ops`."""

from torch_bridge import ops
from torch_bridge._accelerate import Acceleration, accelerate

__all__ = ["Acceleration", "accelerate", "ops"]

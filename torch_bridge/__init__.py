"""The kernels of xla-ops for PyTorch. Importing this registers `torch.ops.xla_ops`."""

from torch_bridge import ops
from torch_bridge._accelerate import Acceleration, accelerate
from torch_bridge._out_dtype import out_dtype, replace_out_dtype

__all__ = ["Acceleration", "accelerate", "ops", "out_dtype", "replace_out_dtype"]

"""The kernels of xla-ops for PyTorch. Importing this registers `torch.ops.xla_ops`."""

from torch_bridge import ops

__all__ = ["ops"]

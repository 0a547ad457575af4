"""Imported first, so that a missing or old PyTorch is reported plainly."""

from xla_ops._door import require

require("torch", "2.11", "torch_bridge", "xla-ops[torch]")

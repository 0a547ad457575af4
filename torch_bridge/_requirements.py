"""Imported first, so that a missing or old PyTorch is reported plainly."""

from xla_ops.extend.installation import require

require("torch", "2.11", "torch_bridge", "xla-ops[torch]")

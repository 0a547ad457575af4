"""Keeps what is compiled under `accelerate()` apart from the rest, in PyTorch's caches on disk.

Their keys come from Dynamo's graph, which names `F.grid_sample` whichever code that function has.
"""

from torch.compiler import config

from torch_bridge._accelerate.patches import PATCHES

_MARK = "+torch_bridge.accelerate"


def is_marked() -> bool:
    """The setting is each thread's own, and the user may overwrite it."""
    return _MARK in config.cache_key_tag


def _unmark() -> None:
    config.cache_key_tag = config.cache_key_tag.replace(_MARK, "")


def mark() -> None:
    if not is_marked():
        config.cache_key_tag += _MARK
        PATCHES.on_end(_unmark)

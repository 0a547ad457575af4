"""The overloads that this package has defined, by their `torch.ops` objects."""

from typing import TYPE_CHECKING

from torch_bridge._torch_private import OpOverload
from xla_ops.extend.registry import Registry

if TYPE_CHECKING:
    from torch_bridge._core.library import Overload

registry: "Registry[OpOverload, Overload]" = Registry()

"""Named results as pytrees of both frameworks, since `to_jax` and `from_jax` pass them across."""

from typing import Any, NoReturn

import xla_ops
from torch_bridge import _torch_private as private
from xla_ops._door import NamedResult, register_result


class TorchResult(NamedResult):
    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if TorchResult in cls.__bases__:
            name = f"torch_bridge.ops.{cls.__name__}"
            private.register_pytree(cls, cls._fields, name)
            register_result(cls, name)

    def __len__(self) -> NoReturn:
        """PyTorch indexes by any short sequence of tensors as by a tuple."""
        raise self._misuse()

    def __bool__(self) -> bool:
        return True

    def __fx_create_arg__(self, tracer: Any) -> Any:
        """How `torch.fx` writes it into a graph."""
        return tracer.create_node("call_function", type(self), (*map(tracer.create_arg, self),), {})


_kind: Any
for _kind in (xla_ops.Assignment, xla_ops.Detections, xla_ops.NmsResult, xla_ops.SoftNmsResult):
    private.register_pytree(_kind, _kind._fields, f"xla_ops.{_kind.__name__}")

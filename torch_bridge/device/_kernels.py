"""Runs our FFI kernels, backward ones too, on tensors of the jax device."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
from torch import Tensor

from torch_bridge._core.launch import InTorch, allocate, moved, runs_channels_last
from torch_bridge.device import _compiled
from xla_ops.extend.jax.params import KernelParams
from xla_ops.extend.jax.primitive import bind
from xla_ops.extend.operator import Operator, Settings


class _OnDevice(InTorch):
    def run(
        self, operator: Operator, settings: Settings, operands: Sequence[Tensor]
    ) -> list[Tensor]:
        call = KernelParams(operator, settings, runs_channels_last(operator, operands))

        def on_arrays(*arrays: jax.Array) -> Sequence[jax.Array]:
            if not call.channels_last:
                return bind(call, *arrays)
            results = bind(
                call, *moved(operator.operands, arrays, lambda x: jnp.moveaxis(x, 1, -1))
            )
            return moved(operator.results, results, lambda x: jnp.moveaxis(x, -1, 1))

        return _compiled.run(
            call, on_arrays, lambda *xs: allocate.run(operator, settings, xs), operands
        )


launch_on_jax = _OnDevice()

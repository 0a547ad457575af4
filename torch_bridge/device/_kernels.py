"""Runs our FFI kernels, backward ones too, on tensors of the jax device."""

from collections.abc import Sequence

import jax
from torch import Tensor

from torch_bridge._launch import REACH_KERNELS, allocate
from torch_bridge.device import _compiled
from xla_ops._kernel import Kernel, Params
from xla_ops._primitive import bind


def launch_on_jax(kernel: Kernel, operands: Sequence[Tensor], params: Params) -> list[Tensor]:
    frozen = {name: tuple(v) if isinstance(v, list) else v for name, v in params.items()}
    frozen.pop("raise_on_bad_index", None)  # The work is asynchronous, so that box gives NaN.

    def permuted(arrays: Sequence[jax.Array], *axes: int) -> list[jax.Array]:
        is_last = frozen.get("channels_last")
        return [x.transpose(axes) if is_last and x.ndim == 4 else x for x in arrays]

    def on_arrays(*arrays: jax.Array) -> list[jax.Array]:
        results = bind(kernel, *permuted(arrays, 0, 2, 3, 1), **frozen, implementation=None)
        return permuted(results, 0, 3, 1, 2)

    name = kernel, *frozen.items()
    return _compiled.run(name, on_arrays, lambda *meta: allocate(kernel, meta, params), operands)


REACH_KERNELS.add(launch_on_jax)

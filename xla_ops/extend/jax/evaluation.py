"""Runs the primitive outside any transform."""

import functools
from operator import methodcaller

import jax
import numpy as np
import xla_ops_ffi

from xla_ops.extend import installation
from xla_ops.extend.jax.lowering import HANDLERS
from xla_ops.extend.jax.params import KernelParams
from xla_ops.extend.jax.primitive import kernel_p

# If not, a call outside `jit` is to fail as one inside it does.
_IS_ACCEPTED = installation.jax_has_kernels()


@functools.partial(jax.jit, static_argnames="params")
def _compiled(*operands: jax.Array, params: KernelParams) -> list[jax.Array]:
    return kernel_p.bind(*operands, params=params)


def _on_host(operands: tuple[jax.Array, ...], params: KernelParams) -> list[jax.Array]:
    """Calls the handler as PyTorch does, but on one thread."""
    results = [np.empty(aval.shape, aval.dtype) for aval in params.result_types(operands)]
    frame = xla_ops_ffi.CallFrame(methodcaller("__dlpack__"), params.attributes(), [], False)
    handler = HANDLERS["cpu"][params.operator.target]
    frame.run(handler, [*operands], results, 1, None, functools.partial(np.empty, dtype=np.uint8))
    committed = (x.sharding for x in operands if x.committed)
    return jax.device_put(results, next(committed, None))


@kernel_p.def_impl
def _evaluate(*operands: jax.Array, params: KernelParams) -> list[jax.Array]:
    operator = params.operator
    # A count of boxes is new at almost every call, and compiling takes far longer than the kernel.
    if operator.has_varying_length and params.implementation != "xla" and _IS_ACCEPTED:
        devices = {device for x in operands if isinstance(x, jax.Array) for device in x.devices()}
        is_plain = all(isinstance(x, jax.Array) and x.dtype.kind in "biuf" for x in operands)
        if is_plain and [device.platform for device in devices] == ["cpu"]:
            return _on_host(operands, params)
    with jax.disable_jit(False):
        return _compiled(*operands, params=params)

"""One JAX primitive for every kernel."""

import functools
import os
import re
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import xla_ops_ffi
from jax.extend.core import Primitive
from jax.interpreters import batching, mlir

from xla_ops._cuda import cuda_call
from xla_ops._kernel import Kernel, Spec

FrozenParams = tuple[tuple[str, Any], ...]

kernel_p = Primitive("xla_ops_kernel")
kernel_p.multiple_results = True


def call(kernel: Kernel, *operands: jax.Array, **params: Any) -> list[jax.Array]:
    """Runs a kernel. The parameters must be hashable."""
    return kernel_p.bind(*operands, kernel=kernel, params=tuple(sorted(params.items())))


def spec_of(array: Any) -> Spec:
    return Spec(tuple(array.shape), array.dtype.name)


def deterministic_mode() -> bool:
    """Whether XLA_FLAGS asks for repeatable results on a GPU."""
    flags = re.findall(
        r"--xla_gpu_(deterministic_ops|exclude_nondeterministic_ops)(?:=(\S+))?(?!\S)",
        os.environ.get("XLA_FLAGS", ""),
    )
    return any(value.strip("\"'").lower() in ("", "true", "1") for value in dict(flags).values())


def _avals(specs: Sequence[Spec]) -> list[jax.core.ShapedArray]:
    return [jax.core.ShapedArray(spec.shape, jnp.dtype(spec.dtype)) for spec in specs]


@kernel_p.def_abstract_eval
def _abstract_eval(*operands: Any, kernel: Kernel, params: FrozenParams) -> Sequence[Any]:
    return _avals(kernel.results([spec_of(operand) for operand in operands], dict(params)))


@functools.partial(jax.jit, static_argnames=("kernel", "params"))
def _compiled(*operands: jax.Array, kernel: Kernel, params: FrozenParams) -> list[jax.Array]:
    return kernel_p.bind(*operands, kernel=kernel, params=params)


@kernel_p.def_impl
def _run_eagerly(*operands: jax.Array, kernel: Kernel, params: FrozenParams) -> list[jax.Array]:
    with jax.disable_jit(False):
        return _compiled(*operands, kernel=kernel, params=params)


def _custom_call(
    ctx: mlir.LoweringRuleContext,
    operands: Sequence[Any],
    kernel: Kernel,
    attributes: dict[str, Any],
    workspace: Sequence[Spec] = (),
) -> Sequence[Any]:
    # Given as Python numbers, they would be 32 bits wide unless 64-bit types are enabled.
    typed = {
        name: value if isinstance(value, bool) else np.asarray(value)[()]
        for name, value in attributes.items()
    }
    with_workspace = ctx.replace(avals_out=[*ctx.avals_out, *_avals(workspace)])
    results = jax.ffi.ffi_lowering(kernel.target)(with_workspace, *operands, **typed)
    return list(results)[: len(ctx.avals_out)]


def lower_for_cpu(
    ctx: mlir.LoweringRuleContext, *operands: Any, kernel: Kernel, params: FrozenParams
) -> Sequence[Any]:
    return _custom_call(ctx, operands, kernel, kernel.attributes_of(dict(params)))


def lower_for_cuda(
    ctx: mlir.LoweringRuleContext, *operands: Any, kernel: Kernel, params: FrozenParams
) -> Sequence[Any]:
    specs = [spec_of(aval) for aval in ctx.avals_in]
    attributes, workspace = cuda_call(kernel, specs, dict(params), deterministic_mode())
    return _custom_call(ctx, operands, kernel, attributes, workspace)


def _batch(
    operands: Sequence[jax.Array], axes: Sequence[int | None], **params: Any
) -> tuple[list[jax.Array], list[int]]:
    pairs = list(zip(operands, axes, strict=True))
    size = next(operand.shape[axis] for operand, axis in pairs if axis is not None)
    stacked = [
        jnp.broadcast_to(operand, (size, *operand.shape))
        if axis is None
        else jnp.moveaxis(operand, axis, 0)
        for operand, axis in pairs
    ]
    results = kernel_p.bind(*stacked, **params)
    return results, [0] * len(results)


batching.primitive_batchers[kernel_p] = _batch

for _platform, _handlers in xla_ops_ffi.handlers().items():
    _lowering: Any = lower_for_cuda if _platform == "cuda" else lower_for_cpu
    mlir.register_lowering(kernel_p, _lowering, platform=_platform)
    for _target, _handler in _handlers.items():
        # XLA knows the two as "cpu" and "CUDA".
        jax.ffi.register_ffi_target(_target, _handler, _platform.replace("cuda", "CUDA"))

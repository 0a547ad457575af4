"""One JAX primitive for every kernel."""

import functools
import os
import re
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import xla_ops_ffi
from jax.extend.core import Primitive
from jax.interpreters import batching, mlir

from xla_ops._cuda import cuda_call
from xla_ops._installation import why_jaxlib_refuses
from xla_ops._kernel import Kernel, Spec
from xla_ops._rules import RULES
from xla_ops._sharding import (
    automatic_parts,
    in_parts,
    is_explicitly_sharded,
    partitioning_attributes,
    placed_alike,
    placed_like,
)

FrozenParams = tuple[tuple[str, Any], ...]

_HANDLERS = xla_ops_ffi.handlers()
_REFUSAL = why_jaxlib_refuses()

kernel_p = Primitive("xla_ops_kernel")
kernel_p.multiple_results = True


def bind(kernel: Kernel, *operands: jax.Array, **params: Any) -> list[jax.Array]:
    """The bare primitive. Operators use `_derivatives.call`."""
    placed = placed_alike(operands, batch_rank(kernel, operands))
    return kernel_p.bind(*placed, kernel=kernel, params=tuple(sorted(params.items())))


def batch_rank(kernel: Kernel, operands: Sequence[Any]) -> int:
    return max(operands[0].ndim - kernel.core_rank, 0)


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
    results = _avals(kernel.results([spec_of(operand) for operand in operands], dict(params)))
    return [placed_like(operands, batch_rank(kernel, operands), result) for result in results]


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
    outputs = [*ctx.avals_out, *_avals(workspace)]
    extra = partitioning_attributes(ctx.avals_in, outputs, batch_rank(kernel, ctx.avals_in))
    lower = jax.ffi.ffi_lowering(kernel.target, extra_attributes=extra)
    return list(lower(ctx.replace(avals_out=outputs), *operands, **typed))[: len(ctx.avals_out)]


def _lower_function(
    ctx: mlir.LoweringRuleContext, operands: Sequence[Any], function: Callable[..., Any]
) -> Sequence[Any]:
    # Traced with no mesh and none of the caller's strictness. XLA shards what comes out.
    inputs, outputs = (_avals([*map(spec_of, avals)]) for avals in (ctx.avals_in, ctx.avals_out))
    with (
        jax.sharding.use_abstract_mesh(jax.sharding.AbstractMesh((), ())),
        jax.numpy_rank_promotion("allow"),
        jax.numpy_dtype_promotion("standard"),
        jax.disable_jit(False),
    ):
        return mlir.lower_fun(function)(ctx.replace(avals_in=inputs, avals_out=outputs), *operands)


def _lower_portably(
    ctx: mlir.LoweringRuleContext, operands: Sequence[Any], kernel: Kernel, params: FrozenParams
) -> Sequence[Any]:
    def function(*arrays: jax.Array) -> Sequence[jax.Array]:
        return RULES[kernel].portable(arrays, dict(params))

    for _ in range(batch_rank(kernel, ctx.avals_in)):
        function = jax.vmap(function)
    return _lower_function(ctx, operands, function)


def _is_portable(kernel: Kernel, params: FrozenParams) -> bool:
    return ("implementation", "xla") in params or kernel.target not in _HANDLERS["cpu"]


def _lower_with_kernel(
    for_cuda: bool,
    ctx: mlir.LoweringRuleContext,
    *operands: Any,
    kernel: Kernel,
    params: FrozenParams,
) -> Sequence[Any]:
    if _is_portable(kernel, params):
        return _lower_portably(ctx, operands, kernel, params)
    if _REFUSAL:
        raise RuntimeError(_REFUSAL)
    named, shared, axis = dict(params), RULES[kernel].shared, batch_rank(kernel, ctx.avals_in)
    # Only now is it known whether there are devices to copy the weights for.
    if shared and "in_parts" not in named and (parts := automatic_parts(ctx, axis)) > 1:
        run = functools.partial(bind, kernel, **named, in_parts=True)
        return _lower_function(
            ctx, operands, lambda *arrays: in_parts(run, arrays, axis, parts, shared(named))
        )
    if not for_cuda:
        return _custom_call(ctx, operands, kernel, kernel.attributes_of(named))
    specs = [spec_of(aval) for aval in ctx.avals_in]
    attributes, workspace = cuda_call(kernel, specs, named, deterministic_mode())
    return _custom_call(ctx, operands, kernel, attributes, workspace)


lower_for_cpu = functools.partial(_lower_with_kernel, False)
lower_for_cuda = functools.partial(_lower_with_kernel, True)


def _lower_without_kernel(
    ctx: mlir.LoweringRuleContext, *operands: Any, kernel: Kernel, params: FrozenParams
) -> Sequence[Any]:
    platforms = ctx.platforms or ctx.module_context.platforms
    if ("implementation", "ffi") in params:
        raise NotImplementedError(
            f'implementation="ffi": this build of xla-ops has kernels for {", ".join(_HANDLERS)},'
            f' not for {", ".join(platforms)}. Leave it out, or pass "xla", for the portable form'
        )
    if "cuda" in platforms and not _is_portable(kernel, params):
        warn_of_missing_cuda()
    return _lower_portably(ctx, operands, kernel, params)


@functools.cache
def warn_of_missing_cuda() -> None:
    warnings.warn(
        "xla-ops was built without CUDA, so the GPU runs the slower portable form. Reinstall it"
        ' with nvcc on the PATH, or pass implementation="xla" to silence this.',
        RuntimeWarning,
        stacklevel=1,
    )


def _batch(
    operands: Sequence[jax.Array],
    axes: Sequence[int | None],
    *,
    kernel: Kernel,
    params: FrozenParams,
) -> tuple[list[jax.Array], list[int]]:
    pairs = list(zip(operands, axes, strict=True))
    size = next(operand.shape[axis] for operand, axis in pairs if axis is not None)
    only_boxes = all(axis is None for axis in axes[1:]) and not is_explicitly_sharded(operands[0])
    if only_boxes and axes[0] is not None and RULES[kernel].per_box:
        # More boxes on the same maps, which saves a copy of the maps for each element.
        at = batch_rank(kernel, operands) - 1
        boxes = jnp.moveaxis(operands[0], axes[0], at)
        results = bind(kernel, jax.lax.collapse(boxes, at, at + 2), *operands[1:], **dict(params))
        split = [r.reshape(boxes.shape[: at + 2] + r.shape[at + 1 :]) for r in results]
        return split, [at] * len(results)
    stacked = [
        jnp.broadcast_to(operand, (size, *operand.shape))
        if axis is None
        else jnp.moveaxis(operand, axis, 0)
        for operand, axis in pairs
    ]
    results = bind(kernel, *stacked, **dict(params))
    return results, [0] * len(results)


batching.primitive_batchers[kernel_p] = _batch

_default_lowering: Any = _lower_without_kernel
mlir.register_lowering(kernel_p, _default_lowering)
for _platform, _handlers in _HANDLERS.items():
    _lowering: Any = lower_for_cuda if _platform == "cuda" else lower_for_cpu
    mlir.register_lowering(kernel_p, _lowering, platform=_platform)
    # Left out if refused, so that the rest of JAX and the PyTorch side go on working.
    for _target, _handler in () if _REFUSAL else _handlers.items():
        # XLA knows the two as "cpu" and "CUDA".
        jax.ffi.register_ffi_target(_target, _handler, _platform.replace("cuda", "CUDA"))
for _target in _HANDLERS["cpu"]:
    jax.ffi.register_ffi_target_as_batch_partitionable(_target)

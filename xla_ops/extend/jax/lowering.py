"""Lowers the primitive to a custom call, or to the reference form where there is no kernel."""

import contextlib
import functools
import os
import re
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
import xla_ops_ffi
from jax.interpreters import mlir

from xla_ops.extend import installation
from xla_ops.extend.cuda import Cuda
from xla_ops.extend.jax.namespace import JAX
from xla_ops.extend.jax.params import KernelParams, aval_of
from xla_ops.extend.jax.primitive import bind, kernel_p
from xla_ops.extend.jax.sharding import automatic_parts, in_parts, partitioning_attributes

Context = mlir.LoweringRuleContext
HANDLERS = xla_ops_ffi.handlers()
_REFUSAL = installation.why_jaxlib_refuses()


def deterministic_mode() -> bool:
    """Whether XLA_FLAGS asks for repeatable results on a GPU."""
    flags = re.findall(
        r"--xla_gpu_(deterministic_ops|exclude_nondeterministic_ops)(?:=(\S+))?(?!\S)",
        os.environ.get("XLA_FLAGS", ""),
    )
    return any(value.strip("\"'").lower() in ("", "true", "1") for value in dict(flags).values())


def _custom_call(ctx: Context, operands: Sequence[Any], call: KernelParams, for_cuda: bool) -> Any:
    operator, outputs = call.operator, [*ctx.avals_out]
    known = call.settings.attributes() | {
        "channels_last": call.channels_last,
        "output_mask": operator.output_mask,
    }
    attributes = {name: known[name] for name in operator.attributes if known.get(name) is not None}
    if for_cuda:
        cuda = Cuda(call.channels_last, deterministic_mode(), jax.core.min_dim)
        attributes |= cuda.attributes(operator)
        outputs += map(aval_of, cuda.workspace(operator, call.settings, call.specs(ctx.avals_in)))
    # Given as Python numbers, they would be 32 bits wide unless 64-bit types are enabled.
    typed = {
        name: x if isinstance(x, bool) else np.asarray(x)[()] for name, x in attributes.items()
    }
    extra = partitioning_attributes(ctx.avals_in, outputs, call.batch_rank(ctx.avals_in))
    lower = jax.ffi.ffi_lowering(operator.target, extra_attributes=extra)
    return list(lower(ctx.replace(avals_out=outputs), *operands, **typed))[: len(ctx.avals_out)]


def _lower_function(ctx: Context, operands: Sequence[Any], function: Callable[..., Any]) -> Any:
    # Traced with no mesh and none of the caller's strictness. XLA shards what comes out.
    given: Any = ctx.avals_in, ctx.avals_out
    inputs, outputs = ([jax.core.ShapedArray(a.shape, a.dtype) for a in avals] for avals in given)
    with (
        jax.sharding.use_abstract_mesh(jax.sharding.AbstractMesh((), ())),
        jax.numpy_rank_promotion("allow"),
        jax.numpy_dtype_promotion("standard"),
        jax.disable_jit(False),
    ):
        return mlir.lower_fun(function)(ctx.replace(avals_in=inputs, avals_out=outputs), *operands)


def _lower_reference(ctx: Context, operands: Sequence[Any], call: KernelParams) -> Any:
    def reference(*arrays: jax.Array) -> Any:
        with jax.enable_x64() if call.operator.needs_float64 else contextlib.nullcontext():
            return call.reference(*arrays)

    return _lower_function(ctx, operands, reference)


def _why_no_kernel(platform: str | None, ctx: Context, target: str) -> tuple[str, bool] | None:
    """With whether a user would expect one."""
    if platform is not None:
        if target not in HANDLERS["cpu"]:
            return f"has no target {target} (reinstall it)", True
        refusal = platform == "cuda" and installation.why_backend_refuses(
            ctx.module_context.backend
        )
        return (refusal, True) if refusal else None
    platforms = ctx.platforms or ctx.module_context.platforms
    if "cuda" in platforms:
        return installation.NO_CUDA, True
    if "rocm" in platforms:
        return installation.NO_ROCM, True
    return f"has kernels for {', '.join(HANDLERS)}, not for {', '.join(platforms)}", False


def _lower(platform: str | None, ctx: Context, *operands: Any, call: KernelParams) -> Sequence[Any]:
    """`platform` is None for one that this build has no handlers for."""
    operator = call.operator
    if call.implementation == "xla" or not operator.has_kernel:
        return _lower_reference(ctx, operands, call)
    if lack := _why_no_kernel(platform, ctx, operator.target):
        reason, is_unexpected = lack
        if call.implementation == "ffi":
            raise NotImplementedError(
                f'implementation="ffi": xla-ops {reason}. Leave it out, or pass "xla", for the'
                " reference form"
            )
        if is_unexpected:
            installation.warn_once(
                f'xla-ops {reason}, so the slower reference form runs. Pass implementation="xla" to'
                " silence this."
            )
        return _lower_reference(ctx, operands, call)
    library = operator.library if platform == "cuda" and call.implementation is None else None
    if library and library.takes(call.settings, *operator.with_nones(call.specs(ctx.avals_in))):
        form = functools.partial(library.form, JAX, call.settings)
        return _lower_function(ctx, operands, lambda *arrays: form(*operator.with_nones(arrays)))
    if _REFUSAL:
        raise RuntimeError(_REFUSAL)
    axis = call.batch_rank(ctx.avals_in)
    # Only now is it known whether there are devices to copy the weights for.
    if operator.shared and not call.is_in_parts and (parts := automatic_parts(ctx, axis)) > 1:
        run = functools.partial(bind, call.changed(is_in_parts=True))
        return _lower_function(
            ctx, operands, lambda *arrays: in_parts(run, arrays, axis, parts, operator)
        )
    return _custom_call(ctx, operands, call, platform == "cuda")


def rule_for(platform: str | None) -> Any:
    return functools.partial(_lower, platform)


mlir.register_lowering(kernel_p, rule_for(None))
for _platform, _handlers in HANDLERS.items():
    mlir.register_lowering(kernel_p, rule_for(_platform), platform=_platform)
    # Left out if refused, so that the rest of JAX and the PyTorch side go on working.
    for _target, _handler in () if _REFUSAL else _handlers.items():
        # XLA knows the two as "cpu" and "CUDA".
        jax.ffi.register_ffi_target(_target, _handler, _platform.replace("cuda", "CUDA"))
for _target in HANDLERS["cpu"]:
    jax.ffi.register_ffi_target_as_batch_partitionable(_target)

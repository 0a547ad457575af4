"""Lowers the primitive to a custom call, or to the reference form where there is no kernel."""

import contextlib
import functools
import os
import re
from collections.abc import Callable, Mapping, Sequence
from typing import cast

import jax
import xla_ops_ffi
from jax.extend.mlir import ir
from jax.interpreters import mlir

from xla_ops.extend import installation
from xla_ops.extend.arrays import Arrays, Form
from xla_ops.extend.cuda import Cuda
from xla_ops.extend.jax.namespace import JAX
from xla_ops.extend.jax.params import KernelParams, aval_of
from xla_ops.extend.jax.primitive import bind, kernel_p
from xla_ops.extend.jax.sharding import automatic_parts, in_parts, partitioning_attributes
from xla_ops.extend.operator import AxisOrder, Operator, full_layout

Context = mlir.LoweringRuleContext
Values = Sequence[ir.Value]
HANDLERS = xla_ops_ffi.handlers()
_REFUSAL = installation.why_jaxlib_refuses()


def deterministic_mode() -> bool:
    """Whether XLA_FLAGS asks for repeatable results on a GPU."""
    flags = re.findall(
        r"--xla_gpu_(deterministic_ops|exclude_nondeterministic_ops)(?:=(\S+))?(?!\S)",
        os.environ.get("XLA_FLAGS", ""),
    )
    return any(value.strip("\"'").lower() in ("", "true", "1") for value in dict(flags).values())


def _minor_to_major(
    orders: Sequence[AxisOrder] | None, avals: Arrays
) -> list[tuple[int, ...]] | None:
    pairs = zip(orders or (), avals, strict=False)
    return [full_layout(order, x.ndim)[::-1] for order, x in pairs] or None


def _custom_call(ctx: Context, operands: Values, params: KernelParams, for_cuda: bool) -> Values:
    operator, outputs = params.operator, [*cast(Arrays, ctx.avals_out)]
    attributes = params.attributes()
    if for_cuda:
        cuda = Cuda(params.channels_last, deterministic_mode(), jax.core.min_dim)
        attributes |= cuda.attributes(operator)
        outputs += map(
            aval_of, cuda.workspace(operator, params.settings, params.specs(ctx.avals_in))
        )
    extra = partitioning_attributes(
        cast(Arrays, ctx.avals_in), outputs, params.batch_rank(ctx.avals_in)
    )
    lower = jax.ffi.ffi_lowering(
        operator.target,
        operand_layouts=_minor_to_major(operator.input_layouts, ctx.avals_in),
        result_layouts=_minor_to_major(operator.output_layouts, outputs),
        operand_output_aliases=operator.input_output_aliases,
        extra_attributes={} if operator.unbatched else extra,
    )
    results = lower(ctx.replace(avals_out=outputs), *operands, **attributes)
    return cast(Values, results)[: len(ctx.avals_out)]


def _lower_function(ctx: Context, operands: Values, function: Form) -> Values:
    # Traced with no mesh and none of the caller's strictness. XLA shards what comes out.
    given: tuple[Arrays, Arrays] = ctx.avals_in, ctx.avals_out
    inputs, outputs = ([jax.core.ShapedArray(a.shape, a.dtype) for a in avals] for avals in given)
    with (
        jax.sharding.use_abstract_mesh(jax.sharding.AbstractMesh((), ())),
        jax.numpy_rank_promotion("allow"),
        jax.numpy_dtype_promotion("standard"),
        jax.disable_jit(False),
    ):
        return mlir.lower_fun(function)(ctx.replace(avals_in=inputs, avals_out=outputs), *operands)


def _lower_reference(ctx: Context, operands: Values, params: KernelParams) -> Values:
    def reference(*arrays: jax.Array) -> Sequence[jax.Array]:
        with jax.enable_x64() if params.operator.needs_float64 else contextlib.nullcontext():
            return params.reference(*arrays)

    return _lower_function(ctx, operands, reference)


def _why_no_kernel(
    platform: str | None, ctx: Context, operator: Operator
) -> tuple[str, bool] | None:
    """With whether a user would expect one."""
    platforms, target = ctx.platforms or ctx.module_context.platforms, operator.target
    if operator.handlers:
        reason = f"was given no handler of {operator} for {', '.join(platforms)}"
        return None if platform in operator.handlers else (reason, True)
    if not installation.HAS_KERNELS:
        return installation.PURE, True
    if platform is not None:
        if target not in HANDLERS["cpu"]:
            return f"has no target {target} (reinstall it)", True
        refusal = platform == "cuda" and installation.why_backend_refuses(
            ctx.module_context.backend
        )
        return (refusal, True) if refusal else None
    if "cuda" in platforms:
        return installation.NO_CUDA, True
    if "rocm" in platforms:
        return installation.NO_ROCM, True
    return f"has kernels for {', '.join(HANDLERS)}, not for {', '.join(platforms)}", False


def _lower(platform: str | None, ctx: Context, *operands: ir.Value, params: KernelParams) -> Values:
    """`platform` is None for one that this build has no handlers for."""
    operator = params.operator
    if params.implementation == "xla" or not operator.has_kernel:
        return _lower_reference(ctx, operands, params)
    if lack := _why_no_kernel(platform, ctx, operator):
        reason, is_unexpected = lack
        if params.implementation == "ffi":
            raise NotImplementedError(
                f'implementation="ffi": xla-ops {reason}. Leave it out, or pass "xla", for the'
                " reference form"
            )
        if reason == installation.PURE:
            installation.warn_of_pure_python()
        elif is_unexpected:
            advice = "" if operator.handlers else ' Pass implementation="xla" to silence this.'
            installation.warn_once(f"xla-ops {reason}, so the slower reference form runs.{advice}")
        return _lower_reference(ctx, operands, params)
    library = operator.library if platform == "cuda" and params.implementation is None else None
    if library and library.takes(params.settings, *operator.with_nones(params.specs(ctx.avals_in))):
        form = functools.partial(library.form, JAX, params.settings)
        return _lower_function(ctx, operands, lambda *arrays: form(*operator.with_nones(arrays)))
    if _REFUSAL and not operator.handlers:
        raise RuntimeError(_REFUSAL)
    axis = params.batch_rank(ctx.avals_in)
    # Only now is it known whether there are devices to copy the weights for.
    if operator.shared and not params.is_in_parts and (parts := automatic_parts(ctx, axis)) > 1:
        run = functools.partial(bind, params.changed(is_in_parts=True))
        return _lower_function(
            ctx, operands, lambda *arrays: in_parts(run, arrays, axis, parts, operator)
        )
    return _custom_call(ctx, operands, params, platform == "cuda")


def rule_for(platform: str | None) -> Callable[..., Values]:
    return functools.partial(_lower, platform)


def _lower_own_on_cuda(ctx: Context, *operands: ir.Value, params: KernelParams) -> Values:
    """Another package may have CUDA kernels where this build has none."""
    return _lower("cuda" if params.operator.handlers else None, ctx, *operands, params=params)


def register_target(target: str, handlers: Mapping[str, object], is_batched: bool) -> None:
    for platform, handler in handlers.items():
        jax.ffi.register_ffi_target(target, handler, platform.replace("cuda", "CUDA"))
    if is_batched:
        jax.ffi.register_ffi_target_as_batch_partitionable(target)


mlir.register_lowering(kernel_p, rule_for(None))
mlir.register_lowering(kernel_p, _lower_own_on_cuda, platform="cuda")
for _platform in HANDLERS:
    mlir.register_lowering(kernel_p, rule_for(_platform), platform=_platform)
# Left out if refused, so that the rest of JAX and the PyTorch side go on working.
for _target in () if _REFUSAL else HANDLERS["cpu"]:
    _own = {name: own[_target] for name, own in HANDLERS.items() if _target in own}
    register_target(_target, _own, True)

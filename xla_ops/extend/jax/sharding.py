"""Lets a kernel call be split over devices along its batch axes."""

import itertools
import math
from collections.abc import Callable, Collection, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax.core import ShapedArray
from jax.extend.mlir import ir
from jax.sharding import PartitionSpec

from xla_ops.extend.operator import Operator


def _batch_spec(avals: Sequence[ShapedArray], batch_rank: int) -> PartitionSpec:
    """The explicit mesh axes over the batch axes, from the first operand that has any."""
    specs = (tuple(aval.sharding.spec)[:batch_rank] for aval in avals)
    return PartitionSpec(*next((spec for spec in specs if any(spec)), ()))


def is_explicitly_sharded(array: jax.Array) -> bool:
    return any(jax.typeof(array).sharding.spec)


def sharded_like(array: jax.Array, other: jax.Array) -> jax.Array:
    is_explicit = is_explicitly_sharded(array) or is_explicitly_sharded(other)
    return jax.reshard(array, jax.typeof(other).sharding) if is_explicit else array


def repeated_like(array: jax.Array, other: jax.Array) -> jax.Array:
    """With the other's first axis. Copies start on their devices, or gradients are gathered."""
    sharding, own = jax.typeof(other).sharding, jax.typeof(array).sharding.spec
    is_split = sharding.spec[0] and not any(own)
    placement = sharding.update(spec=PartitionSpec(sharding.spec[0], *own)) if is_split else None
    return jnp.broadcast_to(array, (other.shape[0], *array.shape), out_sharding=placement)


def placed_alike(
    operands: Sequence[jax.Array], batch_rank: int, unbatched: Collection[int] = ()
) -> list[jax.Array]:
    """Gives the operands one placement. The casts' transposes sum gradients over devices."""
    avals = [jax.typeof(operand) for operand in operands]
    if all(aval.sharding.mesh.empty for aval in avals):
        return list(operands)
    varying = frozenset().union(*(aval.manual_axis_type.varying for aval in avals))
    sharded = next((aval.sharding for aval in avals if any(aval.sharding.spec)), None)
    placed = []
    spec = _batch_spec([a for i, a in enumerate(avals) if i not in unbatched], batch_rank)
    for i, (operand, aval) in enumerate(zip(operands, avals, strict=True)):
        if missing := varying - aval.manual_axis_type.varying:
            operand = jax.lax.pcast(operand, tuple(sorted(missing, key=str)), to="varying")
        if sharded is not None:
            own = PartitionSpec() if i in unbatched else spec
            operand = jax.sharding.reshard(operand, sharded.update(spec=own))
        placed.append(operand)
    return placed


def placed_like(
    operands: Sequence[ShapedArray], batch_rank: int, result: ShapedArray
) -> ShapedArray:
    """A result's type, with the placement that `placed_alike` gave the operands."""
    first = next((aval for aval in operands if not aval.sharding.mesh.empty), None)
    if first is None:
        return result
    sharding = first.sharding.update(spec=_batch_spec(operands, batch_rank))
    return result.update(sharding=sharding, manual_axis_type=first.manual_axis_type)


def on_each_device(
    run: Callable[..., Sequence[jax.Array]], operands: Sequence[jax.Array], operator: Operator
) -> Sequence[jax.Array]:
    """Splits the batch by `shard_map`, since XLA's partitioner would split every operand.

    Types do not tell which automatic axes the batch lies on, so it is split over all that fit.
    """
    lead = jax.typeof(operands[operator.first_batched or 0])
    mesh, size, names = lead.sharding.mesh, lead.shape[0], []
    for name in mesh.auto_axes if isinstance(size, int) and size else ():
        if size % mesh.shape[name] == 0:
            size //= mesh.shape[name]
            names.append(name)
    spec = lead.sharding.spec if any(lead.sharding.spec) else PartitionSpec(tuple(names) or None)
    if not any(spec):
        return run(*operands)
    spec = PartitionSpec(*spec[: max(i for i, axis in enumerate(spec) if axis) + 1])
    specs = tuple(jax.P() if i in operator.unbatched else spec for i in range(len(operands)))
    free = {*mesh.axis_names} - {*mesh.manual_axes}
    return jax.shard_map(run, mesh=mesh, in_specs=specs, out_specs=spec, axis_names=free)(*operands)


def explicit_parts(operands: Sequence[jax.Array], axis: int, shared: Collection[int]) -> int:
    """The number of pieces into which the operands' types say that an axis is cut."""
    for position, aval in enumerate(map(jax.typeof, operands)):
        if position not in shared and aval.ndim > axis and aval.sharding.spec[axis]:
            return aval.shape[axis] // aval.sharding.shard_shape(aval.shape)[axis]
    return 1


def automatic_parts(ctx: Any, axis: int) -> int:
    """The most pieces into which XLA's partitioner could evenly cut the first operand's axis."""
    context, size = ctx.module_context.axis_context, ctx.avals_in[0].shape[axis]
    if hasattr(context, "manual_axes"):  # Within `shard_map`.
        free = (n for name, n in context.mesh.shape.items() if name not in context.manual_axes)
        devices = math.prod(free)
    else:
        devices = getattr(context, "num_devices", 1)
    return math.gcd(size, devices) if isinstance(size, int) and size > 0 else 1


def in_parts(
    run: Callable[..., Sequence[jax.Array]],
    operands: Sequence[jax.Array],
    axis: int,
    parts: int,
    operator: Operator,
) -> list[jax.Array]:
    """Makes a batch axis out of the images, with a copy of the shared operands for each part.

    The partitioner splits the batch axes of every operand, and no other axis.
    """
    shared = operator.shared
    # With explicit axes each copy starts on its own device, or the gradients would be gathered.
    cut = [jax.typeof(a) for i, a in enumerate(operands) if i not in shared]
    sharding = next((aval.sharding for aval in cut if any(aval.sharding.spec)), None)
    placement = sharding and sharding.update(spec=_batch_spec(cut, axis + 1))

    def split(position: int, array: jax.Array) -> jax.Array:
        batch, rest = array.shape[:axis], array.shape[axis:]
        if position in shared:
            shape = (*batch, parts, *rest)
            return jnp.broadcast_to(jnp.expand_dims(array, axis), shape, out_sharding=placement)
        return array.reshape(*batch, parts, rest[0] // parts, *rest[1:])

    results = run(*itertools.starmap(split, enumerate(operands)))
    return [
        x.sum(axis) if result.is_shared else jax.lax.collapse(x, axis, axis + 2)
        for result, x in zip(operator.results, results, strict=True)
    ]


def partitioning_attributes(
    operands: Sequence[ShapedArray], results: Sequence[ShapedArray], batch_rank: int
) -> dict[str, ir.Attribute]:
    """The attributes from which XLA's partitioner learns a custom call's batch axes.

    GSPMD reads the first and Shardy the second, and each passes the other by.
    """
    frontend: dict[str, ir.Attribute] = {"num_batch_dims": ir.StringAttr.get(str(batch_rank))}
    attributes: dict[str, ir.Attribute] = {"mhlo.frontend_attributes": ir.DictAttr.get(frontend)}
    sizes = [size for aval in (*operands, *results) for size in aval.shape]
    # A rule states every size, so there is none for symbolic shapes.
    if all(isinstance(n, int) and n for n in sizes):
        attributes["sdy.sharding_rule"] = ir.Attribute.parse(_rule(operands, results, batch_rank))
    return attributes


def _rule(operands: Sequence[ShapedArray], results: Sequence[ShapedArray], batch_rank: int) -> str:
    """Shardy's notation: the batch axes share their factors, and each other axis has its own."""
    names = itertools.chain("ijklmnopqrstuvwxyz", (f"z_{i}" for i in itertools.count(1)))
    sizes: dict[str, int] = {}

    def factors(shape: Sequence[int]) -> list[str]:
        new = {next(names): size for size in shape}
        sizes.update(new)
        return list(new)

    batch = factors(operands[0].shape[:batch_rank])
    inputs, outputs = (
        ", ".join(f"[{', '.join(batch + factors(aval.shape[batch_rank:]))}]" for aval in avals)
        for avals in (operands, results)
    )
    listed = ", ".join(f"{name}={size}" for name, size in sizes.items())
    return f"#sdy.op_sharding_rule<({inputs})->({outputs}) {{{listed}}}, custom>"

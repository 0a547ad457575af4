"""What lets plain JAX code run on a mesh of any kind."""

import contextlib
from collections.abc import Callable, Hashable
from typing import TypeVar

import jax
from jax.sharding import AxisType, PartitionSpec

Tree = TypeVar("Tree")


def _map_arrays(function: Callable[[jax.Array], jax.Array], tree: Tree) -> Tree:
    return jax.tree.map(lambda x: function(x) if isinstance(x, jax.Array) else x, tree)


def explicitly_sharded(tree: object) -> list[jax.Array]:
    arrays = (x for x in jax.tree.leaves(tree) if isinstance(x, jax.Array))
    return [x for x in arrays if any(jax.typeof(x).sharding.spec)]


def on_automatic_axes(function: Callable[..., Tree], *args: object) -> Tree:
    """Leaves its sharding to XLA. On explicit axes, JAX refuses most gathers and scatters.

    A result whose first axis is a multiple of an argument's is split as that one is.
    """
    if not (sharded := explicitly_sharded(args)):
        return function(*args)
    types = [*map(jax.typeof, sharded)]
    mesh = types[0].sharding.mesh

    def placed(result: jax.Array) -> jax.Array:
        rows = result.shape[0] if result.ndim else 1
        axes = (t.sharding.spec[0] for t in types if t.shape[0] and rows % t.shape[0] == 0)
        spec = [next(filter(None, axes), None)][: result.ndim]
        return jax.sharding.reshard(result, PartitionSpec(*spec))

    with contextlib.ExitStack() as stack:
        if jax.sharding.get_abstract_mesh().empty:
            is_traced = isinstance(sharded[0], jax.core.Tracer)
            stack.enter_context(
                jax.sharding.use_abstract_mesh(mesh)
                if is_traced
                else jax.set_mesh(sharded[0].sharding.mesh)  # type: ignore[attr-defined]
            )
        automatic = mesh.update_axis_types(dict.fromkeys(mesh.explicit_axes, AxisType.Auto))
        with jax.sharding.use_abstract_mesh(automatic):
            results = function(*_map_arrays(lambda x: jax.reshard(x, PartitionSpec()), args))
        return _map_arrays(placed, results)


def manual_axes_of(*arrays: jax.Array) -> tuple[Hashable, ...]:
    """The axes of a `shard_map` or `pmap` along which these may differ."""
    axes = tuple(jax.sharding.get_abstract_mesh().manual_axes)
    # With `check_vma=False`, types do not tell.
    if not axes or not jax.typeof(jax.lax.axis_index(axes[0])).manual_axis_type.varying:
        return axes
    varying = set().union(*(jax.typeof(x).manual_axis_type.varying for x in arrays))
    return tuple(axis for axis in axes if axis in varying)

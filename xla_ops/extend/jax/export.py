"""What `jax.export` needs to store a program that calls the kernels."""

import jax
import xla_ops_ffi

from xla_ops.extend.registry import definitions


def disabled_export_checks() -> list[jax.export.DisabledSafetyCheck]:
    """The value for `disabled_checks` in `jax.export.export`, which refuses unknown custom calls.

    The process that runs the exported program must import `xla_ops` first.

    Returns:
        One entry for each of our kernels, and for each that `extend.define` has been given.

    Examples:
        >>> keep = jax.jit(lambda boxes, scores: xla_ops.nms(boxes, scores, 0.5).indices)
        >>> export = jax.export.export(keep, disabled_checks=xla_ops.disabled_export_checks())
        >>> stored = export(jnp.ones((8, 4)), jnp.ones(8)).serialize()
    """
    targets = sorted([*xla_ops_ffi.handlers()["cpu"], *(x.target for x in definitions.values())])
    return [jax.export.DisabledSafetyCheck.custom_call(target) for target in targets]

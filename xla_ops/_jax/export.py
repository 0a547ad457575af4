"""What `jax.export` needs to store a program that calls the kernels."""

import jax
import xla_ops_ffi


def disabled_export_checks() -> list[jax.export.DisabledSafetyCheck]:
    """The value for `disabled_checks` in `jax.export.export`, which refuses unknown custom calls.

    The process that runs the exported program must import `xla_ops` first.
    """
    targets = sorted(xla_ops_ffi.handlers()["cpu"])
    return [jax.export.DisabledSafetyCheck.custom_call(target) for target in targets]

"""How the JAX functions run their operators."""

from typing import get_args

import jax

from xla_ops.extend.arrays import Arrays
from xla_ops.extend.checks import Implementation, Layout, check_choice
from xla_ops.extend.jax.namespace import JAX
from xla_ops.extend.jax.params import KernelParams
from xla_ops.extend.jax.primitive import bind
from xla_ops.extend.launch import Launch
from xla_ops.extend.operator import (
    Operator,
    Settings,
    repeated,
)


class InJax(Launch):
    xp = JAX

    def __init__(
        self, op: str, implementation: Implementation = None, layout: Layout = "NCHW"
    ) -> None:
        check_choice(op, "implementation", implementation, (None, "ffi", "xla"))
        check_choice(op, "layout", layout, get_args(Layout))
        self.channels_last, self.implementation = layout == "NHWC", implementation

    def run(self, operator: Operator, settings: Settings, operands: Arrays) -> Arrays:
        pairs = zip(repeated(operator.operands, len(operands)), operands, strict=True)
        given = [x if operand.is_trained else jax.lax.stop_gradient(x) for operand, x in pairs]
        return bind(
            KernelParams(operator, settings, self.channels_last, self.implementation), *given
        )

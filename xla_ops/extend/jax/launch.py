"""How the JAX functions run their operators."""

from collections.abc import Sequence
from typing import Any, get_args

import jax

from xla_ops.extend.checks import Implementation, Layout, check_choice
from xla_ops.extend.jax.derivatives import differentiable
from xla_ops.extend.jax.namespace import JAX
from xla_ops.extend.jax.params import KernelParams
from xla_ops.extend.launch import Launch
from xla_ops.extend.operator import Operator, repeated


def is_channels_last(op: str, layout: Layout) -> bool:
    check_choice(op, "layout", layout, get_args(Layout))
    return layout == "NHWC"


class InJax(Launch):
    xp = JAX

    def __init__(
        self,
        op: str,
        implementation: Implementation = None,
        layout: Layout = "NCHW",
        has_forward_mode: bool = False,
    ) -> None:
        check_choice(op, "implementation", implementation, (None, "ffi", "xla"))
        self.channels_last = is_channels_last(op, layout)
        self._options = implementation, has_forward_mode or implementation == "xla"

    def run(self, operator: Operator, settings: Any, operands: Sequence[jax.Array]) -> Any:
        pairs = zip(repeated(operator.operands, len(operands)), operands, strict=True)
        given = [x if operand.is_trained else jax.lax.stop_gradient(x) for operand, x in pairs]
        return differentiable(
            KernelParams(operator, settings, self.channels_last, *self._options), *given
        )

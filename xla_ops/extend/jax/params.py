"""What is static in one use of the primitive."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from xla_ops.extend.arrays import Arrays, Dim, Spec
from xla_ops.extend.checks import Implementation, bad_argument, exceeds_limit
from xla_ops.extend.jax.namespace import JAX, dtype_named
from xla_ops.extend.operator import Operand, Operator, Settings, repeated


@dataclasses.dataclass(frozen=True)
class KernelParams:
    operator: Operator
    settings: Settings
    channels_last: bool = False
    implementation: Implementation = None
    # Whether each device's images already have their own copy of the shared operands.
    is_in_parts: bool = False

    def changed(self, **changes: Any) -> "KernelParams":
        return dataclasses.replace(self, **changes)

    def attributes(self) -> dict[str, Any]:
        known = {"channels_last": self.channels_last, "output_mask": self.operator.output_mask}
        given = {**known, **self.settings.attributes()}
        # As Python numbers, they would be 32 bits wide unless 64-bit types are enabled.
        return {
            name: x if isinstance(x, (bool, str)) else np.asarray(x)[()]
            for name in self.operator.attributes
            if (x := given.get(name)) is not None
        }

    def batch_rank(self, operands: Arrays) -> int:
        return self.operator.batch_rank(
            self.settings, operands[self.operator.first_batched or 0].ndim
        )

    def _channel_axes(self, described: Sequence[Operand], count: int) -> list[int | None]:
        """Where each array would have the channels that it has last."""
        return [
            1 - array.rank(self.settings) if self.channels_last and array.has_layout else None
            for array in repeated(described, count)
        ]

    def specs(self, operands: Arrays) -> list[Spec]:
        axes = self._channel_axes(self.operator.operands, len(operands))
        return [
            Spec(x.shape if at is None else with_channels_at(at, x.shape), x.dtype.name, at)
            for x, at in zip(operands, axes, strict=True)
        ]

    def result_types(self, operands: Arrays) -> list[jax.core.ShapedArray]:
        specs = self.operator.shapes(self.settings, *self.operator.with_nones(self.specs(operands)))
        axes = self._channel_axes(self.operator.results, len(specs))
        return [aval_of(Spec(s.shape, s.dtype, at)) for s, at in zip(specs, axes, strict=True)]

    def reference(self, *operands: jax.Array) -> list[jax.Array]:
        """The reference form, for any layout and batch axes. XLA cancels most transposes."""
        if self.operator.handlers:  # It takes what its kernel takes.
            return self.operator.run_reference(JAX, self.settings, *operands)
        if operands[0].ndim > self.operator.operands[0].rank(self.settings):
            return jax.vmap(self.reference)(*operands)
        pairs = zip(
            operands, self._channel_axes(self.operator.operands, len(operands)), strict=True
        )
        first = [x if at is None else jnp.moveaxis(x, -1, at) for x, at in pairs]
        results = self.operator.run_reference(JAX, self.settings, *first)
        if any(exceeds_limit(x.size) for x in (*operands, *results)):  # It indexes with int32.
            op, wanted = self.operator.public_names[0], "have fewer than 2^31 elements"
            raise bad_argument(op, "each array of the reference form", wanted, "more")
        pairs = zip(results, self._channel_axes(self.operator.results, len(results)), strict=True)
        return [x if at is None else jnp.moveaxis(x, at, -1) for x, at in pairs]


def with_channels_at(axis: int, shape: tuple[Dim, ...]) -> tuple[Dim, ...]:
    return *shape[:axis], shape[-1], *shape[axis:-1]


def aval_of(spec: Spec) -> jax.core.ShapedArray:
    return jax.core.ShapedArray(spec.as_given(spec.shape), dtype_named(spec.dtype))

"""What happens when a check of values fails in JAX.

On the CPU the call raises. On an accelerator that would make the host wait, and a stored program
may run where we are not installed. So there floats become NaN, and integers their least value.
"""

import contextlib
import contextvars
from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import xla_ops_ffi
from jax import Array
from jax.extend.core import Primitive
from jax.interpreters import batching, mlir
from jax.typing import ArrayLike

from torch_bridge._typing import Function, PyTree
from xla_ops.extend.installation import jax_has_kernels

# The type and the message of what is raised.
Error = tuple[type[Exception], str]
_TARGET = "xla_ops_check"
_CAN_RAISE = jax_has_kernels()


class Failures:
    """The checks of one call. `first` numbers the first that failed from 1, or is 0."""

    def __init__(self, errors: list[Error]) -> None:
        self.errors = errors
        self.first: ArrayLike | None = None

    def add(self, number: ArrayLike) -> None:
        self.first = number if self.first is None else jnp.where(self.first, self.first, number)

    def check(self, holds: ArrayLike, error: Error) -> None:
        if error not in self.errors:
            self.errors.append(error)
        self.add(jnp.where(holds, np.int32(0), np.int32(self.errors.index(error) + 1)))

    def guarded(self, results: PyTree) -> PyTree:
        """Each array among them comes to depend on the checks, and so does its gradient."""
        if self.first is None:
            return results
        has_failed = _raise_p.bind(self.first, errors=tuple(self.errors)) != 0

        def poisoned(x: Any) -> Any:
            if not isinstance(x, Array):
                return x
            if jnp.issubdtype(x.dtype, jnp.complexfloating):
                return jax.lax.complex(poisoned(x.real), poisoned(x.imag))
            if jnp.issubdtype(x.dtype, jnp.floating):
                return x * jnp.where(has_failed, jnp.nan, 1).astype(x.dtype)
            return jnp.where(has_failed, x.dtype.type(x.dtype != bool and jnp.iinfo(x).min), x)

        return jax.tree.map(poisoned, results)


_failures: contextvars.ContextVar[Failures] = contextvars.ContextVar("failures")


@contextlib.contextmanager
def collecting(errors: list[Error] | None = None) -> Iterator[Failures]:
    token = _failures.set(Failures([] if errors is None else errors))
    try:
        yield _failures.get()
    finally:
        _failures.reset(token)


def failures() -> Failures:
    return _failures.get()


class Subtraces:
    """Of a call, which JAX traces by themselves: the sides of a branch, say."""

    def __init__(self) -> None:
        self._whole, self._can_fail = failures(), False

    def run(self, function: Function, *args: object) -> PyTree:
        """Its results, and the number of the first check that fails."""
        with collecting(self._whole.errors) as part:
            results = function(*args)
        self._can_fail |= part.first is not None
        return results, np.int32(0) if part.first is None else part.first

    def join(self, results: PyTree, failed: ArrayLike) -> PyTree:
        if self._can_fail:
            self._whole.add(failed)
        return results


def _raise_now(numbers: Array, errors: tuple[Error, ...]) -> Array:
    if all(device.platform == "cpu" for device in numbers.devices()) and numbers.any():
        kind, message = errors[int(numbers.max()) - 1]
        raise kind(message)
    return numbers


def _lower_on_cpu(ctx: mlir.LoweringRuleContext, numbers: Any, errors: tuple[Error, ...]) -> Any:
    if ctx.module_context.lowering_parameters.for_export or not _CAN_RAISE:
        return [numbers]
    lines = (f"{kind.__name__}: {' '.join(message.split())}" for kind, message in errors)
    return jax.ffi.ffi_lowering(_TARGET)(ctx, numbers, messages="\n".join(lines))


_raise_p = Primitive("to_jax_raise")
_raise_p.def_impl(_raise_now)
_raise_p.def_abstract_eval(lambda numbers, errors: numbers)
batching.defvectorized(_raise_p)
mlir.register_lowering(_raise_p, lambda ctx, numbers, errors: [numbers])
mlir.register_lowering(_raise_p, _lower_on_cpu, platform="cpu")
if _CAN_RAISE:
    jax.ffi.register_ffi_target(_TARGET, xla_ops_ffi.check_handler(), "cpu")

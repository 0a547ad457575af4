"""Outside `jax.jit`, a public function runs as one compiled program, and not step by step."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")
_SETTINGS = (bool, int, float, str, type, np.dtype, type(jnp.float32))
# Shapes and settings that come so often in a row are taken to be fixed.
_STREAK = 3
_TRACED = object()


def _is_array(value: object) -> bool:
    """NumPy's 64-bit arrays are not, since `jax.jit` would narrow them unchecked."""
    if type(value) is np.ndarray:
        return value.dtype.kind in "biuf" and value.itemsize < 8 and value.dtype.isnative
    return isinstance(value, jax.Array)


def _key_of(value: object, may_be_array: bool, arrays: list[Any]) -> object:
    """What a program depends on, with the arrays set aside. LookupError if that is not known."""
    if may_be_array and _is_array(value):
        arrays.append(value)
        return _TRACED
    if isinstance(value, tuple | list) and type(value) in (tuple, list):
        return type(value), tuple([_key_of(part, may_be_array, arrays) for part in value])
    # Numbers in place of an array are data, and NaN is not equal to itself.
    if value is None or (isinstance(value, _SETTINGS) and not may_be_array and value == value):
        return type(value), value
    raise LookupError


def _value_of(key: Any, arrays: list[jax.Array]) -> object:
    if key is _TRACED:
        return arrays.pop(0)
    kind, value = key
    return kind([_value_of(part, arrays) for part in value]) if kind in (tuple, list) else value


def jitted(
    function: Callable[_Arguments, _Result], when_repeated: bool = False
) -> Callable[_Arguments, _Result]:
    """The arguments whose annotations name an array are traced, and the others are static."""
    parameters = inspect.signature(function).parameters
    is_array = {name: "ArrayInput" in str(p.annotation) for name, p in parameters.items()}
    in_order, fixed, streak = [*is_array.values()], set(), 0
    latest: object = None

    @functools.lru_cache(512)
    def compiled(names: tuple[str, ...], keys: tuple[object, ...]) -> Callable[..., _Result]:
        def run(*arrays: jax.Array) -> _Result:
            left, count = [*arrays], len(keys) - len(names)
            values: list[Any] = [_value_of(key, left) for key in keys]
            return function(*values[:count], **dict(zip(names, values[count:], strict=True)))

        run.__name__ = function.__name__
        return jax.jit(run, inline=True)

    def is_fixed(call: object) -> bool:
        nonlocal latest, streak
        latest, streak = call, streak + 1 if latest == call else 1
        if streak == _STREAK:
            fixed.add(call)
        return call in fixed

    @functools.wraps(function)
    def call(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        arrays: list[Any] = []
        try:
            keys = [_key_of(value, in_order[i], arrays) for i, value in enumerate(args)]
            keys += [_key_of(value, is_array[name], arrays) for name, value in kwargs.items()]
        except LookupError:
            arrays = []
        if not arrays or (when_repeated and not is_fixed((*keys, *[x.shape for x in arrays]))):
            return function(*args, **kwargs)
        return compiled(tuple(kwargs), tuple(keys))(*arrays)

    return call


def jitted_when_repeated(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """For counts of boxes and thresholds that may be new at each call."""
    return jitted(function, when_repeated=True)

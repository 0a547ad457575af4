"""Runs a JAX function on tensors, compiled once for each function and set of layouts."""

import collections
import functools
from collections.abc import Callable, Container, Hashable, Iterator, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import torch
from jax.tree_util import PyTreeDef
from torch import Tensor

from torch_bridge._typing import Args, Function, PyTree
from torch_bridge.device import _storage, _transfer
from torch_bridge.device._layout import Layout, as_stored, layout_of, read, written
from torch_bridge.device._storage import array_of, driver, store
from torch_bridge.lowering._creation import using_key
from torch_bridge.lowering._precision import Precision, as_pytorch_computes
from torch_bridge.lowering._shapes import cast

CACHE_SIZE = 2048
_plans: collections.OrderedDict[Hashable, Any] = collections.OrderedDict()
_NUMBERS = (float, int, complex)


class Arguments:
    """Splits a call into a hashable `form` and the `inputs` of the compiled function."""

    def __init__(self, args: Sequence[object], varying: Container[int] = ()) -> None:
        """Numbers at the `varying` positions are inputs, so a new value compiles nothing."""
        self.inputs: list[Any] = []
        self.device: torch.device | None = None
        self.form = tuple([self._form_of(arg, i in varying) for i, arg in enumerate(args)])

    def _form_of(self, value: Any, is_varying: bool = False) -> Any:
        kind = type(value)
        if isinstance(value, Tensor):
            return self._form_of_tensor(value)
        if kind is list or kind is tuple:
            return list, *map(self._form_of, value)
        if is_varying and kind in _NUMBERS and value != 0 and value != 1:
            self.inputs.append(value)
            return "number", kind
        # The text tells -0.0 from 0.0, and NaN is equal to nothing.
        return (float, repr(value)) if kind is float else (kind, value)

    def _form_of_tensor(self, tensor: Tensor) -> Hashable:
        device = tensor.device
        if device != self.device:
            if tensor.is_cpu and not tensor.dim():
                self.inputs.append(_transfer.as_numpy(tensor))
                return "number", tensor.dtype
            if self.device is not None or device.type != _storage.NAME:
                raise _storage.device_mismatch(self.device or _storage.NAME, device)
            self.device = device
        array, offset = array_of(tensor), tensor.storage_offset()
        self.inputs += array, offset or None
        stored = None if array is None else (array.shape, array.dtype)
        return "tensor", layout_of(tensor), stored, bool(offset)


def _rebuilt(form: Any, inputs: Iterator[Any]) -> PyTree:
    kind = form[0]
    if kind == "tensor":
        array, offset = next(inputs), next(inputs)
        return read(array, 0 if offset is None else offset, form[1])
    if kind is list:
        return [_rebuilt(part, inputs) for part in form[1:]]
    if kind == "number":
        return next(inputs)
    return float(form[1]) if kind is float else form[1]


def _compile(function: Function, device: torch.device, **options: Any) -> Function:
    precision = Precision.now()

    def with_token(*inputs: object) -> tuple[PyTree, np.bool_]:
        # All results become ready together. Streams keep the token, so they keep no array alive.
        with as_pytorch_computes(precision):
            return function(*inputs), np.bool_(True)

    # Versions of JAX differ in how they make the sharding of one device.
    place = jax.device_put(np.False_, driver.devices[device.index]).sharding
    return jax.jit(with_token, out_shardings=place, **options)


def _cached(key: Hashable, make: Callable[[], Any]) -> Any:
    plan = _plans.get(key)
    if plan is not None:
        _plans.move_to_end(key)
        return plan
    plan = _plans[key] = make()
    while len(_plans) > CACHE_SIZE:
        _plans.popitem(last=False)
    return plan


def _launch(compiled: Function, device: torch.device, *inputs: object) -> PyTree:
    with jax.enable_x64(True):
        results, token = compiled(*inputs)
    driver.launched(device.index, token)
    return results


class _Plan(NamedTuple):
    compiled: Function
    # For each result that is a tensor.
    layouts: list[Layout]
    # None for a lone tensor.
    structure: PyTreeDef | None


def _fresh_layout(like: Tensor) -> Layout:
    layout = Layout(like.shape, like.stride(), like.dtype, False, False, like.nbytes)
    if layout.is_dense:
        return layout
    return layout._replace(strides=torch.empty(like.shape, device="meta").stride())


def _plan(function: Function, form: Args, expected: PyTree, device: torch.device) -> _Plan:
    likes, structure = jax.tree.flatten(expected)
    layouts = [*map(_fresh_layout, likes)]

    def stored(result: jax.Array | None, layout: Layout) -> jax.Array | None:
        if result is None:
            return None
        if jnp.shape(result) != layout.shape:
            raise RuntimeError(f"expected a result of shape {layout.shape}, got {result.shape}")
        return as_stored(cast(result, layout.array_dtype), layout)

    def on_arrays(seed: jax.Array | None, *inputs: object) -> list[jax.Array | None]:
        key = None
        if seed is not None:
            key = jax.random.wrap_key_data(seed[:2], impl="threefry2x32")
            key = jax.random.fold_in(jax.random.fold_in(key, seed[2]), seed[3])
        with using_key(key):
            results = function(*_rebuilt((list, *form), iter(inputs)))
        if isinstance(expected, Tensor):
            return [stored(results, layouts[0])]
        pairs = zip(results, expected, strict=True)
        return [*map(stored, [result for result, like in pairs if like is not None], layouts)]

    return _Plan(
        _compile(on_arrays, device), layouts, None if isinstance(expected, Tensor) else structure
    )


def run(
    name: Hashable,
    function: Function,
    infer: Function,
    args: Sequence[object],
    varying: Container[int] = (),
    seed: object = None,
    device: torch.device | None = None,
) -> PyTree:
    """Gives `function(*arrays)` as new tensors, laid out as `infer(*meta tensors)` has them.

    `name` stands for both in the cache. `device` is needed only if no argument is a tensor.
    """
    with _storage.lock:
        call = Arguments(args, varying)
        place: Any = call.device or device
        key = name, call.form, place, torch.get_default_dtype(), Precision.now()
        plan = _cached(key, lambda: _plan(function, call.form, infer(*_on_meta(args)), place))
        arrays = _launch(plan.compiled, place, seed, *call.inputs)
    results = [
        store(torch.empty_strided(shape, strides, dtype=dtype, device=place), array)
        for (shape, strides, dtype, *_), array in zip(plan.layouts, arrays, strict=True)
    ]
    return results[0] if plan.structure is None else plan.structure.unflatten(results)


def _on_meta(value: object) -> PyTree:
    if isinstance(value, (list, tuple)):
        return [*map(_on_meta, value)]
    return layout_of(value).on_meta() if isinstance(value, Tensor) else value


def _identity(x: jax.Array) -> jax.Array:
    return x


def packed(tensor: Tensor) -> Tensor:
    """A contiguous copy, whose array has its shape and type."""
    infer = functools.partial(torch.empty_like, memory_format=torch.contiguous_format)
    return run(packed, _identity, infer, [tensor])


def write(target: Tensor, source: Tensor) -> None:
    """Broadcasts and casts `source` into `target`, which may be any view."""
    with _storage.lock:
        call, layout = Arguments([target, source]), layout_of(target)
        old, offset, *inputs = call.inputs
        # Otherwise filling a tensor row by row would copy all of it each time.
        is_consumed = not (
            layout.is_whole_storage or _storage.is_shared(target) or old is inputs[0]
        )

        def on_arrays(old: jax.Array | None, offset: int | None, *inputs: Any) -> jax.Array:
            x = _rebuilt(call_form[1], iter(inputs))
            return written(old, 0 if offset is None else offset, layout, x)

        call_form, device = call.form, target.device
        compiled = _cached(
            (write, call_form, device, is_consumed),
            lambda: _compile(on_arrays, device, donate_argnums=(0,) if is_consumed else ()),
        )
        store(target, _launch(compiled, device, old, offset, *inputs))


def assign(target: Tensor, fresh: Tensor) -> None:
    """As `write`, from a result that nothing else holds. Most often its array just moves over."""
    layout = layout_of(target)
    if layout == layout_of(fresh) and layout.is_whole_storage:
        with _storage.lock:
            store(target, array_of(fresh))
    elif target.numel():
        write(target, fresh)

"""A PyTorch module as a pure JAX function."""

import dataclasses
import functools
import inspect
import itertools
import re
from collections.abc import Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import torch
from jax.typing import ArrayLike, DTypeLike
from torch import Tensor, nn
from torch.export.graph_signature import InputKind, OutputKind

from torch_bridge import _torch_private as private
from torch_bridge._convert.capture.export import Program, capture
from torch_bridge._convert.capture.hooks import changes_gradient, hook_refusal
from torch_bridge._convert.capture.python_state import EXPORT_LOCK, PythonState
from torch_bridge._convert.capture.running import Modes
from torch_bridge._convert.containers import Static
from torch_bridge._convert.graph.interpreter import evaluate, first_float64
from torch_bridge._convert.markers import refuse_gradient
from torch_bridge._convert.sharing import to_new_tensor
from torch_bridge._convert.trees import (
    Structure,
    flattened,
    is_array,
    make_pytrees,
    placeholders_of,
    unflattened,
)
from torch_bridge._convert.verify import verify_conversion
from torch_bridge._convert.weights import address_of, refuse_shared_memory, weights_of
from torch_bridge._core.namespace import DTYPE_NAMES, DTYPES
from torch_bridge._typing import PyTree
from torch_bridge.lowering._creation import using_key
from torch_bridge.lowering._failures import collecting
from torch_bridge.lowering._precision import Precision, as_pytorch_computes
from torch_bridge.lowering._table import as_numpy, jax_dtype

Arrays = dict[str, jax.Array]
_NEEDS_X64 = 'JAX would narrow it: call jax.config.update("jax_enable_x64", True)'


def _copied(name: str, tensor: Tensor) -> jax.Array:
    """The result shares no memory with the tensor."""
    return _as_array(name, as_numpy(tensor), tensor.dtype)


def _as_array(name: str, value: Any, dtype: torch.dtype) -> jax.Array:
    narrow = jax_dtype(dtype)
    if narrow.name != DTYPE_NAMES[dtype]:
        is_inexact = dtype.is_floating_point or dtype.is_complex
        if is_inexact or (isinstance(value, np.ndarray) and (value.astype(narrow) != value).any()):
            raise TypeError(f"to_jax: {name} needs {DTYPE_NAMES[dtype]}, and {_NEEDS_X64}")
    return jnp.asarray(value, narrow)


def _type_for(array: Tensor | ArrayLike) -> torch.dtype:
    """Of an array that no example stands for. Without 64-bit types, int32 is PyTorch's int64."""
    if isinstance(array, Tensor):
        return array.dtype
    dtype = jnp.result_type(array)
    return torch.int64 if dtype == jax_dtype(torch.int64) else DTYPES[dtype.name]


def _kind(dtype: DTypeLike) -> str:
    return (
        "float" if jnp.issubdtype(dtype, jnp.floating) else np.dtype(dtype).kind.replace("u", "i")
    )


def _frozen_state(module: nn.Module) -> PythonState:
    """Later changes of mode, settings or plain tensors do not reach it. It shares the weights."""
    weights = {*map(address_of, weights_of(module).values())}

    def keep(tensor: Tensor) -> Tensor:
        is_plain = tensor.layout == torch.strided and not private.is_fake(tensor)
        if not is_plain or tensor.grad_fn or address_of(tensor) in weights:
            return tensor
        return tensor.detach().clone()

    return PythonState(module, keep)


@dataclasses.dataclass(frozen=True)
class _Input:
    """Stands for a tensor in a call. Under `jax.export` a size may be symbolic."""

    shape: tuple[Any, ...]
    dtype: torch.dtype
    device: torch.device
    requires_grad: bool = False
    # The shape that the example had.
    example: tuple[int, ...] = ()


def _symbolic_examples(
    inputs: Sequence[_Input],
) -> tuple[list[list[int]], Sequence[Mapping[int, object]] | None]:
    """Sizes to export at, and the `dynamic_shapes`. Export takes 0 and 1 for fixed sizes."""
    sizes: dict[str, tuple[int, Any]] = {}
    for x in inputs:
        for size, like in itertools.zip_longest(x.shape, x.example[: len(x.shape)], fillvalue=2):
            if not isinstance(size, int):
                sizes.setdefault(str(size), (max(like, 2), torch.export.Dim(f"size{len(sizes)}")))
    concrete = [[n if isinstance(n, int) else sizes[str(n)][0] for n in x.shape] for x in inputs]
    dynamic = tuple(
        {axis: sizes[str(n)][1] for axis, n in enumerate(x.shape) if not isinstance(n, int)}
        for x in inputs
    )
    return concrete, dynamic if sizes else None


def _example(_: str, leaf: object, __: object) -> _Input | Static:
    if not isinstance(leaf, Tensor):
        return Static(leaf, by_contents=True)
    return _Input(tuple(leaf.shape), leaf.dtype, leaf.device, leaf.requires_grad, tuple(leaf.shape))


def _name_of(path: str) -> str:
    """From a path in (args, kwargs)."""
    return re.sub(r"^\[0]\[(\d+)]", r"input \1", re.sub(r"^\[1]\['(\w+)']", r"\1", path))


def _hooks_change_gradient(parameter: Tensor) -> bool:
    late = private.accumulation_hooks_of(parameter)
    return any(
        changes_gradient(hook, parameter, takes_parameter=hook in late)
        for hook in private.gradient_hooks_of(parameter) + late
    )


class JaxFunction:
    """`fn(params, *args, buffers=None, key=None, **kwargs)`. See `to_jax`."""

    def __init__(
        self, module: nn.Module, args: Sequence[object], kwargs: Mapping[str, object]
    ) -> None:
        for name in {"buffers", "key"} & set(kwargs):
            raise TypeError(
                f"to_jax: the result has a keyword {name} of its own. Pass yours by position"
            )
        self.__name__ = type(module).__name__
        self._module, self._state, self._modes = module, _frozen_state(module), Modes.now()
        self._tensors = weights_of(module)
        refuse_shared_memory(self._tensors)
        self._dtypes = {name: tensor.dtype for name, tensor in self._tensors.items()}
        self._trained = [name for name, p in module.named_parameters() if p.requires_grad]
        self._hooked = [n for n in self._trained if _hooks_change_gradient(self._tensors[n])]
        self._fixed = {n: _copied(n, t) for n, t in self._tensors.items() if n not in self._trained}
        self.buffers: Arrays = {name: self._fixed[name] for name, _ in module.named_buffers()}
        self._example: Any = flattened((tuple(args), dict(kwargs)), _example)
        places = (x.device for x in (*placeholders_of(self._example), *self._tensors.values()))
        self._device = next(places, torch.device("cpu"))
        self._program = functools.lru_cache(16)(self._capture)
        self._program(self._example)

    def _capture(self, call: Structure) -> tuple[Program, Arrays]:
        inputs = [*placeholders_of(call)]
        shapes, dynamic = _symbolic_examples(inputs)
        with EXPORT_LOCK, self._state.applied(), torch.inference_mode(False):
            tensors = [
                torch.zeros(shape, dtype=x.dtype, device=x.device, requires_grad=x.requires_grad)
                for x, shape in zip(inputs, shapes, strict=True)
            ]
            program = capture(self._module, call, tensors, self._modes, dynamic)
        make_pytrees(call)
        make_pytrees(program.result)
        constants: Any = program.exported.constants
        with jax.ensure_compile_time_eval():
            return program, {
                n: _copied(n, t)
                for n, t in constants.items()
                if n in program.read and n not in program.names
            }

    def _inputs(self, args: Any, kwargs: Any) -> tuple[Any, list[jax.Array]]:
        """What the program is specialised on, and its arrays."""
        arrays = []

        def of_leaf(path: str, value: Any, like: Any) -> _Input | Static:
            name, is_host_array = _name_of(path), isinstance(value, np.ndarray)
            if isinstance(like, Static) and is_array(value):
                if is_host_array and isinstance(like.value, np.ndarray):
                    return Static(value.copy(), by_contents=True)
                if like.value is not None:
                    raise TypeError(
                        f"to_jax: {name} was {like.value!r} in the example, so it must be static."
                        " Use jit's static_argnums, or give a tensor in the example"
                    )
            if value is None or not (is_array(value) or isinstance(like, _Input)):
                return Static(value, by_contents=True)
            if not isinstance(like, _Input):
                like = _Input((), _type_for(value), self._device)
            value = _copied(name, value) if isinstance(value, Tensor) else value
            if _kind(jnp.result_type(value)) != _kind(jax_dtype(like.dtype)):
                raise TypeError(
                    f"to_jax: {name} must be {like.dtype}, got {jnp.result_type(value)}"
                )
            arrays.append(_as_array(name, value, like.dtype))
            return dataclasses.replace(like, shape=arrays[-1].shape)

        try:
            inspect.signature(self._module.forward).bind(*args, **kwargs)
        except TypeError as error:
            if (len(args), len(kwargs)) != tuple(len(part.parts) for part in self._example.parts):
                raise TypeError(
                    f"to_jax: the arguments must be nested as the examples are, or as forward"
                    f" takes them: {error}"
                ) from None
        return flattened((args, kwargs), of_leaf, self._example), arrays

    def _checked(self, what: str, given: Mapping[str, ArrayLike], names: Sequence[str]) -> Arrays:
        if set(given) != set(names):
            differing = ", ".join(sorted(set(given) ^ set(names)))
            raise ValueError(
                f"to_jax: {what} must have the module's names, and differs in {differing}"
            )
        for name in names:
            if (shape := jnp.shape(given[name])) != (wanted := tuple(self._tensors[name].shape)):
                raise ValueError(
                    f"to_jax: {name} must have shape {list(wanted)}, got {list(shape)}"
                )
            if (dtype := jnp.result_type(given[name])) != (own := jax_dtype(self._dtypes[name])):
                raise TypeError(
                    f"to_jax: {name} must be {own}, as in the module, got {dtype}. Cast it, or"
                    " convert the module in that type"
                )
        return {name: _as_array(name, given[name], self._dtypes[name]) for name in names}

    def __call__(
        self,
        params: Arrays,
        /,
        *args: object,
        buffers: Arrays | None = None,
        key: jax.Array | None = None,
        **kwargs: object,
    ) -> PyTree:
        call, arrays = self._inputs(args, kwargs)
        program, constants = self._program(call)
        exported = program.exported
        if jax_dtype(torch.float64) != np.float64 and (
            line := first_float64(exported.graph_module)
        ):
            raise TypeError(f"to_jax: the module uses float64, at {line}, and {_NEEDS_X64}")
        state = self._fixed | self._checked("params", params, self._trained)
        for name in self._hooked:
            state[name] = refuse_gradient(state[name], [], hook_refusal(f"on {name}"))
        for number, line in program.untrained.items():
            reason = (
                f"to_jax: the module asks whether an input requires a gradient, at {line}. To"
                " differentiate by that input, convert it with an example that requires one"
            )
            arrays[number] = refuse_gradient(arrays[number], [], reason)
        if buffers is not None:
            state |= jax.lax.stop_gradient(self._checked("buffers", buffers, list(self.buffers)))
        held = constants | {k: state[name] for k, name in program.names.items()}
        given = iter(arrays)
        inputs = [
            next(given) if spec.kind == InputKind.USER_INPUT else held.get(spec.target or "")
            for spec in exported.graph_signature.input_specs
        ]
        with as_pytorch_computes(Precision.now()), using_key(key), collecting() as failures:
            outputs = failures.guarded([*evaluate(exported.graph_module, *inputs)])
        result, updated = self._outcome(program, outputs)
        if buffers is not None:
            return result, {name: updated.get(name, state[name]) for name in self.buffers}
        # One that is never read is a record, and nothing is lost with it.
        if lost := [
            name for k, name in program.names.items() if name in updated and k in program.read
        ]:
            raise TypeError(
                f"to_jax: the module updates {lost[0]}. Pass buffers=fn.buffers, to get"
                " (result, new buffers), or convert it in eval mode"
            )
        return result

    def _outcome(self, program: Program, outputs: Sequence[jax.Array]) -> tuple[PyTree, Arrays]:
        """The module's result, and the buffers that it changed."""
        results, updated = [], {}
        for spec, value in zip(program.exported.graph_signature.output_specs, outputs, strict=True):
            if spec.kind == OutputKind.USER_OUTPUT:
                results.append(value)
            elif spec.kind not in (OutputKind.USER_INPUT_MUTATION, OutputKind.TOKEN):
                updated[program.names[spec.target or ""]] = value
        result, assigned = program.exported.call_spec.out_spec.unflatten(results)
        read = {program.names.get(name) for name in program.read}
        for name, value in assigned.items():
            old = self.buffers.get(name, value)
            if (value.shape, value.dtype) == (old.shape, old.dtype):
                updated[name] = value
            elif name in read:
                raise NotImplementedError(
                    f"to_jax: the module gives its buffer {name} another shape or type:"
                    f" {value.dtype}{list(value.shape)}, for {old.dtype}{list(old.shape)}"
                )
        for name in set(updated) - set(self.buffers):
            raise NotImplementedError(f"to_jax: the module writes to its parameter {name}")
        return unflattened(program.result, iter(result)), jax.lax.stop_gradient(updated)

    def write_back(self, params: Arrays, buffers: Arrays | None = None) -> None:
        """Copies trained values into the module that was converted."""
        arrays = self._checked("params", params, self._trained)
        if buffers is not None:
            arrays |= self._checked("buffers", buffers, list(self.buffers))
        tensors = weights_of(self._module)
        with torch.no_grad():
            for name, array in arrays.items():
                tensors[name].copy_(to_new_tensor(array, torch.device("cpu")))


def to_jax(
    module: nn.Module,
    example_args: Sequence[object] | Tensor = (),
    example_kwargs: Mapping[str, object] | None = None,
    verify: bool = False,
) -> tuple[JaxFunction, Arrays]:
    """Converts a module, in the mode that it is in, to a pure JAX function and its parameters.

    Args:
        module: Any module. It is left as it is.
        example_args: A tensor, or the arguments of one call. Other sizes work later too.
        example_kwargs: That call's keyword arguments.
        verify: Also runs the example in PyTorch, and raises `AssertionError` with the name of the
            first result, gradient or buffer that differs.

    Returns:
        `fn(params, *args, **kwargs)`, and copies of the parameters that require a gradient. A
        module that updates buffers also needs `buffers=fn.buffers`, and then gives
        `(result, new buffers)`. One that draws random numbers needs `key=`.

    Raises:
        NotImplementedError: With whatever cannot be converted rightly, and its line.

    Examples:
        >>> fn, params = torch_bridge.to_jax(torch.nn.Linear(3, 2), torch.ones(1, 3))
        >>> jax.jit(fn)(params, jnp.ones((1, 3))).shape
        (1, 2)
    """
    if not isinstance(module, nn.Module):
        raise TypeError(f"to_jax: module must be a torch.nn.Module, got {type(module).__name__}")
    args = example_args if isinstance(example_args, (tuple, list)) else (example_args,)
    with EXPORT_LOCK:  # Or another thread might be tracing this very module.
        function = JaxFunction(module, args, example_kwargs or {})
        params = {n: _copied(n, p) for n, p in module.named_parameters() if p.requires_grad}
        if verify:
            verify_conversion(module, function, params, args, example_kwargs or {})
    return function, params

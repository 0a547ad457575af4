"""A PyTorch module as a pure JAX function."""

import copy
import functools
import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import torch
from torch import Tensor, nn
from torch.export.graph_signature import InputKind, OutputKind

from torch_bridge import _torch_private as private
from torch_bridge._launch import DTYPE_NAMES
from torch_bridge.lowering._capture import capture
from torch_bridge.lowering._creation import drawing_from
from torch_bridge.lowering._graph import evaluate, first_float64
from torch_bridge.lowering._table import as_pytorch_computes, jax_dtype

Arrays = dict[str, jax.Array]
_NEEDS_X64 = 'JAX would narrow it: call jax.config.update("jax_enable_x64", True)'


def _copied(name: str, tensor: Tensor) -> jax.Array:
    """The result shares no memory with the tensor."""
    dtype = jnp.dtype(DTYPE_NAMES[tensor.dtype])
    own = tensor.detach().to("cpu", copy=True, memory_format=torch.contiguous_format)
    values = own.resolve_conj().reshape(-1).view(torch.uint8).numpy().view(dtype).reshape(own.shape)
    return _as_array(name, values, tensor.dtype)


def _as_array(name: str, value: Any, dtype: torch.dtype) -> jax.Array:
    narrow = jax_dtype(dtype)
    if narrow.name != DTYPE_NAMES[dtype]:
        is_inexact = dtype.is_floating_point or dtype.is_complex
        if is_inexact or (isinstance(value, np.ndarray) and (value.astype(narrow) != value).any()):
            raise TypeError(f"to_jax: {name} needs {DTYPE_NAMES[dtype]}, and {_NEEDS_X64}")
    return jnp.asarray(value, narrow)


def _kind(dtype: Any) -> str:
    return (
        "float" if jnp.issubdtype(dtype, jnp.floating) else np.dtype(dtype).kind.replace("u", "i")
    )


def _snapshot(module: nn.Module) -> nn.Module:
    """A copy that later changes of mode or settings do not reach. It shares the weights."""
    shared: dict[int, Any] = {id(t): t for t in (*module.parameters(), *module.buffers())}
    for part in module.modules():
        loose = (value for value in vars(part).values() if isinstance(value, Tensor))
        shared |= {id(t): t.detach().clone() for t in loose if id(t) not in shared}
    return copy.deepcopy(module, shared)


class _Flat(nn.Module):
    """Takes the tensors of nested arguments, and returns those of the result."""

    def __init__(self, module: nn.Module, leaves: Sequence[Any], spec: Any) -> None:
        super().__init__()
        self.module = module
        self._rebuild = lambda tensors: spec.unflatten(
            [next(tensors) if isinstance(leaf, _Shape) else leaf for leaf in leaves]
        )

    def forward(self, *tensors: Tensor) -> Any:
        args, kwargs = self._rebuild(iter(tensors))
        return _in_plain_containers(self.module(*args, **kwargs))


class _Shape(tuple[int, ...]):
    """Stands for a tensor among the leaves of a call."""


def _in_plain_containers(tree: Any) -> Any:
    """JAX knows nothing of the classes that libraries register with PyTorch."""
    if isinstance(tree, Mapping):
        return {name: _in_plain_containers(value) for name, value in tree.items()}
    if hasattr(tree, "__dataclass_fields__"):
        return _in_plain_containers(vars(tree))
    if isinstance(tree, (list, tuple)):
        parts = [*map(_in_plain_containers, tree)]
        if hasattr(tree, "_fields"):
            return type(tree)(*parts)
        return parts if isinstance(tree, list) else tuple(parts)
    return tree


class JaxFunction:
    """`fn(params, *args, buffers=None, key=None, **kwargs)`. See `to_jax`."""

    def __init__(self, module: nn.Module, args: Sequence[Any], kwargs: Mapping[str, Any]) -> None:
        for name in {"buffers", "key"} & set(kwargs):
            raise TypeError(
                f"to_jax: the result has a keyword {name} of its own. Pass yours by position"
            )
        self.__name__ = type(module).__name__
        self._module, self._snapshot = module, _snapshot(module)
        self._tensors = dict((*module.named_parameters(), *module.named_buffers()))
        self._dtypes = {name: tensor.dtype for name, tensor in self._tensors.items()}
        first_names = {id(tensor): name for name, tensor in self._tensors.items()}
        every = (
            *module.named_parameters(remove_duplicate=False),
            *module.named_buffers(remove_duplicate=False),
        )
        self._names = {f"module.{name}": first_names[id(tensor)] for name, tensor in every}
        self._trained = [name for name, p in module.named_parameters() if p.requires_grad]
        self._fixed = {n: _copied(n, t) for n, t in self._tensors.items() if n not in self._trained}
        self.buffers: Arrays = {name: self._fixed[name] for name, _ in module.named_buffers()}

        # JAX sorts the keys of a dict and PyTorch does not, so the leaves are matched by number.
        self._examples, self._spec = private.tree_flatten((tuple(args), dict(kwargs)))
        self._structure: Any
        self._order, self._structure = jax.tree.flatten(
            self._spec.unflatten(range(len(self._examples)))
        )
        self._program = functools.lru_cache(16)(self._capture)
        self._program(
            tuple(_Shape(x.shape) if isinstance(x, Tensor) else x for x in self._examples)
        )

    def _capture(self, leaves: tuple[Any, ...]) -> tuple[Any, Arrays]:
        pairs = zip(leaves, self._examples, strict=True)
        tensors = [e.new_zeros(tuple(leaf)) for leaf, e in pairs if isinstance(leaf, _Shape)]
        program = capture(_Flat(self._snapshot, leaves, self._spec), tensors)
        with jax.ensure_compile_time_eval():
            constants = {
                n: _copied(n, t) for n, t in program.constants.items() if n not in self._names
            }
        return program, constants

    def _inputs(self, args: Any, kwargs: Any) -> tuple[tuple[Any, ...], list[jax.Array]]:
        """What the program is specialised on, and its arrays."""
        try:
            given = self._structure.flatten_up_to((args, kwargs))
        except ValueError as error:
            raise TypeError(
                f"to_jax: the arguments must be nested as the examples are. {error}"
            ) from None
        leaves, arrays = [], []
        by_number = dict(zip(self._order, given, strict=True))
        for number, example in enumerate(self._examples):
            value, name = by_number[number], f"input {number}"
            if not isinstance(example, Tensor):
                if isinstance(value, (jax.Array, np.ndarray)):
                    raise TypeError(
                        f"to_jax: {name} was {example!r} in the example, so it must be static"
                    )
                leaves.append(value)
                continue
            value = _copied(name, value) if isinstance(value, Tensor) else value
            if _kind(jnp.result_type(value)) != _kind(jax_dtype(example.dtype)):
                raise TypeError(
                    f"to_jax: {name} must be {example.dtype}, got {jnp.result_type(value)}"
                )
            arrays.append(_as_array(name, value, example.dtype))
            leaves.append(_Shape(arrays[-1].shape))
        return tuple(leaves), arrays

    def _checked(self, what: str, given: Mapping[str, Any], names: Sequence[str]) -> Arrays:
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
        return {name: _as_array(name, given[name], self._dtypes[name]) for name in names}

    def __call__(
        self,
        params: Arrays,
        /,
        *args: Any,
        buffers: Arrays | None = None,
        key: Any = None,
        **kwargs: Any,
    ) -> Any:
        leaves, arrays = self._inputs(args, kwargs)
        program, constants = self._program(leaves)
        if jax_dtype(torch.float64) != np.float64 and (line := first_float64(program.graph_module)):
            raise TypeError(f"to_jax: the module uses float64, at {line}, and {_NEEDS_X64}")
        state = self._fixed | self._checked("params", params, self._trained)
        if buffers is not None:
            state |= jax.lax.stop_gradient(self._checked("buffers", buffers, list(self.buffers)))
        state |= constants
        signature, given = program.graph_signature, iter(arrays)
        inputs = [
            next(given)
            if spec.kind == InputKind.USER_INPUT
            else state[self._names.get(spec.target, spec.target)]
            for spec in signature.input_specs
        ]
        with as_pytorch_computes(), drawing_from(key):
            found = evaluate(program.graph_module, *inputs)
        results, updated = [], {}
        for spec, value in zip(signature.output_specs, found, strict=True):
            if spec.kind == OutputKind.USER_OUTPUT:
                results.append(value)
            elif spec.kind != OutputKind.USER_INPUT_MUTATION:
                updated[self._names[spec.target]] = jax.lax.stop_gradient(value)
        for name in set(updated) - set(self.buffers):
            raise NotImplementedError(f"to_jax: the module writes to its parameter {name}")
        result = program.call_spec.out_spec.unflatten(results)
        if buffers is not None:
            return result, {name: updated.get(name, state[name]) for name in self.buffers}
        if updated:
            raise TypeError(
                f"to_jax: the module updates {next(iter(updated))}. Pass buffers=fn.buffers, to get"
                " (result, new buffers), or convert it in eval mode"
            )
        return result

    def write_back(self, params: Arrays, buffers: Arrays | None = None) -> None:
        """Copies trained values into the module that was converted."""
        arrays = self._checked("params", params, self._trained)
        if buffers is not None:
            arrays |= self._checked("buffers", buffers, list(self.buffers))
        tensors = dict(
            itertools.chain(self._module.named_parameters(), self._module.named_buffers())
        )
        with torch.no_grad():
            for name, array in arrays.items():
                tensors[name].copy_(torch.from_dlpack(jax.device_put(array, jax.devices("cpu")[0])))


def to_jax(
    module: nn.Module,
    example_args: Sequence[Any] | Tensor = (),
    example_kwargs: Mapping[str, Any] | None = None,
) -> tuple[JaxFunction, Arrays]:
    """Converts a module, in the mode that it is in, to a pure JAX function and its parameters.

    Returns:
        `fn(params, *args, **kwargs)`, and copies of the parameters that require a gradient.
        A module that updates buffers also needs `buffers=fn.buffers`, and then gives
        `(result, new buffers)`. One that draws random numbers needs `key=`.
    """
    if not isinstance(module, nn.Module):
        raise TypeError(f"to_jax: module must be a torch.nn.Module, got {type(module).__name__}")
    args = example_args if isinstance(example_args, (tuple, list)) else (example_args,)
    function = JaxFunction(module, args, example_kwargs or {})
    return function, {n: _copied(n, p) for n, p in module.named_parameters() if p.requires_grad}

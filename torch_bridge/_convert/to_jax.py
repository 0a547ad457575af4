"""A PyTorch module as a pure JAX function."""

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
from torch_bridge._convert.containers import Static, in_plain_containers
from torch_bridge._convert.sharing import copied
from torch_bridge._convert.verify import verify_conversion
from torch_bridge._core.namespace import DTYPE_NAMES
from torch_bridge._core.python_state import EXPORT_LOCK, PythonState
from torch_bridge.lowering._capture import Modes, Program, capture
from torch_bridge.lowering._creation import drawing_from
from torch_bridge.lowering._graph import evaluate, first_float64
from torch_bridge.lowering._hooks import changes_gradient, hook_refusal
from torch_bridge.lowering._marks import refuse_gradient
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


def _kind(dtype: Any) -> str:
    return (
        "float" if jnp.issubdtype(dtype, jnp.floating) else np.dtype(dtype).kind.replace("u", "i")
    )


def _frozen_state(module: nn.Module) -> PythonState:
    """Later changes of mode, settings or plain tensors do not reach it. It shares the weights."""
    weights = {w.untyped_storage().data_ptr() for w in (*module.parameters(), *module.buffers())}

    def keep(tensor: Tensor) -> Tensor:
        is_plain = tensor.layout == torch.strided and not private.is_fake(tensor)
        if not is_plain or tensor.grad_fn or tensor.untyped_storage().data_ptr() in weights:
            return tensor
        return tensor.detach().clone()

    return PythonState(module, keep)


class _Shape(tuple[Any, ...]):
    """Stands for a tensor among the leaves of a call. Under `jax.export` a size may be symbolic."""


def _symbolic_examples(shapes: Sequence[_Shape], examples: Sequence[Tensor]) -> tuple[Any, Any]:
    """Sizes to export at, and the `dynamic_shapes`. Export takes 0 and 1 for fixed sizes."""
    sizes: dict[str, tuple[int, Any]] = {}
    for shape, example in zip(shapes, examples, strict=True):
        for size, like in itertools.zip_longest(shape, example.shape[: len(shape)], fillvalue=2):
            if not isinstance(size, int):
                sizes.setdefault(str(size), (max(like, 2), torch.export.Dim(f"size{len(sizes)}")))
    concrete = [[n if isinstance(n, int) else sizes[str(n)][0] for n in shape] for shape in shapes]
    dynamic = tuple(
        {axis: sizes[str(n)][1] for axis, n in enumerate(shape) if not isinstance(n, int)}
        for shape in shapes
    )
    return concrete, dynamic if sizes else None


class JaxFunction:
    """`fn(params, *args, buffers=None, key=None, **kwargs)`. See `to_jax`."""

    def __init__(self, module: nn.Module, args: Sequence[Any], kwargs: Mapping[str, Any]) -> None:
        for name in {"buffers", "key"} & set(kwargs):
            raise TypeError(
                f"to_jax: the result has a keyword {name} of its own. Pass yours by position"
            )
        self.__name__ = type(module).__name__
        self._module, self._state, self._modes = module, _frozen_state(module), Modes.now()
        self._tensors = dict((*module.named_parameters(), *module.named_buffers()))
        self._dtypes = {name: tensor.dtype for name, tensor in self._tensors.items()}
        self._trained = [name for name, p in module.named_parameters() if p.requires_grad]
        self._hooked = [
            name
            for name in self._trained
            for hook in private.gradient_hooks_of(self._tensors[name])
            if changes_gradient(hook, self._tensors[name])
        ]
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
            tuple(_Shape(x.shape) if isinstance(x, Tensor) else Static(x) for x in self._examples)
        )

    def _capture(self, leaves: tuple[Any, ...]) -> tuple[Program, Arrays]:
        def call(*tensors: Tensor) -> Any:
            given = iter(tensors)
            args, kwargs = self._spec.unflatten(
                [next(given) if isinstance(leaf, _Shape) else leaf.value for leaf in leaves]
            )
            return in_plain_containers(self._module(*args, **kwargs))

        examples = [example for example in self._examples if isinstance(example, Tensor)]
        shapes, dynamic = _symbolic_examples([x for x in leaves if isinstance(x, _Shape)], examples)
        with EXPORT_LOCK, self._state.applied(), torch.inference_mode(False):
            tensors = [example.new_zeros(s) for example, s in zip(examples, shapes, strict=True)]
            program = capture(self._module, call, tensors, self._modes, dynamic)
        constants: Any = program.exported.constants
        with jax.ensure_compile_time_eval():
            return program, {
                n: _copied(n, t)
                for n, t in constants.items()
                if n in program.read and n not in program.names
            }

    def _inputs(self, args: Any, kwargs: Any) -> tuple[tuple[Any, ...], list[jax.Array]]:
        """What the program is specialised on, and its arrays."""
        try:
            given = self._structure.flatten_up_to((args, kwargs))
        except ValueError as error:
            raise TypeError(
                f"to_jax: the arguments must be nested as the examples are. {error}"
            ) from None
        leaves: list[Any] = []
        arrays = []
        by_number = dict(zip(self._order, given, strict=True))
        for number, example in enumerate(self._examples):
            value, name = by_number[number], f"input {number}"
            if not isinstance(example, Tensor):
                if isinstance(value, (jax.Array, np.ndarray)):
                    raise TypeError(
                        f"to_jax: {name} was {example!r} in the example, so it must be static"
                    )
                leaves.append(Static(value))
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
        exported = program.exported
        if jax_dtype(torch.float64) != np.float64 and (
            line := first_float64(exported.graph_module)
        ):
            raise TypeError(f"to_jax: the module uses float64, at {line}, and {_NEEDS_X64}")
        state = self._fixed | self._checked("params", params, self._trained)
        for name in self._hooked:
            state[name] = refuse_gradient(state[name], [], hook_refusal(f"on {name}"))
        if buffers is not None:
            state |= jax.lax.stop_gradient(self._checked("buffers", buffers, list(self.buffers)))
        held, given = (
            constants | {k: state[name] for k, name in program.names.items()},
            iter(arrays),
        )
        inputs = [
            next(given) if spec.kind == InputKind.USER_INPUT else held.get(spec.target or "")
            for spec in exported.graph_signature.input_specs
        ]
        with as_pytorch_computes(Precision.now()), drawing_from(key):
            result, updated = self._outcome(program, evaluate(exported.graph_module, *inputs))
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

    def _outcome(self, program: Program, outputs: Sequence[Any]) -> tuple[Any, Arrays]:
        """The module's result, and the buffers that it changed."""
        results, updated = [], {}
        for spec, value in zip(program.exported.graph_signature.output_specs, outputs, strict=True):
            if spec.kind == OutputKind.USER_OUTPUT:
                results.append(value)
            elif spec.kind != OutputKind.USER_INPUT_MUTATION:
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
        return result, jax.lax.stop_gradient(updated)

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
                tensors[name].copy_(copied(array, torch.device("cpu")))


def to_jax(
    module: nn.Module,
    example_args: Sequence[Any] | Tensor = (),
    example_kwargs: Mapping[str, Any] | None = None,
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
        NotImplementedError: With each operator that cannot be converted, and its line.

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

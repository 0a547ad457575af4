"""A Flax NNX module as a `torch.nn.Module`."""

import functools
import operator
from collections.abc import Sequence
from typing import Any

import jax
import torch
from flax import nnx
from torch import Tensor, nn

from torch_bridge._convert.from_jax import as_bits, from_bits, from_jax, key_kind_of
from torch_bridge._convert.sharing import copied, shared

# What `eval()` sets to True in Flax's layers.
_MODE_FLAGS = ("deterministic", "use_running_average")


def _by_name(state: Any) -> dict[str, jax.Array]:
    """Such as "layers.0.kernel"."""
    paths = jax.tree.leaves_with_path(state)
    return {
        jax.tree_util.keystr(p, simple=True, separator=".").removesuffix(".value"): x
        for p, x in paths
    }


def _merged(graph: Any, structure: Any, key_kinds: Sequence[Any], arrays: Sequence[Any]) -> Any:
    return nnx.merge(graph, structure.unflatten(map(from_bits, arrays, key_kinds)))


def _run(merge: Any, arrays: Sequence[jax.Array], args: Any, kwargs: Any) -> Any:
    """The result, and the variables that changed."""
    module = merge(arrays)
    before = _by_name(nnx.state(module))
    result = module(*args, **kwargs)
    after = _by_name(nnx.state(module))
    changed = {name: after[name] for name, old in before.items() if after.get(name, old) is not old}
    return result, jax.lax.stop_gradient(jax.tree.map(as_bits, changed))


class FlaxModule(nn.Module):
    """See `from_flax`."""

    def __init__(self, module: nnx.Module) -> None:
        if not isinstance(module, nnx.Module):
            kind = type(module).__name__
            raise TypeError(f"from_flax: module must be a flax.nnx.Module, got {kind}")
        super().__init__()
        graph, state = nnx.split(module)
        arrays, trained = _by_name(state), _by_name(nnx.state(module, nnx.Param))
        self._names = [*arrays]
        self._structure: Any = jax.tree.structure(state)
        self._key_kinds = [*map(key_kind_of, arrays.values())]
        for name, array in arrays.items():
            self._add(name, copied(as_bits(array), torch.get_default_device()), name in trained)
        self._functions: dict[Any, Any] = {}
        self._use(graph)
        parts = (part for _, part in nnx.iter_modules(module))
        flags = [
            getattr(part, flag) for part in parts for flag in _MODE_FLAGS if hasattr(part, flag)
        ]
        super().train(not (flags and all(flags)))

    def _add(self, name: str, tensor: Tensor, is_trained: bool) -> None:
        *path, last = name.split(".")
        owner: nn.Module = self
        for step in path:
            if not isinstance(getattr(owner, step, None), nn.Module):
                owner.add_module(step, nn.Module())
            owner = owner.get_submodule(step)
        if is_trained:
            is_inexact = tensor.is_floating_point() or tensor.is_complex()
            owner.register_parameter(last, nn.Parameter(tensor, is_inexact))
        else:
            owner.register_buffer(last, tensor)

    def _use(self, graph: Any) -> None:
        self._graph = graph
        self._merge = functools.partial(_merged, graph, self._structure, self._key_kinds)
        # A mode that was used before compiles nothing.
        self._function = self._functions.setdefault(
            graph, from_jax(functools.partial(_run, self._merge))
        )

    def _tensors(self) -> dict[str, Tensor]:
        return {name: operator.attrgetter(name)(self) for name in self._names}

    def train(self, mode: bool = True) -> "FlaxModule":
        super().train(mode)
        module = nnx.merge(self._graph, self._structure.unflatten([0] * len(self._names)))
        module.train() if mode else module.eval()
        self._use(nnx.graphdef(module))
        return self

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        tensors, buffers = self._tensors(), dict(self.named_buffers())
        # The backward pass runs the module again, and needs the state as it was.
        given = [x.clone() if name in buffers else x for name, x in tensors.items()]
        result, changed = self._function(given, args, kwargs)
        for name, new in changed.items():
            if name not in buffers:
                raise NotImplementedError(f"from_flax: the module writes to its parameter {name}")
            buffers[name].copy_(new.detach())
        return result

    def to_flax(self) -> nnx.Module:
        """A new Flax module in the present mode, with copies of the parameters and state."""
        return self._merge([shared(x.detach().clone()) for x in self._tensors().values()])

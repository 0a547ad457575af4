"""A Flax NNX module as a `torch.nn.Module`."""

import ctypes
import functools
import operator
from collections.abc import Sequence
from typing import Any

import jax
import torch
from flax import nnx
from jax.tree_util import PyTreeDef
from torch import Tensor, nn

from torch_bridge import _torch_private as private
from torch_bridge._convert.from_jax import KeyKind, as_bits, from_bits, from_jax, key_kind_of
from torch_bridge._convert.jax_call import is_traced
from torch_bridge._convert.sharing import to_array, to_new_tensor
from torch_bridge._core.autograd import is_float
from torch_bridge._typing import Args, Function, Kwargs, PyTree

# What `eval()` sets to True in Flax's layers.
_MODE_FLAGS = ("deterministic", "use_running_average")


def _by_name(state: PyTree) -> dict[str, jax.Array]:
    """Such as "layers.0.kernel"."""
    paths = jax.tree.leaves_with_path(state)
    return {
        jax.tree_util.keystr(p, simple=True, separator=".").removesuffix(".value"): x
        for p, x in paths
    }


def _merged(
    graph: nnx.GraphDef,
    structure: PyTreeDef,
    key_kinds: Sequence[KeyKind],
    arrays: Sequence[jax.Array],
) -> nnx.Module:
    return nnx.merge(graph, structure.unflatten(map(from_bits, arrays, key_kinds)))


def _variables(module: nnx.Module) -> dict[str, Any]:
    return {".".join(map(str, path)): x for path, x in nnx.to_flat_state(nnx.state(module))}


def _run(merge: Function, arrays: Sequence[jax.Array], args: Args, kwargs: Kwargs) -> PyTree:
    """The result, the variables that changed, and those that were sown."""
    module = merge(arrays)
    before, known = _by_name(nnx.state(module)), _variables(module)
    result = module(*args, **kwargs)
    after = _by_name(nnx.state(module))
    changed = {name: after[name] for name, old in before.items() if after.get(name, old) is not old}
    sown = {}
    for name, variable in _variables(module).items():
        is_sown = isinstance(variable, nnx.Intermediate) or (
            isinstance(variable, nnx.Variable) and isinstance(variable.get_value(), tuple)
        )
        if not _by_name({name: variable}).keys() <= before.keys() or name not in known:
            if not is_sown:
                raise NotImplementedError(
                    f"from_flax: the module makes its variable {name} in a call, and the next call"
                    " would not see it. Make it before from_flax"
                )
            sown[name] = variable
    return result, jax.lax.stop_gradient(jax.tree.map(as_bits, changed)), sown


class _Draws:
    """Lets `checkpoint` repeat a call, which it does from the state of PyTorch's generator."""

    _KEPT = 4096

    def __init__(self) -> None:
        self._streams: dict[int, dict[str, Tensor]] = {}
        self._last_drew = False
        # The moments whose latest call has been repeated, and those that two calls wait on.
        self._repeated: set[int] = set()
        self._shared: set[int] = set()

    @staticmethod
    def _moment() -> int:
        return hash(ctypes.string_at((state := torch.get_rng_state()).data_ptr(), len(state)))

    def earlier(self) -> dict[str, Tensor]:
        """The random streams as they were, if this call repeats one."""
        if not private.is_in_backward():
            return {}
        if (moment := self._moment()) in self._shared:
            raise RuntimeError(
                "from_flax: two calls began at the same seed of PyTorch's, and checkpoint cannot"
                " tell whose random numbers to repeat. Seed once, or give each call its own seed"
            )
        if (found := self._streams.get(moment)) is None and self._last_drew:
            raise RuntimeError(
                "from_flax: the backward pass runs the module again, and its random numbers cannot"
                " be repeated. Leave preserve_rng_state=True in checkpoint"
            )
        if found:
            self._repeated.add(moment)
        return found or {}

    def note(self, streams: dict[str, Tensor]) -> None:
        """Those that a call drew from, as they were before it."""
        self._last_drew = bool(streams)
        if not streams:
            return
        old = self._streams.get(moment := self._moment())
        if old and not all(n in old and torch.equal(old[n].to(x), x) for n, x in streams.items()):
            if moment not in self._repeated:
                self._shared.add(moment)
            self._repeated.discard(moment)
        self._streams[moment] = streams
        if len(self._streams) > self._KEPT:
            del self._streams[oldest := next(iter(self._streams))]
            self._repeated.discard(oldest)
            self._shared.discard(oldest)
        torch.rand((), device="cpu")  # The next call has another moment.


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
            self._add(
                name, to_new_tensor(as_bits(array), torch.get_default_device()), name in trained
            )
        self._functions: dict[nnx.GraphDef, Function] = {}
        self._use(graph)
        self._start()
        parts = (part for _, part in nnx.iter_modules(module))
        flags = [
            getattr(part, flag) for part in parts for flag in _MODE_FLAGS if hasattr(part, flag)
        ]
        super().train(not (flags and all(flags)))

    def _start(self) -> None:
        """Sets what a copy or a pickle does not take along."""
        self._sown: dict[str, nnx.Variable] = {}
        self._draws = _Draws()
        self._streams = {*_by_name(nnx.state(self._skeleton(), nnx.RngState))}
        if "_unsigned" not in vars(self):
            tensors = {n: x for n, x in self.named_buffers() if x.dtype == torch.uint32}
            self._unsigned = {*tensors}
            for name, tensor in tensors.items():  # PyTorch can neither send nor average uint32.
                self._add(name, tensor.int(), False)

    def __getstate__(self) -> dict[str, object]:
        return {k: v for k, v in super().__getstate__().items() if k not in ("_sown", "_draws")}

    def __setstate__(self, state: dict[str, object]) -> None:
        super().__setstate__(state)
        self._start()

    @property
    def sown(self) -> dict[str, PyTree]:
        """What the last call passed to `sow`, by path, as tensors with their gradients."""
        return {name: variable.get_value() for name, variable in self._sown.items()}

    def _skeleton(self) -> nnx.Module:
        return nnx.merge(self._graph, self._structure.unflatten([0] * len(self._names)))

    def _add(self, name: str, tensor: Tensor, is_trained: bool) -> None:
        *path, last = name.split(".")
        owner: nn.Module = self
        for step in path:
            if not isinstance(getattr(owner, step, None), nn.Module):
                owner.add_module(step, nn.Module())
            owner = owner.get_submodule(step)
        if is_trained:
            owner.register_parameter(last, nn.Parameter(tensor, is_float(tensor)))
        else:
            owner.register_buffer(last, tensor)

    def _use(self, graph: nnx.GraphDef) -> None:
        self._graph = graph
        self._merge = functools.partial(_merged, graph, self._structure, self._key_kinds)
        # A mode that was used before compiles nothing.
        self._function = self._functions.setdefault(
            graph, from_jax(functools.partial(_run, self._merge))
        )

    def _tensors(self) -> dict[str, Tensor]:
        """In Flax's types."""
        tensors = {name: operator.attrgetter(name)(self) for name in self._names}
        return tensors | {name: tensors[name].to(torch.uint32) for name in self._unsigned}

    def train(self, mode: bool = True) -> "FlaxModule":
        super().train(mode)
        module = self._skeleton()
        module.train() if mode else module.eval()
        self._use(nnx.graphdef(module))
        return self

    def forward(self, *args: object, **kwargs: object) -> PyTree:
        tensors, buffers = self._tensors(), dict(self.named_buffers())
        is_eager = not (torch.compiler.is_compiling() or is_traced([*tensors.values()]))
        is_eager = is_eager and not private.is_transformed()
        earlier = self._draws.earlier() if is_eager else {}
        # The backward pass runs the module again, and needs the state as it was.
        given = {name: x.clone() if name in buffers else x for name, x in tensors.items()} | earlier
        result, changed, sown = self._function([*given.values()], args, kwargs)
        if is_eager:
            self._draws.note({name: given[name] for name in self._streams & changed.keys()})
        if earlier:
            return result
        for name, new in changed.items():
            if name not in buffers:
                raise NotImplementedError(f"from_flax: the module writes to its parameter {name}")
            buffers[name].copy_(new.detach())
        if sown or self._sown:
            self._sown = sown
        return result

    def to_flax(self) -> nnx.Module:
        """A new Flax module in the present mode, with copies of the parameters and state."""

        def as_array(tensor: Tensor) -> jax.Array:
            return to_array(tensor.detach().clone())

        module = self._merge([*map(as_array, self._tensors().values())])
        owners = {".".join(map(str, path)): part for path, part in nnx.iter_modules(module)}
        for name, variable in self._sown.items():
            owner, _, last = name.rpartition(".")
            setattr(owners[owner], last, nnx.data(jax.tree.map(as_array, variable)))
        return module

"""`torch.compile(backend="jax")`: XLA runs the forward and backward graphs that PyTorch traces."""

import functools
import itertools
import operator
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import torch
from torch import Tensor, fx

from torch_bridge import _torch_private as private
from torch_bridge._convert.capture.export import decompositions
from torch_bridge._convert.containers import Static
from torch_bridge._convert.fused import cpu_attention
from torch_bridge._convert.graph.interpreter import run_nodes, why_unsupported
from torch_bridge._convert.graph.nodes import args_of, has_dynamic_shape, is_random, tensors_of
from torch_bridge._convert.graph.ranges import note_ranges
from torch_bridge._convert.sharing import sharding_of, to_array, to_tensor
from torch_bridge._core.registry import registry
from torch_bridge._core.stock import namesake_of, stock_operators
from torch_bridge._typing import Args, Function, PyTree
from torch_bridge.lowering._attention import FUSED_ATTENTION
from torch_bridge.lowering._checks import ASSERTIONS
from torch_bridge.lowering._creation import using_key
from torch_bridge.lowering._failures import collecting
from torch_bridge.lowering._linalg import WITHOUT_FACTORS
from torch_bridge.lowering._precision import Precision, as_pytorch_computes

aten = torch.ops.aten
Tensors = dict[fx.Node, PyTree]
# The first gives a Python number. The others' lowerings leave out what a backward pass reads.
_LEFT_TO_PYTORCH: tuple[object, ...] = (aten._local_scalar_dense.default, *FUSED_ATTENTION)
_LEFT_TO_PYTORCH += (aten._embedding_bag.default, *WITHOUT_FACTORS)
# They give nothing that would keep them in a compiled program.
_LEFT_TO_PYTORCH += tuple(ASSERTIONS)


def _operator_of(node: fx.Node) -> fx.Node:
    return _operator_of(args_of(node)[0]) if node.target is operator.getitem else node


def _is_view(node: fx.Node) -> bool:
    target = _operator_of(node).target
    returns = private.schema_of(target).returns if isinstance(target, private.OpOverload) else []
    return bool(returns) and returns[0].alias_info is not None


def _runs_in_xla(node: fx.Node) -> bool:
    node = _operator_of(node)
    if node.target in _LEFT_TO_PYTORCH or any(
        n.op == "get_attr" and not tensors_of(n) for n in node.all_input_nodes
    ):
        return False
    if len({t.device for n in (node, *node.all_input_nodes) for t in tensors_of(n) if t.dim()}) > 1:
        return False
    return not any(map(has_dynamic_shape, (node, *node.all_input_nodes))) and not why_unsupported(
        node
    )


def _places_in_xla(nodes: Sequence[fx.Node]) -> dict[fx.Node, torch.device]:
    """The device of each node that XLA runs. A size goes with the node before it."""
    places, place = {}, None
    for node in nodes:
        place = next((t.device for t in tensors_of(node)), place) if _runs_in_xla(node) else None
        if place is not None:
            places[node] = place
    return places


def _value(node: fx.Node, known: Tensors) -> PyTree:
    """PyTorch makes the views, since it finds from their strides what a result aliases."""
    if node not in known:
        known[node] = _run_in_pytorch(node, known)
    return known[node]


def _run_in_pytorch(node: Any, known: Tensors) -> PyTree:
    args, kwargs = fx.node.map_arg((node.args, node.kwargs), lambda n: _value(n, known))
    return node.target(*args, **kwargs)


def _roots(node: fx.Node) -> Iterator[fx.Node]:
    """The nodes from which `_value` can make it."""
    if _is_view(node):
        yield from itertools.chain.from_iterable(map(_roots, node.all_input_nodes))
    else:
        yield node


def _outermost_first(strides: Sequence[int]) -> tuple[int, ...]:
    return tuple(sorted(range(len(strides)), key=lambda axis: -strides[axis]))


class _Partition:
    """Neighbouring nodes that XLA runs as one program. Tensors cross in their memory's order."""

    def __init__(
        self, nodes: Sequence[fx.Node], read_later: set[fx.Node], place: torch.device
    ) -> None:
        inside = set(nodes)
        self._nodes = nodes
        self._inputs = [
            *{n: None for node in nodes for n in node.all_input_nodes if n not in inside}
        ]
        self._results = [node for node in nodes if node in read_later]
        self._orders = [
            None
            if not (like := tensors_of(node)) or like[0].is_contiguous()
            else _outermost_first(private.traced_strides(like[0]))
            for node in self._results
        ]
        self._is_random = any(map(is_random, nodes))
        self._place = place

    @functools.cached_property
    def _compiled(self) -> Function:
        """Made at the first call, when tensors are real again."""
        return jax.jit(
            self._on_arrays, static_argnums=(0, 1), out_shardings=sharding_of(self._place)
        )

    def _on_arrays(
        self, precision: Precision, orders: Args, seed: jax.Array | None, inputs: Args
    ) -> list[jax.Array | Static]:
        values: Tensors = {
            node: x.value
            if isinstance(x, Static)
            else x.transpose(np.argsort(order).tolist())
            if order
            else x
            for node, x, order in zip(self._inputs, inputs, orders, strict=True)
        }
        key = None if seed is None else jax.random.wrap_key_data(seed, impl="threefry2x32")
        with as_pytorch_computes(precision), using_key(key), collecting() as failures:
            run_nodes(self._nodes, values)
        # Each result gets memory of its own, since PyTorch may write to it.
        results = [
            jnp.copy(values[node].transpose(order) if order else values[node])
            if tensors_of(node)
            else Static(values[node])
            for node, order in zip(self._results, self._orders, strict=True)
        ]
        return failures.guarded(results)

    def __call__(self, known: Tensors) -> None:
        inputs, orders, seed = [], [], None
        if self._is_random:
            seed = torch.randint(2**32, [2], device="cpu").numpy().astype(np.uint32)
        with jax.enable_x64():
            for x in (_value(node, known) for node in self._inputs):
                is_permuted = isinstance(x, Tensor) and not x.is_contiguous()
                orders.append(order := _outermost_first(x.stride()) if is_permuted else None)
                inputs.append(self._for_jax(x.permute(order) if order else x))
            results = self._compiled(Precision.now(), tuple(orders), seed, inputs)
        for node, x, order in zip(self._results, results, self._orders, strict=True):
            known[node] = x.value if isinstance(x, Static) else to_tensor(x, self._place)
            if order:
                known[node] = known[node].permute(np.argsort(order).tolist())

    def _for_jax(self, x: Tensor | float) -> jax.Array | Static:
        if not isinstance(x, Tensor):
            return Static(x)
        return to_array(x if x.device == self._place else x.to(self._place))


def _eager_step(node: fx.Node) -> Callable[[Tensors], object]:
    is_kernel = namesake_of(node.target) in registry  # It is the same one either way.
    if tensors_of(node) and node is _operator_of(node) and not (is_kernel or _is_view(node)):
        reason = f"{node.target} {why_unsupported(node) or 'cannot run in XLA'}"
        message = f'torch.compile(backend="jax"): {reason}, so it runs in PyTorch'
        warnings.warn(message, RuntimeWarning, stacklevel=1)
    return functools.partial(_value, node)


def _compile_graph(module: fx.GraphModule, _: object) -> Function:
    note_ranges(module)
    *nodes, output = module.graph.nodes
    calls = [node for node in nodes if node.op == "call_function"]

    steps: list[Callable[[Tensors], object]] = []
    for place, run in itertools.groupby(calls, _places_in_xla(calls).get):
        partition = [*run]
        if place is None:
            steps += map(_eager_step, partition)
            continue
        inside = set(partition)
        leaving = (node for node in partition if not inside.issuperset(node.users))
        steps.append(
            _Partition(partition, {root for node in leaving for root in _roots(node)}, place)
        )
    inputs = [node for node in nodes if node.op == "placeholder"]
    held = {n: operator.attrgetter(str(n.target))(module) for n in nodes if n.op == "get_attr"}

    def run_graph(*args: object) -> list[object]:
        known = held | dict(zip(inputs, args, strict=True))
        for step in steps:
            step(known)
        return [*fx.node.map_arg(output.args[0], lambda node: _value(node, known))]

    return run_graph


def _frozen_batch_norm(x: Tensor, *args: object) -> Sequence[Tensor]:
    """Its lowering leaves out two results, which the backward graph asks for."""
    general = private.all_decompositions()[aten.native_batch_norm.default]
    return general(x, *args[:4], False, *args[4:])


def compile_with_jax(module: fx.GraphModule, examples: Sequence[object]) -> Function:
    """The entry point that PyTorch finds under the name "jax"."""
    stock_operators()
    table = decompositions()
    table[aten._native_batch_norm_legit_no_training.default] = _frozen_batch_norm
    table[aten._scaled_dot_product_flash_attention_for_cpu.default] = cpu_attention
    return private.through_aot_autograd(_compile_graph, table)(module, examples)

"""Derivatives that a module states or takes itself: an `autograd.Function`, and `autograd.grad`.

A Function's backward is traced where the Function is called, on stand-ins for the cotangents. Its
nodes are left out of the forward pass, and run as the rule of a `jax.custom_vjp`.
"""

import typing
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from torch import fx

from torch_bridge._convert.graph.nodes import BACKWARD, Values, args_of, is_random, line_of
from torch_bridge._convert.markers import cotangent_of, gradients_of, refuse_gradient, with_backward
from torch_bridge._typing import Function, PyTree, Target
from torch_bridge.lowering._creation import next_key, using_key
from torch_bridge.lowering._failures import collecting
from torch_bridge.lowering._precision import Precision, as_pytorch_computes

Run = Callable[[Sequence[fx.Node], Values], None]


def is_deferred(node: fx.Node) -> bool:
    return node.meta.get("is_deferred", False)


def _reached(
    starts: Iterable[fx.Node], step: Callable[[fx.Node], Iterable[fx.Node]]
) -> set[fx.Node]:
    found, waiting = set(), [*starts]
    while waiting:
        if (node := waiting.pop()) not in found:
            found.add(node)
            waiting += step(node)
    return found


def _note_part(mark: fx.Node, part: set[fx.Node], results: Sequence[Any]) -> None:
    """The mark then reads all that the part does, so those values outlive a checkpoint."""
    mark.meta["part"] = nodes = [node for node in mark.graph.nodes if node in part]
    read = [*(source for node in nodes for source in node.all_input_nodes), *filter(None, results)]
    mark.kwargs = {"kept": [*dict.fromkeys(node for node in read if node not in part)]}


def _defer_backward(mark: fx.Node, why_unsupported: Callable[[fx.Node], str | None]) -> list[str]:
    _, _, cotangents, gradients, number, reason = args_of(mark)
    pulled = _reached(cotangents, lambda node: (user for user in node.users if user is not mark))
    part: set[fx.Node] = set()
    for node in reversed(mark.graph.nodes):
        is_inside = node in pulled or node.meta.get("custom", {}).get(BACKWARD) == number
        if is_inside and node.op == "call_function" and set(node.users) <= {*part, mark}:
            part.add(node)
    if not pulled <= part:
        return [f"a backward pass writes to a tensor of the module, at {line_of(mark)}"]
    for node in part:
        node.meta["is_deferred"] = True
    _note_part(mark, part, gradients)
    if stuck := next((node for node in mark.meta["part"] if why_unsupported(node)), None):
        mark.meta["refusal"] = (
            f"{reason}: {stuck.target} {why_unsupported(stuck)}, at {line_of(stuck)}"
        )
    return []


def plan_derivatives(
    graph: fx.Graph, why_unsupported: Callable[[fx.Node], str | None]
) -> list[str]:
    """Finds the nodes of each. Gives the problems."""
    problems = []
    for mark in graph.nodes:
        if mark.target is with_backward:
            problems += _defer_backward(mark, why_unsupported)
        elif mark.target is gradients_of:
            sources, results, _ = mark.args
            after = _reached(
                (user for node in sources for user in node.users), lambda node: node.users
            )
            _note_part(mark, after & _reached(results, lambda node: node.all_input_nodes), results)
    return problems


def _run_function(mark: fx.Node, values: Values, run: Run) -> list[jax.Array]:
    results, sources, cotangents, gradients, *_ = args_of(mark)
    outputs, inputs = ([values[node] for node in nodes] for nodes in (results, sources))
    if reason := mark.meta.get("refusal"):
        return [refuse_gradient(x, inputs, reason) for x in outputs]
    read = typing.cast(list[fx.Node], mark.kwargs["kept"])
    kept = [node for node in read if isinstance(values[node], jax.Array)]
    sizes = {node: values[node] for node in read if node not in kept}
    nodes = [node for node in mark.meta["part"] if node.target is not cotangent_of]
    draws = any(map(is_random, nodes))
    precision = Precision.now()
    identity = jax.custom_vjp(lambda outputs, *_: outputs)

    def forward(
        outputs: PyTree, inputs: PyTree, arrays: PyTree, key: jax.Array | None
    ) -> tuple[list[jax.Array], PyTree]:
        # A saved result has the Function's own derivative.
        outputs = identity(outputs, inputs, arrays, key)
        saved = dict(zip(kept, arrays, strict=True)) | dict(zip(results, outputs, strict=True))
        return outputs, ([saved[node] for node in kept], key)

    def backward(saved: PyTree, pulled: PyTree) -> PyTree:
        # PyTorch's complex gradients are the conjugates of JAX's.
        known = sizes | dict(
            zip([*kept, *cotangents], [*saved[0], *map(jnp.conj, pulled)], strict=True)
        )
        with as_pytorch_computes(precision), using_key(saved[1]), collecting() as failures:
            run(nodes, known)
            found = failures.guarded([node and known[node].conj() for node in gradients])
        return None, found, None, None

    identity.defvjp(forward, backward)
    return identity(outputs, inputs, [values[node] for node in kept], next_key() if draws else None)


def _run_gradients(mark: fx.Node, values: Values, run: Run) -> list[jax.Array]:
    sources, results, cotangents = args_of(mark)

    def again(*steps: jax.Array) -> list[jax.Array]:
        """With each source moved by a step, since one may be made of another."""
        known, part = dict(values), set(mark.meta["part"])
        with collecting():  # These checks have been made.
            for node in sorted({*part, *sources}):
                if node in part and not is_deferred(node):
                    run([node], known)
                for source, step in zip(sources, steps, strict=True):
                    if source is node:
                        known[node] += step
        return [known[node] for node in results]

    pull_back = jax.vjp(again, *[jnp.zeros_like(values[node]) for node in sources])[1]
    return [*map(jnp.conj, pull_back([values[node].conj() for node in cotangents]))]


DERIVATIVES: dict[Target, Function] = {with_backward: _run_function, gradients_of: _run_gradients}

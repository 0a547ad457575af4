"""Compares a converted module with eager PyTorch on one call."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

import jax
import jax.numpy as jnp
import numpy as np
import torch
from jax.typing import ArrayLike
from torch import Tensor, nn

from torch_bridge._convert.capture.python_state import PythonState
from torch_bridge._convert.containers import in_plain_containers
from torch_bridge._convert.trees import Structure, is_array, split, unflattened
from torch_bridge._convert.weights import weights_of
from torch_bridge._typing import PyTree
from torch_bridge.lowering._precision import Precision
from torch_bridge.lowering._table import as_numpy

if TYPE_CHECKING:
    from torch_bridge._convert.to_jax import JaxFunction

Arrays = dict[str, jax.Array]
Tensors = dict[str, Tensor]
# Of an array's largest value, by the bytes of the coarsest float in the call. Sums run in another
# order, and a deep model carries that on.
_TOLERANCES = {2: 5e-2, 4: 2e-3, 8: 1e-8}


def _named(result: PyTree) -> dict[str, PyTree]:
    """Its arrays and numbers."""
    leaves = split(result, lambda x: is_array(x) or isinstance(x, (int, float)))[1]
    return {f"result{path}": x for path, x in leaves.items()}


def _is_float(x: object) -> bool:
    return isinstance(x, Tensor) and x.is_floating_point()


def _coarsest_bytes(x: Tensor) -> int:
    """Of the type that PyTorch may multiply it in. TF32 has the digits of float16."""
    is_tf32 = x.is_cuda and x.dtype == torch.float32 and any(Precision.now())
    return 2 if is_tf32 or torch.is_autocast_enabled(x.device.type) else x.itemsize


def _compare(
    name: str,
    got: ArrayLike,
    expected: Tensor | ArrayLike,
    tolerance: float,
    least_scale: float = 0,
) -> None:
    expected = as_numpy(expected) if isinstance(expected, Tensor) else np.asarray(expected)
    got, start = np.asarray(got), f"to_jax: {name} differs from PyTorch's"
    if got.shape != expected.shape:
        raise AssertionError(f"{start}: its shape is {list(got.shape)}, not {list(expected.shape)}")
    if jnp.issubdtype(expected.dtype, jnp.inexact):
        got, expected = (
            x.astype(complex if x.dtype.kind == "c" else float) for x in (got, expected)
        )
        scale = np.abs(expected[np.isfinite(expected)]).max(initial=least_scale)
        is_same = np.isclose(got, expected, rtol=0, atol=tolerance * scale, equal_nan=True)
    else:
        is_same = np.asarray(got == expected)
    if not is_same.all():
        at = tuple(map(int, np.argwhere(~is_same)[0]))
        raise AssertionError(
            f"{start} in {(~is_same).sum()} of {got.size} places. At {list(at)} it is {got[at]},"
            f" not {expected[at]}"
        )


def _eagerly(
    module: nn.Module, leaves: list[Tensor], spec: Structure, varied: Sequence[int]
) -> tuple[Tensors, Tensors, Tensors, Tensors]:
    """Its results, random weights for them, the gradients under those, and the new buffers."""
    weights = weights_of(module)
    copies = {name: w.detach().clone() for name, w in module.named_buffers()}
    stand_ins = {id(weights[name]): copy for name, copy in copies.items()}
    inputs = {i: leaves[i].detach().clone().requires_grad_() for i in varied}
    # Copies, which the module may write to.
    args, kwargs = unflattened(
        spec, (inputs.get(i, x.detach()).clone() for i, x in enumerate(leaves))
    )
    trained = {name: p for name, p in module.named_parameters() if p.requires_grad}
    sources = {**trained, **{f"input {i}": x for i, x in inputs.items()}}
    earlier = [(p, p.grad) for p in trained.values()]
    with PythonState(module, lambda x: stand_ins.get(id(x), x)).applied():
        try:
            for p in trained.values():
                p.grad = None
            results = _named(in_plain_containers(module(*args, **kwargs)))
            rng = torch.Generator().manual_seed(0)
            floats = {name: x for name, x in results.items() if _is_float(x)}
            cotangents = {n: torch.randn(x.shape, generator=rng).to(x) for n, x in floats.items()}
            if tracked := [name for name, x in floats.items() if x.requires_grad]:
                # Not `autograd.grad`, which a reentrant checkpoint refuses.
                torch.autograd.backward(
                    [floats[n] for n in tracked], [cotangents[n] for n in tracked]
                )
            gradients = {
                n: torch.zeros_like(x) if x.grad is None else x.grad for n, x in sources.items()
            }
        finally:
            for p, gradient in earlier:
                p.grad = gradient
        return results, cotangents, gradients, dict(module.named_buffers())


def verify_conversion(
    module: nn.Module,
    function: "JaxFunction",
    params: Arrays,
    args: Sequence[object],
    kwargs: Mapping[str, object],
) -> None:
    spec, tensors = split((tuple(args), dict(kwargs)), lambda x: isinstance(x, Tensor))
    leaves = [*tensors.values()]
    varied = [i for i, x in enumerate(leaves) if _is_float(x)]
    try:
        compare = _run_both(module, function, params, leaves, spec, varied)
    except Exception:  # Some modules refuse inputs that require a gradient.
        varied = [i for i in varied if leaves[i].requires_grad]
        compare = _run_both(module, function, params, leaves, spec, varied)
    compare()


def _run_both(
    module: nn.Module,
    function: "JaxFunction",
    params: Arrays,
    leaves: list[Tensor],
    spec: Structure,
    varied: Sequence[int],
) -> Callable[[], None]:
    """Gives what compares the two."""
    inputs = {f"input {i}": as_numpy(leaves[i]) for i in varied}

    def converted(
        params: Arrays, inputs: Mapping[str, ArrayLike]
    ) -> tuple[Arrays, tuple[Arrays, Arrays]]:
        args, kwargs = unflattened(
            spec, (inputs.get(f"input {i}", x) for i, x in enumerate(leaves))
        )
        result, buffers = function(params, *args, buffers=function.buffers, **kwargs)
        results = {name: jnp.asarray(x) for name, x in _named(result).items()}
        floats = {n: x for n, x in results.items() if jnp.issubdtype(x.dtype, jnp.floating)}
        return floats, (results, buffers)

    @jax.jit
    def with_gradients(
        params: Arrays, inputs: Mapping[str, ArrayLike], cotangents: Arrays
    ) -> tuple[Arrays, ...]:
        floats, pullback, outcome = jax.vjp(converted, params, inputs, has_aux=True)
        given = {
            n: cotangents[n].astype(x.dtype) if n in cotangents else 0 * x
            for n, x in floats.items()
        }
        of_params, of_inputs = pullback(given)
        return *outcome, of_params | of_inputs

    with torch.inference_mode(False), torch.enable_grad(), torch.random.fork_rng([]):
        results, cotangents, gradients, buffers = _eagerly(module, leaves, spec, varied)
    try:
        with jax.default_matmul_precision("highest"):
            got = with_gradients(params, inputs, jax.tree.map(as_numpy, cotangents))
    except TypeError as error:
        if "draws random numbers" not in str(error):
            raise
        raise ValueError(
            "to_jax cannot verify a module that draws random numbers, since JAX draws others."
            " Put its dropout layers in eval mode for that"
        ) from None
    floats = [x for x in (*leaves, *results.values(), *module.parameters()) if _is_float(x)]
    tolerance = _TOLERANCES[max(min(map(_coarsest_bytes, floats), default=8), 2)]
    return functools.partial(_compare_all, got, results, gradients, buffers, tolerance)


def _compare_all(
    got: Sequence[Arrays], results: Tensors, gradients: Tensors, buffers: Tensors, tolerance: float
) -> None:
    for name, expected in results.items():
        _compare(name, got[0][name], expected, tolerance)
    # One that should be 0, such as a bias's before a norm layer, holds the others' rounding.
    finite = (float(g.nan_to_num(0, 0, 0).abs().max()) for g in gradients.values() if g.numel())
    noise = 1e-2 * max(finite, default=0)
    for name, expected in gradients.items():
        _compare(f"the gradient of {name}", got[2][name], expected, tolerance, noise)
    for name, new in got[1].items():
        _compare(f"the buffer {name}", new, buffers[name], tolerance)

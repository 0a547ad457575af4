"""The ways in which a user makes a call: types, layouts, views, gradients and interfaces."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import torch
from torch import Tensor

import torch_bridge
import xla_ops
from benchmarks.harness.draws import Call, Draw, Function
from benchmarks.harness.timing import Run
from torch_bridge import ops

VIEWS: dict[str, Callable[[Tensor], Tensor]] = {
    "dense": lambda x: x,
    "cropped": lambda x: torch.cat([x, x[..., :1]], -1)[..., :-1],
    "expanded": lambda x: x[:1].expand_as(x),
}
IN_JAX = "jax.jit", "eager JAX"


def _array(tensor: Tensor) -> jax.Array:
    return jnp.array(jax.dlpack.from_dlpack(tensor.detach().clone().contiguous()))


def _widened(function: Function, *tensors: Tensor) -> Any:
    return function(*(x.float() if x.is_floating_point() else x for x in tensors))


class _NoWideHalfMaps(torch.overrides.TorchFunctionMode):
    """PyTorch's `grid_sample` has 16-bit indices for half types, and writes outside a large map."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is torch.nn.functional.grid_sample and args[0].itemsize == 2:
            steps = zip(args[0].shape[2:], args[0].stride()[2:], strict=True)
            if sum(size * step for size, step in steps) >= 2**15:
                raise TypeError
        return func(*args, **(kwargs or {}))


def _in_torch(function: Function, tensors: Sequence[Tensor], wanted: Sequence[int]) -> Run:
    given = [x.detach().requires_grad_(i in wanted) for i, x in enumerate(tensors)]
    if not wanted:
        return lambda: function(*given)
    trained, grad = [given[i] for i in wanted], torch.rand_like(function(*given))
    return lambda: torch.autograd.grad(function(*given), trained, grad)


def _in_jax(function: Function, arrays: list[jax.Array], wanted: Sequence[int], jit: bool) -> Run:
    def step(grad: jax.Array, *given: jax.Array) -> Any:
        def of_trained(trained: dict[int, jax.Array]) -> jax.Array:
            return function(*(trained.get(i, x) for i, x in enumerate(given)))

        result, pull_back = jax.vjp(of_trained, {i: given[i] for i in wanted})
        return result, pull_back(grad)

    run, arrays = (step, [function(*arrays), *arrays]) if wanted else (function, arrays)
    chosen: Function = jax.jit(run) if jit else run
    return lambda: jax.block_until_ready(chosen(*arrays))


class Way:
    """Draws how a call is made. Our side and the baseline get the same tensors."""

    def __init__(self, call: Call, draw: Draw) -> None:
        others = ["torch.ops"] * bool(call.raw) + ["accelerate()"] * call.is_accelerated
        others += IN_JAX if call.baseline else ()
        self.call, self.draw = call, draw
        self.interface = draw.choice("through", "our function", "torch.compile", *others)
        self.tensors, self.is_last = [*call.tensors], False
        if call.tensors[0].is_floating_point():
            halves = ["bfloat16", "float16"] * bool(call.trained)
            dtype = getattr(torch, draw.choice("type", *["float32"] * 3, "float64", *halves))
            for i, x in enumerate(self.tensors):
                if x.is_floating_point() and (i < call.trained or dtype == torch.float64):
                    self.tensors[i] = x.to(dtype)
        if call.maps:
            self.is_last = draw.choice("layout", "NCHW", "NHWC") == "NHWC"
        view = "dense" if self.interface in IN_JAX else draw.choice("view", "dense", *VIEWS)
        for i in range(call.maps if self.is_last else 0):
            self.tensors[i] = self.tensors[i].movedim(1, -1).contiguous().movedim(-1, 1)
        if call.maps or view != "expanded":
            self.tensors[0] = VIEWS[view](self.tensors[0])

    def wanted_gradients(self) -> list[int]:
        some = [i for i in range(self.call.trained) if self.draw.rng.random() < 0.7]
        self.draw.sizes["gradients"] = some or [self.call.trained - 1]
        return self.draw.sizes["gradients"]

    def baseline(self, wanted: Sequence[int]) -> Run:
        """A baseline that lacks a type or a layout is called as its user would have to."""
        if self.call.baseline is None:
            return _in_torch(self.call.ours(ops), self.call.tensors, wanted)
        with contextlib.suppress(RuntimeError, TypeError), _NoWideHalfMaps():
            (run := _in_torch(self.call.baseline, self.tensors, wanted))()
            return run
        return _in_torch(functools.partial(_widened, self.call.baseline), self.tensors, wanted)

    @contextlib.contextmanager
    def active(self) -> Iterator[None]:
        """Our runs are made and timed within this."""
        accelerated = self.interface == "accelerate()"
        with (
            torch_bridge.accelerate() if accelerated else contextlib.nullcontext(),
            jax.enable_x64(self.tensors[0].dtype == torch.float64),
        ):
            yield

    def ours(self, wanted: Sequence[int]) -> Run:
        if self.interface == "accelerate()":
            return self.baseline(wanted)
        if self.interface in IN_JAX:
            maps = self.call.maps * self.is_last
            arrays = [
                _array(x.movedim(1, -1) if i < maps else x) for i, x in enumerate(self.tensors)
            ]
            function = self.call.ours(xla_ops, **{"layout": "NHWC"} if maps else {})
            return _in_jax(function, arrays, wanted, self.interface == "jax.jit")
        function = self.call.ours(ops)
        if self.interface == "torch.compile":
            torch.compiler.reset()
            function = torch.compile(function, dynamic=False)
        raw = self.interface == "torch.ops" and self.call.raw
        return _in_torch(raw or function, self.tensors, wanted)

"""Converted models beside the same networks written in JAX or compiled, and `from_jax`'s cost."""

import functools
import time
from collections.abc import Callable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
import torch
import torchvision

import torch_bridge
from benchmarks import jax_models
from benchmarks.properties import Figure
from benchmarks.race import agree
from benchmarks.timing import median_ms
from torch_bridge._convert.backend import compile_with_jax

IMAGES = 4
RATE = 0.01


def _model_figures(name: str, rounds: int) -> Iterator[Figure]:
    torch.manual_seed(0)
    model, images = getattr(torchvision.models, name)().eval(), torch.randn(IMAGES, 3, 224, 224)
    torch.nn.init.normal_(list(model.parameters())[-2], std=0.02)  # ViT's head starts at 0.
    start = time.perf_counter()
    function, params = torch_bridge.to_jax(model, images)
    yield Figure(name, "to_jax, s", time.perf_counter() - start, 10)
    direct = (
        jax.jit(getattr(jax_models, name)),
        jax_models.weights_of(model),
        images.permute(0, 2, 3, 1),
    )
    runs: dict[str, Callable[..., Any]] = {
        "eager PyTorch": torch.inference_mode()(functools.partial(model, images))
    }
    for label, (jitted, weights, input) in {
        "converted": (jax.jit(function), params, images),
        "written in JAX": direct,
    }.items():
        call = functools.partial(jitted, weights, jnp.array(input.numpy()))
        runs[label] = lambda call=call: call().block_until_ready()
        if not agree([call()], [runs["eager PyTorch"]()]):
            raise AssertionError(f"{name}: {label} differs from eager PyTorch")
    ms = median_ms(runs, rounds)
    for label, value in ms.items():
        yield Figure(name, f"{label}, ms for {IMAGES} images", value, None)
    yield Figure(name, "converted / written in JAX", ms["converted"] / ms["written in JAX"], 1.1)


def _compiled_step_figures(rounds: int) -> Iterator[Figure]:
    """A training step of ResNet-18, with plain SGD."""
    torch.manual_seed(0)
    model = torchvision.models.resnet18()
    images, labels = torch.randn(IMAGES, 3, 224, 224), torch.arange(IMAGES)
    function, params = torch_bridge.to_jax(model, images)
    batch, state = jnp.array(images.numpy()), [params, function.buffers]

    def loss_in_jax(params: Any, buffers: Any, batch: Any) -> Any:
        logits, buffers = function(params, batch, buffers=buffers)
        return -jax.nn.log_softmax(logits)[jnp.arange(IMAGES), labels.numpy()].mean(), buffers

    @jax.jit
    def updated(params: Any, buffers: Any, batch: Any) -> Any:
        gradients, buffers = jax.grad(loss_in_jax, has_aux=True)(params, buffers, batch)
        return jax.tree.map(lambda p, g: p - RATE * g, params, gradients), buffers

    def converted_step() -> None:
        state[:] = jax.block_until_ready(updated(*state, batch))

    compiled = torch.compile(model, backend=compile_with_jax)
    optimizer = torch.optim.SGD(model.parameters(), RATE)

    def compiled_step() -> None:
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(compiled(images), labels).backward()
        optimizer.step()

    converted_step()
    compiled_step()
    if not agree([state[0]["fc.weight"]], [model.fc.weight.detach()]):
        raise AssertionError("resnet18: the compiled step differs from the converted one")
    ms = median_ms({"to_jax": converted_step, "compiled": compiled_step}, rounds)
    yield Figure("resnet18", "to_jax training step, ms", ms["to_jax"], None)
    yield Figure("resnet18", 'backend="jax" / to_jax', ms["compiled"] / ms["to_jax"], 1.2)


def figures(rounds: int) -> Iterator[Figure]:
    for name in ("resnet50", "vit_b_16"):
        yield from _model_figures(name, rounds)
    yield from _compiled_step_figures(rounds)
    jitted, array, tensor = jax.jit(jnp.sin), jnp.ones(64), torch.ones(64)
    wrapped, trained = torch_bridge.from_jax(jnp.sin), tensor.clone().requires_grad_()
    runs = {
        "jitted": lambda: jitted(array).block_until_ready(),
        "a call": lambda: wrapped(tensor),
        "a call that needs a gradient": lambda: wrapped(trained),
    }
    ms = median_ms(runs, rounds)
    for label in list(runs)[1:]:
        yield Figure("from_jax", f"extra us for {label}", 1e3 * (ms[label] - ms["jitted"]), 150)

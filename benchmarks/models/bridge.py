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
from benchmarks.harness.race import agree
from benchmarks.harness.timing import Run, median_ms
from benchmarks.models import jax_models
from benchmarks.shapes.properties import Figure
from torch_bridge._convert.backend import compile_with_jax

IMAGES = 4
RATE = 0.01
# One of each family of torchvision's.
CLASSIFIERS = (
    *("alexnet", "convnext_tiny", "densenet121", "efficientnet_b0", "efficientnet_v2_s"),
    *("googlenet", "inception_v3", "maxvit_t", "mnasnet1_0", "mobilenet_v2", "mobilenet_v3_large"),
    *("regnet_y_400mf", "resnet34", "resnext50_32x4d", "shufflenet_v2_x1_0", "squeezenet1_1"),
    *("swin_t", "vgg11", "vit_b_32"),
)
AUXILIARY = "googlenet", "inception_v3"
SIDES = {"maxvit_t": 224, "vit_b_32": 224}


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


def _awaited(run: Run) -> Run:
    return lambda: jax.block_until_ready(run())


def _classifier_figures(name: str, rounds: int) -> Iterator[Figure]:
    torch.manual_seed(0)
    options = dict(aux_logits=False, init_weights=False) if name in AUXILIARY else {}
    model, side = torchvision.models.get_model(name, **options), SIDES.get(name, 160)
    images, key = torch.randn(IMAGES, 3, side, side), jax.random.key(0)
    infer, params = torch_bridge.to_jax(model.eval(), images)
    train, trained = torch_bridge.to_jax(model.train(), images)

    def loss(params: Any, buffers: Any, batch: Any) -> Any:
        if not buffers:
            return jnp.square(train(params, batch, key=key)).mean(), None
        logits, buffers = train(params, batch, key=key, buffers=buffers)
        return jnp.square(logits).mean(), buffers

    def step() -> None:
        model.zero_grad()
        model(images).square().mean().backward()

    batch, forward, backward = (
        jnp.array(images.numpy()),
        jax.jit(infer),
        jax.jit(jax.grad(loss, has_aux=True)),
    )
    pairs: dict[str, tuple[Run, Run]] = {
        "inference": (
            lambda: forward(params, batch),
            torch.inference_mode()(lambda: model(images)),
        ),
        "training": (lambda: backward(trained, train.buffers, batch), step),
    }
    for label, (converted, eager) in pairs.items():
        model.train(label == "training")
        runs: dict[str, Run] = {"converted": _awaited(converted), "eager": eager}
        runs["converted"]()
        ms = median_ms(runs, rounds)
        yield Figure(name, f"{label}, converted / eager", ms["converted"] / ms["eager"], 1.5)


def classifier_figures(rounds: int, prefixes: tuple[str, ...]) -> Iterator[Figure]:
    for name in filter(lambda name: name.startswith(prefixes), CLASSIFIERS):
        yield from _classifier_figures(name, rounds)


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

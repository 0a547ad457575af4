"""ResNet-50 and ViT-B/16 as one would write them in JAX: channels last, with weights to match."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

Weights = dict[str, Array]


def weights_of(model: Any) -> Weights:
    """From torchvision's model. Kernels become HWIO, and matrices `[inputs, outputs]`."""
    axes = {4: (2, 3, 1, 0), 2: (1, 0)}
    floats = {name: t for name, t in model.state_dict().items() if t.is_floating_point()}
    return {
        name: jnp.array(t.numpy().transpose(axes.get(t.dim(), range(t.dim()))))
        for name, t in floats.items()
    }


def _convolve(x: Array, kernel: Array, stride: int, padding: int) -> Array:
    layout = "NHWC", "HWIO", "NHWC"
    return jax.lax.conv_general_dilated(
        x, kernel, [stride] * 2, [(padding,) * 2] * 2, None, None, layout
    )


def _dense(w: Weights, name: str, x: Array) -> Array:
    return x @ w[f"{name}weight"] + w[f"{name}bias"]


def resnet50(w: Weights, x: Array) -> Array:
    def layer(conv: str, norm: str, x: Array, stride: int = 1) -> Array:
        x = _convolve(x, w[f"{conv}.weight"], stride, len(w[f"{conv}.weight"]) // 2)
        scale = w[f"{norm}.weight"] * jax.lax.rsqrt(w[f"{norm}.running_var"] + 1e-5)
        return (x - w[f"{norm}.running_mean"]) * scale + w[f"{norm}.bias"]

    x = jax.nn.relu(layer("conv1", "bn1", x, 2))
    pads = (0, 0), (1, 1), (1, 1), (0, 0)
    x = jax.lax.reduce_window(x, -jnp.inf, jax.lax.max, (1, 3, 3, 1), (1, 2, 2, 1), pads)
    for stage, blocks in enumerate((3, 4, 6, 3), 1):
        for block in range(blocks):
            at, stride = f"layer{stage}.{block}", 2 if block == 0 and stage > 1 else 1
            y = jax.nn.relu(layer(f"{at}.conv1", f"{at}.bn1", x))
            y = jax.nn.relu(layer(f"{at}.conv2", f"{at}.bn2", y, stride))
            x = x if block else layer(f"{at}.downsample.0", f"{at}.downsample.1", x, stride)
            x = jax.nn.relu(x + layer(f"{at}.conv3", f"{at}.bn3", y))
    return _dense(w, "fc.", x.mean((1, 2)))


def vit_b_16(w: Weights, x: Array) -> Array:
    def norm(name: str, x: Array) -> Array:
        return jax.nn.standardize(x, epsilon=1e-6) * w[f"{name}.weight"] + w[f"{name}.bias"]

    x = (_convolve(x, w["conv_proj.weight"], 16, 0) + w["conv_proj.bias"]).reshape(len(x), -1, 768)
    x = jnp.concatenate([w["class_token"].repeat(len(x), 0), x], 1) + w["encoder.pos_embedding"]
    for layer in range(12):
        at = f"encoder.layers.encoder_layer_{layer}"
        heads = _dense(w, f"{at}.self_attention.in_proj_", norm(f"{at}.ln_1", x))
        query, key, value = jnp.split(heads.reshape(*x.shape[:2], 36, 64), 3, 2)
        mixed = jax.nn.dot_product_attention(query, key, value).reshape(x.shape)
        x += _dense(w, f"{at}.self_attention.out_proj.", mixed)
        hidden = jax.nn.gelu(_dense(w, f"{at}.mlp.0.", norm(f"{at}.ln_2", x)), approximate=False)
        x += _dense(w, f"{at}.mlp.3.", hidden)
    return _dense(w, "heads.head.", norm("encoder.ln", x)[:, 0])

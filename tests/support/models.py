"""Compares a module with its conversion to JAX."""

import jax
import jax.numpy as jnp
import numpy as np
import torch
from torch import nn
from torch.utils._pytree import tree_map_only

from support.fronts import to_numpy
from torch_bridge import to_jax


class Lambda(nn.Module):
    def __init__(self, function, **parts):
        super().__init__()
        self.function = function
        for name, part in parts.items():
            setattr(self, name, nn.Parameter(part) if isinstance(part, torch.Tensor) else part)

    def forward(self, *args, **kwargs):
        return self.function(self, *args, **kwargs)


@torch.no_grad()
def unsettled(model):
    """Norm layers, scales and heads start at 0 or 1, where a comparison would see nothing."""
    for name, tensor in (*model.named_parameters(), *model.named_buffers()):
        if tensor.is_floating_point() and tensor.numel() > 1 and tensor.std() == 0:
            is_scale = "var" in name or float(tensor.flatten()[0]) != 0
            tensor.uniform_(0.5, 1.2) if is_scale else tensor.normal_(0, 0.1)
    return model.eval()


def as_arrays(tree):
    return tree_map_only(torch.Tensor, to_numpy, tree)


def assert_near(got, expected, tolerance=2e-5, scale=None):
    """Relative to each array's largest value."""
    for a, b in zip(jax.tree.leaves(got), jax.tree.leaves(as_arrays(expected)), strict=True):
        assert a.shape == b.shape and a.dtype == jax.dtypes.canonicalize_dtype(b.dtype)
        a, b = np.float64(a), np.float64(b)
        np.testing.assert_allclose(
            a, b, rtol=0, atol=tolerance * (scale or np.abs(b).max(initial=0))
        )


def check_conversion(model, *args, tolerance=2e-5, **kwargs):
    """Outputs, and the parameters' gradients relative to the largest of them."""
    function, params = to_jax(model, args, kwargs)
    expected = model(*args, **kwargs)
    floats = [t for t in jax.tree.leaves(expected) if t.is_floating_point()]
    weights = [torch.randn_like(t) for t in floats]

    def loss(params, inputs):
        result = function(params, *inputs[0], **inputs[1])
        found = [a for a in jax.tree.leaves(result) if jnp.issubdtype(a.dtype, jnp.floating)]
        return sum(map(jnp.vdot, found, as_arrays(weights)), 0.0), result

    gradients, got = jax.jit(jax.grad(loss, has_aux=True))(params, as_arrays((args, kwargs)))
    assert_near(got, expected, tolerance)
    if params:
        trained = [model.get_parameter(name) for name in params]
        total = sum((t * w).sum() for t, w in zip(floats, weights, strict=True))
        wanted = torch.autograd.grad(total, trained, allow_unused=True, materialize_grads=True)
        largest = max(float(gradient.abs().max()) for gradient in wanted)
        assert largest > 0
        assert_near(gradients, dict(zip(params, wanted, strict=True)), tolerance, largest)
    return function, params

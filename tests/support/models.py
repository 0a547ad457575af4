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


def outcome(model, *args):
    """A call's results and new buffers, and the gradients of its parameters and float inputs."""
    inputs = [x.detach().clone().requires_grad_(x.is_floating_point()) for x in args]
    model.zero_grad()
    results = jax.tree.leaves(model(*[x.clone() for x in inputs]))
    if tracked := [result for result in results if result.requires_grad]:
        torch.autograd.backward(tracked, [cotangent_of(result) for result in tracked])
    sources = dict(model.named_parameters()), [x for x in inputs if x.requires_grad]
    gradients = jax.tree.map(lambda x: torch.zeros_like(x) if x.grad is None else x.grad, sources)
    return results, dict(model.named_buffers()), gradients


def cotangent_of(result):
    return (torch.arange(result.numel()) % 5 - 1.5).view(result.shape).to(result)


def assert_same_outcome(got, expected):
    """Integers are equal, and floats are but for rounding. NaN and infinity stand where they do."""
    for (path, ours), theirs in zip(
        jax.tree.leaves_with_path(got), jax.tree.leaves(as_arrays(expected)), strict=True
    ):
        name = ["result", "buffer", "gradient"][path[0].idx] + jax.tree_util.keystr(path[1:])
        assert ours.shape == theirs.shape, name
        assert ours.dtype in (theirs.dtype, jax.dtypes.canonicalize_dtype(theirs.dtype)), name
        if not jnp.issubdtype(theirs.dtype, jnp.floating):
            np.testing.assert_array_equal(ours, theirs, name)
            continue
        share = max(2e-5, 4 * float(jnp.finfo(theirs.dtype).eps))
        ours, theirs = np.float64(ours), np.float64(theirs)
        largest = np.abs(theirs[np.isfinite(theirs)]).max(initial=1)
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=share * largest, err_msg=name)


def assert_as_eager(model, *args):
    """`outcome`, through `to_jax`. It leaves the model as one eager call does."""
    function, params = to_jax(model, args)

    def converted(params, floats):
        given = iter(floats)
        inputs = [next(given) if x.is_floating_point() else to_numpy(x) for x in args]
        results, buffers = function(params, *inputs, buffers=function.buffers)
        results = jax.tree.leaves(results)
        floats = [r for r in results if jnp.issubdtype(r.dtype, jnp.floating)]
        weights = [cotangent_of(torch.empty(r.shape)).numpy() for r in floats]
        return sum(map(jnp.vdot, floats, weights), 0.0), (results, buffers)

    floats = [to_numpy(x) for x in args if x.is_floating_point()]
    gradients, found = jax.jit(jax.grad(converted, (0, 1), has_aux=True))(params, floats)
    assert_same_outcome((*found, gradients), outcome(model, *args))
    return function, params

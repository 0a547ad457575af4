"""PyTorch's own operator samples, forward, backward and in place, against the CPU."""

import itertools
import os
import random
import warnings

import numpy as np
import pytest
import torch
from torch.utils._pytree import tree_leaves, tree_map_only

with torch.backends.__allow_nonbracketed_mutation():
    from torch.testing._internal.common_methods_invocations import op_db

SAMPLES_EACH = int(os.environ.get("DEVICE_SAMPLES", 1))
UNRELATED = (
    "jiterator",
    "sparse",
    "special.",
    "signal.",
    "masked.",
    "linalg.",
    "polygamma",
    "torch.",
)
# Their results are random, uninitialised, sparse or in no fixed order.
INCOMPARABLE = (
    "empty",
    "rand",
    "dropout",
    "rrelu",
    "fractional",
    "to_sparse",
    "resize",
    "_lowrank",
)
RANDOM = ("bernoulli", "cauchy", "exponential", "geometric", "log_normal", "multinomial", "normal")
ALSO_RANDOM = ("uniform", "nn.functional.multi_head_attention_forward")
# They read the storage around a view, which a copy to another device leaves behind.
LAYOUT_BOUND = ("as_strided", "as_strided_copy", "as_strided_scatter")
# JAX has no complex32, and the places to split at must stay on the CPU.
REFUSED = ("chalf", "tensor_split")
INFOS = [
    info
    for info in op_db
    if info.supports_dtype(torch.float64, "cpu") or info.supports_dtype(torch.int64, "cpu")
    if not info.name.startswith(UNRELATED) and not any(part in info.name for part in INCOMPARABLE)
    if info.name not in RANDOM + ALSO_RANDOM + LAYOUT_BOUND + REFUSED
]


def on(device, sample, with_gradient):
    def moved(tensor):
        return (
            tensor.detach()
            .to(device, copy=True)
            .requires_grad_(tensor.requires_grad and with_gradient)
        )

    args, kwargs = tree_map_only(torch.Tensor, moved, ((sample.input, *sample.args), sample.kwargs))
    return args, kwargs | ({"device": device} if "device" in kwargs else {})


def outcome(function, device, sample, with_gradient):
    args, kwargs = on(device, sample, with_gradient)
    results = tree_leaves(function(*args, **kwargs))
    inputs = [t for t in tree_leaves((args, kwargs)) if getattr(t, "requires_grad", False)]
    tracked = [r for r in results if getattr(r, "requires_grad", False)]
    if tracked and inputs:
        weights = [torch.arange(r.numel()).cos().reshape(r.shape).to(r) for r in tracked]
        results += torch.autograd.grad(tracked, inputs, weights, allow_unused=True)
    return tree_map_only(torch.Tensor, lambda t: t.detach().cpu().to_dense(), results)


def is_usual(sample):
    tensors = tree_leaves((sample.input, sample.args, sample.kwargs))
    is_dense = all(t.layout == torch.strided for t in tensors if isinstance(t, torch.Tensor))
    return is_dense and not sample.kwargs.get("sparse") and not sample.kwargs.get("dropout_p")


@pytest.mark.cases(quick=0, ci=12)
@pytest.mark.parametrize("info", INFOS, ids=lambda info: info.formatted_name)
def test_as_on_the_cpu(info, registered):
    for seed in (torch.manual_seed, np.random.seed, random.seed):
        seed(0)
    dtype = torch.float64 if info.supports_dtype(torch.float64, "cpu") else torch.int64
    with_gradient = info.supports_autograd and dtype.is_floating_point
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        made = info.sample_inputs_func(info, "cpu", dtype, with_gradient)
        samples = [*filter(is_usual, itertools.islice(made, 60))]
        for sample in random.sample(samples, min(SAMPLES_EACH, len(samples))):
            variants = [(info.op, with_gradient)]
            if info.inplace_variant and not sample.broadcasts_input:
                variants.append((info.inplace_variant, False))
            for function, tracked in variants:
                torch.testing.assert_close(
                    outcome(function, "jax:1", sample, tracked),
                    outcome(function, "cpu", sample, tracked),
                    equal_nan=True,
                    msg=lambda message, sample=sample: f"{message}\n{sample.summary()}",
                )

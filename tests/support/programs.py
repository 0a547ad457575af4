"""Seeded random programs of views, writes, grad modes and types, and functions at edge values."""

import contextlib
import copy
import math
import os
import random

import torch
import torch.nn.functional as F
from torch.utils.checkpoint import checkpoint

from support.models import Lambda, outcome

SEEDS = range(int(os.environ.get("PROGRAMS", 100)))
# Each gives a tensor of 4 by 4 again, so any step can follow any other. Values stay multiples of
# a quarter for long, so that ties and zeros are common and rounding decides no comparison.
VIEWS = [
    "{a}.t()", "{a}.view_as({a})", "{a}[None][0]", "{a}.detach()", "{a}.data", "{a}.contiguous()",
    "{a}.unflatten(0, (2, 2)).flatten(0, 1)",
]  # fmt: skip
FRESH = [
    "{a} + {b}", "{a} * {b}", "{a} - 0.5", "{a} @ {b} / 4", "{a}.clone()", "{a}.flip(0)",
    "{a}.abs()", "{a}.square()", "-{a}",
    "{a}.relu()", "{a}.clamp(-1, 1)",
    "torch.maximum({a}, {b})", "torch.where({a} > {b}, {a}, -{b})",
    "{a}.cumsum(1)", "{a}.cummax(0)[0]", "{a}.sort(dim=1, stable=True)[0]", "{a}.roll(1, 1)",
    "{a}.amax(0) + {b}", "{a}.min(1, keepdim=True)[0] * {b}", "{a} * {b}.max().item()",
    "{a}[{b}.argmax(1)]", "{a}.scatter_add(0, {b}.long() % 4, {b})", "{a}.tril() + {b}.diagonal()",
    "{a}.masked_fill({b} < 0, 2)", "{a}.clamp(-8, 8).half().float()", "{a}.round()",
    "({a}.clamp(-9, 9).to(torch.int8) * 37) / 256", "({a}.clamp(0, 9).byte() - 3) // 64 * {b}",
    "({a}.long() * 2654435761 % 7).float()", "({a} > 0).sum(0) * {b}", "{a}.int().fmod(3) + {b}",
    "checkpoint(lambda u, v: u * v, {a}, {b}, use_reentrant=False)",
]  # fmt: skip
WRITES = [
    "{a}.add_({b}.clone())", "{a}.mul_(2)", "{a}[1:3] = {b}[:2].clone()", "{a}[:, ::2] *= -1",
    "{a}.clamp_(-1, 2)", "{a}[0].zero_()", "{a}.diagonal().copy_({b}[1].clone())",
    "{a}.masked_fill_({b} > 1, 0.5)", "{a}[{b} < 0] = 1", "F.relu({a}, inplace=True)",
]  # fmt: skip
BUFFERS = ["m.b = {a}.detach() + 1", "m.b.data.add_({a}.detach().clone())"]
MODES = 5 * ["True"] + 2 * ["False"]


def source_of(seed, steps=12):
    rng, names, lines = random.Random(seed), ["x", "w", "b"], ["w, b = m.w * 1, m.b * 1"]
    for step in range(steps):
        kind = rng.choices([VIEWS, FRESH, WRITES, BUFFERS], [3, 5, 4, 0.5])[0]
        line = rng.choice(kind).format(a=rng.choice(names[-4:]), b=rng.choice(names))
        if kind in (VIEWS, FRESH):
            names.append(f"t{step}")
            line = f"{names[-1]} = {line}"
        lines.append(f"with torch.set_grad_enabled({rng.choice(MODES)}): {line}")
    lines.append(f"return [t * 1 for t in ({', '.join(names)}, m.b)]")
    return "def forward(m, x):\n" + "".join(f"    {line}\n" for line in lines)


def _made(source, seed):
    names = dict(torch=torch, F=F, checkpoint=checkpoint)
    exec(source, names)
    x, w, b = torch.randint(-6, 7, (3, 4, 4), generator=torch.Generator().manual_seed(seed)) / 2
    model = Lambda(names["forward"], w=w.clone())
    model.register_buffer("b", b.clone())
    return model, x.clone()


def _is_well_defined(model, x):
    """PyTorch refuses some programs. Through `.data`, others change a value that backward needs."""
    saved = []

    def keep(tensor):
        saved.append((tensor, tensor.detach().clone()))
        return tensor

    with contextlib.suppress(RuntimeError):
        outcome(copy.deepcopy(model), x)  # Under the hooks it would not check for later writes.
        with torch.autograd.graph.saved_tensors_hooks(keep, lambda t: t):
            outcome(model, x)
        return all(torch.equal(*pair) for pair in saved)
    return False


def random_program(seed):
    """A module, its input, and its source."""
    for attempt in range(1000 * seed, 1000 * (seed + 1)):
        source = source_of(attempt)
        if _is_well_defined(*_made(source, attempt)):
            return *_made(source, attempt), source
    raise AssertionError("PyTorch refuses every program")


EDGES = torch.tensor([0, 1, -1, 0.5, 3, -3, 6, 20, -100, 100, math.inf, -math.inf, math.nan])
_UNARY = "abs angle asinh erf expm1 log1p logit nan_to_num rsqrt sigmoid sign sinc sqrt tanh"
_LAYERS = (
    "celu elu gelu hardsigmoid hardswish hardtanh logsigmoid mish relu6 silu softplus softshrink"
)
_BINARY = "atan2 copysign fmax fmin fmod hypot logaddexp maximum pow remainder xlogy"
_LOSSES = "binary_cross_entropy_with_logits huber_loss kl_div l1_loss smooth_l1_loss"
_ROWS = "amax cummin cumprod log_softmax logsumexp max prod softmax std var"


def _of_rows(function):
    return lambda x, y: function(torch.stack([x, y], 1))


# Each takes every pair of the edge values.
AT_EDGES = {
    **{n: lambda x, _, n=n: getattr(torch, n)(x) for n in _UNARY.split()},
    **{n: lambda x, _, n=n: getattr(F, n)(x) for n in _LAYERS.split()},
    **{n: getattr(torch, n) for n in _BINARY.split()},
    **{n: lambda x, y, n=n: getattr(F, n)(x, y, reduction="none") for n in _LOSSES.split()},
    **{n: _of_rows(lambda z, n=n: getattr(torch, n)(z, 1)) for n in _ROWS.split()},
    "root": lambda x, _: x**0.5,
    "xlog1py": torch.special.xlog1py,
    "normalize": _of_rows(F.normalize),
    "complex angle": _of_rows(lambda z: torch.view_as_complex(z).angle()),
}


def at_edges(name, run):
    """`run(function, x, y)` gives the first result and the gradients of its sum, as tensors."""
    x, y = (t.flatten() for t in torch.meshgrid(EDGES, EDGES, indexing="ij"))

    def function(*args):
        result = AT_EDGES[name](*args)
        return result[0] if isinstance(result, tuple) else result

    value, *gradients = run(function, x, y)
    # On some processors oneDNN's gelu of infinity is NaN, and PyTorch's own is not.
    with torch.backends.mkldnn.flags(enabled=False, allow_tf32=None):
        wanted, *slopes = with_gradients(function, x, y)
    torch.testing.assert_close(value, wanted, rtol=1e-4, atol=1e-5, equal_nan=True)
    # Where PyTorch has no finite value or slope, there is none to agree with.
    has_value = wanted.view(len(x), -1).isfinite().all(1)
    for got, slope in zip(gradients, slopes, strict=True):
        defined = has_value & slope.isfinite()
        torch.testing.assert_close(got[defined], slope[defined], rtol=1e-4, atol=1e-5)


def with_gradients(function, *args):
    args = [x.clone().requires_grad_() for x in args]
    result = function(*args)
    gradients = torch.autograd.grad(result.sum(), args, allow_unused=True, materialize_grads=True)
    return [t.detach().clone().cpu() for t in (result, *gradients)]

"""Backward hooks never run in JAX. That is harmless only for one that just looks."""

import math
from concurrent.futures import ThreadPoolExecutor

import torch
from torch import Tensor

from torch_bridge import _torch_private as private
from torch_bridge._convert.capture.calls import Form, leaves_of, mapped
from torch_bridge._convert.capture.python_state import PythonState
from torch_bridge._convert.capture.repeating import why_calls_differ
from torch_bridge._typing import Function, PyTree

# A hook may act only on gradients that are large, small or not finite.
_SCALES = (1, 0, 1e-20, 1e-6, 1e4, 1e20, math.inf, math.nan)


def _has_effect(hook: Function, forms: PyTree, scale: float, takes_parameter: bool) -> bool:
    generator = torch.Generator().manual_seed(0)

    def made(form: object) -> object:
        if not isinstance(form, Form):
            return form
        return (scale * torch.randn(form.shape, generator=generator)).to(form.device, form.dtype)

    args = mapped(made, forms)
    tensors = [x for x in leaves_of(args) if isinstance(x, Tensor)]
    if takes_parameter:
        args[0].grad = made(forms[0])
        tensors.append(args[0].grad)
    before = [(x.clone(), private.version_of(x)) for x in tensors]
    returned = hook(*args)
    if takes_parameter and args[0].grad is not tensors[-1]:
        return True
    # What it returns takes the place of its first gradient.
    own = next(arg for arg in args if isinstance(arg, (Tensor, tuple)))
    if returned is not None and [*map(id, leaves_of(returned))] != [*map(id, leaves_of(own))]:
        return True
    return any(
        private.version_of(x) != version or not x.isclose(old, 0, 0, True).all()
        for x, (old, version) in zip(tensors, before, strict=True)
    )


def changes_gradient(hook: Function, *args: object, takes_parameter: bool = False) -> bool:
    """Tries it on tensors like those among `args`, on a thread that nothing traces."""

    def form_of(x: object) -> object:
        if not isinstance(x, Tensor):
            return x
        return Form(tuple(n if isinstance(n, int) else 2 for n in x.shape), x.dtype, x.device)

    forms = mapped(form_of, args)

    def attempt(scale: float = 1) -> bool:
        try:
            return _has_effect(hook, forms, scale, takes_parameter)
        except Exception:  # It may refuse an unusual gradient, which changes none.
            return scale == 1

    def probe() -> bool:
        state = PythonState(hook)
        with state.applied():
            return any(map(attempt, _SCALES)) or bool(why_calls_differ(state, False, attempt))

    with ThreadPoolExecutor(1) as pool:
        return pool.submit(probe).result()


def hook_refusal(where: str) -> str:
    return (
        f"to_jax cannot run a backward hook that changes the gradient, {where}. Remove it, and"
        " change the gradients that JAX gives"
    )

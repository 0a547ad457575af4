"""Backward hooks never run in JAX. That is harmless only for one that just looks."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import torch
from torch import Tensor


def changes_gradient(hook: Callable[..., Any], *args: Any) -> bool:
    """Calls it with ones for the tensors among `args`, on a thread that nothing traces."""
    leaves, structure = jax.tree.flatten(args)
    # A symbolic size becomes 2.
    forms = [
        ([n if isinstance(n, int) else 2 for n in x.shape], x.dtype, x.device)
        if isinstance(x, Tensor)
        else None
        for x in leaves
    ]

    def probe() -> bool:
        ones = [form and torch.ones(form[0], dtype=form[1], device=form[2]) for form in forms]
        given = [x if one is None else one for x, one in zip(leaves, ones, strict=True)]
        returned = hook(*jax.tree.unflatten(structure, given))
        return returned is not None or any((x != 1).any() for x in ones if x is not None)

    with ThreadPoolExecutor(1) as pool:
        try:
            return pool.submit(probe).result()
        except Exception:
            return True


def hook_refusal(where: str) -> str:
    return (
        f"to_jax cannot run a backward hook that changes the gradient, {where}. Remove it, and"
        " change the gradients that JAX gives"
    )

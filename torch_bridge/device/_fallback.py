"""Runs on the CPU what JAX has no way to run."""

import warnings
from typing import Any

import jax
import torch
from torch import Tensor

from torch_bridge._typing import Args, Kwargs, OpOverload, PyTree
from torch_bridge.device import _random
from torch_bridge.device._schemas import base_name, signature_of
from torch_bridge.device._storage import NAME, is_on_jax

is_strict = False
_reported: set[str] = set()


def _report(op: OpOverload) -> None:
    name = f"{op.namespace}::{base_name(op)}"
    advice = "Give it one with torch_bridge.lowering.register"
    if is_strict or signature_of(op).is_view:
        raise NotImplementedError(f"{name} has no lowering for the jax device. {advice}")
    if name not in _reported:
        _reported.add(name)
        message = f"{name} has no lowering for the jax device, so it runs on the CPU. {advice}"
        warnings.warn(message, RuntimeWarning, stacklevel=4)


def run_on_cpu(op: OpOverload, args: Args, kwargs: Kwargs) -> PyTree:
    _report(op)
    signature = signature_of(op)
    # By the id of each copy: it, and what it is a copy of.
    copies: dict[int, tuple[Tensor, Tensor]] = {}
    device: Any = kwargs.get("device")

    def to_cpu(value: object) -> object:
        nonlocal device
        if isinstance(value, torch.Generator):
            return _random.cpu_generator(value, value.device)
        if isinstance(value, torch.device) and value.type == NAME:
            return torch.device("cpu")
        if not isinstance(value, Tensor) or not is_on_jax(value):
            return value
        device, copy = device or value.device, value.cpu()
        copies[id(copy)] = copy, value
        return copy

    args, kwargs = jax.tree.map(to_cpu, (args, kwargs))
    if "generator" in signature.names[len(args) :] and kwargs.get("generator") is None:
        kwargs["generator"] = _random.cpu_generator(None, device)
    results = op(*args, **kwargs)
    named = dict(zip(signature.names, args, strict=False)) | kwargs
    written = {id(t) for name in signature.written for t in jax.tree.leaves(named.get(name))}
    for copy, original in (pair for key, pair in copies.items() if key in written):
        (original if original.shape == copy.shape else original.resize_(copy.shape)).copy_(copy)

    def to_device(value: object) -> object:
        if id(value) in written:
            return copies[id(value)][1] if id(value) in copies else value
        return value.to(device) if isinstance(value, Tensor) else value

    return jax.tree.map(to_device, results)

"""Finds the way to run each operator: its own rule, a lowering, a decomposition, or the CPU."""

import functools
import threading
from typing import Any

import torch
from torch import Tensor

from torch_bridge import _torch_private as private
from torch_bridge import decomp
from torch_bridge._convert.fused import CELLS
from torch_bridge._core.registry import registry
from torch_bridge._core.stock import namesake_of
from torch_bridge._typing import Args, Function, Kwargs, OpOverload, PyTree
from torch_bridge.device import _compiled, _random
from torch_bridge.device._checks import check_values
from torch_bridge.device._copies import check_writable
from torch_bridge.device._fallback import run_on_cpu
from torch_bridge.device._kernels import launch_on_jax
from torch_bridge.device._rules import RULES
from torch_bridge.device._schemas import functional_form, signature_of
from torch_bridge.device._storage import device_mismatch
from torch_bridge.lowering._linalg import WITHOUT_FACTORS
from torch_bridge.lowering._table import on_register, table

aten = torch.ops.aten

# Their lowerings leave out results that PyTorch's backward pass reads, or lack the strides.
_NOT_FOR_EAGER = {
    aten._embedding_bag.default,
    aten.slice_scatter.default,
    aten.diagonal_scatter.default,
    *WITHOUT_FACTORS,
}
# PyTorch makes these from kernels that we have.
_LEFT_TO_PYTORCH = {aten._to_copy.default, aten.lift_fresh_copy.default, aten.copy.default}
# They may write one value to an expanded tensor.
_FILLS = (aten.fill_, aten.zero_)


class _Decomposing(threading.local):
    """A decomposition may end in a primitive that calls the same operator again."""

    def __init__(self) -> None:
        self.ops: set[OpOverload] = set()


_decomposing = _Decomposing()


def _lowered(op: OpOverload, lowering: Function, *args: object, **kwargs: Any) -> PyTree:
    signature, count = signature_of(op), len(args)
    generator, device = kwargs.get("generator"), kwargs.pop("device", None)
    if generator is not None:
        kwargs["generator"] = None
    names, values = tuple(kwargs), (*args, *kwargs.values())
    check_values(op, args, kwargs)
    seed = None
    if signature.is_random:
        place = device or next(arg.device for arg in args if isinstance(arg, Tensor))
        seed = _random.next_seed(generator, place)

    def called(function: Function, *values: object, **more: object) -> PyTree:
        return function(*values[:count], **dict(zip(names, values[count:], strict=True)), **more)

    return _compiled.run(
        (op, lowering, names),
        lambda *arrays: called(lowering, *arrays),
        lambda *tensors: called(op, *tensors, **({"device": "meta"} if device else {})),
        values,
        _varying_positions(op, count, names),
        seed,
        device,
    )


@functools.cache
def _varying_positions(op: OpOverload, count: int, keywords: tuple[str, ...]) -> frozenset[int]:
    signature = signature_of(op)
    names = *signature.names[:count], *keywords
    return frozenset(i for i, name in enumerate(names) if name in signature.varying)


def _decomposed(op: OpOverload, function: Function, *args: object, **kwargs: object) -> PyTree:
    _decomposing.ops.add(op)
    try:
        with private.autocast_disabled():
            results = function(*args, **kwargs)
    finally:
        _decomposing.ops.remove(op)
    if signature_of(op).written:
        return results
    # A decomposition may give back an argument, or a view of one, where the operator would copy.
    held = {id(t.untyped_storage()) for t in args if isinstance(t, Tensor)}

    def unshared(x: object) -> object:
        if isinstance(x, (list, tuple)):
            return tuple(map(unshared, x))
        if not isinstance(x, Tensor):
            return x
        return x.clone() if id(x.untyped_storage()) in held or 0 in x.stride() else x

    return unshared(results)


def _on_device(op: OpOverload, args: Args, kwargs: Kwargs) -> PyTree:
    """NotImplemented if only the CPU can run it."""
    if (rule := RULES.get(op)) and (result := rule(*args, **kwargs)) is not NotImplemented:
        return result
    if op.namespace != "aten" and (ours := registry.get(namesake_of(op))):
        return ours.compute(launch_on_jax, *args, **kwargs)
    if (lowering := table.get(op)) and op not in _NOT_FOR_EAGER:
        return _lowered(op, lowering, *args, **kwargs)
    if functional := functional_form(op):
        through = _into_outs if signature_of(op).outs else _in_place
        return through(op, functional, args, kwargs)
    function = decomp.decomposition_table.get(op) or private.all_decompositions().get(op)
    if function and op not in _decomposing.ops and kwargs.get("generator") is None:
        return _decomposed(op, function, *args, **kwargs)
    return NotImplemented


def _check_cast(result: Tensor, target: Tensor) -> None:
    if result.dtype != target.dtype and not torch.can_cast(result.dtype, target.dtype):
        raise RuntimeError(
            f"result type {result.dtype} can't be cast to the desired output type {target.dtype}"
        )


def _in_place(op: OpOverload, functional: OpOverload, args: Args, kwargs: Kwargs) -> Tensor:
    target = args[0]
    if not isinstance(target, Tensor):
        return NotImplemented
    if op.overloadpacket not in _FILLS:
        check_writable(target)
    result = _on_device(functional, args, kwargs)
    if result is NotImplemented:
        return result
    if result.shape != target.shape:
        raise RuntimeError(
            f"output with shape {list(target.shape)} doesn't match the broadcast shape"
            f" {list(result.shape)}"
        )
    _check_cast(result, target)
    _put(target, result)
    return target


def _into_outs(
    op: OpOverload, functional: OpOverload, args: Args, kwargs: Kwargs
) -> Tensor | tuple[Tensor, ...]:
    names, kwargs = signature_of(op).outs, dict(kwargs)
    outs = [kwargs.pop(name) for name in names]
    if not all(isinstance(out, Tensor) for out in outs):
        return NotImplemented
    unset = [n for n in signature_of(functional).names[len(args) :] if kwargs.get(n) is None]
    if "device" in unset:
        kwargs |= {"dtype": outs[0].dtype, "device": outs[0].device}
    elif "dtype" in unset and not args[0].is_complex():  # A reduction works in the out's type.
        kwargs["dtype"] = outs[0].dtype
    results = _on_device(functional, args, kwargs)
    if results is NotImplemented:
        return results
    for out, result in zip(outs, results if len(outs) > 1 else [results], strict=True):
        _check_cast(result, out)
        if out.shape != result.shape:
            out.resize_(result.shape)
        check_writable(out)
        _put(out, result)
    return tuple(outs) if len(outs) > 1 else outs[0]


def _put(target: Tensor, result: Tensor) -> None:
    if target.device != result.device:
        raise device_mismatch(result.device, target.device)
    _compiled.assign(target, result)


def execute(op: OpOverload, /, *args: object, **kwargs: object) -> PyTree:
    result = _on_device(op, args, kwargs)
    return run_on_cpu(op, args, kwargs) if result is NotImplemented else result


def _needs_own_kernel(op: OpOverload) -> bool:
    """The fallback kernel gets an operator only if PyTorch has no composite for it."""
    if op in RULES or op in registry:
        return True
    if not private.is_dispatched(op) or private.is_composite_for_autograd(op):
        return False
    signature = signature_of(op)
    is_factory = "device" in signature.names
    return not (signature.is_view or is_factory or op in _LEFT_TO_PYTORCH or op in _NOT_FOR_EAGER)


def _in_place_forms(op: OpOverload) -> list[OpOverload]:
    name = op.overloadpacket.__name__.removesuffix("_functional")
    packet = getattr(aten, f"{name}_", None)
    forms = [getattr(packet, kind) for kind in packet.overloads()] if packet else []
    return [form for form in forms if private.is_dispatched(form) and functional_form(form) is op]


# Kernels last as long as their library.
_library_for = functools.cache(lambda namespace: torch.library.Library(namespace, "IMPL"))
_with_own_kernel: set[OpOverload] = set()


def _claim(op: OpOverload) -> None:
    if op not in _with_own_kernel and _needs_own_kernel(op):
        _with_own_kernel.add(op)
        _library_for(op.namespace).impl(op, functools.partial(execute, op), "PrivateUse1")
        for form in _in_place_forms(op) if op.namespace == "aten" else ():
            _claim(form)


def register_kernels() -> None:
    _library_for("_").fallback(execute, "PrivateUse1")
    for op in (*RULES, *table):
        _claim(op)
    registry.follow(lambda ours: _claim(ours.op))
    on_register.append(_claim)
    for op, function in CELLS.items():
        for key in ("AutogradPrivateUse1", "PrivateUse1"):
            _library_for("aten").impl(op, function, key)

"""Compares an operator with its reference form, under the transforms of both frameworks."""

import contextlib
import functools
import importlib
import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from types import ModuleType

import jax
import jax.numpy as jnp
import numpy as np

from xla_ops.extend._define import CustomOperator
from xla_ops.extend.arrays import Array, Arrays, Form
from xla_ops.extend.checks import bad_argument
from xla_ops.extend.jax.export import disabled_export_checks
from xla_ops.extend.jax.namespace import JAX
from xla_ops.extend.operator import Settings

Transform = Callable[[Form], Form]
# Its name, the transform whose results it must match, and the function of the operands.
Trial = tuple[str, str, Form]
_TOLERANCES = {"float64": 1e-9, "complex128": 1e-9, "float16": 1e-2, "bfloat16": 5e-2}


def _is_float(x: Array) -> bool:
    return "float" in str(x.dtype) or "complex" in str(x.dtype)


def _as_numpy(x: Array) -> np.ndarray:
    if not hasattr(x, "is_cuda"):
        return np.asarray(x)
    is_bfloat16 = str(x.dtype) == "torch.bfloat16"
    return _as_numpy(x.float()).astype(jnp.bfloat16) if is_bfloat16 else x.numpy(force=True)


def _direction(xp: ModuleType, x: Array) -> Array:
    """It differs from element to element, and smoothly, so that rounding does not tell."""
    return xp.cos(x / xp.sqrt(1 + x * xp.conj(x)) * 3 + 1)


def _transforms(func: ModuleType, xp: ModuleType, count: int) -> dict[str, Transform]:
    """Of a function that gives a list. `func` is `jax` or `torch.func`, which are alike here."""

    direction = functools.partial(_direction, xp)
    flip = JAX.cotangent if func is jax else xp.conj

    def of_floats(function: Form, operands: Arrays) -> tuple[Form, tuple[Array, ...]]:
        def partial(*floats: Array) -> Arrays:
            rest = iter(floats)
            results = function(*(next(rest) if _is_float(x) else x for x in operands))
            return [*filter(_is_float, results)]

        return partial, tuple(filter(_is_float, operands))

    def vjp(function: Form, *operands: Array) -> Arrays:
        partial, floats = of_floats(function, operands)
        results, pull_back = func.vjp(partial, *floats)
        gradients = pull_back([flip(direction(x)) for x in results])
        return [*results, *map(flip, gradients)]

    def jvp(function: Form, *operands: Array) -> Arrays:
        partial, floats = of_floats(function, operands)
        return func.jvp(partial, floats, tuple(map(direction, floats)))[1]

    def vmap(places: Sequence[int], function: Form, *operands: Array) -> Arrays:
        pairs = (xp.stack([x, x / 2 if _is_float(x) else x]) for x in operands)
        given = [pair if i in places else operands[i] for i, pair in enumerate(pairs)]
        return func.vmap(function, tuple(0 if i in places else None for i in range(count)))(*given)

    def of(*steps: Form) -> Transform:
        return lambda function: functools.reduce(
            lambda f, s: functools.partial(s, f), steps, function
        )

    each = {f"vmap over operand {i}": of(functools.partial(vmap, [i])) for i in range(count)}
    mapped = functools.partial(vmap, range(count))
    derivatives = {"grad": of(vjp), "jvp": of(jvp), "grad of grad": of(vjp, vjp)}
    derivatives |= {"jvp of grad": of(vjp, jvp), "vmap of grad": of(vjp, mapped)}
    return {"a call": of(), "vmap": of(mapped), **each, **derivatives}


def _in_jax(
    operator: CustomOperator,
    function: Form,
    transforms: Mapping[str, Transform],
    train: str,
    platform: str,
) -> Iterator[Trial]:
    yield "a call", "a call", function
    for name, transform in transforms.items():
        yield f"jit of {name}", name, jax.jit(transform(function))
    step, checks = jax.jit(transforms[train](function)), disabled_export_checks()

    def exported(*operands: Array) -> Arrays:
        export = jax.export.export(step, platforms=[platform], disabled_checks=checks)
        return export(*operands).call(*operands)

    def sharded(kind: jax.sharding.AxisType, *operands: Array) -> Arrays:
        record, devices = operator.record, jax.local_devices(backend=platform)
        first = operands[record.first_batched or 0]
        rank = record.batch_rank(Settings(), first.ndim)
        size = math.gcd(len(first) if rank else 0, len(devices))
        is_split = [rank and i not in record.unbatched for i in range(len(operands))]
        specs = [jax.P("x") if split else jax.P() for split in is_split]
        with jax.set_mesh(jax.make_mesh((size,), ("x",), (kind,), devices=devices[:size])):
            return step(*map(jax.device_put, operands, specs))

    yield "export", train, exported
    for kind in (jax.sharding.AxisType.Auto, jax.sharding.AxisType.Explicit):
        yield f"{kind.name.lower()} sharding", train, functools.partial(sharded, kind)


def _in_torch(
    operator: CustomOperator,
    function: Form,
    keywords: Mapping[str, object],
    names: Sequence[str],
    train: str,
    device: str,
) -> Iterator[Trial]:
    import torch

    import torch_bridge

    class Module(torch.nn.Module):
        def forward(self, *operands: Array) -> Arrays:
            return function(*operands)

    def as_tensor(x: Array) -> Array:
        raw = torch.from_numpy(np.array(x).reshape(-1).view(np.uint8))
        return raw.view(getattr(torch, x.dtype.name)).reshape(x.shape).to(device)

    def on_tensors(run: Form) -> Form:
        return lambda *operands: [*map(_as_numpy, run(*map(as_tensor, operands)))]

    def trainable(operands: Arrays) -> tuple[Array, ...]:
        return tuple(x.requires_grad_(_is_float(x) and train == "grad") for x in operands)

    def by_autograd(run: Form, *operands: Array) -> Arrays:
        results = run(*trainable(operands))
        if train != "grad":
            return results
        results, floats = [*filter(_is_float, results)], [*filter(_is_float, operands)]
        grads = [_direction(torch, x.detach()).conj() for x in results]
        gradients = torch.autograd.grad(results, floats, grads, materialize_grads=True)
        return [*results, *map(torch.conj, gradients)]

    def exported(*operands: Array) -> Arrays:
        return torch.export.export(Module(), operands).module()(*operands)

    def opcheck(*operands: Array) -> Arrays:
        namespace, name = operator.record.name.split("::")
        packet = getattr(getattr(torch.ops, namespace), name)
        torch.library.opcheck(packet.default, trainable(operands), dict(keywords))
        return function(*operands)

    def converted(*operands: Array) -> Arrays:
        run, state = torch_bridge.to_jax(Module(), tuple(map(as_tensor, operands)))
        step = _transforms(jax, jnp, len(operands))[train](functools.partial(run, state))
        return jax.jit(step)(*operands)

    transforms = _transforms(torch.func, torch, len(operator.record.operands))
    for name in names:
        yield name, name, on_tensors(transforms[name](function))
    torch.compiler.reset()  # Or each operator would count as a recompilation of one function.
    compiled = torch.compile(function, fullgraph=True, backend="aot_eager")
    for name, run in {"autograd": function, "torch.compile": compiled, "export": exported}.items():
        yield name, train, on_tensors(functools.partial(by_autograd, run))
    yield "opcheck", "a call", on_tensors(opcheck)
    yield "to_jax", train, converted


def _is_available(framework: str, platform: str) -> bool:
    try:
        if framework == "JAX":
            return bool(jax.local_devices(backend=platform))
        return importlib.import_module(f"torch.{platform}").is_available()
    except (ImportError, RuntimeError):
        return False


def _compare(found: Arrays, expected: Arrays, tolerance: float) -> None:
    for number, (x, y) in enumerate(zip(found, expected, strict=True)):
        x, y = (np.asarray(a) * np.ones((), "float64" if _is_float(y) else bool) for a in (x, y))
        share = tolerance if _is_float(y) else 0
        largest = float(np.abs(y[np.isfinite(y)]).max(initial=0))
        np.testing.assert_equal(x.shape, y.shape, f"the shape of array {number}")
        np.testing.assert_allclose(x, y, share, share * largest, err_msg=f"array {number}")


def check(
    operator: CustomOperator,
    operands: Sequence[Array],
    attributes: Mapping[str, object] | None = None,
    *,
    tolerance: float | None = None,
) -> list[str]:
    """Compares an operator with its reference form, under the transforms of both frameworks.

    Those are `jit`, `vmap`, derivatives of first and second order in both modes, export and
    sharding over JAX's devices. If PyTorch is installed they are also autograd, `torch.func`,
    `torch.compile`, export, `opcheck` and `to_jax`, on each device that has a handler. It clears
    `torch.compile`'s caches.

    Args:
        operator: From `define`, with a reference form.
        operands: Example arrays or tensors. Under `vmap`, half of each float is tried too.
        attributes: The operator's keywords.
        tolerance: The error allowed, as a share of an array's largest value. It is 1e-4 for
            float32, 1e-9 for float64, 1e-2 for float16 and 5e-2 for bfloat16.

    Returns:
        The names of the comparisons, which all passed.

    Raises:
        AssertionError: With the name of the first that failed.

    Examples:
        >>> x, weight = np.float32([[1, 2], [3, -4]]), np.float32([1, 2])
        >>> from own_operator import rms_norm  # doctest: +SKIP
        >>> xla_ops.extend.check(rms_norm, (x, weight), {"eps": 0.1})[0]  # doctest: +SKIP
        'JAX on cpu: a call'
    """
    if not isinstance(operator, CustomOperator):
        raise bad_argument("check", "operator", "come from define", repr(operator))
    record, keywords, count = operator.record, dict(attributes or {}), len(operator.record.operands)
    if not isinstance(operands, Sequence) or len(operands) != count:
        got = len(operands) if isinstance(operands, Sequence) else type(operands).__name__
        raise bad_argument("check", "operands", f"be a tuple of {count}", got)
    operator.declaration.signature.bind(*operands, **keywords)
    arrays = [*map(_as_numpy, operands)]

    def function(*operands: Array) -> Arrays:
        results = operator(*operands, **keywords)
        return [*results] if isinstance(results, tuple) else [results]

    def reference(*operands: Array) -> Arrays:
        return record.run_reference(JAX, *record.bind(JAX, *operands, **keywords))

    is_wide = any(jnp.dtype(x.dtype).name in ("float64", "complex128", "int64") for x in arrays)
    with (
        jax.enable_x64() if is_wide else contextlib.nullcontext(),
        jax.default_matmul_precision("highest"),
    ):
        given, transforms = [*map(jnp.asarray, arrays)], _transforms(jax, jnp, len(arrays))
        results = reference(*given)
        floats = [x.dtype.name for x in (*given, *results) if _is_float(x)]
        tolerance = tolerance or max((_TOLERANCES.get(name, 1e-4) for name in floats), default=0)
        is_trained = any(map(_is_float, given)) and any(map(_is_float, results))
        names = [n for n in transforms if is_trained or not ("grad" in n or "jvp" in n)]
        train, transforms = "grad" if is_trained else "a call", {n: transforms[n] for n in names}
        expected = {name: jax.jit(transforms[name](reference))(*given) for name in names}
        passed, device = [], None
        for framework, platform in itertools.product(("JAX", "PyTorch"), record.handlers):
            if not _is_available(framework, platform):
                continue
            if framework == "JAX":
                trials = _in_jax(operator, function, transforms, train, platform)
                device = jax.local_devices(backend=platform)[0]
                given = jax.device_put(given, device)
            else:
                trials = _in_torch(operator, function, keywords, names, train, platform)
            for name, like, run in trials:
                passed.append(f"{framework} on {platform}: {name}")
                try:
                    with jax.default_device(device):
                        _compare(run(*given), expected[like], tolerance)
                except Exception as error:
                    raise AssertionError(f"{record.name} fails in {passed[-1]}\n{error}") from error
    if not passed:
        raise AssertionError(f"{record.name} has no handler for any device of this machine")
    return passed

"""Runs a traced JAX function by PyTorch's rules for types: autocast, and integers of 64 bits."""

import functools
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax import Array
from jax.extend.core import ClosedJaxpr, JaxprEqn, Literal, Var
from jax.typing import DTypeLike

from torch_bridge._typing import Function, PyTree

_Result = TypeVar("_Result")
Rule = Callable[[JaxprEqn, list[Any]], Sequence[Any]]


def _evaluate(traced: Any, args: Sequence[Any], rule: Rule) -> list[Array]:
    """`rule` gives the results of each equation."""
    jaxpr = getattr(traced, "jaxpr", traced)
    given = *getattr(traced, "consts", ()), *args
    values = dict(zip((*jaxpr.constvars, *jaxpr.invars), given, strict=True))

    def read(atoms: Sequence[Var | Literal]) -> list[Array]:
        return [atom.val if isinstance(atom, Literal) else values[atom] for atom in atoms]

    for equation in jaxpr.eqns:
        values.update(zip(equation.outvars, rule(equation, read(equation.invars)), strict=True))
    return read(jaxpr.outvars)


def _bind(equation: JaxprEqn, args: Sequence[Array], **changes: object) -> list[Array]:
    found = equation.primitive.get_bind_params(equation.params | changes)
    functions, params = found if isinstance(found, tuple) else ((), found)  # By JAX's version.
    with equation.ctx.manager:
        results = equation.primitive.bind(*functions, *args, **params)
    return results if equation.primitive.multiple_results else [results]


def partial_of(
    function: Callable[..., _Result], inputs: Sequence[Array], is_varied: Sequence[bool]
) -> tuple[Callable[..., _Result], list[Array]]:
    """The function of just those inputs, and their values."""

    def of_varied(*varied: Array) -> _Result:
        given, pairs = iter(varied), zip(inputs, is_varied, strict=True)
        return function(*[next(given) if is_so else x for x, is_so in pairs])

    return of_varied, [*itertools.compress(inputs, is_varied)]


_PRODUCTS = {"dot_general", "conv_general_dilated"}
# They stay in the type of their operands. All others, such as sums and logs, go back to float32.
_FOLLOWERS = {
    *("add", "sub", "mul", "div", "neg", "abs", "max", "min", "tanh", "logistic", "erf", "erfc"),
    *("select_n", "broadcast_in_dim", "reshape", "transpose", "squeeze", "slice", "split", "pad"),
    *("dynamic_slice", "gather", "concatenate", "rev", "copy", "reduce_window_max"),
    "custom_jvp_call",
}


def autocast(traced: ClosedJaxpr, dtype: DTypeLike, *arrays: Array) -> list[Array]:
    """With its products in `dtype`. An array may have that type where the trace has float32."""
    numbers: dict[int, Array] = {}  # Those that were broadcast, by their `id`.

    def rule(equation: JaxprEqn, args: list[Any]) -> Sequence[Any]:
        name, types = equation.primitive.name, list[Any](atom.aval for atom in equation.invars)
        if name == "jit":
            return _evaluate(equation.params["jaxpr"], args, rule)
        is_eligible = all(getattr(t, "dtype", None) in (jnp.float32, dtype) for t in types)
        if name in _PRODUCTS and is_eligible and equation.params["precision"] is None:
            cast = [jnp.asarray(x, dtype) for x in args]
            return _bind(equation, cast, preferred_element_type=dtype)
        singles = [i for i, t in enumerate(types) if getattr(t, "dtype", None) == jnp.float32]
        low = [i for i in singles if jnp.result_type(args[i]) == dtype]
        restored = [x.astype(jnp.float32) if i in low else x for i, x in enumerate(args)]
        results = _bind(equation, restored)
        if name == "broadcast_in_dim" and not types[0].shape:
            numbers[id(results[0])] = results[0]
        if not low or name not in _FOLLOWERS:
            return results
        # A number does not raise the type, and nor does a bias, as in `F.linear`.
        limit = max(types[low[0]].size, 2) if name == "add" else 2
        if any(
            types[i].size >= limit for i in singles if i not in low and id(args[i]) not in numbers
        ):
            return results
        return [x.astype(dtype) if x.dtype == jnp.float32 else x for x in results]

    return [*map(jnp.asarray, _evaluate(traced, arrays, rule))]


@dataclass
class _Narrowed:
    """Integers that would have 64 bits in PyTorch."""

    array: Array
    # Which have wrapped, if any can have. That is harmless until they are used: `jnp.power`
    # squares its base further than it needs to, and then selects.
    wrapped: Array | None = None


def _bare(values: Sequence[Array | _Narrowed]) -> list[Array]:
    return [x.array if isinstance(x, _Narrowed) else x for x in values]


def _wrapped(values: Sequence[Array | _Narrowed]) -> list[Any]:
    return [x.wrapped for x in values if isinstance(x, _Narrowed) and x.wrapped is not None]


_GROWING = {
    *("add", "sub", "mul", "neg", "abs", "square", "integer_pow", "reduce_sum", "reduce_prod"),
    *("cumsum", "cumprod", "reduce_window_sum", *_PRODUCTS),
}
_CALLS = {"jit", "closed_call", "custom_jvp_call", "custom_vjp_call", "checkpoint", "remat2"}


def _estimate(equation: JaxprEqn, args: Sequence[Array]) -> Array | None:
    """Its result in floats, which do not wrap. None if it cannot grow."""
    name, params = equation.primitive.name, equation.params
    if name not in (*_GROWING, "shift_left", "scatter-add"):
        return None
    floats = [jnp.asarray(x, jnp.float32) for x in args]
    if name == "shift_left":
        return floats[0] * 2 ** floats[1]
    if name == "scatter-add":
        numbers, mode = params["dimension_numbers"], params["mode"]
        return jax.lax.scatter_add(floats[0], args[1], floats[2], numbers, mode=mode)
    changes = {"preferred_element_type": None} if name in _PRODUCTS else {}
    return _bind(equation, floats, **changes)[0]


def _in_control_flow(
    equation: JaxprEqn, args: list[Any], run: Function
) -> tuple[Sequence[Any], Any]:
    """`run(jaxpr, *arrays)` gives results and whether they wrapped, and so does this."""
    name, params = equation.primitive.name, equation.params
    if name == "cond":
        return jax.lax.switch(
            args[0], [functools.partial(run, b) for b in params["branches"]], *args[1:]
        )
    if name == "while":
        start = (middle := params["cond_nconsts"]) + params["body_nconsts"]

        def turn(state: PyTree) -> PyTree:
            carry, wraps = run(params["body_jaxpr"], *args[middle:start], *state[0])
            (proceeds,), test_wraps = run(params["cond_jaxpr"], *args[:middle], *carry)
            return carry, proceeds, wraps | test_wraps

        (proceeds,), wraps = run(params["cond_jaxpr"], *args[:middle], *args[start:])
        first = args[start:], proceeds, wraps
        carry, _, wraps = jax.lax.while_loop(lambda s: s[1] & ~s[2], turn, first)
        return carry, wraps
    if "ft_in" in params:  # From JAX 0.11 on.
        start, count, _ = map(len, params["ft_in"].unpack())
    else:
        start, count = params["num_consts"], params["num_carry"]

    def step(carry: list[Array], row: list[Array]) -> PyTree:
        results, wraps = run(params["jaxpr"], *args[:start], *carry, *row)
        return results[:count], (results[count:], wraps)

    carry, rows = args[start : start + count], args[start + count :]
    carry, (rows, wraps) = jax.lax.scan(step, carry, rows, params["length"], params["reverse"])
    return [*carry, *rows], wraps.any()


def with_overflow(
    traced: ClosedJaxpr, narrowed: Sequence[bool], *arrays: Any
) -> tuple[list[Any], Any]:
    """Its results, and whether integers that come from the `narrowed` arrays have wrapped."""
    wraps = [jnp.bool_(False)]

    def rule(equation: JaxprEqn, args: list[Any]) -> Sequence[Any]:
        name, params = equation.primitive.name, equation.params
        kinds = {jnp.result_type(x.array) for x in args if isinstance(x, _Narrowed)}
        if not kinds:
            return _bind(equation, args)
        if name in _CALLS:
            return _evaluate(params.get("jaxpr") or params["call_jaxpr"], args, rule)

        def run(part: ClosedJaxpr, *arrays: Array) -> PyTree:
            return with_overflow(part, [jax.typeof(x).dtype in kinds for x in arrays], *arrays)

        # A loop under `vmap` has a condition for each row, and is left as it is.
        is_loop = name == "while" and not params["cond_jaxpr"].out_avals[0].shape
        if is_loop or name in ("cond", "scan"):
            results, inside = _in_control_flow(equation, _bare(args), run)
            wraps.append(inside)
        else:
            results = _bind(equation, _bare(args))
        is_whole = len(results) == 1 and getattr(results[0], "dtype", None) in kinds
        masks = _wrapped(args)
        if name == "select_n" and masks:
            cases = [jnp.broadcast_to((*_wrapped([x]), False)[0], results[0].shape) for x in args]
            masks = [cases[0] | jax.lax.select_n(_bare(args)[0], *cases[1:])]
        elif name != "mul":
            wraps.extend(mask.any() for mask in masks)
            masks = []
        if is_whole and (estimate := _estimate(equation, _bare(args))) is not None:
            masks.append(abs(estimate - results[0]) > 2.0**31)
        if masks and is_whole:
            return [_Narrowed(results[0], functools.reduce(jnp.logical_or, masks))]
        wraps.extend(mask.any() for mask in masks)
        return [_Narrowed(x) if getattr(x, "dtype", None) in kinds else x for x in results]

    args = [_Narrowed(x) if is_so else x for x, is_so in zip(arrays, narrowed, strict=True)]
    results = _evaluate(traced, args, rule)
    return _bare(results), jnp.stack([*wraps, *(mask.any() for mask in _wrapped(results))]).any()

"""The cases of cases.json. Their expected values are model-derived from the documented rules."""

import json
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch
from support.data import assert_close
from support.fronts import to_numpy, to_torch

import xla_ops
from torch_bridge import ops

CASES = json.loads((Path(__file__).parents[1] / "cases.json").read_text())


def array_of(tensor):
    size, values = int(np.prod(tensor["shape"])), tensor["values"]
    flat = np.arange(size) if values == "arange" else np.resize(np.array(values, float), size)
    return flat.reshape(tensor["shape"]).astype(jnp.dtype(tensor["dtype"]))


def arguments_of(case):
    return {name: array_of(tensor) for name, tensor in case["inputs"].items()} | case["kwargs"]


TESTED = set()


def cases(mode):
    """Those of the operators that exist, whose mode starts so."""
    chosen = [c for c in CASES if c["op"] in xla_ops.__all__ and c["mode"].startswith(mode)]
    TESTED.update(case["id"] for case in chosen)
    return pytest.mark.parametrize("case", chosen, ids=lambda case: case["id"])


def test_no_case_of_an_operator_is_left_out():
    assert {case["id"] for case in CASES if case["op"] in xla_ops.__all__} == TESTED


@cases("forward")
def test_forward(front, case):
    half = getattr(torch, case.get("autocast", "bfloat16"))
    with torch.autocast(front.platform.device, half, enabled="autocast" in case):
        check_forward(front, case)


def check_forward(front, case):
    op, expected, arguments = case["op"], case["expected"], arguments_of(case)
    if op in ("nms", "batched_nms"):
        np.testing.assert_array_equal(front.nms(**arguments), array_of(expected))
    elif op == "out_dtype":
        name, dtype, rest = case["kwargs"].values()
        got = front.out_dtype(
            name.split(".")[0], dtype, *map(array_of, case["inputs"].values()), *rest
        )
        np.testing.assert_array_equal(got, array_of(expected), strict=True)
    elif expected == "error: batch" and not front.raises_on_bad_index:
        assert np.isnan(front.call(op, **arguments)).all()
    elif isinstance(expected, str):
        with pytest.raises(ValueError, match=expected.removeprefix("error: ")):
            front.call(op, **arguments)
    else:
        assert_close(front.call(op, **arguments), array_of(expected))


@cases("output and grad of sum(output) wrt")
def test_gradient(front, case):
    op, arrays = case["op"], [array_of(tensor) for tensor in case["inputs"].values()]
    wrt = [list(case["inputs"]).index(case["mode"].split()[-1])]
    output = front.call(op, *arrays, **case["kwargs"])
    (gradient,) = front.vjp(op, np.ones_like(output), *arrays, wrt=wrt, **case["kwargs"])
    assert_close(output, array_of(case["expected"]["output"]))
    assert_close(gradient, array_of(case["expected"]["grad"]))


@cases("raw op, both outputs")
@pytest.mark.parametrize("autocast", [False, True])
def test_both_outputs(case, autocast):
    tensors = [to_torch(array_of(tensor)) for tensor in case["inputs"].values()]
    size, *rest = case["kwargs"].values()
    with torch.autocast("cpu", enabled=autocast):
        results = getattr(torch.ops.xla_ops, case["op"])(*tensors, 1.0, *np.resize(size, 2), *rest)
    for got, name in zip(results, ("output", "aux"), strict=True):
        np.testing.assert_array_equal(to_numpy(got), array_of(case["expected"][name]), strict=True)


def check_derivative(case, derivative, implementations):
    """`derivative(transforms, function, input)`: `torch.func` and `jax` have the same names."""
    arguments, expected = arguments_of(case), array_of(case["expected"])
    input, boxes = arguments.pop("input"), arguments.pop("boxes")

    def operator(module, boxes, **keywords):
        return lambda x: getattr(module, case["op"])(x, boxes, **arguments, **keywords)

    got = derivative(torch.func, operator(ops, to_torch(boxes)), to_torch(input))
    assert_close(to_numpy(got), expected)
    for name in implementations:
        with jax.enable_x64():
            got = derivative(jax, operator(xla_ops, boxes, implementation=name), input)
        assert_close(np.asarray(got), expected)


@cases("jvp wrt input, tangent = input")
def test_tangent(case):
    check_derivative(case, lambda transforms, f, x: transforms.jvp(f, (x,), (x,))[1], ["xla"])


@cases("grad wrt input of sum(grad wrt input of sum(output^2))")
def test_second_derivative(case):
    def second(transforms, function, input):
        first = transforms.grad(lambda x: (function(x) ** 2).sum())
        return transforms.grad(lambda x: first(x).sum())(input)

    check_derivative(case, second, ["ffi", "xla"])

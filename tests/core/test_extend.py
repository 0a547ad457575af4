"""Operators that `extend.define` makes. Some of our handlers and jaxlib's stand in for a user's."""

import itertools
import pickle
import re
import subprocess
import sys
from unittest import mock

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch
import xla_ops_ffi
from jaxlib import lapack
from support.data import assert_close

import torch_bridge
from xla_ops import extend
from xla_ops.extend import Spec

NAMES = (f"test_extend::op{n}" for n in itertools.count())
L, N = b"LN"


@pytest.fixture(autouse=True)
def on_the_cpu():
    with jax.default_device(jax.devices("cpu")[0]):
        yield


OURS = xla_ops_ffi.handlers()["cpu"]
IOU = {"cpu": OURS["xla_ops_paired_iou_rotated_v1"]}
# Upright boxes that overlap in part, so that the reference is short.
FIRST = np.float32([[5, 5, 6, 2, 0], [1, 2, 3, 4, 0], [0, 0, 2, 2, 0], [3, 3, 4, 4, 0]])
SECOND = FIRST + np.float32([0.7, 0.4, 0.3, -0.2, 0])


def lapack_handler(name, dtype=np.float32):
    target = lapack.prepare_lapack_call(f"{name}_ffi", dtype)
    return {"cpu": next(h for n, h, _ in lapack.registrations()["cpu"] if n == target)}


def solve_reference(xp, a, b, **attributes):
    return (
        xp.linalg.solve(xp.tril(a), b)
        if attributes["trans_x"] == ord("N")
        else xp.linalg.solve(xp.tril(a).mT, b)
    )


def solve_backward(xp, grad, a, b, *, result, **attributes):
    db = solve(a, grad, trans_x=ord("T"))
    return -xp.tril(db @ result.mT), db


@extend.define(
    "test_extend::solve",
    lapack_handler("trsm"),
    axes="... n n, ... n m -> ... n m",
    reference=solve_reference,
    backward=solve_backward,
    input_layouts=[(1, 0), (1, 0)],
    output_layouts=[(1, 0)],
    input_output_aliases={1: 0},
)
def solve(
    a,
    b,
    *,
    side: np.uint8 = L,
    uplo: np.uint8 = L,
    trans_x: np.uint8 = N,
    diag: np.uint8 = N,
):
    return b


RNG = np.random.default_rng(0)
A = np.float32(RNG.uniform(-1, 1, (4, 3, 3)) + 3 * np.eye(3))
B = RNG.standard_normal((4, 3, 2), np.float32)


@pytest.mark.ci
def test_layouts_an_alias_and_a_rule_that_reads_the_result():
    passed = extend.check(solve, (A, B))
    assert {"JAX on cpu: jit of jvp of grad", "PyTorch on cpu: to_jax"} <= {*passed}


def check_on_four_devices():
    extend.check(solve, (A, B))
    with jax.set_mesh(jax.make_mesh((4,), ("x",))):
        step = jax.jit(jax.grad(lambda *xs: solve(*xs).sum(), (0, 1)))
        assert (
            "all-gather" not in step.lower(*jax.device_put((A, B), jax.P("x"))).compile().as_text()
        )


@pytest.mark.ci
def test_sharding(in_other_process):
    in_other_process(check_on_four_devices)


def cholesky_reference(xp, a, *, uplo):
    lower = xp.tril(a)
    factor = xp.linalg.cholesky(lower + xp.tril(a, k=-1).mT)
    return factor + (a - lower), xp.zeros((), dtype=xp.int32)


@pytest.mark.ci
def test_two_results_and_no_batch_axes():
    layout = dict(input_layouts=[(1, 0)], output_layouts=[(1, 0), None])

    @extend.define(
        next(NAMES), lapack_handler("potrf"), results=2, reference=cholesky_reference, **layout
    )
    def cholesky(a, *, uplo: np.uint8):
        return a, Spec((), np.int32)

    extend.check(cholesky, [A[0] @ A[0].T], {"uplo": ord("L")})


@pytest.mark.ci
def test_a_complex_rule_serves_both_conventions():
    def backward(xp, grad, a, b, *, result, **attributes):
        db = solve_complex(a, grad, **attributes | {"trans_x": ord("T")})
        return -xp.tril(db @ result.mT), db

    memory = dict(input_layouts=[(1, 0)] * 2, output_layouts=[(1, 0)], input_output_aliases={1: 0})
    handlers, rules = (
        lapack_handler("trsm", np.complex64),
        dict(reference=solve_reference, backward=backward),
    )
    solve_complex = extend.define(next(NAMES), handlers, **rules, **memory)(solve.__wrapped__)
    extend.check(solve_complex, (A[0] + 1j * A[1], B[0] + 1j * B[1]))


def test_a_list_attribute_and_a_result_of_indices():
    attention, sizes = {"cpu": OURS["xla_ops_ms_deform_attn_v1"]}, [2.0, 2.0]

    @extend.define(next(NAMES), attention)
    def attend(value, locations, weights, *, level_shapes: list[float] = (1, 4)):
        return Spec((1, 1, 1), value.dtype)

    @extend.define(
        next(NAMES), {"cpu": OURS["xla_ops_nms_v1"]}, axes="... k 4, ... k -> ... k, ..."
    )
    def keep(boxes, scores, *, iou_threshold: float):
        return Spec(scores.shape, "int32"), Spec(scores.shape[:-1], "int32")

    value, weights = np.float32([0, 0, 0, 8]).reshape(1, 4, 1, 1), np.ones((1,) * 5, np.float32)
    arrays, scores = (
        (value, np.full((*weights.shape, 2), 0.5, np.float32), weights),
        np.float32([1, 2]),
    )
    for put, func in ((jnp.asarray, jax), (torch.tensor, torch.func)):
        given, boxes = [*map(put, arrays)], put(np.float32([[0, 0, 2, 2]] * 2))
        assert (attend(*given).item(), attend(*given, level_shapes=sizes).item()) == (0, 2)

        def best(scores, boxes=boxes):
            return scores[keep(boxes, scores, iou_threshold=0.5)[0][:1]].sum()

        assert func.grad(best)(put(scores)).tolist() == [0, 1]
        assert func.jvp(best, (put(scores),), (put(scores),))[1] == 2


def overlap(name=None, handlers=IOU, **options):
    options = {"axes": "... 5, ... 5 -> ..."} | options

    @extend.define(name or next(NAMES), handlers, **options)
    def iou(first, second, *, over_first: bool = False):
        return Spec(first.shape[:-1], "float32")

    return iou


def upright_iou(xp, a, b, *, over_first):
    low = xp.maximum(a[..., :2] - a[..., 2:4] / 2, b[..., :2] - b[..., 2:4] / 2)
    high = xp.minimum(a[..., :2] + a[..., 2:4] / 2, b[..., :2] + b[..., 2:4] / 2)
    both = xp.prod(xp.clip(high - low, min=0), axis=-1)
    return both / (a[..., 2] * a[..., 3] + b[..., 2] * b[..., 3] - both)


@pytest.mark.ci
def test_the_check_names_what_is_wrong():
    wrong = overlap(reference=lambda *args, **named: 1.01 * upright_iou(*args, **named))
    with pytest.raises(AssertionError, match="fails in JAX on cpu: a call"):
        extend.check(wrong, (FIRST, SECOND))
    wrong = overlap(reference=upright_iou, backward=lambda xp, g, a, b, over_first: (a, None))
    with pytest.raises(AssertionError, match="fails in JAX on cpu: jit of grad"):
        extend.check(wrong, (FIRST, SECOND))


@pytest.mark.ci
def test_the_check_tries_a_cpus_backward_rule_on_a_machine_with_a_gpu(monkeypatch):
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    wrong = overlap(reference=upright_iou, backward=lambda xp, g, a, b, over_first: (a, None))
    with pytest.raises(AssertionError, match="fails in JAX on cpu: jit of grad"):
        extend.check(wrong, (FIRST, SECOND))


def test_a_second_derivative_on_an_explicit_mesh():
    def backward(xp, g, a, b, over_first):
        return jax.vjp(lambda *xs: overlap(reference=upright_iou)(*xs), a, b)[1](g)

    def curvature(function):
        slope = jax.grad(lambda *xs: function(*xs).sum())
        return jax.jit(jax.grad(lambda *xs: (slope(*xs) ** 2).sum()))

    expected = curvature(overlap(reference=upright_iou))(FIRST, SECOND)
    with jax.set_mesh(jax.make_mesh((1,), ("x",), (jax.sharding.AxisType.Explicit,))):
        given = jax.device_put((FIRST, SECOND), jax.P("x"))
        got = curvature(overlap(reference=upright_iou, backward=backward))(*given)
    assert_close(np.asarray(got), np.asarray(expected))


def gradient_in_jax(function):
    return jax.grad(lambda x: function(x, SECOND).sum())(FIRST)


def gradient_in_torch(function):
    first = torch.tensor(FIRST, requires_grad=True)
    return torch.autograd.grad(function(first, torch.tensor(SECOND)).sum(), first)[0]


def tangent_in_jax(function):
    return jax.jvp(lambda x: function(x, SECOND), [FIRST], [SECOND])[1]


def tangent_in_torch(function):
    first, second = torch.tensor(FIRST), torch.tensor(SECOND)
    return torch.func.jvp(lambda x: function(x, second), (first,), (second,))[1]


@pytest.mark.parametrize(
    ("gradient", "tangent"),
    [(gradient_in_jax, tangent_in_jax), (gradient_in_torch, tangent_in_torch)],
)
def test_each_rule_alone(gradient, tangent):
    only_backward = overlap(backward=lambda xp, g, a, b, over_first: (g[..., None] * b, None))
    only_jvp = overlap(jvp=lambda xp, dots, a, b, over_first: xp.sum(dots[0] + dots[1], axis=-1))
    assert_close(np.asarray(gradient(only_backward)), SECOND)
    assert_close(np.asarray(tangent(only_jvp)), SECOND.sum(-1))
    with pytest.raises(NotImplementedError, match=r"has no forward mode.*jvp= or reference="):
        tangent(only_backward)
    with pytest.raises(NotImplementedError, match=r"has no gradient.*backward= or reference="):
        gradient(only_jvp)
    with pytest.raises(
        ValueError, match=r"the gradient of first must have shape \[4, 5\], got \[4\]"
    ):
        gradient(overlap(backward=lambda xp, g, a, b, over_first: (g, None)))
    with pytest.raises(ValueError, match="backward must give 2, one for each operand, got 1"):
        gradient(overlap(backward=lambda xp, g, a, b, over_first: a))


def test_grad_runs_the_backward_rule_and_not_the_reference():
    step = jax.jit(jax.grad(lambda b: solve(A, b).sum()))
    assert set(re.findall(r'custom_call @"?([\w:]+)', step.lower(B).as_text())) == {
        "test_extend::solve"
    }
    a, b = torch.tensor(A), torch.tensor(B)
    with mock.patch("array_api_compat.torch.linalg.solve", side_effect=AssertionError):
        assert_close(torch.func.grad(lambda b: solve(a, b).sum())(b).numpy(), np.asarray(step(B)))


def test_it_reaches_every_table():
    function = overlap(reference=upright_iou)
    op = getattr(torch.ops.test_extend, function.record.name.partition("::")[2]).default
    tensors = torch.tensor(FIRST), torch.tensor(SECOND)
    torch.testing.assert_close(torch_bridge.decomp.decomposition_table[op](*tensors), op(*tensors))
    assert op in torch_bridge.lowering.table and op in torch_bridge.onnx.translation_table()
    assert pickle.loads(pickle.dumps(solve)) is solve


def test_a_platform_with_no_handler():
    def lowered(function):
        return jax.jit(function).trace(FIRST, SECOND).lower(lowering_platforms=("cuda",)).as_text()

    assert "custom_call" in lowered(overlap(handlers={"cuda": IOU["cpu"]}))
    with pytest.warns(RuntimeWarning, match="no handler of test_extend"):
        assert "custom_call" not in lowered(overlap(reference=upright_iou))
    with pytest.raises(NotImplementedError, match="no reference="):
        lowered(overlap())


@extend.define(next(NAMES), IOU)
def scaled(first, second, *, scale: np.float32 = np.inf, label: str = 'é"\\', over_first: bool):
    assert scale == np.inf and label == 'é"\\'
    return Spec(first.shape[:-1], "float32")


def test_defaults_that_a_schema_cannot_hold():
    box = torch.tensor(FIRST[0])
    compiled = torch.compile(
        lambda *xs: scaled(*xs, over_first=False), fullgraph=True, dynamic=True, backend="eager"
    )
    assert scaled(box, box, over_first=False) == compiled(box, box) == 1


@pytest.mark.parametrize("backward", [None, solve_backward])
def test_nested_vjps_whose_functions_have_returned(backward):
    memory = dict(input_layouts=[(1, 0)] * 2, output_layouts=[(1, 0)], input_output_aliases={1: 0})
    rules = dict(reference=solve_reference, backward=backward)
    ours = extend.define(next(NAMES), lapack_handler("trsm"), **rules, **memory)(solve.__wrapped__)
    a, b = torch.tensor(A[0]), torch.tensor(B[0])

    def derivative(function, order, x):
        if order == 0:
            return function(x, b)
        result, pull_back = torch.func.vjp(lambda x: derivative(function, order - 1, x), x)
        return pull_back(result.cos())[0]

    expected = derivative(lambda a, b: torch.linalg.solve(a.tril(), b), 3, a)
    torch.testing.assert_close(found := derivative(ours, 3, a), expected)
    assert not found.requires_grad


def test_a_loop_over_no_elements():
    first, second = torch.ones(0, 4, 5, requires_grad=True), torch.ones(4, 5, requires_grad=True)
    found = torch.vmap(overlap(axes=None, reference=upright_iou), (0, None))(first, second)
    assert found.shape == (0, 4) and found.device == first.device
    assert not torch.autograd.grad(found.sum(), second)[0].any()
    gradient = torch.func.grad(lambda b: solve(torch.tensor(A), b).sum())
    assert torch.vmap(gradient)(torch.ones(0, *B.shape)).shape == (0, *B.shape)


def test_a_rule_may_index_with_int32():
    def backward(xp, grad, a, b, *, over_first):
        return xp.take_along_axis(b, xp.zeros(b.shape, dtype=xp.int32), axis=-1), None

    for gradient in (gradient_in_jax, gradient_in_torch):
        assert_close(np.asarray(gradient(overlap(backward=backward))), SECOND[:, [0] * 5])


def test_a_refusal_says_what_the_handler_was_given():
    given = r"operands bfloat16\[4, 3, 3\], .*; results bfloat16\[4, 3, 2\]; attributes .*side="
    with pytest.raises(ValueError, match=given):
        solve(torch.tensor(A).bfloat16(), torch.tensor(B).bfloat16())


@pytest.mark.ci
def test_the_check_takes_bfloat16_tensors():
    wrong = overlap(reference=lambda *args, **named: 2 * upright_iou(*args, **named))
    with pytest.raises(AssertionError, match=r"Not equal to tolerance rtol=0\.05"):
        extend.check(wrong, [torch.tensor(x).bfloat16() for x in (FIRST, SECOND)])


def giving(function):
    return extend.define(next(NAMES), IOU)(function)


MISTAKES = {
    'name must be "namespace::name"': lambda: overlap("plain"),
    'handlers must be a dict with the key "cpu"': lambda: overlap(handlers={"gpu": IOU["cpu"]}),
    "the handler for cpu must be a capsule": lambda: overlap(handlers={"cpu": print}),
    "axes must describe 2 operands": lambda: overlap(axes="... 5 -> ..."),
    r"reference must be a function of \(xp, first, second, \*, over_first\)": lambda: overlap(
        reference=lambda a, b: a
    ),
    r"backward must be a function of \(grad, first": lambda: overlap(backward=solve),
    "input_layouts must have 2 entries": lambda: overlap(input_layouts=[(0, 0), None]),
    "input_output_aliases must map places": lambda: overlap(input_output_aliases={0: 1}),
    "a layout must fit the shape": lambda: overlap(output_layouts=[(1, 0)])(FIRST, SECOND),
    "aliases must agree in shape": lambda: overlap(input_output_aliases={0: 0})(FIRST, SECOND),
    "the attribute eps must be annotated": lambda: extend.define(next(NAMES), IOU)(
        lambda x, *, eps: x
    ),
    "the parameter eps must be an operand": lambda: extend.define(next(NAMES), IOU)(
        lambda x, eps=1: x
    ),
    r"second must have shape \[..., 5\] with ... = \(4,\), got \[3, 5\]": lambda: overlap()(
        FIRST, SECOND[:3]
    ),
    "over_first must be a static bool": lambda: overlap()(
        FIRST, SECOND, over_first=jnp.array(True)
    ),
    "uplo must fit uint8": lambda: solve(A, B, uplo=300),
    "must give 1, one for each result": lambda: giving(lambda x: (x, x))(A),
    "must give a Spec": lambda: giving(lambda x: None)(torch.ones(1)),
    "must give a Spec for each result, got .4, 3, 3.": lambda: giving(lambda x: x.shape)(A),
    r"shape must be a tuple of integers from 0 up, got \(1.5,\)": lambda: giving(
        lambda x: Spec((x.ndim / 2,), x.dtype)
    )(A),
    "from 0 up, got .-1,.": lambda: giving(lambda x: Spec((-1,), x.dtype))(torch.ones(1)),
    "from 0 up, got 4": lambda: giving(lambda x: Spec(4, x.dtype))(A),
    "must not be self or start with _": lambda: giving(lambda _x: _x),
    "second must be an array, got None": lambda: overlap()(torch.ones(5), None),
    "scale must fit float32": lambda: scaled(FIRST, SECOND, over_first=True, scale=1e50),
    "scale must be static, got a tensor": lambda: scaled(
        *torch.ones(2, 5), over_first=True, scale=torch.ones((), requires_grad=True)
    ),
    "backward must return a value for each operand": lambda: gradient_in_jax(
        overlap(backward=lambda xp, g, a, b, over_first: None)
    ),
    "operator must come from define": lambda: extend.check(print, (A,)),
    "operands must be a tuple of 2, got ndarray": lambda: extend.check(solve, A[:2]),
    "is defined already": lambda: overlap("test_extend::solve"),
    "torch.ops has an operator of this name": lambda: overlap("aten::add"),
    "XLA has a target 'xla_ops_nms_v1'": lambda: overlap(target="xla_ops_nms_v1"),
    "XLA has a target 'lapack_sgetrf_ffi'": lambda: overlap(target="lapack_sgetrf_ffi"),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_is_named(message):
    with pytest.raises(ValueError, match=message):
        MISTAKES[message]()


FIRST_USE = """
import sys, xla_ops, xla_ops_ffi
handler = xla_ops_ffi.handlers()["cpu"]["xla_ops_paired_iou_rotated_v1"]
iou = xla_ops.extend.define("mine::iou", {"cpu": handler})(
    lambda a, b: xla_ops.extend.Spec(a.shape[:-1], "float32"))
assert iou([1.0, 1, 2, 2, 0], [1.0, 1, 2, 2, 0]) == 1 and "torch" not in sys.modules
import torch
box = torch.tensor([1.0, 1, 2, 2, 0])
assert torch.compile(lambda x: iou(x, x), fullgraph=True, backend="aot_eager")(box) == 1
"""


@pytest.mark.ci
def test_pytorch_may_be_imported_later():
    subprocess.run([sys.executable, "-c", FIRST_USE], check=True)

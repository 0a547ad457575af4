"""`out_dtype` against PyTorch's own, its errors, and what it traces to."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import skimage.data
import torch
from support.data import random_integers
from support.fronts import JaxFront, TorchFront, to_numpy, to_torch
from support.platforms import CPUS
from support.torch_calls import Calls
from torch._higher_order_ops.out_dtype import out_dtype as pytorchs
from torch._prims_common import ELEMENTWISE_TYPE_PROMOTION_KIND, elementwise_dtypes
from torch._subclasses import FakeTensorMode
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing import assert_close

import xla_ops
from torch_bridge import out_dtype, replace_out_dtype
from xla_ops._ops.out_dtype import promotion
from xla_ops.extend.arrays import Spec

aten, ours = torch.ops.aten, torch.ops.xla_ops.out_dtype
TYPES = "bool uint8 int8 int16 int32 int64 float16 bfloat16 float32 float64 complex64".split()  # noqa: SIM905


@pytest.fixture(params=[TorchFront, JaxFront], ids=lambda kind: kind.name)
def either(request):
    return request.param(CPUS[-1])


def test_promotion_is_pytorchs():
    arrays = [Spec(shape, name) for name in [*TYPES, "complex128"] for shape in [(), (2,)]]
    for output, first, second in itertools.product(TYPES, arrays, arrays):
        specs = Spec((1,), output), first, second
        tensors = [torch.empty(s.shape, dtype=getattr(torch, s.dtype)) for s in specs]
        for kind, number in enumerate([True, 1, 1.0, 1j]):
            default = ELEMENTWISE_TYPE_PROMOTION_KIND.DEFAULT
            expected = elementwise_dtypes(*tensors, number, type_promotion_kind=default)[0]
            assert f"torch.{promotion.promoted_type(output, specs[1:], kind)}" == str(expected)


SHAPES = {
    "mm.default": [(3, 4), (4, 2)],
    "linear.default": [(2, 3, 4), (2, 4)],
    "conv2d.default": [(1, 2, 3, 3), (2, 2, 2, 1)],
    "mul.Tensor": [(3, 4), (4,)],
    "div.Tensor": [(3, 4), ()],
}


@pytest.mark.cases(quick=1, ci=4)
@pytest.mark.filterwarnings("ignore:Casting complex values")
@pytest.mark.parametrize("output", TYPES)
@pytest.mark.parametrize("op", SHAPES)
def test_every_pair_of_types_gives_pytorchs_result(op, output):
    """The values are small and dyadic, so that every float is exact and in range."""
    rng, (name, overload) = np.random.default_rng(0), op.split(".")
    op, dtype = getattr(getattr(aten, name), overload), getattr(torch, output)
    calls, expected = [], []
    for types in itertools.product(TYPES, repeat=2):
        if {*types, output} == {"bool"} and name not in ("mul", "div"):
            continue  # PyTorch has no such product.
        values = [rng.choice([0.5, 1, 2, 4], shape) for shape in SHAPES[f"{name}.{overload}"]]
        values[0] *= rng.integers(2, size=values[0].shape)
        values[1] = np.ceil(values[1]) if name == "div" else values[1]
        calls.append(
            [np.asarray(v).astype(jnp.dtype(t)) for v, t in zip(values, types, strict=True)]
        )
        tensors = [*map(to_torch, calls[-1])]
        expected.append(to_numpy(pytorchs(op, dtype, *tensors)))
        np.testing.assert_array_equal(
            to_numpy(out_dtype(op, dtype, *tensors)), expected[-1], strict=True
        )
    with jax.enable_x64(), jax.numpy_dtype_promotion("strict"):
        got = jax.jit(lambda calls: [xla_ops.out_dtype(name, output, *c) for c in calls])(calls)
    for a, b in zip(got, expected, strict=True):
        np.testing.assert_array_equal(np.asarray(a), b, strict=True)


@pytest.mark.parametrize("output", ["bool", "uint8", "int8", "int16", "int64", "float64"])
@pytest.mark.parametrize("name", ["mm", "mul"])
def test_integers_wrap_as_in_pytorch(either, name, output):
    rng = np.random.default_rng(0)
    arrays = [random_integers(rng, (40, 40), "int8") & np.int8(-8) for _ in range(2)]
    op = aten.mm.default if name == "mm" else aten.mul.Tensor
    expected = pytorchs(op, getattr(torch, output), *map(to_torch, arrays))
    np.testing.assert_array_equal(either.out_dtype(name, output, *arrays), expected, strict=False)


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize(("channels", "outputs"), [(0, 4), (4, 0)])
def test_a_float_convolution_with_no_weights_is_its_bias(either, channels, outputs, transposed):
    first, second = (channels, outputs) if transposed else (outputs, channels)
    input, weight = np.ones((2, channels, 4, 5), "f"), np.ones((first, second // 2, 3, 2), "f")
    bias, settings = np.arange(outputs, dtype="f"), ([1], [0], [1], transposed, [0], 2)
    got = either.out_dtype("convolution", "float32", input, weight, bias, *settings)
    shape = (2, outputs, 6, 6) if transposed else (2, outputs, 2, 4)
    np.testing.assert_array_equal(got, np.broadcast_to(bias[:, None, None], shape), strict=True)


@pytest.mark.parametrize(
    "shapes",
    [[(3, 4), (4,), (3,)], [(2, 3, 4), (4,), (1,)], [(2, 3, 4), (5, 4), (3, 1)]],
    ids=str,
)
def test_a_float_linear_takes_any_bias_that_broadcasts(either, shapes):
    input, weight, bias = (np.float32(np.random.default_rng(0).integers(9, size=s)) for s in shapes)
    got = either.out_dtype("linear", "float32", input, weight, bias)
    np.testing.assert_array_equal(got, input @ weight.T + bias, strict=True)


def test_a_product_of_booleans_is_any_of_both(either):
    input, mat2 = np.ones((1, 256), bool), np.tile([True, False], (256, 1))
    assert either.out_dtype("mm", "bool", input, mat2).tolist() == [[True, False]]


@pytest.mark.parametrize("number", [True, 3, 300, -(2**40) - 7, 0.37, 49.0])
@pytest.mark.parametrize(
    "types", [("int8", "int8"), ("int8", "int32"), ("int32", "float32")], ids=str
)
@pytest.mark.parametrize("name", ["mul", "div"])
def test_python_numbers(either, name, types, number):
    input, output = np.arange(-49, 50).astype(types[0]), types[1]
    exact = pytorchs(getattr(aten, name).Scalar, getattr(torch, output), to_torch(input), number)
    if isinstance(number, float) and output == "int8":
        floats = pytorchs(getattr(aten, name).Scalar, torch.float32, to_torch(input), number)
        exact = floats.clamp(-128, 127).to(torch.int8)
    np.testing.assert_array_equal(
        either.out_dtype(name, output, input, number), exact.numpy(), strict=True
    )


def test_a_number_that_jit_traces_is_still_a_number():
    def divide(input, number):
        return xla_ops.out_dtype("div", "int8", input, number)

    assert jax.jit(divide)(np.int8([100]), 300) == divide(np.int8([100]), 300) == 0
    assert divide(np.int8([100]), np.int32(300)) == 100 // 44


@pytest.mark.parametrize("source", ["float32", "float64"])
@pytest.mark.parametrize("output", ["uint8", "int8", "int16", "int32", "int64"])
def test_floats_saturate_and_nan_becomes_zero(either, source, output):
    low, high = np.iinfo(output).min, np.iinfo(output).max
    input = np.array([np.nan, np.inf, -np.inf, high + 1, low - 1, 1e30, -0.9, 100.9], source)
    got = either.out_dtype("mul", output, input, 1)
    assert got.tolist() == [0, high, low, high, low, high, 0, 100]


@pytest.mark.parametrize("transposed", [False, True])
def test_float_convolutions(either, transposed):
    rng = np.random.default_rng(0)
    shapes = (2, 4, 9, 8), (4, 2, 3, 2), (4,)
    arrays = [rng.integers(-9, 9, shape).astype(np.float16) for shape in shapes]
    settings = [2, 3], [3, 0], [2, 1], transposed, [int(transposed)] * 2, 2
    expected = pytorchs(aten.convolution.default, torch.float32, *map(to_torch, arrays), *settings)
    got = either.out_dtype("convolution", "float32", *arrays, *settings)
    np.testing.assert_array_equal(got, expected.numpy(), strict=True)


@pytest.mark.parametrize("output", ["int32", "float32"])
@pytest.mark.parametrize(
    "name, shapes",
    [
        ("linear", [(5,), (3, 5), (3,)]),
        ("linear", [(2, 4, 5), (5,)]),
        ("linear", [(4, 5), (3, 5), ()]),
        ("linear", [(4, 5), (3, 5), (4, 1)]),
        ("conv2d", [(2, 5, 5), (3, 2, 2, 2), (3,)]),
    ],
)
def test_other_ranks(either, name, shapes, output):
    arrays = [random_integers(np.random.default_rng(0), shape, "int8") for shape in shapes]
    expected = pytorchs(getattr(aten, name).default, getattr(torch, output), *map(to_torch, arrays))
    np.testing.assert_array_equal(
        either.out_dtype(name, output, *arrays), expected.numpy(), strict=True
    )


def test_strided_tensors():
    rng = np.random.default_rng(0)
    matrix = to_torch(random_integers(rng, (20, 20), "int8"))
    image = matrix.view(1, 5, 5, 16).permute(0, 3, 1, 2)
    for op, *args in [
        (aten.mm.default, matrix.t(), matrix.t()),
        (aten.mm.default, matrix[1:, ::2], matrix[:1].expand(10, 20)),
        (aten.mm.default, matrix, matrix[:, 3:4]),
        (aten.linear.default, matrix[:, 1:], matrix[:, :19], matrix[:, 0]),
        (aten.conv2d.default, image, image[..., :2, :3]),
    ]:
        assert_close(out_dtype(op, torch.int32, *args), pytorchs(op, torch.int32, *args))


@pytest.mark.parametrize(
    "op, reason",
    [
        (torch.mm, "be an OpOverload"),
        (aten.mm, "be an OpOverload"),
        ("mm", "be an OpOverload"),
        (aten.mul_.Tensor, "not mutate"),
        (aten.max.dim, "return a single tensor"),
        (aten.split.Tensor, "return a single tensor"),
        (aten.add.Tensor, "be one of aten.linear.default"),
    ],
)
def test_other_operators_are_refused(op, reason):
    with pytest.raises(ValueError, match=f"op must {reason}"):
        out_dtype(op, torch.int32, torch.ones(1, 1), torch.ones(1, 1))


@pytest.mark.parametrize("dtype", ["int8", "float32"])
@pytest.mark.parametrize(
    "name, shapes, settings, message",
    [
        ("mm", [(2, 3), (4, 5)], [], r"\[2, 3\] and \[4, 5\]"),
        ("mm", [(2, 2, 3), (3, 5)], [], r"\[2, 2, 3\] and \[3, 5\]"),
        ("linear", [(2, 3), (3, 5)], [], r"\[2, 3\] and \[3, 5\]"),
        ("linear", [(2, 3), (5, 3), (4,)], [], r"bias must broadcast to \[2, 5\], got shape \[4\]"),
        ("mul", [(2, 3), (4,)], [], r"\[2, 3\] and \[4\]"),
        ("conv2d", [(5, 5), (1, 1, 3, 3)], [], r"\[5, 5\] and \[1, 1, 3, 3\]"),
        ("conv2d", [(1, 2, 5, 5), (4, 3, 3, 3)], [], r"\[1, 2, 5, 5\] and \[4, 3, 3, 3\]"),
        (
            "conv2d",
            [(1, 2, 2, 5), (4, 2, 3, 3)],
            [],
            r"leave an output.*\[1, 2, 2, 5\] and \[4, 2,",
        ),
        ("conv2d", [(1, 2, 5, 5), (4, 2, 3, 3), (3,)], [], r"\[3\] and \[4, 2, 3, 3\]"),
        ("conv2d", [(1, 2, 5, 5), (3, 1, 3, 3), (3,)], [1, 0, 1, 2], "with groups=2"),
        ("conv2d", [(1, 2, 5, 5), (4, 2, 3, 3), (4,)], [1, 0, 1, 0], "groups must be at least 1"),
        ("conv2d", [(1, 2, 5, 5), (4, 2, 3, 3), (4,)], [0], "stride must"),
        ("conv2d", [(1, 2, 5, 5), (4, 2, 3, 3), (4,)], [1, -1], "padding must"),
        (
            "convolution",
            [(1, 2, 5), (2, 4, 3), (4,)],
            [[2], [0], [1], True, [2], 1],
            "output_padding",
        ),
        (  # Any number of groups fits no channels, and each has outputs of its own.
            "convolution",
            [(1, 0, 50), (0, 400, 3), (4,)],
            [[1], [0], [1], True, [0], 2**31],
            r"groups must .* below 2\^31",
        ),
    ],
)
def test_wrong_shapes_are_named(either, dtype, name, shapes, settings, message):
    with pytest.raises(ValueError, match=message):
        either.out_dtype(name, "int32", *[np.ones(shape, dtype) for shape in shapes], *settings)


@pytest.mark.parametrize(
    "args, message",
    [
        (("bmm", "int32", 1, 1), "op must be one of mm, linear"),
        (("mul", "int64", 1, 1), "jax_enable_x64"),
        (("mul", "uint16", 1, 1), "got uint16"),
        (("mm", "int32", 1), r"must be \(input, mat2\), got 1"),
    ],
)
def test_bad_jax_arguments_are_named(args, message):
    with pytest.raises(ValueError, match=message):
        xla_ops.out_dtype(*args)


@pytest.mark.ci
def test_asking_for_a_gradient_raises():
    input = torch.ones(2, 2, requires_grad=True)

    def product(x):
        return out_dtype(aten.mm.default, torch.float64, x, input.detach().to(torch.int8))

    for function in (product, torch.compile(product, fullgraph=True)):
        result = function(input)
        assert (result == 2).all()
        with pytest.raises(RuntimeError, match="out_dtype has no derivative"):
            result.sum().backward()
    with pytest.raises(RuntimeError, match="out_dtype has no derivative"):
        torch.func.jvp(product, (input,), (input,))
    assert not out_dtype(aten.mul.Scalar, torch.int32, input, 2).requires_grad

    def scaled(x, through):
        return x * xla_ops.out_dtype("mul", "int32", through(x), 3).astype(x.dtype)

    assert jax.grad(scaled)(2.0, jax.lax.stop_gradient) == 6
    with pytest.raises(TypeError, match="out_dtype has no derivative"):
        jax.grad(scaled)(2.0, jnp.asarray)


def test_autocast_changes_nothing():
    input = torch.randn(8, 8)
    with torch.autocast("cpu"):
        got = out_dtype(aten.mm.default, torch.float32, input, input)
    assert_close(got, input @ input, rtol=0, atol=0)


class Model(torch.nn.Module):
    def __init__(self, out_dtype, op, *rest):
        super().__init__()
        self.call = lambda *tensors: out_dtype(op, torch.int32, *tensors, *rest)

    def forward(self, *tensors):
        return self.call(*tensors)


# The overload: (ATen's operator, the tensors' shapes, the other arguments)
TRACED = {
    "mm": (aten.mm.default, [(3, 4), (4, 5)]),
    "linear": (aten.linear.default, [(2, 3, 4), (5, 4), (5,)]),
    "conv2d": (aten.conv2d.default, [(2, 2, 5, 5), (3, 2, 3, 3)], None, [2, 1]),
    "convolution": (
        aten.convolution.default,
        [(2, 2, 5), (3, 2, 3)],
        None,
        [1],
        [1],
        [1],
        False,
        [0],
        1,
    ),
    "mul_Tensor": (aten.mul.Tensor, [(3, 4), (4,)]),
    "mul_Scalar": (aten.mul.Tensor, [(3, 4)], 0.75),
    "div_Tensor": (aten.div.Tensor, [(3, 4), (4,)]),
    "div_Scalar": (aten.div.Scalar, [(3, 4)], 3),
}


def traced_call(overload):
    op, shapes, *rest = TRACED[overload]
    return op, tuple(torch.randint(1, 128, shape, dtype=torch.int8) for shape in shapes), rest


def calls_in(graph):
    nodes = [node for node in graph.nodes if node.op == "call_function"]
    return [(node.target, node.args[0]) for node in nodes]


@pytest.mark.cases(quick=1, ci=3)
@pytest.mark.parametrize("overload", TRACED)
def test_it_traces_to_one_node(overload):
    op, tensors, rest = traced_call(overload)
    model, one_node = Model(out_dtype, op, *rest), [(getattr(ours, overload), torch.int32)]
    expected = pytorchs(op, torch.int32, *tensors, *rest)
    modules = [make_fx(model, tracing_mode=mode)(*tensors) for mode in ("real", "fake", "symbolic")]
    modules.append(make_fx(torch.func.functionalize(model))(*tensors))
    for module in modules:
        assert calls_in(module.graph) == one_node
        assert_close(module(*tensors), expected)
    for strict in (False, True):
        program = torch.export.export(model, tensors, strict=strict)
        assert calls_in(program.graph) == calls_in(program.run_decompositions().graph) == one_node
        assert_close(program.module()(*tensors), expected)
    with FakeTensorMode() as mode:
        fake = model(*map(mode.from_tensor, tensors))
    assert (fake.shape, fake.dtype) == (expected.shape, torch.int32)

    torch.compiler.reset()
    compiled = torch.compile(model, fullgraph=True)
    assert_close(compiled(*tensors), expected)
    with torch.profiler.profile() as profile:
        compiled(*tensors)
    assert "xla_ops::out_dtype" in {event.name for event in profile.events()}


@pytest.mark.parametrize("overload", TRACED)
def test_pytorchs_nodes_are_replaced(overload, tmp_path):
    op, tensors, rest = traced_call(overload)
    model = Model(pytorchs, op, *rest)
    program = replace_out_dtype(torch.export.export(model, tensors))
    torch.export.save(program, tmp_path / "model.pt2")
    for module in (
        program.module(),
        torch.export.load(tmp_path / "model.pt2").module(),
        replace_out_dtype(torch.export.export(model, tensors).module()),
    ):
        with Calls() as calls:
            got = module(*tensors)
        assert [called for called, _ in calls.seen] == [getattr(ours, overload)]
        assert_close(got, model(*tensors))


def test_a_module_with_no_graph_is_refused():
    with pytest.raises(ValueError, match="must hold a graph"):
        replace_out_dtype(torch.nn.Linear(1, 1))


def test_a_quantised_network_gives_the_same_integers_in_both_frameworks():
    """A small network learns to tell scikit-image's faces from other pictures, and runs in int8."""
    torch.manual_seed(0)
    images, is_face = (
        torch.tensor(skimage.data.lfw_subset()).float()[:, None],
        torch.arange(200) < 100,
    )
    layers = [torch.nn.Conv2d(1, 8, 5, 2), torch.nn.Conv2d(8, 16, 3, 2), torch.nn.Linear(400, 2)]

    def activations():
        first = layers[0](images).relu()
        second = layers[1](first).relu()
        return images, first, second, layers[2](second.flatten(1))

    optimizer = torch.optim.Adam(torch.nn.ModuleList(layers).parameters(), 1e-2)
    for _ in range(60):
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(activations()[-1], is_face.long()).backward()
        optimizer.step()

    def integers(tensor, scale, dtype):
        return (tensor.detach() / scale).round().numpy().astype(dtype)

    scales = [float(activation.detach().max()) / 255 for activation in activations()]
    steps = [float(layer.weight.detach().abs().max()) / 127 for layer in layers]

    def in_int8(front):
        found = [integers(images, scales[0], "uint8")]
        for i, layer in enumerate(layers):
            unit = scales[i] * steps[i]
            parameters = (
                integers(layer.weight, steps[i], "int8"),
                integers(layer.bias, unit, "int32"),
            )
            if i == 2:
                return [
                    *found,
                    front.out_dtype("linear", "int32", found[-1].reshape(200, -1), *parameters),
                ]
            sums = front.out_dtype("conv2d", "int32", found[-1], *parameters, 2)
            # Saturating to uint8 is the ReLU too.
            found.append(front.out_dtype("mul", "uint8", sums, unit / scales[i + 1]))

    in_torch, in_jax = in_int8(TorchFront(CPUS[-1])), in_int8(JaxFront(CPUS[-1]))
    for a, b in zip(in_torch, in_jax, strict=True):
        np.testing.assert_array_equal(a, b, strict=True)
    assert (in_torch[-1].argmax(1) == is_face.numpy()).mean() > 0.95

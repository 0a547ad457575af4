"""Random programs, edge values, types, compiled models and JAX functions, against the CPU."""

import copy
import itertools

import jax
import pytest
import torch
from support.models import as_arrays, assert_same_outcome, outcome
from support.programs import AT_EDGES, SEEDS, at_edges, random_program, with_gradients
from torch import nn
from torch.testing import assert_close

from torch_bridge import from_jax
from torch_bridge._convert.backend import compile_with_jax

pytestmark = pytest.mark.usefixtures("strict")


@pytest.mark.cases(quick=0, ci=6)
@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_program(seed):
    model, x, source = random_program(seed)
    print(source)
    got = outcome(copy.deepcopy(model).to("jax"), x.to("jax"))
    assert_same_outcome(as_arrays(got), outcome(model, x))


@pytest.mark.cases(quick=0, ci=6)
@pytest.mark.parametrize("name", AT_EDGES)
def test_edge_values(name):
    at_edges(name, lambda f, *args: with_gradients(f, *(x.to("jax") for x in args)))


@pytest.mark.cases(quick=1, ci=8)
@pytest.mark.parametrize("dtype", [torch.uint8, torch.int8, torch.int16, torch.bfloat16], ids=str)
@pytest.mark.parametrize("name", ["div", "add", "mul", "floor_divide", "remainder", "lt", "eq"])
def test_numbers_that_do_not_fit_the_type(name, dtype):
    x, function = torch.tensor([100, 127, 0, -128]).to(dtype), getattr(torch, name)
    for number in (32767 + 2 * (name != "div") + 1, 1000, 129, -3, 2.5):
        for other in (number, torch.tensor(number)):
            assert_close(
                function(x.to("jax"), other).cpu(),
                function(x, other),
                msg=lambda m, o=other: f"{o!r}: {m}",
            )


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
def test_half_types_are_summed_in_float32(dtype):
    def sums(ones):
        places = torch.zeros_like(ones, dtype=torch.long)
        total = ones.new_zeros(1)
        added = total.scatter_add(0, places, ones), total.scatter_reduce(0, places, ones, "sum")
        return [x.cpu() for x in (*added, ones.sum(), ones.cumsum(0), ones @ ones)]

    ones = torch.ones(3000, dtype=dtype)
    assert_close(sums(ones.to("jax")), sums(ones))


def test_from_jax_stays_on_the_device():
    x = torch.randn(4, device="jax:1")
    assert from_jax(jax.nn.silu)(x).device == x.device
    assert_close(with_gradients(from_jax(jax.nn.silu), x), with_gradients(nn.SiLU(), x.cpu()))


@pytest.mark.ci
def test_the_jax_back_end_runs_there_and_inductor_names_it():
    model, x = (
        nn.Sequential(nn.Conv2d(3, 3, 3), nn.BatchNorm2d(3), nn.GELU()),
        torch.rand(4, 3, 5, 5),
    )
    compiled = copy.deepcopy(model).to("jax:1")
    with pytest.raises(Exception, match=r'Use torch\.compile\(model, backend="jax"\)'):
        torch.compile(compiled)(x.to("jax:1"))
    compiled.compile(backend=compile_with_jax, fullgraph=True)
    got = outcome(compiled, x.to("jax:1"))
    assert got[0][0].device == torch.device("jax:1")
    assert_close(got, outcome(model, x), check_device=False, rtol=1e-4, atol=1e-4)


def accelerator_functions():
    modules = (
        torch.accelerator,
        torch.accelerator.memory,
        getattr(torch.accelerator, "random", None),
    )
    found = itertools.chain.from_iterable(vars(module).items() for module in modules if module)
    is_own = lambda value: getattr(value, "__module__", "").startswith("torch.accelerator")  # noqa: E731
    return {
        name: value for name, value in found if name[0] != "_" and callable(value) and is_own(value)
    }


@pytest.mark.parametrize("name", accelerator_functions())
def test_every_function_of_torch_accelerator(name):
    torch.ones(4, device="jax")
    function = accelerator_functions()[name]
    args = [torch.accelerator.current_stream()] * (name == "set_stream")
    args += [0] * (name in ("set_device_index", "set_device_idx", "device_index"))
    if name in ("Graph", "get_memory_info", "get_device_capability"):
        with pytest.raises(RuntimeError):
            function(*args)
    else:
        function(*args)
    assert torch.ones(4, device="jax").sum() == 4

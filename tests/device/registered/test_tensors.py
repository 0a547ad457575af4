import copy
import gc
import io
import pickle
import random
import warnings
import weakref
from concurrent.futures import ThreadPoolExecutor

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch
from torch import nn
from torch.testing import assert_close

from torch_bridge import device, lowering

pytestmark = pytest.mark.usefixtures("strict")
DTYPES = [
    *(torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64, torch.float16),
    *(torch.bfloat16, torch.float32, torch.float64, torch.complex64, torch.complex128),
]


def random_step(rng, x):
    """A view, a copy or a write, as a function that does the same on any device."""
    axis, other = (rng.randrange(max(x.dim(), 1)) for _ in "ab")
    size, number = x.size(axis) if x.dim() else 0, rng.randint(2, 9)
    start, step = rng.randrange(max(size, 1)), rng.randint(1, 3)
    steps = [
        lambda x: x.transpose(axis, other),
        lambda x: x.reshape(-1),
        lambda x: x.contiguous(),
        lambda x: x.clone(),
        lambda x: x + number,
        lambda x: x.unsqueeze(axis),
        lambda x: x.expand(2, *x.shape),
        lambda x: x.view(torch.int32).bitwise_xor_(-(2**31)).view(torch.float32),
        lambda x: x.add_(number),
        lambda x: x.fill_(number),
        lambda x: x.neg_(),
        lambda x: x.copy_(torch.arange(x.numel()).view(x.shape)),
        lambda x: x.masked_fill_(x > number, -1),
        lambda x: torch.mul(x.clone(), -1, out=x),
    ]
    with_axes = [
        lambda x: x[(slice(None),) * axis + (slice(start, None, step),)],
        lambda x: x.select(axis, start),
        lambda x: x.unfold(axis, min(2, size), 2),
        lambda x: x.diagonal(0, axis, other),
        lambda x: x.chunk(2, axis)[-1],
        lambda x: x.copy_(x.flip(axis)),
        lambda x: x.transpose_(axis, other),
        lambda x: x.index_fill_(axis, torch.tensor([start], device=x.device), number),
    ]
    return rng.choice(steps + 2 * with_axes * bool(size))


@pytest.mark.cases(quick=1, ci=4)
@pytest.mark.parametrize("seed", range(12))
def test_random_chains_of_views_and_writes(seed):
    rng, base = random.Random(seed), torch.arange(60.0).view(3, 4, 5).clone()
    pairs = [(base, base.to("jax:1"))]
    for _ in range(25):
        here, there = rng.choice(pairs[-4:])
        step = random_step(rng, here)
        try:
            with warnings.catch_warnings(action="error"):
                step(copy.deepcopy(here))
        except (RuntimeError, UserWarning):
            continue
        pairs.append((step(here), step(there)))
        for here, there in pairs:
            assert_close(there.cpu(), here, rtol=0, atol=0)
            assert (there._base is None) == (here._base is None)


def test_a_result_that_is_a_view_replaces_only_its_target():
    from torch_bridge.device._compiled import assign

    x = torch.zeros(2, 3, device="jax")
    assign(x[1], torch.ones(2, 3, device="jax")[0])
    assert x.sum(1).tolist() == [0, 3]


def test_overlapping_views_are_read_but_expanded_ones_are_not_written():
    x = torch.arange(5, device="jax")
    assert x.unfold(0, 3, 1).sum(1).tolist() == [3, 6, 9]
    with pytest.raises(RuntimeError, match="more than one element"):
        x.expand(2, 5).add_(1)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_types_survive_copies_and_files(dtype):
    x = (torch.arange(12).view(3, 4) * 3.25).to(dtype).t()
    there = x.to("jax:0").to("jax:1")
    assert there.stride() == x.stride() and device.to_array(there).device == jax.devices()[1]
    file = io.BytesIO()
    torch.save(there, file)
    for location in (None, "cpu", "jax:0"):
        loaded = torch.load(io.BytesIO(file.getvalue()), map_location=location)
        assert loaded.device == torch.device(location or "jax:1")
        assert torch.equal((loaded + loaded).cpu(), x + x)
    for twin in (copy.deepcopy(there), pickle.loads(pickle.dumps(there))):
        assert torch.equal(twin, there)
        twin[1].zero_()
        assert torch.equal(twin[0].cpu(), x[0]) and torch.equal(there.cpu(), x)


def test_64_bits_are_kept_without_changing_jax():
    assert (torch.tensor([2**62 + 1], device="jax") + 2).item() == 2**62 + 3
    assert (torch.tensor([1.0], dtype=torch.float64, device="jax") + 1e-15).item() == 1 + 1e-15
    assert (
        torch.tensor([2**40 + 1.0], dtype=torch.float64, device="jax") / (2**40 + 1)
    ).item() == 1
    assert jnp.ones(1).dtype == jnp.float32


def test_promotion_is_pytorchs():
    x = torch.tensor([0.1], device="jax")
    assert (x == torch.tensor(0.1, dtype=torch.float64)).item() and (x == 0.1).item()
    assert (x.half() * torch.tensor(2.0)).dtype == torch.float16
    assert (x.long() / 2).dtype == torch.float32
    with pytest.raises(RuntimeError, match="can't be cast"):
        x.long().add_(0.5)


def test_conjugates_and_negations():
    x = torch.randn(3, 3, dtype=torch.complex64)
    for use in (lambda x: x.conj(), lambda x: x.mH @ x, lambda x: x.conj().imag.mul_(2)):
        assert_close(use(x.to("jax")).cpu(), use(x.clone()))
    assert_close(x.conj().to("jax").cpu(), x.conj())


def test_printing():
    x = torch.tensor([[1.5, float("nan")], [-3e3, 0]])
    assert repr(x.to("jax:1")) == repr(x)[:-1] + ", device='jax:1')"
    assert f"{torch.tensor(0.25, device='jax'):.2f}" == "0.25"


def test_resizing_keeps_the_values():
    x = torch.arange(4, device="jax").resize_(2, 3)
    x[1, 1:] = 7
    assert x.tolist() == [[0, 1, 2], [3, 7, 7]] and x.resize_(2).tolist() == [0, 1]


def test_arrays_pass_both_ways_with_no_copy():
    array = jax.device_put(jnp.arange(6.0).reshape(2, 3), jax.devices()[1])
    tensor = device.from_array(array)
    assert tensor.device == torch.device("jax:1") and device.to_array(tensor) is array
    result = tensor * 2
    assert device.to_array(result) is device.to_array(result)
    np.testing.assert_array_equal(device.to_array(result.t()[1:]), 2 * array.T[1:])


def test_an_array_that_was_handed_out_never_changes():
    given = jnp.zeros(1000)
    tensor = device.from_array(given)
    tensor[:3] = 1
    taken = device.to_array(tensor)
    tensor[1:5] += 1
    tensor[::2] += 1
    tensor.add_(1)
    assert (given.sum(), taken.sum(), tensor.sum().item()) == (0, 3, 1507)


def test_host_memory_is_never_shared():
    here = torch.zeros(4096)
    there = here.to("jax")
    back = there.cpu()
    here += 1
    back += 2
    assert there.sum().item() == 0


def test_a_write_to_a_part_reuses_the_memory():
    from torch_bridge.device._storage import array_of

    x = torch.zeros(100, 100, device="jax")
    before = array_of(x)
    x[3] = torch.ones(100, device="jax")
    assert before.is_deleted() and x.sum().item() == 100


@pytest.mark.parametrize(
    ("use", "error", "words"),
    [
        (lambda: device.to_array(torch.ones(1)), TypeError, "got one on cpu"),
        (lambda: device.from_array(np.ones(1)), TypeError, "takes a jax.Array"),
        (lambda: device.from_array(jax.random.key(0)), TypeError, "has no type"),
        (lambda: jax.jit(device.from_array)(1.0), TypeError, "under a JAX transform"),
        (lambda: torch.ones(2, device="jax") + torch.ones(2), RuntimeError, "same device"),
        (lambda: torch.ones(2).add_(torch.ones(2, device="jax")), RuntimeError, "same device"),
        (lambda: torch.ones(2).jax(0) * torch.ones(2).jax(1), RuntimeError, "jax:0 and jax:1"),
        (lambda: torch.ones(2).jax() + torch.ones(3).jax(), RuntimeError, "broadcast|must match"),
        (lambda: torch.ones(2).jax()[torch.tensor([2])], IndexError, "index 2 is out"),
        (lambda: torch.ones(2).jax().gather(0, torch.tensor([-1]).jax()), IndexError, "index -1"),
        (lambda: nn.Embedding(3, 2).jax()(torch.tensor([3]).jax()), IndexError, "of size 3"),
        (
            lambda: nn.CrossEntropyLoss()(torch.ones(1, 3).jax(), torch.tensor([5]).jax()),
            IndexError,
            "index 5",
        ),
        (lambda: torch.ones(2).jax()[torch.ones(3, dtype=bool).jax()], IndexError, "of the mask"),
        (lambda: torch.arange(2).jax() // torch.arange(2).jax(), RuntimeError, "ZeroDivision"),
        (lambda: torch.arange(2).jax() % 0, RuntimeError, "ZeroDivision"),
        (
            lambda: (
                torch.ones(3).jax().masked_scatter(torch.ones(3).jax() > 0, torch.ones(2).jax())
            ),
            RuntimeError,
            "fewer elements",
        ),
    ],
)
def test_errors_name_the_cause(use, error, words):
    with pytest.raises(error, match=words):
        use()


def test_a_sharded_array_is_refused():
    sharding = jax.NamedSharding(jax.make_mesh((2,), ("x",)), jax.P("x"))
    with pytest.raises(ValueError, match=r"jax\.device_put"):
        device.from_array(jax.device_put(jnp.ones(2), sharding))


def test_freed_tensors_free_their_arrays():
    gc.collect()
    before = torch.jax.memory_allocated()
    x = torch.ones(1000, device="jax")
    array, view = weakref.ref(device.to_array(x)), x[5:]
    assert torch.jax.memory_allocated() == before + 4000
    del x
    gc.collect()
    assert array() is not None and view.sum().item() == 995
    del view
    assert array() is None and torch.jax.memory_allocated() == before


def test_shared_weights_and_storages_stay_shared():
    model = nn.Sequential(nn.Embedding(5, 3), nn.Linear(3, 5))
    model[1].weight = model[0].weight
    for moved in (model.to("jax:1"), copy.deepcopy(model), model.to("jax:0")):
        assert moved[0].weight is moved[1].weight and moved[0].weight.is_jax
    assert model[0].weight.data_ptr() != model[1].bias.data_ptr()
    file = io.BytesIO()
    torch.save([model[1].bias.detach(), model[1].bias.detach()[2:]], file)
    whole, part = torch.load(io.BytesIO(file.getvalue()))
    part.fill_(7)
    assert whole[2:].tolist() == [7, 7, 7]
    assert model.cpu()[0].weight is model[1].weight


DRAWS = [
    lambda **how: torch.rand(5000, **how),
    lambda **how: torch.randn(5000, **how),
    lambda **how: torch.randint(-3, 9, (5000,), **how),
    lambda **how: torch.randperm(5000, **how),
    lambda device, **how: torch.empty(5000, device=device).bernoulli_(0.3, **how),
    lambda device, **how: torch.empty(5000, device=device).exponential_(2, **how),
    lambda device, **how: torch.empty(5000, device=device, dtype=torch.int8).random_(**how),
    lambda device, **how: torch.normal(torch.ones(5000, device=device), 3.0, **how),
    lambda device, **how: nn.init.trunc_normal_(torch.empty(5000, device=device), **how),
]


@pytest.mark.parametrize("draw", DRAWS)
def test_random_numbers_follow_their_seed(draw):
    torch.manual_seed(3)
    first, state, second = draw(device="jax"), torch.jax.get_rng_state(), draw(device="jax")
    assert not torch.equal(first, second)
    torch.jax.set_rng_state(state)
    with torch.random.fork_rng(device_type="jax", devices=[0]):
        draw(device="jax")
    assert torch.equal(draw(device="jax"), second)
    assert torch.equal(draw(device="jax", generator=torch.Generator("jax").manual_seed(3)), first)
    expected = draw(device="cpu").double()
    for measure in (torch.mean, torch.std):
        assert abs(measure(first.cpu().double()) - measure(expected)) < 0.1 * expected.std()


def test_the_cpu_fallback_warns_once_and_strict_mode_refuses_it():
    x = torch.tensor([[4.0, 2], [2, 5]])
    with pytest.raises(NotImplementedError, match="aten::special_airy_ai has no lowering"):
        torch.special.airy_ai(x.to("jax"))
    device.set_strict(False)
    with pytest.warns(RuntimeWarning, match="aten::special_airy_ai") as caught:
        results = [torch.special.airy_ai(x.to("jax:1")) for _ in range(2)]
    assert len([w for w in caught if "airy" in str(w.message)]) == 1
    assert_close(results[1], torch.special.airy_ai(x).to("jax:1"))


def test_a_factorisation_that_fails_raises():
    x = torch.ones(2, 2, device="jax")
    assert torch.linalg.cholesky_ex(x).info == 2
    for use in (torch.linalg.cholesky, lambda x: torch.linalg.inv_ex(x, check_errors=True)):
        with pytest.raises(torch.linalg.LinAlgError):
            use(x)


def test_the_methods_of_a_storage():
    x = torch.tensor([1, 2], dtype=torch.int16, device="jax")
    x.untyped_storage().byteswap(torch.int16)
    assert x.tolist() == [256, 512] and isinstance(x.is_shared(), bool)


@pytest.mark.filterwarnings("ignore:.*runs on the CPU")
def test_the_cpu_fallback_draws_from_the_devices_generator():
    device.set_strict(False)
    draws = []
    for seed in (1, 1, 2):
        torch.jax.manual_seed(seed)
        draws.append(torch.poisson(torch.full((50,), 9.0, device="jax")).tolist())
    assert draws[0] == draws[1] != draws[2]


@pytest.fixture
def traces(monkeypatch):
    """The calls of the lowering of `mul`."""
    calls, multiply = [], lowering.table[torch.ops.aten.mul.Tensor]
    counting = lambda *args: calls.append(args) or multiply(*args)  # noqa: E731
    monkeypatch.setitem(lowering.table, torch.ops.aten.mul.Tensor, counting)
    return calls


def test_new_numbers_and_rows_compile_nothing(traces):
    x = torch.arange(12.0, device="jax").view(6, 2)
    assert [(x[i] * (i + 0.5))[0].item() for i in range(1, 6)] == [3, 10, 21, 36, 55]
    assert len(traces) == 1


def test_the_cache_is_bounded(traces, monkeypatch):
    monkeypatch.setattr("torch_bridge.device._compiled.CACHE_SIZE", 4)
    tensors = [torch.ones(size).to("jax") for size in range(2, 8)]
    for x in tensors + tensors[-4:] + tensors[:1]:
        x * x
    assert len(traces) == 7


def test_threads_write_to_parts_of_one_tensor():
    x = torch.zeros(4, 50, device="jax")

    def count(row):
        for _ in range(100):
            x[row] += 1

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(count, range(4)))
    assert (x == 100).all()


def test_it_can_be_the_default_device():
    with torch.device("jax:1"):
        y = nn.Linear(3, 2)(torch.tensor([[1.0, 2, 3]]))
        assert y.device == torch.device("jax:1") and y[y == y].cpu().shape == (2,)


def test_jaxs_strict_settings_do_not_reach_it():
    with jax.numpy_rank_promotion("raise"), jax.numpy_dtype_promotion("strict"):
        assert (torch.ones(7, 2).jax() + torch.ones(2, dtype=torch.int16).jax()).sum().item() == 28

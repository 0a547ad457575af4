import collections
import importlib.util
import itertools
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor

# Or idle OpenMP threads would spin on the cores of other workers.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

import hypothesis
import jax
import pytest
from hypothesis.internal.conjecture import providers
from support.fronts import JaxFront, PortableFront, TorchFront
from support.platforms import (
    AARCH64,
    ASAN,
    CPU_ASAN,
    CPUS,
    EMULATORS,
    GPUS,
    PLATFORMS,
    PORTABLE,
    PTX,
    TSAN,
    Cpu,
)
from support.sizes import SIZES, limits_of, sizes_of

KINDS = {
    "cpu": CPUS,
    "emulator": EMULATORS,
    "asan": ASAN,
    "tsan": TSAN,
    "ptx": PTX,
    "cpu_asan": CPU_ASAN,
    "aarch64": AARCH64,
    "gpu": GPUS,
    "portable": PORTABLE,
}
# ThreadSanitizer is slow, so it gets only the tests of these names, unless it is asked for.
UNDER_TSAN = ("test_float_types", "test_operand_types")


def pytest_addoption(parser):
    parser.addoption(
        "--platform",
        action="append",
        choices=KINDS,
        help="run only the tests that take a platform, on this kind of platform",
    )
    parser.addoption(
        "--size",
        action="append",
        choices=[*SIZES, "all"],
        help="quick by default, and all with --platform, --device, -k or a test's own name",
    )
    parser.addoption("--device", choices=["cuda", "cpu"], help="run tests/gpu here, never skipping")
    parser.addoption(
        "--long", action="store_true", help="many random examples, and the largest arrays"
    )
    parser.addoption("--jax-device", action="store_true", help="run tests/device/registered")


def pytest_configure(config):
    is_long = config.getoption("long")
    hypothesis.settings.register_profile(
        "ours",
        max_examples=int(os.environ.get("EXAMPLES", 1000 if is_long else 25)),
        derandomize=not is_long,
        database=None,
        deadline=None,
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    hypothesis.settings.load_profile("ours")
    # It mixes in the numbers of whichever of our modules are loaded, which would undo the seed.
    providers.is_local_module_file = lambda path: False
    # mmengine imports yapf, whose first import writes a cache with no lock. Do that before the
    # workers start, or one may read half of what another is writing.
    if importlib.util.find_spec("yapf"):
        importlib.import_module("yapf")


def usual_platforms(module):
    # Only the integer products have code for VNNI.
    with_vnni = module.__name__.endswith(("int_products", "any_input"))
    return [p for p in PLATFORMS if with_vnni or p.name != "avx512_vnni"]


def platforms_for(metafunc):
    if kinds := metafunc.config.getoption("platform"):
        return [platform for kind in kinds for platform in KINDS[kind]]
    tsan = TSAN if metafunc.function.__name__ in UNDER_TSAN else []
    return usual_platforms(metafunc.module) + PORTABLE + ASAN + tsan + PTX


def pytest_generate_tests(metafunc):
    platforms = platforms_for(metafunc)
    if "front" in metafunc.fixturenames:
        kinds = TorchFront, JaxFront, PortableFront
        fronts = [(kind, p) for p in platforms for kind in kinds if kind.name in p.frameworks]
        ids = [f"{kind.name}-{platform.name}" for kind, platform in fronts]
        metafunc.parametrize("front", fronts, ids=ids, indirect=True)
    if "kernels" in metafunc.fixturenames:
        usual = [p for p in CPUS + EMULATORS[::3] if p.name != "avx512" or p is CPUS[-1]]
        chosen = platforms if metafunc.config.getoption("platform") else usual
        metafunc.parametrize("kernels", chosen, ids=[p.name for p in chosen])
    if "platform" in metafunc.fixturenames:
        chosen = [p for p in platforms if p.repeatable and len(p.frameworks) == 2]
        metafunc.parametrize("platform", chosen, ids=[p.name for p in chosen], indirect=True)


def chosen_sizes(config):
    is_particular = any(map(config.getoption, ("platform", "device", "keyword")))
    is_particular |= any("::" in argument for argument in config.args)
    sizes = config.getoption("size") or ["all" if is_particular else "quick"]
    return SIZES if "all" in sizes else sizes


def platform_of(item):
    """As `sizes_of` takes it. A CPU is "best" or just "cpu", so that every machine runs alike."""
    given = item.callspec.params if hasattr(item, "callspec") else {}
    if "front" in given:
        framework, place = given["front"][0].name, given["front"][1]
    elif place := given.get("platform") or given.get("kernels"):
        framework = "both" if "platform" in given else "torch"
    else:
        return None
    if type(place) is not Cpu:
        return f"{framework}-{place.name}"
    is_best = place == [p for p in usual_platforms(item.module) if p in CPUS][-1]
    return f"{framework}-{'best' if is_best else 'cpu'}"


def pytest_collection_modifyitems(config, items):
    if config.getoption("platform"):
        items[:] = [
            item for item in items if {"front", "platform", "kernels"} & set(item.fixturenames)
        ]
    groups, sizes, chosen = collections.defaultdict(list), {}, chosen_sizes(config)
    for item in items:
        groups[item.module, item.originalname, platform_of(item)].append(item)
    for (module, function, platform), group in groups.items():
        cases = [item.callspec.id if hasattr(item, "callspec") else "" for item in group]
        limits = limits_of(group[0].iter_markers())
        start = [name for name in vars(module) if name.startswith("test_")].index(function)
        sizes.update(zip(group, sizes_of(cases, limits, function, platform, start), strict=True))
    is_chosen = [sizes[item] in chosen for item in items]
    config.hook.pytest_deselected(items=[i for i, c in zip(items, is_chosen, strict=True) if not c])
    items[:] = itertools.compress(items, is_chosen)


@pytest.fixture
def platform(request):
    """Each place where both frameworks can run kernels, and get the same bits each time."""
    with request.param.active():
        yield request.param


@pytest.fixture
def front(request):
    """Each framework on each platform, behind one NumPy interface."""
    kind, platform = request.param
    with platform.active():
        yield kind(platform)


@pytest.fixture(scope="session")
def in_other_process():
    """Calls a function in a second process, which has four CPU devices."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        for option in (("jax_platforms", "cpu"), ("jax_num_cpu_devices", 4)):
            pool.submit(exec, f"import jax; jax.config.update{option!r}").result()
        assert pool.submit(jax.device_count).result() == 4
        yield lambda function, *args: pool.submit(function, *args).result()

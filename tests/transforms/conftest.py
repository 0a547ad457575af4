import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import jax
import pytest

DEVICES = 4


@pytest.fixture(scope="session")
def in_other_process():
    """Calls a function in a second process, which has four CPU devices."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        for option in (("jax_platforms", "cpu"), ("jax_num_cpu_devices", DEVICES)):
            pool.submit(exec, f"import jax; jax.config.update{option!r}").result()
        assert pool.submit(jax.device_count).result() == DEVICES
        yield lambda function, *args: pool.submit(function, *args).result()

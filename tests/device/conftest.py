"""Registering the device cannot be undone, so `registered/` runs only under `--jax-device`."""

import jax
import pytest
import torch

import torch_bridge


def pytest_ignore_collect(collection_path, config):
    return (collection_path.name == "registered" and not config.getoption("jax_device")) or None


@pytest.fixture(scope="session")
def registered(request):
    if not request.config.getoption("jax_device"):
        pytest.skip("needs --jax-device")
    jax.config.update("jax_num_cpu_devices", 2)
    jax.config.update("jax_platforms", "cpu")
    torch_bridge.device.register(replace_cuda=True)


@pytest.fixture
def strict(registered):
    torch.manual_seed(0)
    torch_bridge.device.set_strict()
    yield
    torch_bridge.device.set_strict(False)

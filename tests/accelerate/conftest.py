import warnings

import pytest
import torch

import torch_bridge
from torch_bridge._accelerate import assignment, for_torch
from torch_bridge._core import launch


@pytest.fixture
def targets(monkeypatch):
    """The FFI targets that have been called."""
    called = set()
    torch_bridge.accelerate().undo()  # The first one tries each function on a sample.

    class Recording(dict):
        def __getitem__(self, target):
            called.add(target.removeprefix("xla_ops_").removesuffix("_v1"))
            return super().__getitem__(target)

    monkeypatch.setattr(launch, "CPU_HANDLERS", Recording(launch.CPU_HANDLERS))
    return called


@pytest.fixture
def at_any_size(monkeypatch):
    """Ours also takes the small calls on which stock is faster."""
    monkeypatch.setattr(for_torch, "LEAST_RESULT", 0)
    monkeypatch.setattr(for_torch, "LEAST_POINTS", 0)
    monkeypatch.setattr(assignment, "LEAST_SIDE", 1)


@pytest.fixture
def same(targets):
    """Asserts that a function gives the same under `accelerate()`. Returns the targets that ran."""

    def compare(function, tolerance=1e-4):
        torch.manual_seed(0)
        expected = function()
        torch.manual_seed(0)
        with torch_bridge.accelerate():
            targets.clear()
            got = function()
        assert type(got) is type(expected)
        torch.testing.assert_close(got, expected, rtol=tolerance, atol=tolerance, equal_nan=True)
        return set(targets)

    torch.manual_seed(0)
    return compare


@pytest.fixture(autouse=True)
def _all_is_recognised():
    with warnings.catch_warnings():
        warnings.filterwarnings("error", r"accelerate\(\) leaves")
        yield

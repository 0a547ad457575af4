import warnings

import pytest

from torch_bridge._core import launch


@pytest.fixture
def targets(monkeypatch):
    """The FFI targets that have been called."""
    called = set()

    class Recording(dict):
        def __getitem__(self, target):
            called.add(target.removeprefix("xla_ops_").removesuffix("_v1"))
            return super().__getitem__(target)

    monkeypatch.setattr(launch, "CPU_HANDLERS", Recording(launch.CPU_HANDLERS))
    return called


@pytest.fixture(autouse=True)
def _all_is_recognised():
    with warnings.catch_warnings():
        warnings.filterwarnings("error", r"accelerate\(\) leaves")
        yield

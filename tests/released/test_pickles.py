"""What a release pickled opens in every later one, and gives the same results."""

import pickle
import pkgutil
from pathlib import Path

import pytest
import torch
from pickles import use
from torch.testing import assert_close

HERE = Path(__file__).parent
STORED = {path.parent.name: torch.load(path) for path in sorted(HERE.glob("*/pickles.pt"))}


@pytest.mark.parametrize("release", STORED)
def test_public_functions_and_classes(release):
    for name, stored in STORED[release]["names"].items():
        assert pickle.loads(stored) is pkgutil.resolve_name(name), name


@pytest.mark.parametrize(
    ("release", "name"),
    [(release, name) for release in STORED for name in STORED[release]["things"]],
)
def test_modules_and_results(release, name):
    stored, args, expected = STORED[release]["things"][name]
    thing = pickle.loads(stored)
    assert_close(use(thing, args), expected)
    assert_close(use(pickle.loads(pickle.dumps(thing)), args), expected)

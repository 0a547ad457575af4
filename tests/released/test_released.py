"""What a release offered, and what users stored with it, works in every later one."""

from pathlib import Path

import interface
import jax
import numpy as np
import pytest
import torch
from programs import Head
from torch.testing import assert_close

HERE = Path(__file__).parent
each_release = pytest.mark.parametrize(
    "folder", [path.parent for path in sorted(HERE.glob("*/calls.pt"))], ids=lambda path: path.name
)


def test_the_interface_is_the_pinned_one():
    """A line of interface.txt may gain an optional argument. None may go, or change otherwise."""
    assert list(interface.lines()) == (HERE / "interface.txt").read_text().splitlines()


@each_release
def test_a_jax_program(folder):
    inputs, expected = torch.load(folder / "calls.pt")["jax"]
    program = jax.export.deserialize(bytearray((folder / "program.jax").read_bytes()))
    with jax.default_device(jax.devices("cpu")[0]):
        results = program.call(*(tensor.numpy() for tensor in inputs))
    assert_close([torch.tensor(np.asarray(result)) for result in results], expected)


@each_release
def test_a_pytorch_program(folder):
    inputs, expected = torch.load(folder / "calls.pt")["torch"]
    assert_close(torch.export.load(folder / "program.pt2").module()(*inputs), expected)


@each_release
def test_a_state_dict(folder):
    (inputs, expected), head = torch.load(folder / "calls.pt")["head"], Head()
    head.load_state_dict(torch.load(folder / "state_dict.pt"))
    assert_close(head(*inputs), expected)

"""The cases of cases.json. Their expected values are model-derived from the documented rules."""

import json
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import pytest
from support.data import assert_close

import xla_ops

CASES = json.loads((Path(__file__).parents[1] / "cases.json").read_text())


def array_of(tensor):
    size, values = int(np.prod(tensor["shape"])), tensor["values"]
    flat = np.arange(size) if values == "arange" else np.resize(np.array(values, float), size)
    return flat.reshape(tensor["shape"]).astype(jnp.dtype(tensor["dtype"]))


def cases(mode):
    chosen = [case for case in CASES if case["op"] in xla_ops.__all__ and case["mode"] == mode]
    return pytest.mark.parametrize("case", chosen, ids=lambda case: case["id"])


@cases("forward")
def test_forward(front, case):
    op, expected = case["op"], case["expected"]
    arguments = {name: array_of(tensor) for name, tensor in case["inputs"].items()} | case["kwargs"]
    if op in ("nms", "batched_nms"):
        np.testing.assert_array_equal(front.nms(**arguments), array_of(expected))
    elif expected == "error: batch" and not front.raises_on_bad_index:
        assert np.isnan(front.call(op, **arguments)).all()
    elif isinstance(expected, str):
        with pytest.raises(ValueError, match=expected.removeprefix("error: ")):
            front.call(op, **arguments)
    else:
        assert_close(front.call(op, **arguments), array_of(expected))

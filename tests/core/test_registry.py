"""One record is all that an operator needs, and the packages keep to their layers."""

import ast
import importlib
import pickle
from dataclasses import dataclass
from pathlib import Path

import jax
import numpy as np
import pytest
import torch
from support.data import assert_close

from torch_bridge._core.namespace import TORCH
from xla_ops._ops import convolution
from xla_ops.extend.arrays import Spec
from xla_ops.extend.builtin import operators
from xla_ops.extend.installation import warn_once
from xla_ops.extend.jax import lowering
from xla_ops.extend.jax.launch import InJax
from xla_ops.extend.operator import Nonlinear, Operand, Operator, Role, Settings

ROOT = Path(__file__).parents[2]


def imports_in(folder):
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_torch_bridge_takes_only_public_names():
    names = [name for name in imports_in("torch_bridge") if name.startswith("xla_ops.")]
    assert names and not [name for name in names if "._" in name]


def test_our_operators_take_only_public_names_of_the_core():
    names = [name for name in imports_in("xla_ops/_ops") if name.startswith("xla_ops.")]
    core = [name for name in names if not name.startswith("xla_ops._ops.")]
    assert core and all(name.startswith("xla_ops.extend.") and "._" not in name for name in core)


@pytest.mark.parametrize(
    ("folder", "banned"),
    [
        ("xla_ops/extend/jax", ("torch", "xla_ops._ops")),
        ("torch_bridge/_core", ("torch_bridge.ops",)),
    ],
)
def test_what_is_general_imports_no_operator(folder, banned):
    names = [*imports_in(folder)]
    assert names and not [name for name in names if name.startswith(banned)]


@dataclass(unsafe_hash=True)
class Gain(Settings):
    gain: float


def squared_rows(xp, settings, table, index):
    rows = xp.rows(table, index)
    return [settings.gain * rows * rows, index + 1]


# It has an index operand and two results, and no kernel in any build.
SQUARED_ROWS = Operator(
    "squared_rows",
    (Operand("table", "N P C", Role.DATA), Operand("index", "N S", Role.INTEGERS)),
    (Operand("rows", "N S C", Role.DATA, like="table"), Operand("next", "N S", Role.INTEGERS)),
    lambda _, table, index: [Spec((*index.shape, table.shape[-1]), table.dtype), index],
    squared_rows,
    derivative=Nonlinear(),
)
TABLE, INDEX = np.arange(6, dtype=np.float32).reshape(1, 3, 2), np.int32([[2, 2, 0]])
GRADIENT = 6 * TABLE * np.float32([[1], [0], [2]])


def test_a_record_gives_its_derivatives_and_batching_in_both_frameworks():
    def loss(table):
        return InJax("test", "xla")(SQUARED_ROWS, Gain(3.0), table, INDEX)[0].sum()

    assert_close(np.asarray(jax.vmap(jax.grad(loss))(TABLE[None])[0]), GRADIENT)
    assert np.asarray(jax.hessian(loss)(TABLE)).reshape(6, 6).trace() == 36
    tensors = torch.from_numpy(TABLE), torch.from_numpy(INDEX).long(), torch.ones(1, 3, 2)
    assert_close(
        SQUARED_ROWS.backward.run_reference(TORCH, Gain(3.0), *tensors)[0].numpy(), GRADIENT
    )


def test_an_unknown_target_is_no_silent_plain_form():
    with pytest.raises(NotImplementedError, match="has no target xla_ops_squared_rows_v1"):
        InJax("test", "ffi")(SQUARED_ROWS, Gain(1.0), TABLE, INDEX)
    warn_once.cache_clear()
    with pytest.warns(RuntimeWarning, match="has no target xla_ops_squared_rows_v1"):
        assert InJax("test")(SQUARED_ROWS, Gain(1.0), TABLE, INDEX)[1].tolist() == [[3, 3, 1]]


def test_each_target_has_a_record():
    records = [*operators.values()]
    for record in records:
        kind = record.derivative
        related = (
            record.backward if isinstance(kind, Nonlinear) else getattr(kind, "transpose", None)
        )
        related = related or getattr(kind, "reader", None)
        if (
            related
            and related not in records
            and (related.has_kernel or not isinstance(kind, Nonlinear))
        ):
            records.append(related)
    targets = {r.target for r in records if r.has_kernel} | {*convolution.TARGETS}
    assert targets == set(lowering.HANDLERS["cpu"])


def test_pickles_of_0_2_0_find_every_name():
    lines = (ROOT / "tests/released/homes-0.2.0.txt").read_text().splitlines()
    for public, home in map(str.split, lines):
        package, _, name = public.rpartition(".")
        expected = getattr(importlib.import_module(package), name)
        assert pickle.loads(f"c{home}\n{name}\n.".encode()) is expected, public

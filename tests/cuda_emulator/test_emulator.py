"""The emulator has teeth: it passes a sound kernel, and turns red for each fault planted in it."""

from dataclasses import dataclass
from unittest import mock

import jax
import numpy as np
import pytest
import torch
from support.platforms import Emulator, Sanitized

import torch_bridge
import xla_ops
from cuda_emulator.library import library
from torch_bridge import ops
from torch_bridge._core import launch
from xla_ops.extend.arrays import Spec
from xla_ops.extend.jax import lowering
from xla_ops.extend.jax.launch import InJax
from xla_ops.extend.operator import Operand, Operator, Role, Settings

pytestmark = pytest.mark.ci


@dataclass(unsafe_hash=True)
class Fault(Settings):
    fault: int


PLANTED = Operator(
    "planted_faults",
    (Operand("values", "K", Role.FIXED),),
    (Operand("results", "K+1", Role.FIXED),),
    lambda _, values: [Spec((values.shape[0] + 1,), "float32")],
    reference=None,
    attributes=("fault",),
)
PLANTED.target = "planted_faults"
PLAIN = [Emulator("rising"), Emulator("falling", reverse=True)]
ASAN, TSAN = [Sanitized("asan")], [Sanitized("tsan")]
WRONG = "Arrays are not equal"

# In the order of planted_faults.cu: what each kind of build must say.
FAULTS = {
    "missing barrier": [(PLAIN, WRONG), (TSAN, "data race")],
    "divergent barrier": [(PLAIN, "not all threads come to a barrier")],
    "shared write out of range": [(PLAIN, "outside shared memory"), (ASAN, "AddressSanitizer")],
    "shared read out of range": [(ASAN, "AddressSanitizer")],
    "unwritten shared": [(PLAIN, WRONG)],
    "mask too narrow": [(PLAIN, "lane outside its mask")],
    "mask too wide": [(PLAIN, "never makes the same call")],
    "unwritten output": [(PLAIN + ASAN, WRONG)],
    "global read out of range": [(ASAN, "heap-buffer-overflow")],
    "misaligned pack": [(ASAN, "misaligned address")],
    "race between blocks": [(TSAN, "data race")],
    "race between even blocks": [(TSAN, "data race")],
    "empty grid": [(PLAIN, "a grid must have")],
    "huge grid": [(PLAIN, "a grid must have")],
    "huge block": [(PLAIN, "1024 threads")],
    "too much shared": [(PLAIN, "48 KB")],
    "too little shared": [(PLAIN, "too little shared memory")],
    "default stream": [(PLAIN, "not the caller's")],
}


def from_torch(values, fault):
    return launch.launch(PLANTED, Fault(fault), torch.from_numpy(values))[0]


def from_jax(values, fault):
    with mock.patch.dict(lowering.HANDLERS["cpu"], {PLANTED.target: None}):
        return InJax("planted")(PLANTED, Fault(fault), jax.numpy.asarray(values))[0]


def check(run, fault=None):
    values = np.arange(256, dtype=np.float32)
    expected = [*values.reshape(4, 32, 2)[:, ::-1].flat, 4]
    number = [None, *FAULTS].index(fault)
    np.testing.assert_array_equal(np.asarray(run(values, number)), expected)


@pytest.mark.parametrize(
    "emulator, fault, message",
    [
        pytest.param(emulator, fault, message, id=f"{fault}-{emulator.name}")
        for fault, findings in FAULTS.items()
        for emulators, message in findings
        for emulator in emulators
    ],
)
def test_fault_is_found(emulator, fault, message):
    with emulator.active():
        check(from_torch)
        with pytest.raises((AssertionError, RuntimeError), match=message):
            check(from_torch, fault)


@pytest.mark.parametrize(
    "fault, message", [("unwritten output", WRONG), ("huge block", "CUDA failed while launching")]
)
def test_fault_reaches_jax(fault, message):
    with PLAIN[0].active():
        check(from_jax)
        with pytest.raises((AssertionError, RuntimeError), match=message):
            check(from_jax, fault)


def test_both_frameworks_use_the_emulator_only_while_it_is_active():
    boxes, scores = np.float32([[0, 0, 1, 1]]), np.float32([1])
    in_jax = jax.jit(lambda *xs: xla_ops.nms(*xs, 0.5))

    def calls_emulated():
        before = library("emulator").emulated_calls()
        ops.nms(torch.from_numpy(boxes), torch.from_numpy(scores), 0.5)
        jax.block_until_ready(in_jax(boxes, scores))
        return library("emulator").emulated_calls() - before

    assert calls_emulated() == 0
    with PLAIN[0].active():
        assert calls_emulated() == 2
    assert calls_emulated() == 0


@pytest.mark.parametrize(
    ("rows", "depth", "dtype", "is_ours"),
    [
        (17, 32, "int8", False),
        (16, 32, "int8", True),
        (17, 33, "int8", True),
        (17, 32, "uint8", True),
    ],
)
def test_the_frameworks_multiply_what_cublas_takes(rows, depth, dtype, is_ours):
    input, weight = np.ones((rows, depth), dtype), np.ones((16, depth), "int8")
    tensors, calls = (
        map(torch.from_numpy, (input, weight)),
        library("emulator").emulated_calls,
    )
    with PLAIN[0].active():
        before = calls()
        assert (
            torch_bridge.out_dtype(torch.ops.aten.linear.default, torch.int32, *tensors) == depth
        ).all()
        assert (xla_ops.out_dtype("linear", "int32", input, weight) == depth).all()
        assert calls() - before == 2 * is_ours
        assert (
            xla_ops.out_dtype("linear", "int32", input, weight, implementation="ffi") == depth
        ).all()
        assert calls() - before == 2 * is_ours + 1

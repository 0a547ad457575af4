"""The interpreter follows PTX's manual where C++ differs, and refuses what it does not know."""

import ctypes

import numpy as np
import pytest
import torch
from cuda_emulator.library import library
from support.platforms import PTX

from ptx_interpreter.counts import counting
from torch_bridge import ops

pytestmark = pytest.mark.ci

# Each thread gives its %r0. %r1 is its index, and %rd1 the address of its result.
MODULE = """
.version 9.0
.extern .shared .align 128 .b8 shared[];
.visible .entry test(.param .u64 results) .maxntid 64, 1, 1 {
  .reg .b32 %r<9>;
  ld.param.u64 %rd0, [results];
  mov.u32 %r1, %tid.x;
  mul.wide.u32 %rd1, %r1, 4;
  add.s64 %rd1, %rd0, %rd1;
  BODY;
  st.global.u32 [%rd1], %r0;
  ret;
}
"""
NAN, LANES = "0f7FC00000", np.arange(64)


def run(body, threads=64):
    results, function = np.zeros(threads, np.int32), library("ptx_90").run_text
    function.restype = ctypes.c_char_p
    text = MODULE.replace("BODY", body).encode()
    if error := function(text, threads, ctypes.c_void_p(results.ctypes.data)):
        raise RuntimeError(error.decode())
    return results


@pytest.mark.parametrize(
    "body, expected",
    [
        ("shl.b32 %r0, 1, %r1", np.where(LANES < 32, 1 << LANES, 0).astype(np.int32)),
        ("shr.s32 %r0, -8, 40", -1),
        ("div.s32 %r0, -2147483648, -1", -(2**31)),
        ("mul.hi.s32 %r0, -3, 2147483647", -2),
        ("bfi.b32 %r0, 255, 0, 4, 2", 0x30),
        (f"cvt.rzi.s32.f32 %r0, {NAN}", 0),
        ("cvt.rzi.s32.f64 %r0, 0d7FF8000000000000", -(2**31)),
        ("cvt.rzi.s32.f32 %r0, 0f7F800000", 2**31 - 1),
        ("cvt.rni.s32.f32 %r0, 0f40200000", 2),
        ("cvt.rna.tf32.f32 %r0, 0f3F801000", 0x3F802000),
        ("fma.rm.f32 %r0, 0f3F800000, 0f3F800000, 0f80000001", 0x3F7FFFFF),
        ("sqrt.rn.f32 %r0, 0f40000000", 0x3FB504F3),
        ("shfl.sync.idx.b32 %r0, %r1, 35, 31, -1", LANES // 32 * 32 + 3),
        ("add.f32 %r0, 0f00000001, 0f00000001", 2),
        ("atom.global.add.f32 %r2, [%rd1], 0f00000001; ld.global.u32 %r0, [%rd1]", 0),
        (f"setp.ne.f32 %p1, {NAN}, 0f00000000; selp.b32 %r0, 1, 2, %p1", 2),
        (f"setp.neu.f32 %p1, {NAN}, 0f00000000; selp.b32 %r0, 1, 2, %p1", 1),
        ("mov.u32 %r0, 1; { .reg .b32 %r0; mov.u32 %r0, 2; } add.s32 %r0, %r0, 0", 1),
        ("setp.eq.s32 %p1, %r1, 63; bar.red.or.pred %p2, 0, %p1; selp.b32 %r0, 1, 2, %p2", 1),
        (
            "mov.u32 %r2, 0; again: add.s32 %r2, %r2, 1; setp.le.s32 %p1, %r2, %r1; @%p1 bra again;"
            " shfl.sync.bfly.b32 %r0, %r2, 1, 31, -1",
            (LANES ^ 1) + 1,
        ),
    ],
)
def test_results(body, expected):
    np.testing.assert_array_equal(run(body), expected)


@pytest.mark.parametrize(
    "body, message",
    [
        ("tanh.approx.f32 %r0, %r1", "unknown instruction: tanh"),
        ("add.sat.s32 %r0, %r1, 1", "unknown instruction: add.sat"),
        ("add.f16x2 %r0, %r1, %r1", "unknown instruction"),
        ("bra skip; sad.s32 %r0, 1, 2, 3; skip: mov.u32 %r0, 0", "unknown instruction"),
        (".local .b8 depot[8]", "unknown instruction"),
        ("mov.u32 %r0, %clock", "unknown operand"),
        ("ld.global.v2.u32 {%r0, %r2}, [%rd1]", "misaligned"),
        ("ld.shared.u32 %r0, [shared+256]", "outside shared memory"),
        ("setp.eq.s32 %p1, %r1, 3; @%p1 bra on; bar.sync 0; on: bar.sync 0", "never come"),
    ],
)
def test_refusals(body, message):
    with pytest.raises(RuntimeError, match=message):
        run(body)


def test_launch_bounds_hold():
    with pytest.raises(RuntimeError, match="launch bounds"):
        run("mov.u32 %r0, 0", threads=96)


def test_counts():
    with counting() as counts:
        run("ld.global.u32 %r0, [%rd0]; shl.b32 %r2, %r1, 2; st.shared.u32 [%r2], %r0")
    assert (counts.loads, counts.loaded_sectors, counts.shared_passes) == (2, 2, 2)
    assert counts.instructions == 2 * 7


def test_the_platform_runs_the_interpreter():
    with PTX[0].active(), counting() as counts:
        ops.roi_align(torch.ones(1, 1, 4, 4), torch.tensor([[0.0, 0, 0, 3, 3]]), 2)
    assert counts.fmas > 0

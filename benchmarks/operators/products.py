"""The races of int8 products. Only ONNX Runtime and OpenVINO get the weights ahead of time."""

import functools
import math
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
import torch
import xla_ops_ffi
from torch._higher_order_ops.out_dtype import out_dtype as pytorchs_out_dtype

import torch_bridge
import xla_ops
from benchmarks.harness.draws import Call, Draw, Function
from benchmarks.harness.peers import onnx_peers
from benchmarks.harness.race import TIMED_ONLY, Race, jax_run, torch_run
from benchmarks.harness.timing import Run
from benchmarks.operators import workloads

# name: against the fastest peer, (without VNNI, with it)
TARGETS = {"mm_bert": (1.4, 1.1), "mm_decode": (5.5, 1.1), "conv_res2": (2.2, 2.6)}


def function_of(name: str, out_dtype: Callable[..., Any]) -> Callable[..., Any]:
    """A PyTorch function of the input and the weight."""
    aten = torch.ops.aten
    if name in workloads.INT8_MM:
        return lambda x, w: out_dtype(aten.mm.default, torch.int32, x, w.t())
    return lambda x, w: out_dtype(aten.conv2d.default, torch.int32, x, w, None, [1, 1], [1, 1])


def arrays_of(name: str) -> tuple[np.ndarray, np.ndarray]:
    return (workloads.int8_mm if name in workloads.INT8_MM else workloads.int8_conv)(name)


def _gpu_peers(name: str, input: np.ndarray, weight: np.ndarray) -> dict[str, Callable[[], Run]]:
    """On CUDA, PyTorch has no integer convolution, and no product of 16 rows or fewer."""
    if name in workloads.INT8_MM:
        padded = np.pad(input, ((0, max(32 - len(input), 0)), (0, 0)))
        return {
            "torch._int_mm": lambda: torch_run(
                lambda x, w: torch._int_mm(x, w.t())[: len(input)], padded, weight
            )
        }
    convolve = functools.partial(torch.conv2d, padding=1)
    doubles, halves = ([a.astype(t) for a in (input, weight)] for t in (np.float64, np.float16))
    return {
        "float64": lambda: torch_run(lambda *ts: convolve(*ts).round().int(), *doubles),
        TIMED_ONLY: lambda: torch_run(convolve, *halves),
    }


def races(name: str) -> list[Race]:
    input, weight = arrays = arrays_of(name)
    peers = {"PyTorch": lambda: torch_run(function_of(name, pytorchs_out_dtype), *arrays)}
    in_jax: Callable[..., Any]
    if name in workloads.INT8_MM:
        in_jax = functools.partial(xla_ops.out_dtype, "linear", "int32")
        in_xla = functools.partial(jax.numpy.inner, preferred_element_type="int32")
        peers["torch._int_mm"] = lambda: torch_run(lambda x, w: torch._int_mm(x, w.t()), *arrays)
        peers["xla"] = lambda: jax_run(in_xla, *arrays)
        peers |= onnx_peers("MatMulInteger", {"0": input}, {"1": weight.T.copy()}, np.int32)
    else:
        in_jax = lambda x, w: xla_ops.out_dtype("conv2d", "int32", x, w, None, 1, 1)  # noqa: E731
        peers |= onnx_peers("ConvInteger", {"0": input}, {"1": weight}, np.int32, pads=[1] * 4)
    if torch.get_default_device().type != "cpu":
        peers = _gpu_peers(name, input, weight)
    target = TARGETS[name]["avx512_vnni" in xla_ops_ffi.supported_isas()]
    from_torch = torch_run(function_of(name, torch_bridge.out_dtype), *arrays)
    return [Race(name, target, peers, from_torch, jax_run(in_jax, *arrays))]


def _drawn(name: str, draw: Draw) -> Call:
    channels, outputs = draw.size("channels"), draw.size("outputs", 1, 512)
    shapes: Any = (draw.size("rows", 1, 10_000), channels), (channels, outputs)
    if name == "conv2d":
        del draw.sizes["rows"]
        (images, side), kernel = draw.usual("images", "side"), draw.choice("kernel", 1, 3)
        shapes = (images, channels, side + 1, side + 1), (outputs, channels, kernel, kernel)
        pixels = images * side**2
        draw.limit(pixels * (channels * kernel**2 + outputs), pixels * math.prod(shapes[1]) / 5)
    op = getattr(torch.ops.aten, name).default
    baseline = functools.partial(pytorchs_out_dtype, op, torch.int32)

    def ours(module: Any) -> Function:
        if module is xla_ops:
            return functools.partial(xla_ops.out_dtype, name, "int32")
        return functools.partial(torch_bridge.out_dtype, op, torch.int32)

    return Call(baseline, ours, [torch.randint(-128, 128, s, dtype=torch.int8) for s in shapes])


DRAWS = {f"int8 {name}": functools.partial(_drawn, name) for name in ("mm", "conv2d")}

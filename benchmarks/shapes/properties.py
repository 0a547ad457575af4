"""Targets that compare us with ourselves: layouts, types, threads, size and memory."""

import ctypes
import functools
import re
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import jax
import torch

from benchmarks.harness.timing import Run, median_ms
from benchmarks.operators import attention, deform, products, pyramid, roi, workloads
from torch_bridge import ops, out_dtype


@dataclass
class Figure:
    workload: str
    what: str
    value: float
    limit: float | None

    @property
    def met(self) -> bool:
        return self.limit is None or self.value <= self.limit


@dataclass
class Subject:
    """One of our torch functions on a workload. The first `maps` tensors are like feature maps."""

    function: Callable[..., Any]
    tensors: list[torch.Tensor]
    maps: int = 0
    # Whether more threads should help.
    threaded: bool = True
    has_layout: bool = True

    def run(self, change: Callable[[torch.Tensor], torch.Tensor] = lambda x: x) -> Run:
        tensors = [*map(change, self.tensors[: self.maps]), *self.tensors[self.maps :]]
        return lambda: self.function(*tensors)


def nms_subject(boxes: Any, scores: Any, labels: Any, threshold: float) -> Subject:
    tensors = [torch.from_numpy(array) for array in (boxes, scores, labels)]
    if labels.any():
        return Subject(lambda *t: ops.batched_nms(*t, threshold), tensors)  # type: ignore[call-arg]
    return Subject(lambda b, s: ops.nms(b, s, threshold), tensors[:2], threaded=False)


def subject_of(name: str) -> Subject:
    from benchmarks.harness.families import FAMILY_OF  # Some of them import this module.

    if hasattr(FAMILY_OF[name], "subject"):
        fields = FAMILY_OF[name].subject(name)
        return Subject(tensors=[*map(torch.from_numpy, fields.pop("arrays"))], **fields)
    if name in workloads.NMS:
        return nms_subject(*workloads.nms(name))
    if name in products.TARGETS:
        tensors = [torch.from_numpy(array) for array in products.arrays_of(name)]
        return Subject(products.function_of(name, out_dtype), tensors)
    if name in workloads.ATTENTION:
        value, shapes, *samples = workloads.attention(name)
        function = functools.partial(attention.of_arrays, ops.ms_deform_attn, shapes)
        return Subject(
            function, [*map(torch.from_numpy, (value, *samples))], maps=3, has_layout=False
        )
    if name in workloads.DEFORM:
        tensors = [torch.from_numpy(array) for array in deform.arrays_of(name)]
        return Subject(deform.convolution_of(ops), tensors, maps=3)
    if name in workloads.PYRAMID:
        maps, rois, scales = workloads.pyramid(name)
        tensors = [torch.from_numpy(array) for array in (*maps, rois)]
        return Subject(pyramid.pooling_of(ops, scales), tensors, maps=len(maps))
    if name in roi.TARGETS:
        op, features, rois, arguments = workloads.roi(name)
        function = functools.partial(getattr(ops, op), **arguments)
        return Subject(function, [torch.from_numpy(features), torch.from_numpy(rois)], maps=1)
    run: Any = FAMILY_OF[name].races(name)[0].from_torch  # As `torch_run` makes it.
    return Subject(functools.partial(run.func, **run.keywords), [*run.args])


def with_threads(count: int, run: Run) -> Run:
    def limited() -> object:
        before = torch.get_num_threads()
        torch.set_num_threads(count)
        try:
            return run()
        finally:
            torch.set_num_threads(before)

    return limited


def resident_megabytes(field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def in_fresh_process(function: Callable[..., Any], *args: Any) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        return fresh.submit(function, *args).result()


def _megabytes_beyond_result(name: str) -> float:
    run = subject_of(name).run()
    ctypes.CDLL(None).malloc_trim(0)  # Or the kernel would reuse freed pages unseen.
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before = resident_megabytes("VmRSS")
    result: Any = run()
    return (
        resident_megabytes("VmHWM")
        - before
        - sum(x.nbytes for x in jax.tree.leaves(result)) / 2**20
    )


def workload_figures(name: str, rounds: int) -> Iterator[Figure]:
    subject = subject_of(name)
    runs = {"plain": subject.run()}
    if subject.maps and subject.has_layout:
        runs["NHWC"] = subject.run(lambda x: x.movedim(1, -1).contiguous().movedim(-1, 1))
    if subject.maps:
        runs["float16"] = subject.run(torch.Tensor.half)
        runs["bfloat16"] = subject.run(torch.Tensor.bfloat16)
    if subject.threaded:
        runs |= {"one": with_threads(1, subject.run()), "two": with_threads(2, subject.run())}
    ms = median_ms(runs, rounds)
    if "NHWC" in ms:
        yield Figure(name, "NHWC / NCHW", ms["NHWC"] / ms["plain"], 1)
    if subject.maps:
        yield Figure(name, "half / float32", max(ms["float16"], ms["bfloat16"]) / ms["plain"], 1.2)
    if subject.threaded and ms["one"] > 5:
        yield Figure(name, "2 threads / 1", ms["two"] / ms["one"], 1 / 1.6)
    extra = in_fresh_process(_megabytes_beyond_result, name)
    yield Figure(name, "extra MB", max(extra, 0), subject.tensors[0].nbytes / 2**20 + 16)

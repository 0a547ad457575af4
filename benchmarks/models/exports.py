"""Exported operators in ONNX Runtime, beside the bare standard node where there is one."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch

from benchmarks.harness.peers import onnxruntime_run
from benchmarks.harness.race import agree
from benchmarks.harness.timing import median_ms
from benchmarks.operators import deform, nms, products, roi
from benchmarks.shapes.properties import subject_of

# workload: (its node, the module with its bare peer, which tensors are weights)
EXPORTS: dict[str, tuple[str, Any, tuple[int, ...]]] = {
    "align_box_head": ("RoiAlign", roi, ()),
    "align_adaptive": ("RoiAlign", roi, ()),
    "pool_vgg": ("MaxRoiPool", roi, ()),
    "dcn_res3": ("DeformConv", deform, (3, 4)),
    "nms_rpn": ("NonMaxSuppression", nms, ()),
    "nms_classes": ("NonMaxSuppression", nms, ()),
    "mm_bert": ("MatMulInteger", products, (1,)),
    "conv_res2": ("ConvInteger", products, (1,)),
    "fpn_box_head": ("", None, ()),
    "ps_align_rfcn": ("", None, ()),
    "ps_pool_rfcn": ("", None, ()),
}


@dataclass
class Timing:
    workload: str
    node: str
    ms: float
    bare_ms: float | None


class _Layer(torch.nn.Module):
    def __init__(self, name: str, weights: tuple[int, ...]) -> None:
        super().__init__()
        subject = subject_of(name)
        self.function, self.weights = subject.function, {i: subject.tensors[i] for i in weights}
        self.inputs = {f"x{i}": t for i, t in enumerate(subject.tensors) if i not in weights}

    def forward(self, *inputs: torch.Tensor) -> torch.Tensor:
        return self.function(*inputs, *self.weights.values())


def timings(rounds: int) -> Iterator[Timing]:
    from torch_bridge.onnx import export

    for name, (node, family, weights) in EXPORTS.items():
        layer = _Layer(name, weights).eval()
        tensors = tuple(layer.inputs.values())
        model = export(layer, tensors, input_names=list(layer.inputs)).model_proto
        arrays = {label: tensor.numpy() for label, tensor in layer.inputs.items()}
        runs = {"exported": onnxruntime_run(model.SerializeToString(), arrays)}
        if not agree([runs["exported"]()], [layer(*tensors)]):
            raise AssertionError(f"{name}: the exported model differs from eager")
        if family:
            runs["bare"] = family.races(name)[0].peers["onnxruntime"]()
        ms = median_ms(runs, rounds)
        yield Timing(name, node, ms["exported"], ms.get("bare"))

"""Exported models in each runtime, as standard ONNX and with our kernels, beside eager PyTorch.

python -m benchmarks.models.runtimes
"""

import argparse
import contextlib
import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

import torch_bridge
import xla_ops
from benchmarks.harness import peers  # noqa: F401  (it turns OpenVINO's telemetry off)
from benchmarks.harness.timing import Run, median_ms
from benchmarks.models.detectors import HEIGHT, WIDTH
from benchmarks.shapes.properties import subject_of
from torch_bridge import ops

OPERATORS = ("align_box_head", "fpn_box_head", "attn_encoder", "dcn_res3", "nms_rpn", "nms_small")


class _Function(nn.Module):
    def __init__(self, function: Callable[..., Any], *parts: nn.Module) -> None:
        super().__init__()
        self.function, self.parts = function, nn.ModuleList(parts)

    def forward(self, *tensors: Tensor) -> Any:
        return self.function(*tensors)


def _calibrated(model: nn.Module, *inputs: object) -> Any:
    """Gives the norm layers the statistics that inference needs."""
    norms = [layer for layer in model.eval().modules() if isinstance(layer, nn.BatchNorm2d)]
    for layer in norms:
        layer.train().momentum = 1
    model(*inputs)
    return model.eval()


def _from_transformers(family: str, *stages: int) -> Callable[[Tensor], nn.Module]:
    def make(images: Tensor) -> nn.Module:
        import transformers

        backbone = transformers.ResNetConfig(out_features=[f"stage{stage}" for stage in stages])
        settings = {"backbone_config": backbone} if stages else {}
        config = getattr(transformers, f"{family}Config")(num_labels=80, **settings)
        model = _calibrated(getattr(transformers, f"{family}ForObjectDetection")(config), images)
        return _Function(lambda x: model(x, return_dict=True).to_tuple()[:2], model)

    return make


def _mask_rcnn(images: Tensor) -> nn.Module:
    """torchvision's does not export to standard ONNX as it is."""
    from torchvision.models import get_model

    settings = dict(weights_backbone=None, min_size=HEIGHT, box_score_thresh=0.012)
    model = _calibrated(get_model("maskrcnn_resnet50_fpn", **settings), [*images])
    whole: Any = torch_bridge.fixed_shape(model)
    whole.stock = lambda: model([*images])
    return whole


def _yolo(images: Tensor) -> nn.Module:
    """With the settings of its validation. Its own NMS does not export to standard ONNX."""
    os.environ["YOLO_OFFLINE"] = "1"
    from ultralytics.nn.tasks import DetectionModel
    from ultralytics.utils.nms import non_max_suppression

    model = DetectionModel("yolo11n.yaml", verbose=False)
    for head in model.model[-1].cv3:  # Fresh heads score everything alike, under the threshold.
        nn.init.normal_(head[-1].bias, -10, 2)
    model = _calibrated(model, images).fuse(verbose=False)

    def detect(images: Tensor) -> tuple[Tensor, ...]:
        centres, sides, scores = model(images)[0].mT.split([2, 2, 80], 2)
        boxes = torch.cat([centres - sides / 2, centres + sides / 2], 2)
        limits: Any = dict(score_threshold=0.001, max_output_size=300, multi_label=True)
        return tuple(ops.multiclass_nms(boxes, scores, 0.7, **limits))

    whole: Any = _Function(detect, model)
    whole.stock = lambda: non_max_suppression(model(images), 0.001, 0.7, multi_label=True)
    return whole


MODELS: dict[str, Callable[[Tensor], nn.Module]] = {
    "Deformable DETR": _from_transformers("DeformableDetr", 2, 3, 4),
    "RT-DETRv2": _from_transformers("RTDetrV2"),
    "Mask R-CNN": _mask_rcnn,
    # Last, since importing Ultralytics changes settings of PyTorch.
    "YOLO11n": _yolo,
}


def in_onnxruntime(path: Path, tensors: Sequence[Tensor], threads: int) -> Run:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    options.register_custom_ops_library(xla_ops.runtime_library("onnxruntime"))
    session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    arrays = {i.name: x.numpy() for i, x in zip(session.get_inputs(), tensors, strict=True)}
    return lambda: session.run(None, arrays)


def in_openvino(precision: str, path: Path, tensors: Sequence[Tensor], threads: int) -> Run:
    import openvino

    core = openvino.Core()
    core.add_extension(xla_ops.runtime_library("openvino"))
    if precision == "bf16" and "BF16" not in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES"):
        raise RuntimeError("this processor has no bfloat16")
    options = {
        "INFERENCE_NUM_THREADS": threads,
        "INFERENCE_PRECISION_HINT": precision,
        # It would pin the calling thread, and so every contender, to one core.
        "ENABLE_CPU_PINNING": False,
    }
    request = core.compile_model(path, "CPU", options).create_infer_request()
    arrays = [x.numpy() for x in tensors]
    return lambda: request.infer(arrays, share_inputs=True, share_outputs=True).to_tuple()


def in_libtorch(model: nn.Module, tensors: Sequence[Tensor], path: Path) -> Run:
    torch.ops.load_library(xla_ops.runtime_library("libtorch"))
    torch_bridge.libtorch.export(model, (*tensors,), path, inductor_configs={"freezing": True})
    package = torch._inductor.aoti_load_package(str(path)).loader
    return lambda: package.run([*tensors])


ONNX_RUNTIMES: dict[str, Callable[[Path, Sequence[Tensor], int], Run]] = {
    "ONNX Runtime": in_onnxruntime,
    "OpenVINO, float32": partial(in_openvino, "f32"),
    "OpenVINO, bfloat16": partial(in_openvino, "bf16"),
}


@contextlib.contextmanager
def _or_left_out(what: str) -> Iterator[None]:
    try:
        yield
    except (ImportError, RuntimeError) as error:
        print(f"{what} is left out: {str(error)[:300]}", flush=True)


def _row(*cells: object) -> None:
    print("", *cells, "", sep=" | ", flush=True)


def time_model(name: str, folder: Path, options: argparse.Namespace) -> None:
    torch.manual_seed(0)
    images = torch.rand(1, 3, HEIGHT, WIDTH)
    model: Any = MODELS[name](images).eval()
    stock = getattr(model, "stock", partial(model, images))
    torch.set_num_threads(options.threads)

    def accelerated() -> object:
        with torch_bridge.accelerate():
            return stock()

    def compare(runtime: str, standard: Run, ours: Run) -> None:
        standard(), ours()
        ms = median_ms({"standard": standard, "ours": ours}, options.rounds, most_seconds=10)
        _row(
            name, runtime, *(f"{x:.1f}" for x in ms.values()), f"{ms['standard'] / ms['ours']:.2f}"
        )

    compare("eager PyTorch", stock, accelerated)
    paths = folder / "standard.onnx", folder / "kernels.onnx"
    for path, kernels in zip(paths, (False, True), strict=True):
        torch_bridge.onnx.export(model, (images,), path, kernels=kernels)
    for runtime, load in ONNX_RUNTIMES.items():
        with _or_left_out(f"{name} in {runtime}"):
            compare(runtime, *(load(path, [images], options.threads) for path in paths))
    if options.libtorch:
        with _or_left_out(f"{name} in libtorch"):
            run = in_libtorch(model, [images], folder / "model.pt2")
            _row(name, "libtorch", "", f"{median_ms({'': run}, options.rounds, 10)['']:.1f}", "")


def time_operator(name: str, folder: Path, options: argparse.Namespace) -> None:
    subject, path = subject_of(name), folder / "operator.onnx"
    layer, tensors = _Function(subject.function).eval(), subject.tensors
    torch_bridge.onnx.export(layer, (*tensors,), path, kernels=True)
    runs = {
        "PyTorch": subject.run(),
        "ONNX Runtime": in_onnxruntime(path, tensors, options.threads),
        "OpenVINO": in_openvino("f32", path, tensors, options.threads),
    }
    if options.libtorch:
        runs["libtorch"] = in_libtorch(layer, tensors, folder / f"{name}.pt2")
    _row(name, *(f"{ms:.3f}" for ms in median_ms(runs, options.rounds).values()))


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.models.runtimes", description=__doc__
    )
    parser.add_argument("prefixes", nargs="*", help="run only the models and workloads named so")
    parser.add_argument("--rounds", type=int, default=5, help="turns for each contender")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--libtorch", action="store_true", help="it takes minutes to compile")
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    runtimes = "PyTorch", "ONNX Runtime", "OpenVINO", *["libtorch"] * options.libtorch
    tables = (
        (OPERATORS, time_operator, ("workload", *(f"{name}, ms" for name in runtimes))),
        (MODELS, time_model, ("model", "runtime", "standard, ms", "our kernels, ms", "gain")),
    )
    for names, time, heading in tables:
        print()
        _row(*heading)
        for name in names:
            if name.startswith(tuple(options.prefixes) or ""):
                with tempfile.TemporaryDirectory() as folder, _or_left_out(name):
                    time(name, Path(folder), options)


if __name__ == "__main__":
    main()

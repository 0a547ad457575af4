"""Our kernels in libtorch, ONNX Runtime and OpenVINO. tests/released has every operator in each."""

import ctypes
import functools
import itertools
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jaxlib
import numpy as np
import onnx
import pytest
import torch
import torchvision
from accelerate.test_transformers import MODELS
from jaxlib import lapack
from support.detectors import photographs, small_detector
from support.models import unsettled
from support.operators import operator_named
from support.runtimes import LOADERS, in_openvino, library_for, outcome_of, without_our_package
from support.torch_calls import Model, dynamic_shapes, tensors_of
from torch.utils._pytree import tree_leaves

import torch_bridge
from torch_bridge import ops
from torch_bridge._core.node import NODE
from xla_ops import extend

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")
assert_equal = functools.partial(torch.testing.assert_close, rtol=0, atol=0, equal_nan=True)
each_runtime = pytest.mark.parametrize("runtime", LOADERS)
each_for_onnx = pytest.mark.parametrize("runtime", ["onnxruntime", "openvino"])


def exported(runtime, folder, function, *examples):
    model = function if isinstance(function, Model) else Model(function)
    shapes = dynamic_shapes(*examples) if examples[1:] else None
    if runtime == "libtorch":
        return torch_bridge.libtorch.export(
            model, (examples[0],), folder / "model.pt2", dynamic_shapes=shapes
        )
    path = folder / "model.onnx"
    torch_bridge.onnx.export(model, (examples[0],), path, kernels=True, dynamic_shapes=shapes)
    return path


def targets_in(path):
    nodes = (node for node in onnx.load(path).graph.node if node.domain)
    return [a.s.decode() for node in nodes for a in node.attribute if a.name == "target"]


def loaded(runtime, path, **options):
    return LOADERS[runtime](library_for(runtime), path, **options)


def scene(count, side=16):
    rng = torch.Generator().manual_seed(count)
    boxes = torch.rand(count, 2, 2, generator=rng).cumsum(1).flatten(1) * side / 2
    maps, scores = torch.rand(1, 32, side, side, generator=rng), torch.rand(count, generator=rng)
    return [maps, boxes, scores, torch.zeros(1)]


def detect(maps, boxes, scores, image):
    kept = boxes[torchvision.ops.nms(boxes, scores, 0.5)]
    rois = torch.cat([image.expand(kept.shape[0], 1), kept], 1)
    return torchvision.ops.roi_align(maps, rois, 7, 1.0, 2)


@pytest.fixture(scope="module")
def detector(tmp_path_factory):
    """A stock model's file, by runtime."""

    @functools.cache
    def export(runtime):
        return exported(runtime, tmp_path_factory.mktemp(runtime), detect, scene(9), scene(20, 24))

    return lambda runtime: export("onnxruntime" if runtime == "openvino" else runtime)


@pytest.mark.ci
@each_runtime
def test_a_stock_model_and_its_bad_calls(runtime, detector, tmp_path, capfd):
    """The library is a copy, as it would be on another machine."""
    library = Path(library_for(runtime))
    for file in (library, library.with_name("libxla_ops.so")):
        shutil.copy(file, tmp_path)
    maps, boxes, scores, image = scene(30)
    bad = [[maps, boxes, scores, image + 1], [maps[:, :, :0, :0], boxes, scores, image]]
    good = [scene(0), scene(1), scene(300, 40)]
    calls = [[x.clone() for x in call] for call in bad + good]
    found = without_our_package(runtime, tmp_path / library.name, detector(runtime), calls)
    printed = capfd.readouterr().err if torch.__version__ < "2.12" else ""  # It prints the cause.
    assert "has batch index 1" in found[0] + printed
    assert "xla_ops_roi_align_v1" in found[1] + printed
    with torch_bridge.accelerate():
        assert_equal(found[2:], [[detect(*inputs)] for inputs in good])


@pytest.mark.ci
def test_a_package_refuses_inputs_that_it_would_misread(detector, capfd):
    run, (maps, boxes, scores, image) = loaded("libtorch", detector("libtorch")), scene(30)
    for inputs, words in [
        ([maps.mT, boxes, scores], "input 0 must lie in memory"),
        ([maps, boxes, boxes[:, 0]], "input 2 must lie in memory"),
        ([maps, boxes.double(), scores], "input 1 must be float32"),
        ([maps[:, :9], boxes, scores], "input 0 must have its example's shape"),
        ([maps[0], boxes, scores], "input 0 must have its example's shape"),
        ([maps, boxes, scores[:9]], "input [12] must have its example's shape"),
    ]:
        assert re.search(words, outcome_of(run, *inputs, image) + capfd.readouterr().err)
    # The stride of an axis of one element does not matter.
    assert_equal(run(maps, boxes, scores, torch.zeros(3)[::3]), run(maps, boxes, scores, image))


@pytest.mark.ci
@each_runtime
def test_a_missing_library_is_named(runtime, detector):
    (message,) = without_our_package(runtime, "", detector(runtime), [scene(3)])
    assert re.search("needs.xla_ops.runtime_library", message)


@pytest.mark.ci
@each_for_onnx
def test_the_threads_are_the_runtimes_own(runtime, detector):
    inputs = scene(2000, 64)
    with torch_bridge.accelerate():
        expected = [detect(*inputs)]
    for threads in (1, 3):
        run = loaded(runtime, detector(runtime), threads=threads)
        assert_equal(run(*inputs), expected)
        before = {*os.listdir("/proc/self/task")}
        assert_equal(run(*inputs), expected)
        assert {*os.listdir("/proc/self/task")} <= before
        with ThreadPoolExecutor(4) as callers:
            assert_equal([*callers.map(run, *([x] * 8 for x in inputs))], [expected] * 8)


DAMAGE = [
    ("xla_ops_nms_v1", "xla_ops_nms_v99", "has no target xla_ops_nms_v99"),
    ("result type", "result later=1 type", "later release"),
    ("result type=int64 shape=?", "result type=int64 shape=3", "must have 2 inputs"),
    ("shape=?,32,7,7", "shape=?,32,7,7,9223372036854775807", "."),
    ("shape=?,32,7,7", "shape=?,31,7,7", "."),
    ("operand type=float32;", "", "must have"),
    ("operand type=float32;", "operand type=float32 order=0,0;", "damaged"),
    ("operand type=float32;", "operand type=float32 order=2,1,0;", "layout"),
    ("result type=float32", "result alias=7 type=float32", "damaged"),
    ("name=iou_threshold", "name=other", "threshold"),
    ("bytes=0", "bytes=z", "damaged"),
    ("operand", "foreign namespace=a library=libc.so.6 symbol=abort;operand", "XLA_OPS_LIBRARIES"),
]


@pytest.mark.ci
@each_for_onnx
def test_a_damaged_node_is_an_error(runtime, detector, tmp_path):
    for old, new, message in DAMAGE:
        model = onnx.load(detector(runtime))
        for attribute in (a for node in model.graph.node if node.domain for a in node.attribute):
            attribute.s = attribute.s.replace(old.encode(), new.encode(), 1)
        onnx.save(model, tmp_path / "damaged.onnx")
        outcome = outcome_of(lambda: loaded(runtime, tmp_path / "damaged.onnx")(*scene(9)))
        assert isinstance(outcome, str) and re.search(message, outcome), (new, outcome)


def in_other_process(function, *args):
    """Loading libtorch's library cannot be undone."""
    code = f"import test_runtimes; test_runtimes.{function.__name__}(*{args!r})"
    search = os.pathsep.join([str(ROOT / "tests"), *sys.path])
    subprocess.run(
        [sys.executable, "-c", code], check=True, env=os.environ | {"PYTHONPATH": search}
    )


def call_the_library_directly(library):
    torch.ops.load_library(library)
    boxes, scores = scene(9)[1:3]
    text = "operand type=float32;operand type=float32;result type=int64 shape=?;result type=int64"
    text += (
        f" shape=;scalar name=iou_threshold type=float64 bytes={np.float64(0.5).tobytes().hex()}"
    )

    def call(operands, sizes):
        return NODE(operands, sizes, "xla_ops_nms_v1", text)

    assert_equal(
        call([boxes.mT.contiguous().mT, scores], [9]), [*ops.padded_nms(boxes, scores, 0.5)]
    )
    for operands, sizes, message in [
        ([boxes, scores[1:]], [9], "scores"),
        ([boxes, scores.double()], [9], "exported for float32"),
        ([boxes], [9], "2 operands"),
        ([boxes, scores], [], "needs 1 sizes"),
        ([boxes, scores], [-1], "cannot have a result"),
    ]:
        with pytest.raises((ValueError, RuntimeError), match=message):
            call(operands, sizes)
    op = operator_named("roi_align")
    for function, tensors in [(solve, TRIANGULAR), (op.torch, tensors_of(op, dtype="float32"))]:
        tensors = [x.bfloat16() if function is op.torch else x for x in tensors]
        program = torch.export.export(Model(function), (tensors,))
        with torch_bridge._deploy.with_kernels(torch_bridge._core.as_node.ForLibtorch()):
            assert_equal(program.run_decompositions({}).module()(tensors), function(*tensors))


@pytest.mark.rest
def test_libtorchs_library_beside_our_package():
    """They load in either order."""
    library = library_for("libtorch")
    in_other_process(call_the_library_directly, library)
    code = f"import torch; torch.ops.load_library({library!r}); import torch_bridge"
    assert not subprocess.run([sys.executable, "-c", code], check=True, capture_output=True).stderr


def of_many_types(maps, boxes, scores, classes, masks):
    return (
        ops.roi_align(maps.half(), [boxes], 3),
        ops.roi_align(maps.double(), [boxes.double()], 3).float(),
        ops.batched_nms(boxes, scores, classes, 0.1),
        ops.batched_nms(boxes, scores, classes.long(), 0.1),
        ops.padded_nms(boxes, scores, 0.1, valid=scores > 0.3).indices,
        ops.mask_iou(masks, masks),
        ops.paste_masks(maps[0, :20, None], boxes, (9, 11), threshold=0.5),
    )


@pytest.mark.ci
@each_for_onnx
def test_types(runtime, tmp_path):
    inputs = [*scene(20)[:3], torch.tensor([0.0, -0.0, 1.5, 1.0]).repeat(5)]
    inputs.append(inputs[0][0, :4] > 0.5)
    inputs[0] = inputs[0].half().float()  # OpenVINO drops a cast to a half type.
    run = loaded(runtime, exported(runtime, tmp_path, of_many_types, inputs))
    assert_equal(run(*inputs), [*of_many_types(*inputs)])


@pytest.mark.ci
def test_bfloat16_leaves_coordinates_alone(tmp_path):
    mix = torch.eye(32)

    def function(maps, boxes):
        return ops.roi_align(maps, [boxes + 0.25], 2, 1.0, 2).movedim(1, 3) @ mix

    inputs = [torch.rand(1, 32, 4, 900), torch.tensor([[800.3, 0, 803.1, 3]])]
    path = exported("openvino", tmp_path, function, inputs)
    (found,) = in_openvino(library_for("openvino"), path, precision=None)(*inputs)
    torch.testing.assert_close(found, function(*inputs), rtol=0.02, atol=0.02)


_target = lapack.prepare_lapack_call("trsm_ffi", np.float32)
TRIANGULAR = [torch.eye(3) + torch.arange(9.0).view(3, 3).tril(), torch.arange(6.0).view(3, 2)]


@extend.define(
    "test_runtimes::solve",
    {"cpu": next(h for n, h, _ in lapack.registrations()["cpu"] if n == _target)},
    input_layouts=[(1, 0), (1, 0)],
    output_layouts=[(1, 0)],
    input_output_aliases={1: 0},
)
def solve(
    a, b, *, side: np.uint8 = 76, uplo: np.uint8 = 76, trans_x: np.uint8 = 78, diag: np.uint8 = 78
):
    return b


@pytest.mark.ci
@each_for_onnx
def test_a_capsule_with_layouts_and_an_alias(runtime, tmp_path):
    path = exported(runtime, tmp_path, solve, TRIANGULAR)
    expected = torch.linalg.solve_triangular(*TRIANGULAR, upper=False)
    torch.testing.assert_close(loaded(runtime, path)(*TRIANGULAR), [expected])


@pytest.fixture(scope="module")
def rms_norm(tmp_path_factory):
    """The operator of examples/own_operator, and its library."""
    path = tmp_path_factory.mktemp("own") / "kernels.so"
    source = ROOT / "examples/own_operator/kernels/cpu.cc"
    options = "-std=c++17", "-shared", "-fPIC", "-w", f"-I{jaxlib.__path__[0]}/include"
    subprocess.run([os.environ.get("CXX", "c++"), *options, source, "-o", path], check=True)

    @extend.define("test_runtimes::rms_norm", {"cpu": ctypes.CDLL(path).forward_cpu})
    def operator(x, weight, *, eps: np.float32 = 0.1):
        return x

    return operator, path


@pytest.mark.cases(quick=0, ci=["onnxruntime"])
@each_runtime
def test_another_packages_operator(runtime, rms_norm, tmp_path):
    operator, file = rms_norm
    calls = [[torch.rand(rows, 5), torch.rand(5)] for rows in (3, 8, 0)]
    run = functools.partial(
        without_our_package,
        runtime,
        library_for(runtime),
        exported(runtime, tmp_path, operator, *calls[:2]),
        calls,
    )
    found = run(XLA_OPS_LIBRARIES=f"other=/no/such.so:test_runtimes={file}")
    assert_equal(found, [[operator(*inputs)] for inputs in calls])
    assert "XLA_OPS_LIBRARIES=test_runtimes=/path/to/kernels.so" in run()[0]


@pytest.mark.cases(quick=0, ci=["deformable_detr"])
@pytest.mark.parametrize("name", ["deformable_detr", "rt_detr_v2", "d_fine"])
def test_what_accelerate_serves_in_transformers(name, tmp_path):
    torch.manual_seed(0)
    model, images = unsettled(MODELS[name]()).eval(), torch.randn(1, 3, 64, 96)
    # Or all pixels score alike, and each runtime chooses other queries among them.
    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.reset_parameters()
            layer.train().momentum = 1
    model(images), model.eval()
    wrapper = Model(lambda x: model(x).to_tuple()[:2])
    wrapper.model, path = model, tmp_path / "model.onnx"
    torch_bridge.onnx.export(wrapper, ([images],), path, kernels=True)
    assert {*targets_in(path)} == {"xla_ops_ms_deform_attn_v1"}
    assert "GridSample" not in [node.op_type for node in onnx.load(path).graph.node]
    expected = [x.detach() for x in tree_leaves(wrapper([images]))]
    for runtime in ("openvino", "onnxruntime"):
        torch.testing.assert_close(loaded(runtime, path)(images), expected, rtol=1e-3, atol=1e-3)


@pytest.mark.cases(quick=0, ci=["openvino"])
@pytest.mark.parametrize("runtime", ["libtorch", "openvino"])
def test_torchvisions_threshold_and_layout(runtime, tmp_path):
    """An IoU of 3/10 in float32 is above its threshold of 0.3, and its results are contiguous."""

    def function(maps, boxes, scores):
        pooled = torchvision.ops.roi_align(maps, [boxes], 2, 1.0, 2)
        return torchvision.ops.nms(boxes, scores, 0.3), pooled.view(2, -1)

    maps = torch.rand(1, 3, 9, 9).contiguous(memory_format=torch.channels_last)
    inputs = [maps, torch.tensor([[0.0, 0, 10, 1], [0, 0, 3, 1]]), torch.tensor([2.0, 1])]
    path = exported(runtime, tmp_path, function, inputs)
    (found,) = without_our_package(runtime, library_for(runtime), path, [inputs])
    torch.testing.assert_close(found, [*function(*inputs)])


@pytest.mark.cases(quick=0, ci=["onnxruntime-MaskRCNN"])
@pytest.mark.parametrize("kind", ["MaskRCNN", "FasterRCNN", "RetinaNet", "FCOS", "SSD"])
@each_runtime
def test_torchvisions_detectors_as_they_are(runtime, kind, tmp_path):
    model, pictures = small_detector(kind).eval(), photographs()

    def function(picture, least):
        getattr(model, "roi_heads", model).score_thresh = least
        return tree_leaves(model([picture]))

    wrapper = Model(function)
    wrapper.model = model
    calls = [
        [x, torch.tensor([least])] for x, least in zip(pictures, [0.1, 0.3, 2.0], strict=False)
    ]
    path = exported(runtime, tmp_path, wrapper, [pictures[3], torch.tensor([0.1])])
    with torch.no_grad():
        expected = [*map(wrapper, calls)]
    assert len(expected[0][0]) > 1 and len(expected[2][0]) == 0
    found = without_our_package(runtime, library_for(runtime), path, calls)
    torch.testing.assert_close(found, expected, rtol=1e-3, atol=1e-3)


@pytest.mark.cases(quick=0, ci=["openvino-options0"])
@pytest.mark.parametrize("options", [{}, dict(multi_label=True, classes=[1], max_det=7, nc=2)])
@each_runtime
def test_ultralytics_nms(runtime, options, tmp_path, monkeypatch):
    monkeypatch.setenv("YOLO_OFFLINE", "1")
    stock = pytest.importorskip("ultralytics.utils.nms").non_max_suppression

    def function(table):
        return stock(table.clone(), 0.6, 0.3, **options)

    torch.manual_seed(0)
    calls = [[torch.rand(2, 7, count)] for count in (50, 80, 30)]
    calls[2][0][1, 4:] = 0
    path = exported(runtime, tmp_path, function, *calls[:2])
    found = without_our_package(runtime, library_for(runtime), path, calls)
    torch.testing.assert_close(found, [function(*inputs) for inputs in calls])


@pytest.mark.cases(quick=0, ci=["attention", "points"])
@pytest.mark.parametrize("kind", ["attention", "points", "nms"])
def test_mmcv_keeps_our_kernels_at_other_sizes(kind, tmp_path):
    """Its attention asserts on a tensor, so that Dynamo records it."""
    pytest.importorskip("mmcv")
    with torch_bridge.accelerate():
        from mmcv import ops as mmcv

        layer = mmcv.MultiScaleDeformableAttention(16, 2, 2, 2, batch_first=True).eval()

        def attention(query, points, shapes):
            return layer(query, reference_points=points, spatial_shapes=shapes)

        def points(cloud):
            taken = mmcv.furthest_point_sample(cloud, 4)
            centres = mmcv.gather_points(cloud.mT.contiguous(), taken).mT.contiguous()
            return mmcv.QueryAndGroup(0.4, 3)(cloud, centres)

        def nms(boxes, scores):
            return mmcv.nms(boxes, scores, 0.5, score_threshold=0.3)[0]

        levels = torch.tensor([[4, 4], [2, 2]])
        function, make = {
            "attention": (
                attention,
                lambda n: [torch.rand(n, 20, 16), torch.rand(n, 20, 2, 2), levels],
            ),
            "points": (points, lambda n: [torch.rand(n, 30, 3)]),
            "nms": (nms, lambda n: scene(4 * n)[1:3]),
        }[kind]
        model = Model(function)
        model.layer = layer
        path, inputs = exported("onnxruntime", tmp_path, model, make(2), make(5)), make(7)
        assert targets_in(path)
        torch.testing.assert_close(loaded("onnxruntime", path)(*inputs), [function(*inputs)])


@pytest.mark.rest
def test_a_convolution_of_the_boxes_that_are_kept(tmp_path):
    """AOTInductor alone gets it wrong."""
    head = torch.nn.Sequential(torch.nn.Conv2d(32, 8, 3), torch.nn.ReLU(), torch.nn.Conv2d(8, 8, 3))
    model = Model(lambda *inputs: head(detect(*inputs)).sigmoid())
    model.head = head
    run = LOADERS["libtorch"](None, exported("libtorch", tmp_path, model, scene(9)))
    torch.testing.assert_close(run(*scene(9)), [model(scene(9))])


@pytest.mark.ci
def test_arithmetic_on_points_is_broadcast_in_long_runs(tmp_path):
    def function(value, centres, offsets, weights):
        locations = centres + offsets / torch.tensor([[[4.0, 2]], [[2, 1]]])
        return ops.ms_deform_attn(value, [(2, 4), (1, 2)], locations, weights)

    def inputs(queries):
        shapes = (10, 8, 4), (queries, 1, 2, 1, 2), (queries, 8, 2, 4, 2), (queries, 8, 2, 4)
        return [torch.rand(1, *shape) for shape in shapes]

    path = exported("onnxruntime", tmp_path, function, inputs(3), inputs(5))
    assert "Expand" in [node.op_type for node in onnx.load(path).graph.node]
    for runtime, tensors in itertools.product(("openvino", "onnxruntime"), map(inputs, (0, 1, 7))):
        assert_equal(loaded(runtime, path)(*tensors), [function(*tensors)])


@pytest.mark.ci
def test_pytorchs_grid_sample(tmp_path):
    def function(maps, grid):
        return torch.nn.functional.grid_sample(maps, grid, align_corners=False)

    inputs = [torch.rand(1, 32, 9, 9), torch.rand(1, 40, 40, 2) * 2 - 1]
    path = exported("onnxruntime", tmp_path, function, inputs)
    assert targets_in(path) == ["xla_ops_grid_sample_v1"]
    assert_equal(loaded("openvino", path)(*inputs), [ops.grid_sample(*inputs)])


@pytest.mark.rest
def test_the_program_in_cpp(tmp_path):
    """The export prints what eager PyTorch finds, and the program what the package does."""
    settings = f"OUT={tmp_path}", f"PYTHON={sys.executable}", "ARGS=--untrained"
    search = os.pathsep.join(map(os.path.abspath, sys.path))
    printed = subprocess.check_output(
        ["make", "--silent", "-C", ROOT / "examples/deploy", *settings],
        env=os.environ | {"PYTHONPATH": search},
        text=True,
    )
    rows = [
        re.findall(r"[\d.]+", line) for line in printed.splitlines() if line.startswith("label")
    ]
    eager, compiled = np.array(rows, float).reshape(2, -1, 6)
    assert len(eager) > 1
    np.testing.assert_allclose(compiled[:, :2], eager[:, :2], atol=0.002)
    np.testing.assert_allclose(compiled[:, 2:], eager[:, 2:], atol=0.11)
    needed = subprocess.check_output(
        ["ldd", tmp_path / "detect", library_for("libtorch")], text=True
    )
    assert not re.search(r"lib(torch_)?python|jaxlib", needed)


@pytest.mark.rest
def test_the_manuals_examples(tmp_path, monkeypatch):
    """test_docs.py leaves them, since they need headers."""
    library_for("onnxruntime")
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/deploying.md").read_text(), re.S)
    exec("".join(examples), names := {})
    assert_equal([*map(torch.tensor, names["pooled"])], [names["model"](*names["inputs"])])

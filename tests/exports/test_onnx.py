"""Each export is checked, holds standard nodes alone, and runs in each runtime as eager does."""

import contextlib
import functools
import math

import numpy as np
import pytest
import torch
import torchvision
from support.data import normal, random_integers, random_rois
from support.exports import RUNTIMES, Runtimes, check_onnx
from support.operators import each_operator
from support.torch_calls import Model, tensors_of

import torch_bridge.onnx
from benchmarks.operators import workloads
from torch_bridge import decomp, ops, out_dtype
from torch_bridge.onnx import _exporter_private as exporter

aten = torch.ops.aten
NOT_FINITE = [math.nan, math.inf, -math.inf]
pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")


@pytest.fixture
def check(tmp_path):
    return functools.partial(check_onnx, tmp_path)


STANDARD_NODES = {
    "roi_align": "RoiAlign",
    "multiscale_roi_align": "RoiAlign",
    "roi_pool": "MaxRoiPool",
    "deform_conv2d": "DeformConv",
    "ms_deform_attn": "GridSample",
    "nms": "NonMaxSuppression",
    "batched_nms": "NonMaxSuppression",
    "padded_nms": "NonMaxSuppression",
    "out_dtype-mm": "MatMulInteger",
    "out_dtype-linear": "MatMulInteger",
    "out_dtype-conv2d": "ConvInteger",
}


@pytest.mark.cases(quick=["roi_align", "padded_nms"], ci=4)
@each_operator()
def test_every_operator_on_other_sizes(check, op):
    inputs = [tensors_of(op, images=n, size=size, dtype="float32") for n, size in [(3, 7), (2, 9)]]
    between = tensors_of(op, images=3, size=9, dtype="float32")
    # With no boxes or columns, and with no images.
    for full in inputs[:2]:
        pairs = zip(full, between, strict=True)
        empty = [
            a[*(slice(None if m == n else 0) for m, n in zip(a.shape, b.shape, strict=True))]
            for a, b in pairs
        ]
        with contextlib.suppress(ValueError):  # A map must have pixels.
            op.torch(*empty)
            inputs.append(empty)
    types = check(op.torch, *inputs, inputs[0])
    listed = STANDARD_NODES.get(op.name, STANDARD_NODES.get(op.name.partition("-")[0]))
    if node := op.onnx_node or listed:
        assert node in types and "Loop" not in types


def scene(count, dtype=np.float32):
    """With inverted and empty boxes, padding, and boxes that give NaN."""
    rng, shape = np.random.default_rng(count), (2, 12, 11, 13)
    rois = random_rois(rng, count, shape, 0.5)
    if count > 20:
        rois[:4, 0], rois[4:7, 2] = [-1, -1, 0.5, 1.5], [np.nan, np.inf, 1e30]
        rois[1, 1], rois[7, 3], rois[8, 4] = np.nan, rois[7, 1], rois[8, 2]
    return normal(rng, shape, dtype) - 1, rois


POOLINGS = {
    "roi_align": dict(),
    "roi_align aligned": dict(aligned=True),
    "roi_align aligned twice": dict(aligned=True, sampling_ratio=2),
    "roi_pool": dict(),
    "ps_roi_align": dict(),
    "ps_roi_pool": dict(),
}


@pytest.mark.cases(quick=0, ci=1)
@pytest.mark.parametrize("name", POOLINGS)
def test_pooling_on_any_boxes(check, name):
    pool = functools.partial(getattr(ops, name.split()[0]), **POOLINGS[name])
    check(lambda x, rois: pool(x, rois, (2, 3), 0.5), *map(scene, [5, 200, 1, 0]))


@pytest.mark.cases(quick=0, ci=1)
@pytest.mark.parametrize("dtype", [np.float16, np.float64])
def test_other_float_types(check, dtype):
    def every(x, rois):
        offset, weight = x[:, :2], x[:, :, :1, :1]
        kept = ops.nms(rois[:, 1:].to(x.dtype), rois[:, 2].to(x.dtype), 0.3)
        pooled = [pool(x, rois, 2, 0.5) for pool in (ops.roi_align, ops.roi_pool)]
        return kept, pooled, ops.deform_conv2d(x, offset, weight)

    # OpenVINO has no float64.
    runtimes = RUNTIMES[: 1 if dtype == np.float64 else None]
    check(every, scene(5, dtype), scene(20, dtype), runtimes=runtimes)


@pytest.mark.rest
def test_both_results_of_the_raw_operators(check):
    def raw(x, rois):
        return [
            op(x, rois, 0.5, 2, 2)
            for op in (torch.ops.xla_ops.roi_pool, torch.ops.xla_ops.ps_roi_pool)
        ]

    check(raw, *map(scene, [5, 50, 0]))


@pytest.mark.cases(quick=0, ci=1)
def test_a_pyramid_on_any_boxes(check):
    def pool(x, rois):
        maps = [x, x[..., ::2, ::2], x[..., ::4, ::4]]
        return ops.multiscale_roi_align(maps, rois, 2, [0.5, 0.25, 0.125], 2, False, 8, 2)

    check(pool, *map(scene, [5, 200, 1, 0]))


@pytest.mark.cases(quick=0, ci=1)
@pytest.mark.skipif(
    not hasattr(torch.ops.torchvision, "box_iou_rotated"), reason="a later torchvision has it"
)
def test_torchvisions_rotated_iou(check):
    first, second = workloads.rotated("iou_rotated")
    iou = functools.partial(torchvision.ops.box_iou, fmt="cxcywhr")
    check(iou, (first[:90], second[:70]), (first[:40], second[:110]))


@pytest.mark.rest
def test_torchvisions_operators(check):
    def stock(x, rois):
        boxes, scores, tv = rois[:, 1:], rois[:, 2], torchvision.ops
        pools = tv.roi_align, tv.roi_pool, tv.ps_roi_align, tv.ps_roi_pool
        convolved = tv.deform_conv2d(x, x[:, :8, 1:, 1:], x[:, :, :2, :2], mask=x[:, 8:, 1:, 1:])
        return tv.nms(boxes, scores, 0.3), convolved, [pool(x, rois, 2, 0.5) for pool in pools]

    def sound(count):
        x, rois = scene(count)
        rois[:, 3:] = rois[:, 1:3] + np.abs(rois[:, 3:] - rois[:, 1:3]) + 1
        return x, rois

    assert "MaxRoiPool" in check(stock, *map(sound, [5, 20, 0]))


def detections(count):
    """With ties, inverted and NaN boxes, and scores that are not finite."""
    rng = np.random.default_rng(count)
    boxes, classes = workloads.clustered_boxes(rng, count, 9, 100, 100, (16, 50))
    scores = rng.random(count, np.float32).round(1)
    if count > 20:
        boxes[:4], boxes[4, 0], boxes[5, 2] = boxes[:4][:, [2, 1, 0, 3]], np.nan, np.inf
        scores[6:12] = [np.inf, np.nan, -np.inf, np.nan, -0.0, -np.inf]
    return boxes, scores, 2**20 * (classes % 3), rng.random(count) < 0.8


@pytest.mark.cases(quick=0, ci=1)
@pytest.mark.parametrize("threshold", [0.5, 0.0, 1.5, -0.1])
def test_nms_on_any_boxes(check, threshold):
    def every(boxes, scores, classes, valid):
        options = dict(max_output_size=30, score_threshold=0.2, valid=valid)
        return (
            ops.nms(boxes, scores, threshold),
            ops.batched_nms(boxes, scores, classes, threshold),
            tuple(ops.padded_nms(boxes, scores, threshold, idxs=classes, **options)),
        )

    check(every, *map(detections, [7, 300, 1, 0]))


@pytest.mark.cases(quick=0, ci=1)
def test_an_iou_equal_to_the_threshold_drops_nothing(check):
    def every(boxes, scores):
        found = ops.multiclass_nms(boxes, scores[:, None], 0.5)
        return ops.nms(boxes, scores, 0.5), ops.nms(boxes, scores, 0.4999), found.indices

    check(every, [np.float32([[0, 0, 4, 4], [0, 0, 4, 2], [0, 0, 4, 3]]), np.float32([3, 2, 1])])


@pytest.mark.cases(quick=0, ci=1)
def test_values_that_are_not_finite_spoil_what_they_do_in_the_operators(check):
    def every(x, rois, offset):
        maps, weight = [x, x[..., ::2, ::2]], torch.arange(48.0).view(4, 3, 2, 2) / 48
        return (
            ops.roi_align(x, rois, 2, 1.0, 2),
            ops.multiscale_roi_align(maps, rois, 2, [1.0, 0.5], 2, False, 6, 1),
            ops.roi_pool(x, rois, 2),
            ops.deform_conv2d(x.nan_to_num(0, 0, 0), offset, weight),
            ops.deform_conv2d(x.where(x.isfinite(), math.nan), offset.nan_to_num(0, 0, 0), weight),
        )

    rng = np.random.default_rng(0)
    x, offset = normal(rng, (1, 6, 8, 8), np.float32), normal(rng, (1, 24, 7, 7), np.float32)
    x[0, :3, 0, 0] = x[0, 3:, 4, 3] = offset[0, 3, 2, :3] = offset[0, 9, 3, :3] = NOT_FINITE
    rois = np.float32(
        [[0, 5, 5, 12, 12], [0, 0, 0, 3, 3], [0, 1.5, 1.5, 5.5, 5.5], [0, 3, 4, 3, 4]]
    )
    check(every, [x, rois, offset])


def _sampled(x, rois):
    grid = rois[:, 1:].view(1, 2, -1, 2) / 500 - 1
    return ops.grid_sample(x, grid)


def _attended(x, rois):
    locations = (rois[:, 1:] / 1000).view(1, 2, 1, 1, 2, 2)
    value = x.flatten(2).mT[:, :, None]
    attended = ops.ms_deform_attn(value, [x.shape[2:]], locations, locations[..., 0])
    return attended.mT[..., None]


FAR_FROM_THE_ORIGIN = {
    "roi_align": lambda x, rois: ops.roi_align(x, rois, 2, 1.0, 2),
    "multiscale": lambda x, rois: ops.multiscale_roi_align([x, x], rois, 2, [1.0, 0.5], 2),
    "roi_pool": lambda x, rois: ops.roi_pool(x, rois, (1, 4)),
    "ps_roi_align": lambda x, rois: ops.ps_roi_align(x, rois, 1, 1.0, 1),
    "roi_align_rotated": lambda x, rois: ops.roi_align_rotated(
        x, torch.cat([rois[:, :3], rois[:, 4:].expand(-1, 3)], 1), 2
    ),
    "grid_sample": _sampled,
    "ms_deform_attn": _attended,
    "paste_masks": lambda x, rois: ops.paste_masks(
        x[0, :2, None, :4, :4], rois[:, 1:], (4, 1000)
    ).expand(-1, 4, -1, -1),
    "nms": lambda x, rois: x[:, ops.padded_nms(rois[:, 1:], rois[:, 2], 0.3).indices.repeat(2)],
}


@pytest.mark.cases(quick=0, ci=["roi_align"])
@pytest.mark.parametrize("name", FAR_FROM_THE_ORIGIN)
def test_bfloat16_between_convolutions_spoils_no_coordinate(check, name):
    def model(x, rois):
        mix = functools.partial(torch.conv2d, weight=torch.eye(4).flip(0)[..., None, None] / 2)
        return mix(FAR_FROM_THE_ORIGIN[name](mix(x), rois * 1.001))

    x = (torch.arange(1000) + torch.arange(4)[:, None, None]) % 3 * torch.ones(1, 4, 600, 1)
    rois = torch.tensor([[0, 800.2, 1.5, 802.2, 3], [0, 801.6, 1, 804, 3.5]])
    check(model, [x, rois], runtimes=["openvino"])


@pytest.mark.rest
@pytest.mark.parametrize("dtype", [torch.bool, torch.uint8, torch.int64], ids=str)
def test_nor_when_no_result_is_a_float(check, dtype):
    def model(x, rois):
        pooled = ops.roi_align(x, rois + 0.25, 1)
        return (torch.conv2d(pooled, torch.ones(2, 1, 1, 1)) > 0.5).to(dtype)

    x = (torch.arange(1000) % 4 == 2) * torch.ones(1, 1, 2, 1)
    check(model, [x, torch.tensor([[0, 801.25, 0, 802.25, 1], [0, 803.25, 0, 804.25, 1]])])


@pytest.mark.rest
def test_boxes_that_nms_chose(check):
    def detect(x, rois):
        kept = rois[ops.nms(rois[:, 1:], rois[:, 2], 0.3)]
        return ops.roi_align(x, kept, 2, 0.5), ops.ps_roi_pool(x, kept, 2, 0.5)

    check(detect, *map(scene, [5, 20, 0]))


@pytest.mark.cases(quick=0, ci=1)
@pytest.mark.parametrize(
    "types, output",
    [
        (("int8", "int8"), torch.int32),
        (("uint8", "uint8"), torch.int32),
        (("int8", "uint8"), torch.int16),
        (("int16", "int8"), torch.int32),
        (("int8", "int8"), torch.int64),
    ],
    ids=str,
)
def test_integer_products_are_exact(check, types, output):
    def products(x, w):
        transposed = [2, 1], [1, 0], [1, 2], True, [1, 0], 1
        return (
            out_dtype(aten.linear.default, output, x.flatten(1)[:, :36], w.flatten(1)),
            out_dtype(aten.conv2d.default, output, x, w, None, 2, 1),
            out_dtype(aten.convolution.default, output, x, w[:, :2, :2, :2], None, *transposed),
        )

    def inputs(images):
        rng = np.random.default_rng(images)
        return [*map(random_integers, [rng] * 2, [(images, 4, 6, 5), (4, 4, 3, 3)], types)]

    check(products, inputs(2), inputs(3))


@pytest.mark.cases(quick=0, ci=1)
def test_requantising_saturates(check):
    def requantise(x):
        scaled = [
            out_dtype(aten.mul.Scalar, t, x, 0.5) for t in (torch.int8, torch.uint8, torch.int32)
        ]
        return scaled, out_dtype(aten.div.Scalar, torch.int32, scaled[2], 7)

    check(requantise, [np.float32([math.nan, math.inf, -math.inf, 1e10, -300, 700, -7, 98])])


@pytest.mark.cases(quick=0, ci=1)
@pytest.mark.parametrize("opset", [19, 21, 23])
def test_other_opsets(check, opset):
    def every(x, rois):
        pooled = [pool(x, rois, 2) for pool in (ops.roi_align, ops.roi_pool, ops.ps_roi_pool)]
        return pooled, ops.deform_conv2d(x, x[:, :2], x[:, :, :1, :1])

    check(every, scene(5), opset_version=opset)


def test_preserved_operators_stay_whole(check):
    def resize_and_normalise(x):
        F, line = torch.nn.functional, x[:, :, 0]
        return (
            F.interpolate(line, scale_factor=2.0, mode="linear"),
            F.interpolate(line, 2 * x.shape[2] + 1, mode="linear", align_corners=True),
            F.interpolate(x, scale_factor=2.0, mode="bilinear"),
            F.instance_norm(x),
        )

    types = check(resize_and_normalise, [torch.rand(2, 4, 3, 5)], [torch.rand(2, 4, 6, 7)])
    assert types.count("Resize") == 3 and "InstanceNormalization" in types


@pytest.mark.cases(quick=0, ci=1)
def test_preserved_antialiased_and_exact_resizing(check):
    def resize(x):
        interpolate = torch.nn.functional.interpolate
        targets = dict(scale_factor=0.7), dict(scale_factor=2.1), dict(size=(x.shape[2] + 3, 4))
        modes = [dict(mode=mode, antialias=True) for mode in ("bilinear", "bicubic")]
        modes.append(dict(mode="nearest-exact"))
        results = [interpolate(x, **target, **mode) for target in targets for mode in modes]
        others = [interpolate(y, scale_factor=1.5, **modes[2]) for y in (x[0], x[None])]
        return *results, *others, aten._upsample_nearest_exact2d(x, [5, 9], None, 1.3)

    types = check(resize, [torch.rand(2, 4, 9, 6)], [torch.rand(2, 4, 10, 14)])
    assert types.count("Resize") == 6


@pytest.mark.cases(quick=0, ci=1)
def test_the_table_serves_pytorchs_own_function(tmp_path):
    tensors, table = [*map(torch.from_numpy, scene(5))], torch_bridge.onnx.translation_table()
    model = Model(lambda x, rois: ops.ps_roi_align(x, rois, 2))
    torch.onnx.export(model, (tensors,), tmp_path / "m.onnx", custom_translation_table=table)
    Runtimes(tmp_path / "m.onnx").check(tensors, [model(tensors)])


@torch.library.custom_op("onnx_test::cube", mutates_args=())
def cube(x: torch.Tensor) -> torch.Tensor:
    return x**3


cube.register_fake(torch.empty_like)


@pytest.mark.cases(quick=0, ci=1)
def test_a_custom_operator_needs_only_a_decomposition(check, monkeypatch):
    monkeypatch.setitem(
        decomp.decomposition_table, torch.ops.onnx_test.cube.default, lambda x: x * x * x
    )
    check(cube, [torch.rand(3)], [torch.rand(5)])


def antialiased_at_corners(x):
    return torch.nn.functional.interpolate(x, 3, None, "bilinear", True, antialias=True)


@pytest.mark.cases(quick=0, ci=1)
@pytest.mark.parametrize(
    "function, opset, message",
    [
        (lambda x, _: ops.deform_conv2d(x, x[:, :2], x[:, :, :1, :1]), 18, "deform_conv2d.* 19"),
        (lambda x, _: ops.deform_conv2d(x, x[:, :2], x[:, :, :1, :1]), 13, "deform_conv2d.* 19"),
        (lambda x, rois: ops.roi_align(x, rois, 2, aligned=True), 11, "too old for.*roi_align"),
        (lambda x, _: cube(x), 20, "onnx_test.cube"),
        (lambda x, _: antialiased_at_corners(x), 20, "antialiased resizing with.*align_corners"),
    ],
)
def test_a_failure_names_the_operator_and_leaves_the_folder_alone(
    tmp_path, function, opset, message
):
    path, tensors = tmp_path / "model.onnx", [*map(torch.from_numpy, scene(5))]
    path.write_text("before")
    with pytest.raises((ValueError, torch.onnx.OnnxExporterError), match=message):
        torch_bridge.onnx.export(Model(function), (tensors,), path, opset_version=opset)
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "before"


@pytest.mark.cases(quick=0, ci=1)
@pytest.mark.parametrize("fails", [False, True])
def test_what_a_model_caches_while_exported_is_dropped(fails, tmp_path):
    class Caching(torch.nn.Module):
        def forward(self, x):
            self.anchors = torch.arange(len(x))
            return x + self.anchors if not fails or x.sum() else x

    model = Caching().eval()
    anchors = model.anchors = torch.empty(0)
    with pytest.raises(torch.onnx.OnnxExporterError) if fails else contextlib.nullcontext():
        torch_bridge.onnx.export(model, (torch.ones(3),), tmp_path / "model.onnx")
    assert model.anchors is anchors


@pytest.mark.cases(quick=0, ci=1)
def test_external_weights_lie_beside_the_model(tmp_path):
    model, input = torch.nn.Linear(64, 64).eval(), torch.rand(2, 64)
    torch_bridge.onnx.export(model, (input,), str(tmp_path / "m.onnx"), external_data=True)
    assert {path.name for path in tmp_path.iterdir()} == {"m.onnx", "m.onnx.data"}
    Runtimes(tmp_path / "m.onnx").check([input], [model(input).detach()])


def test_the_tables():
    implemented, roi_align = (
        torch_bridge.onnx.implemented_overloads(),
        torch.ops.xla_ops.roi_align.default,
    )
    assert {aten.add.Tensor, roi_align, torch.ops.torchvision.ps_roi_pool.default} <= implemented
    preserved = torch_bridge.onnx.preserved_ops()
    assert {
        aten.upsample_bilinear2d.vec,
        aten._upsample_bilinear2d_aa.vec,
        aten._upsample_nearest_exact2d.vec,
        aten.group_norm.default,
        aten.instance_norm.default,
    } <= preserved
    assert aten.linear.default not in preserved and preserved <= implemented
    table = torch_bridge.onnx.decomposition_table()
    assert not implemented & set(table) and aten.hardshrink.default in table

    registry = exporter.ONNXRegistry()
    registry.register_op(aten.silu.default, lambda x: x)
    assert torch_bridge.onnx.implemented_overloads(registry) == {aten.silu.default}
    table = torch_bridge.onnx.decomposition_table(registry)
    assert aten.silu.default not in table and {roi_align, aten.add.Tensor} <= set(table)


@pytest.mark.cases(quick=0, ci=1)
def test_sizes_may_be_symbolic_arguments(check):
    def select(boxes, scores, image):
        kept = ops.padded_nms(boxes, scores, 0.3, max_output_size=image.shape[0] // 2).indices
        return kept, ops.paste_masks(scores[:, None, None, None], boxes, image.shape)

    def inputs(count, *size):
        low = 6 * torch.rand(count, 2)
        return torch.cat([low, low + 4], 1), torch.rand(count), torch.ones(size)

    check(select, inputs(9, 8, 11), inputs(4, 14, 5), inputs(20, 3, 7))

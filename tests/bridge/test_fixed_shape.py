"""A stock detector's detections, in fixed shapes, in PyTorch, ONNX Runtime and JAX."""

import jax
import numpy as np
import onnxruntime
import pytest
import skimage
import torch
from support.models import unsettled
from torch import nn
from torchvision.models import detection
from torchvision.models.detection.backbone_utils import BackboneWithFPN
from torchvision.ops import MultiScaleRoIAlign

import torch_bridge
from torch_bridge import fixed_shape, to_jax

KINDS = ["FasterRCNN", "MaskRCNN"]


def small_detector(kind):
    torch.manual_seed(0)
    stages = [nn.Conv2d(3, 8, 5, 4, 2), nn.Conv2d(8, 8, 3, 2, 1), nn.Conv2d(8, 8, 3, 2, 1)]
    body = nn.Sequential(*[nn.Sequential(conv, nn.BatchNorm2d(8), nn.Tanh()) for conv in stages])
    names = ["0", "1", "2"]
    options = dict(
        rpn_anchor_generator=detection.rpn.AnchorGenerator(
            [[16], [32], [64], [96]], [[0.5, 1, 2]] * 4
        ),
        box_roi_pool=MultiScaleRoIAlign(names, 3, 2, canonical_scale=48),
        box_head=detection.faster_rcnn.TwoMLPHead(72, 16),
        box_predictor=detection.faster_rcnn.FastRCNNPredictor(16, 4),
        rpn_pre_nms_top_n_test=40,
        rpn_post_nms_top_n_test=30,
        box_detections_per_img=24,
        box_score_thresh=0.45 if kind == "MaskRCNN" else 0.32,
    )
    if kind == "MaskRCNN":
        options["mask_head"] = detection.mask_rcnn.MaskRCNNHeads(8, [8], 1)
        options["mask_predictor"] = detection.mask_rcnn.MaskRCNNPredictor(8, 8, 4)
    backbone = BackboneWithFPN(body, dict(zip(names, names, strict=True)), [8] * 3, 8)
    model = unsettled(getattr(detection, kind)(backbone, min_size=100, max_size=200, **options))
    for layer in (*model.rpn.head.modules(), *model.roi_heads.box_predictor.modules()):
        if hasattr(layer, "weight"):  # So that scores lie apart, and boxes move.
            nn.init.normal_(layer.weight, std=0.1 if isinstance(layer, nn.Conv2d) else 0.8)
    return model


def photographs():
    pictures = (
        skimage.data.astronaut(),
        skimage.data.coffee(),
        skimage.data.chelsea(),
        skimage.data.rocket(),
    )
    small = [skimage.transform.resize(picture, (70, 90)) for picture in pictures]
    return torch.tensor(np.stack(small), dtype=torch.float32).permute(0, 3, 1, 2).contiguous()


@pytest.fixture(scope="module", params=KINDS)
def scene(request):
    detector, images = small_detector(request.param), photographs()
    with torch.no_grad():
        stock = detector(list(images))
    counts = [len(found["boxes"]) for found in stock]
    assert min(counts) > 0 and len(set(counts)) > 1
    return fixed_shape(detector), images, stock


def assert_stock(got, stock):
    assert set(got) == {*stock[0], "count"}
    for i, expected in enumerate(stock):
        count = int(got["count"][i])
        for name, wanted in expected.items():
            found = np.asarray(got[name][i])
            np.testing.assert_allclose(found[:count], wanted, rtol=0, atol=2e-4)
            assert len(found) == 24 and not found[count:].any()


@torch.no_grad()
def test_eager(scene):
    module, images, stock = scene
    assert_stock(module(images), stock)


@torch.no_grad()
def test_compiled_whole(scene):
    module, images, stock = scene
    torch.compiler.reset()
    assert_stock(torch.compile(module, fullgraph=True)(images), stock)


def test_onnx_with_a_dynamic_batch(scene, tmp_path):
    module, images, stock = scene
    names, path = [*module(images)], tmp_path / "detector.onnx"
    torch_bridge.onnx.export(module, (images[:2],), path, dynamic_shapes=({0: "batch"},))
    results = onnxruntime.InferenceSession(path).run(None, {"images": images.numpy()})
    assert_stock(dict(zip(names, results, strict=True)), stock)


def test_jit_and_vmap(scene):
    module, images, stock = scene
    function, params = to_jax(module, images[:2])
    assert_stock(jax.jit(function)(params, images[:2].numpy()), stock[:2])
    mapped = jax.jit(jax.vmap(function, (None, 0)))(params, images.unflatten(0, (2, 2)).numpy())
    assert_stock({name: jax.lax.collapse(a, 0, 2) for name, a in mapped.items()}, stock)


def on_four_devices(kind, mode):
    images = photographs()
    function, params = to_jax(fixed_shape(small_detector(kind)), images[:1])
    mesh = jax.make_mesh((4,), ("batch",), (jax.sharding.AxisType.Auto,))
    if mode == "shard_map":
        specs = dict(in_specs=(jax.P(), jax.P("batch")), out_specs=jax.P("batch"))
        function = jax.shard_map(function, mesh=mesh, **specs)
    placed = jax.device_put(images.numpy(), jax.NamedSharding(mesh, jax.P("batch")))
    return jax.tree.map(np.asarray, jax.jit(function)(params, placed))


@pytest.mark.parametrize("mode", ["jit", "shard_map"])
def test_sharded(scene, in_other_process, mode):
    module, _, stock = scene
    assert_stock(in_other_process(on_four_devices, type(module.detector).__name__, mode), stock)


def test_options_and_refusals():
    module = fixed_shape(small_detector("MaskRCNN"), max_detections=3, paste_masks=False)
    assert module(photographs())["masks"].shape == (4, 3, 1, 28, 28)
    with pytest.raises(ValueError, match="one floating tensor"):
        module(list(photographs()))
    with pytest.raises(RuntimeError, match="only detects"):
        module.train()(photographs())
    with pytest.raises(TypeError, match="got Linear"):
        fixed_shape(nn.Linear(1, 1))

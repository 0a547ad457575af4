"""A stock detector's detections, in fixed shapes, in PyTorch, ONNX and JAX."""

import jax
import numpy as np
import pytest
import torch
from support.detectors import KINDS, MOST, SIZES, cut_to_sizes, photographs, small_detector
from support.exports import Runtimes
from torch import nn

import torch_bridge
from torch_bridge import fixed_shape, to_jax

FREE = torch.export.Dim.DYNAMIC


@pytest.fixture(scope="module", params=KINDS)
def scene(request):
    detector, images = small_detector(request.param), photographs()
    with torch.no_grad():
        # So that the threshold cuts some images short.
        (heads := getattr(detector, "roi_heads", detector)).score_thresh = 0
        scores = torch.cat([found["scores"] for found in detector([*images])]).sort().values
        heads.score_thresh = scores[len(scores) // 4 :][:2].mean().item()
        stock = detector([*images])
    counts = [len(found["boxes"]) for found in stock]
    assert max(counts) > 5 and len(set(counts)) > 1
    return fixed_shape(detector), images, stock


def assert_stock(got, stock):
    assert set(got) == {*stock[0], "count"}
    for i, expected in enumerate(stock):
        count = int(got["count"][i])
        for name, wanted in expected.items():
            found = np.asarray(got[name][i])
            if name == "masks" and found.shape[2:] != wanted.shape[2:]:
                below, right = np.subtract(found.shape[2:], wanted.shape[2:])
                wanted = nn.functional.pad(wanted, (0, right, 0, below))
            np.testing.assert_allclose(found[:count], wanted, rtol=0, atol=2e-4, err_msg=name)
            assert len(found) == MOST and not found[count:].any()


@torch.no_grad()
def test_eager(scene):
    module, images, stock = scene
    assert_stock(module(images), stock)


@pytest.mark.parametrize("kind", KINDS)
@torch.no_grad()
def test_images_of_their_own_sizes(kind):
    detector, images = small_detector(kind), photographs((96, 128))
    detector.score_thresh = 0
    got = fixed_shape(detector)(images, SIZES)
    assert got["count"].all()
    assert_stock(got, detector(cut_to_sizes(detector, images)))


def test_pasted_masks_pass_gradients():
    detector, images = small_detector("MaskRCNN"), photographs()
    weight, got = detector.roi_heads.mask_head[0][0].weight, fixed_shape(detector)(images)
    totals = (
        got["masks"].square().sum(),
        sum(x["masks"].square().sum() for x in detector([*images])),
    )
    ours, theirs = (torch.autograd.grad(total, weight)[0] for total in totals)
    torch.testing.assert_close(ours, theirs, rtol=0, atol=1e-4 * theirs.abs().max().item())


@pytest.mark.rest
@torch.no_grad()
def test_compiled_whole(scene):
    module, images, stock = scene
    torch.compiler.reset()
    assert_stock(torch.compile(module, fullgraph=True)(images), stock)


@pytest.mark.cases(quick=0, ci=["SSD"])
@torch.no_grad()
def test_onnx_with_a_dynamic_batch_height_and_width(scene, tmp_path):
    module, images, _ = scene
    names, path = [*module(images)], tmp_path / "detector.onnx"
    axes = ({0: FREE, 2: FREE, 3: FREE},)
    torch_bridge.onnx.export(module, (images[:2],), path, dynamic_shapes=axes)
    saved = Runtimes(path)
    # In float64, 97 (100 / 97) is below 100. The last is held by `max_size`.
    for given in (images, photographs((120, 97))[:1], photographs((40, 150))[:3]):
        for runtime in ("onnxruntime", "openvino-f32"):
            results = saved.run(runtime, given)
            assert_stock(dict(zip(names, results, strict=True)), module.detector([*given]))
    # bfloat16 in the layers reorders close scores, but moves few boxes.
    given = photographs((350, 450))
    apart = saved.run("openvino", given)[0][:, :, None] - module(given)["boxes"][:, None]
    assert apart.abs().amax(3).amin(2).median() < 0.25


@pytest.mark.cases(quick=0, ci=["MaskRCNN"])
def test_jit_and_vmap(scene):
    module, images, stock = scene
    function, params = to_jax(module, images[:2])
    mapped = jax.jit(jax.vmap(function, (None, 0)))(params, images.unflatten(0, (2, 2)).numpy())
    assert_stock({name: jax.lax.collapse(a, 0, 2) for name, a in mapped.items()}, stock)


def on_four_devices(detector, mode):
    images = photographs()
    function, params = to_jax(fixed_shape(detector), images[:1])
    mesh = jax.make_mesh(
        (4,), ("batch",), (jax.sharding.AxisType["Explicit" if mode == "explicit" else "Auto"],)
    )
    if mode == "shard_map":
        specs = dict(in_specs=(jax.P(), jax.P("batch")), out_specs=jax.P("batch"))
        function = jax.shard_map(function, mesh=mesh, **specs)
    placed = jax.device_put(images.numpy(), jax.NamedSharding(mesh, jax.P("batch")))
    return jax.tree.map(np.asarray, jax.jit(function)(params, placed))


@pytest.mark.rest
@pytest.mark.parametrize("mode", ["jit", "explicit", "shard_map"])
def test_sharded(scene, in_other_process, mode):
    module, _, stock = scene
    assert_stock(in_other_process(on_four_devices, module.detector, mode), stock)


@pytest.mark.ci
@torch.no_grad()
def test_a_compiled_module_gives_no_box_for_a_size_that_does_not_fit():
    module = torch.compile(fixed_shape(small_detector("SSD")), fullgraph=True, backend="eager")
    got = module(photographs()[:2], torch.tensor([[70, 90], [71, 90]]))
    assert got["count"][0] > 0 and got["boxes"][0].isfinite().all()
    assert got["count"][1] == -1 and got["boxes"][1].isnan().all()


def test_a_later_limit_of_the_detector_holds():
    detector = small_detector("FasterRCNN")
    module = fixed_shape(detector)
    detector.roi_heads.detections_per_img = 2
    assert module(photographs()[:1])["boxes"].shape == (1, 2, 4)


def test_options_and_refusals():
    images = photographs()
    module = fixed_shape(small_detector("MaskRCNN"), max_detections=3, paste_masks=False)
    assert module(images)["masks"].shape == (4, 3, 1, 28, 28)
    with pytest.raises(ValueError, match="one floating tensor"):
        module([*images])
    with pytest.raises(ValueError, match=r"from 1 to \(70, 90\), got \[96, 100\]"):
        module(images, SIZES)
    with pytest.raises(ValueError, match=r"image_sizes must be integers of shape \[4, 2\]"):
        module(images, SIZES[0])
    with pytest.raises(RuntimeError, match="only detects"):
        module.train()(images)
    with pytest.raises(TypeError, match="got Linear"):
        fixed_shape(nn.Linear(1, 1))

"""What a user changed in a detector is either run or refused, and its mode is never mistaken."""

import functools
import operator

import jax
import numpy as np
import pytest
import torch
import torchvision
from support.detectors import KINDS, photographs, small_detector
from test_fixed_shape_loss import padded_targets
from torch import nn
from torchvision.models import detection

import torch_bridge
from torch_bridge import fixed_shape, fixed_shape_loss

IMAGES, TARGETS = photographs(), padded_targets()
BOTH = fixed_shape, fixed_shape_loss
DETECTION, LOSS = BOTH[:1], BOTH[1:]


def part_at(detector, path):
    return operator.attrgetter(path)(detector) if path else detector


def assert_refused_by(wrappers, detector, name):
    for wrap in BOTH:
        if wrap in wrappers:
            with pytest.raises(TypeError, match=f"would never call.*{name}"):
                wrap(detector)
        else:
            wrap(detector)


def passing(function):
    return functools.wraps(function)(lambda *args, **kwargs: function(*args, **kwargs))


@pytest.mark.parametrize("how", ["subclass", "instance", "class"])
@pytest.mark.parametrize(
    ("kind", "path", "name", "wrappers"),
    [
        ("FasterRCNN", "", "forward", BOTH),
        ("FasterRCNN", "rpn", "_get_top_n_idx", BOTH),
        ("FasterRCNN", "rpn.box_coder", "decode", BOTH),
        ("FasterRCNN", "rpn.box_coder", "decode_single", ()),
        ("FasterRCNN", "roi_heads", "postprocess_detections", DETECTION),
        ("FasterRCNN", "roi_heads", "subsample", LOSS),
        ("FasterRCNN", "roi_heads.box_head", "forward", ()),
        ("MaskRCNN", "roi_heads.mask_roi_pool", "forward", BOTH),
        ("RetinaNet", "anchor_generator", "grid_anchors", BOTH),
        ("RetinaNet", "head.classification_head", "compute_loss", LOSS),
        ("RetinaNet", "proposal_matcher", "set_low_quality_matches_", LOSS),
        ("FCOS", "transform", "resize", BOTH),
        ("FCOS", "transform", "normalize", ()),
        ("SSD", "", "compute_loss", LOSS),
        ("SSD", "anchor_generator", "forward", ()),
    ],
)
def test_a_replaced_method(monkeypatch, how, kind, path, name, wrappers):
    part = part_at(detector := small_detector(kind), path)
    if how == "subclass":
        part.__class__ = type("Mine", (type(part),), {name: passing(getattr(type(part), name))})
    else:
        owner = part if how == "instance" else type(part)
        monkeypatch.setattr(owner, name, passing(getattr(owner, name)))
    assert_refused_by(wrappers, detector, name)


@pytest.mark.parametrize(
    ("kind", "name", "wrappers"),
    [
        ("FasterRCNN", "models.detection.roi_heads.fastrcnn_loss", LOSS),
        ("FasterRCNN", "ops.boxes.nms", BOTH),
        ("FasterRCNN", "ops.poolers.roi_align", BOTH),
        ("FasterRCNN", "ops.poolers.LevelMapper.__call__", BOTH),
        ("MaskRCNN", "models.detection.roi_heads.expand_boxes", DETECTION),
        ("KeypointRCNN", "models.detection.roi_heads.keypoints_to_heatmap", LOSS),
        ("RetinaNet", "models.detection.retinanet.sigmoid_focal_loss", LOSS),
        ("FCOS", "ops.boxes.batched_nms", DETECTION),
        ("SSD", "models.detection.transform._resize_image_and_masks", BOTH),
    ],
)
def test_a_replaced_function(monkeypatch, kind, name, wrappers):
    path, _, name = name.rpartition(".")
    owner = part_at(torchvision, path)
    monkeypatch.setattr(owner, name, passing(getattr(owner, name)))
    assert_refused_by(wrappers, small_detector(kind), name)


def test_another_of_torchvisions_own_is_no_better(monkeypatch):
    (detector := small_detector("SSD")).proposal_matcher = detection._utils.Matcher(0.5, 0.5)
    assert_refused_by(LOSS, detector, "proposal_matcher, which is no SSDMatcher")
    other = torchvision.ops.complete_box_iou_loss
    monkeypatch.setattr(detection.fcos, "generalized_box_iou_loss", other)
    assert_refused_by(LOSS, small_detector("FCOS"), "generalized_box_iou_loss")


@pytest.mark.parametrize("kind", KINDS)
def test_our_own_changes_are_no_obstacle(kind):
    detector = small_detector(kind)
    if kind == "FasterRCNN":
        detector.roi_heads.box_roi_pool = torch_bridge.ops.MultiScaleRoIAlign(["0"], 3, 2)
    with torch_bridge.accelerate():
        assert_refused_by((), detector, None)


@pytest.mark.parametrize("path", ["", "transform", "rpn", "roi_heads.box_roi_pool"])
@pytest.mark.parametrize("hook", ["forward_pre", "forward", "full_backward"])
def test_a_hook_added_even_later(path, hook):
    modules = [wrap(small_detector("FasterRCNN")) for wrap in BOTH]
    for module, args in zip(modules, [(IMAGES,), (IMAGES, TARGETS)], strict=True):
        getattr(part_at(module.detector, path), f"register_{hook}_hook")(print)
        with pytest.raises(TypeError, match=f"the hook print on {path}"):
            module(*args)


def test_a_hook_on_a_layer_runs_unless_padding_must_be_kept_from_it():
    module, calls = fixed_shape_loss(small_detector("FasterRCNN", nn.BatchNorm2d)), []
    block = module.detector.roi_heads.box_head[0]
    block[0].register_forward_hook(lambda *_: calls.append(1))
    module(IMAGES, TARGETS)
    assert calls == [1]
    block[1].register_forward_hook(print)
    with pytest.raises(NotImplementedError, match="the hook print on BatchNorm2d"):
        module(IMAGES, TARGETS)


def modes_of(detector):
    return [module.training for module in detector.modules()]


@pytest.mark.cases(quick=["eager"])
@pytest.mark.parametrize("how", ["eager", "dynamo", "to_jax"])
@torch.no_grad()
def test_detecting_beside_training_changes_no_mode_and_no_batch_norm(how):
    detect = fixed_shape(detector := small_detector("FasterRCNN"))
    expected = detect(IMAGES)["scores"]
    fixed_shape_loss(detector)
    detector.backbone.body["0"].eval()
    before = modes_of(detector)
    if how == "to_jax":
        function, params = torch_bridge.to_jax(detect, IMAGES)
        detect = functools.partial(jax.jit(function), params)
    elif how == "dynamo":
        detect = torch.compile(detect, fullgraph=True, backend="eager")
    got = detect(IMAGES.numpy() if how == "to_jax" else IMAGES)["scores"]
    np.testing.assert_allclose(got, expected, atol=1e-4)
    assert modes_of(detector) == before and not detector.backbone.body["1"][1].num_batches_tracked


def test_losses_are_never_taken_in_a_mode_that_another_module_chose():
    losses = fixed_shape_loss(detector := small_detector("FCOS"))
    fixed_shape(detector)
    with pytest.raises(RuntimeError, match="different modes"):
        losses(IMAGES, TARGETS)
    for is_training in (False, True):
        losses.train(is_training)(IMAGES, TARGETS)
        assert detector.backbone.body["0"][1].num_batches_tracked == is_training

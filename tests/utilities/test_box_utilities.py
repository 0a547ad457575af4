"""The box utilities against torchvision's, values and gradients."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch
import torchvision
from torchvision.models.detection._utils import BoxCoder

import xla_ops

WEIGHTS = (10.0, 9.0, 5.0, 4.0)


@pytest.fixture(autouse=True)
def strict_promotion():
    with jax.numpy_rank_promotion("raise"), jax.numpy_dtype_promotion("strict"):
        yield


def boxes(seed, *shape, dtype=np.float32):
    rng = np.random.default_rng(seed)
    low = rng.uniform(-10, 60, (*shape, 2))
    return np.concatenate([low, low + rng.uniform(2, 60, low.shape)], -1).astype(dtype)


def check(ours, theirs, *arrays):
    tensors = [torch.tensor(a, requires_grad=a.dtype.kind == "f") for a in arrays]
    expected, got = theirs(*tensors), jax.jit(ours)(*arrays)
    assert got.shape == expected.shape
    assert str(got.dtype) == str(expected.dtype).removeprefix("torch.").replace("int64", "int32")
    np.testing.assert_allclose(got, expected.detach(), rtol=1e-5, atol=2e-5)
    if expected.requires_grad:
        cotangent = np.random.default_rng(0).standard_normal(got.shape, np.float32)
        wanted = torch.autograd.grad(expected, tensors, torch.tensor(cotangent))
        for a, b in zip(jax.vjp(ours, *arrays)[1](cotangent), wanted, strict=True):
            np.testing.assert_allclose(a, b, atol=1e-5 * b.abs().numpy().max(initial=0))


def check_named(name, arrays, *args):
    ours, theirs = getattr(xla_ops, name), getattr(torchvision.ops, name)
    check(lambda *xs: ours(*xs, *args), lambda *xs: theirs(*xs, *args), *arrays)


@pytest.mark.cases(quick=2)
@pytest.mark.parametrize("dtype", [np.float32, np.int16])
@pytest.mark.parametrize("fmt", ["xyxy", "xywh", "cxcywh"])
def test_area_and_iou(fmt, dtype):
    first, second = np.abs(boxes(0, 2, 7, dtype=dtype)) * 9, np.abs(boxes(1, 5, dtype=dtype)) * 9
    check_named("box_area", [first], fmt)
    check_named("box_iou", [first, second], fmt)


@pytest.mark.cases(quick=1)
@pytest.mark.parametrize("count", [0, 9])
@pytest.mark.parametrize("kind", ["generalized", "distance", "complete"])
def test_the_other_ious_and_their_losses(kind, count):
    check_named(f"{kind}_box_iou", [boxes(0, count), boxes(1, 4)])
    for reduction in ("none", "mean", "sum") if count else ("mean",):
        check_named(f"{kind}_box_iou_loss", [boxes(0, count), boxes(1, count)], reduction)


@pytest.mark.parametrize("settings", [(), (-1, 0.5, "mean"), (0.9, 0, "sum")], ids=str)
def test_focal_loss(settings):
    logits = np.linspace(-6, 6, 12, dtype=np.float32).reshape(3, 4)
    check_named("sigmoid_focal_loss", [logits, np.float32([[0, 1, 0.3, 1]] * 3)], *settings)
    saturated = jax.grad(lambda x: xla_ops.sigmoid_focal_loss(x, x > 0, *settings).sum())
    assert not saturated(logits * 1e4).any()


def test_masks_to_boxes():
    masks = np.random.default_rng(0).random((9, 7, 8)) < np.linspace(0, 0.2, 9)[:, None, None]
    check_named("masks_to_boxes", [masks])
    assert xla_ops.masks_to_boxes(np.ones((2, 0, 4, 4))).shape == (2, 0, 4)


@pytest.mark.cases(quick=1)
@pytest.mark.parametrize("dtype", [np.float32, np.int32])
def test_convert(dtype):
    for formats in itertools.product(["xyxy", "xywh", "cxcywh"], repeat=2):
        check_named("box_convert", [boxes(0, 2, 5, dtype=dtype)], *formats)
    angles = np.float32([[0], [20], [-75], [100], [170]])
    rotated = torch.tensor(np.hstack([np.abs(boxes(0, 5)) + 5, angles]).astype(dtype))
    for formats in itertools.product(["xywhr", "cxcywhr", "xyxyxyxy"], repeat=2):
        given = torchvision.ops.box_convert(rotated, "xywhr", formats[0]).numpy()
        check_named("box_convert", [given], *formats)


@pytest.mark.parametrize("dtype", [np.float32, np.int32])
def test_clip(dtype):
    given = boxes(0, 3, 9, dtype=dtype)
    check_named("clip_boxes_to_image", [given], (50, 70))
    each = jax.vmap(xla_ops.clip_boxes_to_image)(given, np.int32([[50, 70], [9, 8], [30, 20]]))
    np.testing.assert_array_equal(each[1], given[1].clip(0, [8, 9, 8, 9]))


def test_a_coordinate_on_the_border_gets_no_gradient():
    gradient = jax.grad(lambda box: xla_ops.clip_boxes_to_image(box, (50, 70)).sum())
    assert gradient(np.float32([0, 1, 70, 49])).tolist() == [0, 1, 0, 1]


def test_coding():
    coder, codes = BoxCoder(WEIGHTS), np.random.default_rng(0).normal(0, 2, (9, 12)).astype("f")
    check(
        lambda *xs: xla_ops.encode_boxes(*xs, WEIGHTS),
        coder.encode_single,
        boxes(0, 9),
        boxes(1, 9),
    )
    codes[0, 2] = 1000
    check(lambda *xs: xla_ops.decode_boxes(*xs, WEIGHTS), coder.decode_single, codes, boxes(1, 9))
    targets, anchors = boxes(0, 2, 9), boxes(1, 9)
    decoded = xla_ops.decode_boxes(xla_ops.encode_boxes(targets, anchors), anchors)
    np.testing.assert_allclose(decoded, targets, atol=1e-4)


def test_half_boxes_do_not_overflow():
    large = jnp.array([[0, 0, 1024, 1024], [0, 0, 1024, 512]], jnp.float16)
    assert xla_ops.box_area(large).tolist() == [2**20, 2**19]
    assert xla_ops.box_iou(large, large).tolist() == [[1, 0.5], [0.5, 1]]


@pytest.mark.parametrize(
    "name, args, message",
    [
        ("box_area", (np.ones((3, 5)),), r"boxes must have shape \[..., 4\], got \[3, 5\]"),
        ("box_iou", (np.ones((3, 4)), np.ones(4)), r"boxes2 must have shape \[..., K, 4\]"),
        ("box_iou", (np.ones((3, 5)), np.ones((3, 5)), "cxcywhr"), "fmt must be one of"),
        ("box_convert", (np.ones(4), "xyxy", "xywhr"), "out_fmt, for xyxy, must be one of"),
        ("generalized_box_iou_loss", (np.ones(4), np.ones(4), "max"), "reduction must be"),
        ("sigmoid_focal_loss", (np.ones(4), np.ones(3)), r"targets must have shape \[4\]"),
        ("sigmoid_focal_loss", (np.ones(4), np.ones(4), 2), "alpha must be from 0 to 1"),
        ("grid_anchors", (64, [8, 4], [16]), "sizes must have an entry for each of 2 maps"),
        ("match_boxes", (np.ones((2, 3)), 0.3, 0.7), "low_threshold must be at most 0.3"),
        ("balanced_sample", (None, np.ones(3), 4, 2), "positive_fraction must be from 0 to 1"),
        ("clip_boxes_to_image", (np.ones(4), (1, 2, 3)), r"size must have shape \[2\]"),
        ("decode_boxes", (np.ones((2, 6)), np.ones((2, 4))), r"rel_codes must have shape"),
        ("encode_boxes", (np.ones(4), np.ones(4), (1, 1)), r"weights must have shape \[4\]"),
    ],
)
def test_bad_arguments_are_named(name, args, message):
    with pytest.raises(ValueError, match=message):
        getattr(xla_ops, name)(*args)


FORMATS = {"xyxy": 4, "cxcywh": 4, "xywhr": 5, "cxcywhr": 5, "xyxyxyxy": 8}
OF_TWO_SETS = {
    **{
        name: (getattr(xla_ops, name), 4)
        for name in ("box_iou", "generalized_box_iou", "encode_boxes", "decode_boxes")
    },
    "distance_box_iou": (xla_ops.distance_box_iou, 4),
    "complete_box_iou": (xla_ops.complete_box_iou, 4),
    "loss": (lambda a, b: xla_ops.generalized_box_iou_loss(a, b, eps=0), 4),
    "complete loss": (xla_ops.complete_box_iou_loss, 4),
    "area": (lambda a, b: xla_ops.box_area(xla_ops.clip_boxes_to_image(a + b, (9, 9))), 4),
    "rotated": (xla_ops.paired_iou_rotated, 5),
    **{
        fmt: (
            lambda a, b, fmt=fmt: xla_ops.box_convert(
                a + b, fmt, "xywh" if FORMATS[fmt] == 4 else "xywhr"
            ),
            n,
        )
        for fmt, n in FORMATS.items()
    },
}


@pytest.mark.cases(quick=1)
@pytest.mark.parametrize("name", OF_TWO_SETS)
def test_rows_of_zeros_spoil_no_gradient(name):
    function, columns = OF_TWO_SETS[name]
    boxes = np.float32([[1, 1, 5, 6, 9, 2, 3, 4], [0, 2, 4, 4, 7, 1, 0, 3]])[:, None, :columns]
    padded = boxes * np.float32([[[1], [0], [0], [1]], [[1], [0], [1], [0]]])

    def of_first_pair(a, b):
        result = function(a, b)
        return (result[0, 0] if "box_iou" in name else result[0]).sum()

    got, expected = (np.array(jax.grad(of_first_pair, (0, 1))(*x)) for x in (padded, boxes))
    np.testing.assert_allclose(got[:, :1], expected, rtol=1e-6)
    np.testing.assert_array_equal(got[:, 1:], 0)

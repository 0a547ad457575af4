import numpy as np
import pytest
import torch
from hypothesis import strategies as st
from reference import volumes
from support import strategies
from support.data import assert_close
from support.example import Operator

import xla_ops
from torch_bridge import ops


def blobs(rng, *shape):
    """Rectangles with holes, of which the first is empty and the second full."""
    *lead, height, width = shape
    y, x, down, across = rng.random((4, *lead, 1, 1))
    rows, columns = np.arange(height)[:, None] / height, np.arange(width) / width
    masks = (abs(rows - y) < down) & (abs(columns - x) < across) & (rng.random(shape) < 0.95)
    masks[..., :1, :, :], masks[..., 1:2, :, :] = False, True
    return masks


@st.composite
def overlaps(draw):
    batch, sides = (
        draw(st.lists(strategies.sizes, max_size=1)),
        [draw(strategies.depths) for _ in "hw"],
    )
    shapes = ([*batch, draw(strategies.counts), *sides] for _ in "ab")
    return strategies.Call("mask_iou", [draw(strategies.masks(shape)) for shape in shapes], {})


def _detections(rng, images, size):
    return [blobs(rng, images, 4 * size, 3, 5), rng.random((images, 4 * size))]


EXAMPLES = [
    Operator(
        "mask_iou",
        lambda rng, images, size: [rng.random((images, count, 3, 5)) < 0.5 for count in (size, 2)],
        xla_ops.mask_iou,
        ops.mask_iou,
        typed_like=None,
        calls=overlaps(),
    ),
    Operator(
        "padded_mask_nms",
        _detections,
        lambda *arrays, **more: xla_ops.mask_nms(*arrays, 0.5, **more).indices,
        lambda *tensors: ops.padded_mask_nms(*tensors, 0.5).indices,
        calls=strategies.selection("padded_mask_nms"),
    ),
    Operator(
        "mask_nms",
        lambda rng, _, size: [array[0] for array in _detections(rng, 1, size)],
        None,
        lambda *tensors: ops.mask_nms(*tensors, 0.5),
        has_fixed_shape=False,
        calls=strategies.selection("mask_nms"),
    ),
]


@pytest.mark.parametrize("sides", [(1, 1), (7, 9), (64, 64), (48, 101), (97, 131), (0, 3)], ids=str)
def test_iou(front, sides):
    rng = np.random.default_rng(0)
    first, second = (blobs(rng, 2, count, *sides) for count in (6, 19))
    assert_close(front.call("mask_iou", first, second), volumes.mask_iou(first, second))
    assert front.call("mask_iou", first[:, :0], second).shape == (2, 0, 19)


def test_iou_is_that_of_pycocotools():
    coco = pytest.importorskip("pycocotools.mask")
    masks = blobs(np.random.default_rng(0), 20, 120, 160)
    encoded = coco.encode(np.asfortranarray(masks.transpose(1, 2, 0), np.uint8))
    got = ops.mask_iou(*[torch.from_numpy(masks)] * 2).numpy()
    np.testing.assert_array_equal(got, np.float32(coco.iou(encoded, encoded, [0] * 20)))


def test_any_byte_but_zero_is_set(kernels):
    """PyTorch can view any bytes as booleans. The second set is not aligned."""
    values = torch.randint(256, (1 + 3 * 80,), generator=torch.Generator().manual_seed(0))
    bytes = (values * (values % 3 > 0)).byte()
    first, second = (x.view(3, 5, 16) for x in (bytes[:-1], bytes[1:]))
    with kernels.active():
        got = ops.mask_iou(first.view(torch.bool), second.view(torch.bool))
    assert_close(got.numpy(), volumes.mask_iou(first.numpy() > 0, second.numpy() > 0))


@pytest.mark.parametrize("implementation", ["ffi", "xla"])
def test_counts_are_exact_past_float32(implementation):
    masks = np.ones((2, 4100, 4100), bool)
    masks[1, -1, -5:] = False
    got = xla_ops.mask_iou(masks[:1], masks[1:], implementation=implementation)
    assert got.item() == np.float32(4100**2 - 5) / np.float32(4100**2)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("threshold", [0.2, 0.8, 0.0, -1.0])
def test_nms(front, threshold, dtype):
    rng = np.random.default_rng(0)
    masks, scores = blobs(rng, 150, 6, 7), rng.random(150).round(1).astype(dtype)
    indices, count = front.padded("mask_nms", masks, scores, threshold)
    iou = volumes.mask_iou(masks, masks, dtype)
    assert indices[:count].tolist() == volumes.suppress(iou.__getitem__, scores, threshold)


def test_nms_keywords(front):
    rng = np.random.default_rng(0)
    masks, scores = _detections(rng, 3, 10)
    idxs, valid = rng.integers(2, size=scores.shape), rng.random(scores.shape) < 0.8
    keywords = dict(idxs=idxs, valid=valid, score_threshold=0.2, max_output_size=9)
    indices, counts = front.padded("mask_nms", masks, scores, 0.5, **keywords)
    for i, iou in enumerate(volumes.mask_iou(masks, masks)):
        kept = volumes.suppress(
            iou.__getitem__, scores[i], 0.5, idxs[i], valid[i] & (scores[i] > 0.2)
        )
        assert (indices[i].tolist(), counts[i]) == ((kept + [-1] * 9)[:9], min(len(kept), 9))
    assert front.padded("mask_nms", masks[:, :0], scores[:, :0], 0.5).count.tolist() == [0] * 3


MASKS = np.ones((3, 4, 5), bool)


@pytest.mark.parametrize(
    ("op", "args", "words"),
    [
        ("mask_iou", [MASKS, MASKS.astype(np.float32)], "masks2 must be boolean"),
        ("mask_iou", [MASKS[0], MASKS], r"masks1 must have shape \[K, H, W\]"),
        ("mask_iou", [MASKS, MASKS[:, 1:]], r"masks2 must have shape \[M, 4, 5\]"),
        ("mask_nms", [MASKS.astype(np.uint8), np.ones(3), 0.5], "masks must be boolean"),
        ("mask_nms", [MASKS[0], np.ones(4), 0.5], r"masks must have shape \[K, H, W\]"),
        ("mask_nms", [MASKS, np.ones(4), 0.5], r"scores must have shape \[3\]"),
    ],
)
def test_bad_arguments(front, op, args, words):
    with pytest.raises(ValueError, match=words):
        front.call(op, *args)

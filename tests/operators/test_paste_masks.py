import numpy as np
import pytest
import torch
from hypothesis import strategies as st
from support import strategies
from support.example import Operator
from support.fronts import FLOAT_TYPES
from torchvision.models.detection.roi_heads import paste_masks_in_image

import xla_ops
from torch_bridge import ops

OP = "paste_masks"


def make(rng, *shape, side=5, extent=12):
    low = rng.uniform(-0.2 * extent, 0.8 * extent, (*shape, 2))
    return [
        rng.random((*shape, 1, side, side)),
        np.concatenate([low, low + rng.uniform(0.2, 0.9, low.shape) * extent], -1),
    ]


@st.composite
def calls(draw):
    shape, side = draw(st.lists(strategies.sizes, min_size=1, max_size=2)), draw(strategies.sides)
    masks = draw(strategies.tensors([*shape, 1, side, side], 0, 1))
    boxes = draw(
        strategies.tensors(
            [*shape, 4], [-9, -9, 0, 0], [20, 20, 40, 40], [*strategies.FLOATS, torch.int32]
        )
    )
    optional = dict(padding=st.integers(-1, 3), threshold=st.sampled_from([0.4321, -1.0, np.nan]))
    size = draw(strategies.counts), draw(strategies.depths)
    return strategies.Call(
        OP, [masks, boxes, size], draw(st.fixed_dictionaries({}, optional=optional))
    )


def _example(name, calls=None, **options):
    def through(module):
        return lambda *arrays, **more: module.paste_masks(*arrays, (11, 13), **options, **more)

    return Operator(
        name,
        make,
        through(xla_ops),
        through(ops),
        () if options else (0,),
        has_own_gradient=False,
        calls=calls,
    )


EXAMPLES = [_example(OP, calls()), _example(f"{OP}-binary", threshold=0.5)]


def torchvisions(masks, boxes, size, padding=1):
    real = np.float64 if masks.dtype == np.float64 else np.float32
    return paste_masks_in_image(
        *(torch.from_numpy(real(x)) for x in (masks, boxes)), size, padding
    ).numpy()


def assert_pasted(got, expected):
    """PyTorch may fuse the product in a position, which then moves by one rounding."""
    np.testing.assert_allclose(
        np.float64(got), expected, 0, {2: 2**-8, 4: 4e-6, 8: 1e-13}[got.itemsize]
    )


@pytest.mark.parametrize("dtype", FLOAT_TYPES, ids=str)
def test_float_types(front, dtype):
    masks, boxes = (x.astype(dtype) for x in make(np.random.default_rng(0), 6, side=28, extent=70))
    got, expected = front.call(OP, masks, boxes, (70, 75)), torchvisions(masks, boxes, (70, 75))
    assert got.dtype == dtype
    assert_pasted(got, expected)
    flags = front.call(OP, masks, boxes, (70, 75), threshold=0.51)
    is_clear = np.abs(expected - 0.51) > 4e-6
    assert flags.dtype == bool and flags.any() and (flags == (expected > 0.51))[is_clear].all()


@pytest.mark.parametrize("padding", [0, 3])
def test_padding_and_leading_axes(front, padding):
    masks, boxes = make(np.random.default_rng(0), 2, 3)
    expected = [torchvisions(*image, (12, 12), padding) for image in zip(masks, boxes, strict=True)]
    assert_pasted(front.call(OP, masks, boxes, 12, padding=padding), expected)


def test_an_image_of_several_bands(front):
    masks, boxes = (
        np.float32(make(np.random.default_rng(0), 2)[0]),
        np.float32([[-40, 3, 700, 280], [5, 90, 30, 400]]),
    )
    assert_pasted(front.call(OP, masks, boxes, (300, 600)), torchvisions(masks, boxes, (300, 600)))


def test_odd_boxes(front):
    small = [[3, 4, 3, 4], [0, 0, 0, 0], [2.2, 2.2, 2.4, 7], [-0.9, -0.9, -0.5, -0.5]]
    empty = [
        [20, 2, 30, 5],
        [-9, -9, -4, -4],
        [7, 7, 2, 2],
        [np.nan, 0, 5, 5],
        [0, 0, 5, np.inf],
        [-3e38, 0, 3e38, 5],
    ]
    masks, boxes = np.ones((10, 1, 4, 4), np.float32), np.float32(small + empty)
    got = front.call(OP, masks, boxes, (9, 9))
    assert_pasted(got[:4], torchvisions(masks[:4], boxes[:4], (9, 9)))
    assert got[:4].any((1, 2, 3)).all() and not got[4:].any()
    assert (front.call(OP, masks[:1], np.float32([[-1e30, -1e30, 1e30, 1e30]]), 9) == 1).all()
    assert front.call(OP, masks, boxes, 9, threshold=-0.5).all()


def test_empty_axes(front):
    masks, boxes = make(np.random.default_rng(0), 2)
    assert front.call(OP, masks[:0], boxes[:0], (3, 4)).shape == (0, 1, 3, 4)
    assert front.call(OP, masks, boxes, (0, 4), threshold=0.5).shape == (2, 1, 0, 4)


@pytest.mark.parametrize(
    ("masks", "boxes", "size", "words"),
    [
        ((2, 5, 5), (2, 4), 9, r"masks must have shape \[..., K, 1, M, M\]"),
        ((2, 1, 5, 6), (2, 4), 9, "masks must have shape"),
        ((2, 1, 5, 5), (3, 4), 9, r"boxes must have shape \[2, 4\]"),
        ((2, 1, 5, 5), (2, 4), (9, -1), "image_size must be at least 0"),
        ((2, 1, 5, 5), (2, 4), (3, 9, 9), "image_size must be an integer or a pair"),
    ],
)
def test_bad_arguments(front, masks, boxes, size, words):
    with pytest.raises(ValueError, match=words):
        front.call(OP, np.ones(masks), np.ones(boxes), size)


@pytest.mark.parametrize("padding", [0, 1])
def test_the_masks_gradient_is_torchvisions(front, padding):
    rng = np.random.default_rng(0)
    (masks, boxes), grad = make(rng, 4), rng.standard_normal((4, 1, 13, 14))
    trained = torch.tensor(masks, requires_grad=True)
    paste_masks_in_image(trained, torch.tensor(boxes), (13, 14), padding).backward(
        torch.tensor(grad)
    )
    (got,) = front.vjp(OP, grad, masks, boxes, (13, 14), padding=padding)
    np.testing.assert_allclose(got, trained.grad, atol=1e-12)

"""Anchors, the matcher, the sampler and the set loss, against torchvision's and transformers'."""

import jax
import numpy as np
import pytest
import torch
from torchvision.models.detection import _utils, anchor_utils, image_list

import xla_ops


@pytest.fixture(autouse=True)
def strict_promotion():
    with jax.numpy_rank_promotion("raise"), jax.numpy_dtype_promotion("strict"):
        yield


@pytest.mark.parametrize(
    ("sizes", "ratios"), [((33, 64), (0.5, 1, 2)), (((9, 11, 25), (51,)), ((0.3, 1), (3,)))]
)
def test_anchors(sizes, ratios):
    images, maps = image_list.ImageList(torch.ones(1, 3, 70, 96), [(70, 96)]), [(9, 12), (3, 2)]
    (expected,) = anchor_utils.AnchorGenerator(sizes, ratios)(images, [*map(torch.ones, maps)])
    np.testing.assert_array_equal(xla_ops.grid_anchors((70, 96), maps, sizes, ratios), expected)


@pytest.mark.parametrize("low_quality", [False, True])
def test_the_matcher_with_ties_and_padding(low_quality):
    quality = np.random.default_rng(0).integers(0, 9, (3, 4, 50)).astype("f") ** 3 / 1024
    quality[0, :, :25] *= 2
    valid = np.array([[1, 1, 1, 1], [0, 1, 0, 1], [0, 0, 0, 0]], bool)
    quality[~valid] = np.nan
    got = jax.jit(lambda q, v: xla_ops.match_boxes(q, 0.6, 0.2, low_quality, valid=v))(
        quality, valid
    )
    for own, flags, matches in zip(quality[:2], valid, got, strict=False):
        rows = _utils.Matcher(0.6, 0.2, low_quality)(torch.tensor(own[flags])).numpy()
        expected = np.where(rows < 0, rows, np.flatnonzero(flags)[rows.clip(0)])
        np.testing.assert_array_equal(matches, expected)
    assert set(got[0].tolist()) == {-2, -1, 0, 1, 2, 3} and (got[2] == -1).all()
    assert xla_ops.match_boxes(np.ones((0, 2)), 0.6, 0.2).tolist() == [-1, -1]


@pytest.mark.parametrize("size", [0, 8, 100])
def test_the_sampler_draws_as_many_as_stock_and_each_as_often(size):
    counts = [(10, 10, 4), (1, 20, 3), (20, 2, 2), (0, 0, 24)]
    labels = np.stack([np.repeat([3, 0, -1], n) for n in counts])
    stock = _utils.BalancedPositiveNegativeSampler(size, 0.25)([*torch.tensor(labels)])
    keys = jax.random.split(jax.random.key(0), 2000)
    drawn = jax.vmap(lambda key: xla_ops.balanced_sample(key, labels, size, 0.25))(keys)
    for ours, theirs, is_kind in zip(
        map(np.array, drawn), stock, (labels > 0, labels == 0), strict=True
    ):
        wanted = torch.stack(theirs).sum(1).numpy()
        assert (ours.sum(2) == wanted).all() and not (ours & ~is_kind).any()
        share = wanted / is_kind.sum(1).clip(1)
        np.testing.assert_allclose(ours.mean(0), is_kind * share[:, None], atol=0.04)


def detections():
    rng = np.random.default_rng(0)
    valid = np.array([[1, 0, 1, 1], [0, 0, 0, 0], [1, 1, 1, 1]], bool)
    logits, boxes = rng.normal(0, 2, (3, 9, 6)), rng.uniform(0.1, 0.7, (3, 9, 4))
    labels, wanted = rng.integers(0, 5, (3, 4)), rng.uniform(0.1, 0.7, (3, 4, 4))
    labels[~valid], wanted[~valid] = 99, np.nan
    return logits.astype("f"), boxes.astype("f"), labels, wanted.astype("f"), valid


@pytest.mark.parametrize("queries", [9, 3])
def test_the_set_loss_is_transformers(queries):
    pytest.importorskip("transformers")
    from transformers.loss.loss_for_object_detection import HungarianMatcher, ImageLoss

    logits, boxes, labels, wanted, valid = detections()
    arrays = logits[:, :queries], boxes[:, :queries]
    tensors = [torch.tensor(x, requires_grad=True) for x in arrays]
    expected = ImageLoss(HungarianMatcher(1, 5, 2), 5, 0.1, ["labels", "boxes"])(
        dict(logits=tensors[0], pred_boxes=tensors[1]),
        [
            dict(class_labels=torch.tensor(ids[flags]), boxes=torch.tensor(own[flags]))
            for ids, own, flags in zip(labels, wanted, valid, strict=True)
        ],
    )

    def total(*arrays):
        losses = xla_ops.set_loss(*arrays, labels, wanted, valid)
        return sum(losses.values()), losses

    gradients, got = jax.jit(jax.grad(total, (0, 1), has_aux=True))(*arrays)
    assert {n: float(x) for n, x in got.items()} == pytest.approx(
        {n: x.item() for n, x in expected.items()}, 1e-5
    )
    for ours, theirs in zip(
        gradients, torch.autograd.grad(sum(expected.values()), tensors), strict=True
    ):
        np.testing.assert_allclose(ours, theirs, atol=1e-5)


@pytest.mark.ci
def test_the_set_loss_of_no_targets_and_of_bad_ones():
    logits, boxes, labels, wanted, valid = detections()
    loss = jax.jit(xla_ops.set_loss)
    none = loss(logits, boxes, labels[:, :0], wanted[:, :0], valid[:, :0])
    padded = loss(logits, boxes, labels, wanted, valid & False)
    np.testing.assert_allclose([*none.values()], [*padded.values()], rtol=1e-6)
    assert none["loss_ce"] > 0 == none["loss_bbox"] == none["loss_giou"]
    for bad in (
        (labels + 5, wanted),
        (labels - 5, wanted),
        (labels, -wanted),
        (labels, wanted * np.inf),
    ):
        assert np.isnan([*loss(logits, boxes, *bad, valid).values()]).all()
    with pytest.raises(ValueError, match=r"valid must have shape \[3, 4\]"):
        xla_ops.set_loss(logits, boxes, labels, wanted, valid[0])

"""A stock detector's losses and gradients, from padded targets, in PyTorch and JAX."""

import copy
import math

import jax
import numpy as np
import pytest
import torch
from support.detectors import CLASSES, KINDS, SIZES, cut_to_sizes, photographs, small_detector
from support.models import as_arrays, assert_near
from torch import nn
from torchvision.models import detection

from torch_bridge import fixed_shape_loss, to_jax
from torch_bridge._detectors.truth import sample

IMAGES = photographs()


def padded_targets(size=(70, 90), room=4):
    """One image has no object, and the padding holds rubbish."""
    generator = torch.Generator().manual_seed(0)
    valid = torch.tensor([[1, 0, 1, 1], [0, 0, 0, 0], [0, 1, 0, 0], [1, 1, 1, 1]]).bool()
    low, sides = torch.rand(2, 4, 4, 2, generator=generator) * 30 + 4
    boxes = torch.cat([low, low + sides], 2)
    boxes[0, 0], boxes[2, 1] = torch.tensor([[3.0, 2, 88, 70], [50, 40, 90, 70]])
    points = low[:, :, None] + sides[:, :, None] * torch.rand(4, 4, 2, 2, generator=generator) * 1.2
    points[0, 0, 0] = boxes[0, 0, 2:]
    shown = (torch.rand(4, 4, 2, 1, generator=generator) < 0.8).float()
    targets = dict(
        boxes=boxes,
        labels=torch.randint(1, CLASSES, (4, 4), generator=generator),
        masks=(torch.rand(4, 4, *size, generator=generator) < 0.5).byte(),
        keypoints=torch.cat([points, shown], 3),
    )
    for array in targets.values():
        array[~valid] = math.nan if array.is_floating_point() else 99
    rows = torch.arange(room).clamp(max=3)
    return {n: x[:, rows] for n, x in targets.items()} | {
        "valid": valid[:, rows] & (torch.arange(room) < 4)
    }


def as_lists(targets):
    return [
        {n: x[i][flags] for n, x in targets.items()} for i, flags in enumerate(targets["valid"])
    ]


def outcome(model, *args):
    """The losses, the gradients as one vector, and the new buffers."""
    losses = model(*args)
    gradients = torch.autograd.grad(
        sum(losses.values()), [*model.parameters()], materialize_grads=True
    )
    return losses, torch.cat([g.flatten() for g in gradients]), [*model.buffers()]


def assert_stock(got, detector, images, targets):
    expected = outcome(detector.train(), [*images], targets)
    assert set(got[0]) == set(expected[0])
    assert_near(as_arrays(got), expected, 1e-4)


def check(detector, targets):
    got = outcome(fixed_shape_loss(copy.deepcopy(detector)), IMAGES, targets)
    assert_stock(jax.tree.map(narrowed, got), detector, IMAGES, as_lists(targets))
    return got[0]


def narrowed(tensor):
    return tensor.int() if tensor.dtype == torch.int64 else tensor


@pytest.mark.parametrize("kind", KINDS)
def test_eager(kind):
    assert all(loss > 0 for loss in check(small_detector(kind), padded_targets()).values())


@pytest.mark.parametrize("room", [0, 4])
@pytest.mark.parametrize("kind", KINDS[1:6])
def test_a_batch_with_no_object(kind, room):
    targets = padded_targets(room=room)
    check(small_detector(kind), targets | {"valid": targets["valid"] & False})


@pytest.mark.parametrize("loss", ["smooth_l1", "giou", "diou", "ciou"])
def test_retinanets_other_losses(loss):
    detector = small_detector("RetinaNet")
    detector.head.regression_head._loss_type = loss
    check(detector, padded_targets())


def test_padding_stays_out_of_the_heads_batch_norms():
    check(small_detector("MaskRCNN", nn.BatchNorm2d), padded_targets())


@pytest.mark.parametrize("kind", KINDS[1:6])
def test_images_of_their_own_sizes(kind):
    detector, images, targets = (
        small_detector(kind),
        photographs((96, 128)),
        padded_targets((96, 128)),
    )
    got = outcome(fixed_shape_loss(copy.deepcopy(detector)), images, targets, SIZES)
    lists = as_lists(targets)
    for own, (height, width) in zip(lists, SIZES, strict=True):
        own["masks"] = own["masks"][:, :height, :width]
    assert_stock(jax.tree.map(narrowed, got), detector, cut_to_sizes(detector, images), lists)


def test_more_padding_changes_no_random_sample():
    module, losses = fixed_shape_loss(small_detector("MaskRCNN")), []
    module.detector.rpn.fg_bg_sampler.batch_size_per_image = 16
    module.detector.roi_heads.fg_bg_sampler.batch_size_per_image = 8
    for seed, room in (0, 4), (0, 30), (1, 4):
        torch.manual_seed(seed)
        losses.append(module(IMAGES, padded_targets(room=room)))
    assert losses[0] == losses[1] != losses[2]


def test_the_sampler_draws_as_many_as_stock_and_each_as_often():
    labels = torch.tensor(
        np.stack([np.repeat([1, 0, -1], n) for n in [(9, 9, 2), (1, 19, 0), (15, 2, 3)]])
    )
    sampler, many = (
        detection._utils.BalancedPositiveNegativeSampler(8, 0.25),
        labels.repeat(2000, 1),
    )
    torch.manual_seed(0)
    chosen, is_used = sample(sampler, many > 0, many == 0)
    drawn = torch.zeros(many.shape).scatter_add(1, chosen, is_used.float()).view(2000, 3, 20)
    expected = 0
    for flags, is_kind in zip(sampler([*labels]), (labels > 0, labels == 0), strict=True):
        count = torch.stack(flags).sum(1)
        assert ((drawn * is_kind).sum(2) == count).all()
        expected += is_kind * (count / is_kind.sum(1))[:, None]
    torch.testing.assert_close(drawn.mean(0), expected, rtol=0, atol=0.04)


@pytest.mark.rest
@pytest.mark.parametrize("kind", KINDS)
def test_compiled_whole(kind):
    detector, targets = small_detector(kind), padded_targets()
    torch.compiler.reset()
    compiled = torch.compile(fixed_shape_loss(copy.deepcopy(detector)), fullgraph=True)
    got = jax.tree.map(narrowed, outcome(compiled, IMAGES, targets))
    assert_stock(got, detector, IMAGES, as_lists(targets))


def poisoned(targets):
    for name, wrong in (
        ("boxes", [9, 9, 5, 20]),
        ("boxes", math.nan),
        ("labels", CLASSES),
        ("labels", -1),
    ):
        array = targets[name].clone()
        array[3, 2] = torch.tensor(wrong)
        yield name, targets | {name: array}


def in_jax(kind, devices):
    module, targets = fixed_shape_loss(small_detector(kind, nn.BatchNorm2d)), padded_targets()
    function, params = to_jax(module, (IMAGES, targets))
    mesh = jax.make_mesh((devices,), ("batch",), (jax.sharding.AxisType.Auto,))

    def total(params, batch):
        losses, buffers = function(params, *batch, buffers=function.buffers, key=jax.random.key(0))
        return sum(losses.values()), (losses, buffers)

    def run(targets, step=jax.jit(jax.grad(total, has_aux=True))):  # noqa: B008
        batch = jax.device_put(
            as_arrays((IMAGES, targets)), jax.NamedSharding(mesh, jax.P("batch"))
        )
        gradients, (losses, buffers) = jax.tree.map(np.asarray, step(params, batch))
        flat = np.concatenate([gradients[name].ravel() for name, _ in module.named_parameters()])
        return losses, flat, [buffers[name] for name, _ in module.named_buffers()]

    for _, bad in poisoned(targets):
        losses, gradients, _ = run(bad)
        assert np.isnan([*losses.values()]).all() and np.isnan(gradients).any()
    return run(targets)


@pytest.mark.cases(quick=0, ci=["FCOS-1"])
@pytest.mark.parametrize("devices", [1, 4])
@pytest.mark.parametrize("kind", KINDS)
def test_jit_and_grad(kind, devices, request):
    call = request.getfixturevalue("in_other_process") if devices > 1 else lambda f, *xs: f(*xs)
    detector = small_detector(kind, nn.BatchNorm2d)
    assert_stock(call(in_jax, kind, devices), detector, IMAGES, as_lists(padded_targets()))


def test_refusals():
    module, targets = fixed_shape_loss(small_detector("MaskRCNN")), padded_targets()
    for name, bad in poisoned(targets):
        with pytest.raises(ValueError, match=rf"{name}\[3, 2\] must be"):
            module(IMAGES, bad)
    with pytest.raises(TypeError, match="one dict of padded tensors, got list"):
        module(IMAGES, as_lists(targets))
    with pytest.raises(ValueError, match=r'"masks"\] must be a tensor \[4, 4, 70, 90\], got None'):
        module(IMAGES, targets | {"masks": None})
    with pytest.raises(TypeError, match="valid bool"):
        module(IMAGES, targets | {"valid": targets["valid"].int()})


@pytest.mark.parametrize("kind", ["MaskRCNN", "KeypointRCNN", "RetinaNet", "FCOS"])
def test_each_image_draws_a_size_as_in_stock(kind):
    detector, targets = small_detector(kind), padded_targets()
    detector.transform.min_size = (130, 64, 100)
    torch.manual_seed(0)
    assert len({detector.transform.torch_choice([0, 1, 2]) for _ in IMAGES}) == 3
    torch.manual_seed(0)
    got = outcome(fixed_shape_loss(copy.deepcopy(detector)), IMAGES, targets)
    torch.manual_seed(0)
    assert_stock(jax.tree.map(narrowed, got), detector, IMAGES, as_lists(targets))


@pytest.mark.ci
def test_so_it_does_in_jax():
    detector, batch = small_detector("MaskRCNN"), (IMAGES[:1], first_of(padded_targets()))
    # Both sizes are padded to one canvas, so stock gives the two possible losses.
    detector.transform.size_divisible, expected = 128, []
    for size in (96, 64):
        detector.transform.min_size = (size,)
        expected.append(detector.train()([*batch[0]], as_lists(batch[1])))
    detector.transform.min_size = 96, 64
    function, params = to_jax(fixed_shape_loss(detector), batch)
    step = jax.jit(lambda key: function(params, *batch, buffers=function.buffers, key=key)[0])
    drawn = set()
    for seed in range(8):
        got = step(jax.random.key(seed))
        (number,) = (
            i for i in (0, 1) if all(abs(got[n] - x.item()) < 1e-4 for n, x in expected[i].items())
        )
        drawn.add(number)
    assert drawn == {0, 1}


def first_of(targets):
    return {name: array[:1] for name, array in targets.items()}

"""Unchanged models, in strict mode, against the CPU."""

import copy
import re
from collections import OrderedDict
from pathlib import Path

import jax
import pytest
import torch
import torchvision
from support.docstrings import run_examples
from support.operators import each_operator
from torch import nn
from torch.nn import functional as F
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint
from torch.utils.data import DataLoader

from torch_bridge import device, ops

pytestmark = pytest.mark.usefixtures("strict")


class RegionClassifier(nn.Module):
    def __init__(self, library):
        super().__init__()
        self.stem = nn.Sequential(
            nn.Conv2d(3, 8, 3, bias=False), nn.BatchNorm2d(8), nn.ReLU(True), nn.MaxPool2d(2)
        )
        self.offsets, self.deform = nn.Conv2d(8, 18, 3), library.DeformConv2d(8, 6, 3)
        self.pool, self.head = library.RoIAlign(3, 0.5, 2), nn.Linear(54, 4)

    def forward(self, images, rois):
        features = self.stem(images)
        return self.head(self.pool(self.deform(features, self.offsets(features)), rois).flatten(1))


class LanguageModel(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.head = nn.Embedding(11, 16), nn.Linear(16, 11)
        layer = nn.TransformerEncoderLayer(16, 2, 32, 0.0, "gelu", batch_first=True)
        self.layers = nn.TransformerEncoder(layer, 2)
        self.head.weight = self.embed.weight

    def forward(self, tokens):
        mask = torch.ones(6, 6, dtype=torch.bool, device=tokens.device).triu(1)
        return self.head(self.layers(self.embed(tokens), mask)).flatten(0, 1)


def train(model, device, inputs, labels, make_optimizer, steps=4):
    model = copy.deepcopy(model).to(device)
    optimizer, losses = make_optimizer(model.parameters()), []
    for _ in range(steps):
        optimizer.zero_grad()
        loss = F.cross_entropy(model(*(x.to(device) for x in inputs)), labels.to(device))
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 5)
        optimizer.step()
        losses.append(loss.item())
    with torch.inference_mode():
        return losses, model.eval()(*(x.to(device) for x in inputs)), model.state_dict()


def check_training(*job):
    got, expected = train(job[0], "jax:1", *job[1:]), train(job[0], "cpu", *job[1:])
    assert got[0][-1] < got[0][0] and got[1].device == torch.device("jax:1")
    assert_close(got, expected, check_device=False, rtol=1e-4, atol=2e-5)


def with_momentum(parameters):
    return torch.optim.SGD(parameters, 0.05, 0.9, weight_decay=0.01)


@pytest.mark.cases(quick=0, ci=1)
@pytest.mark.parametrize("library", [ops, torchvision.ops], ids=["ours", "torchvision"])
@pytest.mark.parametrize("form", [torch.contiguous_format, torch.channels_last], ids=str)
def test_a_detector_head_trains(library, form):
    images = torch.randn(2, 3, 20, 22).contiguous(memory_format=form)
    rois = torch.tensor([[0, 1, 1, 9, 12], [1, 2.5, 0, 14, 8], [1, 4, 4, 7, 9]])
    model = RegionClassifier(library).to(memory_format=form)
    check_training(model, [images, rois], torch.tensor([0, 3, 1]), with_momentum)


@pytest.mark.ci
def test_a_transformer_trains():
    tokens = torch.randint(11, (3, 7))
    optimizer = lambda parameters: torch.optim.AdamW(parameters, 0.01, eps=1e-4)  # noqa: E731
    check_training(LanguageModel(), [tokens[:, :-1]], tokens[:, 1:].flatten(), optimizer)


@pytest.mark.cases(quick=0, ci=1)
@pytest.mark.parametrize("name", ["Adam", "Adagrad", "Adadelta", "Adamax", "RMSprop", "NAdam"])
def test_optimisers_compile_nothing_after_their_first_steps(name):
    from torch_bridge.device._compiled import _plans

    job = [torch.randn(5, 3)], torch.tensor([0, 1, 0, 1, 1]), getattr(torch.optim, name)
    check_training(nn.Linear(3, 2), *job)
    known = set(_plans)
    train(nn.Linear(3, 2), "jax:1", *job, steps=9)
    assert set(_plans) == known


@pytest.mark.cases(quick=0, ci=1)
@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU, nn.RNN])
def test_recurrent_layers(kind):
    layer, x = kind(3, 4), torch.randn(5, 2, 3)

    def gradients(layer, x):
        return torch.autograd.grad(layer(x)[0].square().sum(), [*layer.parameters()])

    expected = gradients(layer, x)
    assert_close(gradients(layer.to("jax"), x.to("jax")), expected, check_device=False)


@pytest.mark.cases(quick=0, ci=1)
@pytest.mark.parametrize("half", [torch.float16, torch.bfloat16], ids=str)
def test_autocast_and_loss_scaling(half):
    model = nn.Sequential(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.Flatten(), nn.Linear(16, 3))
    x, labels = torch.randn(5, 3, 4, 4), torch.tensor([0, 1, 2, 1, 0])
    expected = model(x)
    model, x, labels = model.to("jax"), x.to("jax"), labels.to("jax")
    optimizer, scaler = (
        with_momentum(model.parameters()),
        torch.GradScaler("jax", growth_interval=2),
    )
    scales, losses = [], []
    for step in range(4):
        optimizer.zero_grad()
        with torch.autocast("jax", half):
            scores = model(x)
            loss = F.cross_entropy(scores, labels)
        assert (scores.dtype, loss.dtype) == (half, torch.float32)
        if step < 2:
            assert_close(scores.float().cpu(), expected, rtol=0, atol=0.02)
        scaler.scale(loss * (0.01 if step else torch.inf)).backward()
        scaler.step(optimizer)
        scaler.update()
        scales.append(scaler.get_scale())
        losses.append(loss.item())
    assert scales == [2**15, 2**15, 2**16, 2**16] and losses[0] == losses[1] > losses[3]


@pytest.mark.ci
def test_checkpointing_repeats_dropout():
    x = torch.ones(1000, device="jax:1", requires_grad=True)
    y = checkpoint(lambda x: F.dropout(x, 0.5) * x, x, use_reentrant=False)
    y.sum().backward()
    assert torch.equal(x.grad, 2 * y) and 400 < y.count_nonzero() < 600


@pytest.mark.ci
def test_second_and_forward_derivatives():
    x = torch.randn(3, dtype=torch.float64)
    hessian = torch.func.hessian(lambda x: (x.softmax(0) * x.sin()).sum())
    assert_close(hessian(x.to("jax")).cpu(), hessian(x))


@pytest.mark.cases(quick=0, ci=1)
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_data_loader_with_workers_and_pinned_memory():
    loader = DataLoader(torch.arange(8.0), batch_size=4, num_workers=1, pin_memory=True)
    sums = [batch.to("jax", non_blocking=True).sum() for batch in loader]
    assert [total.to("cpu", non_blocking=True).item() for total in sums] == [6, 22]


@pytest.mark.cases(quick=2, ci=6)
@each_operator("torch")
def test_our_operators_reach_their_kernels(op, monkeypatch):
    def outcome(device):
        tensors = [torch.from_numpy(array).to(device) for array in op.arrays()]
        trained = [tensors[i].requires_grad_() for i in op.trained]
        result = op.torch(*tensors)
        return result, trained and torch.autograd.grad(result.square().sum(), trained)

    expected, targets, lower = outcome("cpu"), [], jax.ffi.ffi_lowering
    monkeypatch.setattr("torch_bridge.device._compiled._plans", OrderedDict())
    monkeypatch.setattr(jax.ffi, "ffi_lowering", lambda t, **k: targets.append(t) or lower(t, **k))
    assert_close(outcome("jax:1"), expected, check_device=False)
    borrows_one = op.name in ("box_iou_rotated", "box_iou_3d")  # From the IoU of pairs.
    assert len(set(targets)) == 1 + (bool(op.trained) and (op.has_own_gradient or borrows_one))


@pytest.mark.ci
def test_torchvisions_nms():
    boxes = torch.tensor([[0.0, 0, 4, 4], [0, 0, 4, 5], [5, 5, 6, 6]], device="jax")
    scores = torch.tensor([0.5, 0.9, 0.7], device="jax")
    assert torchvision.ops.nms(boxes, scores, 0.5).tolist() == [1, 2]
    assert ops.batched_nms(boxes, scores, scores.round(decimals=1), 0.5).tolist() == [1, 2, 0]


def test_the_examples_of_the_reference():
    for name in device.__all__:
        run_examples(f"torch_bridge.device.{name}")


def test_the_examples_of_the_manual():
    names = {}
    page = (Path(__file__).parents[3] / "docs/device.md").read_text()
    for example in re.findall(r"```python\n(.*?)```", page, re.S):
        exec(example, names)
    assert names["loss"].is_jax

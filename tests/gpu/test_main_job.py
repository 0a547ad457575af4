"""Detection and a training step on the CUDA kernels, against stock's own operators.

On a card if there is one. Anywhere, on nvcc's PTX, through the route that CUDA tensors take.
"""

import collections
from unittest import mock

import jax
import pytest
import torch
import torchvision
from support.detectors import photographs, small_detector
from support.models import as_arrays, assert_near
from support.platforms import GPUS, PTX, has_gpu
from torch import nn

import torch_bridge
import xla_ops
from torch_bridge._core import launch

pytestmark = pytest.mark.ci


@pytest.fixture(params=GPUS + PTX[:2], ids=lambda place: place.name)
def place(request):
    if request.param in GPUS and not has_gpu():
        pytest.skip("needs a GPU")
    torch.manual_seed(0)
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        yield request.param


def assert_as_stock(place, run):
    """Gives the CUDA handlers that ran. Stock has no repeatable form of some backward passes."""
    expected = run()
    with place.active(), torch_bridge.accelerate():
        torch.use_deterministic_algorithms(place.deterministic, warn_only=True)
        handlers = mock.MagicMock(wraps=launch.CUDA_HANDLERS)
        handlers.__getitem__.side_effect = launch.CUDA_HANDLERS.__getitem__
        with mock.patch.object(launch, "CUDA_HANDLERS", handlers):
            got = run()
    for ours, stocks in zip(*map(jax.tree.leaves, (got, expected)), strict=True):
        assert_near(as_arrays(ours.float()), stocks.float(), 1e-4)
    return {call.args[0][len("xla_ops_") : -3] for call in handlers.__getitem__.call_args_list}


class Deformable(nn.Module):
    def __init__(self, channels):
        super().__init__()
        self.offsets = nn.Conv2d(channels, 18, 1)
        self.convolution = torchvision.ops.DeformConv2d(channels, channels, 3, padding=1)

    def forward(self, x):
        return self.convolution(x, self.offsets(x))


def with_step(model, detect, loss):
    with torch.no_grad():
        detections = detect(model.eval())
    torch.manual_seed(1)
    total = loss(model.train())
    trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
    gradients = torch.autograd.grad(total, trained, materialize_grads=True)
    return detections, total, torch.cat([gradient.flatten() for gradient in gradients])


def test_mask_rcnn_with_a_deformable_layer(place):
    model, images = small_detector("MaskRCNN"), [*photographs()[:1].to(place.device)]
    model.backbone.body["2"].append(Deformable(8))
    truth = dict(boxes=torch.tensor([[9.0, 9, 60, 50]]), labels=torch.tensor([1]))
    truth = {k: x.to(place.device) for k, x in truth.items()} | dict(masks=images[0][:1] > 0.5)
    for norm in model.modules():
        if isinstance(norm, nn.BatchNorm2d):
            norm.momentum = 0  # Or the first run would change what the second detects.
    model.to(place.device)
    ran = assert_as_stock(
        place,
        lambda: with_step(model, lambda m: m(images), lambda m: sum(m(images, [truth]).values())),
    )
    trained = {"multiscale_roi_align", "deform_conv2d"}
    assert ran >= {"nms", "paste_masks", *trained, *(f"{name}_backward" for name in trained)}


def test_deformable_detr(place):
    transformers = pytest.importorskip("transformers")
    backbone = transformers.ResNetConfig(
        embedding_size=8, hidden_sizes=[8] * 4, depths=[1] * 4, out_indices=[2, 3, 4]
    )
    config = transformers.DeformableDetrConfig(
        backbone_config=backbone, d_model=32, encoder_layers=1, decoder_layers=2, dropout=0.0,
        encoder_ffn_dim=16, decoder_ffn_dim=16, num_queries=10, num_labels=3,
    )  # fmt: skip
    model = transformers.DeformableDetrForObjectDetection(config).to(place.device)
    with torch.no_grad():  # Samples start on whole pixels, where a slope has two values.
        for name, parameter in model.named_parameters():
            parameter += 0.1 * torch.randn_like(parameter) * ("sampling_offsets" in name)
    images, labels = (
        photographs((64, 96))[:2].to(place.device),
        torch.tensor([1], device=place.device),
    )
    truth = [dict(class_labels=labels, boxes=images.new_tensor([[0.4, 0.5, 0.3, 0.2]]))] * 2
    ran = assert_as_stock(
        place,
        lambda: with_step(
            model, lambda m: m(images).pred_boxes, lambda m: m(images, labels=truth).loss
        ),
    )
    assert {name.replace("_dynamic", "") for name in ran} >= {
        "ms_deform_attn",
        "ms_deform_attn_backward",
    }


def test_operators_under_jit(place):
    Call = collections.namedtuple("Call", "image offset weight boxes scores")
    shapes = (1, 8, 12, 14), (1, 18, 12, 14), (8, 8, 3, 3)
    call = Call(
        *map(torch.randn, shapes), torch.rand(60, 2, 2).cumsum(1).flatten(1) * 7, torch.rand(60)
    )

    def pooled(module, call, kept):
        features = module.deform_conv2d(*call[:3], padding=1)
        return module.roi_align(features, [call.boxes[kept]], 3, 1.0, 2)

    @jax.jit
    def in_jax(call):
        kept = xla_ops.nms(call.boxes, call.scores, 0.5, max_output_size=9).indices
        result, pullback = jax.vjp(
            lambda *trained: pooled(xla_ops, Call(*trained, *call[3:]), kept), *call[:3]
        )
        return kept, result, pullback(result)

    with place.active():
        assert in_jax.lower(as_arrays(call)).as_text().count("xla_ops_") >= 5
        kept, *got = in_jax(as_arrays(call))
    trained = [x.requires_grad_() for x in call[:3]]
    expected = torchvision.ops.nms(call.boxes, call.scores, 0.5)[:9]
    assert kept.tolist() == expected.tolist()
    result = pooled(torchvision.ops, call, expected)
    assert_near(got, (result, torch.autograd.grad(result, trained, result)))

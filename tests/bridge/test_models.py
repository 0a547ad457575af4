"""Well-known architectures, made small: outputs and gradients in JAX are PyTorch's."""

import pytest
import torch
from support.models import Lambda, check_conversion, unsettled
from torch import nn
from torchvision import models
from torchvision.models.convnext import CNBlockConfig

transformers = pytest.importorskip("transformers")

pytestmark = pytest.mark.cases(quick=["unet"], ci=["resnet"])


def unet():
    def block(inputs, outputs):
        return nn.Sequential(
            nn.Conv2d(inputs, outputs, 3, padding=1, padding_mode="reflect"),
            nn.GroupNorm(2, outputs),
            nn.SiLU(),
        )

    def forward(m, x):
        top = m.first(x)
        middle = m.second(nn.functional.max_pool2d(top, 2))
        bottom = nn.functional.interpolate(
            m.third(nn.functional.avg_pool2d(middle, 2)), scale_factor=2, mode="bilinear"
        )
        return m.last(torch.cat([top, m.up(torch.cat([middle, bottom], 1))], 1))

    parts = dict(first=block(3, 4), second=block(4, 8), third=block(8, 8), last=block(8, 2))
    return Lambda(forward, up=nn.ConvTranspose2d(16, 4, 2, 2), **parts)


def transformer():
    def forward(m, source, target, padding):
        causal = nn.Transformer.generate_square_subsequent_mask(target.shape[1])
        return m.model(
            source, target, tgt_mask=causal, src_key_padding_mask=padding, tgt_is_causal=True
        )

    return Lambda(forward, model=nn.Transformer(16, 2, 2, 2, 32, batch_first=True))


def detr():
    backbone = transformers.ResNetConfig(
        embedding_size=8, hidden_sizes=[8, 16], depths=[1, 1], out_features=["stage2"]
    )
    sizes = dict(
        d_model=32,
        num_queries=5,
        encoder_layers=1,
        decoder_layers=2,
        encoder_ffn_dim=32,
        decoder_ffn_dim=32,
    )
    model = transformers.DetrForObjectDetection(
        transformers.DetrConfig(backbone_config=backbone, init_std=0.2, **sizes)
    )
    return Lambda(lambda m, x: m.model(x).to_tuple()[:2], model=model)


def image(side=32):
    return [torch.randn(2, 3, side, side)]


MODELS = {
    "resnet": (
        lambda: models.ResNet(models.resnet.Bottleneck, [1] * 4, 10, width_per_group=8),
        image,
    ),
    "vit": (lambda: models.VisionTransformer(32, 8, 2, 2, 16, 32, num_classes=10), image),
    "convnext": (
        lambda: models.ConvNeXt([CNBlockConfig(8, 16, 1), CNBlockConfig(16, None, 2)], 0.1),
        image,
    ),
    "swin": (lambda: models.SwinTransformer([4, 4], 8, [2, 1], [2, 2], [3, 3]), image),
    "unet": (unet, lambda: image(16)),
    "lstm": (lambda: nn.LSTM(4, 6, 2, bidirectional=True), lambda: [torch.randn(5, 2, 4)]),
    "transformer": (
        transformer,
        lambda: [torch.randn(2, 5, 16), torch.randn(2, 4, 16), torch.arange(10).view(2, 5) > 7],
    ),
    "detr": (detr, image),
}


@pytest.mark.parametrize("name", MODELS)
def test_outputs_and_gradients(name):
    build, inputs = MODELS[name]
    check_conversion(unsettled(build()), *inputs())


def _backbone(stages):
    sizes = dict(hidden_sizes=[8, 16, 16, 32], depths=[1] * 4, out_indices=stages)
    return dict(embedding_size=8, **sizes)


def real_time_detector(name):
    backbone = transformers.RTDetrResNetConfig(**_backbone([2, 3, 4]))
    config = getattr(transformers, f"{name}Config")(
        backbone_config=backbone,
        encoder_in_channels=[16, 16, 32],
        decoder_in_channels=[16] * 3,
        **dict(encoder_hidden_dim=16, d_model=16, encoder_ffn_dim=16, decoder_ffn_dim=16),
        **dict(encoder_attention_heads=2, decoder_attention_heads=2, decoder_layers=2),
        **dict(num_queries=5, num_labels=3, initializer_range=0.2),
    )
    return getattr(transformers, f"{name}ForObjectDetection")(config), {}


def grounding_dino():
    text = dict(vocab_size=2000, hidden_size=16, num_hidden_layers=1, num_attention_heads=2)
    config = transformers.GroundingDinoConfig(
        backbone_config=transformers.SwinConfig(
            embed_dim=8, depths=[1] * 3, num_heads=[1] * 3, window_size=2, out_indices=[2, 3]
        ),
        text_config=transformers.BertConfig(intermediate_size=16, **text),
        **dict(d_model=32, encoder_ffn_dim=16, decoder_ffn_dim=16, num_feature_levels=2),
        **dict(encoder_attention_heads=2, decoder_attention_heads=2, max_text_len=6),
        **dict(encoder_layers=1, decoder_layers=2, num_queries=5),
    )
    words = torch.tensor([[101, 7, 1012, 9, 1012, 102]] * 2)
    return transformers.GroundingDinoForObjectDetection(config), {"input_ids": words}


@pytest.mark.parametrize("name", ["RTDetr", "RTDetrV2", "DFine", "GroundingDino"])
def test_transformers_detectors(name):
    model, more = grounding_dino() if name == "GroundingDino" else real_time_detector(name)

    def forward(m, x):
        found = m.model(pixel_values=x, **more)
        return found.logits, found.pred_boxes

    # With one image, PyTorch 2.14's own batch norm misreads the strides of a gradient here.
    check_conversion(unsettled(Lambda(forward, model=model)), torch.randn(2, 3, 64, 64))


@pytest.mark.parametrize(
    "layer",
    [
        lambda: nn.ConvTranspose1d(3, 2, 4, 2, 1, 1),
        lambda: nn.ConvTranspose2d(3, 2, (2, 6), (2, 3), (0, 2)),
        lambda: nn.ConvTranspose3d(3, 2, (4, 1, 2), (2, 1, 1), (1, 0, 0), bias=False),
    ],
    ids=["1d", "2d", "3d"],
)
def test_transposed_convolutions_of_whole_strides(layer):
    torch.manual_seed(0)
    model = layer()
    check_conversion(model, torch.randn(2, 3, *(4, 5, 3)[: len(model.stride)]))

"""Small models of well-known families, on their libraries' defaults, through `to_jax`.

Each is converted on one input, and compared on another. `make test-all` installs the libraries.
"""

import copy
import importlib
from collections.abc import Mapping

import jax
import jax.numpy as jnp
import pytest
import torch
import torchvision
from support.models import Lambda, as_arrays, assert_near
from torch import nn

from torch_bridge import to_jax

hf = pytest.importorskip("transformers")

FAMILIES = {}
LAYERS = dict(hidden_size=24, intermediate_size=16, num_hidden_layers=1, num_attention_heads=2)
TEXT = dict(LAYERS, vocab_size=40)
BOTH_HALVES = {
    f"{half}_{name}": size
    for half in ("encoder", "decoder")
    for name, size in dict(layers=2, attention_heads=2, ffn_dim=8).items()
} | dict(d_model=16)
STAGES = dict(embedding_size=8, hidden_sizes=[8] * 4, depths=[1] * 4, layer_type="basic")


def family(make):
    """It gives a module, and a function that draws its keyword arguments."""
    return FAMILIES.setdefault(make.__name__, make)


def library(name):
    return pytest.importorskip(name.partition(".")[0]) and importlib.import_module(name)


def tokens(length=7):
    mask = torch.arange(length) < torch.tensor([[length], [int(torch.randint(3, length, ()))]])
    return dict(input_ids=torch.randint(3, 40, (2, length)), attention_mask=mask.long())


def pictures(side, name="pixel_values", count=2):
    return {name: torch.randn(count, 3, side, side)}


def labelled_pictures():
    objects = [
        dict(class_labels=torch.randint(3, (n,)), boxes=torch.rand(n, 4) / 4 + 0.3) for n in (1, 3)
    ]
    return dict(pictures(64), labels=objects)


@family
def bert():
    model = hf.BertForMaskedLM(hf.BertConfig(**TEXT))
    return model.eval(), lambda: dict(tokens(), labels=tokens()["input_ids"])


@family
def gpt2():
    config = hf.GPT2Config(vocab_size=40, n_embd=8, n_layer=2, n_head=2)
    return hf.GPT2LMHeadModel(config).eval(), tokens


@family
def t5():
    config = hf.T5Config(vocab_size=40, d_model=8, d_kv=4, d_ff=8, num_layers=1, num_heads=2)
    model = hf.T5ForConditionalGeneration(config)
    return model.eval(), lambda: dict(tokens(), decoder_input_ids=tokens(4)["input_ids"])


@family
def llama():
    return hf.LlamaForCausalLM(hf.LlamaConfig(num_key_value_heads=1, **TEXT)).eval(), tokens


@family
def mixtral():
    config = hf.MixtralConfig(num_key_value_heads=2, num_local_experts=3, **TEXT)
    return hf.MixtralForCausalLM(config).eval(), tokens


@family
def whisper():
    names = "pad", "bos", "eos", "decoder_start"
    special = {f"{name}_token_id": number for number, name in enumerate(names)}
    config = hf.WhisperConfig(
        vocab_size=40, num_mel_bins=4, max_source_positions=6, **special, **BOTH_HALVES
    )
    return hf.WhisperForConditionalGeneration(config).eval(), lambda: dict(
        input_features=torch.randn(2, 4, 12), decoder_input_ids=tokens()["input_ids"]
    )


@family
def wav2vec2():
    convolutions = dict(conv_dim=[6, 6], conv_stride=[5, 2], conv_kernel=[10, 3])
    config = hf.Wav2Vec2Config(num_conv_pos_embedding_groups=2, **convolutions, **TEXT)
    return hf.Wav2Vec2ForCTC(config).eval(), lambda: dict(input_values=torch.randn(2, 300))


@family
def clip():
    config = hf.CLIPConfig(
        text_config=dict(TEXT, eos_token_id=2),
        vision_config=dict(LAYERS, image_size=12, patch_size=4),
    )
    return hf.CLIPModel(config).eval(), lambda: tokens() | pictures(12)


@family
def dinov2():
    config = hf.Dinov2Config(image_size=12, patch_size=4, **LAYERS)
    return hf.Dinov2Model(config).eval(), lambda: pictures(20)


@family
def sam():
    sizes = dict(hidden_size=16, image_size=16, patch_size=4)
    small = dict(num_hidden_layers=2, num_attention_heads=2, mlp_dim=8)
    vision = dict(output_channels=16, window_size=2, global_attn_indexes=[0], num_pos_feats=8)
    config = hf.SamConfig(
        vision_config=dict(sizes | small | vision, initializer_range=0.05),
        prompt_encoder_config=sizes,
        mask_decoder_config=dict(small, hidden_size=16),
    )
    return hf.SamModel(config).eval(), lambda: dict(
        pictures(16), input_points=16 * torch.rand(2, 1, 3, 2)
    )


@family
def mask2former():
    config = hf.Mask2FormerConfig(
        backbone_config=hf.ResNetConfig(out_indices=[1, 2, 3, 4], **STAGES),
        **dict.fromkeys(("feature_size", "mask_feature_size", "hidden_dim"), 32),
        **dict.fromkeys(("encoder_feedforward_dim", "dim_feedforward", "num_queries"), 8),
        **dict.fromkeys(("encoder_layers", "decoder_layers", "num_attention_heads"), 2),
    )
    return hf.Mask2FormerForUniversalSegmentation(config).eval(), lambda: pictures(64)


@family
def detr_with_its_loss():
    backbone = hf.ResNetConfig(out_indices=[4], **STAGES)
    config = hf.DetrConfig(backbone_config=backbone, num_queries=4, num_labels=3, **BOTH_HALVES)
    return shaken(hf.DetrForObjectDetection(config)), labelled_pictures


@family
def rt_detr_v2_with_its_loss():
    config = hf.RTDetrV2Config(
        backbone_config=hf.RTDetrResNetConfig(out_indices=[2, 3, 4], **STAGES),
        **dict(encoder_in_channels=[8] * 3, encoder_hidden_dim=16, decoder_in_channels=[16] * 3),
        **dict(BOTH_HALVES, num_queries=4, num_labels=3),
    )
    return shaken(hf.RTDetrV2ForObjectDetection(config)), labelled_pictures


@torch.no_grad()
def shaken(model):
    """A new detector's queries tie, and then any choice among them is right."""
    for weight in model.parameters():
        weight += torch.randn_like(weight) / 10
    return model.eval()


@family
def efficientnet():
    return library("timm").create_model("test_efficientnet"), lambda: pictures(64, "x", 4)


@family
def eva02():
    model = library("timm").create_model("eva02_tiny_patch14_224", img_size=42, depth=1)
    return model.eval(), lambda: pictures(42, "x")


@family
def nfnet():
    return library("timm").create_model("test_nfnet").eval(), lambda: pictures(32, "x")


@family
def raft():
    model = Lambda(
        lambda m, a, b: m.net(a, b, num_flow_updates=2),
        net=torchvision.models.optical_flow.raft_small(),
    )
    return model.eval(), lambda: pictures(128, "a", 1) | pictures(128, "b", 1)


@family
def homography():
    geometry = library("kornia.geometry")

    def forward(m, x):
        square = 9 * torch.tensor([[[0.0, 0], [1, 0], [1, 1], [0, 1]]])
        matrix = geometry.get_perspective_transform(square, square + m.moves)
        return geometry.warp_perspective(x, matrix, (10, 10))

    return Lambda(forward, moves=torch.rand(1, 4, 2)), lambda: pictures(10, "x", 1)


@family
def ssim():
    loss = library("kornia.losses").ssim_loss
    model = Lambda(lambda m, a, b: loss(m.net(a), b, 5), net=nn.Conv2d(3, 3, 1))
    return model, lambda: pictures(10, "a") | pictures(10, "b")


@family
def unet_with_dice():
    model = Lambda(
        lambda m, x, y: m.loss(m.net(x), y),
        net=library("monai.networks.nets").UNet(2, 3, 4, (4, 6, 8), (2, 2)),
        loss=library("monai.losses").DiceCELoss(to_onehot_y=True, softmax=True),
    )
    return model, lambda: dict(pictures(16, "x"), y=torch.randint(4, (2, 1, 16, 16)))


@family
def voxelmorph():
    nets = library("monai.networks.nets")
    model = nets.VoxelMorph(nets.VoxelMorphUNet(3, 2, 4, (4, 4), (4,)), integration_steps=1)
    return model.eval(), lambda: {n: torch.randn(1, 1, 6, 6, 6) for n in ("moving", "fixed")}


@family
def stable_diffusion_unet():
    model = library("diffusers").UNet2DConditionModel(
        down_block_types=["CrossAttnDownBlock2D"] * 2,
        up_block_types=["CrossAttnUpBlock2D"] * 2,
        **dict(block_out_channels=[8, 8], layers_per_block=1, norm_num_groups=2),
        **dict(in_channels=3, cross_attention_dim=6, attention_head_dim=2),
    )
    return model.eval(), lambda: dict(
        pictures(8, "sample"),
        timestep=torch.randint(1000, (2,)),
        encoder_hidden_states=torch.randn(2, 5, 6),
    )


@family
def stable_diffusion_autoencoder():
    model = library("diffusers").AutoencoderKL(block_out_channels=[4], norm_num_groups=2)
    return model.eval(), lambda: pictures(6, "sample")


@family
def flux():
    model = library("diffusers").FluxTransformer2DModel(
        **dict(num_layers=1, num_single_layers=1, num_attention_heads=2, attention_head_dim=6),
        **dict.fromkeys(("in_channels", "joint_attention_dim", "pooled_projection_dim"), 4),
        axes_dims_rope=[2, 2, 2],
    )
    shapes = dict(hidden_states=(2, 5, 4), encoder_hidden_states=(2, 3, 4), timestep=(2,))
    shapes |= dict(pooled_projections=(2, 4), img_ids=(5, 3), txt_ids=(3, 3))
    return model.eval(), lambda: {name: torch.rand(shape) for name, shape in shapes.items()}


def floats_by_path(tree, path=()):
    if isinstance(tree, (Mapping, list, tuple)):
        parts = tree.items() if isinstance(tree, Mapping) else enumerate(tree)
        return {p: x for k, part in parts for p, x in floats_by_path(part, (*path, str(k))).items()}
    return {path: tree} if "float" in str(getattr(tree, "dtype", "")) else {}


@pytest.mark.cases(quick=0, ci=["gpt2"])
@pytest.mark.parametrize("name", FAMILIES)
def test_a_family(name):
    torch.manual_seed(0)
    model, draw = FAMILIES[name]()
    function, params = to_jax(copy.deepcopy(model), (), draw())
    inputs = draw()
    # What stands for infinity would drown the rest.
    expected = {p: x.clamp(-1e4, 1e4) for p, x in floats_by_path(model(**inputs)).items()}
    weights = {p: torch.randn_like(x) for p, x in expected.items()}
    sum((x * weights[p]).sum() for p, x in expected.items()).backward()

    def total(params, inputs):
        found = floats_by_path(function(params, **inputs, buffers=function.buffers)[0])
        found = {p: found[p].clip(-1e4, 1e4) for p in expected}
        return sum(jnp.vdot(x, weights[p].numpy()) for p, x in found.items()), found

    gradients, got = jax.jit(jax.grad(total, has_aux=True))(params, as_arrays(inputs))
    assert_near(got, expected, 2e-4)
    wanted = {n: model.get_parameter(n) for n in params}
    wanted = {n: torch.zeros_like(p) if p.grad is None else p.grad for n, p in wanted.items()}
    assert_near(gradients, wanted, 2e-4, max(float(g.abs().max()) for g in wanted.values()))


@pytest.mark.rest
def test_longformer_is_refused_in_our_words():
    model = hf.LongformerModel(hf.LongformerConfig(attention_window=4, **TEXT)).eval()
    with pytest.raises(NotImplementedError, match=r"depends on the data, at .*longformer"):
        to_jax(model, (), tokens(8))

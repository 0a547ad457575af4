import importlib
import re
from pathlib import Path

import pytest
import torch
from support.mmcv_cases import with_gradients
from support.models import unsettled

import torch_bridge
from torch_bridge._accelerate import attention

transformers = pytest.importorskip("transformers")

BACKBONE = dict(embedding_size=8, hidden_sizes=[8, 8, 16, 16], depths=[1] * 4, layer_type="basic")
STAGES = [f"stage{number}" for number in range(1, 5)]


def deformable_detr():
    config = transformers.DeformableDetrConfig(
        backbone_config=transformers.ResNetConfig(**BACKBONE, out_features=STAGES[1:]),
        d_model=32, encoder_layers=1, decoder_layers=2, encoder_ffn_dim=16, decoder_ffn_dim=16,
        num_queries=10, num_labels=3, auxiliary_loss=True,
    )  # fmt: skip
    return transformers.DeformableDetrForObjectDetection(config)


def real_time(name, **more):
    config = getattr(transformers, f"{name}Config")(
        backbone_config=transformers.RTDetrResNetConfig(**BACKBONE, out_features=STAGES[1:]),
        encoder_in_channels=[8, 16, 16], encoder_hidden_dim=32, encoder_ffn_dim=16, d_model=32,
        decoder_in_channels=[32] * 3, decoder_layers=2, decoder_ffn_dim=16, num_queries=10,
        num_labels=3, num_denoising=4, **more,
    )  # fmt: skip
    return getattr(transformers, f"{name}ForObjectDetection")(config)


def mask2former():
    config = transformers.Mask2FormerConfig(
        backbone_config=transformers.ResNetConfig(**BACKBONE, out_features=STAGES),
        feature_size=32, mask_feature_size=32, hidden_dim=32, encoder_feedforward_dim=16,
        dim_feedforward=16, encoder_layers=1, decoder_layers=2, num_queries=10, num_labels=3,
        train_num_points=64,
    )  # fmt: skip
    return transformers.Mask2FormerForUniversalSegmentation(config)


MODELS = {
    "deformable_detr": deformable_detr,
    "rt_detr": lambda: real_time("RTDetr"),
    "rt_detr_v2": lambda: real_time("RTDetrV2"),
    "rt_detr_v2_discrete": lambda: real_time("RTDetrV2", decoder_method="discrete"),
    "d_fine": lambda: real_time("DFine", decoder_n_points=[3, 6, 3]),
    "mask2former": mask2former,
}


@pytest.mark.cases(quick=["deformable_detr"])
@pytest.mark.parametrize("name", MODELS)
def test_outputs_losses_and_gradients_are_stocks(targets, at_any_size, name):
    torch.manual_seed(0)
    model, images = unsettled(MODELS[name]()), torch.randn(2, 3, 64, 96)
    classes = [torch.tensor([0, 2, 1]), torch.tensor([1])]
    if name == "mask2former":
        masks = [torch.rand(len(ids), 64, 96).round() for ids in classes]
        truth = dict(class_labels=classes, mask_labels=masks)
    else:
        boxes = [torch.rand(len(ids), 4) * 0.4 + 0.2 for ids in classes]
        truth = dict(
            labels=[dict(class_labels=c, boxes=b) for c, b in zip(classes, boxes, strict=True)]
        )

    def run():
        torch.manual_seed(1)
        outputs = model.train()(images, **truth)
        trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
        gradients = torch.autograd.grad(outputs.loss, trained, materialize_grads=True)
        logits = outputs.get("logits", outputs.get("class_queries_logits"))
        return logits, outputs.loss, torch.cat([gradient.flatten() for gradient in gradients])

    expected = run()
    assert not targets
    with torch_bridge.accelerate():
        got = run()
    kinds = {target.removesuffix("_backward").removesuffix("_dynamic") for target in targets}
    assert kinds - {"grid_sample"} == {"ms_deform_attn", "linear_sum_assignment"}
    for ours, theirs in zip(got, expected, strict=True):
        torch.testing.assert_close(ours, theirs, rtol=0, atol=1e-4 * theirs.abs().max().item())


@pytest.mark.ci
def test_every_family_is_covered():
    """Each is checked against stock as it is swapped."""
    definition = (
        r"^(?:class|def) (MultiScaleDeformableAttention|multi_scale_deformable_attention\w*)\("
    )
    wanted = [
        f"transformers.models.{file.parent.name}.{file.stem}.{name}"
        for file in Path(transformers.__file__).parent.glob("models/*/modeling_*.py")
        for name in re.findall(definition, file.read_text(), re.M)
    ]
    with torch_bridge.accelerate() as handle:
        for name in wanted:
            importlib.import_module(name.rpartition(".")[0])
    assert len(wanted) >= 15
    assert set(wanted) <= {name.removesuffix(".forward") for name in handle.covered}


def test_a_matcher_keeps_scipys_types_and_errors(at_any_size):
    from scipy import optimize
    from transformers.loss import loss_for_object_detection as loss

    stock, cost = optimize.linear_sum_assignment, torch.rand(7, 3)
    with torch_bridge.accelerate():
        assert optimize.linear_sum_assignment is stock is not loss.linear_sum_assignment
        for given in (cost, cost.numpy()[::-1], cost[:, :0], cost.tolist()):
            assert repr(loss.linear_sum_assignment(given)) == repr(stock(given))
        with pytest.raises(ValueError, match="invalid numeric entries"):
            loss.linear_sum_assignment(cost * torch.nan)
    assert loss.linear_sum_assignment is stock


@pytest.mark.parametrize("maximize", [False, True])
def test_a_matcher_chooses_among_equals_as_scipy_does(same, at_any_size, maximize):
    from transformers.loss import loss_for_object_detection as loss

    def solve(costs):
        return [loss.linear_sum_assignment(cost, maximize=maximize) for cost in costs]

    twins = torch.rand(30, 9, 4)[..., [0, 1, 0, 2, 3, 2]]  # Two targets are annotated twice.
    tied = [*torch.randint(3, (30, 6, 9)).float(), *twins, torch.zeros(3, 5)]
    same(lambda: solve(tied))
    assert same(lambda: solve([torch.rand(7, 3)]))


def test_a_small_assignment_is_left_to_scipy(same):
    from transformers.loss import loss_for_object_detection as loss

    assert not same(lambda: loss.linear_sum_assignment(torch.rand(100, 7)))
    assert same(lambda: loss.linear_sum_assignment(torch.rand(200, 300)))


@pytest.mark.parametrize("place", [0.5, 1e30, torch.nan, torch.inf])
def test_attention_at_any_location(same, place):
    from transformers.models.deformable_detr import modeling_deformable_detr as family

    value, shapes, locations, weights = attention.sample(torch.rand)
    locations[0, 1, 1, 0, 2, 0] = place

    def attend(value, *points):
        return family.MultiScaleDeformableAttention()(value, None, shapes, None, *points, 64)

    assert bool(same(lambda: with_gradients(attend, value, locations, weights))) == (place < 1e31)

"""Runs OpenMMLab's configs on made-up images, with random weights.

It imports nothing of ours, so that it also runs beside a compiled mmcv. As a script, it stores
in a folder the results of the named configs, or of one from each family.
"""

import collections.abc
import contextlib
import importlib
import re
import sys
import traceback
from pathlib import Path

import numpy as np
import torch

# These families need larger images than the others' 128 pixels.
_SIZES = {"ddod": 320, "dino": 256, "sasm_reppoints": 320, "v3det": 256}
# These make a run quick, and leave detections to compare.
_AT_MOST = {"num": 32, "nms_pre": 200, "score_thr": 0.0, "num_points": 256}
# These parts of mmrotate's models are trained on quadrilaterals.
_QUADRILATERAL = {"ConvexGIoULoss", "BCConvexGIoULoss", "GVBBoxHead"}
_NOT_MODELS = ("_base_", "common")
# By the reason that they are not tried.
LEFT_OUT = {
    "video": """bytetrack deepsort mask2former_vis masktrack_rcnn ocsort qdtrack reid sort
        strongsort""",
    "other inputs": "fast_rcnn glip grounding_dino mm_grounding_dino soft_teacher",
    "another library": "convnext misc timm_example",
    "it fails with a compiled mmcv too": "queryinst ssd",
    "a process group, for mmcv's SyncBN": "simple_copy_paste strong_baselines",
}
_DOWNLOADS = ("pretrained", "teacher_ckpt")
_SEGMENTERS = (
    "mmseg/fcn/fcn_r18-d8_4xb2-80k_cityscapes-512x1024",
    "mmseg/mask2former/mask2former_r50_8xb2-90k_cityscapes-512x1024",
    "mmseg/point_rend/pointrend_r50_4xb2-80k_cityscapes-512x1024",
    "mmseg/psanet/psanet_r50-d8_4xb2-40k_cityscapes-512x1024",
)


def load(library):
    """Each library states a range of the others' versions, and no one set fits them all."""
    import mmcv

    mmcv.__version__ = min(mmcv.__version__, "2.1.0")
    if library == "mmrotate":
        collections.Sequence = collections.abc.Sequence
        load("mmdet").__version__ = "3.0.0"
    return importlib.import_module(library)


def configs_of(library):
    return Path(importlib.util.find_spec(library).origin).parent / ".mim/configs"


def _in_3d():
    return importlib.import_module("support.mmdetection3d")  # It imports this module.


def _rank(file):
    """Whole detectors with small backbones first, and convolutions before poolings."""
    is_part = re.search("fast-rcnn|rpn_r|dpool|r3det|s2anet", file.stem) is not None
    hints = ("r18", "nano", "tiny", "r50", "dconv-")
    return is_part, [hint not in file.stem for hint in hints], len(file.stem), file.stem


def one_config_of_each_family():
    names, skipped = [*_SEGMENTERS], {*_NOT_MODELS, *" ".join(LEFT_OUT.values()).split()}
    for library in ("mmdet", "mmrotate"):
        for family in sorted(configs_of(library).iterdir()):
            if family.name not in skipped and (files := [*family.glob("*.py")]):
                names.append(f"{library}/{family.name}/{min(files, key=_rank).stem}")
    return names + [f"mmdet3d/{name}" for name in _in_3d().CONFIGS]


def _shrunk(node):
    if isinstance(node, list):
        return [*map(_shrunk, node)]
    if not isinstance(node, dict):
        return node
    return {
        key: min(value, _AT_MOST[key]) if key in _AT_MOST and np.isscalar(value) else _shrunk(value)
        for key, value in node.items()
        if key not in _DOWNLOADS and not (key == "init_cfg" and "checkpoint" in str(value))
    }


def model_config(name, **changes):
    """`name` is `library/family/file`, with no suffix."""
    from mmengine import Config, ConfigDict
    from mmengine.registry import init_default_scope

    library, path = name.split("/", 1)
    load(library)
    init_default_scope(library)
    config = Config.fromfile(configs_of(library) / f"{path}.py")
    config.merge_from_dict({f"model.{key}": value for key, value in changes.items()})
    return ConfigDict(_shrunk(config.model))


def build(name, **changes):
    from mmengine.logging import MessageHub, MMLogger
    from mmengine.model import revert_sync_batchnorm
    from mmengine.registry import MODELS

    MMLogger.get_current_instance().setLevel("ERROR")
    MessageHub.get_current_instance().update_info_dict({"iter": 0, "epoch": 0})
    config = model_config(name, **changes)
    if "data_preprocessor" in config:
        config.data_preprocessor.pop("batch_augments", None)
    torch.manual_seed(0)
    with contextlib.chdir(configs_of("mmdet").parent):  # A teacher's config is named from there.
        model = revert_sync_batchnorm(MODELS.build(config))
    model.init_weights()
    for layer in model.modules():
        if type(layer).__name__ == "TridentConv":  # Only a download would fill it.
            torch.nn.init.kaiming_normal_(layer.weight)
    # Many layers start at 0, which would tie all scores and hide all offsets.
    with torch.no_grad():
        for parameter in model.parameters():
            if not parameter.any():
                parameter.normal_(0, 0.1 if parameter.dim() == 1 else 0.002)
    return model


def _seed():
    torch.manual_seed(1)
    np.random.seed(1)


def _detection_batch(model, library, size):
    from mmdet.testing import demo_mm_inputs

    parts = {type(part).__name__: part for part in model.modules()}
    heads = [part for name, part in parts.items() if name.endswith("Head")]
    counts = [getattr(h, "num_things_classes", 0) or getattr(h, "num_classes", 0) for h in heads]
    classes = max(counts[-1], min(max(counts), 8), 1)
    # Hybrid Task Cascade and SCNet take the labels of every eighth pixel.
    stride = 8 if any("SemanticHead" in name for name in parts) else 1
    batch = demo_mm_inputs(2, (3, size, size), [3, 4], 8, stride, True, True)
    for sample in batch["data_samples"]:
        sample.set_metainfo({"scale_factor": (1.0, 1.0), "border": np.array([0, size, 0, size])})
        truth = sample.gt_instances
        truth.labels %= classes
        truth.bboxes[:, :2] *= 0.7
        if "RTMDet" in parts:
            del truth.masks
        sample.ignored_instances = truth[:0]
        if library == "mmrotate":
            _turn(sample, "qbox" if _QUADRILATERAL.intersection(parts) else "rbox")
    return batch


def _turn(sample, kind):
    from mmrotate.structures import RotatedBoxes

    low, high = sample.gt_instances.bboxes.split(2, 1)
    boxes = torch.cat([(low + high) / 2, high - low, torch.rand(len(low), 1) - 0.5], 1)
    sample.gt_instances.bboxes = RotatedBoxes(boxes).convert_to(kind)
    sample.ignored_instances = sample.gt_instances[:0]


def _segmentation_batch(size):
    from mmengine.structures import PixelData
    from mmseg.structures import SegDataSample

    shapes = dict.fromkeys(("img_shape", "ori_shape", "pad_shape"), (size, size))
    samples = [SegDataSample(metainfo=shapes) for _ in range(2)]
    for sample in samples:
        labels = torch.randint(4, (1, 8, 8)).repeat_interleave(size // 8, 1)
        sample.gt_sem_seg = PixelData(data=labels.repeat_interleave(size // 8, 2))
    return {"inputs": [*torch.randint(255, (2, 3, size, size))], "data_samples": samples}


def batch_for(model, library="mmdet", size=128):
    _seed()
    if library == "mmseg":
        return _segmentation_batch(size)
    return _detection_batch(model, library, size)


def _predictions(model, library, size):
    first = {key: value[:1] for key, value in batch_for(model, library, size).items()}
    model.eval()
    with torch.no_grad():
        (found,) = model.val_step(first)
    if library == "mmseg":
        return {"logits": found.seg_logits.data[:, ::16, ::16]}
    if "pred_instances" not in found:
        return {"segments": found.pred_panoptic_seg.sem_seg.float().mean()}
    best = found.pred_instances[found.pred_instances.scores.argsort(descending=True)[:20]]
    boxes = best.get("bboxes", best.scores)
    return {"scores": best.scores, "best box": getattr(boxes, "tensor", boxes)[:1]}


def _spare_few_values(norm, inputs):
    """Normalising a few values by their own statistics magnifies each rounding."""
    norm.training &= inputs[0][:, 0].numel() > 8


def results_of(model, library="mmdet", size=128):
    """Its predictions, its losses, and the size of each part's gradient."""
    return with_training(_predictions(model, library, size), model, batch_for(model, library, size))


def with_training(results, model, batch):
    model.train()
    for layer in model.modules():
        if isinstance(layer, torch.nn.modules.batchnorm._BatchNorm):
            layer.register_forward_pre_hook(_spare_few_values)
    batch = model.data_preprocessor(batch, True)
    total, losses = model.parse_losses(model(**batch, mode="loss"))
    total.backward()
    results |= {key: value for key, value in losses.items() if "loss" in key}
    for part, child in model.named_children():
        if norms := [p.grad.norm() for p in child.parameters() if p.grad is not None]:
            results[f"gradient of {part}"] = torch.stack(norms).norm()
    return {key: value.detach().numpy() for key, value in results.items()}


def run(name):
    library, family, file = name.split("/")
    if library == "mmdet3d":
        return _in_3d().run(f"{family}/{file}")
    return results_of(build(name), library, _SIZES.get(family, 128))


if __name__ == "__main__":
    sys.path.append(str(Path(__file__).parents[1]))
    folder = Path(sys.argv[1]).resolve()
    for name in sys.argv[2:] or one_config_of_each_family():
        (file := folder / name).parent.mkdir(parents=True, exist_ok=True)
        try:
            np.savez(f"{file}.npz", **run(name))
        except Exception:
            Path(f"{file}.txt").write_text(traceback.format_exc())

"""What users pickle: public names, modules and results. Run as a script, it stores them for the
version that it imports, each with what it gave when it was used. Never change an earlier file.
"""

import importlib
import pickle
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import torch
from torch import nn

import torch_bridge
import xla_ops
from torch_bridge import ops

PACKAGES = ("ops", "decomp", "onnx", "lowering", "device")
MODULES = ["xla_ops", "xla_ops.nn", "torch_bridge", *(f"torch_bridge.{name}" for name in PACKAGES)]


def as_tensors(tree):
    def leaf(x):
        return x.detach() if isinstance(x, torch.Tensor) else torch.tensor(np.asarray(x))

    return jax.tree.map(leaf, tree)


def use(thing, args):
    """Calls it, or reads a result both by name and by place."""
    if args is None:
        return as_tensors([{name: getattr(thing, name) for name in thing._fields}, [*thing]])
    if type(thing).__module__.startswith("xla_ops"):
        args = [jnp.asarray(x.numpy()) for x in args]
    return as_tensors(thing(*args))


def _names():
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            if callable(value := getattr(module, name)):
                yield f"{module.__name__}.{name}", value


def _results(package, convert):
    corners, scores = torch.rand(6, 2) * 4, torch.rand(6, 3)
    boxes, best, scores = map(convert, (torch.cat([corners, corners + 5], 1), scores[:, 0], scores))
    prefix = "padded_" if package is ops else ""
    yield getattr(package, f"{prefix}nms")(boxes, best, 0.5)
    yield getattr(package, f"{prefix}soft_nms")(boxes, best)
    yield package.multiclass_nms(boxes, scores, 0.5, max_output_size=4)
    yield package.linear_sum_assignment(scores)
    yield package.ball_query(scores, scores, 0.5, 2)
    yield package.knn(scores, scores, 2)
    yield package.voxelize(scores, (0.5, 0.5, 0.5), (0, 0, 0, 1, 1, 1), 2, 4)


def _detector():
    from torchvision.models.detection import RetinaNet
    from torchvision.models.detection.anchor_utils import AnchorGenerator

    backbone = nn.Conv2d(3, 2, 8, stride=8)
    backbone.out_channels = 2
    anchors = AnchorGenerator(((16,),), ((1.0,),))
    return RetinaNet(backbone, 2, 32, 32, anchor_generator=anchors, score_thresh=0.0)


def _things():
    """Each with the arguments to call it on, or None."""
    from flax import nnx

    for result in _results(ops, lambda x: x):
        yield f"ops.{type(result).__name__}", result, None
    for result in _results(xla_ops, lambda x: x.numpy()):
        yield f"xla_ops.{type(result).__name__}", jax.device_get(result), None

    maps, offset = torch.randn(1, 4, 6, 6), torch.randn(1, 8, 5, 5)
    rois, rotated = torch.tensor([[0, 0.5, 1, 4, 5]]), torch.tensor([[0, 3.0, 3, 4, 2, 30]])
    images, boxes = torch.rand(1, 3, 32, 32), torch.tensor([[[4.0, 4, 20, 22]]])
    targets = {"boxes": boxes, "labels": torch.tensor([[1]]), "valid": torch.tensor([[True]])}
    for module, args in [
        (ops.DeformConv2d(4, 3, 2), (maps, offset)),
        (ops.MultiScaleRoIAlign(["0"], 2, 2), ({"0": maps}, [boxes[0]], [(24, 24)])),
        (ops.PSRoIAlign(2, 1.0, 2), (maps, rois)),
        (ops.PSRoIPool(2, 1.0), (maps, rois)),
        (ops.RoIAlign(2, 0.5, 2, True), (maps, rois)),
        (ops.RoIAlignRotated(2, 1.0, 2), (maps, rotated)),
        (ops.RoIPool(2, 1.0), (maps, rois)),
    ]:
        yield f"ops.{type(module).__name__}", module, args
    yield "nn.DeformConv2d", xla_ops.nn.DeformConv2d(4, 3, 2, rngs=nnx.Rngs(0)), (maps, offset)
    yield "fixed_shape", torch_bridge.fixed_shape(_detector(), max_detections=3), (images,)
    yield "fixed_shape_loss", torch_bridge.fixed_shape_loss(_detector()), (images, targets)
    yield "from_jax", torch_bridge.from_jax(xla_ops.box_area), (boxes[0],)
    yield "from_flax", torch_bridge.from_flax(nnx.LayerNorm(6, rngs=nnx.Rngs(0))), (maps,)


def store(path):
    torch.manual_seed(0)
    names = {name: pickle.dumps(value) for name, value in _names()}
    things = {
        name: (pickle.dumps(thing), args, use(thing, args)) for name, thing, args in _things()
    }
    with path.open("xb") as file:
        torch.save({"names": names, "things": things}, file)


if __name__ == "__main__":
    store(Path(__file__).parent / xla_ops.__version__ / "pickles.pt")

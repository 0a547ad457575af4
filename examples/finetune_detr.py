"""Fine-tunes the heads of a pretrained DETR in JAX, with the matching inside `jit`."""

import sys
import tempfile
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
import torch
from coco_data import BadData, Dataset
from command_line import PICTURE, common_options, read_data, save_model
from scoring import coco_results, print_map, save_picture
from torch import Tensor, nn
from tqdm import tqdm, trange
from transformers import AutoConfig, DetrForObjectDetection, DetrImageProcessor

import torch_bridge
import xla_ops

IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
WEIGHTS = {"loss_ce": 1, "loss_bbox": 5, "loss_giou": 2}


class Body(nn.Module):
    """From a padded batch to one vector for each query."""

    def __init__(self, detr: Any) -> None:
        super().__init__()
        self.model = detr.model

    def forward(self, images: Tensor, sizes: Tensor) -> Tensor:
        rows, columns = (torch.arange(images.shape[2 + i]) < sizes[:, i, None] for i in (0, 1))
        is_image = rows[:, :, None] & columns[:, None]
        mean, spread = images.new_tensor(IMAGENET)[:, :, None, None]
        return self.model((images - mean) / spread * is_image[:, None], is_image).last_hidden_state


class Heads(nn.Module):
    def __init__(self, detr: Any) -> None:
        super().__init__()
        self.classes, self.boxes = detr.class_labels_classifier, detr.bbox_predictor

    def forward(self, queries: Tensor) -> tuple[Tensor, Tensor]:
        return self.classes(queries), self.boxes(queries).sigmoid()


def encoded(body: Any, data: Dataset, name: str) -> dict[str, np.ndarray]:
    """The body does not learn, so each image goes through it once."""
    rows = []
    for image in tqdm(data.ids, desc=name):
        batch = data.batch([image])
        sizes, targets = batch["sizes"], batch["targets"]
        targets["boxes"] /= np.tile(sizes[0, ::-1], 2)
        rows.append(targets | {"sizes": sizes, "queries": body(batch["images"], sizes)})
    return jax.tree.map(lambda *parts: np.concatenate(parts), *rows)


def train(heads: Any, params: Any, rows: Any, steps: int, batch_size: int) -> Any:
    schedule = optax.warmup_cosine_decay_schedule(1e-5, 2e-3, steps // 20, steps + 1)
    optimizer = optax.chain(optax.clip_by_global_norm(1), optax.adamw(schedule))

    def total(params: Any, batch: Any) -> Any:
        wanted = xla_ops.box_convert(batch["boxes"], "xyxy", "cxcywh")
        logits, boxes = heads(params, batch["queries"])
        losses = xla_ops.set_loss(logits, boxes, batch["labels"], wanted, batch["valid"])
        return sum(WEIGHTS[name] * loss for name, loss in losses.items())

    @jax.jit
    def step(params: Any, moments: Any, batch: Any) -> Any:
        loss, grads = jax.value_and_grad(total)(params, batch)
        updates, moments = optimizer.update(grads, moments, params)
        return optax.apply_updates(params, updates), moments, loss

    rng, moments = np.random.default_rng(0), optimizer.init(params)
    for _ in (bar := trange(steps, desc="training")):
        chosen = rng.choice(len(rows["valid"]), batch_size)
        params, moments, loss = step(params, moments, {n: x[chosen] for n, x in rows.items()})
        bar.set_postfix(loss=f"{loss:.3f}", refresh=False)
    return params


def evaluate(heads: Any, params: Any, data: Dataset, rows: Any, out: Path) -> None:
    @jax.jit
    def detect(params: Any, queries: jax.Array, size: jax.Array) -> Any:
        logits, boxes = heads(params, queries[None])
        scores, corners = (
            jax.nn.softmax(logits[0])[:, :-1],
            xla_ops.box_convert(boxes[0], "cxcywh", "xyxy"),
        )
        pixels = corners * jnp.tile(size[::-1], 2)
        return {"boxes": pixels, "scores": scores.max(1), "labels": scores.argmax(1)}

    results = []
    for image, queries, size in zip(data.ids, rows["queries"], rows["sizes"], strict=True):
        results += coco_results(data, image, size, jax.device_get(detect(params, queries, size)))
    print_map(data, results)
    save_picture(data, results, out / PICTURE)


def load(name: str) -> Any:
    """transformers would fill in random weights for those that it does not find."""
    try:
        if (kind := AutoConfig.from_pretrained(name).model_type) != "detr":
            raise ValueError(f"it is a {kind}, not a DETR")
        detr, report = DetrForObjectDetection.from_pretrained(name, output_loading_info=True)
    except Exception as error:  # Each format of weights has its own.
        raise BadData(f"cannot load --model {name}: {error}") from None
    if missing := sorted(key for key in report["missing_keys"] if key.startswith("model.")):
        raise BadData(f"--model {name} lacks {len(missing)} weights, such as {missing[0]}")
    return detr.eval()


def save(detr: Any, side: int, folder: Path) -> None:
    detr.save_pretrained(folder)
    DetrImageProcessor(size={"shortest_edge": side, "longest_edge": side}).save_pretrained(folder)


def main() -> None:
    parser = common_options(__doc__)
    parser.set_defaults(out=Path("detr"), steps=3000, batch_size=16, side=320)
    parser.add_argument(
        "--model", default="facebook/detr-resnet-50", help="a name on Hugging Face, or a folder"
    )
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        training, held_out = read_data(options, Path(scratch), with_masks=False)
        torch.manual_seed(0)
        detr, names = load(options.model), dict(enumerate(training.names))
        detr.class_labels_classifier = nn.Linear(detr.config.d_model, len(names) + 1)
        detr.config.id2label, detr.config.label2id = names, {n: i for i, n in names.items()}

        first = jax.tree.map(torch.from_numpy, training.batch(training.ids[:1]))
        function, frozen = torch_bridge.to_jax(Body(detr), (first["images"], first["sizes"]))
        body = jax.tree_util.Partial(jax.jit(function), frozen)
        heads, params = torch_bridge.to_jax(Heads(detr), torch.ones(2, 2, detr.config.d_model))
        rows = encoded(body, training, "training images")
        params = train(heads, params, rows, options.steps, options.batch_size)
        heads.write_back(params)
        out = save_model(options.out, lambda folder: save(detr, options.side, folder))
        evaluate(heads, params, held_out, encoded(body, held_out, "held-out images"), out)


if __name__ == "__main__":
    try:
        main()
    except BadData as error:
        sys.exit(str(error))

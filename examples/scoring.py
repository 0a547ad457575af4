"""COCO's mAP of a detector's results, and a picture of some."""

import contextlib
import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from coco_data import Dataset
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from PIL import Image
from pycocotools import mask as masks
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval


def coco_results(data: Dataset, image: Any, size: Any, found: Mapping[str, Any]) -> list[Any]:
    """From one image's `boxes`, `scores`, `labels` and perhaps `masks`, at its resized `size`."""
    (height, width), full = size, data.entries[image].size
    assert full, "reading a folder gives each of its images a size"
    results = []
    for row, box in enumerate(np.asarray(found["boxes"])):
        low, high = box.reshape(2, 2) / (width, height) * full
        result = {
            "image_id": image,
            "category_id": int(found["labels"][row]),
            "score": float(found["scores"][row]),
            "bbox": [*low, *(high - low)],
        }
        if "masks" in found:
            mask = Image.fromarray(found["masks"][row, 0, :height, :width]).resize(full)
            result["segmentation"] = masks.encode(np.asfortranarray(np.asarray(mask) > 0.5))
        results.append(result)
    return results


def _ground_truth(data: Dataset) -> COCO:
    """Numbered anew: pycocotools takes a match with annotation 0 for a miss, and fails on text."""
    images: list[Any] = []
    notes: list[Any] = []
    for number, image in enumerate(data.ids):
        width, height = data.entries[image].size or (0, 0)
        images.append({"id": number, "width": width, "height": height})
        for instance in data.entries[image].instances:
            low, high = instance.box
            note = {
                "id": len(notes) + 1,
                "image_id": number,
                "category_id": data.names.index(instance.category),
                "bbox": [*low, *(high - low)],
                "area": np.prod(high - low),
                "iscrowd": instance.is_crowd,
                "segmentation": instance.mask,
            }
            notes.append(note)
    truth, categories = COCO(), [{"id": label} for label in range(len(data.names))]
    truth.dataset = {"info": {}, "images": images, "annotations": notes, "categories": categories}
    truth.createIndex()
    return truth


def print_map(data: Dataset, results: list[Any]) -> None:
    numbers = {image: number for number, image in enumerate(data.ids)}
    for kind, name in [("bbox", "boxes"), ("segm", "masks")][: 1 + data.with_masks]:
        mean = at_half = 0.0
        if found := [result | {"image_id": numbers[result["image_id"]]} for result in results]:
            with contextlib.redirect_stdout(io.StringIO()):
                truth = _ground_truth(data)
                scorer = COCOeval(truth, truth.loadRes(found), kind)
                scorer.evaluate()
                scorer.accumulate()
                scorer.summarize()
            mean, at_half = scorer.stats[:2]
        print(f"{name} of {len(data.ids)} held-out images: mAP {mean:.3f}, AP50 {at_half:.3f}")


def save_picture(data: Dataset, results: list[Any], path: Path) -> None:
    figure = Figure(figsize=(12, 6), layout="constrained")
    panels = figure.subplots(2, 4).ravel()
    for axes, image in zip(panels, data.ids, strict=False):
        axes.imshow(data.picture(image))
        for result in results:
            if result["image_id"] == image and result["score"] > 0.5:
                x, y, width, height = result["bbox"]
                label = f"{data.names[result['category_id']]} {result['score']:.2f}"
                axes.add_patch(
                    Rectangle((x - 0.5, y - 0.5), width, height, fill=False, color="lime")
                )
                axes.text(x, y - 1, label, color="lime", clip_on=True, parse_math=False)
                if "segmentation" in result and min(result["segmentation"]["size"]) > 1:
                    axes.contour(masks.decode(result["segmentation"]), [0.5], colors="red")
    for axes in panels:
        axes.set_axis_off()
    figure.savefig(path, dpi=80)
    print(f"Wrote {path}")

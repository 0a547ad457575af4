"""Reads a folder in COCO's format as padded batches."""

import contextlib
import io
import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps
from pycocotools.coco import COCO

_FIELDS = {
    "images": ("id", "file_name", "width", "height"),
    "categories": ("id", "name"),
    "annotations": ("id", "image_id", "category_id", "bbox"),
}


class BadData(Exception):
    pass


def _check_tables(content: Any) -> None:
    for table, fields in _FIELDS.items():
        if not isinstance(content, dict) or not isinstance(content.get(table), list):
            raise ValueError(f'it has no list "{table}"')
        for number, row in enumerate(content[table]):
            for field in fields:
                if not isinstance(row, dict) or row.get(field) is None:
                    raise ValueError(f'entry {number} of "{table}" has no "{field}"')
        if len({row["id"] for row in content[table]}) < len(content[table]):
            raise ValueError(f'two of its "{table}" have the same id')
        if not content[table]:
            raise ValueError(f'its "{table}" are empty')


def _check_annotation(note: dict[str, Any], coco: COCO, with_masks: bool) -> None:
    name, box = f"annotation {note['id']}", note["bbox"]
    for field, known in (("image_id", coco.imgs), ("category_id", coco.cats)):
        if note[field] not in known:
            raise ValueError(f"{name} has the unknown {field} {note[field]!r}")
    is_numbers = isinstance(box, list) and all(isinstance(x, (int, float)) for x in box)
    if not (is_numbers and len(box) == 4 and all(map(math.isfinite, box)) and min(box[2:]) >= 0):
        raise ValueError(f"{name} has the bbox {box!r}, which is no [x, y, width, height]")
    if note.setdefault("iscrowd", 0) not in (0, 1):
        raise ValueError(f"{name} has iscrowd {note['iscrowd']!r}, which is neither 0 nor 1")
    if not isinstance(note.get("area"), (int, float)):
        note["area"] = box[2] * box[3]
    if with_masks:
        try:
            coco.annToRLE(note)
        except Exception:  # pycocotools raises this very class.
            raise ValueError(f"{name} has no usable segmentation, which masks need") from None


class Dataset:
    """The images of one annotation file, each fitted into the corner of a square."""

    def __init__(self, file: Path, root: Path, side: int, with_masks: bool) -> None:
        self.side, self.with_masks, self.coco = side, with_masks, COCO()
        try:
            self.coco.dataset = json.loads(file.read_bytes())
            _check_tables(self.coco.dataset)
            with contextlib.redirect_stdout(io.StringIO()):
                self.coco.createIndex()
            for note in self.coco.anns.values():
                _check_annotation(note, self.coco, with_masks)
        except (ValueError, TypeError, OSError) as error:
            raise BadData(f"{file} is not in COCO's format: {error}") from None
        self.coco.dataset.setdefault("info", {})
        self.ids, self.category_ids = sorted(self.coco.imgs), sorted(self.coco.cats)
        self.names = [self.coco.cats[category]["name"] for category in self.category_ids]
        self.room = max(map(len, self.coco.imgToAnns.values()))
        split = file.stem.removeprefix("instances_")
        folders = [file.parent, root, root / split, root / "images" / split, root / "images"]
        self._paths = {}
        for image in self.ids:
            name = str(self.coco.imgs[image]["file_name"]).replace("\\", "/")
            if not (found := [folder / name for folder in folders if (folder / name).is_file()]):
                raise BadData(f"{file} names the image {name}, which is not in {root}")
            self._paths[image] = found[0]

    def picture(self, image: Any) -> Image.Image:
        path, stated = self._paths[image], self.coco.imgs[image]
        try:
            with Image.open(path) as stored:
                picture = ImageOps.exif_transpose(stored)
        except OSError as error:
            raise BadData(f"{path} cannot be read: {error}") from None
        if picture.mode.startswith(("I", "F")):
            raise BadData(f"{path} has more than 8 bits a channel")
        if picture.size != (size := (stated["width"], stated["height"])):
            raise BadData(f"{path} has the size {picture.size}, and its annotations say {size}")
        return picture.convert("RGB")

    def batch(self, ids: Sequence[Any]) -> dict[str, Any]:
        """`images`, their `sizes`, and `targets` whose labels count the categories from 0."""
        rows, square = (len(ids), self.room), (self.side, self.side)
        images, sizes = (
            np.zeros((len(ids), 3, *square), "float32"),
            np.zeros((len(ids), 2), "int32"),
        )
        targets: dict[str, np.ndarray] = {
            "boxes": np.zeros((*rows, 4), "float32"),
            "labels": np.zeros(rows, "int32"),
            "valid": np.zeros(rows, "bool"),
        }
        if self.with_masks:
            targets["masks"] = np.zeros((*rows, *square), "uint8")
        for i, image in enumerate(ids):
            picture = self.picture(image)
            width, height = (max(round(n * self.side / max(picture.size)), 1) for n in picture.size)
            small = picture.resize((width, height), Image.Resampling.BILINEAR)
            images[i, :, :height, :width] = np.moveaxis(np.asarray(small), 2, 0) / 255
            sizes[i] = height, width
            for j, note in enumerate(self.coco.imgToAnns.get(image, ())):
                corners = np.reshape(note["bbox"], (2, 2)).cumsum(0) / picture.size
                corners = corners.clip(0, 1) * small.size
                targets["boxes"][i, j] = corners.ravel()
                targets["labels"][i, j] = self.category_ids.index(note["category_id"])
                targets["valid"][i, j] = (
                    not note["iscrowd"] and np.diff(corners, axis=0).min() > 0.1
                )
                if self.with_masks:
                    mask = Image.fromarray(self.coco.annToMask(note))
                    resized = mask.resize(small.size, Image.Resampling.NEAREST)
                    targets["masks"][i, j, :height, :width] = resized
        return {"images": images, "sizes": sizes, "targets": targets}


def read_folder(root: Path, side: int, with_masks: bool) -> tuple[Dataset, Dataset]:
    """The training set and the held-out one. Of a single file, every fifth image is held out."""
    if not root.is_dir():
        raise BadData(f"{root} is not a folder")
    files = sorted({*root.glob("*.json"), *root.glob("*/*.json")})
    files = [file for file in files if not file.name.startswith((".", "captions", "person_key"))]
    if len(files) == 1:
        training, held_out = (Dataset(files[0], root, side, with_masks) for _ in range(2))
        held_out.ids = training.ids[::5]
        del training.ids[::5]
        if not training.ids:
            raise BadData(f"{files[0]} has only one image, which leaves none to train on")
        return training, held_out
    splits = [[f for f in files if word in str(f.relative_to(root))] for word in ("train", "val")]
    if [*map(len, splits)] != [1, 1]:
        raise BadData(
            f'{root} must hold one JSON file of annotations, or one named "train" and one named'
            f' "val". It has {", ".join(str(f.relative_to(root)) for f in files) or "none"}'
        )
    training, held_out = (Dataset(file, root, side, with_masks) for (file,) in splits)
    if (training.category_ids, training.names) != (held_out.category_ids, held_out.names):
        raise BadData(f"{splits[0][0]} and {splits[1][0]} have different categories")
    return training, held_out

"""Reads a folder in COCO's format as padded batches. Whatever is wrong with it is found at once."""

import json
import os
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from coco_file import Entry, Instance, parse
from PIL import Image, ImageOps
from pycocotools import mask as masks

_OTHER_TASKS = ".", "captions", "person_keypoints", "stuff_", "panoptic_", "image_info"


class BadData(Exception):
    pass


@dataclass
class Dataset:
    """Images by id, each fitted into the corner of a square."""

    ids: list[Any]
    entries: dict[Any, Entry]
    paths: dict[Any, Path]
    names: list[str]
    side: int
    with_masks: bool

    def __post_init__(self) -> None:
        self.room = max(1, *(len(entry.instances) for entry in self.entries.values()))

    def picture(self, image: Any) -> Image.Image:
        path, stated = self.paths[image], self.entries[image].size
        try:
            with Image.open(path) as stored:
                stored_size, picture = stored.size, ImageOps.exif_transpose(stored)
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
            raise BadData(f"{path} cannot be read: {error}") from None
        if picture.mode.startswith(("I", "F")):
            raise BadData(f"{path} has more than 8 bits a channel")
        if stated and picture.size != stated:
            problem = f"{path} has the size {picture.size}, and its annotations say {stated}"
            if stored_size == stated:
                problem += (
                    ". Its EXIF tag turns it, so its objects could lie either way. Save it upright"
                    " and label it again, or remove the tag if they were measured without it"
                )
            raise BadData(problem)
        return picture.convert("RGB")

    def checked_size(self, image: Any) -> tuple[int, int]:
        """Only decoding shows that a file is cut short."""
        return self.picture(image).size

    def is_target(self, image: Any, instance: Instance) -> bool:
        """Crowds are not learnt, nor are boxes that resizing leaves next to nothing of."""
        scale = self.side / max(self.entries[image].size or ())
        return not instance.is_crowd and np.diff(instance.box, axis=0).min() * scale > 0.1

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
            for j, instance in enumerate(self.entries[image].instances):
                targets["boxes"][i, j] = (instance.box / picture.size * small.size).ravel()
                targets["labels"][i, j] = self.names.index(instance.category)
                targets["valid"][i, j] = self.is_target(image, instance)
                if self.with_masks:
                    mask = Image.fromarray(masks.decode(instance.mask))
                    resized = mask.resize(small.size, Image.Resampling.NEAREST)
                    targets["masks"][i, j, :height, :width] = resized
        return {"images": images, "sizes": sizes, "targets": targets}


def _split(path: Path, root: Path) -> str | None:
    word = re.search("train|val|test", str(path.relative_to(root)).lower())
    return word[0] if word else None


def _annotation_files(root: Path) -> dict[Path, Any]:
    """The content of the only file, or of the one to train on and then the one to hold out."""
    found = {}
    for pattern in ("*", "*/*", "*/annotations/*"):
        for file in sorted(root.glob(f"{pattern}.[jJ][sS][oO][nN]")):
            if not any(part.startswith(_OTHER_TASKS) for part in file.relative_to(root).parts):
                try:
                    found[file] = json.loads(file.read_bytes())
                except (ValueError, OSError) as error:
                    raise BadData(f"{file} is not in COCO's format: {error}") from None
    tables = {"images", "annotations"}
    found = {f: c for f, c in found.items() if isinstance(c, dict) and tables & c.keys()} or found
    if len(found) == 1:
        return found
    train, val, test = (
        [file for file in found if _split(file, root) == word] for word in ("train", "val", "test")
    )
    chosen = train, val or test
    if [*map(len, chosen)] != [1, 1]:
        listed = ", ".join(str(file.relative_to(root)) for file in [*found][:10])
        raise BadData(
            f'{root} must hold one JSON file of annotations, or one named "train" and one named'
            f' "val" or "test". It has {listed or "none"}'
        )
    return {file: found[file] for (file,) in chosen}


def _find_images(file: Path, root: Path, names: set[str]) -> dict[str, Path]:
    """All from one folder, since another split may use the same names for other pictures."""
    home, split = file.parent, _split(file, root)
    subset = f"images/{file.stem.removeprefix('instances_')}"  # CVAT's.
    bases = (root,) if home == root else (home, home.parent, root)
    places = subset, "", "images", "data", "images/default"
    near = [base / place for base in bases for place in places]
    patterns = "*", "images/*", "*/images", "*/data"
    named = [folder for pattern in patterns for folder in sorted(root.glob(pattern))]
    own = [folder for folder in (*near, *named) if split and _split(folder, root) == split]
    folders = [folder for folder in dict.fromkeys(own + near) if folder.is_dir()]
    spellings = [{name: name for name in names}]
    # Label Studio gives the path in its own storage, and exports the pictures to images/.
    bare = {name: name.rpartition("/")[2] for name in names}
    spellings += [bare] if len({*bare.values()}) == len(names) else []
    missing = []
    for spelling in spellings:
        for folder in folders:
            paths = {name: folder / spelt for name, spelt in spelling.items()}
            missing.append(sorted(name for name, path in paths.items() if not os.path.isfile(path)))
            if not missing[-1]:
                return {name: path.resolve() for name, path in paths.items()}
    fewest = min(missing, key=len)
    raise BadData(
        f"{file} names the image {fewest[0]}, which is not in {' or '.join(map(str, folders))}."
        f" {len(fewest)} of its {len(names)} images are missing"
    )


def _check(training: Dataset, held_out: Dataset, files: list[Path]) -> None:
    categories = []
    for data, file, role in ((training, files[0], "training"), (held_out, files[-1], "held-out")):
        pairs = [(i, instance) for i in data.ids for instance in data.entries[i].instances]
        objects = [x for i, x in pairs if data.is_target(i, x)]
        crowds = sum(instance.is_crowd for _, instance in pairs)
        if not objects:
            cause = "none is annotated with an area"
            if crowds < len(pairs):
                cause = f"all are too small at --side {data.side}"
            elif crowds:
                cause = 'all have "iscrowd": 1. If each is one object, pass --crowds learn'
            raise BadData(f"{file} has no object in its {len(data.ids)} {role} images: {cause}")
        with ThreadPoolExecutor() as pool:
            sizes = pool.map(data.checked_size, data.ids)
            for image, size in zip(data.ids, sizes, strict=True):
                data.entries[image].size = size
        categories.append({instance.category for instance in objects})
        print(f"{file.name}: {len(data.ids)} {role} images, {len(objects)} objects", end="")
        print(f", {crowds} crowds that are ignored" if crowds else "")
    if unseen := sorted(categories[1] - categories[0]):
        if len(unseen) == len(categories[1]):
            raise BadData(f"{files[-1]}: no training image has a held-out category, of {unseen}")
        print(f"No training image has {', '.join(unseen)}, which will lower the mAP")


def read_folder(
    root: Path, side: int, with_masks: bool, crowds: str | None = None
) -> tuple[Dataset, Dataset]:
    """The training set and the held-out one. Of a single file, every fifth image is held out.

    `crowds` is "learn" or "ignore". By default, only those that CVAT wrote are learnt.
    """
    if not root.is_dir():
        raise BadData(f"{root} is not a folder")
    files, sets = _annotation_files(root), []
    for file, content in files.items():
        try:
            entries, names = parse(content, with_masks, crowds)
        except ValueError as error:
            raise BadData(f"{file} cannot be used: {error}") from None
        found = _find_images(file, root, {entry.name for entry in entries.values()})
        paths = {image: found[entry.name] for image, entry in entries.items()}
        sets.append(Dataset([*entries], entries, paths, names, side, with_masks))
    # Each file may number the categories in its own way, so they are matched by name.
    names = [*dict.fromkeys(name for data in sets for name in data.names)]
    training, held_out = (replace(data, names=names) for data in (sets[0], sets[-1]))
    if len(sets) == 1:
        held_out.ids = training.ids[::5]
        training.ids = [image for number, image in enumerate(training.ids) if number % 5]
        if not training.ids:
            raise BadData(f"{next(iter(files))} has only one image, which leaves none to train on")
    # Label Studio lists a picture once for each person who labelled it.
    held = {held_out.paths[image] for image in held_out.ids}
    if others := [image for image in training.ids if training.paths[image] not in held]:
        training.ids = others
    else:
        print("The held-out pictures are the training ones, so the mAP says nothing of new ones")
    _check(training, held_out, [*files])
    return training, held_out

"""Reads and checks one file of annotations in COCO's format, as labelling tools write it."""

import math
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from pycocotools import mask as masks


@dataclass
class Instance:
    category: str
    box: np.ndarray  # [[x1, y1], [x2, y2]], within the image.
    mask: Any  # pycocotools' run-length encoding, or None.
    is_crowd: bool


@dataclass
class Entry:
    """One image. Its size is `(width, height)`, and is only optional if it has no instances."""

    name: str
    size: tuple[int, int] | None
    instances: list[Instance] = field(default_factory=list)


def _rows(content: Any, table: str, *fields: str) -> list[dict[str, Any]]:
    if not isinstance(content, dict) or not isinstance(content.get(table), list):
        raise ValueError(f'it has no list "{table}"')
    if not content[table]:
        raise ValueError(f'its "{table}" are empty')
    for number, row in enumerate(content[table]):
        for name in fields:
            if not isinstance(row, dict) or row.get(name) is None:
                raise ValueError(f'entry {number} of "{table}" has no "{name}"')
    return content[table]


def _id(value: Any) -> int | str:
    """1, 1.0 and "1" are one id."""
    whole = str(value).removesuffix(".0")
    return int(whole) if whole.removeprefix("-").isdecimal() else str(value)


def _by_id(content: Any, table: str, *fields: str) -> dict[Any, Any]:
    rows = _rows(content, table, "id", *fields)
    found = {_id(row["id"]): row for row in rows}
    if len(found) < len(rows):
        ((twice, _),) = Counter(_id(row["id"]) for row in rows).most_common(1)
        raise ValueError(f'two of its "{table}" have the same id, {twice!r}')
    return dict(sorted(found.items(), key=lambda pair: (isinstance(pair[0], str), pair[0])))


def _numbers(values: Any) -> np.ndarray:
    """A list of numbers, which may be written as text. Anything else gives none."""
    try:
        array = np.array(values, float)
    except (ValueError, TypeError):
        return np.zeros(0)
    return array if array.ndim == 1 and np.isfinite(array).all() else np.zeros(0)


def _entry(row: dict[str, Any]) -> Entry:
    name, stated = str(row["file_name"]).replace("\\", "/"), [row.get("width"), row.get("height")]
    if stated == [None, None]:
        return Entry(name, None)
    if len(size := _numbers(stated)) != 2 or size.min() < 1 or (size % 1).any():
        raise ValueError(f"the image {name} has the width and height {stated}")
    return Entry(name, (int(size[0]), int(size[1])))


def _mask(shape: Any, width: int, height: int) -> Any:
    """pycocotools trusts its input: it takes two points for a box, and runs for a whole image."""
    if isinstance(shape, dict):
        if shape.get("size") != [height, width]:
            raise ValueError(f"has a mask of size {shape.get('size')}, not {[height, width]}")
        if isinstance(counts := shape.get("counts"), str):
            rle = masks.encode(masks.decode(shape))
            if masks.area(rle) == masks.area(shape):
                return rle
        elif (runs := _numbers(counts)).sum() == width * height and runs.min() >= 0:
            return masks.frPyObjects(shape | {"counts": runs.astype(int).tolist()}, height, width)
        raise ValueError("has a mask whose counts do not add up to its size")
    if not shape:
        raise ValueError("has no usable segmentation. finetune_detr.py learns from boxes alone")
    parts = [*map(_numbers, shape)] if isinstance(shape, list) else [np.zeros(0)]
    if any(not len(p) or len(p) % 2 or abs(p).max() > 100 * max(width, height) for p in parts):
        raise ValueError("has no usable segmentation: polygons are [[x1, y1, x2, y2, ...], ...]")
    polygons = [part.tolist() for part in parts if len(part) >= 6] or [[0] * 6]
    return masks.merge(masks.frPyObjects(polygons, height, width))


def _instance(
    note: dict[str, Any], category: str, size: tuple[int, int], with_masks: bool, crowds: str | None
) -> Instance | None:
    """None for one with no area, which no detection could match."""
    shape, stated = note.get("segmentation"), note.get("bbox")
    mask = _mask(shape, *size) if with_masks or (shape and not stated) else None
    box = _numbers(stated) if stated or not mask else masks.toBbox(mask)
    if len(box) != 4 or box[2:].min() < 0:
        raise ValueError(f"has the bbox {stated!r}, which is no [x, y, width, height]")
    if not box[2:].all() or (mask and not masks.area(mask)):
        return None
    corners, extras = box.reshape(2, 2).cumsum(0), note.get("attributes")
    extras = extras if isinstance(extras, dict) else {}
    if not shape and (degrees := _numbers([extras.get("rotation")])).any():
        # CVAT gives a turned box as it was before turning about its centre.
        cos, sin = (abs(f(math.radians(degrees[0]))) for f in (math.cos, math.sin))
        corners = corners.mean(0) + np.outer([-0.5, 0.5], box[2:] @ [[cos, sin], [sin, cos]])
    if not np.diff(corners := corners.clip(0, size), axis=0).all():
        raise ValueError(f"has the bbox {stated!r}, which is outside its image of size {size}")
    if (flag := _numbers([note.get("iscrowd") or 0]).tolist()) not in ([0], [1]):
        raise ValueError(f"has iscrowd {note['iscrowd']!r}, which is neither 0 nor 1")
    # CVAT, which gives all shapes this attribute, marks every painted mask as a crowd.
    crowds = crowds or ("learn" if "occluded" in extras else "ignore")
    return Instance(category, corners, mask, flag == [1] and crowds == "ignore")


def _check_box_format(notes: list[dict[str, Any]], entries: dict[Any, Entry]) -> None:
    """Boxes of another format can each be valid. Together they give it away."""
    rows = [
        [*_numbers(note["bbox"]), *(entries[_id(note["image_id"])].size or ())]
        for note in notes
        if note.get("bbox")
    ]
    if not rows:
        return
    near, extent, size = np.reshape(rows, (-1, 3, 2)).swapaxes(0, 1)
    if max(near.max(), extent.max()) <= 1:
        raise ValueError("its boxes are fractions of the image, where pixels are needed")
    stick_out = (near + extent > size + 2).any(1)
    if stick_out.mean() > 0.5 and ((near < extent) & (extent <= size)).all():
        raise ValueError("most boxes leave their image: [x1, y1, x2, y2] must be [x, y, w, h]")


def _names(categories: dict[Any, Any], used: set[Any]) -> list[str]:
    """Without the parent of all categories that Roboflow adds, which may share a child's name."""
    for name, count in Counter(categories[i]["name"] for i in used).items():
        if count > 1:
            raise ValueError(f'{count} of its "categories" have the name {name!r}')
    parents = [
        row.get("supercategory")
        for row in categories.values()
        if row.get("supercategory") != row["name"]
    ]
    kept = (row for i, row in categories.items() if i in used or row["name"] not in parents)
    return [*dict.fromkeys(row["name"] for row in kept)]


def parse(content: Any, with_masks: bool, crowds: str | None) -> tuple[dict[Any, Entry], list[str]]:
    """The images by id, and the categories' names. A `ValueError` says what is wrong."""
    entries = {i: _entry(row) for i, row in _by_id(content, "images", "file_name").items()}
    rows = _by_id(content, "categories", "name")
    categories = {i: row | {"name": str(row["name"]).strip()} for i, row in rows.items()}
    notes, seen = _rows(content, "annotations", "image_id", "category_id"), set()
    for number, note in enumerate(notes):
        name = f"annotation {note.get('id', f'number {number}')}"
        image, category = _id(note["image_id"]), _id(note["category_id"])
        if image not in entries:
            raise ValueError(f"{name} has the unknown image_id {image!r}")
        if category not in categories:
            raise ValueError(f"{name} has the unknown category_id {category!r}")
        entry, label = entries[image], categories[category]["name"]
        if not entry.size:
            raise ValueError(f'{name} is of {entry.name}, which has no "width" and "height"')
        # Merged files repeat ids, which is harmless. A repeated row would count as a missed object.
        if (row := hash(repr(note))) in seen:
            raise ValueError(f"{name} is there twice")
        seen.add(row)
        try:
            instance = _instance(note, label, entry.size, with_masks, crowds)
        except ValueError as error:
            raise ValueError(f"{name} {error} (in {entry.name})") from None
        entry.instances += [instance] if instance else []
    _check_box_format(notes, entries)
    return entries, _names(categories, {_id(note["category_id"]) for note in notes})

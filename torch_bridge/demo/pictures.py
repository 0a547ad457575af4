"""Reads the photograph and draws the result."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from PIL import Image, ImageOps
from skimage import data, util

LONGEST_SIDE = 1024
SHOWN = 25


class CannotWrite(Exception):
    pass


def read(path: Path | None, sample: Callable[[], np.ndarray] = data.coins) -> np.ndarray:
    """`[H, W, 3]` in [0, 1], upright, and shrunk if it is large."""
    if path is None:
        return util.img_as_float32(Image.fromarray(sample()).convert("RGB"))
    with Image.open(path) as stored:
        picture = ImageOps.exif_transpose(stored)
    if picture.mode.startswith(("I", "F")):  # Converting more than 8 bits would clip them.
        levels = np.asarray(picture, np.float64)
        picture = Image.fromarray((255 * levels / (levels.max() or 1)).clip(0).astype(np.uint8))
    picture = picture.convert("RGB")
    picture.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    return util.img_as_float32(picture)


def _save(figure: Figure, path: Path) -> None:
    try:
        figure.savefig(path, dpi=80)
    except (OSError, ValueError) as error:
        raise CannotWrite(error) from error


def _outline(axes: Any, box: np.ndarray, colour: str) -> None:
    x1, y1, x2, y2 = box - 0.5
    axes.add_patch(Rectangle((x1, y1), x2 - x1, y2 - y1, fill=False, color=colour, linewidth=1.5))


def draw_labelled(path: Path, image: np.ndarray, boxes: np.ndarray, labels: Sequence[str]) -> None:
    figure = Figure(figsize=(8, np.clip(8 * image.shape[0] / image.shape[1], 2, 12)))
    axes = figure.add_axes((0, 0, 1, 1))
    axes.imshow(image)
    for i, (box, label) in enumerate(zip(boxes, labels, strict=True)):
        _outline(axes, box, f"C{i}")
        x, y = box[:2].clip(0) + 3
        axes.text(x, y, label, color="white", va="top", backgroundcolor=f"C{i}")
    axes.set_axis_off()
    _save(figure, path)


def draw(
    path: Path, image: np.ndarray, boxes: np.ndarray, crops: np.ndarray, gradient: np.ndarray
) -> None:
    figure = Figure(figsize=(13, 4.7), layout="constrained")
    left, middle, right = figure.subplots(1, 3)
    left.imshow(image)
    for box in boxes[:SHOWN]:
        _outline(left, box, "lime")
    left.set_title(f"nms: the best {min(SHOWN, len(boxes))} boxes")
    middle.imshow(
        util.montage(
            crops[:SHOWN].clip(0, 1).transpose(0, 2, 3, 1),
            fill=(1, 1, 1),
            padding_width=2,
            channel_axis=-1,
        )
    )
    middle.set_title("roi_align: their crops")
    right.imshow(np.sqrt(np.abs(gradient[0]).sum(0)), cmap="magma")
    right.set_title(f"the gradient through {len(boxes)} crops")
    for axes in (left, middle, right):
        axes.set_axis_off()
    _save(figure, path)

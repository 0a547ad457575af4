"""Reads the photograph and draws the result."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from PIL import Image, ImageOps
from skimage import data, util

LONGEST_SIDE = 1024
SHOWN = 16


def read(path: Path | None) -> np.ndarray:
    """`[H, W, 3]` in [0, 1], upright, and shrunk if it is large."""
    if path is None:
        return util.img_as_float32(data.astronaut())
    with Image.open(path) as stored:
        picture = ImageOps.exif_transpose(stored)
    if picture.mode.startswith(("I", "F")):  # Converting more than 8 bits would clip them.
        levels = np.asarray(picture, np.float64)
        picture = Image.fromarray((255 * levels / (levels.max() or 1)).clip(0).astype(np.uint8))
    picture = picture.convert("RGB")
    picture.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    return util.img_as_float32(picture)


def draw(
    path: Path, image: np.ndarray, boxes: np.ndarray, crops: np.ndarray, gradient: np.ndarray
) -> None:
    figure = Figure(figsize=(13, 4.7), layout="constrained")
    left, middle, right = figure.subplots(1, 3)
    left.imshow(image)
    for x1, y1, x2, y2 in boxes[:SHOWN] - 0.5:
        left.add_patch(Rectangle((x1, y1), x2 - x1, y2 - y1, fill=False, color="lime"))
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
    figure.savefig(path, dpi=80)

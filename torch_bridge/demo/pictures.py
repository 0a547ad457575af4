"""Reads the photograph and draws the result."""

import io
import itertools
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from PIL import Image, ImageOps
from skimage import data, util

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LONGEST_SIDE = 1024
SHOWN = 25


def read(path: Path | None, sample: Callable[[], np.ndarray] = data.coins) -> np.ndarray:
    """`[H, W, 3]` in [0, 1], upright, and shrunk if it is large."""
    if path is None:
        return util.img_as_float32(Image.fromarray(sample()).convert("RGB"))
    with Image.open(path) as stored:
        picture = ImageOps.exif_transpose(stored)
    if picture.mode.startswith(("I", "F")):  # Converting more than 8 bits would clip them.
        levels = np.nan_to_num(np.asarray(picture, np.float64), posinf=0, neginf=0)
        levels -= min(levels.min(), 0)
        picture = Image.fromarray((255 * levels / (levels.max() or 1)).astype(np.uint8))
    picture = picture.convert("RGB")
    picture.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    return util.img_as_float32(picture)


def destination(wanted: Path) -> Path:
    """With its suffix, once it is known that a picture can be written there."""
    path = wanted / "demo" if wanted.is_dir() else wanted
    path = path if path.suffix else path.with_name(f"{path.name}.png")
    formats = FigureCanvasAgg.get_supported_filetypes().keys() - {"pgf"}  # That one needs LaTeX.
    if path.suffix[1:].lower() not in formats:
        raise ValueError(f"its suffix is none of {', '.join(sorted(formats))}")
    if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise ValueError(f"{path.parent} is no folder to write in")
    return path


def save(figure: Figure, path: Path) -> Path:
    """Replaces no file: after `demo.png` comes `demo-2.png`. Gives the path that it wrote."""
    figure.savefig(content := io.BytesIO(), format=path.suffix[1:].lower(), dpi=80)
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    free = next(p for p in itertools.chain([path], numbered) if not os.path.lexists(p))
    with free.open("xb") as file:
        file.write(content.getvalue())
    return free


def _outline(axes: "Axes", box: np.ndarray, colour: str) -> None:
    x1, y1, x2, y2 = box - 0.5
    axes.add_patch(Rectangle((x1, y1), x2 - x1, y2 - y1, fill=False, color=colour, linewidth=1.5))


def draw_labelled(image: np.ndarray, boxes: np.ndarray, labels: Sequence[str]) -> Figure:
    figure = Figure(figsize=(8, np.clip(8 * image.shape[0] / image.shape[1], 2, 12)))
    axes = figure.add_axes((0, 0, 1, 1))
    axes.imshow(image)
    for i, (box, label) in enumerate(zip(boxes, labels, strict=True)):
        _outline(axes, box, f"C{i}")
        x, y = box[:2].clip(0) + 3
        axes.text(x, y, label, color="white", va="top", backgroundcolor=f"C{i}", parse_math=False)
    axes.set_axis_off()
    return figure


def draw(image: np.ndarray, boxes: np.ndarray, crops: np.ndarray, gradient: np.ndarray) -> Figure:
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
    return figure

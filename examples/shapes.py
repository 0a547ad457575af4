"""Draws a data set of discs, squares and triangles, in COCO's format."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

CORNERS = {"disc": 24, "square": 4, "triangle": 3}


def draw_shapes(folder: Path, count: int, side: int) -> Path:
    rng = np.random.default_rng(0)
    images: list[Any] = []
    notes: list[Any] = []
    for image in range(count):
        ground = rng.integers(0, 90, (4, 4, 3), "uint8")
        picture = Image.fromarray(ground).resize((side, side), Image.Resampling.BICUBIC)
        placed: list[tuple[np.ndarray, float]] = []
        for _ in range(rng.integers(0, 7)):
            radius = rng.uniform(0.09, 0.24) * side
            centre = rng.uniform(radius, side - radius, 2)
            if any(np.hypot(*(centre - c)) < 0.9 * (radius + r) for c, r in placed):
                continue
            placed.append((centre, radius))
            kind = int(rng.integers(len(CORNERS)))
            turns = np.linspace(0, 1, [*CORNERS.values()][kind], endpoint=False) + rng.random()
            angles = 2 * np.pi * turns
            outline = centre + radius * np.stack([np.cos(angles), np.sin(angles)], 1)
            colour = tuple(rng.integers(110, 256, 3).tolist())
            ImageDraw.Draw(picture).polygon(outline.ravel().tolist(), colour)
            notes.append(
                {
                    "id": len(notes) + 1,
                    "image_id": image,
                    "category_id": kind + 1,
                    "bbox": [*outline.min(0), *np.ptp(outline, 0)],
                    "segmentation": [outline.ravel().tolist()],
                }
            )
        picture.save(folder / f"{image}.png")
        images.append({"id": image, "file_name": f"{image}.png", "width": side, "height": side})
    categories = [{"id": number, "name": name} for number, name in enumerate(CORNERS, 1)]
    content = {"images": images, "categories": categories, "annotations": notes}
    (folder / "annotations.json").write_text(json.dumps(content))
    return folder

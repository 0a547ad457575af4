"""The options that the examples on images have, their data, and the folder of their results."""

import argparse
import itertools
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from coco_data import BadData, Dataset, read_folder
from shapes import draw_shapes

PICTURE = "detections.png"


def at_least(least: int) -> Callable[[str], int]:
    def integer(text: str) -> int:
        if int(text) < least:
            raise argparse.ArgumentTypeError(f"must be at least {least}")
        return int(text)

    return integer


def common_options(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    add = parser.add_argument
    add("--data", type=Path, help="a folder in COCO's format. By default, shapes are drawn")
    add("--crowds", choices=("ignore", "learn"), help="by default, only CVAT's are learnt")
    add("--images", type=at_least(2), default=1000, help="how many to draw")
    add("--out", type=Path, help="a folder for the results. Earlier ones are kept")
    add("--steps", type=at_least(1))
    add("--batch-size", type=at_least(1))
    add("--side", type=at_least(32), help="images are resized to fit a square of this side")
    return parser


def read_data(
    options: argparse.Namespace, scratch: Path, with_masks: bool
) -> tuple[Dataset, Dataset]:
    """Also makes sure that the results can be saved."""
    folder = options.data or draw_shapes(scratch, options.images, options.side)
    data = read_folder(folder, options.side, with_masks, options.crowds)
    try:
        options.out.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryDirectory(dir=options.out).cleanup()
    except OSError as error:
        raise BadData(f"--out {options.out} is no folder to write in: {error.strerror}") from None
    return data


def save_model(out: Path, write: Callable[[Path], object]) -> Path:
    """Gives the folder: `out`, or a new one inside it if a file there would be replaced.

    `write` fills a folder of its own, so a save that is interrupted leaves no half of a model.
    """
    with tempfile.TemporaryDirectory(dir=out, prefix=".unfinished-") as scratch:
        write(Path(scratch))
        names, folder = os.listdir(scratch), out
        if any(os.path.lexists(out / name) for name in [*names, PICTURE]):
            runs = (out / f"run-{number}" for number in itertools.count(2))
            folder = next(run for run in runs if not os.path.lexists(run))
            folder.mkdir()
        for name in names:
            Path(scratch, name).rename(folder / name)
    print(f"Saved the model in {folder}" + (f", as {out} has an earlier one" * (folder != out)))
    return folder

"""Finds the objects in a photograph, draws them, and times that with and without xla-ops."""

import argparse
import sys
from pathlib import Path

try:
    import torchvision  # noqa: F401  (defines torch.ops.torchvision)
    from skimage import data

    from torch_bridge.demo import operators, pictures
except ModuleNotFoundError as error:
    sys.exit(f'The demo needs {error.name}: pip install "xla-ops[demo]"')

DEFAULT_MODEL = "facebook/detr-resnet-50"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m torch_bridge.demo", description=__doc__)
    parser.add_argument("image", nargs="?", type=Path, help="one of scikit-image's by default")
    parser.add_argument(
        "-o", "--output", type=Path, default=Path("demo.png"), help="numbered if the name is taken"
    )
    parser.add_argument(
        "--model",
        nargs="?",
        const=DEFAULT_MODEL,
        help=f"a transformers detector's name or folder, or with none, {DEFAULT_MODEL}. Without"
        " this option, objects are whatever is brighter than its surroundings",
    )
    options = parser.parse_args()
    try:
        output = pictures.destination(options.output)
    except (OSError, ValueError) as error:
        parser.error(f"cannot write {options.output}: {error}")
    if options.image and options.image.resolve() == output.resolve():
        parser.error(f"the result would overwrite {options.image}: choose another --output")
    if options.model and Path(options.model).is_file():
        parser.error(f"{options.model} is a file, not a model: put a photograph before --model")
    try:
        image = pictures.read(options.image, data.coffee if options.model else data.coins)
    except (OSError, ValueError, SyntaxError, pictures.Image.DecompressionBombError) as error:
        parser.error(f"cannot read {options.image}: {error}")
    demonstrate = operators.demonstrate
    if options.model:
        try:
            from torch_bridge.demo.pretrained import Detector

            demonstrate = Detector(options.model).demonstrate
        except ImportError as error:
            parser.error(f'{error}\n--model needs more: pip install "xla-ops[examples]"')
        except Exception as error:  # Each format of weights has its own.
            parser.error(f"cannot load {options.model}: {error}")
    figure, agreed = demonstrate(image)
    try:
        print(f"Wrote {pictures.save(figure, output)}")
    except OSError as error:
        parser.error(f"cannot write {output}: {error}")
    sys.exit(not agreed)


if __name__ == "__main__":
    main()

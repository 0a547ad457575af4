"""Exports a small torchvision detector for libtorch, with a picture to try it on."""

import argparse
from pathlib import Path

import skimage
import torch
from torchvision.models import detection

import torch_bridge

HEIGHT, WIDTH = 240, 320


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="gets detector.pt2 and picture.ppm")
    parser.add_argument("--untrained", action="store_true", help="download no weights")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)

    picture = skimage.data.chelsea()[30 : 30 + HEIGHT, 60 : 60 + WIDTH]
    header = f"P6 {WIDTH} {HEIGHT} 255\n".encode()
    (options.folder / "picture.ppm").write_bytes(header + picture.tobytes())
    images = torch.tensor(picture).permute(2, 0, 1)[None].contiguous() / 255

    torch.manual_seed(0)
    untrained = dict(weights_backbone=None, num_classes=3)
    stock = detection.fasterrcnn_mobilenet_v3_large_320_fpn(
        **(untrained if options.untrained else dict(weights="DEFAULT"))
    )
    if options.untrained:  # Its norm layers need statistics, or every box scores alike.
        for layer in stock.modules():
            if isinstance(layer, torch.nn.BatchNorm2d):
                layer.momentum = 1
        stock.backbone(stock.transform([*images])[0].tensors)
    detector = torch_bridge.fixed_shape(stock, max_detections=5)
    torch_bridge.libtorch.export(detector, (images,), options.folder / "detector.pt2")

    # What the C++ program will print.
    found = {name: x[0].tolist() for name, x in detector(images).items()}
    for i in range(found["count"]):
        box = " ".join(f"{x:.1f}" for x in found["boxes"][i])
        print(f"label {found['labels'][i]} score {found['scores'][i]:.3f} box {box}")


if __name__ == "__main__":
    main()

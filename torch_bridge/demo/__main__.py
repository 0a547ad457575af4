"""Suppresses candidate boxes on a photograph, crops the survivors and takes a gradient."""

import argparse
import functools
import statistics
import sys
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import numpy as np
import torch
import xla_ops_ffi

try:
    import torchvision  # noqa: F401  (defines torch.ops.torchvision)

    from torch_bridge.demo import pictures, pipelines, proposals
except ModuleNotFoundError as error:
    sys.exit(f'The demo needs {error.name}: pip install "xla-ops[demo]"')


def milliseconds_of(run: Callable[[], Any]) -> float:
    return 1e3 * statistics.median(timeit.repeat(run, number=1, repeat=21))


def demonstrate(image: np.ndarray, output: Path) -> bool:
    """Whether all results agree."""
    boxes, scores = proposals.propose(image)
    inputs = image.transpose(2, 0, 1)[None].copy(), boxes, scores
    arrays, tensors = jax.device_put(inputs, jax.devices("cpu")[0]), [*map(torch.tensor, inputs)]
    runs: dict[str, Callable[[], Any]] = {
        "torchvision": functools.partial(pipelines.in_torch, torch.ops.torchvision, *tensors),
        "torch.ops.xla_ops": functools.partial(pipelines.in_torch, torch.ops.xla_ops, *tensors),
        "jax.jit": lambda: jax.block_until_ready(pipelines.in_jax(*arrays)),
    }
    # In float32, torchvision's own gradient is off by 4e-4 where many samples share a pixel.
    exact = pipelines.in_torch(torch.ops.torchvision, tensors[0].double(), *tensors[1:])
    stock, (kept, crops, gradient), padded = (
        [*map(np.asarray, results)]
        for results in (exact, runs["torch.ops.xla_ops"](), runs["jax.jit"]())
    )
    count = np.count_nonzero(padded[0] >= 0)
    from_jax = padded[0][:count].astype(kept.dtype), padded[1][:count], padded[2]
    triples = list(zip((kept, crops, gradient), from_jax, stock, strict=True))
    same_bits = all(ours.tobytes() == other.tobytes() for ours, other, _ in triples)
    as_stock = np.array_equal(kept, stock[0]) and all(
        np.allclose(ours, other, rtol=0, atol=1e-4 * np.abs(other).max())
        for ours, _, other in triples[1:]
    )
    pictures.draw(output, image, boxes[kept], crops, gradient)

    height, width, _ = image.shape
    print(f"{width} x {height} pixels, {len(boxes)} candidate boxes, {len(kept)} crops")
    print(f"JAX and PyTorch agree to the bit: {'yes' if same_bits else 'NO'}")
    print(f"Equal to torchvision but for rounding: {'yes' if as_stock else 'NO'}")
    print(f"Instruction set: {xla_ops_ffi.selected_isa()}, {torch.get_num_threads()} CPU threads")
    times = {name: milliseconds_of(run) for name, run in runs.items()}
    for name, time in times.items():
        print(f"  {name:18} {time:7.2f} ms  {times['torchvision'] / time:5.1f}x")
    print(f"Wrote {output}")
    return same_bits and as_stock


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m torch_bridge.demo", description=__doc__)
    parser.add_argument("image", nargs="?", type=Path, help="one of scikit-image's by default")
    parser.add_argument("-o", "--output", type=Path, default=Path("demo.png"))
    options = parser.parse_args()
    if options.image and options.image.resolve() == options.output.resolve():
        parser.error(f"the result would overwrite {options.image}: choose another --output")
    try:
        image = pictures.read(options.image)
    except (OSError, ValueError, pictures.Image.DecompressionBombError) as error:
        parser.error(f"cannot read {options.image}: {error}")
    try:
        agreed = demonstrate(image, options.output)
    except (OSError, ValueError) as error:
        parser.error(f"cannot write {options.output}: {error}")
    sys.exit(not agreed)


if __name__ == "__main__":
    main()

"""The demo with no model: suppress candidate boxes, crop the survivors and take a gradient."""

import functools
from collections.abc import Callable, Sequence

import jax
import numpy as np
import torch
from matplotlib.figure import Figure

from torch_bridge.demo import pictures, pipelines, proposals
from torch_bridge.demo.timing import print_times
from xla_ops.extend.installation import HAS_KERNELS


def _is_as_accurate(ours: np.ndarray, stock: np.ndarray, exact: np.ndarray) -> bool:
    """What float32 loses grows with the image, so torchvision's own error is the measure."""
    our_error, its_error = (np.abs(result - exact).max() for result in (ours, stock))
    return bool(our_error <= 2 * its_error + 1e-5 * np.abs(exact).max())


def _agree(in_torch: np.ndarray, in_jax: np.ndarray) -> bool:
    """Only a kernel is the same code in both."""
    if HAS_KERNELS:
        return in_torch.tobytes() == in_jax.tobytes()
    return np.allclose(in_torch, in_jax, rtol=1e-3, atol=1e-3)


def demonstrate(image: np.ndarray) -> tuple[Figure, bool]:
    """A picture, and whether all results agree."""
    boxes, scores = proposals.propose(image)
    inputs = image.transpose(2, 0, 1)[None].copy(), boxes, scores
    arrays, tensors = (
        jax.device_put(inputs, jax.local_devices(backend="cpu")[0]),
        [*map(torch.tensor, inputs)],
    )
    runs: dict[str, Callable[[], Sequence[object]]] = {
        "torchvision": functools.partial(pipelines.in_torch, torch.ops.torchvision, *tensors),
        "torch.ops.xla_ops": functools.partial(pipelines.in_torch, torch.ops.xla_ops, *tensors),
        "jax.jit": lambda: jax.block_until_ready(pipelines.in_jax(*arrays)),
    }
    exact, stock, (kept, crops, gradient), padded = (
        [*map(np.asarray, results)]
        for results in (
            pipelines.in_torch(torch.ops.torchvision, tensors[0].double(), *tensors[1:]),
            *(run() for run in runs.values()),
        )
    )
    count = np.count_nonzero(padded[0] >= 0)
    from_jax = padded[0][:count].astype(kept.dtype), padded[1][:count], padded[2]
    ours = kept, crops, gradient
    is_same = all(map(_agree, ours, from_jax))
    as_stock = np.array_equal(kept, stock[0]) and all(
        map(_is_as_accurate, ours[1:], stock[1:], exact[1:])
    )

    height, width, _ = image.shape
    print(f"{width} x {height} pixels, {len(boxes)} candidate boxes, {len(kept)} objects")
    how = "to the bit" if HAS_KERNELS else "but for rounding"
    print(f"JAX and PyTorch agree {how}: {'yes' if is_same else 'NO'}")
    print(f"Equal to torchvision but for rounding: {'yes' if as_stock else 'NO'}")
    print_times(runs, repeats=21)
    return pictures.draw(image, boxes[kept], crops, gradient), is_same and as_stock

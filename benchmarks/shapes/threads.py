"""Whether an installed build gains from PyTorch's threads. A repaired wheel could lose that."""

import statistics
import timeit

import torch

from torch_bridge import ops


def main() -> None:
    features, offset = torch.randn(2, 128, 64, 64), torch.randn(2, 18, 62, 62)
    weight, seconds = torch.randn(128, 128, 3, 3), []
    for count in (1, 2):
        torch.set_num_threads(count)
        runs = timeit.repeat(
            lambda: ops.deform_conv2d(features, offset, weight), number=1, repeat=60
        )
        seconds.append(statistics.median(runs))
    print(f"Two threads are {seconds[0] / seconds[1]:.2f} times as fast as one. The target is 1.6.")


if __name__ == "__main__":
    main()

"""Integer convolution in NumPy. Sums wrap in int64."""

import numpy as np


def convolution(input, weight, bias, stride, padding, dilation, transposed, output_padding, groups):
    input, weight, kernel = input.astype(np.int64), weight.astype(np.int64), weight.shape[2:]
    stride, padding, dilation, output_padding = (
        np.resize(sizes, len(kernel)) for sizes in (stride, padding, dilation, output_padding)
    )
    reach = dilation * (np.array(kernel) - 1) + 1
    input = input.reshape(len(input), groups, input.shape[1] // groups, *input.shape[2:])
    weight = weight.reshape(groups, len(weight) // groups, *weight.shape[1:])

    def every(first, counts, steps):
        return ..., *map(slice, first, first + (np.array(counts) - 1) * steps + 1, steps)

    if transposed:
        sides = (np.array(input.shape[3:]) - 1) * stride + reach + output_padding
        sums = np.zeros((len(input), groups, weight.shape[2], *sides), np.int64)
        for tap in np.ndindex(kernel):
            terms = np.einsum("ngc...,gco->ngo...", input, weight[..., *tap])
            sums[every(dilation * tap, input.shape[3:], stride)] += terms
        sums = sums[every(padding, sides - 2 * padding, np.ones_like(stride))]
    else:
        input = np.pad(input, [(0, 0)] * 3 + [(pad, pad) for pad in padding])
        sides = (input.shape[3:] - reach) // stride + 1
        sums = sum(
            np.einsum(
                "ngc...,goc->ngo...", input[every(dilation * tap, sides, stride)], weight[..., *tap]
            )
            for tap in np.ndindex(kernel)
        )
    sums = sums.reshape(len(sums), groups * sums.shape[2], *sums.shape[3:])
    return sums if bias is None else sums + bias.reshape(-1, *[1] * len(kernel))

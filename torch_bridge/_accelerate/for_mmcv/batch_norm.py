"""The steps of mmcv's `SyncBatchNorm`, between which processes add up. Maps are `[N, C, S]`."""

import torch
from torch import Tensor


def sync_bn_forward_mean(input: Tensor, mean: Tensor) -> None:
    mean.copy_(input.mean((0, 2), dtype=mean.dtype))


def sync_bn_forward_var(input: Tensor, mean: Tensor, var: Tensor) -> None:
    var.copy_((input - mean[:, None]).square_().mean((0, 2)))


def sync_bn_forward_output(*args: Tensor, eps: float, momentum: Tensor, group_size: int) -> None:
    input, mean, var, weight, bias, running_mean, running_var, norm, std, output = args
    std.copy_((var + eps).sqrt())
    torch.sub(input, mean[:, None], out=norm).div_(std[:, None])
    output.copy_(norm if weight is None else norm * weight[:, None] + bias[:, None])
    if running_mean is not None:
        count = len(input) * input.shape[2] * group_size
        running_mean.lerp_(mean, momentum)
        running_var.lerp_(var * count / (count - 1) if count > 1 else var, momentum)


def sync_bn_backward_param(grad: Tensor, norm: Tensor, of_weight: Tensor, of_bias: Tensor) -> None:
    of_weight.copy_((grad * norm).sum((0, 2)))
    of_bias.copy_(grad.sum((0, 2), dtype=norm.dtype))


def sync_bn_backward_data(*args: Tensor) -> None:
    grad, weight, of_weight, of_bias, norm, std, of_input = args
    shared = (of_weight[:, None] * norm + of_bias[:, None]) / (len(grad) * grad.shape[2])
    of_input.copy_((grad - shared) * (weight / std)[:, None])

"""mmcv's focal losses: `-alpha (1 - p)^gamma log(p)`, where `p` is that of the right answer."""

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid, pad

from torch_bridge._core.namespace import compute_dtype
from xla_ops._door import bad_argument, bad_shape, check_choice

_OP = "focal_loss"


def _check(input: Tensor, target: Tensor, weight: Tensor | None, reduction: str) -> None:
    if input.dim() != 2:
        raise bad_shape(_OP, "input", "[N, C]", input.shape)
    if target.shape != input.shape[:1] or target.dtype != torch.int64:
        got = f"{target.dtype} {list(target.shape)}"
        raise bad_argument(_OP, "target", f"be int64 with shape [{len(input)}]", got)
    if weight is not None and weight.shape != input.shape[1:]:
        raise bad_shape(_OP, "weight", f"[{input.shape[1]}]", weight.shape)
    check_choice(_OP, "reduction", reduction, ("none", "mean", "sum"))


def _reduced(losses: Tensor, reduction: str) -> Tensor:
    """The mean is over the rows alone."""
    return (
        losses
        if reduction == "none"
        else losses.sum() / (len(losses) if reduction == "mean" else 1)
    )


def sigmoid_focal(
    input: Tensor, target: Tensor, gamma: float, alpha: float, weight: Tensor | None, reduction: str
) -> Tensor:
    """A target of `C` is the background, whose weight is 1."""
    _check(input, target, weight, reduction)
    is_target = target[:, None] == torch.arange(input.shape[1], device=input.device)
    logits = torch.where(is_target, input, -input).to(compute_dtype(input))
    focused = -torch.exp(gamma * logsigmoid(-logits)) * logsigmoid(logits)
    losses = torch.where(is_target, alpha * focused, (1 - alpha) * focused)
    if weight is not None:
        losses = losses * pad(weight.detach(), (0, 1), value=1)[target, None]
    return _reduced(losses, reduction).to(input.dtype)


def softmax_focal(
    input: Tensor, target: Tensor, gamma: float, alpha: float, weight: Tensor | None, reduction: str
) -> Tensor:
    """A negative target is ignored."""
    _check(input, target, weight, reduction)
    label = target.clamp(min=0)
    log_p = input.log_softmax(1, dtype=compute_dtype(input)).gather(1, label[:, None])[:, 0]
    missed = (-log_p.expm1()).clamp(min=torch.finfo(log_p.dtype).tiny)
    losses = torch.where(target < 0, 0, -alpha * missed**gamma * log_p)
    if weight is not None:
        losses = losses * weight.detach()[label]
    return _reduced(losses, reduction).to(input.dtype)

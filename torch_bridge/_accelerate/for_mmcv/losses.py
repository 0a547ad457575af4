"""mmcv's focal losses: `-alpha (1 - p)^gamma log(p)`, where `p` is that of the right answer."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid, pad, softplus

from torch_bridge import _torch_private as private
from torch_bridge._accelerate.choice import has_values, is_plain
from torch_bridge._core.namespace import compute_dtype
from torch_bridge._typing import AutogradContext
from xla_ops.extend.checks import bad_argument, bad_shape, check_choice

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
    if reduction == "none":
        return losses
    return losses.sum() / len(losses) if reduction == "mean" else losses.sum()


def sigmoid_terms(
    input: Tensor,
    target: Tensor,
    gamma: float,
    alpha: float,
    weight: Tensor | None,
    with_slopes: bool = False,
) -> tuple[Tensor, Any]:
    """The losses, and their slopes if asked for, in few operators: each is a launch on a GPU.

    A target of `C` is the background, whose weight is 1.
    """
    is_target = target[:, None] == torch.arange(input.shape[1], device=input.device)

    def either(of_target: float, of_others: float) -> Tensor:
        """`torch.where` would fill a tensor on the GPU for each number."""
        others = torch.scalar_tensor(of_others, dtype=compute_dtype(input), device="cpu")
        return torch.add(others, is_target, alpha=of_target - of_others)

    signs, shares = either(-1, 1), either(alpha, 1 - alpha)
    if weight is not None:
        shares = shares * pad(weight.detach(), (0, 1), value=1)[target, None]
    wrong = input * signs  # The logit of the wrong answer.
    surprise = softplus(wrong, threshold=40)
    if not with_slopes:  # In this form autograd finds a finite slope where the power's base is 0.
        return (gamma * logsigmoid(wrong)).exp() * shares * surprise, None
    missed = wrong.sigmoid()
    focus = missed.pow(gamma).mul_(shares)
    slopes = torch.add(missed, surprise.addcmul(surprise, missed, value=-1), alpha=gamma)
    return focus * surprise, slopes.mul_(focus).mul_(signs)


class _SigmoidFocal(torch.autograd.Function):
    """It saves the slopes alone. They are a result too, so that a second derivative is noticed."""

    @staticmethod
    def forward(ctx: AutogradContext, input: Tensor, *rest: Any) -> tuple[Tensor, Tensor]:
        losses, slopes = sigmoid_terms(input, *rest, with_slopes=True)  # type: ignore[misc]
        ctx.save_for_backward(slopes)
        ctx.set_materialize_grads(False)
        return losses, slopes

    @staticmethod
    def backward(
        ctx: AutogradContext, grad: Tensor | None, of_slopes: Tensor | None
    ) -> tuple[Tensor | None, ...]:
        if of_slopes is not None:
            raise RuntimeError("sigmoid_focal_loss has no second derivative, as in mmcv")
        return None if grad is None else grad * ctx.saved_tensors[0], None, None, None, None


def sigmoid_focal(
    input: Tensor, target: Tensor, gamma: float, alpha: float, weight: Tensor | None, reduction: str
) -> Tensor:
    _check(input, target, weight, reduction)
    args = input, target, float(gamma), float(alpha), weight
    # A tracer or a transform differentiates the operators for itself.
    is_eager = has_values(input) and is_plain(input) and not private.is_in_forward_mode()
    has_slopes = is_eager and private.needs_derivative((input,))
    losses = (_SigmoidFocal.apply if has_slopes else sigmoid_terms)(*args)[0]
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

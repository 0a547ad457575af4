"""The CTC loss, with shapes that do not depend on the lengths."""

import jax
import jax.numpy as jnp
import torch
from jax import Array
from torch import Tensor

from torch_bridge import _torch_private as private
from torch_bridge._typing import Ints
from torch_bridge.lowering._table import register, widened

# In place of log 0, whose sums would have NaN for a slope.
_NEVER = -1e30


@torch.library.custom_op("xla_ops_jax::ctc_losses", mutates_args=())
def _losses(
    log_probs: Tensor, targets: Tensor, frames: Tensor, labels: Tensor, blank: int, zeroes: bool
) -> Tensor:
    return torch.ctc_loss(log_probs, targets, frames, labels, blank, 0, zeroes)


_losses.register_fake(lambda log_probs, *_: log_probs.new_empty(log_probs.shape[1]))


@register(torch.ops.xla_ops_jax.ctc_losses.default)
def _in_jax(
    log_probs: Array, targets: Array, frames: Array, labels: Array, blank: int, zeroes: bool
) -> Array:
    """The forward algorithm, over the labels with a blank around each."""
    count, length = targets.shape
    states = jnp.full((count, 2 * length + 1), blank, targets.dtype).at[:, 1::2].set(targets)
    is_heard = jnp.arange(len(log_probs))[:, None, None] < frames[:, None]
    log_probs = jnp.where(is_heard, jnp.maximum(widened(log_probs), _NEVER), _NEVER)

    def shifted(x: Array, by: int, fill: float = _NEVER) -> Array:
        return jnp.pad(x, [(0, 0), (by, 0)], constant_values=fill)[:, :-by]

    may_skip = states != shifted(states, 2, blank)

    def step(alpha: Array, frame: tuple[Array, Array]) -> tuple[Array, None]:
        ways = jnp.stack([alpha, shifted(alpha, 1), jnp.where(may_skip, shifted(alpha, 2), _NEVER)])
        following = jax.nn.logsumexp(ways, 0) + jnp.take_along_axis(frame[0], states, 1)
        return jnp.where(frame[1], jnp.maximum(following, _NEVER), alpha), None

    start = jnp.full(states.shape, _NEVER, log_probs.dtype).at[:, 0].set(0)
    alpha = jax.lax.scan(step, start, (log_probs, is_heard))[0]
    from_end = 2 * labels[:, None] - jnp.arange(states.shape[1])
    losses = -jax.nn.logsumexp(jnp.where((from_end == 0) | (from_end == 1), alpha, _NEVER), 1)
    # PyTorch's gradient also has exp(log_probs), which a log_softmax before it cancels.
    mass = jnp.exp(log_probs).sum((0, 2))
    losses += mass - jax.lax.stop_gradient(mass)
    is_impossible = losses > -_NEVER / 2
    if zeroes:
        return jnp.where(is_impossible, 0, losses)
    return losses * jnp.where(is_impossible, jnp.inf, 1)


def ctc_loss(
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: Tensor | Ints,
    target_lengths: Tensor | Ints,
    blank: int = 0,
    reduction: str | int = "mean",
    zero_infinity: bool = False,
) -> Tensor:
    """As `F.ctc_loss` and `torch.ctc_loss`, which numbers its reductions."""
    kinds = "none", "mean", "sum"
    if (reduction := kinds[reduction] if isinstance(reduction, int) else reduction) not in kinds:
        raise ValueError(f"{reduction} is not a valid value for reduction")
    is_batched, place = log_probs.dim() == 3, log_probs.device
    log_probs, targets = log_probs if is_batched else log_probs[:, None], targets.to(place).long()
    time, count, classes = log_probs.shape
    if not 0 <= blank < classes:
        raise RuntimeError("blank must be in label range")
    frames, labels = (
        torch.as_tensor(x, device=place).reshape(count) for x in (input_lengths, target_lengths)
    )
    if targets.dim() == 1:  # One after another. A target longer than the input cannot be matched.
        fits = labels.sum() == targets.shape[0]
        steps = torch.arange(torch.sym_min(targets.shape[0], time + 2), device=place)
        places = (labels.cumsum(0) - labels)[:, None] + steps
        targets = targets[places.clamp(0, targets.shape[0] - 1)]
    else:
        fits = (labels <= targets.shape[1]).all()
    targets = targets.where(torch.arange(targets.shape[1], device=place) < labels[:, None], blank)
    fits = fits & ((frames >= 0) & (frames <= time) & (labels >= 0)).all()
    private.assert_value(fits, "the lengths of ctc_loss must fit its inputs and targets")
    private.assert_value(((targets >= 0) & (targets < classes)).all(), "each target is a class")
    losses = _losses(log_probs, targets, frames, labels, blank, zero_infinity)
    if reduction == "none":
        return losses if is_batched else losses[0]
    return losses.sum() if reduction == "sum" else (losses / labels.clamp(min=1)).mean()

"""Losses, one value for each sample."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import huber_loss, mse_loss

from dojo_trainers.maths import discrete


def td_loss(values: Tensor, targets: Tensor, error_clip: float | None) -> Tensor:
    """Half the squared error, with its gradient clipped to `error_clip` (Mnih et al. 2015)."""
    if error_clip is None:
        return 0.5 * (values - targets).square()
    return huber_loss(values, targets, reduction="none", delta=error_clip)


def clipped_surrogate(ratios: Tensor, advantages: Tensor, epsilon: Tensor | float) -> Tensor:
    """What PPO maximises (Schulman et al. 2017, equation 7)."""
    # The clipped term is the lower one only where it is flat, so no gradient need be traced through it.
    bound = torch.as_tensor(epsilon, device=ratios.device)
    clipped = ratios.detach().clamp(1 - bound, 1 + bound) * advantages
    unclipped = ratios * advantages
    return torch.where(unclipped > clipped, clipped, unclipped)  # at a tie, `clamp` may halve the gradient


def clipped_value_loss(
    values: Tensor, old_values: Tensor, returns: Tensor, epsilon: Tensor | float
) -> Tensor:
    """The squared error, which stops pulling once a value has improved by `epsilon`."""
    clipped = values.detach().clamp(old_values - epsilon, old_values + epsilon)
    loss, clipped_loss = (mse_loss(each, returns, reduction="none") for each in (values, clipped))
    return torch.where(loss < clipped_loss, clipped_loss, loss)


def importance_weights(log_probs: Tensor, played_log_probs: Tensor, largest: float) -> Tensor:
    """[steps, 1], from log-probabilities of [steps, actions]. They are truncated, to bound the variance."""
    return (log_probs - played_log_probs).sum(-1, keepdim=True).exp().clamp(max=largest)


def approximate_kl(log_ratios: Tensor) -> Tensor:
    """An unbiased and never negative estimate of KL(old, new), from samples of the old policy."""
    return log_ratios.expm1() - log_ratios


def margin_loss(values: Tensor, shown: Tensor, branches: Sequence[int], margin: float) -> Tensor:
    """Half the squares of what each shown action lacks to lead the others of its branch by `margin`."""
    leads = discrete.split(discrete.scores_of(values, shown, branches), [1] * len(branches))
    behind = discrete.join(
        [own - lead for own, lead in zip(discrete.split(values, branches), leads, strict=True)]
    )
    lacking = (behind + margin).clamp(min=0) * (1 - discrete.one_hot(shown, branches))
    return 0.5 * lacking.square().sum(-1) / len(branches)


def cloning_loss(
    continuous: Tensor,
    scores: Tensor,
    shown_continuous: Tensor,
    shown_discrete: Tensor,
    branches: Sequence[int],
) -> Tensor:
    """The mean squared error of the continuous actions, plus the mean cross-entropy of the branches.

    Continuous actions are as the game takes them. `scores` are masked logits or log-probabilities.
    """
    parts = []
    if shown_continuous.shape[-1]:
        parts.append((continuous - shown_continuous).square().mean(-1))
    if branches:
        log_probs = discrete.log_softmax(scores, branches)
        parts.append(-discrete.scores_of(log_probs, shown_discrete, branches).mean(-1))
    return sum(parts[1:], parts[0])

"""Returns and advantages over many stretches of steps laid end to end."""

from collections.abc import Sequence

import torch
from torch import Tensor

from dojo_trainers.maths import discrete

KEPT_GAP = 0.99  # so a gap grows to 100 times its true size, though by no more than the best value


def discounted_sums(values: Tensor, discounts: Tensor) -> Tensor:
    """Solves `sums[t] = values[t] + discounts[t] * sums[t + 1]`. A discount of 0 ends a stretch.

    Each pass doubles the reach of every sum, so n steps take log2(n) passes.
    """
    sums, discounts = values.clone(), discounts.clone()
    reach = 1
    while reach < len(sums):
        sums[:-reach] += discounts[:-reach] * sums[reach:]
        discounts[:-reach] = discounts[:-reach] * discounts[reach:]
        reach *= 2
    return sums


def root_mean_square_return(mean: Tensor, mean_square: Tensor, discount: Tensor) -> Tensor:
    """Of an endless discounted sum of independent rewards with that mean and mean square."""
    variance = (mean_square - mean.square()).clamp(min=0)
    return ((mean / (1 - discount)).square() + variance / (1 - discount.square())).sqrt()


def generalised_advantages(
    rewards: Tensor, values: Tensor, next_values: Tensor, discounts: Tensor, traces: Tensor
) -> Tensor:
    """GAE (Schulman et al. 2016), with all arguments of shape [steps].

    `discounts` is gamma, or 0 at a real end. `traces` is lambda, or 0 at a stretch's last step.
    """
    errors = rewards + discounts * next_values - values
    return discounted_sums(errors, discounts * traces)


def linked_lambda_returns(
    rewards: Tensor, next_values: Tensor, discounts: Tensor, traces: Tensor, successors: Tensor
) -> Tensor:
    """TD(lambda) targets, where step `successors[t]` follows step `t`, and may follow several.

    The other arguments are those of `generalised_advantages`. Here too each pass doubles the reach.
    """
    returns, weights = rewards + discounts * (1 - traces) * next_values, discounts * traces
    for _ in range(len(rewards).bit_length()):
        returns = returns + weights * returns[successors]
        weights, successors = weights * weights[successors], successors[successors]
    return returns


def targets_in_turn(
    targets: Tensor, scores: Tensor, actions: Tensor, branches: Sequence[int], margin: float = 0
) -> Tensor:
    """[batch, branches], from the targets of joint actions and the values from which each branch chose.

    A branch is not to blame for what those after it threw away, so that is added back. Its own gap to its
    best action is widened (Bellemare et al. 2016). A wasted step costs so little that the network's error
    would otherwise pick the action, and the agent would turn back and forth for good. There is also
    room for the `margin` that cloning asks for. Targets that fought it would lift all values without end.
    """
    best = discrete.scores_of(scores, discrete.best(scores, branches), branches)
    gaps = best - discrete.scores_of(scores, actions, branches)
    widened = torch.minimum(KEPT_GAP * gaps, best.abs() + margin)
    regrets, columns = gaps - widened, [targets[:, None]]
    for branch in range(len(branches) - 1, 0, -1):
        columns.append(columns[-1] + regrets[:, branch : branch + 1])
    return discrete.join(columns[::-1]) - widened


def standardised(values: Tensor) -> Tensor:
    return (values - values.mean()) / (values.std(correction=0) + 1e-8)


def explained_variance(estimates: Tensor, returns: Tensor) -> Tensor:
    """1 for perfect estimates, 0 for a constant one, and negative for worse."""
    return 1 - (returns - estimates).var(correction=0) / (returns.var(correction=0) + 1e-8)


def allowed_advantages(values: Tensor, masks: Tensor) -> Tensor:
    """[batch, actions of one branch]: how far each lies above the mean of those allowed, or 0 if blocked."""
    allowed = masks.float()
    mean = (values * allowed).sum(-1, keepdim=True) / allowed.sum(-1, keepdim=True).clamp(min=1)
    return (values - mean) * allowed


def trusted_values(paid: Tensor, later: Tensor, masks: Tensor, branches: Sequence[int]) -> Tensor:
    """[batch, actions], from two critics that share no step.

    `paid` and `later` are [2, batch, actions]: each action's own reward, and the rest of its value. Each has
    a usual worth, and what a state adds to that. The usual reward is known best, and counts in full.
    """
    usual, usual_later = paid.mean(1, keepdim=True), later.mean(1, keepdim=True)
    doubted = torch.stack([paid - usual, later - usual_later, usual_later.expand_as(later)], dim=1)
    pairs = zip(discrete.split(doubted, branches), discrete.split(masks, branches), strict=True)
    return usual.mean(0) + discrete.join([_agreed(allowed_advantages(*pair)).sum(0) for pair in pairs])


def _agreed(twins: Tensor) -> Tensor:
    """The mean of two estimates, as far as they agree (Spearman-Brown). The rest is memorised luck."""
    shared, whole = (
        each.mean((-2, -1), keepdim=True) for each in (twins[0] * twins[1], twins.square().mean(0))
    )
    agreement = (shared / (whole + 1e-12)).clamp(min=0)
    return 2 * agreement / (1 + agreement) * twins.mean(0)


def in_usual_sizes(values: Tensor) -> Tensor:
    """[batch, columns], with each column divided by its root mean square."""
    return values / (values.square().mean(0).sqrt() + 1e-3)


def in_own_units(advantages: Tensor, own_share: Tensor | float) -> Tensor:
    """[batch, actions], divided by their usual size, blended by `own_share` with that in their state.

    So a state far from any reward still has a best action, and one where nothing matters has none.
    """
    sizes = advantages.square().mean(-1, keepdim=True).sqrt()
    return advantages / (own_share * sizes + (1 - own_share) * sizes.mean() + 1e-12)

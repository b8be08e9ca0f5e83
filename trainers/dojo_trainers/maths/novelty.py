"""How seldom the like of a state has been seen, judged from a batch alone."""

from torch import Tensor

_SHARPNESS = 4.0  # a state at the batch's usual distance counts as exp(-4) of a visit


def novelty(states: Tensor) -> Tensor:
    """[batch], from states [batch, values]: one over the root of a soft count of each one's neighbours.

    It is standardised, so that it gives no reason to end an episode or to draw one out.
    """
    states = states - states.mean(0)
    squares = states.square().sum(-1)
    distances = (squares[:, None] + squares - 2 * states @ states.T).clamp(min=0)
    counts = (-_SHARPNESS * distances / (distances.mean() + 1e-6)).exp().sum(-1)
    bonus = counts.rsqrt() - counts.rsqrt().mean()
    return bonus / (bonus.square().mean().sqrt() + 1e-4)

"""`smoothness`: a price on changes of action, which a learner takes off the rewards that it learns from.

So the critic weighs calm against the score. A penalty in the policy's loss has no such balance, and can lock
a discrete policy into one action before it has found any reward.
"""

import torch
from torch import Tensor, nn

from dojo_trainers.maths.discrete import join
from dojo_trainers.networks.heads import Head

Actions = tuple[Tensor, Tensor]  # the continuous ones as the policy sampled them, and the discrete ones

_STEPS_REMEMBERED = 40_000
_HALF_NOISE = 0.2  # the smoothness at which a model keeps half of its noise


def export_noise(smoothness: float) -> float:
    """The share of continuous noise that is exported. Training keeps it all, as it must still explore."""
    return _HALF_NOISE / (_HALF_NOISE + smoothness)


def action_changes(head: Head, before: Actions, after: Actions) -> Tensor:
    """[batch]: the mean over actions of how far a continuous one moves, and of 1 for another choice."""
    moved = (head.to_game(after[0]) - head.to_game(before[0])).abs()
    switched = (after[1].float() - before[1].float()).abs().clamp(max=1)
    return join([each for each in (moved, switched) if each.shape[-1]]).mean(-1)


class ChangePrice(nn.Module):
    """A change of 1 costs `smoothness` times the mean size of the recent rewards.

    That is measured anew in each start, so a run may resume with another `smoothness`, or none.
    """

    steps: Tensor
    size: Tensor

    def __init__(self, smoothness: float) -> None:
        super().__init__()
        self.smoothness = smoothness
        self.register_buffer("steps", torch.zeros(()), persistent=False)
        self.register_buffer("size", torch.zeros(()), persistent=False)

    def forward(self, rewards: Tensor, changes: Tensor) -> Tensor:
        """Rewards are [batch] or [signals, batch]. The charges average 0, so that dying saves nothing."""
        self.steps.clamp_(max=_STEPS_REMEMBERED).add_(len(changes))
        self.size.lerp_(rewards.abs().mean(), len(changes) * self.steps.reciprocal())
        return rewards - self.smoothness * self.size * (changes - changes.mean())

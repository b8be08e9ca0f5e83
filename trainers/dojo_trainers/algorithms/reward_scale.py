"""Dividing rewards by the usual size of a return, so that values lie near 1 in any game."""

import torch
from torch import Tensor, nn

from dojo_trainers.maths.returns import root_mean_square_return

_BATCHES_REMEMBERED = 3000
_LARGEST_DISCOUNT = 0.999  # at a gamma of 1, with no end in sight, a return has no size
_SMALLEST = 1e-15  # until the first reward


class RewardScale(nn.Module):
    """It follows the replayed batches, and so covers learned rewards and needs no track of episodes."""

    moments: Tensor
    batches: Tensor
    size: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("moments", torch.zeros(3))  # the mean reward, squared reward and discount
        self.register_buffer("batches", torch.zeros(()))
        self.register_buffer("size", torch.ones(()))

    def forward(self, rewards: Tensor, discounts: Tensor) -> Tensor:
        """Rewards are [batch] or [signals, batch]. One scale for all signals keeps their strengths."""
        total = rewards.reshape(-1, rewards.shape[-1]).sum(0)
        self.batches.add_(1).clamp_(max=_BATCHES_REMEMBERED)
        latest = torch.stack([total.mean(), total.square().mean(), discounts.mean()])
        mean, mean_square, discount = self.moments.lerp_(latest, self.batches.reciprocal())
        size = root_mean_square_return(mean, mean_square, discount.clamp(max=_LARGEST_DISCOUNT))
        return rewards / self.size.copy_(size.clamp(min=_SMALLEST))

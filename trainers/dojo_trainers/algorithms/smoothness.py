"""What `smoothness` charges for a change of action between two decisions, in usual advantages."""

import torch
from torch import Tensor

from dojo_trainers.maths import discrete
from dojo_trainers.networks.actor import Inputs, Network
from dojo_trainers.networks.critics import policy_at, policy_states
from dojo_trainers.networks.heads import ActionDistribution

_ROUNDING = 0.01  # of the corner that the size of a change has at 0


def policy_change_cost(
    smoothness: float, network: Network[ActionDistribution], policy: ActionDistribution, following: Inputs
) -> Tensor:
    """The batch's mean for each continuous action, then for each branch (after Mysore et al. 2021).

    Both decisions are drawn afresh, so the policy's own noise costs as much as a wavering best action.
    """
    pair = policy, policy_at(network, following, policy_states(network, following))
    changes = []
    if policy.mean.shape[-1]:
        first, second = (
            network.head.to_game(each.mean.addcmul(torch.randn_like(each.mean), each.log_std.exp()))
            for each in pair
        )
        changes.append(((second - first).square() + _ROUNDING**2).sqrt())
    if policy.branches:
        changes.append(1 - discrete.branch_sums((pair[0].scores + pair[1].scores).exp(), policy.branches))
    return smoothness * discrete.join(changes).mean(0)

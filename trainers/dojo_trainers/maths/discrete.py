"""Branched discrete actions. Scores and masks are [..., sum of branches], actions [batch, branches]."""

from collections.abc import Sequence

import torch
from torch import Tensor

BLOCKED = -1e9  # finite, so that a branch with every action blocked still gives numbers


def masked(scores: Tensor, masks: Tensor) -> Tensor:
    return torch.where(masks, scores, BLOCKED)


def split(scores: Tensor, branches: Sequence[int]) -> Sequence[Tensor]:
    return [scores] if len(branches) == 1 else scores.split(list(branches), dim=-1)


def join(columns: Sequence[Tensor]) -> Tensor:
    return columns[0] if len(columns) == 1 else torch.cat(list(columns), dim=-1)


def best(scores: Tensor, branches: Sequence[int]) -> Tensor:
    """The action with the highest score in each branch."""
    return join([branch.argmax(-1, keepdim=True) for branch in split(scores, branches)])


def scores_of(scores: Tensor, actions: Tensor, branches: Sequence[int]) -> Tensor:
    """The score of the chosen action in each branch."""
    columns = split(actions.expand(*scores.shape[:-1], -1), [1] * len(branches))
    pairs = zip(split(scores, branches), columns, strict=True)
    return join([branch.gather(-1, action) for branch, action in pairs])


def one_hot(actions: Tensor, branches: Sequence[int]) -> Tensor:
    """Floats: 1 for the chosen action in each branch, and 0 for the others."""
    pairs = zip(split(actions, [1] * len(branches)), branches, strict=True)
    ones = actions.new_ones(len(actions), 1, dtype=torch.float32)
    return join([ones.new_zeros(len(ones), size).scatter_add(-1, action, ones) for action, size in pairs])


def branch_sums(values: Tensor, branches: Sequence[int]) -> Tensor:
    return join([branch.sum(-1, keepdim=True) for branch in split(values, branches)])


def centred(scores: Tensor, branches: Sequence[int]) -> Tensor:
    return join([branch - branch.mean(-1, keepdim=True) for branch in split(scores, branches)])


def log_softmax(logits: Tensor, branches: Sequence[int]) -> Tensor:
    return join([branch.log_softmax(-1) for branch in split(logits, branches)])


def entropies(log_probs: Tensor, branches: Sequence[int]) -> Tensor:
    return -branch_sums(log_probs.exp() * log_probs, branches)


def sample(log_probs: Tensor, branches: Sequence[int]) -> Tensor:
    """The Gumbel-max trick, which unlike Multinomial runs on all of Unity's inference devices."""
    # Bounded noise can never lift a blocked action over an allowed one.
    uniform = torch.rand_like(log_probs).clamp(1e-10, 1 - 1e-7)
    return best(log_probs - (-uniform.log()).log(), branches)


def epsilon_greedy(
    actions: Tensor, masks: Tensor, branches: Sequence[int], epsilon: Tensor | float
) -> tuple[Tensor, Tensor]:
    """With probability `epsilon`, each agent swaps its actions for random allowed ones.

    Gives the actions, and which agents swapped theirs [batch, 1].
    """
    allowed = masks.float()
    random_actions = best(torch.rand_like(allowed) + 2 * allowed, branches)
    swapped = torch.rand_like(allowed[:, :1]) < epsilon
    return torch.where(swapped, random_actions, actions), swapped

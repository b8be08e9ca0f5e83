"""A rollout that can also be read group by group, for a critic that sees all members at once."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from dojo_trainers.experience import Experience
from dojo_trainers.maths.discrete import one_hot
from dojo_trainers.networks.actor import Actor
from dojo_trainers.networks.group_critic import GroupMoments
from dojo_trainers.storage.groups import NOBODY, Groups
from dojo_trainers.storage.rollout import Rollout
from dojo_trainers.storage.transfer import to_device


class GroupRollout(Rollout):
    def __init__(self, experience: Experience, groups: Groups, actor: Actor, device: torch.device) -> None:
        super().__init__(experience, actor, device)
        rows = experience.rows
        self._groups = groups
        self._members = to_device(groups.members, device)
        self._hidden = to_device(rows.memories[:, : actor.memory_size // 2], device)
        self._actions = to_device(rows.continuous, device)
        if actor.spec.branches:
            chosen = one_hot(to_device(rows.discrete, device), actor.spec.branches)
            self._actions = torch.cat([self._actions, chosen], dim=-1)

        self.group_terminal = to_device(groups.terminal, device)
        self.followed = to_device(groups.successors != NOBODY, device)
        self.successors = to_device(groups.successors, device)

    @torch.no_grad()
    def evaluate_groups(self, critic: Callable[[GroupMoments], tuple[Tensor, Tensor]]) -> tuple[Tensor, ...]:
        """For each step its group's value, its own baseline, and its group's value after it."""
        groups, steps = self._groups, self._experience.step_rows
        parts = self._members.split(max(4 * self._rows_at_once // self._members.shape[1], 1))
        values, baselines = map(torch.cat, zip(*(critic(self._moments(part)) for part in parts), strict=True))
        before, places, after = (
            to_device(each, self._device)
            for each in (groups.moments[steps], groups.places[steps], groups.moments[groups.next_rows])
        )
        return values[before, 0], baselines[before, places], values[after, 0]

    def moment_batches(
        self, columns: Sequence[Tensor], size: int, random: np.random.Generator
    ) -> Iterator[tuple[GroupMoments, Tensor, list[Tensor]]]:
        """Shuffled moments without end, in batches of about `size` steps.

        With each come weights and its part of `columns`, both [moments, places, ...]. A place at which no
        step begins has the weight 0.
        """
        groups, rows = self._groups, self._experience.step_rows
        steps = np.full(groups.members.shape, NOBODY)
        steps[groups.moments[rows], groups.places[rows]] = np.arange(self.step_count)
        moments = np.flatnonzero((steps != NOBODY).any(axis=1))
        count = _rounded_up(-(-len(moments) // max(self.step_count // size, 1)))
        order, steps_at = moments[:0], to_device(steps, self._device)
        while True:
            while len(order) < count:
                order = np.append(order, random.permutation(moments))
            chosen, order = to_device(order[:count], self._device), order[count:]
            batch = steps_at[chosen]
            weights = (batch != NOBODY).float().unsqueeze(-1)
            yield self._moments(self._members[chosen]), weights / weights.sum(), [c[batch] for c in columns]

    def _shuffled(self, size: int, random: np.random.Generator) -> list[np.ndarray]:
        """As in stock, an epoch leaves out the steps that fill no batch. Each size would need tapes."""
        batches = super()._shuffled(size, random)
        return batches if self._has_images else [steps[:size] for steps in batches]

    def _moments(self, members: Tensor) -> GroupMoments:
        rows = members.flatten().clamp(min=0)
        observations = [sensor.index_select(0, rows) for sensor in self._observations]
        return GroupMoments(members != NOBODY, observations, self._hidden[rows], self._actions[rows])


def _rounded_up(count: int) -> int:
    """By a quarter at most, so that a few tapes serve a whole run, though groups shrink and grow."""
    return count + -count % (1 << max(count.bit_length() - 3, 0))

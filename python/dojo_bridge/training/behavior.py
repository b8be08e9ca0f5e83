"""One behavior's agents, of all players and teams, as its run sees them."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from dojo_sims.game import Actions, Decisions, Endings, GameSpec
from dojo_trainers.experience import NO_GROUP, Rows, membership
from dojo_trainers.run.acting import Acted, act, preprocess
from dojo_trainers.run.acting_run import ActingRun
from dojo_trainers.spec import BehaviorSpec
from dojo_trainers.storage.pictures import concatenate

PLAYER_NUMBERS = 1 << 16


class Request(NamedTuple):
    player: int
    team: int
    deciding: Decisions


def _keys(player: int, agents: np.ndarray) -> list[int]:
    """Ids repeat from player to player."""
    return [agent * PLAYER_NUMBERS + player for agent in agents.tolist()]


class Behavior:
    def __init__(self, run: ActingRun, spec: GameSpec) -> None:
        self.run = run
        self.spec = spec
        self._tick = 0

    def forget(self, player: int) -> None:
        self.run.abandon(key for key in self.run.agents if key % PLAYER_NUMBERS == player)

    def end(self, player: int, team: int, ended: Endings) -> None:
        rewards, members = self._checked_rewards(ended), self._membership([(player, team, ended)])
        self.run.end(_keys(player, ended.agents), ended.observations, rewards, ended.interrupted, members)

    def decide(self, requests: Sequence[Request]) -> list[Actions]:
        """Answers the agents of several players in one forward pass."""
        if len(requests) == 1:
            ((player, _, deciding),) = requests
            return [
                self._decide(
                    _keys(player, deciding.agents),
                    deciding.observations,
                    masks_of(deciding, self.spec.branches),
                    self._checked_rewards(deciding),
                    self._membership(requests),
                )
            ]

        batches = [request.deciding for request in requests]
        actions = self._decide(
            [key for player, _, deciding in requests for key in _keys(player, deciding.agents)],
            [concatenate(sensor) for sensor in zip(*(batch.observations for batch in batches), strict=True)],
            np.concatenate([masks_of(batch, self.spec.branches) for batch in batches]),
            np.concatenate([self._checked_rewards(batch) for batch in batches]),
            self._membership(requests),
        )
        bounds = np.cumsum([len(batch.agents) for batch in batches])[:-1]
        return list(map(Actions, np.split(actions.continuous, bounds), np.split(actions.discrete, bounds)))

    def _decide(
        self,
        agents: list[int],
        observations: list[np.ndarray],
        masks: np.ndarray,
        rewards: np.ndarray,
        members: np.ndarray | None,
    ) -> Actions:
        run, evaluation = self.run, self.run.evaluation
        preprocessed = preprocess(run.actor, observations, run.device)
        if evaluation is None:
            acted = self._explore(agents, preprocessed, masks, rewards, members)
            return Actions(acted.continuous, acted.discrete)

        actions = no_actions(self.spec, len(agents))
        claimed = evaluation.claim(agents, run.slots)
        explore = partial(self._explore, members=None if members is None else members[~claimed])
        for decide, rows in (evaluation.decide, np.flatnonzero(claimed)), (explore, np.flatnonzero(~claimed)):
            if len(rows):
                acted = decide(
                    [agents[row] for row in rows],
                    [sensor[rows] for sensor in preprocessed],
                    masks[rows],
                    rewards[rows],
                )
                actions.continuous[rows], actions.discrete[rows] = acted.continuous, acted.discrete
        return actions

    def _explore(
        self,
        agents: Sequence[int],
        preprocessed: list[np.ndarray],
        masks: np.ndarray,
        rewards: np.ndarray,
        members: np.ndarray | None,
    ) -> Acted:
        run = self.run
        begun, slots = run.slots.episodes_begun, run.slots.enter(agents)
        memories = run.slots.memories[slots]
        acted = act(run.actor, preprocessed, masks, memories, run.device, run.epsilon)
        if memories.shape[1]:
            run.slots.memories[slots] = acted.memories
        # A reward before the first decision is no action's.
        has_acted = run.slots.episodes[slots] < begun
        if members is not None:
            members["group_reward"] *= has_acted
        chosen = acted.sampled, acted.discrete, acted.log_probs
        run.record(slots, Rows(preprocessed, masks, memories, *chosen, rewards * has_acted, members))
        return acted

    def _membership(self, reports: Sequence[tuple[int, int, Decisions | Endings]]) -> np.ndarray | None:
        """Of the next tick, from the player and the team of each report."""
        if not self.run.uses_groups:
            return None
        self._tick += 1
        parts = []
        for player, team, report in reports:
            groups = NO_GROUP if report.groups is None else np.asarray(report.groups, np.int64)
            groups = groups * PLAYER_NUMBERS + player * (groups != NO_GROUP)  # ids repeat, as those of agents
            paid = 0.0 if report.group_rewards is None else report.group_rewards
            parts.append(membership(len(report.agents), groups, team, self._tick, paid))
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def _checked_rewards(self, report: Decisions | Endings) -> np.ndarray:
        """Checks the observations too, before the actor sees them."""
        rewards = report.rewards
        if report.group_rewards is not None and report.group_rewards.any():
            self.run.warn_of_group_rewards()
            rewards = rewards + report.group_rewards
        self.run.inputs.observations(report.agents, report.observations)
        self.run.inputs.rewards(report.agents, rewards)
        return rewards


def masks_of(deciding: Decisions, branches: Sequence[int]) -> np.ndarray:
    if deciding.masks is None:
        return np.ones((len(deciding.agents), sum(branches)), dtype=bool)
    return deciding.masks


def no_actions(spec: GameSpec | BehaviorSpec, count: int) -> Actions:
    return Actions(
        np.zeros((count, spec.continuous_size), np.float32), np.zeros((count, len(spec.branches)), np.int64)
    )

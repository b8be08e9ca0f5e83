"""One behavior's agents, of all players and teams, as its run sees them."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from dojo_sims.game import Actions, Decisions, Endings, GameSpec, total_rewards
from dojo_trainers.acting.actions import Acted, act_and_remember, preprocess
from dojo_trainers.core.spec import BehaviorSpec
from dojo_trainers.experience import NO_GROUP, membership
from dojo_trainers.run.acting_run import ActingRun
from dojo_trainers.storage.pictures import concatenate

PLAYER_NUMBERS = 1 << 16

Postpone = Callable[[Callable[[], None]], None]


def at_once(work: Callable[[], None]) -> None:
    work()


class Request(NamedTuple):
    player: int
    team: int
    deciding: Decisions


def agent_keys(player: int, agents: np.ndarray) -> list[int]:
    """Ids repeat from player to player."""
    return [agent * PLAYER_NUMBERS + player for agent in agents.tolist()]


def of_player(keys: Iterable[Any], player: int) -> list[int]:
    return [key for key in keys if key % PLAYER_NUMBERS == player]


def join_requests(
    requests: Sequence[Request], spec: BehaviorSpec
) -> tuple[list[int], list[np.ndarray], np.ndarray]:
    """The keys, observations and masks of all their agents, so that one forward pass answers them."""
    keys, observations, masks = [], [], []
    for player, _, deciding in requests:
        keys += agent_keys(player, deciding.agents)
        observations.append(deciding.observations)
        shape = len(deciding.agents), sum(spec.branches)
        masks.append(np.ones(shape, bool) if deciding.masks is None else deciding.masks)
    if len(requests) == 1:
        return keys, observations[0], masks[0]
    return keys, [concatenate(sensor) for sensor in zip(*observations, strict=True)], np.concatenate(masks)


def split_actions(actions: Actions | Acted, requests: Sequence[Request]) -> list[Actions]:
    """Each request's part."""
    parts, end = [], 0
    for _, _, deciding in requests:
        start, end = end, end + len(deciding.agents)
        parts.append(Actions(actions.continuous[start:end], actions.discrete[start:end]))
    return parts


class Behavior:
    def __init__(self, run: ActingRun, spec: GameSpec, postpone: Postpone = at_once) -> None:
        """`postpone` gets the work that no action depends on. That must be done before the next call."""
        self.run = run
        self.spec = spec
        self._postpone = postpone
        self._tick = 0

    def forget(self, player: int) -> None:
        self.run.abandon(of_player(self.run.agents, player))

    def end(self, player: int, team: int, ended: Endings) -> None:
        rewards, members = self._checked_rewards(ended), self._membership([(player, team, ended)])
        self.run.end(
            agent_keys(player, ended.agents), ended.observations, rewards, ended.interrupted, members
        )

    def decide(self, requests: Sequence[Request]) -> list[Actions]:
        """Answers the agents of several players in one forward pass."""
        run, evaluation = self.run, self.run.evaluation
        each = [self._checked_rewards(deciding) for _, _, deciding in requests]
        rewards, members = each[0] if len(each) == 1 else np.concatenate(each), self._membership(requests)
        agents, observations, masks = join_requests(requests, self.spec)
        preprocessed = preprocess(run.actor, observations, run.device)
        if evaluation is None:
            return split_actions(self._explore(agents, preprocessed, masks, rewards, members), requests)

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
        return split_actions(actions, requests)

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
        acted, memories = act_and_remember(
            run.actor, preprocessed, masks, run.slots, slots, run.device, run.epsilon
        )

        def record() -> None:
            # A reward before the first decision is no action's.
            has_acted = run.slots.episodes[slots] < begun
            rows = acted.rows(preprocessed, masks, memories, rewards * has_acted)
            if members is not None:
                members["group_reward"] *= has_acted
                rows = rows._replace(membership=members)
            run.record(slots, rows)

        self._postpone(record)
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
        rewards = total_rewards(report)
        if report.group_rewards is not None and report.group_rewards.any():
            self.run.warn_of_group_rewards()
        self.run.inputs.observations(report.agents, report.observations)
        self.run.inputs.rewards(report.agents, rewards)
        return rewards


def no_actions(spec: BehaviorSpec, count: int) -> Actions:
    return Actions(
        np.zeros((count, spec.continuous_size), np.float32), np.zeros((count, len(spec.branches)), np.int64)
    )

"""Playing every behavior of a scene at random, and keeping a survey of each."""

import time
from collections.abc import Sequence

import numpy as np

from dojo_bridge.envs.interface import Message
from dojo_bridge.envs.probing import random_actions
from dojo_sims.game import Actions, Decisions, Endings, GameSpec, Tick, total_rewards
from dojo_trainers.acting.slots import AgentSlots
from dojo_trainers.diagnosis.scene import ENDLESS_EPISODE, ENOUGH_STEPS, FEWEST_EPISODES
from dojo_trainers.diagnosis.survey import Spread, Survey
from dojo_trainers.storage.pictures import compact

_PAUSE_SECONDS = 2.0


class PlayedBehavior:
    def __init__(self, spec: GameSpec) -> None:
        self.spec = spec
        self.survey = Survey(spec)
        self.survey.spec.require_actions(f"The behavior '{spec.behavior}'")
        self.teams: set[int] = set()
        self.most_agents = 0  # at once
        self.in_groups = False
        self.paid = Spread()  # the rewards other than 0
        self.episodes = self.cut_off_episodes = 0
        self._slots = AgentSlots(0)

    @property
    def longest_under_way(self) -> int:
        return int(self._slots.decisions.max(initial=0))

    @property
    def seen_enough(self) -> bool:
        episodes_known = self.episodes >= FEWEST_EPISODES or self.longest_under_way > ENDLESS_EPISODE
        return self.survey.steps >= ENOUGH_STEPS and episodes_known

    def forget_episodes(self) -> None:
        self._slots.leave(list(self._slots.by_agent))

    def add(self, team: int, tick: Tick) -> None:
        self.teams.add(team)
        if tick.ended is not None:
            self._end(tick.ended)
        if len(tick.deciding.agents):
            self._decide(tick.deciding)

    def _decide(self, deciding: Decisions) -> None:
        slots = self._slots.enter(deciding.agents.tolist())
        rewards = self._rewards(deciding) * (self._slots.decisions[slots] > 0)  # as training counts them
        self._slots.add_decisions(slots, rewards)
        masks = np.ones((1, sum(self.spec.branches)), bool) if deciding.masks is None else deciding.masks
        self.survey.add_decisions(list(map(compact, deciding.observations)), masks, rewards)
        self.paid.add(rewards[rewards != 0])
        self.most_agents = max(self.most_agents, len(self._slots.by_agent))

    def _end(self, ended: Endings) -> None:
        """An agent that has not decided since its last ending is passed over."""
        agents, rows = np.unique(ended.agents, return_index=True)
        playing = np.array([agent in self._slots.by_agent for agent in agents.tolist()], dtype=bool)
        keys, rows = agents[playing].tolist(), rows[playing]
        slots, rewards = self._slots.enter(keys), self._rewards(ended)[rows]
        self.survey.add_episodes(self._slots.rewards[slots] + rewards, self._slots.decisions[slots], rewards)
        self._slots.leave(keys)
        self.paid.add(rewards[rewards != 0])
        self.episodes += len(rows)
        self.cut_off_episodes += int(ended.interrupted[rows].sum())

    def _rewards(self, report: Decisions | Endings) -> np.ndarray:
        self.in_groups |= any(
            part is not None and part.any() for part in (report.groups, report.group_rewards)
        )
        return total_rewards(report)


class RandomPlay:
    """The controller of an environment with one player. It stops early once it has seen enough."""

    def __init__(self, seconds: float, seed: int, only: str | None) -> None:
        """`only` names the one behavior that is wanted."""
        self.behaviors: dict[str, PlayedBehavior] = {}
        self.scene_seconds = 0.0  # without our own work, and without the wait for the first message
        self._seconds, self._only = seconds, only
        self._random = np.random.default_rng([seed, 1])  # apart from the game's stream of the same seed
        self._played_seconds = self._last_wait = 0.0
        self._answered: float | None = None

    @property
    def wanted(self) -> dict[str, PlayedBehavior]:
        return {name: each for name, each in self.behaviors.items() if self._only in (None, name)}

    @property
    def finished(self) -> bool:
        seen_enough = bool(self.wanted) and all(each.seen_enough for each in self.wanted.values())
        return seen_enough or self._played_seconds >= self._seconds

    def answer(self, messages: Sequence[Message]) -> list[list[Actions]]:
        now = time.perf_counter()
        waited = 0.0 if self._answered is None or messages[0].fresh else now - self._answered
        # One long wait among short ones is a pause in the Editor, and says nothing of the scene's speed.
        counted = min(waited, self._last_wait) if waited > _PAUSE_SECONDS else waited
        self.scene_seconds, self._last_wait = self.scene_seconds + counted, waited
        replies = list(map(self._answer, messages))
        self._answered = time.perf_counter()
        self._played_seconds += counted + self._answered - now
        return replies

    def _answer(self, message: Message) -> list[Actions]:
        if message.fresh:
            for behavior in self.behaviors.values():
                behavior.forget_episodes()
        for spec, team, tick in message.ticks:
            if spec.behavior not in self.behaviors:
                self.behaviors[spec.behavior] = PlayedBehavior(spec)
            behavior = self.behaviors[spec.behavior]
            if spec is not behavior.spec:
                behavior.survey.spec.require_same(spec, spec.behavior)
            behavior.add(team, tick)
        return [random_actions(spec, tick.deciding, self._random) for spec, _, tick in message.ticks]

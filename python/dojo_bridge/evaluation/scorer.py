"""Deciding which episodes count, and adding up their rewards."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dojo_bridge.envs.interface import EditorStoppedError, Environment, Message
from dojo_bridge.evaluation.policies import Policy, idle_actions
from dojo_bridge.evaluation.router import PolicyRouter
from dojo_bridge.evaluation.score import Score
from dojo_sims.game import Actions, Decisions, Endings, GameSpec, Tick
from dojo_trainers.errors import DojoError, did_you_mean

GROUP_REWARD = "Environment/Group Cumulative Reward"
MESSAGES_TO_WAIT_FOR_BEHAVIOR = 2000


class Moment(NamedTuple):
    """What one agent sees at one step of an episode that counts."""

    spec: GameSpec
    episode: int  # numbered from 0 as they begin
    step: int
    agent: int
    observations: list[np.ndarray]
    masks: np.ndarray | None
    reward: float  # of the episode so far
    last: bool  # the episode has ended, and the game already shows the next one
    interrupted: bool = False  # by the game's time limit or by `max_steps`
    actions: Actions | None = None  # this agent's own, unless the episode has ended


Watcher = Callable[[Moment], None]


@dataclass
class _Episode:
    counts: bool = False
    number: int = 0
    game: int = 0  # the number of the first of those that its group began together
    cut_off: bool = False
    length: int = 0
    reward: float = 0.0
    group_reward: float = 0.0


def choose_behavior(named: str | None, seen: Collection[str], others: Collection[str]) -> str:
    """The one that is scored, once all have had time to turn up. `others` have models of their own."""
    for name in [*others, *([named] if named else [])]:
        if name not in seen:
            raise DojoError(
                f"No agent of '{name}' has asked for a decision, only those of {sorted(seen)}."
                + did_you_mean(name, seen)
            )
    left = [named] if named else [name for name in seen if name not in others]
    if not left:
        raise DojoError("No agent is left for the model: none asked for a decision, or --other has them all.")
    if len(left) > 1:
        raise DojoError(f"The scene has the behaviors {sorted(seen)}. Choose one with --behavior.")
    return left[0]


class EpisodeScorer:
    """Scores one policy, in an environment with one player.

    Taking the first episodes to end would favour short ones. So whether an episode counts is settled
    as it begins, each agent gets an equal share, and every episode that counts is played to its end.
    """

    def __init__(
        self,
        policy: Policy,
        episodes: int,
        *,
        max_steps: int | None = None,
        behavior: str | None = None,
        others: Mapping[str, Policy] = {},
        watchers: Sequence[Watcher] = (),
        on_episode: Callable[[], None] = lambda: None,
    ) -> None:
        self.score = Score()
        self.episodes = episodes
        self._policy = policy
        self._max_steps = max_steps
        self._behavior = behavior
        self._others = others
        self._router = PolicyRouter(lambda behavior, _: others.get(behavior))
        self._watchers = watchers
        self._on_episode = on_episode
        self._running: dict[int, _Episode] = {}
        self._counted: Counter[int] = Counter()  # by agent, running episodes included
        self._behaviors_seen: set[str] = set()
        self._messages = 0

    @property
    def finished(self) -> bool:
        return len(self.score.rewards) >= self.episodes

    def play(self, environment: Environment) -> Score:
        """Resets the environment, plays until every episode that counts has ended, and leaves it open."""
        try:
            actions = self.answer(environment.reset())
            while not self.finished:
                actions = self.answer(environment.reset() if self._stuck() else environment.step(actions))
        except EditorStoppedError:
            raise DojoError(
                f"Stopped after {len(self.score.rewards)} of {self.episodes} episodes. "
                "Those are the shortest, so there is no fair score."
            ) from None
        choose_behavior(self._behavior, self._behaviors_seen, self._others)  # --other may be misspelt
        return self.score

    def answer(self, messages: Sequence[Message]) -> list[list[Actions]]:
        return [self._answer(message) for message in messages]

    def _answer(self, message: Message) -> list[Actions]:
        self._check_behaviors(message)
        if message.fresh:
            self._counted.subtract(agent for agent, episode in self._running.items() if episode.counts)
            self._running.clear()
            self._router.forget_episodes()
        scored = [(spec, tick) for spec, _, tick in message.ticks if self._scores(spec)]
        counted = [counts for spec, tick in scored for counts in self._end_episodes(spec, tick.ended)]
        # A statistic names no agent, but one that comes with an episode's end is most likely about it.
        if any(counted) or not counted:
            for name, entries in message.stats.items():
                self.score.stats.setdefault(name, []).extend(float(value) for value, _ in entries)
        self._begin_episodes([tick.deciding for _, tick in scored])
        return [
            self._decide(each.spec, each.tick) if self._scores(each.spec) else self._router.act(each)
            for each in message.ticks
        ]

    def _scores(self, spec: GameSpec) -> bool:
        return self._behavior in (None, spec.behavior) and spec.behavior not in self._others

    def _check_behaviors(self, message: Message) -> None:
        seen = self._behaviors_seen
        seen.update(spec.behavior for spec, _, _ in message.ticks)
        self._messages += 1
        if self._behavior is None:
            if len(unclaimed := seen.difference(self._others)) > 1:
                choose_behavior(None, seen, ())
            missing = not unclaimed
        else:
            missing = self._behavior not in seen
        if missing and self._messages >= MESSAGES_TO_WAIT_FOR_BEHAVIOR:
            choose_behavior(self._behavior, seen, self._others)

    def _end_episodes(self, spec: GameSpec, ended: Endings | None) -> list[bool]:
        """Says of each whether it counted."""
        if ended is None:
            return []
        counted = []
        for row, agent in enumerate(ended.agents.tolist()):
            episode = self._running.pop(agent, None) or _Episode()
            counted.append(episode.counts)
            if episode.counts:
                self._follow(episode, spec, ended, row)
                self._record(episode)
        return counted

    def _begin_episodes(self, reports: list[Decisions]) -> None:
        beginning = {
            agent: 0 if report.groups is None else int(report.groups[row])
            for report in reports
            for row, agent in enumerate(report.agents.tolist())
            if agent not in self._running
        }
        if not beginning:
            return
        self._running.update((agent, _Episode()) for agent in beginning)
        places = {agent: place for place, agent in enumerate(sorted(self._running))}
        left = self.episodes - self._counted.total()
        games: dict[int, int] = {}  # by group
        for agent, group in beginning.items():
            # The shares add up to `episodes`, and round up for the newest agents.
            share = (self.episodes + places[agent]) // len(places)
            if left and self._counted[agent] < share:
                number = self.episodes - left
                game = games.setdefault(group, number) if group else number
                self._running[agent] = _Episode(counts=True, number=number, game=game)
                self._counted[agent] += 1
                left -= 1

    def _decide(self, spec: GameSpec, tick: Tick) -> Actions:
        deciding = tick.deciding
        if not len(deciding.agents):
            return idle_actions(spec, deciding)
        episodes = [self._running[agent] for agent in deciding.agents.tolist()]
        actions = self._policy.act(spec, deciding, np.array([not episode.length for episode in episodes]))
        for row, episode in enumerate(episodes):
            if episode.counts:
                self._follow(episode, spec, deciding, row, actions)
            if episode.length == self._max_steps:
                episode.cut_off = True
                if episode.counts:
                    self._record(episode)
            episode.length += 1
        return actions

    def _follow(
        self,
        episode: _Episode,
        spec: GameSpec,
        report: Decisions | Endings,
        row: int,
        actions: Actions | None = None,
    ) -> None:
        if episode.length:  # as in training, reward that comes before the first action belongs to nobody
            episode.reward += float(report.rewards[row])
            if report.group_rewards is not None:
                episode.group_reward += float(report.group_rewards[row])
        for watcher in self._watchers:
            agent, observations = int(report.agents[row]), [sensor[row] for sensor in report.observations]
            masks = report.masks[row] if isinstance(report, Decisions) and report.masks is not None else None
            if isinstance(report, Endings):
                last, interrupted = True, bool(report.interrupted[row])
            else:
                last, interrupted = False, episode.length == self._max_steps
            own = None if actions is None else Actions(actions.continuous[row], actions.discrete[row])
            place = spec, episode.number, episode.length, agent
            watcher(Moment(*place, observations, masks, episode.reward, last, interrupted, own))

    def _record(self, episode: _Episode) -> None:
        episode.counts = False
        if not np.isfinite(episode.reward):
            raise DojoError(f"The game gave a reward of {episode.reward}.")
        self.score.rewards.append(episode.reward)
        self.score.totals.append((episode.game, episode.reward + episode.group_reward))
        self.score.lengths.append(episode.length)
        self.score.cut_off += episode.cut_off
        if episode.group_reward or GROUP_REWARD in self.score.stats:
            earlier = [0.0] * (len(self.score.rewards) - 1)
            self.score.stats.setdefault(GROUP_REWARD, earlier).append(episode.group_reward)
        self._on_episode()

    def _stuck(self) -> bool:
        """Nothing that counts is being played, and an agent may never begin another episode."""
        if self._max_steps is None:
            return False
        running = self._running.values()
        return any(episode.cut_off for episode in running) and not any(episode.counts for episode in running)

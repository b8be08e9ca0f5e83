"""Playing a scene: deciding which episodes count, and adding up their rewards."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dojo_bridge.envs.interface import EditorStoppedError, Environment, Message
from dojo_bridge.envs.probing import MOST_MESSAGES, idle_actions, only_behavior, require_behavior
from dojo_bridge.evaluation.policies import IdlePolicy, Policy
from dojo_bridge.evaluation.score import Score
from dojo_bridge.wire.ticks import TeamTick
from dojo_sims.game import Actions, Decisions, Endings, GameSpec, total_rewards
from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.statistics import GROUP_REWARD

LONGEST_SILENCE = 100_000  # messages in which no agent whose episode counts asks for a decision
_FEWEST_BATCHES = 5  # of agents that end alike, before their numbers say anything of teams


class Moment(NamedTuple):
    """What one agent sees at one step of an episode that counts."""

    spec: GameSpec
    episode: int  # numbered from 0 as they begin, as in a `Score`
    step: int
    agent: int
    observations: list[np.ndarray]
    masks: np.ndarray | None
    reward: float  # of the episode so far
    last: bool  # the episode has ended, and the game already shows the next one
    interrupted: bool = False  # by the game's time limit or by `max_steps`
    actions: Actions | None = None  # this agent's own, unless the episode has ended
    team: int = 0

    @property
    def ended(self) -> bool:
        """By the game or by `max_steps`."""
        return self.last or self.interrupted


Watcher = Callable[[Moment], None]


@dataclass
class _AgentEpisode:
    began: int = 0  # in which message
    group: int = 0
    team: int = 0
    number: int = 0
    counts: bool = False
    cut_off: bool = False
    timed_out: bool = False
    length: int = 0
    reward: float = 0.0
    group_reward: float = 0.0


def choose_behavior(named: str | None, seen: Collection[str], others: Collection[str]) -> str:
    """The one that is scored, once all have had time to turn up. `others` have models of their own."""
    for name in [*others, named]:
        require_behavior(name, seen)
    if not (left := [name for name in seen if name not in others]):
        raise DojoError("No agent is left for the model: none asked for a decision, or --other has them all.")
    return only_behavior(named, left)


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
        stand_in: Callable[[str], Policy] = lambda _: IdlePolicy(),
        watchers: Sequence[Watcher] = (),
        on_episode: Callable[[], None] = lambda: None,
        reseed: Callable[[int], None] | None = None,
    ) -> None:
        """`stand_in` gives the policy of a behavior that is neither scored nor among the `others`.

        How an episode begins depends on how earlier ones went. With `reseed`, which takes a round's number,
        each agent plays one episode a round, and the scene is reset. So all policies meet the same starts.
        """
        self.episodes = episodes
        self._policy, self._behavior = policy, behavior
        self._others, self._stand_in = others, stand_in
        self._max_steps = max_steps
        self._watchers, self._on_episode = watchers, on_episode
        self._reseed = reseed
        self._playing: set[tuple[str, int]] = set()  # agents of any behavior
        self._running: dict[int, _AgentEpisode] = {}  # by agent
        self._ended: list[_AgentEpisode] = []  # that counted
        self._counted: Counter[int] = Counter()  # by agent, running episodes included
        self._in_round: set[int] = set()  # agents that have had their episode
        self._batches: list[int] = []  # how many agents ended together, with one length and last reward
        self._stats: dict[str, list[float]] = {}
        self._behaviors_seen: set[str] = set()
        self._messages = self._last_heard = self._rounds = 0

    @property
    def finished(self) -> bool:
        return len(self._ended) >= self.episodes

    @property
    def score(self) -> Score:
        ended = sorted(self._ended, key=lambda episode: episode.number)
        group_rewards = [episode.group_reward for episode in ended]
        # Agents with no group are teammates if they only ever end in whole numbers of teams.
        in_teams = len(self._batches) >= _FEWEST_BATCHES and math.gcd(*self._batches) > 1
        games: dict[tuple, int] = {}

        def game_of(episode: _AgentEpisode) -> int:
            alone = None if episode.group else episode.length if in_teams else episode.number
            return games.setdefault((episode.began, episode.group, alone), len(games))

        return Score(
            rewards=[episode.reward for episode in ended],
            lengths=[episode.length for episode in ended],
            cut_off=sum(episode.cut_off for episode in ended),
            stats=self._stats | ({GROUP_REWARD: group_rewards} if any(group_rewards) else {}),
            games=list(map(game_of, ended)),
            timed_out=sum(episode.timed_out for episode in ended),
        )

    def play(self, environment: Environment) -> Score:
        """Resets the environment, plays until every episode that counts has ended, and leaves it open."""
        try:
            actions = self.answer(environment.reset())
            while not self.finished:
                actions = self.answer(self._reset(environment) if self._stuck else environment.step(actions))
        except EditorStoppedError:
            raise DojoError(
                "Stopped before the last episode. The others are the shortest, so there is no fair score."
            ) from None
        choose_behavior(self._behavior, self._behaviors_seen, self._others)  # --other may be misspelt
        return self.score

    def answer(self, messages: Sequence[Message]) -> list[list[Actions]]:
        return [self._answer(message) for message in messages]

    @property
    def _stuck(self) -> bool:
        """Nothing that counts is being played, and the round is over or an episode may never end."""
        if self._counted.total() > len(self._ended):
            return False
        return bool(self._in_round) or any(episode.cut_off for episode in self._running.values())

    def _reset(self, environment: Environment) -> list[Message]:
        self._rounds += 1
        if self._reseed is not None:
            self._reseed(self._rounds)
        return environment.reset()

    def _scores(self, behavior: str, team: int) -> bool:
        return self._behavior in (None, behavior) and behavior not in self._others

    def _policy_of(self, behavior: str, team: int) -> Policy:
        if self._scores(behavior, team):
            return self._policy
        if behavior in self._others:
            return self._others[behavior]
        # Until the behavior that is scored turns up, its name may be a misspelling of this one.
        return self._stand_in(behavior) if self._running or self._last_heard else IdlePolicy()

    def _answer(self, message: Message) -> list[Actions]:
        self._check_behaviors(message)
        if message.fresh:
            self._counted.subtract(agent for agent, episode in self._running.items() if episode.counts)
            for each in self._playing, self._running, self._in_round:
                each.clear()
        scored = [each for each in message.ticks if self._scores(each.spec.behavior, each.team)]
        counted = [counts for spec, _, tick in scored for counts in self._end_episodes(spec, tick.ended)]
        # A statistic names no agent, but one that comes with an episode's end is most likely about it.
        if any(counted) or not counted:
            for name, entries in message.stats.items():
                self._stats.setdefault(name, []).extend(float(value) for value, _ in entries)
        self._begin_episodes([(team, tick.deciding) for _, team, tick in scored])
        return list(map(self._decide, message.ticks))

    def _check_behaviors(self, message: Message) -> None:
        """Refuses a scene in which it is unclear whom to score, or in which they do not play."""
        seen = self._behaviors_seen
        seen.update(spec.behavior for spec, _, _ in message.ticks)
        self._messages += 1
        unclear = self._behavior is None and len(seen.difference(self._others)) > 1
        if unclear or (self._messages == MOST_MESSAGES and not self._last_heard):
            choose_behavior(self._behavior, seen, self._others)
        if self._messages > self._last_heard + LONGEST_SILENCE:
            raise DojoError("An agent has stopped asking for decisions, and its episode does not end.")

    def _end_episodes(self, spec: GameSpec, ended: Endings | None) -> list[bool]:
        """Says of each whether it counted."""
        if ended is None:
            return []
        episodes = [self._running.pop(agent, _AgentEpisode()) for agent in ended.agents.tolist()]
        lengths = [episode.length for episode in episodes]
        self._batches += Counter(zip(lengths, total_rewards(ended).tolist(), strict=True)).values()
        counted = [episode.counts for episode in episodes]
        self._follow(episodes, spec, ended)
        return counted

    def _begin_episodes(self, reports: list[tuple[int, Decisions]]) -> None:
        """`reports` are by team."""
        beginning = {
            agent: _AgentEpisode(
                self._messages, 0 if report.groups is None else int(report.groups[row]), team
            )
            for team, report in reports
            for row, agent in enumerate(report.agents.tolist())
            if agent not in self._running
        }
        if not beginning:
            return
        self._running |= beginning
        places = {agent: place for place, agent in enumerate(sorted(self._running))}
        number = self._counted.total()
        for agent, episode in beginning.items():
            # The shares add up to `episodes`, and round up for the newest agents.
            share = (self.episodes + places[agent]) // len(places)
            if number < self.episodes and self._counted[agent] < share and agent not in self._in_round:
                episode.counts, episode.number = True, number
                self._counted[agent] += 1
                number += 1
                if self._reseed is not None:
                    self._in_round.add(agent)

    def _decide(self, team_tick: TeamTick) -> Actions:
        spec, team, (deciding, ended) = team_tick
        if ended is not None:
            self._playing.difference_update((spec.behavior, agent) for agent in ended.agents.tolist())
        if not (agents := [(spec.behavior, agent) for agent in deciding.agents.tolist()]):
            return idle_actions(spec, deciding)
        starting = np.array([agent not in self._playing for agent in agents])
        self._playing.update(agents)
        actions = self._policy_of(spec.behavior, team).act(spec, deciding, starting)
        if self._scores(spec.behavior, team):
            self._follow([self._running[agent] for _, agent in agents], spec, deciding, actions)
        return actions

    def _follow(
        self,
        episodes: list[_AgentEpisode],
        spec: GameSpec,
        report: Decisions | Endings,
        actions: Actions | None = None,
    ) -> None:
        """Takes each agent's episode a step on. `actions` answer the report, unless that is of endings."""
        rewards = total_rewards(report).tolist()
        for row, episode in enumerate(episodes):
            episode.cut_off |= actions is not None and episode.length == self._max_steps
            if episode.counts:
                self._last_heard = self._messages
                if episode.length:  # as in training, reward that comes before the first action is nobody's
                    episode.reward += rewards[row]
                    if report.group_rewards is not None:
                        episode.group_reward += float(report.group_rewards[row])
                episode.timed_out = episode.cut_off or (
                    isinstance(report, Endings) and bool(report.interrupted[row])
                )
                if self._watchers:
                    moment = _moment(spec, episode, report, row, actions)
                    for watcher in self._watchers:
                        watcher(moment)
                if actions is None or episode.cut_off:
                    self._record(episode)
            if actions is not None and not episode.cut_off:
                episode.length += 1

    def _record(self, episode: _AgentEpisode) -> None:
        if not math.isfinite(episode.reward):
            raise DojoError(f"The game gave a reward of {episode.reward}.")
        episode.counts = False
        self._ended.append(episode)
        self._on_episode()


def _moment(
    spec: GameSpec, episode: _AgentEpisode, report: Decisions | Endings, row: int, actions: Actions | None
) -> Moment:
    return Moment(
        spec,
        episode.number,
        episode.length,
        agent=int(report.agents[row]),
        observations=[sensor[row] for sensor in report.observations],
        masks=None if isinstance(report, Endings) or report.masks is None else report.masks[row],
        reward=episode.reward,
        last=isinstance(report, Endings),
        interrupted=episode.timed_out,
        actions=None if actions is None else Actions(actions.continuous[row], actions.discrete[row]),
        team=episode.team,
    )

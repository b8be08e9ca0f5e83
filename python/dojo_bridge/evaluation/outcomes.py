"""Who won: following one team's games, by the conventions of ML-Agents' self-play."""

import math
from collections.abc import Container, Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

from dojo_bridge.envs.interface import Message
from dojo_sims.game import Decisions, Endings

WIN, DRAW, LOSS = 1.0, 0.5, 0.0

Agent = tuple[str, int]  # a behavior and an id


def result_of(last_reward: float) -> float:
    return WIN if last_reward > 0 else LOSS if last_reward < 0 else DRAW


class Outcome(NamedTuple):
    last_rewards: list[tuple[str, float]]  # of those who played to the end, each with its behavior
    interrupted: bool  # by a time limit

    @property
    def result(self) -> float:
        return DRAW if self.interrupted else result_of(sum(reward for _, reward in self.last_rewards))


@dataclass
class _Game:
    key: Hashable
    counts: bool
    cut_off: bool = False
    decisions: dict[Agent, int] = field(default_factory=dict)  # of those who are still in it


class GameTracker:
    """A game is the episode of a group, or of an agent that has none. It ends when its last member does.

    The first `games` to begin are the ones that count. The first to end would be the short ones.
    """

    def __init__(
        self, team: int, behaviors: Container[str], games: float = math.inf, max_steps: int | None = None
    ) -> None:
        self.cut_off = 0  # how many of those that count were ended by `max_steps`
        self._team = team
        self._behaviors = behaviors
        self._to_begin = games
        self._max_steps = max_steps
        self._games: dict[int, dict[Hashable, _Game]] = {}  # by player
        self._by_agent: dict[int, dict[Agent, _Game]] = {}

    @property
    def under_way(self) -> list[_Game]:
        return [game for games in self._games.values() for game in games.values()]

    @property
    def stuck(self) -> bool:
        """No game that counts is being played, and one that was cut off may never make room for another."""
        games = self.under_way
        return any(game.cut_off for game in games) and not any(game.counts for game in games)

    def observe(self, message: Message) -> list[Outcome]:
        """The outcomes of the games that count and have ended with this message."""
        player = message.player
        if message.fresh or player not in self._games:
            self._to_begin += sum(game.counts for game in self._games.get(player, {}).values())
            self._games[player], self._by_agent[player] = {}, {}
        ticks = [
            (spec.behavior, tick)
            for spec, team, tick in message.ticks
            if team == self._team and spec.behavior in self._behaviors
        ]
        endings = [(behavior, tick.ended) for behavior, tick in ticks if tick.ended is not None]
        outcomes = self._end(player, endings) if endings else []
        for behavior, tick in ticks:
            outcomes += self._decide(player, behavior, tick.deciding)
        return outcomes

    def _end(self, player: int, endings: list[tuple[str, Endings]]) -> list[Outcome]:
        games, outcomes = self._games[player], dict[Hashable, Outcome]()
        for behavior, ended in endings:
            rewards = ended.rewards if ended.group_rewards is None else ended.rewards + ended.group_rewards
            rows = zip(ended.agents.tolist(), rewards.tolist(), ended.interrupted.tolist(), strict=True)
            for agent, reward, interrupted in rows:
                if (game := self._by_agent[player].pop((behavior, agent), None)) is not None:
                    del game.decisions[behavior, agent]
                    outcome = outcomes.setdefault(game.key, Outcome([], interrupted))
                    outcome.last_rewards.append((behavior, reward))
        over = [games.pop(key) for key in outcomes if not games[key].decisions]
        return [outcomes[game.key] for game in over if game.counts]

    def _decide(self, player: int, behavior: str, deciding: Decisions) -> list[Outcome]:
        by_agent, outcomes = self._by_agent[player], []
        for row, number in enumerate(deciding.agents.tolist()):
            agent = behavior, number
            if (game := by_agent.get(agent)) is None:
                group = 0 if deciding.groups is None else int(deciding.groups[row])
                game = by_agent[agent] = self._join(player, group or agent)
            made = game.decisions.get(agent, 0)
            game.decisions[agent] = made + 1
            if made == self._max_steps:
                if game.counts:
                    outcomes.append(Outcome([], interrupted=True))
                    self.cut_off += 1
                game.counts, game.cut_off = False, True
        return outcomes

    def _join(self, player: int, key: Hashable) -> _Game:
        games = self._games[player]
        if key not in games:
            games[key] = _Game(key, counts=self._to_begin > 0)
            self._to_begin -= games[key].counts
        return games[key]

"""Following the games of a scene from what its agents report."""

import math
from collections import Counter
from collections.abc import Container, Hashable, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import NamedTuple

from dojo_trainers.run.self_play.outcomes import Earned, Ending, Outcome, outcomes_of
from dojo_trainers.run.self_play.pairing import Pairing, TimedEnding


class Side(NamedTuple):
    """The agents of one behavior on one team, in all players."""

    behavior: str
    team: int


class Report(NamedTuple):
    """Of one side. Each reward is the agent's own plus its group's."""

    side: Side
    ended: Sequence[tuple[int, float, bool]] = ()  # agent, reward, and whether a time limit did it
    deciding: Sequence[tuple[int, float, int]] = ()  # agent, reward, and group or 0


class Exchange(NamedTuple):
    """What self-play needs of one message of a player."""

    player: int
    fresh: bool  # its unfinished episodes are gone
    reports: Sequence[Report]


@dataclass
class _Game:
    team: int
    key: Hashable
    began: int
    counts: bool
    cut_off: bool = False
    playing: int = 0


@dataclass
class _Member:
    game: _Game
    decisions: int = 0
    total: float = 0.0


@dataclass
class _Player:
    time: int = 0
    games: dict[int, dict[Hashable, _Game]] = field(default_factory=dict)  # by team
    members: dict[tuple[Side, int], _Member] = field(default_factory=dict)
    played: Counter[Hashable] = field(default_factory=Counter)
    pairing: Pairing = field(default_factory=Pairing)


class GameTracker:
    """A game is the episode of a group, or of an agent that has none. It ends when its last member does.

    The first `games` to begin are the ones that count. The first to end would be the short ones.
    """

    def __init__(
        self,
        team: int,
        behaviors: Container[str],
        opposing: Container[str],
        games: float = math.inf,
        max_steps: int | None = None,
    ) -> None:
        """Scores `behaviors` on `team` against `opposing` behaviors on the other teams."""
        self.cut_off = 0  # how many of those that count were ended by `max_steps`
        self._team = team
        self._behaviors, self._opposing = behaviors, opposing
        self._to_begin = games
        self._max_steps = max_steps
        self._players: dict[int, _Player] = {}
        self._unscored: Counter[int] = Counter()  # games that count, by player

    def count_anew(self, team: int, games: float = math.inf) -> None:
        """For another lineup. Games that began under the last one do not count."""
        self._team, self._to_begin = team, games
        self._unscored.clear()
        for player in self._players.values():
            player.pairing.stop_counting()
            for member in player.members.values():
                member.game.counts = False

    @property
    def under_way(self) -> list[_Game]:
        return [game for each in self._players.values() for game in each.games.get(self._team, {}).values()]

    @property
    def stuck(self) -> bool:
        """No game that counts is being played, and one that was cut off may never make room for another."""
        return not self._unscored.total() and any(game.cut_off for game in self.under_way)

    def observe(self, exchange: Exchange) -> list[Outcome]:
        """The outcomes of the games that count, once the other side has ended too."""
        if exchange.fresh or exchange.player not in self._players:
            self._to_begin += self._unscored.pop(exchange.player, 0)
            self._players[exchange.player] = _Player()
        player = self._players[exchange.player]
        player.time += 1
        reports = [
            report
            for report in exchange.reports
            if report.side.behavior in (self._behaviors if report.side.team == self._team else self._opposing)
        ]
        pools = player.pairing.add(self._end(player, reports), player.time)
        outcomes = [outcome for pool in pools for outcome in outcomes_of(pool, self._team)]
        for report in reports:
            outcomes += self._decide(exchange.player, report)
        self._unscored[exchange.player] -= len(outcomes)
        return outcomes

    def _end(self, player: _Player, reports: Sequence[Report]) -> list[TimedEnding]:
        finishers: dict[Hashable, list[tuple[str, float, bool, _Member]]] = {}
        for side, ended, _ in reports:
            for agent, reward, interrupted in ended:
                if (member := player.members.pop((side, agent), None)) is not None:
                    member.total += reward
                    member.game.playing -= 1
                    rows = finishers.setdefault(member.game.key, [])
                    rows.append((side.behavior, reward, interrupted, member))
        endings = []
        for key, rows in finishers.items():
            behaviors, rewards, interruptions, members = zip(*rows, strict=True)
            if (game := members[0].game).playing:
                continue
            del player.games[game.team][key]
            earned = Earned(fmean(rewards), fmean([member.total for member in members]))
            ending = Ending(game.team, earned, interruptions[0], behaviors if game.counts else ())
            length = player.time - game.began
            turn = length / members[0].decisions
            endings.append(TimedEnding(ending, player.played[key], player.time, length, turn))
            player.played[key] += 1
        return endings

    def _decide(self, number: int, report: Report) -> list[Outcome]:
        side, members, outcomes = report.side, self._players[number].members, []
        for agent, reward, group in report.deciding:
            if (member := members.get((side, agent))) is None:
                key = (side.team, group) if group else (side, agent)
                member = members[side, agent] = _Member(self._join(number, side.team, key))
            elif member.decisions == self._max_steps:
                game = member.game
                if game.counts:
                    outcomes.append(Outcome([], interrupted=True))
                    self.cut_off += 1
                game.counts, game.cut_off = False, True
            member.decisions += 1
            member.total += reward
        return outcomes

    def _join(self, number: int, team: int, key: Hashable) -> _Game:
        player = self._players[number]
        games, places = player.games.setdefault(team, {}), player.pairing.places
        if key not in games:
            counts = team == self._team and self._to_begin > 0
            games[key] = _Game(team, key, player.time, counts)
            places[team] = max(places.get(team, 0), len(games))
            self._to_begin -= counts
            self._unscored[number] += counts
        games[key].playing += 1
        return games[key]

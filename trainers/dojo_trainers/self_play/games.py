"""Following the games of a scene from what its agents report."""

import math
from collections import Counter, defaultdict
from collections.abc import Container, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import NamedTuple

from dojo_trainers.self_play.outcomes import GameEnd, Outcome, Referee
from dojo_trainers.self_play.pairing import Pairing, TimedEnd
from dojo_trainers.self_play.tally import Tally

_FEWEST_GAPS = 200  # between two decisions of an agent, from which to tell a game of turns
_WAITING_SHARE = 0.75  # of them, at least, as a move may earn another


class Side(NamedTuple):
    """The agents of one behavior on one team, in all players."""

    behavior: str
    team: int


class SideReport(NamedTuple):
    """Of one side. Each reward is the agent's own plus its group's."""

    side: Side
    ended: Sequence[tuple[int, float, bool]] = ()  # agent, reward, and whether a time limit did it
    deciding: Sequence[tuple[int, float, int]] = ()  # agent, reward, and group or 0


class Exchange(NamedTuple):
    """What self-play needs of one message of a player."""

    player: int
    fresh: bool  # its unfinished episodes are gone
    reports: Sequence[SideReport]


@dataclass
class _OngoingGame:
    team: int
    key: Hashable
    began: int
    counts: bool
    cut_off: bool = False
    playing: int = 0


@dataclass
class _Participant:
    game: _OngoingGame
    decisions: int = 0
    last_round: int = 0  # in which it decided
    total: float = 0.0
    largest: float = 0.0  # of its rewards, in size
    next_largest: float = 0.0

    def earn(self, reward: float) -> None:
        self.total += reward
        if abs(reward) > self.next_largest:
            self.next_largest, self.largest = sorted([abs(reward), self.largest])


@dataclass
class _SceneCopy:
    """What is going on in one player."""

    time: int = 0
    rounds: int = 0  # the messages in which somebody decided
    games: dict[int, dict[Hashable, _OngoingGame]] = field(default_factory=dict)  # by team
    members: dict[tuple[Side, int], _Participant] = field(default_factory=dict)
    played: Counter[Hashable] = field(default_factory=Counter)
    grouped: set[int] = field(default_factory=set)  # the teams that have groups
    pairing: Pairing = field(default_factory=Pairing)


class _TeamSize:
    """How many agents without a group play one game together. Unity does not say which area each is in.

    They end together, so their number divides that of every batch that ends at once. Where a timer ends all
    areas at once, it also divides the number of those who had each result.
    """

    def __init__(self) -> None:
        self._together = self._alike = 0
        self._lengths: set[int] = set()

    def note_ends(self, length: int, count: int) -> None:
        self._together = math.gcd(self._together, count)
        self._lengths.add(length)

    def note_results(self, results: Iterable[float]) -> None:
        self._alike = math.gcd(self._alike, *Counter(results).values())

    @property
    def agents(self) -> int:
        return math.gcd(self._together, self._alike if len(self._lengths) == 1 else 0) or 1


class GameTracker:
    """A game is the episode of a group, or of agents that end together. It ends when its last member does.

    The first `games` to begin are the ones that count. The first to end would be the short ones.
    Agents without a group have an outcome each, of which `tally` makes games.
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
        self.referee = Referee()
        self.counted_decisions = 0
        self._team = team
        self._behaviors, self._opposing = behaviors, opposing
        self._games, self._begun = games, 0
        self._max_steps = max_steps
        self._sizes: dict[int, _TeamSize] = defaultdict(_TeamSize)  # by team
        self._players: dict[int, _SceneCopy] = {}
        self._gaps = self._waits = 0  # between two decisions of an agent, and those in which others decided
        self._unscored: Counter[int] = Counter()  # games that count, by player

    def count_anew(self, team: int, games: float = math.inf) -> None:
        """For another lineup. Games that began under the last one do not count."""
        self._team, self._games, self._begun = team, games, 0
        self._unscored.clear()
        for player in self._players.values():
            player.pairing.stop_counting()
            for member in player.members.values():
                member.game.counts = False

    @property
    def areas(self) -> int:
        """How many games the team is playing."""
        return len(self._under_way) // self.team_size

    @property
    def in_turns(self) -> bool:
        """Whether agents have been seen to wait while others decide."""
        return self._gaps >= _FEWEST_GAPS and self._waits >= _WAITING_SHARE * self._gaps

    @property
    def finished(self) -> bool:
        return self._begun >= self._games * self.team_size and not self._unscored.total()

    @property
    def stuck(self) -> bool:
        """No game that counts is being played, and one that was cut off may never make room for another."""
        return not self._unscored.total() and any(game.cut_off for game in self._under_way)

    def observe(self, exchange: Exchange) -> list[Outcome]:
        """The outcomes of the games that count, once the other side has ended too."""
        if exchange.fresh or exchange.player not in self._players:
            self._begun -= self._unscored.pop(exchange.player, 0)
            self._players[exchange.player] = _SceneCopy()
        player = self._players[exchange.player]
        player.time += 1
        reports = [
            report
            for report in exchange.reports
            if report.side.behavior in (self._behaviors if report.side.team == self._team else self._opposing)
        ]
        outcomes: list[Outcome] = []
        for pool in player.pairing.add(self._end(player, reports), player.time):
            judged = self.referee.judge(pool, self._team)
            self._sizes[self._team].note_results(map(self.referee.result, judged))
            outcomes += [outcome for outcome in judged if outcome.behaviors]
        player.rounds += any(report.deciding for report in reports)
        for report in reports:
            outcomes += self._decide(exchange.player, report)
        self._unscored[exchange.player] -= len(outcomes)
        return outcomes

    def give_up(self) -> list[Outcome]:
        """Ends the count, with a draw for each game that is missing."""
        missing = max(int(self._games) * self.team_size - self._begun, 0) + self._unscored.total()
        self.count_anew(self._team, 0)
        return [Outcome([])] * missing

    def tally(self, outcomes: Sequence[Outcome], games: int) -> Tally:
        """From all the outcomes of a count of so many games."""
        results = sorted((self.referee.result(outcome), outcome.cut_off) for outcome in outcomes)
        # Teammates have one result, so in this order one of them stands for each game.
        chosen = [results[int((game + 0.5) / games * len(results))] for game in range(games)]
        return Tally.of([result for result, _ in chosen], sum(cut_off for _, cut_off in chosen))

    @property
    def team_size(self) -> int:
        return self._sizes[self._team].agents

    @property
    def _under_way(self) -> list[_OngoingGame]:
        return [game for each in self._players.values() for game in each.games.get(self._team, {}).values()]

    def _end(self, player: _SceneCopy, reports: Sequence[SideReport]) -> list[TimedEnd]:
        finishers: dict[Hashable, list[tuple[str, float, bool, _Participant]]] = defaultdict(list)
        for side, ended, _ in reports:
            for agent, reward, interrupted in ended:
                if (member := player.members.pop((side, agent), None)) is not None:
                    member.earn(reward)
                    member.game.playing -= 1
                    self.referee.note_episode(reward, member.largest, member.next_largest, interrupted)
                    finishers[member.game.key].append((side.behavior, reward, interrupted, member))
        ends = []
        for key, rows in finishers.items():
            behaviors, rewards, interruptions, members = zip(*rows, strict=True)
            if (game := members[0].game).playing:
                continue
            del player.games[game.team][key]
            total = fmean([member.total for member in members])
            end = GameEnd(
                game.team, fmean(rewards), total, interruptions[0], behaviors if game.counts else ()
            )
            length = player.time - game.began
            ends.append(TimedEnd(end, player.played[key], player.time, length, length / members[0].decisions))
            player.played[key] += 1
        for (team, length), count in Counter((each.end.team, each.length) for each in ends).items():
            self._sizes[team].note_ends(length, 1 if team in player.grouped else count)
        return ends

    def _decide(self, number: int, report: SideReport) -> list[Outcome]:
        side, members, outcomes = report.side, self._players[number].members, []
        now = self._players[number].rounds
        for agent, reward, group in report.deciding:
            if (member := members.get((side, agent))) is None:
                member = members[side, agent] = _Participant(self._join(number, side, agent, group))
            elif member.decisions == self._max_steps:
                if member.game.counts:
                    outcomes.append(Outcome([], interrupted=True, cut_off=True))
                member.game.counts, member.game.cut_off = False, True
            if member.decisions:
                self._gaps += 1
                self._waits += now > member.last_round + 1
            member.decisions, member.last_round = member.decisions + 1, now
            member.earn(reward)
            self.counted_decisions += member.game.counts
        return outcomes

    def _join(self, number: int, side: Side, agent: int, group: int) -> _OngoingGame:
        player, team = self._players[number], side.team
        games, places = player.games.setdefault(team, {}), player.pairing.places
        if group:
            player.grouped.add(team)
        if (key := (team, group) if group else (side, agent)) not in games:
            counts = team == self._team and self._begun < self._games * self.team_size
            games[key] = _OngoingGame(team, key, player.time, counts)
            places[team] = max(places.get(team, 0), len(games))
            self._begun += counts
            self._unscored[number] += counts
        games[key].playing += 1
        return games[key]

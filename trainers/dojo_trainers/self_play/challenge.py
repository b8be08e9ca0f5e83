"""The match in which a team's newest models take on the best ones so far."""

from collections.abc import Collection, Mapping

from dojo_trainers.self_play.games import Exchange, GameTracker, Side
from dojo_trainers.self_play.lineup import FrozenPolicy
from dojo_trainers.self_play.outcomes import Outcome
from dojo_trainers.self_play.tally import Tally

PATIENCE = 20_000  # messages of each player in which no game ends; two frozen policies can stall for ever


class Challenge:
    """Two legs, both scored for the same team: it plays with the challengers, then with the best.

    Where a behavior is on other teams too, those get the other model, so the two meet with sides swapped.
    Where it is not, both meet the same opponents.
    """

    def __init__(
        self,
        tracker: GameTracker,
        team: int,
        challengers: Mapping[str, FrozenPolicy],
        best: Mapping[str, FrozenPolicy],
        others: Mapping[str, FrozenPolicy],
        games_a_leg: int,
    ) -> None:
        """The policies are by behavior. `others` has one for each, and serves those that challenge nobody."""
        self.behaviors = list(challengers)
        self.legs: list[list[Outcome]] = []
        self.decisions = 0  # of the team
        self._tracker = tracker
        self._team = team
        self._rivals = challengers, best
        self._others = others
        self._games = games_a_leg
        self.begin_leg()

    @property
    def leg_is_over(self) -> bool:
        return self._tracker.finished

    @property
    def tally(self) -> Tally:
        """For the challengers."""
        first, second = (self._tracker.tally(leg, self._games) for leg in self.legs)
        return Tally.total([first, second.swapped])

    def begin_leg(self) -> None:
        self.legs.append([])
        self._tracker.count_anew(self._team, self._games)
        self._waited = 0
        self._players: set[int] = set()

    def lineup(self, sides: Collection[Side]) -> dict[Side, FrozenPolicy]:
        home, away = self._rivals if len(self.legs) == 1 else reversed(self._rivals)
        playing = {side: {**self._others, **(home if side.team == self._team else away)} for side in sides}
        return {side: each[side.behavior] for side, each in playing.items() if side.behavior in each}

    def observe(self, exchange: Exchange) -> None:
        self._players.add(exchange.player)
        self.decisions += sum(len(each.deciding) for each in exchange.reports if each.side.team == self._team)
        outcomes = self._tracker.observe(exchange)
        self.legs[-1] += outcomes
        self._waited = 0 if outcomes else self._waited + 1
        if self._waited > PATIENCE * len(self._players):
            self.legs[-1] += self._tracker.give_up()

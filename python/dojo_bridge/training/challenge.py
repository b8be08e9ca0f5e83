"""The match in which a team's newest models take on the best ones so far."""

from collections.abc import Collection, Mapping
from statistics import fmean

from dojo_bridge.envs.interface import Message
from dojo_bridge.evaluation.outcomes import GameTracker
from dojo_bridge.training.opponents import FrozenPolicy, Side

PATIENCE = 20_000  # messages of each player in which no game ends; two frozen policies can stall for ever


class Challenge:
    """Two legs, both scored for the same team: it plays with the challengers, then with the best.

    Where a behavior is on other teams too, those get the other model, so the two meet with sides swapped.
    Where it is not, both meet the same opponents. The scene must be reset before each leg.
    """

    def __init__(
        self,
        team: int,
        challengers: Mapping[str, FrozenPolicy],
        best: Mapping[str, FrozenPolicy],
        others: Mapping[str, FrozenPolicy],
        games_a_leg: int,
    ) -> None:
        """The policies are by behavior. `others` has one for each, and serves those that challenge nobody."""
        self.behaviors = list(challengers)
        self.legs: list[list[float]] = []  # the results so far
        self.decisions = 0  # of the team
        self._team = team
        self._rivals = challengers, best
        self._others = others
        self._games = games_a_leg
        self.begin_leg()

    @property
    def leg_is_over(self) -> bool:
        return len(self.legs[-1]) >= self._games or self._waited > PATIENCE * max(len(self._players), 1)

    @property
    def score(self) -> float:
        """Of the challengers: above a half if they did better. Games that never ended are draws."""
        first, second = (fmean([*leg, *[0.5] * (self._games - len(leg))]) for leg in self.legs)
        return (1 + first - second) / 2

    def begin_leg(self) -> None:
        self.legs.append([])
        self._tracker = GameTracker(self._team, self._others, self._games)
        self._waited = 0
        self._players: set[int] = set()

    def lineup(self, sides: Collection[Side]) -> dict[Side, FrozenPolicy]:
        home, away = self._rivals if len(self.legs) == 1 else reversed(self._rivals)
        playing = {side: {**self._others, **(home if side.team == self._team else away)} for side in sides}
        return {side: each[side.behavior] for side, each in playing.items() if side.behavior in each}

    def observe(self, message: Message) -> None:
        self._players.add(message.player)
        self.decisions += sum(
            len(tick.deciding.agents) for _, team, tick in message.ticks if team == self._team
        )
        outcomes = self._tracker.observe(message)
        self.legs[-1] += [outcome.result for outcome in outcomes]
        self._waited = 0 if outcomes else self._waited + 1

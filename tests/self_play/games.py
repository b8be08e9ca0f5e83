"""Games of two teams whose winners are known."""

from dataclasses import replace
from typing import ClassVar

import numpy as np

from dojo_bridge.wire.ticks import select
from dojo_sims.game import Actions
from tests.runs.games import Duel, Side, Tightrope


class Attack(Side):
    """One side of an asymmetric game: the right side wins, and the wrong one loses."""

    spec = replace(Side.spec, behavior="Attack")
    team = 0

    def __init__(self, agents, seed):
        super().__init__(agents, seed)
        self.teams[:] = self.team

    def earn(self, right):
        return 2.0 * right - 1


class Defence(Attack):
    spec = replace(Side.spec, behavior="Defence")
    team = 1

    def earn(self, right):
        self.stats.append(("Defence/Right", float(right.mean())))
        return super().earn(right)


class HomeWins(Duel):
    """Team 0 wins, whatever is played."""

    def earn(self, right):
        return 1.0 - 2 * self.teams


class TimeUp(HomeWins):
    """Every game ends by its time limit."""

    def play(self, actions):
        return self.earn(None), False, True


class HalfTimeUp(HomeWins):
    """In every other area the time limit comes first, with the opposite rewards."""

    def play(self, actions):
        late = self.agents // 2 % 2 == 1
        return np.where(late, -1, 1) * self.earn(None), ~late, late


class Stalemate(Duel):
    def play(self, actions):
        return 0.0, False, False


class PaidDuel(Duel):
    """The winner takes the parameter `pay`."""

    def earn(self, right):
        return self.parameter("pay", 1.0, len(right)) * super().earn(right)


class ScriptedDuel(Duel):
    """Its script is always right, and its agents ask in descending order."""

    def scripted_actions(self):
        return Actions(np.zeros((len(self.agents), 0), np.float32), self.kinds[::-1, None])

    def step(self, actions):
        return super().step(Actions(actions.continuous, actions.discrete[::-1]))

    def _decisions(self, rewards):
        return select(super()._decisions(rewards), self.agents[::-1])


class BothLose(Duel):
    """A draw, as a game with a cost for each step reports it."""

    def earn(self, right):
        return -0.01


class FiveASide(Side):
    """Five agents a team, with no groups. The team whose first agent alone names the side wins."""

    def __init__(self, agents, seed):
        super().__init__(agents, seed)
        self.teams = self.agents // 5 % 2

    def earn(self, right):
        captains = self.agents // 5 * 5
        return 1.0 * right[captains] - right[(self.agents // 5 ^ 1) * 5]


class Sharing(Side):
    """Five agents with no group are all paid for what the first of them does."""

    def earn(self, right):
        return 1.0 * right[self.agents // 5 * 5]


class Points(Duel):
    """Each right side earns a point, until the time limit after 20 steps."""

    def play(self, actions):
        self.ticks += 1
        return 1.0 * (actions.discrete[:, 0] == self.kinds), False, self.ticks % 20 == 0


class Watched(Tightrope):
    """Notes a random number at each reset."""

    starts: ClassVar[list[float]] = []

    def reset(self):
        self.starts.append(self.random.random())
        return super().reset()


def paying(win, loss):
    """A duel that pays so for a win and a loss, and their mean for a draw. `--sim` finds it by its name."""

    def earn(self, right):
        return (win + loss) / 2 + (win - loss) / 2 * Duel.earn(self, right)

    name = f"Pays{len(PAYING)}"
    PAYING[win, loss] = globals()[name] = type(name, (Duel,), {"earn": earn, "__module__": __name__})


PAYING = {}
for pair in (1, -1), (-0.05, -1), (1, 0.05), (1, 0):
    paying(*pair)

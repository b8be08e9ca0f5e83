"""Board games for two, who move in turns. Only the one to move decides, and a mask blocks what is full."""

from functools import cache
from itertools import product
from typing import ClassVar

import numpy as np

from dojo_sims.game import Actions, Decisions, Endings, Game, GameSpec, Sensor, Tick


def lines_of(rows: int, columns: int, length: int) -> np.ndarray:
    """[lines, length]: the cells of each way to win."""
    return np.array(
        [
            [(row + step * up) * columns + column + step * right for step in range(length)]
            for row, column, (up, right) in product(
                range(rows), range(columns), [(0, 1), (1, 0), (1, 1), (1, -1)]
            )
            if row + (length - 1) * up < rows and 0 <= column + (length - 1) * right < columns
        ]
    )


class InARow(Game):
    """Team 0 begins. A line earns 1 and costs the other 1. An agent sees its own pieces, then the other's."""

    lines: ClassVar[np.ndarray]

    def __init__(self, agents: int, seed: int) -> None:
        super().__init__(agents, seed)
        self.tables = np.arange(self.require_multiple(2))
        self.teams = self.agents % 2
        self.pieces = np.zeros((len(self.tables), 2, self.spec.sensors[0].size // 2), bool)
        self.turn = np.zeros(len(self.tables), int)

    def targets(self) -> np.ndarray:
        """[tables, actions]: the cell that each action fills, or -1 if it is blocked."""
        taken = self.pieces.any(axis=1)
        return np.where(taken, -1, np.arange(taken.shape[1]))

    def reset(self) -> Tick:
        self.pieces[:], self.turn[:] = False, 0
        return Tick(self._decisions())

    def step(self, actions: Actions) -> Tick:
        tables, movers = self.tables, self.turn
        cells = self.targets()[tables, actions.discrete[:, 0]]
        assert cells.min() >= 0, "a blocked action was played"
        self.pieces[tables, movers, cells] = True
        won = self.pieces[tables, movers][:, self.lines].all(axis=2).any(axis=1)
        over = won | self.pieces.any(axis=1).all(axis=1)
        ended = None
        if len(agents := np.flatnonzero(over.repeat(2))):
            rewards = won[agents // 2] * np.where(agents % 2 == movers[agents // 2], 1, -1)
            ended = Endings(agents, self._observe(agents), rewards.astype("f"), np.zeros(len(agents), bool))
        self.pieces[over], self.turn = False, np.where(over, 0, 1 - movers)
        return Tick(self._decisions(), ended)

    def _observe(self, agents: np.ndarray) -> list[np.ndarray]:
        sides = [self.pieces[agents // 2, team] for team in (agents % 2, 1 - agents % 2)]
        return [np.hstack(sides).astype(np.float32)]

    def _decisions(self) -> Decisions:
        agents = 2 * self.tables + self.turn
        return Decisions(
            agents, self._observe(agents), np.zeros(len(agents), np.float32), self.targets() >= 0
        )

    def _one_of_the_best(self, worths: np.ndarray) -> Actions:
        """Worths are whole numbers, [tables, actions]."""
        drawn = np.where(self.targets() >= 0, worths + self.random.random(worths.shape), -np.inf)
        return Actions(np.zeros((len(drawn), 0), np.float32), drawn.argmax(axis=1)[:, None])


class Noughts(InARow):
    spec = GameSpec("Noughts", (Sensor("VectorSensor_size18", (18,)),), branches=(9,))
    lines = lines_of(3, 3, 3)

    def scripted_actions(self) -> Actions:
        """Perfect play. It draws among all the moves that keep the result, and so tries every opening."""
        bits = (self.pieces @ (1 << np.arange(9))).tolist()
        sides = [(each[turn], each[1 - turn]) for each, turn in zip(bits, self.turn, strict=True)]
        return self._one_of_the_best(np.array([move_results(*each) for each in sides]))


LINE_BITS = (1 << Noughts.lines).sum(axis=1).tolist()


@cache
def move_results(own: int, other: int) -> tuple[int, ...]:
    """For each cell, 1, 0 or -1 if both play perfectly from that move on, or -2 if it is taken."""

    def result(after: int) -> int:
        if any(after & line == line for line in LINE_BITS):
            return 1
        return 0 if (after | other).bit_count() == 9 else -max(move_results(other, after))

    return tuple(-2 if (own | other) >> cell & 1 else result(own | 1 << cell) for cell in range(9))


class ConnectFour(InARow):
    spec = GameSpec("ConnectFour", (Sensor("VectorSensor_size84", (84,)),), branches=(7,))
    lines = lines_of(6, 7, 4)

    def targets(self) -> np.ndarray:
        heights = self.pieces.reshape(-1, 12, 7).sum(axis=1)
        return np.where(heights < 6, 7 * heights + np.arange(7), -1)

    def scripted_actions(self) -> Actions:
        """It wins at once if it can, else blocks such a win, and else plays at random."""
        dropped = self.targets()[..., None] == np.arange(42)
        wins = (self.pieces[:, :, None] | dropped[:, None])[..., self.lines].all(axis=-1).any(axis=-1)
        return self._one_of_the_best(2 * wins[self.tables, self.turn] + wins[self.tables, 1 - self.turn])
